package table_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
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

func open(q table.Query, text string) (*table.Look, fault.List) {
	q.Returns = cmp.Or(q.Returns, "counts")
	q.Review = cmp.Or(q.Review, 10)
	return table.NewLook(q, []textfile.File{{Name: "t.csv", Text: text}})
}

func look(t *testing.T, q table.Query, text string) (l *table.Look, content string) {
	t.Helper()
	l, problems := open(q, text)
	if problems != nil {
		t.Fatal(problems)
	}
	var out strings.Builder
	l.Write(&out, false)
	return l, out.String()
}

var onlyText = records.Options{Columns: []string{"text"}}

func TestALookCountsAndDoubts(t *testing.T) {
	l, content := look(t, table.Query{Records: onlyText, By: "PLAN", Labels: []string{"login"}}, saved)
	rig.Equal(t, l.Counts, map[string]int{"shipping": 3, "billing": 1, "login": 0})
	rig.Equal(t, l.By, map[string]map[string]int{"pro": {"shipping": 2}, "free": {"billing": 1}, "": {"shipping": 1}})
	rig.Equal(t, l.Unsure, []string{"t.csv:4: shipping, 40%: late", "t.csv:6: billing, 70%: charged twice"})
	rig.Mentions(t, l.Notes, "no label: 1 rows")
	rig.Equal(t, content, "## billing\nt.csv:6:charged twice\n## shipping\nt.csv:4:late\nt.csv:5:late\nt.csv:9:lost\n")

	l, _ = look(t, table.Query{Review: 1, Records: records.Options{Where: []string{"plan=pro"}}}, saved)
	rig.Equal(t, l.Counts, map[string]int{"shipping": 2})
	rig.Equal(t, l.Unsure, []string{"t.csv:4: shipping, 40%: pro,a@x,late"})
	rig.Mentions(t, l.Notes, "1 of 2")
}

func TestALookListsOnlyWhatIsShown(t *testing.T) {
	free := records.Options{Columns: []string{"text"}, Where: []string{"plan=free"}}
	_, content := look(t, table.Query{Records: free, Returns: "lines"}, saved)
	rig.Equal(t, content, "t.csv:6:charged twice\nt.csv:8:hello\n")
	_, content = look(t, table.Query{Records: free, Returns: "labels"}, saved)
	rig.Equal(t, content, "t.csv:6:billing\nt.csv:8:\n")
	_, content = look(t, table.Query{Records: records.Options{Sample: 2}, Returns: "lines"}, saved)
	rig.Equal(t, strings.Count(content, "\n"), 2)
	_, content = look(t, table.Query{Records: onlyText, Returns: "table"}, saved)
	rig.True(t, strings.HasPrefix(content, "text,label,confidence,source\nlate,shipping,40,t.csv:4\n"), content)
}

func TestACorrectionChangesItsOwnRowsAndNoOther(t *testing.T) {
	for name, tc := range map[string]struct {
		query   table.Query
		changes []string
	}{
		"by its source, which is another row's line": {table.Query{Known: []string{"t.csv:4:Billing"}},
			[]string{"shipping,40,t.csv:4", "billing,100,t.csv:4"}},
		"by its line, which is no source": {table.Query{Known: []string{"t.csv:7: =a:1: b"}, Labels: []string{"=a:1: b"}},
			[]string{"shipping,99.0", "'=a:1: b,100"}},
		"with the rows that are equal": {table.Query{Known: []string{"t.csv:5: billing"}, Records: onlyText},
			[]string{"shipping,40", "billing,100"}},
		"but not those that only look so": {table.Query{Known: []string{"t.csv:8: billing"}, Records: records.Options{Columns: []string{"plan"}}},
			[]string{"hello,,", "hello,billing,100"}},
		"outside where": {table.Query{Known: []string{"t.csv:8: billing"}, Records: records.Options{Where: []string{"plan=pro"}}},
			[]string{"hello,,", "hello,billing,100"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.query.Returns = "table"
			tc.query.SaveTo = "new.csv"
			_, content := look(t, tc.query, saved)
			rig.Equal(t, content, strings.NewReplacer(tc.changes...).Replace(saved))
		})
	}
}

const twoQuestions = "text,label,confidence,label_2,confidence_2,source\na,bug,40,sad,90,t:1\nb,other,90,other,90,t:2\n"

func TestWhichLabelsAreMeant(t *testing.T) {
	l, _ := look(t, table.Query{}, twoQuestions)
	rig.Equal(t, l.Counts, map[string]int{"sad": 1, "other": 1})
	rig.Mentions(t, l.Notes, "about label_2")
	l, _ = look(t, table.Query{Known: []string{"t:2: bug"}}, twoQuestions)
	rig.Equal(t, l.Counts, map[string]int{"bug": 2, "other": 0})
	rig.Equal(t, l.Reference.LabelColumn, "label")
	l, _ = look(t, table.Query{Known: []string{"t:1: other"}, LabelColumn: "LABEL"}, twoQuestions)
	rig.Equal(t, l.Counts, map[string]int{"bug": 0, "other": 2})
}

func TestRowsThatShareASourceGoByTheirLines(t *testing.T) {
	l, _ := look(t, table.Query{}, "text,label,confidence,source\na,x,10,m:1\nb,x,20,m:1\nc,x,30,m:2\n")
	rig.Equal(t, l.Unsure, []string{"t.csv:2: x, 10%: a", "t.csv:3: x, 20%: b", "m:2: x, 30%: c"})
}

func TestWhatALookRefuses(t *testing.T) {
	many := "id,label,confidence,source\n"
	for n := range 201 {
		many += fmt.Sprintf("%d,x,1,m:%d\n", n, 1+n%200)
	}
	for _, tc := range []struct {
		query       table.Query
		text, words string
	}{
		{table.Query{}, "text,label\na,b\n", "input_text is required"},
		{table.Query{By: "plan"}, "", "the files are empty"},
		{table.Query{}, saved + "a,b,c,d,high,m:1\n", "confidence at t.csv:8 is “high”"},
		{table.Query{}, "text,who,source\na,b,m:1\n", "with labels"},
		{table.Query{Known: []string{"t.csv:4: login"}}, saved, "must be in labels"},
		{table.Query{Known: []string{"t.csv:40: billing"}}, saved, "no record starts at"},
		{table.Query{Known: []string{"t.csv:4: billing", "t.csv:2: shipping"}}, saved, "two labels"},
		{table.Query{Known: []string{strings.Repeat("1:", 3000)}}, saved, "4096"},
		{table.Query{Known: []string{"m:1: x"}}, many, "2 rows have the source"},
		{table.Query{Known: []string{"t:1: other"}}, twoQuestions, "label or label_2"},
		{table.Query{Known: []string{"t:1: sad"}, LabelColumn: "label"}, twoQuestions, "must be in labels"},
		{table.Query{LabelColumn: "plan"}, saved, "label_column"},
		{table.Query{By: "tier"}, saved, "plan, mail"},
		{table.Query{By: "id"}, many, "over 200"},
		{table.Query{Returns: "table", SaveTo: "a.xlsx"}, saved, ".csv"},
	} {
		t.Run(tc.words, func(t *testing.T) {
			_, problems := open(tc.query, tc.text)
			rig.Mentions(t, []string(problems), tc.words)
		})
	}
}

func TestATableOfNewRows(t *testing.T) {
	files := []textfile.File{{Name: "a.csv", Text: "text\nhay\n"}, {Name: "b.txt", Text: "=物流\n"}}
	set, _ := records.Open(files, records.Options{Limit: 9})
	input := table.Inspect(set, false, false)
	rig.Equal(t, set.Collect(), nil)
	writer, problems := input.NewWriter(table.Layout{Fields: []string{"text"}, HasLabels: true, SaveTo: "t.tsv"})
	rig.Equal(t, problems, nil)
	var out strings.Builder
	last := set.Records[1]
	writer.Write(&out, slices.Values([]table.Row{{Record: last, Label: "x", Confidence: 100, Fields: []string{"@a"}}}), false)
	rig.Equal(t, out.String(), rig.BOM+"text\ttext_2\tlabel\tconfidence\tsource\nhay\t\t\t\ta.csv:2\n'=物流\t'@a\tx\t100\tb.txt:1\n")
}
