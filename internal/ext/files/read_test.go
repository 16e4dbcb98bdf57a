package files_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

type reading struct {
	files           []textfile.File
	notes, problems []string
}

func read(t *testing.T, root string, paths ...string) (r reading) {
	folder, _ := files.Open(root)
	reader := files.Reader{Roots: []files.Folder{folder}, Vault: secret.NewVault([]string{rig.Key}, &secret.Numbering{})}
	r.files, r.notes, r.problems = reader.Read(t.Context(), files.Request{Paths: paths, Limit: rig.MiB, TopLines: 1})
	return r
}

func (r reading) names() (names []string) {
	for _, f := range r.files {
		names = append(names, f.Place())
	}
	return names
}

func TestGlobs(t *testing.T) {
	root := rig.Folder(t, "src/a.go", "", "src/b.go", "", "src/c.md", "", "src/.d.go", "", ".git/e.go", "", "src/dir.go/f", "")
	for _, glob := range []string{"src/*.go", "*/*.go", "./src/[ab].go"} {
		rig.Equal(t, read(t, root, glob).names(), []string{"src/a.go", "src/b.go"})
	}
	f := read(t, root, filepath.Join(root, "src", "?.go")).files[0]
	rig.Equal(t, f.Name, filepath.Join(root, "src", "a.go"))
	rig.Equal(t, f.Path, "src/a.go")
}

func TestRefusedFiles(t *testing.T) {
	home := rig.Folder(t, "secret", "s", "root-2/x", "s", "root/ok", "ok", "root/.env", "s", "root/.git/config", "s", "root/dir/x", "x",
		"root/latin1", "caf\xe9", "root/utf16", "h\x00i\x00", "root/big1", strings.Repeat("x", rig.MiB/2), "root/big2", strings.Repeat("x", rig.MiB/2))
	for path, why := range map[string]string{
		"../secret": "outside", "../*": "outside", filepath.Join(home, "secret"): "outside", filepath.Join(home, "root-2", "x"): "outside",
		".env": "hidden", ".git/config": "hidden", "dir/../.e*": "hidden", "dir": "regular", "latin1": "UTF-8", "utf16": "UTF-8",
		"gone": "no file", "*.rs": "no file", "[": "no file", "**/y": "no file", "big2": "1 MiB",
	} {
		t.Run(path, func(t *testing.T) {
			rig.Mentions(t, read(t, filepath.Join(home, "root"), "ok", "big1", path).problems, path, why)
		})
	}
}

func TestTrees(t *testing.T) {
	root := rig.Folder(t, ".gitignore", rig.BOM+"build/\r\n*.bak\r\n", "a.go", "", "x/[id]/b.go", "", "x/i/b.go", "", "x/t.bak", "",
		"build/c.go", "", "x/.env", "", "x/logo.png", "\x00", "x/latin1", "\xe9")
	got := read(t, root, "**", "a.go", "**")
	rig.Equal(t, got.names(), []string{"a.go", "x/[id]/b.go", "x/i/b.go"})
	rig.Equal(t, got.notes, []string{"Files taken by globs: 3 (left out: 2 hidden, 2 ignored by git, 2 not UTF-8 text).",
		"Left out, as not UTF-8 text: x/latin1, x/logo.png."})
	for glob, want := range map[string][]string{"x/[id]/*": {"x/[id]/b.go"}, "**/i/**": {"x/i/b.go"}, "build/*.go": {"build/c.go"}, "*/*.go": nil, "x/*.bak": {"x/t.bak"}} {
		t.Run(glob, func(t *testing.T) {
			rig.Equal(t, read(t, root, glob).names(), want)
		})
	}
	rig.Mentions(t, read(t, root, "build/**").problems, "ignored by git")
	rig.Mentions(t, read(t, root, "x/*.png").problems, "1 not UTF-8")
}

func TestLeavingFilesOut(t *testing.T) {
	root := rig.Folder(t, "a.go", "", "a_test.go", "", "sub/.gitignore", "!*_test.go", "sub/b.go", "", "sub/b_test.go", "", "vendor/c.go", "", "!odd", "")
	for paths, want := range map[string]string{
		"**/*.go !*_test.go !vendor/":            "a.go sub/b.go",
		"!*_test.go sub/*.go a_test.go":          "sub/b.go a_test.go",
		"**/*.go !./sub !" + root + "/a_test.go": "a.go vendor/c.go",
		"{sub,vendor}/*.{go,md} !*_{test,x}.go":  "sub/b.go vendor/c.go",
		"!odd":                                   "!odd",
	} {
		t.Run(paths, func(t *testing.T) {
			rig.Equal(t, read(t, root, strings.Fields(paths)...).names(), strings.Fields(want))
		})
	}
	rig.Mentions(t, read(t, root, "*.go", "!a_*").notes, "1 excluded with !")
	rig.Mentions(t, read(t, root, "!*.go").problems, "add a glob")
	for _, useless := range []string{`!sub\b.go`, `!sub\*.go`, "![ab", "!"} {
		rig.Mentions(t, read(t, root, "**", useless).problems, useless)
	}
}

func TestInvalidUTF8(t *testing.T) {
	got := read(t, rig.Folder(t, "log", worktest.Haystack(400, 9)+"caf\xe9\nnul\x00\n"), "log:400-402")
	rig.Equal(t, got.files[0].Text, "entry 400 is only hay, and more hay\ncaf\ufffd\nnul\ufffd\n")
	rig.Mentions(t, got.notes, "log:401")
}

func TestRangesOfLines(t *testing.T) {
	root := rig.Folder(t, "f", rig.BOM+"one\r\ntwo\nthree", "big", strings.Repeat("a line\n", rig.MiB))
	for path, want := range map[string]string{"f:1-1": "one\r\n", "f:2": "two\n", "f:2-99": "two\nthree", "big:1000000-1000000": "a line\n"} {
		t.Run(path, func(t *testing.T) {
			rig.Equal(t, read(t, root, path).files[0].Text, want)
		})
	}
	got := read(t, root, "f:3").files
	rig.Equal(t, got, []textfile.File{{Name: "f", Path: "f", Root: root, RealPath: "f", Text: "three", First: 3, Last: 3, Top: "one\r\n", BOM: true, Secrets: got[0].Secrets}})
	for path, why := range map[string]string{"f:4-5": "has 3 lines", "f:0-1": "from 1", "f:3-2": "no range", "big:1-9999999": "1 MiB"} {
		t.Run(path, func(t *testing.T) {
			rig.Mentions(t, read(t, root, "f:1-2", path).problems, why)
		})
	}
}

func TestAnySetOfRangesGivesEachOfItsLinesOnce(t *testing.T) {
	lines := slices.Collect(strings.Lines(worktest.Haystack(100, 9)))
	root := rig.Folder(t, "f", strings.Join(lines, ""))
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 20))
		var paths []string
		wanted := make([]string, 200)
		for range 1 + rng.IntN(20) {
			first := rng.IntN(100)
			last := first + rng.IntN(1+rng.IntN(30))
			paths = append(paths, fmt.Sprintf("f:%d-%d", first+1, last+1))
			copy(wanted[first:last+1], lines[first:])
		}
		text := ""
		for _, f := range read(t, root, paths...).files {
			rig.True(t, strings.HasPrefix(f.Text, lines[f.First-1]))
			text += f.Text
		}
		rig.Equal(t, text, strings.Join(wanted, ""))
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs git, and names with any characters")
	}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 14))
			pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
			somewhere := func() (dir string) {
				for range rng.IntN(4) {
					dir += pick("a/", "b/", "lib/")
				}
				return dir
			}
			tree, all := []string{"kept", ""}, map[string]bool{"kept": true}
			for range 40 {
				name := somewhere() + pick("a.go", "b.go", "c.log", "ab", "x1", "#c", "!d", "e f", "g ", "[h]", "libs", "-")
				tree, all[name] = append(tree, name, ""), true
			}
			for range 4 {
				rules := ""
				for range 1 + rng.IntN(6) {
					rule := pick("", "", "!") + pick("", "", "/")
					for i := range 1 + rng.IntN(3) {
						rule += strings.Repeat("/", min(i, 1)) + pick("a", "b", "lib", "*", "**", "**", "*.go", "?b", "[a-b]*", "[!a]*", "*[[:digit:]]", "[]a-]",
							`\#c`, "#c", `\!d`, "e f", `g\ `, `\[h]`, "[h", "lib*", "a**o", "l[^/]b")
					}
					rules += rule + pick("", "", "/") + pick("", "", " ") + pick("\n", "\r\n")
				}
				tree = append(tree, somewhere()+".gitignore", rules+"!/kept\n")
			}
			root := rig.Folder(t, tree...)
			t.Logf("the rules: %q", tree[len(tree)-8:])
			git := func(stdin string, words ...string) string {
				cmd := exec.Command("git", append([]string{"-C", root, "-c", "core.excludesFile=" + os.DevNull}, words...)...)
				cmd.Stdin = strings.NewReader(stdin)
				out, _ := cmd.Output()
				return string(out)
			}
			git("", "init", "--template=")
			for name := range strings.SplitSeq(git(strings.Join(slices.Collect(maps.Keys(all)), "\x00"), "check-ignore", "-z", "--stdin"), "\x00") {
				delete(all, name)
			}
			rig.Equal(t, slices.Sorted(slices.Values(read(t, root, "**").names())), slices.Sorted(maps.Keys(all)))
		})
	}
}

func TestEveryGlobObeysGit(t *testing.T) {
	root := rig.Folder(t, ".gitignore", "local.py\n*.log\n", ".git/info/exclude", "mine.py\n", "app.py", "", "local.py", "", "mine.py", "", "logs/a.log", "")
	rig.Equal(t, read(t, root, "*.py").names(), []string{"app.py"})
	rig.Equal(t, read(t, root, "logs/*.log").names(), []string{"logs/a.log"})
	rig.Equal(t, read(t, root, "*.py", "!app.py").names(), nil) // It was not aimed at the ignored files.
}

func TestFilesNamedLikeSecrets(t *testing.T) {
	names := []string{"prod.ENV", "a.key", "a.tfvars", "a.tfstate.backup", "credentials.json", "aws/credentials", "Secrets.yml"}
	tree := []string{"credentials/open.go", ""}
	for _, name := range names {
		tree = append(tree, name, "")
	}
	root := rig.Folder(t, tree...)
	got := read(t, root, "**")
	rig.Equal(t, got.names(), []string{"credentials/open.go"})
	rig.Mentions(t, got.notes, "7 secret", "Secrets.yml")
	for _, name := range names {
		rig.Mentions(t, read(t, root, name+":1").problems, "secrets")
	}
}

// Files are read a megabyte at a time, and a credential may lie across any such border.
func TestACredentialIsRedactedWhereverItLies(t *testing.T) {
	const key = "-----BEGIN " + "PRIVATE KEY-----\r\nQUJD\r\nREVG\r\n-----END PRIVATE KEY-----"
	for _, border := range []int{rig.MiB - 64<<10, rig.MiB} {
		for _, before := range []int{-1, 0, 3, 30, 70} {
			root := rig.Folder(t, "f", strings.Repeat("x", border-before-1)+"\n"+key+" "+rig.Key+"\n"+strings.Repeat("y", rig.MiB))
			rig.Equal(t, read(t, root, "f:3-3").files[0].Text, "{{REDACTED_1}}\r\n", before)
			got := read(t, root, "f:2-5")
			rig.Equal(t, got.files[0].Text, strings.NewReplacer("QUJD", "{{REDACTED_1}}", "REVG", "{{REDACTED_2}}").Replace(key)+" {{REDACTED_3}}\n", before)
			rig.Mentions(t, got.notes, "f:3")
		}
	}
}

func TestLinesThatEndInCR(t *testing.T) {
	root := rig.Folder(t, "mac.csv", "a,b\r1,\"x\ny\"\r", "cells.csv", "a,b\n1,\"\r\r\r\"\n", "progress.log", "1%\r2%\r3%\ndone\n")
	rig.Equal(t, read(t, root, "mac.csv").files[0].Text, "a,b\n1,\"x\ny\"\n")
	rig.Mentions(t, read(t, root, "cells.csv").files[0].Text, "\r\r\r")
	rig.Equal(t, read(t, root, "progress.log:2").files[0].Text, "done\n")
}
