package search_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func TestAnEmptyResultSaysWhetherTheWorkerWasAsked(t *testing.T) {
	b := maptest.New(t, rig.Says("NONE"), "empty", "", "header.csv", "id,what\n", "f", "hay\n")
	rig.Mentions(t, b.OK(maptest.Counting, "empty", "header.csv").Notes, "no records to judge")
	rig.Equal(t, len(b.Requests()), 0)
	rig.Mentions(t, b.OK(mapper.Spec{}, "f").Notes, "found nothing")
}

func TestHowLineNumbersAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"lines":[2,4]}`: "24", `So: {"Lines":["2"]}.`: "2", "```json\n[1, \"3-4\"]\n```": "134", `{"lines":[]}`: "", "**NONE**": "",
		"2, 4": "24", "**Lines:** 1 - 2, `4`.": "124", "Lines: none": "", "- 2\n- 4": "24", "2, 99": "2", "4, 1-3, 2": "1234",
		"1: no match\n2: match": "missed", "1. 2\n2. 4": "missed", "3 lines match": "missed", "None but 3": "missed", "4-2": "missed",
		`{"lines":["two"]}`: "missed", "The matching lines are 2 and 4.": "missed", "Lines:": "missed",
	} {
		t.Run(reply, func(t *testing.T) {
			got := maptest.New(t, rig.Says(reply), "f", "a\nb\nc\nd\ne\n").Run(maptest.Searching)
			found := strings.Repeat("missed", len(got.Missed))
			for line := range strings.Lines(got.Text) {
				found += line[2:3]
			}
			rig.Equal(t, found, want, reply)
			rig.Equal(t, strings.Contains(fmt.Sprint(got.Notes), "not in its piece"), strings.Contains(reply, "99"))
		})
	}
	rig.Equal(t, maptest.New(t, rig.Cut("1"), "f", "a\n").Run(maptest.Searching).Missed, []string{"f:1-1"}) // It may be the start of 12.
}

func TestSmallFilesShareAPieceExceptForAnswers(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Finder), "a", "hay\n", "b", "hay\nneedle\n", "c", "hay\n")
	byFile := records.Options{Record: "file"}
	rig.Equal(t, b.OK(mapper.Spec{Returns: "lines", Records: byFile}).Text, "b:1:hay\nb:2:needle\n")
	rig.Equal(t, len(b.Requests()), 1)
	rig.Equal(t, b.OK(mapper.Spec{Records: byFile}).Text, "## b:1-2\n1")
	rig.Equal(t, len(b.Requests()), 4)
}

func TestAnswersAreCombinedInLevels(t *testing.T) {
	adder := worktest.Worker(func(x *rig.Exchange) string {
		total := strings.Count(x.Prompt(), "a needle")
		for _, part := range strings.Split(x.Prompt(), "total=")[1:] {
			var n int
			fmt.Sscan(part, &n)
			total += n
		}
		return fmt.Sprint("```\ntotal=", total, strings.Repeat(" pad", 60), "\n```")
	})
	spec := mapper.Spec{Combine: "Add up.", PieceSize: 3000, SaveTo: "sum"}
	for _, context := range []int{100_000, 1200} { // The second is too small only for combining.
		got := maptest.New(t, func(x *rig.Exchange) {
			if len(x.Prompt()) > context && strings.HasSuffix(x.Prompt(), "Add up.") {
				rig.Refuses(400, "over the context length")(x)
			} else {
				adder(x)
			}
		}, "f", worktest.Haystack(3000, 10)).OK(spec)
		rig.Equal(t, got.Saved["sum"][:10], "total=300 ")
	}
	got := maptest.New(t, rig.InTurn(rig.Says("one"), rig.Refuses(400, "no")), "f", "a\n").Run(spec)
	rig.Equal(t, got.Text, "## f:1-1\none")
	rig.Equal(t, got.Err.Cause, fault.Refused)
	rig.True(t, !maptest.New(t, rig.InTurn(rig.Says("one"), rig.Cut("ha")), "f", "a\n").Run(spec).Whole())
}

func TestAnswersAreNotCombinedAfterAFailure(t *testing.T) {
	b := maptest.New(t, maptest.Unless(maptest.Shows("needle"), rig.Refuses(400, "no"), rig.Says("one")), "a", "hay\n", "b", "needle\n")
	got := b.Run(mapper.Spec{Combine: "Merge."})
	rig.Equal(t, got.Text, "## a:1-1\none")
	rig.Lacks(t, fmt.Sprint(got.Notes), "combined")
	for _, x := range b.Requests() {
		rig.Lacks(t, x.Prompt(), "Merge.")
	}
}
