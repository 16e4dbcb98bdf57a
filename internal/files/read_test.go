package files_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestMain(m *testing.M) { Main(m) }

func TestFilesGoWholeBeforeTheTask(t *testing.T) {
	first := Folder(t, "src/a b.go", "// 注释 ````\n", "[x].md", BOM+"key "+Key+"\r\n", "empty", "")
	second := Folder(t, "c.txt", "second", "empty", "hidden by the first root")
	c := Setup{Args: []string{"-root", first, "-root", second}}.Start(t)
	c.OK(Args{"files": []string{"src/../src/a b.go", "[x].md", filepath.Join(second, "c.txt"), "c.txt", "empty"}})
	Equal(t, c.Last().Prompt(), "File \"src/../src/a b.go\":\n`````\n// 注释 ````\n`````\n\n"+
		"File \"[x].md\":\n```\nkey [API key]\r\n```\n\n"+
		"File "+string(wire.Encode(filepath.Join(second, "c.txt")))+":\n```\nsecond\n```\n\n"+
		"File \"empty\":\n```\n\n```\n\ntask")
}

func TestGlobs(t *testing.T) {
	root := Folder(t, "src/a.go", "one", "src/b.go", "two", "src/c.md", "other", "src/.d.go", "secret", ".git/e.go", "secret", "src/dir.go/f", "other")
	c := Setup{Args: []string{"-root", root}}.Start(t)
	for _, glob := range []string{"src/*.go", "*/*.go", "./src/[ab].go", filepath.Join(root, "src", "?.go")} {
		c.OK(Args{"files": glob})
		Mentions(t, c.Last().Prompt(), "a.go", "one", "two")
		Lacks(t, c.Last().Prompt(), "secret", "other")
	}
}

func TestRefusedFiles(t *testing.T) {
	home := Folder(t, "secret", "s", "root-2/x", "s", "root/ok", "ok", "root/.env", "s", "root/.git/config", "s", "root/dir/x", "x",
		"root/latin1", "caf\xe9", "root/utf16", "h\x00i\x00", "root/big1", strings.Repeat("x", 9*MiB), "root/big2", strings.Repeat("x", 9*MiB))
	c := Setup{Args: []string{"-root", filepath.Join(home, "root")}}.Start(t)
	for path, why := range map[string]string{
		"../secret": "outside", "../*": "outside", filepath.Join(home, "secret"): "outside", filepath.Join(home, "root-2", "x"): "outside",
		".env": "hidden", ".git/config": "hidden", "dir/../.e*": "hidden", "dir": "regular", "latin1": "UTF-8", "utf16": "UTF-8",
		"gone": "no file", "*.rs": "no file", "[": "no file", "**/y": "no file", "big2": "16 MiB",
	} {
		c.Fails(Args{"files": []string{"ok", "big1", path}}, "validation/fix_input", path, why)
	}
	Equal(t, len(c.Requests()), 0)
	Start(t, nil).Fails(Args{"files": "ok"}, "validation/fix_input", "-root")
}

// sent returns the names of the files in the latest prompt.
func sent(c *Client) (names []string) {
	for _, m := range regexp.MustCompile(`(?m)^File (".*"):$`).FindAllStringSubmatch(c.Last().Prompt(), -1) {
		name, _ := strconv.Unquote(m[1])
		names = append(names, name)
	}
	return names
}

func TestTrees(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, ".gitignore", BOM+"build/\r\n*.key\r\n", "a.go", "", "x/[id]/b.go", "", "x/i/b.go", "", "x/t.key", "",
		"build/c.go", "", "x/.env", "", "x/logo.png", "\x00", "x/latin1", "\xe9")}}.Start(t)
	got := c.OK(Args{"files": []string{"**", "a.go", "**"}})
	Equal(t, sent(c), []string{"a.go", "x/[id]/b.go", "x/i/b.go"})
	Equal(t, got.Notes, []string{"Files taken by globs: 3 (left out: 2 hidden, 2 ignored by .gitignore, 2 not UTF-8 text)."})
	for glob, want := range map[string][]string{"x/[id]/*": {"x/[id]/b.go"}, "**/i/**": {"x/i/b.go"}, "*/*.go": {"build/c.go"}, "x/*.key": {"x/t.key"}} {
		c.OK(Args{"files": glob})
		Equal(t, sent(c), want)
	}
	c.Fails(Args{"files": "build/**"}, "validation/fix_input", "ignored by .gitignore")
	c.Fails(Args{"files": "x/*.png"}, "validation/fix_input", "not UTF-8")
}

func TestRangesOfLines(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, "f", BOM+"one\r\ntwo\nthree", "big", strings.Repeat("a line\n", 3*MiB))}}.Start(t)
	for path, want := range map[string]string{"f:1-1": "one\r", "f:2": "two", "f:2-99": "two\nthree", "big:3000000-3000000": "a line"} {
		c.OK(Args{"files": path})
		Mentions(t, c.Last().Prompt(), "```\n"+want+"\n```")
	}
	for path, why := range map[string]string{"f:4-5": "has 3 lines", "f:0-1": "from 1", "f:3-2": "no range", "big:1-9999999": "16 MiB", "f:2-3": "each line once"} {
		c.Fails(Args{"files": []string{"f:1-2", path}}, "validation/fix_input", why)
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
			root := Folder(t, tree...)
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
			c := Setup{Args: []string{"-root", root}}.Start(t)
			c.OK(Args{"files": "**"})
			Equal(t, slices.Sorted(slices.Values(sent(c))), slices.Sorted(maps.Keys(all)))
		})
	}
}
