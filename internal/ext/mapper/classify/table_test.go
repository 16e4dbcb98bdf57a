package classify_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func parse(t *testing.T, text string, comma rune) [][]string {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, rig.BOM)))
	reader.Comma = comma
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	rig.Equal(t, err, nil)
	return rows
}

// randomTable returns a table as encoding/csv writes it, whose last columns are more.
func randomTable(rng *rand.Rand, more ...string) (text string, comma rune) {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma = []rune(",;\t")[rng.IntN(3)]
	w.UseCRLF = rng.IntN(2) == 0
	w.Write(append([]string{"id", "what", "Why"}, more...))
	for n := range 1 + rng.IntN(60) {
		row := []string{fmt.Sprint(n)}
		for range 2 {
			row = append(row, pick("", "hay", " a needle ", `5" of hay`, `"`, "a,b;c\td", "=1+1", "-2,5", "007", "two\n\nlines, needle", "字"))
		}
		for range more {
			row = append(row, pick("a", "b", ""))
		}
		if more != nil { // The last two are confidence and source.
			row[len(row)-2] = pick("", "40", "99")
			row[len(row)-1] = fmt.Sprint("old.csv:", n+2)
		}
		w.Write(row)
	}
	w.Flush()
	return pick("", rig.BOM) + out.String(), w.Comma
}

var sure = worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), 0.9 })

func TestATablesOwnCellsComeBackUnchanged(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			text, comma := randomTable(rand.New(rand.NewPCG(seed, 16)))
			got := maptest.New(t, sure, "t.csv", text).OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table"}).Text
			rig.Equal(t, strings.HasPrefix(got, rig.BOM), strings.HasPrefix(text, rig.BOM))
			old, now := parse(t, text, comma), parse(t, got, comma)
			rig.Equal(t, len(now), len(old))
			rig.Equal(t, now[0][3:], []string{"label", "confidence", "source"})
			for i := 1; i < len(old); i++ {
				rig.Equal(t, now[i][:5], append(old[i], worktest.Kind(fmt.Sprint(old[i])), "90"))
			}
		})
	}
}

func TestATableThatIsLabelledAgainDiffersOnlyWhereItWasAsked(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			text, comma := randomTable(rand.New(rand.NewPCG(seed, 17)), "Label", "confidence", "source")
			want := parse(t, text, comma)
			value := want[1][3]
			for _, row := range want[1:] {
				if row[3] == value {
					copy(row[3:], []string{worktest.Kind(fmt.Sprint(row)), "90"})
				}
			}
			b := maptest.New(t, sure, "t.csv", text)
			got := b.OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table", Records: records.Options{Where: []string{"label=" + value}}})
			rig.Equal(t, parse(t, got.Text, comma), want)
			rig.Lacks(t, worktest.Piece(b.Last()), "Label", "source")
		})
	}
}

func TestTheShapeOfATable(t *testing.T) {
	spec := mapper.Spec{Fields: []string{"first"}, Labels: worktest.Kinds, Returns: "table", SaveTo: "new.csv", Records: records.Options{Header: rig.Ptr(2)}}
	const table = "Report\r\nid;label\r\n=1 ;\"a\r\nb\"\r\n-2 \r\n3 ;c;extra\r\n4 ;hard\r\n"
	got := maptest.New(t, maptest.Unless(maptest.Shows("hard"), maptest.Filter, worktest.Worker(worktest.Clerk)), "t.csv", table).OK(spec)
	rig.Equal(t, got.Saved["new.csv"], "id;label;first;label_2;confidence;source\r\n=1 ;\"a\r\nb\";'=1;soft;99;t.csv:3\r\n"+
		"-2 ;;-2;soft;99;t.csv:5\r\n3 ;c;3;soft;99;t.csv:6;extra\r\n4 ;hard;;;;t.csv:7\r\n")
	rig.Equal(t, got.Missed, []string{"t.csv:7-7"})

	spec.Records.Header = nil
	got = maptest.New(t, worktest.Worker(worktest.Clerk), "+log", "@all hello\n").OK(spec)
	rig.Equal(t, slices.Collect(strings.Lines(got.Text))[1], "'@all hello,'@all,soft,99,'+log:1\n")
}

func TestWhichColumnsASecondStepFillsAgain(t *testing.T) {
	labels := mapper.Spec{Labels: worktest.Kinds}
	both := mapper.Spec{Labels: worktest.Kinds, Fields: []string{"first"}}
	for name, tc := range map[string]struct {
		spec        mapper.Spec
		table, want string
	}{
		"the user's own label":                    {labels, "id,label,source\nhay,gold,mail", "id,label,source,label_2,confidence,source_2\nhay,gold,mail,soft,99,t.csv:2"},
		"the map's label, not the user's":         {labels, "id,label,label_2,confidence,source\nhay,gold,x,1,a:7", "id,label,label_2,confidence,source\nhay,gold,soft,99,a:7"},
		"the user's label, after a map of fields": {labels, "id,label,who,source\nhay,gold,Ann,a:7", "id,label,who,label_2,confidence,source\nhay,gold,Ann,soft,99,a:7"},
		"a field that is empty":                   {both, "id,first,label,confidence,source\nhay,,x,1,a:7", "id,first,label,confidence,source\nhay,\"hay,\",soft,99,a:7"},
		"a field that is filled":                  {both, "id,first,label,confidence,source\nhay,x,x,1,a:7", "id,first,label,confidence,first_2,source\nhay,x,soft,99,\"hay,x\",a:7"},
		"another program's labels":                {labels, "id,label,confidence,source\nhay,gold,0.9,a:7", "id,label,confidence,label_2,confidence_2,source\nhay,gold,0.9,soft,99,a:7"},
		"labels after a host's name":              {labels, "id,source,label,confidence\nhay,db:54,gold,9", "id,label_2,confidence_2,source,label,confidence\nhay,soft,99,db:54,gold,9"},
		"a correction":                            {labels, "id,label,confidence,source\nhay,Sharp,100,a:7", "id,label,confidence,source\nhay,sharp,100,a:7"},
		"a correction to another question":        {labels, "id,label,confidence,source\nhay,x,100,a:7", "id,label,confidence,source\nhay,soft,99,a:7"},
		"the column with these labels":            {labels, "id,label,confidence,label_2,confidence_2,source\nhay,sharp,1,x,2,a:7", "id,label,confidence,label_2,confidence_2,source\nhay,soft,99,x,2,a:7"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.spec.Returns = "table"
			tc.spec.Records.Where = []string{"id=hay"}
			rig.Equal(t, maptest.New(t, worktest.Worker(worktest.Clerk), "t.csv", tc.table).OK(tc.spec).Text, tc.want+"\n")
		})
	}
}

func TestASavedTableOpensInASpreadsheet(t *testing.T) {
	for name, tc := range map[string]struct{ file, text, saveTo, start string }{
		"Chinese needs a BOM":             {"log", "物流很慢\n", "t.csv", rig.BOM + "text,"},
		"ASCII does not":                  {"log", "hay\n", "t.csv", "text,"},
		"nor a table that did without":    {"t.csv", "id,text\n1,物流\n", "new.csv", "id,"},
		"a .csv has no tabs":              {"t.tsv", "id\ttext\n1\thay\n", "t.csv", "id,text,"},
		"a .tsv has":                      {"log", "hay\n", "t.tsv", "text\t"},
		"a space keeps a formula as text": {"t.csv", "id,text\n1, \"=1+1\"\n", "new.csv", "id,text,label,confidence,source\n1,\" =1+1\","},
	} {
		t.Run(name, func(t *testing.T) {
			got := maptest.New(t, worktest.Worker(worktest.Labeller), tc.file, tc.text).OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table", SaveTo: tc.saveTo})
			rig.True(t, strings.HasPrefix(got.Saved[tc.saveTo], tc.start), got.Saved[tc.saveTo])
		})
	}
}

func TestABlankAnswerKeepsItsRowAndGetsNoLabel(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "t.csv", "id,comment\n1,hay\n2, \n")
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Returns: "table", Records: records.Options{Columns: []string{"comment"}}})
	rig.Equal(t, got.Text, "id,comment,label,confidence,source\n1,hay,soft,99,t.csv:2\n2,\" \",,,t.csv:3\n")
	rig.Equal(t, got.Missed, nil)
	rig.Mentions(t, got.Notes, "blank")
}

func TestASecondStepShowsItsGaps(t *testing.T) {
	const header = "text,label,confidence,source\n"
	b := maptest.New(t, maptest.Unless(maptest.Shows("hard"), maptest.Filter, sure), "t.csv", header+"hay,old,50,a:1\nstraw,fine,50,a:2\nhard,old,50,a:3\ngrass,fine,50,a:4\n")
	spec := mapper.Spec{Labels: worktest.Kinds, Returns: "table", Records: records.Options{Where: []string{"label=old"}}}
	rig.Equal(t, b.OK(spec).Text, header+"hay,soft,90,a:1\nstraw,fine,50,a:2\nhard,,,a:3\ngrass,fine,50,a:4\n")
}
