package main

// What docs/audit.md promises, checked against the source.

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func serverSources(t testing.TB) []string {
	names, err := filepath.Glob("*.go")
	equal(t, err, nil)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
}

func TestTheModuleRequiresNothing(t *testing.T) {
	equal(t, strings.Fields(readFile(t, "go.mod")), []string{"module", "thinking-agent-mcp", "go", "1.25.0"})
}

// harmless are the packages that cannot start a process, listen or write a file.
var harmless = strings.Fields(`bufio bytes cmp context encoding/json errors flag fmt io io/fs log/slog maps math math/rand/v2
	net/url os/signal path/filepath regexp runtime slices strconv strings sync sync/atomic text/tabwriter time unicode unicode/utf8`)

// Of the packages that can, the server may use only these names.
var allowed = map[string]string{
	"os":            "Args DevNull DirFS Executable Exit File Getenv Getwd Interrupt Lstat ModeCharDevice O_RDONLY OpenRoot ReadFile SameFile Stat Stderr Stdin Stdout",
	"net":           "OpError ParseIP",
	"net/http":      "Client DefaultTransport ErrSchemeMismatch ErrUseLastResponse HTTP2Config Header MethodPost NewRequestWithContext ParseTime Request Response RoundTripper Transport",
	"crypto/tls":    "CertificateVerificationError",
	"syscall":       "O_NONBLOCK SIGPIPE SIGTERM",
	"runtime/debug": "SetGCPercent",
}

// The methods of os.Root and os.File that change the disk.
var writers = strings.Fields("Chmod Chown Chtimes Create Lchown Link Mkdir MkdirAll Remove RemoveAll Rename Symlink Truncate WriteFile")

// overreach lists what in a Go file goes beyond those lists.
func overreach(t *testing.T, source string) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	limits := map[string][]string{}
	for _, spec := range file.Imports {
		name := strings.Trim(spec.Path.Value, `"`)
		if names, limited := allowed[name]; limited && spec.Name == nil {
			limits[path.Base(name)] = strings.Fields(names)
		} else if !slices.Contains(harmless, name) {
			found = append(found, "import "+name)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if use, ok := node.(*ast.SelectorExpr); ok {
			owner, _ := use.X.(*ast.Ident)
			rest, _, _ := strings.Cut(source[use.End()-1:], "\n")
			if owner != nil && limits[owner.Name] != nil && !slices.Contains(limits[owner.Name], use.Sel.Name) ||
				slices.Contains(writers, use.Sel.Name) ||
				use.Sel.Name == "OpenFile" && !strings.Contains(rest, ", os.O_RDONLY|syscall.O_NONBLOCK, 0)") {
				found = append(found, use.Sel.Name)
			}
		}
		return true
	})
	return found
}

func TestTheServerStartsNoProcessListensNowhereAndWritesNoFile(t *testing.T) {
	for _, name := range serverSources(t) {
		if found := overreach(t, readFile(t, name)); found != nil {
			t.Errorf("%s uses %v. If that keeps the promises of docs/audit.md, add it to the lists in this file.", name, found)
		}
	}
	equal(t, overreach(t, `package main
		import ("os/exec"; "net/http"; "os"; n "net")
		func f() { http.ListenAndServe("", nil); os.StartProcess(); root.Create("x"); root.OpenFile("x", 1, 0) }`),
		[]string{"import os/exec", "import net", "ListenAndServe", "StartProcess", "Create", "OpenFile"})
}

// The manual writes a function as `name()`.
func TestTheManualNamesOnlyFunctionsThatExist(t *testing.T) {
	var source string
	for _, name := range serverSources(t) {
		source += readFile(t, name)
	}
	for _, page := range []string{"docs/audit.md", "docs/design.md", "docs/learn-mcp.md"} {
		for _, m := range regexp.MustCompile("`(?:(\\w+)\\.)?(\\w+)\\(\\)`").FindAllStringSubmatch(readFile(t, page), -1) {
			receiver := ""
			if m[1] != "" {
				receiver = `\(\w+ \*?` + m[1] + `\) `
			}
			if !regexp.MustCompile(`\nfunc ` + receiver + m[2] + `[(\[]`).MatchString(source) {
				t.Errorf("%s names %s, which is gone", page, m[0])
			}
		}
	}
}
