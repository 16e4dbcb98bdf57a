package mapper_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	. "thinking-agent-mcp/internal/ext/worktest"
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
		b := newFixture(t, Worker(func(x *Exchange) string {
			return strings.TrimSpace(strings.ReplaceAll(Shouter(x), "\r", ""))
		}), "f.md", text)
		got := b.ok(Spec{Returns: "text", PieceSize: 300 + rng.IntN(900), Review: 200})
		Equal(t, got.text, strings.ReplaceAll(text, "hay", "HAY"))
		Equal(t, len(b.Requests()), got.Pieces)
		var unchanged int
		for _, x := range b.Requests() {
			Equal(t, strings.Count(Piece(x), "```")%2, 0) // No piece ends inside a block.
			if !strings.Contains(Piece(x), "hay") {
				unchanged++
			}
		}
		Equal(t, len(got.Unsure), unchanged)
		Equal(t, strings.Count(fmt.Sprint(got.Unsure), "unchanged"), unchanged)
	}
}

func TestADamagedPieceIsAskedForAgainInHalves(t *testing.T) {
	const old = "a {x}\n\nb {y}\n"
	halves := func(a, b string) Script { return InTurn(Says("1 {x}\n\n2"), unless(shows("{x}"), Says(a), Says(b))) }
	Equal(t, newFixture(t, halves("A {x}", "B {y}"), "f", old).ok(rewriting).text, "A {x}\n\nB {y}\n")

	b := newFixture(t, halves("A {x}", "B"), "f", old)
	b.journal = &memoryStore{}
	got := b.run(rewriting)
	WantError(t, got.Err, cause.Damaged, "f:3-3")
	Equal(t, got.text, "A {x}\n\nB\n")
	Equal(t, got.Unsure, []string{"f:3-3: a placeholder is missing: {y}"})

	Equal(t, b.ok(Spec{Returns: "text", NewShape: true}).Unsure, got.Unsure)
	Equal(t, len(b.Requests()), 3)
	b.run(rewriting)
	for _, x := range b.Requests()[3:] {
		Equal(t, Piece(x), "b {y}")
	}
}

func TestARefusalIsDamageInAnyLanguage(t *testing.T) {
	got := newFixture(t, Says("抱歉，我无法完成。"), "f", "One.\n\nTwo.\n").run(rewriting)
	WantError(t, got.Err, cause.Damaged, "refusal")
}

func TestARewriteKeepsItsBOMAndLineEndings(t *testing.T) {
	for _, text := range []string{BOM + "id,text\r\n1,hay\r\n", "id,text\r1,hay\r"} {
		Equal(t, newFixture(t, Worker(Shouter), "t.csv", text).ok(rewriting).text, strings.ReplaceAll(text, "hay", "HAY"))
	}
}

func TestANewShapeThatWasAskedForCostsNothing(t *testing.T) {
	b := newFixture(t, Says("one"), "f", strings.Repeat("hay hay hay hay hay\n\n", 400))
	got := b.ok(Spec{Returns: "text", PieceSize: 200, NewShape: true})
	Equal(t, len(b.Requests()), 40)
	Equal(t, len(got.Unsure), 10)
}

func TestOurFenceIsNotLeftInANewText(t *testing.T) {
	for old, text := range map[string]string{"```sh\nls\n```\n\nold\n": "```sh\nls\n```\n\nnew\n", "```\nold\n```\n": "```\nnew\n```\n"} {
		t.Run(old, func(t *testing.T) {
			for _, reply := range []string{text, "````\n" + text + "````", "````\n" + text + "```\n"} {
				got := newFixture(t, Says(reply), "f", old).ok(Spec{Returns: "text", SaveTo: "new"})
				Equal(t, got.saved["new"], text)
				Equal(t, got.Unsure, nil)
			}
		})
	}
}

func TestJSONThatNoLongerParses(t *testing.T) {
	b := newFixture(t, Says(`{"a": "b"`), "en.json", `{"a": "c"}`)
	WantError(t, b.run(Spec{Returns: "text"}).Err, cause.Damaged, "JSON")
	Mentions(t, b.ok(Spec{Returns: "text", SaveTo: "de.txt", NewShape: true}).Unsure, "JSON")
	for _, path := range []string{"de.JSON", "de/"} {
		WantError(t, b.run(Spec{Returns: "text", SaveTo: path, NewShape: true}).Err, cause.BrokenJSON)
	}
}

func TestOneBrokenFileCostsOnlyItselfAgain(t *testing.T) {
	b := newFixture(t, unless(shows("b.json"), Says("{"), Worker(Shouter)), "a.json", `["hay"]`, "b.json", `["hay"]`)
	b.journal = &memoryStore{}
	spec := Spec{Returns: "text", SaveTo: "de/", NewShape: true}
	WantError(t, b.run(spec).Err, cause.BrokenJSON, "b.json")
	b.Script = Worker(Shouter)
	Equal(t, b.ok(spec).saved, map[string]string{"de/a.json": `["HAY"]`, "de/b.json": `["HAY"]`})
	Equal(t, len(b.Requests()), 3)
}

func TestAFolderOfRewrites(t *testing.T) {
	tree := []string{"docs/a.md", "hay 1\n\nhay 2\n", "docs/deep/a.md", "\nhay 3\r\n", "docs/empty", "", "z", "hay 4"}
	spec := Spec{Returns: "text", SaveTo: "de/"}
	Equal(t, newFixture(t, Worker(Shouter), tree...).ok(spec).saved,
		map[string]string{"de/docs/a.md": "HAY 1\n\nHAY 2\n", "de/docs/deep/a.md": "\nHAY 3\r\n", "de/docs/empty": "", "de/z": "HAY 4"})
	got := newFixture(t, unless(shows("hay 1"), filter, Worker(Shouter)), tree...).run(spec)
	True(t, !got.Whole())
	Mentions(t, got.text, "[missed: docs/a.md:1-1]\n\nHAY 2", "HAY 4")
}
