package kinds_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestWhatAMapReturns(t *testing.T) {
	first := []string{"first"}
	for _, tc := range []struct {
		spec  mapper.Spec
		reply func(*rig.Exchange) string
		want  string
	}{
		{mapper.Spec{}, worktest.Finder, "## a:1-3\n3"},
		{maptest.Searching, worktest.Finder, "a:3:a needle\n"},
		{maptest.Labelling, worktest.Labeller, "a:1:soft\na:3:sharp\nb:1:soft\n"},
		{maptest.Counting, worktest.Labeller, "## sharp\na:3:a needle\n## soft\na:1:hay\nb:1:hay\n"},
		{mapper.Spec{Fields: first}, worktest.Clerk, `a:1:{"first":"hay"}` + "\n" + `a:3:{"first":"a"}` + "\n" + `b:1:{"first":"hay"}` + "\n"},
		{mapper.Spec{Fields: first, Labels: worktest.Kinds, Returns: "table"}, worktest.Clerk,
			"text,first,label,confidence,source\nhay,hay,soft,99,a:1\na needle,a,sharp,99,a:3\nhay,hay,soft,99,b:1\n"},
		{maptest.Rewriting, worktest.Shouter, "## a\nHAY\n\na needle\r\n\n## b\nHAY\n"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			got := maptest.New(t, worktest.Worker(tc.reply), "a", "hay\n\na needle\r\n", "b", "hay\n").OK(tc.spec)
			rig.Equal(t, got.Text, tc.want)
			rig.Equal(t, got.Files, 2)
			rig.Equal(t, got.Pieces, 2)
			rig.Equal(t, got.Missed, nil)
		})
	}
}

func TestAMapIsCheckedBeforeAnythingIsSent(t *testing.T) {
	b := maptest.New(t, nil, "f", "a\n", "t.csv", "id,what\n1,a\n", "u.csv", "id,who\n1,a\n", "latin1", worktest.Haystack(9, 9)+"\xe9\n",
		"long", strings.Repeat("a\n", 1_000_001))
	for _, tc := range []struct {
		spec         mapper.Spec
		paths, words string
	}{
		{mapper.Spec{Returns: "table"}, "f", "labels must be"},
		{mapper.Spec{Labels: []string{"a", "A"}}, "f", "letter case"},
		{mapper.Spec{Returns: "fields", Labels: worktest.Kinds}, "f", "fields must be"},
		{mapper.Spec{Fields: []string{"Label"}, Labels: worktest.Kinds}, "f", "another name"},
		{mapper.Spec{Returns: "lines", Labels: worktest.Kinds}, "f", "labels goes only with returns counts or"},
		{mapper.Spec{Returns: "counts", Labels: worktest.Kinds, Fields: worktest.Kinds}, "f", "fields goes only"},
		{mapper.Spec{Returns: "lines", Combine: "x"}, "f", "combine goes only"},
		{mapper.Spec{Returns: "text", Records: records.Options{Sample: 5}}, "f", "sample goes only"},
		{mapper.Spec{PieceSize: 199}, "f", "piece_size"},
		{maptest.Counting, "long", "sample"},
		{mapper.Spec{Returns: "table", Labels: worktest.Kinds}, "t.csv u.csv", "different headers"},
		{mapper.Spec{Returns: "table", Labels: worktest.Kinds}, "latin1", "line 10 of"},
		{maptest.Rewriting, "latin1", "UTF-8"},
		{mapper.Spec{Returns: "table", Labels: worktest.Kinds, SaveTo: "t.xlsx"}, "f", ".csv"},
		{mapper.Spec{Returns: "text", SaveTo: "de/"}, "f:1-1", "whole files"},
	} {
		t.Run(tc.paths, func(t *testing.T) {
			_, problems := b.Prepare(tc.spec, strings.Fields(tc.paths)...)
			rig.Mentions(t, []string(problems), tc.words)
		})
	}
	_, problems := b.Prepare(maptest.Searching, "long") // A search may have more records than labels may.
	rig.Equal(t, problems, nil)
}
