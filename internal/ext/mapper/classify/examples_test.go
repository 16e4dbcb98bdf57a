package classify_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestMain(m *testing.M) { maptest.Main(m) }

func learning(more rig.Args) rig.Args {
	a := rig.Args{"files": "t.csv", "columns": "what", "examples": "t.csv", "label_column": "kind", "returns": "counts"}
	maps.Copy(a, more)
	return a
}

func TestAHalfLabelledSheetBecomesAWholeOneWithAStatedAccuracy(t *testing.T) {
	c, out := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", maptest.HalfLabelled())
	got := c.OK(learning(rig.Args{"where": "kind=", "returns": "table", "save_to": "new.csv"}))
	rig.Equal(t, got.Counts, map[string]int{"sharp": 1, "soft": 1})
	rows := maptest.ReadTable(t, filepath.Join(out, "new.csv"))
	rig.Equal(t, rows[1][2:5], []string{"sharp", "sharp", "100"})
	rig.Equal(t, rows[42][2:5], []string{"", "soft", "99"})
	for _, x := range c.Requests() {
		shown := worktest.Shown(x)
		rig.Equal(t, len(shown), 1)
		rig.Equal(t, strings.Count(x.Prompt(), `" => `+worktest.Kind(shown[0].Text)), 5)
		rig.Lacks(t, x.Prompt(), "@x")
	}

	got = c.Look(maptest.Printed(t, got, "audit", ""))
	rig.Mentions(t, got.Notes, "2 of the 2 rows")
	rig.Lacks(t, got.Content, "sharp", "soft", "@x")
	needles := strings.Count(got.Content, "needle")
	got = c.Look(maptest.Printed(t, got, "known", "sharp"))
	rig.Equal(t, [3]int{got.Audit.Of, got.Audit.Checked, got.Audit.Agreed}, [3]int{2, 2, needles})
	rig.Equal(t, filepath.Base(got.Saved.Path), "new-2.csv")
	rig.Equal(t, len(c.Requests()), 2)
}

func TestTheAnswerIsNeverInTheQuestion(t *testing.T) {
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", "what,label\nneedle 1,sharp\nneedle 1,sharp\nneedle 2,sharp\nhay,soft\n")
	got := c.OK(learning(rig.Args{"columns": "what,label", "label_column": nil}))
	rig.Mentions(t, got.Notes, `"where":["label="]`)
	rig.Equal(t, len(c.Requests()), 3)
	for _, x := range c.Requests() {
		text := worktest.Shown(x)[0].Text
		rig.Equal(t, strings.Count(x.Prompt(), text), 1)
		rig.Lacks(t, text, "sharp", "soft")
	}
}

func TestTheExamplesVoteInPlaceOfASecondPass(t *testing.T) {
	c, _ := maptest.Project(t, rig.Says("1: soft"), "t.csv", maptest.HalfLabelled(), "old.csv", strings.ReplaceAll(maptest.HalfLabelled(), "what", "text"), "f", "a needle\nhay from here\n")
	got := c.OK(rig.Args{"files": "f", "examples": "old.csv", "label_column": "kind", "returns": "table"})
	rig.Equal(t, got.Content, "text,label,confidence,source\na needle,soft,50,f:1\nhay from here,soft,90,f:2\n")
	rig.Equal(t, got.Unsure, []string{"f:1: soft, 50% (its examples say sharp): a needle"})
	rig.Equal(t, len(c.Requests()), 2)
}

func TestAResultIsReusedOnlyBesideTheSameExamples(t *testing.T) {
	shy := worktest.Worker(func(x *rig.Exchange) string { return strings.ReplaceAll(worktest.Labeller(x), "sharp", "?") })
	c, out := maptest.Project(t, shy, "t.csv", maptest.HalfLabelled())
	call := learning(rig.Args{"where": "kind=", "per_request": 2, "labels": []string{"sharp", "soft", "odd"}})
	rig.Equal(t, len(c.OK(call).Missed), 1)
	rig.Mentions(t, c.OK(call).Notes, "Reused")
	os.WriteFile(filepath.Join(out, "..", "t.csv"), []byte(strings.Replace(maptest.HalfLabelled(), "soft", "odd", 1)), 0o644)
	rig.Lacks(t, c.OK(call).Text, "Reused")
}

func TestExamplesThatCannotServe(t *testing.T) {
	c, _ := maptest.Project(t, nil, "t.csv", maptest.HalfLabelled(), "u.csv", "id,what\n1,hay\n", "v.csv", "what,kind\nhay,\n", "f", "hay\n")
	for words, more := range map[string]rig.Args{
		"mail, what, Kind": {"label_column": nil},
		"column “kind” of “t.csv” has a label that is not in labels (“sharp” in line 2)": {"labels": "soft,odd"},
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

func TestNoLabelledRowOfARequestIsAmongItsExamples(t *testing.T) {
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", maptest.HalfLabelled())
	got := c.OK(learning(rig.Args{"where": "kind!=", "sample": 10, "per_request": 5, "returns": "table"}))
	rig.Equal(t, len(c.Requests()), 2)
	for _, x := range c.Requests() {
		for _, line := range worktest.Shown(x) {
			rig.Lacks(t, x.Prompt(), strings.ReplaceAll(line.Text, "\n", " ")+`" =>`)
		}
	}
	rig.Lacks(t, got.Content, ",100,") // Counted by the user's column, such rows would flatter the worker.
}

func TestOnlyMostOfItsExamplesCastDoubtOnALabel(t *testing.T) {
	for labels, want := range map[string]int{"sharp sharp soft soft odd": 0, "sharp sharp sharp soft odd": 1} {
		text := "what,kind\nhay,\n"
		for n, label := range strings.Fields(labels) {
			text += fmt.Sprintf("hay %d,%s\n", n, label)
		}
		c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", text)
		rig.Equal(t, len(c.OK(learning(rig.Args{"where": "kind="})).Unsure), want, labels)
	}
}

func TestEqualRowsAreOneExample(t *testing.T) {
	const text = "what,kind\nhay,sharp\nhay,soft\nhay,soft\nhay 2,sharp\nhay 3,soft\nhay 4,soft\nhay,\nhay 2,\nhay 3,\n"
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", text)
	rig.Equal(t, c.OK(learning(rig.Args{"where": "kind="})).Unsure,
		[]string{"t.csv:8: soft, 50% (equal examples say soft and sharp): hay", "t.csv:9: soft, 50% (an equal example says sharp): hay 2"})
	rig.Equal(t, strings.Count(c.Last().Prompt(), `"hay" => `), 1)
	rig.Mentions(t, c.Last().Prompt(), `"hay" => soft`)
}

func TestAnExampleIsSomethingThatTheUserMeant(t *testing.T) {
	const old = "what,label,confidence,source\nhay 1,sharp,79,a:1\nhay 2,soft,80,a:2\nneedle,sharp,100,a:3\n"
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "old.csv", old, "t.csv", "what,kind\nhay 1,soft\nneedle,sharp\nhay 2,todo\nhay 3,TODO\n")
	rig.Equal(t, c.OK(learning(rig.Args{"where": "kind=TODO"})).Counts, map[string]int{"sharp": 0, "soft": 2})
	rig.Lacks(t, strings.ToLower(c.Last().Prompt()), "todo")

	// A second step picks rows by a map's own labels, and those are still labels.
	got := c.OK(learning(rig.Args{"files": "old.csv", "examples": "old.csv", "label_column": nil, "where": "label=soft"}))
	rig.Equal(t, got.Counts, map[string]int{"sharp": 0, "soft": 1})
	rig.Lacks(t, c.Last().Prompt(), "hay 1")
}

func TestExamplesGiveWayToTheirRecord(t *testing.T) {
	text := "what,kind\nhay,\n"
	for n := range 6 {
		text += fmt.Sprintf("%d %s,%s\n", n, strings.Repeat("hay ", 300), worktest.Kinds[n%2])
	}
	for context, want := range map[int]int{3500: 2, 1000: 0} {
		c, _ := maptest.Project(t, func(x *rig.Exchange) {
			if len(x.Prompt()) > context {
				rig.Refuses(400, "over the context length")(x)
				return
			}
			worktest.Worker(worktest.Labeller)(x)
		}, "t.csv", text)
		got := c.OK(learning(rig.Args{"where": "kind="}))
		rig.Equal(t, got.Counts["soft"], 1)
		rig.Mentions(t, got.Notes, "fewer examples")
		rig.Equal(t, strings.Count(c.Last().Prompt(), " => "), want)
	}
}

func TestEachHalfLabelledColumnGetsItsOwnLabels(t *testing.T) {
	c, out := maptest.Project(t, rig.Says("no"), "t.csv", "what,urgent,refund\na,yes,\nb,no,yes\nc,,no\n")
	finish := func(from, column, to string) {
		c.OK(learning(rig.Args{"files": from, "examples": from, "label_column": column, "where": column + "=", "returns": "table", "save_to": to}))
	}
	finish("t.csv", "urgent", "1.csv")
	finish("1.csv", "refund", "2.csv")
	finish("2.csv", "urgent", "3.csv")
	var labels []string
	for _, row := range maptest.ReadTable(t, filepath.Join(out, "3.csv")) {
		labels = append(labels, row[3]+" "+row[5])
	}
	rig.Equal(t, labels, []string{"label label_2", "yes no", "no yes", "no no"})
}

func TestAWordThatMayMarkOpenRowsIsNeverTakenForALabel(t *testing.T) {
	const saved = "what,kind,label,confidence,source\nneedle,sharp,sharp,100,a:1\nhay,soft,soft,100,a:2\nstraw,NA,sharp,100,a:3\ngrass,,NA,NA,NA\n"
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", saved)
	c.Fails(learning(rig.Args{"where": "kind="}), "validation/fix_input", "“kind=NA”")
	got := c.OK(learning(rig.Args{"where": []string{"kind=", "kind=NA"}, "returns": "table"}))
	rig.Equal(t, got.Content, strings.Replace(saved, "NA,NA,NA", "soft,99,t.csv:5", 1))
	got = c.OK(learning(rig.Args{"where": "kind=", "labels": "sharp,soft,NA", "returns": "table"}))
	rig.Mentions(t, got.Notes, "The first is a:3, now “NA”")
}

func TestATrialOnAFinishedSheetAsksTheWorker(t *testing.T) {
	c, _ := maptest.Project(t, rig.Says("soft"), "t.csv", "what,kind,label,confidence,source\nneedle,sharp,sharp,100,a:1\nhay,soft,soft,100,a:2\nx,NA,,,a:3\n")
	rig.Equal(t, c.OK(learning(rig.Args{"where": "kind!=NA"})).Counts, map[string]int{"sharp": 0, "soft": 2})
}

func TestASecondStepSaysWhatItDidNotKeep(t *testing.T) {
	c, _ := maptest.Project(t, rig.Says("soft"), "t.csv", "what,label,confidence,source\nhay,odd,100,a:1\n", "u.csv", "what,label,confidence,source\nhay,soft,high,a:1\n")
	for name, want := range map[string]string{"t.csv": "in spite of a confidence of 100", "u.csv": "new column label_2"} {
		rig.Mentions(t, c.OK(rig.Args{"files": name, "labels": worktest.Kinds, "where": "what=hay", "returns": "table"}).Notes, want)
	}
}
