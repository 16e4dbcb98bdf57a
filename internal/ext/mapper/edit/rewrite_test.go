package edit_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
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
		b := maptest.New(t, worktest.Worker(func(x *rig.Exchange) string {
			return strings.TrimSpace(strings.ReplaceAll(worktest.Shouter(x), "\r", ""))
		}), "f.md", text)
		got := b.OK(mapper.Spec{Returns: "text", PieceSize: 300 + rng.IntN(900), Review: 200})
		rig.Equal(t, got.Text, strings.ReplaceAll(text, "hay", "HAY"))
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
		return rig.InTurn(rig.Says("1 {x}\n\n2"), maptest.Unless(maptest.Shows("{x}"), rig.Says(a), rig.Says(b)))
	}
	rig.Equal(t, maptest.New(t, halves("A {x}", "B {y}"), "f", old).OK(maptest.Rewriting).Text, "A {x}\n\nB {y}\n")

	b := maptest.New(t, halves("A {x}", "B"), "f", old)
	b.Journal = &maptest.Store{}
	got := b.Run(maptest.Rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "f:3-3")
	rig.Equal(t, got.Text, "A {x}\n\nB\n")
	rig.Equal(t, got.Unsure, []string{"f:3-3: a placeholder is missing: {y}"})

	rig.Equal(t, b.OK(mapper.Spec{Returns: "text", NewShape: true}).Unsure, got.Unsure)
	rig.Equal(t, len(b.Requests()), 3)
	b.Run(maptest.Rewriting)
	for _, x := range b.Requests()[3:] {
		rig.Equal(t, worktest.Piece(x), "b {y}")
	}
}

func TestARefusalIsDamageInAnyLanguage(t *testing.T) {
	got := maptest.New(t, rig.Says("抱歉，我无法完成。"), "f", "One.\n\nTwo.\n").Run(maptest.Rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "refusal")
}

func TestARewriteKeepsItsBOMAndLineEndings(t *testing.T) {
	for _, text := range []string{rig.BOM + "id,text\r\n1,hay\r\n", "id,text\r1,hay\r"} {
		rig.Equal(t, maptest.New(t, worktest.Worker(worktest.Shouter), "t.csv", text).OK(maptest.Rewriting).Text, strings.ReplaceAll(text, "hay", "HAY"))
	}
}

func TestANewShapeThatWasAskedForCostsNothing(t *testing.T) {
	b := maptest.New(t, rig.Says("one"), "f", strings.Repeat("hay hay hay hay hay\n\n", 400))
	got := b.OK(mapper.Spec{Returns: "text", PieceSize: 200, NewShape: true})
	rig.Equal(t, len(b.Requests()), 40)
	rig.Equal(t, len(got.Unsure), 10)
}

func TestOurFenceIsNotLeftInANewText(t *testing.T) {
	for old, text := range map[string]string{"```sh\nls\n```\n\nold\n": "```sh\nls\n```\n\nnew\n", "```\nold\n```\n": "```\nnew\n```\n", "old\n": "new\n"} {
		t.Run(old, func(t *testing.T) {
			for _, reply := range []string{text, "````\n" + text + "````", "````\n" + text + "```\n", "```markdown\n" + text + "```", text + "```", "```md\n" + text} {
				got := maptest.New(t, rig.Says(reply), "f", old).OK(mapper.Spec{Returns: "text", SaveTo: "new"})
				rig.Equal(t, got.Saved["new"], text)
				rig.Equal(t, got.Unsure, nil)
			}
		})
	}
}

func TestJSONThatNoLongerParses(t *testing.T) {
	b := maptest.New(t, rig.Says(`{"a": "b"`), "en.json", `{"a": "c"}`)
	rig.WantError(t, b.Run(mapper.Spec{Returns: "text"}).Err, cause.Damaged, "JSON")
	rig.Mentions(t, b.OK(mapper.Spec{Returns: "text", SaveTo: "de.txt", NewShape: true}).Unsure, "JSON")
	for _, path := range []string{"de.JSON", "de/"} {
		rig.WantError(t, b.Run(mapper.Spec{Returns: "text", SaveTo: path, NewShape: true}).Err, cause.BrokenFile)
	}
}

func TestOneBrokenFileCostsOnlyItselfAgain(t *testing.T) {
	b := maptest.New(t, maptest.Unless(maptest.Shows("b.json"), rig.Says("{"), worktest.Worker(worktest.Shouter)), "a.json", `["hay"]`, "b.json", `["hay"]`)
	b.Journal = &maptest.Store{}
	spec := mapper.Spec{Returns: "text", SaveTo: "de/", NewShape: true}
	rig.WantError(t, b.Run(spec).Err, cause.BrokenFile, "b.json")
	b.Script = worktest.Worker(worktest.Shouter)
	rig.Equal(t, b.OK(spec).Saved, map[string]string{"de/a.json": `["HAY"]`, "de/b.json": `["HAY"]`})
	rig.Equal(t, len(b.Requests()), 3)
}

func TestAFolderOfRewrites(t *testing.T) {
	tree := []string{"docs/a.md", "hay 1\n\nhay 2\n", "docs/deep/a.md", "\nhay 3\r\n", "docs/empty", "", "z", "hay 4"}
	spec := mapper.Spec{Returns: "text", SaveTo: "de/"}
	rig.Equal(t, maptest.New(t, worktest.Worker(worktest.Shouter), tree...).OK(spec).Saved,
		map[string]string{"de/docs/a.md": "HAY 1\n\nHAY 2\n", "de/docs/deep/a.md": "\nHAY 3\r\n", "de/docs/empty": "", "de/z": "HAY 4"})
	got := maptest.New(t, maptest.Unless(maptest.Shows("hay 1"), maptest.Filter, worktest.Worker(worktest.Shouter)), tree...).Run(spec)
	rig.True(t, !got.Whole())
	rig.Mentions(t, got.Text, "[missed: docs/a.md:1-1]\n\nHAY 2", "HAY 4")
}

func TestTheBetterOfTwoDamagedTextsIsKept(t *testing.T) {
	const old = "The first ferry leaves at {time}, unless the wind is too strong.\n\nThe second follows an hour later, in any weather.\n"
	nearly := strings.NewReplacer("{time}", "nine", "ferry", "boat").Replace(old)
	b := maptest.New(t, rig.InTurn(rig.Says(nearly), rig.Says("Done.")), "f", old)
	b.Journal = &maptest.Store{}
	got := b.Run(maptest.Rewriting)
	rig.WantError(t, got.Err, cause.Damaged, "f:1-3: a placeholder is missing: {time}")
	rig.Equal(t, got.Text, nearly)
	rig.Equal(t, b.OK(mapper.Spec{Returns: "text", NewShape: true}).Text, nearly)
	rig.Equal(t, len(b.Requests()), 3)
}

func TestAPieceThatEndedStrangelyIsAskedForAgain(t *testing.T) {
	for finish, requests := range map[string]int{"recitation": 2, "eos": 1} {
		b := maptest.New(t, rig.Counted("HAY", finish, 50, 1), "f", "hay\n")
		b.Journal = &maptest.Store{}
		rig.Mentions(t, b.OK(maptest.Rewriting).Notes, finish)
		b.OK(maptest.Rewriting)
		rig.Equal(t, len(b.Requests()), requests, finish)
	}
}

func TestDamageThatItsHalvesHideStillFails(t *testing.T) {
	stock := worktest.Worker(func(x *rig.Exchange) string {
		return regexp.MustCompile(`The .*`).ReplaceAllString(worktest.Piece(x), "My knowledge ends in 2023.")
	})
	const text = "Hello.\n\nThe ferry leaves at nine.\n\nThe train leaves at ten.\n\nGoodbye.\n\nThe bus leaves at noon.\n"
	rig.WantError(t, maptest.New(t, stock, "a.md", text).Run(maptest.Rewriting).Err, cause.Damaged, "three different")
}
