package ext_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

// halfLabelled has 40 rows with a kind, and then two without.
func halfLabelled() string {
	text := "mail,what,Kind\n"
	for n := range 20 {
		text += fmt.Sprintf("a@x,a needle of size %d,sharp\nb@x,\"hay from\nfield %[1]d\",soft\n", n)
	}
	return text + "c@x,one more needle,\nd@x,wet hay,\n"
}

func learning(more rig.Args) rig.Args {
	a := rig.Args{"files": "t.csv", "columns": "what", "examples": "t.csv", "label_column": "kind", "returns": "counts"}
	maps.Copy(a, more)
	return a
}

func TestAHalfLabelledSheetBecomesAWholeOneWithAStatedAccuracy(t *testing.T) {
	c, out := project(t, worktest.Worker(worktest.Labeller), "t.csv", halfLabelled())
	got := c.OK(learning(rig.Args{"where": "kind=", "returns": "table", "save_to": "new.csv"}))
	rig.Equal(t, got.Counts, map[string]int{"sharp": 1, "soft": 1})
	rows := readTable(t, filepath.Join(out, "new.csv"))
	rig.Equal(t, rows[1][2:5], []string{"sharp", "sharp", "100"})
	rig.Equal(t, rows[42][2:5], []string{"", "soft", "99"})
	for _, x := range c.Requests() {
		shown := worktest.Shown(x)
		rig.Equal(t, len(shown), 1)
		rig.Equal(t, strings.Count(x.Prompt(), `" => `+worktest.Kind(shown[0].Text)), 5)
		rig.Lacks(t, x.Prompt(), "@x")
	}

	got = c.Look(printed(t, got, "audit", ""))
	rig.Lacks(t, got.Content, "sharp", "soft", "@x")
	needles := strings.Count(got.Content, "needle")
	got = c.Look(printed(t, got, "known", "sharp"))
	rig.Equal(t, [2]int{got.Audit.Checked, got.Audit.Agreed}, [2]int{20, needles})
	rig.Equal(t, filepath.Base(got.Saved.Path), "new-2.csv")
	rig.Equal(t, len(c.Requests()), 2)
}

func TestTheAnswerIsNeverInTheQuestion(t *testing.T) {
	c, _ := project(t, worktest.Worker(worktest.Labeller), "t.csv", "what,label\nneedle 1,sharp\nneedle 1,sharp\nneedle 2,sharp\nhay,soft\n")
	c.OK(learning(rig.Args{"columns": "what,label", "label_column": nil}))
	for _, x := range c.Requests() {
		text := worktest.Shown(x)[0].Text
		rig.Equal(t, strings.Count(x.Prompt(), text), 1)
		rig.Lacks(t, text, "sharp", "soft")
	}
}

func TestTheExamplesVoteInPlaceOfASecondPass(t *testing.T) {
	c, _ := project(t, rig.Says("1: soft"), "t.csv", halfLabelled(), "old.csv", strings.ReplaceAll(halfLabelled(), "what", "text"), "f", "a needle\nhay from here\n")
	got := c.OK(rig.Args{"files": "f", "examples": "old.csv", "label_column": "kind", "returns": "table"})
	rig.Equal(t, got.Content, "text,label,confidence,source\na needle,soft,50,f:1\nhay from here,soft,90,f:2\n")
	rig.Equal(t, got.Unsure, []string{"f:1: soft, 50% (its examples say sharp): a needle"})
	rig.Equal(t, len(c.Requests()), 2)
}

func TestAResultIsReusedOnlyBesideTheSameExamples(t *testing.T) {
	shy := worktest.Worker(func(x *rig.Exchange) string { return strings.ReplaceAll(worktest.Labeller(x), "sharp", "?") })
	c, out := project(t, shy, "t.csv", halfLabelled())
	call := learning(rig.Args{"where": "kind=", "per_request": 2, "labels": []string{"sharp", "soft", "odd"}})
	rig.Equal(t, len(c.OK(call).Missed), 1)
	rig.Mentions(t, c.OK(call).Notes, "Reused")
	os.WriteFile(filepath.Join(out, "..", "t.csv"), []byte(strings.Replace(halfLabelled(), "soft", "odd", 1)), 0o644)
	rig.Lacks(t, c.OK(call).Text, "Reused")
}

func TestExamplesThatCannotServe(t *testing.T) {
	c, _ := project(t, nil, "t.csv", halfLabelled(), "u.csv", "id,what\n1,hay\n", "v.csv", "what,kind\nhay,\n", "f", "hay\n")
	for words, more := range map[string]rig.Args{
		"mail, what, Kind":    {"label_column": nil},
		"the label “sharp”":   {"labels": "soft,odd"},
		"examples: “gone.csv": {"examples": "gone.csv"},
		"lacks “id”":          {"files": "u.csv", "columns": nil},
		"lacks “text”":        {"files": "f", "columns": nil},
		"label some first":    {"examples": "v.csv"},
		"a .csv or .tsv":      {"examples": "f"},
		"one table":           {"examples": "*.csv"},
		"examples goes only":  {"returns": "lines"},
		"label_column is for": {"examples": nil, "labels": worktest.Kinds},
	} {
		c.Fails(learning(more), "validation/fix_input", words)
	}
	rig.Equal(t, len(c.Requests()), 0)
}
