// Package audit has no code. Its tests hold the source to what docs/audit.md promises.
package audit

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

const (
	top    = "../.."
	module = "thinking-agent-mcp/"
)

func parse(t *testing.T, source string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// server returns the text of every file that goes into the binary, by its path.
func server(t *testing.T) map[string]string {
	sources := map[string]string{}
	var add func(dir string)
	add = func(dir string) {
		names, _ := fs.Glob(os.DirFS(top), path.Join(dir, "*.go"))
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") || sources[name] != "" {
				continue
			}
			sources[name] = ReadFile(t, filepath.Join(top, name))
			for _, spec := range parse(t, sources[name]).Imports {
				if ours, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
					add(ours)
				}
			}
		}
	}
	add(".")
	return sources
}

func TestTheModuleRequiresNothing(t *testing.T) {
	Equal(t, strings.Fields(ReadFile(t, top+"/go.mod")), []string{"module", "thinking-agent-mcp", "go", "1.25.0"})
}

func TestTheTopLevelIsFiveFilesAndTheirTests(t *testing.T) {
	names, _ := fs.Glob(os.DirFS(top), "*.go")
	for i, name := range names {
		names[i] = strings.Replace(name, "_test", "", 1)
	}
	Equal(t, slices.Compact(names), []string{"agent.go", "config.go", "errors.go", "main.go", "mcp.go"})
}

// harmless are the packages that cannot start a process, use the network or open a file.
var harmless = strings.Fields(`bufio bytes cmp context crypto/rand encoding/json errors flag fmt io iter log/slog maps math math/big math/bits
	math/rand/v2 net/netip net/url os/signal regexp slices strconv strings sync sync/atomic text/tabwriter time unicode unicode/utf8`)

const pathNames = "Clean Dir Ext IsAbs IsLocal Join Rel Separator ToSlash"

// allowed has, for each place, the names that it may use of the packages that can.
var allowed = map[string]map[string]string{
	"main.go": {
		"os": "Args Executable Exit Getenv Getwd Interrupt Stderr Stdin Stdout", "syscall": "SIGPIPE SIGTERM", "path/filepath": pathNames,
	},
	"config.go":         {"path/filepath": pathNames},
	"internal/console":  {"os": "DevNull File ModeCharDevice SameFile Stat"},
	"internal/settings": {"os": "ReadFile Stat", "io/fs": "ErrNotExist", "path/filepath": pathNames},
	"internal/files": {
		"os": "Lstat O_RDONLY OpenRoot ReadDir Stat", "syscall": "O_NONBLOCK", "io/fs": "ModeSymlink", "path/filepath": pathNames + " EvalSymlinks",
	},
	"internal/files/save.go": {"os": "IsPathSeparator Lstat O_CREATE O_EXCL O_WRONLY OpenRoot", "io/fs": "ErrNotExist", "path/filepath": pathNames},
	"internal/chat": {
		"net": "OpError", "crypto/tls": "CertificateVerificationError",
		"net/http": "Client DefaultTransport ErrSchemeMismatch ErrUseLastResponse HTTP2Config Header MethodPost NewRequestWithContext " +
			"ParseTime Request Response RoundTripper StatusRequestEntityTooLarge Transport",
	},
}

// The methods of os.Root and os.File that change the disk.
var writers = strings.Fields("Chmod Chown Chtimes Create Lchown Link Mkdir MkdirAll Remove RemoveAll Rename Symlink Truncate WriteFile")

// overreach lists what in a Go file goes beyond those lists.
func overreach(t *testing.T, name, source string) (found []string) {
	file, limits, mayUse := parse(t, source), map[string][]string{}, allowed[name]
	if mayUse == nil {
		mayUse = allowed[path.Dir(name)]
	}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if names, limited := mayUse[imported]; limited && spec.Name == nil {
			limits[path.Base(imported)] = strings.Fields(names)
		} else if !slices.Contains(harmless, imported) && !strings.HasPrefix(imported, module) {
			found = append(found, "import "+imported)
		}
	}
	opening, mayWrite := ", os.O_RDONLY|syscall.O_NONBLOCK, 0)", []string{}
	if name == "internal/files/save.go" {
		opening, mayWrite = ", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)", []string{"MkdirAll", "Remove"}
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
			t.Errorf("%s uses %v. If that keeps the promises of docs/audit.md, add it to the lists in this file.", name, found)
		}
	}
	Equal(t, sources["internal/chat/chat.go"] != "" && sources["internal/rig/client.go"] == "", true)

	const bad = `package p
		import ("os/exec"; "net/http"; "os"; n "net")
		func f() { http.ListenAndServe("", nil); os.ReadFile(""); root.Create("x"); root.OpenFile("x", 1, 0) }`
	Equal(t, overreach(t, "main.go", bad), []string{"import os/exec", "import net/http", "import net", "ReadFile", "Create", "OpenFile"})
	Equal(t, overreach(t, "internal/chat/x.go", bad), []string{"import os/exec", "import os", "import net", "ListenAndServe", "Create", "OpenFile"})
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
	for _, page := range []string{"audit", "design", "learn-mcp"} {
		for _, m := range regexp.MustCompile("`([\\w.]+)\\(\\)`").FindAllStringSubmatch(ReadFile(t, top+"/docs/"+page+".md"), -1) {
			if !exists[m[1]] {
				t.Errorf("docs/%s.md names %s, which is gone", page, m[0])
			}
		}
	}
}
