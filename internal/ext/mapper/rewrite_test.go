package mapper_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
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
		b := newFixture(t, worktest.Worker(func(x *rig.Exchange) string {
			return strings.TrimSpace(strings.ReplaceAll(worktest.Shouter(x), "\r", ""))
		}), "f.md", text)
		got := b.ok(Spec{Returns: "text", PieceSize: 300 + rng.IntN(900), Review: 200})
		rig.Equal(t, got.text, strings.ReplaceAll(text, "hay", "HAY"))
		rig.Equal(t, len(b.Requests()), got.Pieces)
		var unchanged int
		for _, x := range b.Requests() {
			rig.Equal(t, strings.Count(worktest.Piece(x), "```")%2, 0) // No piece ends inside a block.
			if !strings.Contains(worktest.Piece(x), "hay") {
				unchanged++
			}
		}
		rig.Equal(t, len(got.Unsure), unchanged)
		rig.Equal(t, strings.Count(fmt.Sprint(got.Unsure), "unchanged"), unchanged)
	}
}

func TestADamagedPieceIsAskedForAgainInHalves(t *testing.T) {
	const old = "a {x}\n\nb {y}\n"
	halves := func(a, b string) rig.Script {
		return rig.InTurn(rig.Says("1 {x}\n\n2"), unless(shows("{x}"), rig.Says(a), rig.Says(b)))
	}
	rig.Equal(t, newFixture(t, halves("A {x}", "B {y}"), "f", old).ok(rewriting).text, "A {x}\n\nB {y}\n")

	b := newFixture(t, halves("A {x}", "B"), "f", old)
	b.journal = &memoryStore{}
	got := b.run(rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "f:3-3")
	rig.Equal(t, got.text, "A {x}\n\nB\n")
	rig.Equal(t, got.Unsure, []string{"f:3-3: a placeholder is missing: {y}"})

	rig.Equal(t, b.ok(Spec{Returns: "text", NewShape: true}).Unsure, got.Unsure)
	rig.Equal(t, len(b.Requests()), 3)
	b.run(rewriting)
	for _, x := range b.Requests()[3:] {
		rig.Equal(t, worktest.Piece(x), "b {y}")
	}
}

func TestARefusalIsDamageInAnyLanguage(t *testing.T) {
	got := newFixture(t, rig.Says("抱歉，我无法完成。"), "f", "One.\n\nTwo.\n").run(rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "refusal")
}

func TestARewriteKeepsItsBOMAndLineEndings(t *testing.T) {
	for _, text := range []string{rig.BOM + "id,text\r\n1,hay\r\n", "id,text\r1,hay\r"} {
		rig.Equal(t, newFixture(t, worktest.Worker(worktest.Shouter), "t.csv", text).ok(rewriting).text, strings.ReplaceAll(text, "hay", "HAY"))
	}
}

func TestANewShapeThatWasAskedForCostsNothing(t *testing.T) {
	b := newFixture(t, rig.Says("one"), "f", strings.Repeat("hay hay hay hay hay\n\n", 400))
	got := b.ok(Spec{Returns: "text", PieceSize: 200, NewShape: true})
	rig.Equal(t, len(b.Requests()), 40)
	rig.Equal(t, len(got.Unsure), 10)
}

func TestOurFenceIsNotLeftInANewText(t *testing.T) {
	for old, text := range map[string]string{"```sh\nls\n```\n\nold\n": "```sh\nls\n```\n\nnew\n", "```\nold\n```\n": "```\nnew\n```\n", "old\n": "new\n"} {
		t.Run(old, func(t *testing.T) {
			for _, reply := range []string{text, "````\n" + text + "````", "````\n" + text + "```\n", "```markdown\n" + text + "```", text + "```", "```md\n" + text} {
				got := newFixture(t, rig.Says(reply), "f", old).ok(Spec{Returns: "text", SaveTo: "new"})
				rig.Equal(t, got.saved["new"], text)
				rig.Equal(t, got.Unsure, nil)
			}
		})
	}
}

func TestJSONThatNoLongerParses(t *testing.T) {
	b := newFixture(t, rig.Says(`{"a": "b"`), "en.json", `{"a": "c"}`)
	rig.WantError(t, b.run(Spec{Returns: "text"}).Err, cause.Damaged, "JSON")
	rig.Mentions(t, b.ok(Spec{Returns: "text", SaveTo: "de.txt", NewShape: true}).Unsure, "JSON")
	for _, path := range []string{"de.JSON", "de/"} {
		rig.WantError(t, b.run(Spec{Returns: "text", SaveTo: path, NewShape: true}).Err, cause.BrokenJSON)
	}
}

func TestOneBrokenFileCostsOnlyItselfAgain(t *testing.T) {
	b := newFixture(t, unless(shows("b.json"), rig.Says("{"), worktest.Worker(worktest.Shouter)), "a.json", `["hay"]`, "b.json", `["hay"]`)
	b.journal = &memoryStore{}
	spec := Spec{Returns: "text", SaveTo: "de/", NewShape: true}
	rig.WantError(t, b.run(spec).Err, cause.BrokenJSON, "b.json")
	b.Script = worktest.Worker(worktest.Shouter)
	rig.Equal(t, b.ok(spec).saved, map[string]string{"de/a.json": `["HAY"]`, "de/b.json": `["HAY"]`})
	rig.Equal(t, len(b.Requests()), 3)
}

func TestAFolderOfRewrites(t *testing.T) {
	tree := []string{"docs/a.md", "hay 1\n\nhay 2\n", "docs/deep/a.md", "\nhay 3\r\n", "docs/empty", "", "z", "hay 4"}
	spec := Spec{Returns: "text", SaveTo: "de/"}
	rig.Equal(t, newFixture(t, worktest.Worker(worktest.Shouter), tree...).ok(spec).saved,
		map[string]string{"de/docs/a.md": "HAY 1\n\nHAY 2\n", "de/docs/deep/a.md": "\nHAY 3\r\n", "de/docs/empty": "", "de/z": "HAY 4"})
	got := newFixture(t, unless(shows("hay 1"), filter, worktest.Worker(worktest.Shouter)), tree...).run(spec)
	rig.True(t, !got.Whole())
	rig.Mentions(t, got.text, "[missed: docs/a.md:1-1]\n\nHAY 2", "HAY 4")
}

func TestTheBetterOfTwoDamagedTextsIsKept(t *testing.T) {
	const old = "The first ferry leaves at {time}, unless the wind is too strong.\n\nThe second follows an hour later, in any weather.\n"
	nearly := strings.NewReplacer("{time}", "nine", "ferry", "boat").Replace(old)
	b := newFixture(t, rig.InTurn(rig.Says(nearly), rig.Says("Done.")), "f", old)
	b.journal = &memoryStore{}
	got := b.run(rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "f:1-3: a placeholder is missing: {time}")
	rig.Equal(t, got.text, nearly)
	rig.Equal(t, b.ok(Spec{Returns: "text", NewShape: true}).text, nearly)
	rig.Equal(t, len(b.Requests()), 3)
}

func TestAPieceThatEndedStrangelyIsAskedForAgain(t *testing.T) {
	for finish, requests := range map[string]int{"recitation": 2, "eos": 1} {
		b := newFixture(t, rig.Counted("HAY", finish, 50, 1), "f", "hay\n")
		b.journal = &memoryStore{}
		rig.Mentions(t, b.ok(rewriting).Notes, finish)
		b.ok(rewriting)
		rig.Equal(t, len(b.Requests()), requests, finish)
	}
}

func TestDamageThatItsHalvesHideStillFails(t *testing.T) {
	stock := worktest.Worker(func(x *rig.Exchange) string {
		return regexp.MustCompile(`The .*`).ReplaceAllString(worktest.Piece(x), "My knowledge ends in 2023.")
	})
	const text = "Hello.\n\nThe ferry leaves at nine.\n\nThe train leaves at ten.\n\nGoodbye.\n\nThe bus leaves at noon.\n"
	rig.WantError(t, newFixture(t, stock, "a.md", text).run(rewriting).Err, cause.Damaged, "three different")
}
