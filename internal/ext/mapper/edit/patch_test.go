package edit_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestMain(m *testing.M) { maptest.Main(m) }

var withGit = flag.Bool("git", false, "Also apply some patches with git.")

// patchOf has a patch of some files saved, and returns the result, the provider and the files with that patch applied.
func patchOf(t *testing.T, script rig.Script, files map[string]string, more rig.Args) (rig.Outcome, *rig.Client, map[string]string) {
	t.Helper()
	var texts []string
	for name, text := range files {
		texts = append(texts, "pkg/"+name, text)
	}
	root := filepath.Join(rig.Folder(t, texts...), "pkg")
	c := rig.Setup{Script: script, Args: []string{"-root", root, "-out", rig.Folder(t)}}.Start(t)
	call := rig.Args{"files": "**", "returns": "patch", "save_to": "x.patch"}
	maps.Copy(call, more)
	got := c.Call(call)
	rig.Equal(t, rig.Visible(t, root), files)
	if got.Saved == nil {
		return got, c, files
	}
	patch, _ := os.ReadFile(got.Saved.Path)
	after := worktest.Apply(t, string(patch), files)
	if *withGit { // As the note says to, in a folder below the top of a repository.
		rig.Mentions(t, got.Notes, "in "+root+" with: git apply -p1 ")
		root = filepath.Join(rig.Folder(t, texts...), "pkg")
		out, err := exec.Command("sh", "-c", `git init -q "$0/.." && cd "$0" && git apply -p1 "$1"`, root, got.Saved.Path).CombinedOutput()
		rig.Equal(t, err, nil, string(out))
		rig.Equal(t, rig.Visible(t, root), after)
	}
	return got, c, after
}

// obey carries out what each line says of itself, so that an edit does not depend on where its piece is cut.
func obey(text string) string {
	text = regexp.MustCompile(`drop me\r?\nkept`).ReplaceAllString(text, "kept")
	text = regexp.MustCompile(`double me(\r?\n)kept`).ReplaceAllString(text, "doubled${1}twice${1}kept")
	return strings.ReplaceAll(text, "change", "changed")
}

func TestAPatchMakesExactlyTheEditedFiles(t *testing.T) {
	lines := []string{"", "", "", "}", "same", "same", "\tchange é 汉", "  change  ", "tail \t", " ", "--- a/x", "++ b", `\ slash`, "@@ -1 +1 @@",
		"\ndrop me\nkept\n", "\ndouble me\nkept\n", "key = " + rig.Key + " change", "\n```\nchange\n```\n"}
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 38))
			pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
			files, want := map[string]string{}, map[string]string{}
			for n := range 8 {
				endings := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}[rng.IntN(3)]
				text := pick("", "", rig.BOM)
				for range rng.IntN([]int{3, 80}[n%2]) {
					text += strings.ReplaceAll(pick(lines...)+"\n", "\n", pick(endings...))
				}
				name := pick("", "pkg/", "a b/") + fmt.Sprint(n, pick(".go", ".csv", " é.md"))
				files[name] = text + pick("", "change", "end")
				want[name] = obey(files[name])
			}
			got, _, after := patchOf(t, worktest.Editor(obey), files, rig.Args{"piece_size": 400 + rng.IntN(2000)})
			rig.Equal(t, got.Error, "")
			rig.Equal(t, got.Missed, nil)
			rig.Lacks(t, got.Text, rig.Key)
			for name := range files {
				rig.Equal(t, after[name], want[name], name)
			}
		})
	}
}

// code has functions of seven lines, each after a blank one. Some have a needle.
func code(functions int, needles ...int) string {
	text := "package a\n"
	for n := range functions {
		what := map[bool]string{true: "needle", false: "hay"}[slices.Contains(needles, n)]
		text += fmt.Sprintf("\n// f%d.\nfunc f%[1]d() {\n\tone(%[1]d)\n\n\t%s(%[1]d)\n\n}\n", n, what)
	}
	return text
}

func blunt(text string) string { return strings.ReplaceAll(text, "needle", "pin") }

func TestOnlyTheDeclarationsThatMatchAreSent(t *testing.T) {
	files := map[string]string{"a.go": code(30, 3, 4, 20), "b.go": code(5)}
	shy := func(text string) string { return strings.Replace(text, "needle", "pin", 1) }
	got, c, after := patchOf(t, worktest.Editor(shy), files, rig.Args{"match": `^\tneedle`})
	rig.Equal(t, after["a.go"], strings.NewReplacer("needle(3", "pin(3", "needle(20", "pin(20").Replace(files["a.go"]))
	rig.Equal(t, got.Changed, []string{"a.go: +2 -2"})
	rig.Equal(t, got.Unsure, []string{"a.go:35-41: unchanged"})
	rig.Equal(t, len(c.Requests()), 2)
	for _, x := range c.Requests() {
		rig.Lacks(t, x.Prompt(), "hay")
		rig.Equal(t, strings.Count(worktest.Piece(x), "{"), strings.Count(worktest.Piece(x), "}"))
	}
	c.Fails(rig.Args{"files": "*.go", "returns": "patch", "match": "NEEDLE"}, "validation/fix_input", "match is in none")
	c.Fails(rig.Args{"files": "*.go", "returns": "patch", "match": "("}, "validation/fix_input", "match is no regular")
	c.Fails(rig.Args{"files": "*.go", "returns": "text", "match": "a"}, "validation/fix_input", "match goes only")
}

func TestAWorkerThatLeftOutTheBlockIsToldHowToStartIt(t *testing.T) {
	files := map[string]string{"a.go": code(2, 1)}
	literal := worktest.Worker(func(x *rig.Exchange) string {
		text := blunt(worktest.Piece(x))
		if strings.Contains(x.Prompt(), "three backticks") {
			return "```\n" + text + "\n```"
		}
		return text
	})
	got, c, after := patchOf(t, literal, files, rig.Args{"match": "needle"})
	rig.Equal(t, got.Missed, nil)
	rig.Equal(t, after["a.go"], blunt(files["a.go"]))
	rig.Equal(t, len(c.Requests()), 2)
}

func TestRangesArePatchedInTheirPlaces(t *testing.T) {
	files := map[string]string{"a.go": rig.BOM + code(9, 2, 3, 7)}
	_, _, after := patchOf(t, worktest.Editor(blunt), files, rig.Args{"files": []string{"a.go:23", "a.go:27-31"}})
	rig.Equal(t, after["a.go"], strings.Replace(files["a.go"], "needle", "pin", 2))
}

func TestLostCodeStaysUnlessItIsToBeDeleted(t *testing.T) {
	files := map[string]string{"a.go": code(4, 0)}
	drop := func(text string) string {
		return regexp.MustCompile(`(?s)\n\n// f3.*?}`).ReplaceAllString(blunt(text), "")
	}
	got, c, after := patchOf(t, worktest.Editor(drop), files, nil)
	rig.Equal(t, after["a.go"], blunt(files["a.go"]))
	rig.Equal(t, got.Missed, []string{"a.go:19-33"})
	rig.Mentions(t, got.Notes, "keep_shape: false")

	got = c.OK(rig.Args{"files": "**", "returns": "patch", "keep_shape": false})
	rig.Equal(t, worktest.Apply(t, got.Content, files)["a.go"], drop(files["a.go"]))
	rig.Equal(t, got.Unsure, []string{"a.go:19-33: a declaration is lost, or has become part of another"})
	rig.Equal(t, len(c.Requests()), 3)
}

func TestRepliesThatMakeNoPatch(t *testing.T) {
	files := map[string]string{"a.go": "x := \"" + rig.Key + "\"\n"}
	for reply, want := range map[string]string{
		"I need more context.": "one whole code block", "```\na\n```\nbecomes\n```\nb\n```": "one whole code block",
		"```\n```": "all of it is deleted", "```\nx := key\n```": "a credential is missing",
	} {
		got, _, _ := patchOf(t, rig.Says(reply), files, nil)
		rig.Mentions(t, got.Error, want)
	}
	got, _, _ := patchOf(t, worktest.Editor(blunt), files, nil)
	rig.Mentions(t, got.Text, `"success":true`, `"changed":[]`)
	rig.True(t, got.Saved == nil)
}

func TestAPatchInContentHasMarks(t *testing.T) {
	got, _, _ := patchOf(t, worktest.Editor(blunt), map[string]string{"a": rig.Key + "\nneedle\n"}, rig.Args{"save_to": nil})
	rig.Mentions(t, got.Content, " {{REDACTED_1}}\n-needle\n+pin\n")
	rig.Mentions(t, got.Notes, "will not apply")
}

func TestAMethodGetsItsIndentationBack(t *testing.T) {
	files := map[string]string{"a.py": "class A:\n    def f():\n        one()\n        needle()\n"}
	for _, reply := range []string{"def f():\n    one()\n    pin()", "def f():\n        one()\n        pin()"} {
		_, _, after := patchOf(t, rig.Says("```\n"+reply+"\n```"), files, rig.Args{"record": `^\s+def `, "match": "needle"})
		rig.Equal(t, after["a.py"], blunt(files["a.py"]))
	}
}

func TestWhiteSpaceThatTheWorkerLosesIsPutBack(t *testing.T) {
	files := map[string]string{"Makefile": "all:  \n\tneedle a\n\techo b \n"}
	careless := func(text string) string {
		return strings.NewReplacer("\t", "    ", "  \n", "\n", "b ", "b").Replace(text)
	}
	_, _, after := patchOf(t, worktest.Editor(func(text string) string { return careless(blunt(text)) }), files, nil)
	rig.Equal(t, after["Makefile"], blunt(files["Makefile"]))
	_, _, after = patchOf(t, worktest.Editor(careless), files, rig.Args{"keep_shape": false})
	rig.Equal(t, after["Makefile"], careless(files["Makefile"]))
}

func TestALongClassIsCutBetweenItsMethods(t *testing.T) {
	text := "class A:\n" + strings.Repeat("\n    def f():\n        one()\n\n        needle()\n\n        two()\n", 20)
	_, c, _ := patchOf(t, worktest.Editor(blunt), map[string]string{"a.py": text}, rig.Args{"piece_size": 200})
	for _, x := range c.Requests() {
		rig.True(t, strings.HasSuffix(worktest.Piece(x), "two()"), worktest.Piece(x))
	}
}

func TestFilesThatNoPatchFits(t *testing.T) {
	c := rig.Setup{Args: []string{"-root", rig.Folder(t, "a", "a\n", "mac", "a\rb\r", "latin", code(9)+"\xe9"), "-root", rig.Folder(t, "b", "b\n")}}.Start(t)
	for want, files := range map[string][]string{"different roots": {"a", "b"}, "CR alone": {"mac"}, "line 74": {"latin"}, "around its range": {"latin:1"}} {
		c.Fails(rig.Args{"files": files, "returns": "patch"}, "validation/fix_input", want)
	}
}

func TestALongListOfChangesEndsInATotal(t *testing.T) {
	files := map[string]string{}
	for n := range 40 {
		files[fmt.Sprint(n)] = "needle\n"
	}
	got, _, _ := patchOf(t, worktest.Editor(blunt), files, nil)
	rig.Equal(t, got.Changed[30:], []string{"in all, 40 files: +40 -40"})
}

func TestTwoDeclarationsDoNotBecomeOne(t *testing.T) {
	files := map[string]string{"a.go": "func a() {\n\tneedle()\n}\n\nfunc b() {\n\tneedle()\n}\n"}
	merge := func(text string) string { return strings.Replace(blunt(text), "}\n\nfunc b() {", "\n\t// And b.", 1) }
	_, _, after := patchOf(t, worktest.Editor(merge), files, nil)
	rig.Equal(t, after["a.go"], blunt(files["a.go"]))
}

func TestACutReplyIsNoPartOfAPatch(t *testing.T) {
	files := map[string]string{"a.go": "needle()\n"}
	for name, script := range map[string]rig.Script{
		"by max_tokens": rig.Cut("```\npin()\n```\nAnd"),
		"by a filter":   rig.Counted("pi", "content_filter", 9, 1),
	} {
		got, _, after := patchOf(t, script, files, nil)
		rig.Equal(t, after, files, name)
		rig.Equal(t, got.Missed, []string{"a.go:1-1"}, name)
		rig.Equal(t, got.Changed, []string{}, name)
	}
}

func TestTheSameCallAsksAgainAboutWhatWasRefused(t *testing.T) {
	files := map[string]string{"a.go": "func a() {\n\tneedle()\n}\n"}
	got, c, _ := patchOf(t, rig.Says("```\nfunc a() {\n\tpin()\n```"), files, nil)
	rig.Equal(t, got.Missed, []string{"a.go:1-3"})
	c.Script = worktest.Editor(blunt)
	got = c.OK(rig.Args{"files": "**", "returns": "patch"})
	rig.Equal(t, worktest.Apply(t, got.Content, files)["a.go"], blunt(files["a.go"]))
}

func TestTheContextOfARangeHasItsCredentials(t *testing.T) {
	files := map[string]string{"a": "password = Hunter2pass\nneedle\ntoken = Hunter3pass\n"}
	_, c, after := patchOf(t, worktest.Editor(blunt), files, rig.Args{"files": "a:2"})
	rig.Equal(t, after["a"], blunt(files["a"]))
	rig.Lacks(t, c.Last().Prompt(), "Hunter")
}

func TestAnImportNeverLandsInTheMiddle(t *testing.T) {
	files := map[string]string{"a.go": code(3, 1)}
	helpful := func(text string) string { return "import \"pins\"\n\n" + blunt(text) }
	got, _, after := patchOf(t, worktest.Editor(helpful), files, rig.Args{"match": "needle"})
	rig.Equal(t, after, files)
	rig.Mentions(t, got.Unsure, "import")
}

func TestAListOfStepsIsNotOneBlock(t *testing.T) {
	files := map[string]string{"a.py": "needle()\n"}
	_, _, after := patchOf(t, rig.Says("1. Change it:\n   ```\n   pin()\n   ```\n2. Run:\n   ```\n   pytest\n   ```"), files, nil)
	rig.Equal(t, after, files)
}

func TestAMethodWhoseDecoratorChangesGetsItsIndentationBack(t *testing.T) {
	const plain, decorated = "    def f(needle):\n        one()", "    @needle\n    def f(needle):\n        one()"
	for _, tc := range []struct{ old, reply, want string }{
		{decorated, "def f(pin):\n    one()", plain},
		{decorated, "def f(pin):\n        one()", plain},
		{plain, "@pin\ndef f(pin):\n    one()", decorated},
		{plain, "@pin\n    def f(pin):\n        one()", decorated},
	} {
		files := map[string]string{"a.py": "class A:\n" + tc.old + "\n"}
		_, _, after := patchOf(t, rig.Says("```\n"+tc.reply+"\n```"), files, rig.Args{"match": "needle"})
		rig.Equal(t, after["a.py"], "class A:\n"+blunt(tc.want)+"\n", tc.reply)
	}
}

func TestAChangeThatIsHalfDoneIsNamed(t *testing.T) {
	files := map[string]string{"a.go": "func a() {\n\tneedle(1)\n\thay()\n\tneedle(2)\n}\n"}
	shy := func(text string) string { return strings.Replace(text, "needle", "pin", 1) }
	got, _, _ := patchOf(t, worktest.Editor(shy), files, rig.Args{"match": "needle"})
	rig.Equal(t, got.Unsure, []string{"a.go:1-5: line 4 has a match, but is unchanged"})
}
