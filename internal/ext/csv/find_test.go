package csv_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/rig"
)

// read returns the columns and the rows of a file, the notes on it, and its problems.
func read(f csv.File) (rows, notes string) {
	f.Name = cmp.Or(f.Name, "t.csv")
	table, problems := csv.Find(f, func(format, place string) { notes += fmt.Sprintf(format, place) })
	if table == nil || problems != nil {
		return "", fmt.Sprint(problems)
	}
	rows = strings.Join(table.Columns, "|")
	for r := range table.Rows(f.Text, max(f.First, 1)) {
		rows += fmt.Sprintf(" %d:%s", r.Line, strings.Join(table.Cells(f.Text[r.Start:r.End]), "|"))
	}
	return rows, notes
}

func TestWhereATableIs(t *testing.T) {
	for _, tc := range []struct {
		file       csv.File
		rows, note string
	}{
		{csv.File{Text: "a;b\r\n1;\"x;\r\ny\"\r\n;\r\n2;z\r\n"}, "a|b 2:1|x;\r\ny 5:2|z", "header"},
		{csv.File{Name: "t.TSV", Text: "a\tb\n1,2\t3\n"}, "a|b 2:1,2|3", "header"},
		{csv.File{Text: "sep=|\na|b\n1|2,3\n"}, "a|b 3:1|2,3", "t.csv:2"},
		{csv.File{Text: "Report\n\na,b,c\n1,2,3\n4,5,6\n\nPrinted today\n"}, "a|b|c 4:1|2|3 5:4|5|6", "t.csv:7-7"},
		{csv.File{Text: "# made, today\na,b\n1,2\n3,4\n"}, "a|b 3:1|2 4:3|4", "t.csv:1-1"},
		{csv.File{Text: "a,b\nWhy?,How?\n\"{\"\"ImportId\"\"}\",x\n1,2\n"}, "a|b 4:1|2", "t.csv:2-3"},
		{csv.File{Text: "what,n\n,kg\nhay,1\nstraw,2\nTotal,3\n"}, "what|n 2:|kg 3:hay|1 4:straw|2 5:Total|3", "t.csv:2. To leave"},
		{csv.File{Text: "what,n\nhay,1\nstraw,2\n,3\n"}, "what|n 2:hay|1 3:straw|2 4:|3", "a total: t.csv:4"},
		{csv.File{Text: "x,,y\na,b,c\n1,2,3\n", Columns: []string{"b, c"}}, "a|b|c 3:1|2|3", "t.csv:1-1"},
		{csv.File{Text: "1,2\n3,4\n", Header: rig.Ptr(0)}, "1|2 1:1|2 2:3|4", ""},
		{csv.File{Text: "a,b\n3,4\n", AllLines: true}, "1|2 1:a|b 2:3|4", ""},
		{csv.File{Text: "7,8\n", First: 9, Top: "a,b\n1,2\n"}, "a|b 9:7|8", ""},
		{csv.File{Text: "what\nhay, and straw\ngrass\nmoss\n"}, "what 2:hay, and straw 3:grass 4:moss", ""},
		{csv.File{Text: "a,b\n", Header: rig.Ptr(5)}, "", "past its end"},
		{csv.File{Text: "what\nhay, straw\ngrass, moss\n"}, "", "not clear"},
		{csv.File{Text: strings.Repeat("a,", 20_000)}, "", "over 16384 cells"},
	} {
		rows, notes := read(tc.file)
		rig.Equal(t, rows, tc.rows)
		rig.Mentions(t, notes, tc.note)
	}
}

func TestAViewHidesColumns(t *testing.T) {
	table, _ := csv.Find(csv.File{Text: "id,What,why\n1,\"a,b\",c\n"}, func(string, string) {})
	const row = `1,"a,b",c,extra`
	rig.Equal(t, table.View(nil, nil).Show(row), row)
	rig.Equal(t, table.View([]string{" what"}, nil).Show(row), "a,b")
	view := table.View(nil, []int{0})
	rig.Equal(t, view.Header(), "What,why")
	rig.Equal(t, view.Show(row), `"a,b",c,extra`)
	rig.Equal(t, view.ShownColumns(), []string{"What", "why"})
	rig.Equal(t, table.Cell(row, 2), "c")
}

func TestOneScannerFollowsTheQuotes(t *testing.T) {
	const text = "1,a|b, \"x\n\"\"y\"\",z\",5\" hay\n2,c,d,e\n"
	delimiter, isCROnly := csv.Sniff("t.csv", "a,b,c,d\n"+text)
	rig.Equal(t, delimiter, ",")
	rig.True(t, !isCROnly)
	var open []bool
	isOpen := false
	for line := range strings.Lines(text) {
		isOpen = csv.StaysOpen(line, ",", isOpen)
		open = append(open, isOpen)
	}
	rig.Equal(t, open, []bool{true, false, false})
	end := csv.CellEnds(text, ",")
	rig.Equal(t, text[:end(2)], "1,a|b")
	rig.Equal(t, text[end(8):], ",5\" hay\n2,c,d,e\n")

	_, isCROnly = csv.Sniff("t.csv", "a,\"b\nc\"\r1,\"2\n3\n4\"\r")
	rig.True(t, isCROnly)
}
