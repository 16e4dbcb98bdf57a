// Package audit has no code. Its tests hold the source to what docs/security.md promises.
package audit

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"thinking-agent-mcp/internal/rig"
)

const (
	top    = "../.."
	module = "thinking-agent-mcp/"
)

func parse(t *testing.T, source string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// build returns the text of every file that goes into one build on any platform, by its path.
func build(t *testing.T, tags ...string) map[string]string { return buildIn(t, top, tags...) }

func buildIn(t *testing.T, root string, tags ...string) map[string]string {
	otherBuild := "internal/extension/core.go"
	if tags != nil {
		otherBuild = "internal/extension/full.go"
	}
	sources := map[string]string{}
	var add func(dir string)
	add = func(dir string) {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if slices.Contains(otherCode, path.Ext(name)) {
				t.Errorf("%s would be built in, and cannot be checked", name)
			}
			if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || name == otherBuild || sources[name] != "" {
				continue
			}
			sources[name] = rig.ReadFile(t, filepath.Join(root, name))
			for _, spec := range parse(t, sources[name]).Imports {
				if ours, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, "\"`"), module); ok {
					add(ours)
				}
			}
		}
	}
	add(".")
	return sources
}

// otherCode has the extensions of the files that go build takes beside Go's.
var otherCode = strings.Fields(".s .S .sx .syso .c .cc .cpp .cxx .m .f .F .for .f90 .swig .swigcxx")

func TestTheFilesOfEveryPlatformAreChecked(t *testing.T) {
	root := rig.Folder(t, "x_windows.go", "package main\nimport _ \""+module+"p\"", "p/p.go", "//go:build plan9\n\npackage p\nimport \"os/exec\"")
	rig.Equal(t, overreach(t, "p/p.go", buildIn(t, root)["p/p.go"]), []string{"import os/exec"})
}

// server returns the files of the full build or, where the extension's folder has been deleted, of the core.
func server(t *testing.T) map[string]string {
	sources := build(t, "core")
	if hasExtension() {
		maps.Copy(sources, build(t))
	}
	return sources
}

func hasExtension() bool {
	_, err := os.Stat(top + "/internal/ext")
	return err == nil
}

func TestTheCoreStandsAlone(t *testing.T) {
	var network, readers []string
	for name, source := range build(t, "core") {
		rig.True(t, !strings.HasPrefix(name, "internal/ext/"), name)
		if regexp.MustCompile(`"net(/http)?"`).MatchString(source) {
			network = append(network, name)
		}
		if regexp.MustCompile(`\bos\.(Open|Read|DirFS|Create|Write|Mkdir|Remove|Rename)`).MatchString(source) {
			readers = append(readers, name)
		}
		if path.Dir(name) == "." {
			rig.Lacks(t, source, "chat_agent_", "save_to", "max_rounds", "-root", " job", " plan")
		}
	}
	rig.Equal(t, network, []string{"internal/chat/client.go"})
	rig.Equal(t, readers, []string{"internal/settings/file.go"})
}

func TestTheModuleRequiresNothing(t *testing.T) {
	rig.Equal(t, strings.Fields(rig.ReadFile(t, top+"/go.mod")), []string{"module", "thinking-agent-mcp", "go", "1.25.0"})
}

func TestTheTopLevelIsFiveFilesAndTheirTests(t *testing.T) {
	names, _ := fs.Glob(os.DirFS(top), "*.go")
	for i, name := range names {
		names[i] = strings.Replace(name, "_test", "", 1)
	}
	rig.Equal(t, slices.Compact(names), []string{"agent.go", "config.go", "errors.go", "main.go", "mcp.go"})
}

// harmless are the packages that cannot start a process, use the network or open a file.
var harmless = strings.Fields(`bufio bytes cmp container/list context crypto/rand crypto/sha256 encoding/binary encoding/csv encoding/hex encoding/json encoding/xml errors flag fmt hash/crc32 hash/maphash path
	io iter log/slog maps math math/big math/bits math/rand/v2 net/netip net/url regexp slices sort strconv strings sync sync/atomic
	text/tabwriter time unicode unicode/utf8`)

// Of path/filepath, any file may use these, which only work on names.
const pathNames = "Base Clean Dir Ext IsAbs IsLocal Join Rel Separator ToSlash VolumeName"

// allowed has each file that can touch the outside, and the names that it may use of the packages that can.
var allowed = map[string]map[string]string{
	"main.go": {
		"os": "Args Executable Exit Getenv Getwd Interrupt Stderr Stdin Stdout UserHomeDir", "os/signal": "Ignore NotifyContext", "syscall": "SIGPIPE SIGTERM",
	},
	"internal/console/terminal.go":  {"os": "DevNull File ModeCharDevice SameFile Stat"},
	"internal/console/run.go":       {"syscall": "EPIPE"},
	"internal/settings/file.go":     {"os": "ReadFile Stat"},
	"internal/settings/settings.go": {"io/fs": "ErrNotExist"},
	"internal/ext/files/folder.go":  {"os": "Lstat SameFile Stat", "path/filepath": pathNames + " EvalSymlinks"},
	"internal/ext/files/glob.go":    {"os": "ReadDir Stat", "io/fs": "ModeSymlink"},
	"internal/ext/files/read.go":    {"os": "File O_RDONLY OpenRoot", "syscall": "O_NONBLOCK"},
	"internal/ext/files/save.go":    {"os": "IsPathSeparator Lstat Mkdir O_CREATE O_EXCL O_WRONLY OpenRoot Root", "io/fs": "ErrNotExist FileMode"},
	"internal/ext/files/journal.go": {"os": "O_APPEND O_CREATE O_WRONLY OpenRoot", "syscall": "O_NONBLOCK"},
	"internal/chat/client.go": {
		"net": "OpError", "crypto/tls": "CertificateVerificationError",
		"net/http": "Client DefaultTransport ErrSchemeMismatch ErrUseLastResponse HTTP2Config MethodPost NewRequestWithContext " +
			"ParseTime Request RoundTripper Transport",
	},
}

// The methods of os.Root and os.File that change the disk.
var writers = strings.Fields("Chmod Chown Chtimes Create Lchown Link Mkdir MkdirAll Remove RemoveAll Rename Symlink Truncate WriteFile")

// writing has the two files that may use some of those, and then how they must open a file.
var writing = map[string][2]string{
	"internal/ext/files/save.go":    {"Mkdir MkdirAll Remove Rename", ", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)"},
	"internal/ext/files/journal.go": {"MkdirAll Remove", ", os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)"},
}

// overreach lists what in a Go file goes beyond those lists.
func overreach(t *testing.T, name, source string) (found []string) {
	file, limits := parse(t, source), map[string][]string{}
	mayUse := map[string]string{"path/filepath": pathNames, "runtime/debug": "SetGCPercent"}
	maps.Copy(mayUse, allowed[name])
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if names, limited := mayUse[imported]; limited && spec.Name == nil {
			limits[path.Base(imported)] = strings.Fields(names)
		} else if !slices.Contains(harmless, imported) && !strings.HasPrefix(imported, module) {
			found = append(found, "import "+imported)
		}
	}
	opening := cmp.Or(writing[name][1], ", os.O_RDONLY|syscall.O_NONBLOCK, 0)")
	mayWrite := strings.Fields(writing[name][0])
	if name == "internal/ext/jobs/cache.go" {
		mayWrite = []string{"Remove"} // That of container/list.
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if use, ok := node.(*ast.SelectorExpr); ok {
			owner, _ := use.X.(*ast.Ident)
			rest, _, _ := strings.Cut(source[use.End()-1:], "\n")
			if owner != nil && limits[owner.Name] != nil && !slices.Contains(limits[owner.Name], use.Sel.Name) ||
				slices.Contains(writers, use.Sel.Name) && !slices.Contains(mayWrite, use.Sel.Name) ||
				use.Sel.Name == "OpenFile" && !strings.Contains(rest, opening) {
				found = append(found, use.Sel.Name)
			}
		}
		return true
	})
	return found
}

func TestOnlyTheNamedPackagesTouchTheOutside(t *testing.T) {
	sources := server(t)
	for name, source := range sources {
		if found := overreach(t, name, source); found != nil {
			t.Errorf("%s uses %v. If that keeps the promises of docs/security.md, add it to the lists in this file.", name, found)
		}
	}
	rig.True(t, sources["internal/chat/client.go"] != "" && sources["internal/rig/client.go"] == "")

	const bad = `package p
		import ("os/exec"; "net/http"; "os"; n "net")
		func f() { http.ListenAndServe("", nil); os.ReadFile(""); root.Create("x"); root.OpenFile("x", 1, 0) }`
	rig.Equal(t, overreach(t, "main.go", bad), []string{"import os/exec", "import net/http", "import net", "ReadFile", "Create", "OpenFile"})
	rig.Equal(t, overreach(t, "internal/chat/client.go", bad), []string{"import os/exec", "import os", "import net", "ListenAndServe", "Create", "OpenFile"})
}

func TestTheMapCannotReachTheDiskOrTheNetwork(t *testing.T) {
	checked := 0
	for name, source := range server(t) {
		if dir := path.Dir(name); strings.HasPrefix(dir, "internal/ext/mapper") || dir == "internal/ext/csv" || dir == "internal/ext/records" || dir == "internal/ext/table" {
			checked++
			rig.Equal(t, allowed[name], nil)
			rig.Lacks(t, source, `"os"`, `"net/http"`, module+"internal/ext/files")
		}
	}
	rig.True(t, checked > 10 || !hasExtension())
}

// The page on security must list each file that can touch the outside.
func TestTheManualListsWhatMustBeRead(t *testing.T) {
	page := rig.ReadFile(t, top+"/docs/security.md")
	for name := range allowed {
		rig.Mentions(t, page, "| `"+name+"` |")
	}
}

// Every line is one that an auditor must read.
func TestTheServersCodeIsPlain(t *testing.T) {
	for name, source := range server(t) {
		for i, line := range strings.Split(source, "\n") {
			if utf8.RuneCountInString(line) > 120 {
				t.Errorf("%s:%d is over 120 columns", name, i+1)
			}
		}
		complain := func(node ast.Node, what string) {
			t.Errorf("%s:%d %s", name, 1+strings.Count(source[:node.Pos()], "\n"), what)
		}
		// A header may declare names for its own use, but change nothing.
		checkHeader := func(init ast.Stmt) {
			if assignment, ok := init.(*ast.AssignStmt); init != nil && (!ok || assignment.Tok != token.DEFINE) {
				complain(init, "hides an effect in a header")
			}
		}
		ast.Inspect(parse(t, source), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.IfStmt:
				checkHeader(node.Init)
			case *ast.SwitchStmt:
				checkHeader(node.Init)
			case *ast.AssignStmt:
				if len(node.Rhs) > 1 {
					complain(node, "is several statements in one")
				}
			case *ast.FuncDecl:
				if node.Name.IsExported() && node.Doc == nil {
					complain(node, "is exported, and has no comment")
				}
			}
			return true
		})
	}
}

// The manual writes a function as `name()`, `package.name()` or `type.name()`.
func TestTheManualNamesOnlyFunctionsThatExist(t *testing.T) {
	exists := map[string]bool{}
	for name, source := range server(t) {
		for _, m := range regexp.MustCompile(`\nfunc (?:\(\w+ \*?(\w+)\) )?(\w+)`).FindAllStringSubmatch(source, -1) {
			exists[cmp.Or(m[1], path.Base(path.Dir(name)))+"."+m[2]] = true
			exists[m[2]] = exists[m[2]] || m[1] == ""
		}
	}
	pages := []string{"learn-mcp"}
	if hasExtension() {
		pages = append(pages, "security", "development")
	}
	for _, page := range pages {
		for _, m := range regexp.MustCompile("`([\\w.]+)\\(\\)`").FindAllStringSubmatch(rig.ReadFile(t, top+"/docs/"+page+".md"), -1) {
			if !exists[m[1]] {
				t.Errorf("docs/%s.md names %s, which is gone", page, m[0])
			}
		}
	}
}

// It holds in a vendored copy too, where these tests also run.
func TestEveryLinkInTheManualResolves(t *testing.T) {
	pages, _ := filepath.Glob(top + "/*.md")
	more, _ := filepath.Glob(top + "/docs/*.md")
	for _, page := range append(pages, more...) {
		for _, link := range regexp.MustCompile(`\]\(([^:#)]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(rig.ReadFile(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(rig.ReadFile(t, target)), link[2]) {
				t.Errorf("%s has the dead link %s", page, link[0])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\pL\d _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
