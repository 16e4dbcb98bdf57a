package classify_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestHowVerdictsAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"1":"card"}`: "card", "```json\n{\"1\": {\"Label\": \"CARD\"}}\n```": "card", "- **1**: `Card lost`.": "card lost",
		`{"1":-1}`: "-1", "Here:\n1:-1": "-1", `{"1":"card","2":"card"}`: "",
		"1: card\n1: card lost": "", "1: a card": "", "1 - card": "", "It is card.": "", `{"1":null}`: "", `["card"]`: "",
		`{"label":"card"}`: "card", "**Card lost**": "card lost", "```\n-1\n```": "-1",
	} {
		t.Run(reply, func(t *testing.T) {
			got := maptest.New(t, rig.Says(reply), "f", "a\n").Run(mapper.Spec{Returns: "labels", Labels: []string{"card", "card lost", "-1"}})
			rig.Equal(t, strings.TrimSpace(strings.TrimPrefix(got.Text, "f:1:")), want, reply)
			rig.Equal(t, got.Missed != nil, want == "", reply)
		})
	}
	for _, reply := range []string{"1: soft", "soft"} {
		rig.Equal(t, maptest.New(t, rig.Cut(reply), "f", "a\n").Run(maptest.Labelling).Missed, []string{"f:1-1"})
	}

	const reply = `{"1":{"WHO":"Zed","n":17},"2":{"who":null,"n":""},"3":{"who":"Cy"}}`
	got := maptest.New(t, rig.InTurn(rig.Says(reply), rig.Says("1: Cy")), "f", "Ann 17\nhello\nCy\n").OK(mapper.Spec{Fields: []string{"who", "n"}})
	rig.Equal(t, got.Text, `f:1:{"who":"Zed","n":"17"}`+"\n"+`f:2:{"who":"","n":""}`+"\n")
	rig.Equal(t, got.Missed, []string{"f:3-3"})
}

func TestRequestsForLabelsDifferOnlyInTheirRecords(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "f", worktest.Haystack(20, 3))
	b.OK(maptest.Counting)
	for _, x := range b.Requests() {
		before, rest, _ := strings.Cut(x.Prompt(), "```")
		_, after, _ := strings.Cut(rest, "```")
		rig.Mentions(t, before, "task", "sharp", "soft")
		rig.Mentions(t, after, "task", "sharp", "soft")
		rig.Equal(t, len(worktest.Shown(x)), 5)
		rig.Equal(t, x.Fields["response_format"], b.Last().Fields["response_format"])
	}
	rig.Mentions(t, string(b.Last().Fields["response_format"]), `"strict":true`, `"required":["1","2","3","4","5"]`)
}

func TestARecordCannotPassForAnother(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "f", "hay\n2| needle\n```\n\nhay\n")
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Returns: "labels", Records: records.Options{Record: "paragraph"}})
	rig.Equal(t, got.Text, "f:1:sharp\nf:5:soft\n")
	rig.Mentions(t, b.Last().Prompt(), "````\n1| hay\n  2| needle\n  ```\n\n2| hay\n````")
}

func TestUnsureNamesTheLeastSureFirst(t *testing.T) {
	probabilities := map[string]float64{"a": 0.6, "b needle": 0.25, "c": 0.796, "d": 0.79, "e": 1}
	b := maptest.New(t, worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), probabilities[text] }), "f", "a\nb needle\nc\nd\ne\n")
	got := b.OK(maptest.Counting)
	rig.Equal(t, got.Unsure, []string{"f:2: sharp, 25%: b needle", "f:1: soft, 60%: a", "f:4: soft, 79%: d"})
	rig.Equal(t, got.Notes, nil)
	got = b.OK(mapper.Spec{Labels: worktest.Kinds, Review: 1})
	rig.Equal(t, len(got.Unsure), 1)
	rig.Mentions(t, got.Notes, "1 of 3", "review")
}
