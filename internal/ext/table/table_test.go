package table_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/rig"
)

const saved = `plan,mail,text,label,confidence,source
pro,a@x,late,shipping,40,t.csv:4
Pro,b@x,late,shipping,40,t.csv:5
free,c@x,"charged
twice",billing,70,t.csv:6
free,d@x,hello,,,t.csv:8
,e@x,lost,shipping,99.0,t.csv:9
`

func TestMain(m *testing.M) { maptest.Main(m) }

// call makes a call without input_text, on a table called t.csv.
func call(t *testing.T, a rig.Args, text string) rig.Outcome {
	c := rig.Setup{Args: []string{"-root", rig.Folder(t, "t.csv", text), "-out", rig.Folder(t)}}.Start(t)
	whole := rig.Args{"files": "t.csv"}
	maps.Copy(whole, a)
	c.Begin("chat_agent_map", whole)
	return c.Outcome()
}

func look(t *testing.T, a rig.Args, text string) rig.Outcome {
	t.Helper()
	got := call(t, a, text)
	if !got.Success {
		t.Fatal(got.Error)
	}
	return got
}

func TestALookCountsAndDoubts(t *testing.T) {
	got := look(t, rig.Args{"columns": "text", "by": "PLAN", "labels": "login"}, saved)
	rig.Equal(t, got.Counts, map[string]int{"shipping": 3, "billing": 1, "login": 0})
	rig.Equal(t, got.By, map[string]map[string]int{"pro": {"shipping": 2}, "free": {"billing": 1}, "": {"shipping": 1}})
	rig.Equal(t, got.Unsure, []string{"t.csv:4: shipping, 40%: late", "t.csv:6: billing, 70%: charged twice"})
	rig.Mentions(t, got.Notes, "no label: 1 rows")
	rig.Equal(t, got.Content, "## billing\nt.csv:6:charged twice\n## shipping\nt.csv:4:late\nt.csv:5:late\nt.csv:9:lost\n")

	got = look(t, rig.Args{"review": 1, "where": "plan=pro"}, saved)
	rig.Equal(t, got.Counts, map[string]int{"shipping": 2})
	rig.Equal(t, got.Unsure, []string{"t.csv:4: shipping, 40%: pro,a@x,late"})
	rig.Mentions(t, got.Notes, "1 of 2")
}

func TestALookListsOnlyWhatIsShown(t *testing.T) {
	list := func(a rig.Args) string { return look(t, a, saved).Content }
	rig.Equal(t, list(rig.Args{"columns": "text", "where": "plan=free", "returns": "lines"}), "t.csv:6:charged twice\nt.csv:8:hello\n")
	rig.Equal(t, list(rig.Args{"columns": "text", "where": "plan=free", "returns": "labels"}), "t.csv:6:billing\nt.csv:8:\n")
	rig.Equal(t, strings.Count(list(rig.Args{"sample": 2, "returns": "lines"}), "\n"), 2)
	rig.Mentions(t, list(rig.Args{"columns": "text", "returns": "table"}), "text,label,confidence,source\nlate,shipping,40,t.csv:4\n")
}

func TestACorrectionChangesItsOwnRowsAndNoOther(t *testing.T) {
	for name, tc := range map[string]struct {
		call    rig.Args
		changes []string
	}{
		"by its source, which is another row's line": {rig.Args{"known": "t.csv:4:Billing"},
			[]string{"shipping,40,t.csv:4", "billing,100,t.csv:4"}},
		"by its line, which is no source": {rig.Args{"known": "t.csv:7: =a:1: b", "labels": "=a:1: b"},
			[]string{"shipping,99.0", "'=a:1: b,100"}},
		"with the rows that are equal": {rig.Args{"known": "t.csv:5: billing", "columns": "text"},
			[]string{"shipping,40", "billing,100"}},
		"but not those that only look so": {rig.Args{"known": "t.csv:8: billing", "columns": "plan"},
			[]string{"hello,,", "hello,billing,100"}},
		"outside where": {rig.Args{"known": "t.csv:8: billing", "where": "plan=pro"},
			[]string{"hello,,", "hello,billing,100"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.call["save_to"] = "new.csv"
			rig.Equal(t, rig.ReadFile(t, look(t, tc.call, saved).Saved.Path), strings.NewReplacer(tc.changes...).Replace(saved))
		})
	}
}

const twoQuestions = "text,label,confidence,label_2,confidence_2,source\na,bug,40,sad,90,t:1\nb,other,90,other,90,t:2\n"

func TestWhichLabelsAreMeant(t *testing.T) {
	got := look(t, nil, twoQuestions)
	rig.Equal(t, got.Counts, map[string]int{"sad": 1, "other": 1})
	rig.Mentions(t, got.Notes, "about label_2")
	got = look(t, rig.Args{"known": "t:2: bug"}, twoQuestions)
	rig.Equal(t, got.Counts, map[string]int{"bug": 2, "other": 0})
	rig.Mentions(t, got.Notes, "about label.")
	got = look(t, rig.Args{"known": "t:1: other", "label_column": "LABEL"}, twoQuestions)
	rig.Equal(t, got.Counts, map[string]int{"bug": 0, "other": 2})
}

func TestRowsThatShareASourceGoByTheirLines(t *testing.T) {
	got := look(t, nil, "text,label,confidence,source\na,x,10,m:1\nb,x,20,m:1\nc,x,30,m:2\n")
	rig.Equal(t, got.Unsure, []string{"t.csv:2: x, 10%: a", "t.csv:3: x, 20%: b", "m:2: x, 30%: c"})
}

func TestWhatALookRefuses(t *testing.T) {
	many := "id,label,confidence,source\n"
	for n := range 201 {
		many += fmt.Sprintf("%d,x,1,m:%d\n", n, 1+n%200)
	}
	for _, tc := range []struct {
		call        rig.Args
		text, words string
	}{
		{nil, "text,label\na,b\n", "input_text is required"},
		{rig.Args{"by": "plan"}, "", "the files are empty"},
		{nil, saved + "a,b,c,d,high,m:1\n", "confidence at t.csv:8 is “high”"},
		{nil, "text,who,source\na,b,m:1\n", "with labels"},
		{rig.Args{"known": "t.csv:4: login"}, saved, "must be in labels"},
		{rig.Args{"known": "t.csv:40: billing"}, saved, "no record starts at"},
		{rig.Args{"known": []string{"t.csv:4: billing", "t.csv:2: shipping"}}, saved, "two labels"},
		{rig.Args{"known": strings.Repeat("1:", 3000)}, saved, "4096"},
		{rig.Args{"known": "m:1: x"}, many, "2 rows have the source"},
		{rig.Args{"known": "t:1: other"}, twoQuestions, "label or label_2"},
		{rig.Args{"known": "t:1: sad", "label_column": "label"}, twoQuestions, "must be in labels"},
		{rig.Args{"label_column": "tier"}, saved, "label_column"},
		{rig.Args{"label_column": "plan", "known": "t.csv:4: pro"}, saved, "which labels"},
		{rig.Args{"label_column": "label", "audit": 20}, "text,label\na,b\n", "only count and list"},
		{rig.Args{"audit": 20}, "text,label,confidence,source\na,b,100,m:1\n", "decided already"},
		{rig.Args{"per_request": 3}, saved, "per_request must be given with input_text"},
		{nil, "source,text,label,confidence\na:1,b,c,90\n", "no table that a map saved"},
		{nil, "text,label,confidence,source\na,b,90,10.0.0.1:80\n", "no table that a map saved"},
		{nil, "text,source,label,confidence\na,a.example.com:80,b,90\nc,b.example.com:443,d,90\n", "with labels"},
		{rig.Args{"by": "tier"}, saved, "plan, mail"},
		{rig.Args{"by": "id"}, many, "over 200"},
		{rig.Args{"save_to": "a.xlsx"}, saved, ".csv"},
	} {
		t.Run(tc.words, func(t *testing.T) { rig.Mentions(t, call(t, tc.call, tc.text).Error, tc.words) })
	}
}

func TestATableOfNewRows(t *testing.T) {
	files, _ := records.Parse([]textfile.File{{Name: "a.csv", Text: "text\nhay\n"}, {Name: "b.txt", Text: "=物流\n"}}, records.Options{Limit: 9})
	sheet, _ := table.Inspect(files).Collect(table.Purpose{})
	writer, problems := sheet.NewWriter(table.Layout{Fields: []string{"text"}, HasLabels: true, SaveTo: "t.tsv"})
	rig.Equal(t, problems, nil)
	var out strings.Builder
	last := table.Row{Record: sheet.Set.Records[1], Label: "x", Confidence: 100, Fields: []string{"@a"}}
	writer.Write(&out, slices.Values([]table.Row{last}), false)
	rig.Equal(t, out.String(), rig.BOM+"text\ttext_2\tlabel\tconfidence\tsource\nhay\t\t\t\ta.csv:2\n'=物流\t'@a\tx\t100\tb.txt:1\n")
}

func TestACorrectionSparesAnEqualTextWithAnotherLabel(t *testing.T) {
	const text = "text,label,confidence,source\nsame,a,50,m:1\nsame,b,50,m:2\nsame,A,50,m:3\nsame,a,60,m:4\n"
	got := look(t, rig.Args{"known": "m:1: c", "labels": "c", "returns": "labels"}, text)
	rig.Equal(t, got.Content, "m:1:c\nm:2:b\nm:3:c\nm:4:a\n")
	got = look(t, rig.Args{"known": "m:1: c", "labels": "c", "returns": "labels"}, strings.ReplaceAll(text, "same", ""))
	rig.Equal(t, got.Content, "m:1:c\nm:2:b\nm:3:a\nm:4:a\n")
}

func TestARowThatTheUserAddedGetsAPlaceOfItsOwn(t *testing.T) {
	const text = "text,label,confidence,source\nnew,a,10,\nold,a,90,t.csv:2\n"
	rig.Equal(t, look(t, nil, text).Unsure, []string{"./t.csv:2: a, 10%: new"})
	got := look(t, rig.Args{"known": "./t.csv:2: b", "labels": "b", "returns": "table"}, text)
	rig.Equal(t, got.Content, "text,label,confidence,source\nnew,b,100,./t.csv:2\nold,a,90,t.csv:2\n")
}

func TestAnyColumnCanBeCounted(t *testing.T) {
	got := look(t, rig.Args{"label_column": "stars", "by": "plan", "where": "id!=03", "fields": []string{}}, "id,plan,stars\n1,pro,1\n2,Pro,1.0\n3,pro,2\n4,free,\n")
	rig.Equal(t, got.By, map[string]map[string]int{"pro": {"1": 2}})
	rig.Mentions(t, got.Notes, "header", "no label: 1 rows")
}
