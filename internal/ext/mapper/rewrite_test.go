package mapper_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
)

func TestAFaithfulRewriteIsJoinedAsItWasCutAndRaisesNoDoubt(t *testing.T) {
	bits := []string{"hay ", "hay ", "слово ", "字", "\n", "\n\n", "\n\n\n", "\n  indented", "\n```\ncode\n\ncode\n```\n", strings.Repeat("long", 90),
		"[hay](a/b.md) ", "{name} ", "50% ", "%s ", "https://example.org/a. ", strings.Repeat(" ", 250)}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 8))
		text := ""
		for range 300 {
			text += bits[rng.IntN(len(bits))]
		}
		if seed%2 == 0 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		// As models do, it drops CR and the first line's indentation.
		b := mapper(t, Worker(func(x *Exchange) string {
			return strings.TrimSpace(strings.ReplaceAll(Shouter(x), "\r", ""))
		}), "f.md", text)
		got := b.ok(Spec{Returns: "text", PieceSize: 300 + rng.IntN(900), Review: 200})
		Equal(t, []any{got.text, len(b.Requests())}, []any{strings.ReplaceAll(text, "hay", "HAY"), got.Pieces})
		var unchanged int
		for _, x := range b.Requests() {
			Equal(t, strings.Count(x.Piece(), "```")%2, 0) // No piece ends inside a block.
			if !strings.Contains(x.Piece(), "hay") {
				unchanged++
			}
		}
		Equal(t, []int{len(got.Unsure), strings.Count(fmt.Sprint(got.Unsure), "unchanged")}, []int{unchanged, unchanged})
	}
}

func TestWhatCountsAsDamage(t *testing.T) {
	for _, tc := range [][3]string{
		{"See https://a.org/b, then 5% off.", "见https://a.org/b。5%ige Rabatte.", ""},
		{`[a](b.md "Title")`, `[x](b.md "Titel")`, ""},
		{"a", "Here it is:\n\nb", "paragraphs: 2, where there were 1"},
		{"```\na\n```\nb", "```\na\nc", "lines of code fences: 1, where there were 2"},
		{"[a](b.md) [c](b.md)", "[x](b.md) y", "a link is missing: b.md"},
		{"[a]: img/a.png", "[a]: bild/a.png", "a link is missing: img/a.png; a link is new: bild/a.png"},
		{`<a href="x.html">a</a>`, `<a>b</a>`, "a link is missing: x.html"},
		{"{{ user }} %1$s %(n)d {0}", "x %1$s %(n)d {0}", "a placeholder is missing: {{ user }}"},
		{"a %s", "b %s %s", "a placeholder is new: %s"},
		{"a", "a", "unchanged"},
	} {
		got := mapper(t, Says(tc[1]), "f", tc[0]).ok(rewriting)
		_, doubt, _ := strings.Cut(strings.Join(got.Unsure, ""), ": ")
		Equal(t, []string{got.text, doubt}, tc[1:])
	}
}

func TestTheBetterOfTwoTriesIsKept(t *testing.T) {
	const old = "a {x}\n\nb {y}\n"
	second := func(a, b Script) Script { return unless(shows("{x}"), a, b) }
	for _, tc := range []struct {
		second       Script
		want, unsure string
	}{
		{second(Says("A {x}"), Says("B {y}")), "A {x}\n\nB {y}\n", "[]"},
		{second(Says("A {x}"), Says("B")), "A {x}\n\nB\n", "[f:3-3: a placeholder is missing: {y}]"},
		{second(Says("A"), Says("B")), "1 {x}\n\n2\n", "[f:1-3: a placeholder is missing: {y}]"},
		{second(Says("A {x}"), Says("")), "1 {x}\n\n2\n", "[f:1-3: a placeholder is missing: {y}]"},
	} {
		got := mapper(t, InTurn(Says("1 {x}\n\n2"), tc.second), "f", old).ok(rewriting)
		Equal(t, []any{got.text, fmt.Sprint(got.Unsure), got.Missed}, []any{tc.want, tc.unsure, []string(nil)})
	}
}

func TestANewShapeThatWasAskedForCostsLittle(t *testing.T) {
	b := mapper(t, Says("one"), "f", strings.Repeat("hay hay hay hay hay\n\n", 400))
	got := b.ok(Spec{Returns: "text", PieceSize: 200})
	Equal(t, []int{len(b.Requests()), len(got.Unsure)}, []int{40 + 2*10, 10})
}

func TestOurFenceIsNotLeftInANewText(t *testing.T) {
	for old, text := range map[string]string{"```sh\nls\n```\n\nold\n": "```sh\nls\n```\n\nnew\n", "```\nold\n```\n": "```\nnew\n```\n"} {
		for _, reply := range []string{text, "````\n" + text + "````", "````\n" + text + "```\n"} {
			got := mapper(t, Says(reply), "f", old).ok(Spec{Returns: "text", SaveTo: "new"})
			Equal(t, []any{got.saved["new"], got.Unsure}, []any{text, []string(nil)})
		}
	}
}

func TestJSONThatNoLongerParses(t *testing.T) {
	b := mapper(t, Says(`{"a": "b"`), "en.json", `{"a": "c"}`)
	Equal(t, b.ok(Spec{Returns: "text", SaveTo: "de.txt"}).Unsure, []string{"en.json:1-1: it no longer parses as JSON"})
	for _, path := range []string{"de.JSON", "de/"} {
		Equal(t, b.run(Spec{Returns: "text", SaveTo: path}).Err.Cause, fault.BrokenJSON)
	}
}

func TestAFolderOfRewrites(t *testing.T) {
	tree := []string{"docs/a.md", "hay 1\n\nhay 2\n", "docs/deep/a.md", "\nhay 3\r\n", "docs/empty", "", "z", "hay 4"}
	spec := Spec{Returns: "text", SaveTo: "de/"}
	Equal(t, mapper(t, Worker(Shouter), tree...).ok(spec).saved,
		map[string]string{"de/docs/a.md": "HAY 1\n\nHAY 2\n", "de/docs/deep/a.md": "\nHAY 3\r\n", "de/docs/empty": "", "de/z": "HAY 4"})
	got := mapper(t, unless(shows("hay 1"), filter, Worker(Shouter)), tree...).run(spec)
	Equal(t, got.Err.Cause, fault.NotWhole)
	Mentions(t, got.text, "[missed: docs/a.md:1-1]\n\nHAY 2", "HAY 4")
}
