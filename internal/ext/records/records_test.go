package records_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

type (
	File    = textfile.File
	Options = records.Options
)

func collect(files []File, o Options) (*records.Set, fault.List) {
	parsed, problems := records.Parse(files, o)
	if problems != nil {
		return nil, problems
	}
	return parsed.Collect(nil)
}

func split(t testing.TB, o Options, files ...File) *records.Set {
	t.Helper()
	o.Limit = cmp.Or(o.Limit, 1_000_000)
	s, problems := collect(files, o)
	if problems != nil {
		t.Fatal(problems)
	}
	return s
}

// shown returns each record after its line, parted by |.
func shown(s *records.Set) string {
	var all []string
	for _, r := range s.Records {
		all = append(all, fmt.Sprint(r.Line, ":", s.Shown(r)))
	}
	return strings.Join(all, "|")
}

func TestWhatARecordIs(t *testing.T) {
	items := Options{Items: true}
	for _, tc := range []struct {
		options     Options
		file        File
		want, noted string
	}{
		{Options{}, File{Text: "a\r\n \n b\n"}, "1:a|3: b", ""},
		{Options{Record: " Paragraph"}, File{Text: "a\nb\r\n\r\n \nc", First: 7}, "7:a\nb|11:c", ""},
		{Options{Record: "file"}, File{Name: "t.csv", Text: "\na\n\nb\n\n"}, "2:a\n\nb", ""},
		{Options{Record: `^\d+$`}, File{Text: "lead\n1\r\n at\n\n at\n2\n"}, "1:lead|2:1\r\n at\n\n at|6:2", ""},
		{Options{RawRows: true}, File{Name: "t.csv", Text: "a,b\n1,\"x\ny\"\n"}, "1:a,b|2:1,\"x\ny\"", ""},
		{items, File{Name: "t.JSON", Text: "[\n {\"a\":\n\"],\"},\n 2\n]"}, "2:{\"a\":\n\"],\"}|4:2", ""},
		{items, File{Name: "t.json", Text: " [1],\n 2\n", First: 4, Top: "[\n"}, "4:[1]|5:2", ""},
		{items, File{Name: "t.json", Text: "[1]\n[2]\n"}, "1:[1]|2:[2]", "no array of records"},
		{items, File{Name: "t.json", Text: "{\"a\":\n[1]}"}, "1:{\"a\":|2:[1]}", "no array of records"},
		{Options{}, File{Name: "t.csv", Text: "id,size\n1,\"open\n2,9\"\n"}, "2:1,\"open\n2,9\"", "unpaired at t.csv:2"},
		{Options{}, File{Name: "t.tsv", Text: "a\tb\tc\n1\t\"lamp\tx\n2\ty\t9\"\n"}, "2:1\t\"lamp\tx|3:2\ty\t9\"", "header"},
		{Options{}, File{Name: "t.csv", Text: "```csv\nid,size\n1,a\n2,b\n```\n"}, "3:1,a|4:2,b", "title"},
		{Options{}, File{Name: "t.csv", Text: "sep=;\nname\nAnn\n"}, "3:Ann", "t.csv:2 “name”"},
		{Options{Header: rig.Ptr(0), Columns: []string{"2"}}, File{Name: "t.csv", Text: "1,a\n2,b\n"}, "1:a|2:b", ""},
		{Options{Columns: []string{"what"}}, File{Name: "t.csv", Text: "Details,,Sums\nid,what,n\n1,a,2\n"}, "3:a", "t.csv:1-1"},
		{Options{}, File{Name: "t.csv", Text: "what\n\"a \"\"b\"\"\"\nc, d\ne\n"}, `2:a "b"|3:c, d|4:e`, ""},
		{Options{Header: rig.Ptr(2)}, File{Name: "t.csv", Text: "by,me\nid,x\n1,a\n"}, "3:1,a", ""},
		{Options{Columns: []string{" WHAT"}}, File{Name: "t.csv", Text: "5; \"a;b\" ;extra\n", First: 6, Top: "id;What\n"}, `6:a;b`, ""},
		{items, File{Name: "t.json", Text: "{\"ids\":[1],\n\"page\":{\"data\":[\n{\"a\":1},\n{}]}}"}, "3:{\"a\":1}|4:{}", ""},
		{items, File{Name: "t.json", Text: "{\"a\":1},\n", First: 3, Top: "{\"data\":"}, "3:{\"a\":1}", ""},
		{Options{Columns: []string{"a, b"}}, File{Name: "t.csv", Text: "id,\"a, b\"\n1,x\n"}, "2:x", ""},
		{Options{Columns: []string{"a, b"}}, File{Name: "t.csv", Text: "id,a,b\n1,x,y\n"}, "2:x,y", ""},
		{Options{Where: []string{"tag=b"}}, File{Name: "t.csv", Text: "id,tag,tag\n1,a,b\n2,a,\n"}, "2:1,a,b", ""},
		{Options{Where: []string{"tag!=b"}}, File{Name: "t.csv", Text: "id,tag,tag\n1,a,b\n2,a,\n"}, "3:2,a,", ""},
		{Options{Where: []string{"n>1", "id!=a"}}, File{Name: "t.csv", Text: "id;n\na;1,5\nb;2%\nc;\n"}, "3:b;2%", ""},
	} {
		t.Run(tc.want, func(t *testing.T) {
			s := split(t, tc.options, tc.file)
			rig.Equal(t, shown(s), tc.want)
			rig.Mentions(t, s.Notes, tc.noted)
		})
	}
}

func TestWhatIsRefused(t *testing.T) {
	table := File{Name: "t.csv", Text: "id,kind\n1,bug\n2,wish\n"}
	for _, tc := range []struct {
		options Options
		file    File
		words   string
	}{
		{Options{Record: "row"}, table, "record must be"},
		{Options{Record: "^("}, table, "no regular expression"},
		{Options{Record: "^never"}, table, "matches no line"},
		{Options{Where: []string{"n>1"}}, File{Name: "t.csv", Text: "id;n\na;1,5\n"}, "t.csv:2 has “1,5”"},
		{Options{Columns: []string{"id"}}, File{Name: "t.jsonl", Text: "{}"}, "“t.jsonl” is not read as one"},
		{Options{Items: true}, File{Name: "t.json", Text: `{"a":[{}],"b":[{}]}`}, "several arrays of objects (a, b)"},
		{Options{}, File{Name: "t.csv", Text: "a,b\n" + strings.Repeat("1,", 20_000)}, "cells"},
		{Options{Items: true}, File{Name: "t.json", Text: "[\n1,\n]"}, "not valid JSON near line 3"},
		{Options{Items: true}, File{Name: "t.json", Text: "[1, 2]"}, "a line of its own"},
		{Options{Items: true}, File{Name: "t.json", Text: `{"a": 1`, First: 3, Top: "["}, "cuts through"},
		{Options{}, File{Name: "t.csv", Text: strings.Repeat("remark\n", 31) + strings.Repeat("a,b,c\n", 99)}, "at line 1 or at line 32"},
		{Options{}, File{Name: "t.csv", Text: "Report\na;b;c\n1;2;3\n1;2\n1;2;3;4\n1;2;3\n"}, "its header in header"},
		{Options{}, File{Name: "t.csv", Text: "comment\nLate, again\nGood, fast\n"}, "not clear"},
		{Options{Columns: []string{"bug"}}, File{Name: "t.csv", Text: "id,kind\n1,bug\n2,bug\n"}, "no table has “bug”"},
		{Options{Where: slices.Repeat([]string{"id=1"}, 1001)}, table, "limit of 1000"},
		{Options{Header: rig.Ptr(9)}, table, "past its end"},
		{Options{Header: rig.Ptr(1)}, File{Text: "a"}, "there is none"},
		{Options{Columns: []string{"id", "note"}}, table, "“note”; choose from id, kind"},
		{Options{Where: []string{"kind"}}, table, "no condition"},
		{Options{Where: []string{"id<soon"}}, table, "no condition"},
		{Options{Where: []string{"size=1"}}, table, "no column “size”"},
		{Options{Where: []string{"a=1"}}, File{Text: "a"}, "not read as one"},
		{Options{Where: []string{"kind=joke"}}, table, "such as “bug”, “wish”"},
		{Options{}, File{Text: "1\n2\n3\n4\n"}, "sample"},
	} {
		t.Run(tc.words, func(t *testing.T) {
			tc.options.Limit = 3
			_, problems := collect([]File{tc.file}, tc.options)
			rig.Mentions(t, []string(problems), tc.words)
		})
	}
}

func TestATableAsSpreadsheetsSaveIt(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 10))
		pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
		comma, end, title := pick(",", ";", "\t"), pick("\n", "\r\n"), pick("", "", "Needle report", `"Report, needle; all"`)
		text := ""
		if title != "" {
			text += title + pick("", comma) + end + pick("", end, comma+end)
		}
		text += "id" + comma + "needle or not" + end
		var want []string
		for n := range 5 + rng.IntN(150) {
			row := fmt.Sprint(n, comma, pick("hay", `5" of hay`, `"hay, ""dry""; more"`, "a needle", `"a`+end+end+`needle"`))
			want = append(want, fmt.Sprint(1+strings.Count(text, "\n"), ":", row))
			text += row + end + pick("", "", "", end, comma+end)
		}
		s := split(t, Options{}, File{Name: "t.CSV", Text: text})
		rig.Equal(t, shown(s), strings.Join(want, "|"))
		rig.Equal(t, s.View(0).Header(), "id"+comma+"needle or not")
		rig.Equal(t, strings.Contains(fmt.Sprint(s.Notes), "title"), title != "")
	}
}

func TestWherePicksWhatAPlainFilterPicks(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 21))
		pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Write([]string{"id", "Kind ", "n"})
		for id := range 40 {
			w.Write([]string{fmt.Sprint(id), pick("bug", " Bug ", "a,b", "x\ny", "a=b", ""), pick("", "-1", "5", "79.5", "80", "100")})
		}
		w.Flush()
		kinds := []string{pick("BUG", "a,b", "a=b", ""), pick("bug", "x\ny")}
		below, above := []int{5, 80, 100, 101}[rng.IntN(4)], []int{-1, 5, 80}[rng.IntN(3)]
		where := []string{"kind=" + kinds[0], fmt.Sprint("n < ", below), " KIND = " + kinds[1], fmt.Sprint("N>=", above), "id!=7"}

		rows, _ := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		var want, got []string
		for _, row := range rows[1:] {
			kind := strings.ToLower(strings.TrimSpace(row[1]))
			n, err := strconv.ParseFloat(row[2], 64)
			if (kind == strings.ToLower(kinds[0]) || kind == kinds[1]) && err == nil && n < float64(below) && n >= float64(above) && row[0] != "7" {
				want = append(want, row[0])
			}
		}
		s, problems := collect([]File{{Name: "t.csv", Text: text.String()}}, Options{Where: where, Limit: 99})
		for _, r := range s.Records {
			got = append(got, s.Sources[0].Table.Cells(s.Text(r))[0])
		}
		rig.Equal(t, got, want)
		rig.Equal(t, problems != nil, want == nil)
	}
}

func TestEachOperatorAtItsBoundary(t *testing.T) {
	table := File{Name: "t.csv", Text: "n\n4\n5\n6\n"}
	for where, want := range map[string]string{"n<5": "2:4", "n<=5": "2:4|3:5", "n>5": "4:6", "n>=5": "3:5|4:6", "n==5": "3:5", "n!=5": "2:4|4:6"} {
		t.Run(where, func(t *testing.T) {
			rig.Equal(t, shown(split(t, Options{Where: []string{where}}, table)), want)
		})
	}
}

func TestATableIsFoundByItsShape(t *testing.T) {
	const header, rows = "day,memo,out,in\n", "1 May,a,3,\n2 May,b,4,\n3 May,c,,5\n"
	for name, tc := range map[string]struct {
		text        string
		first, last int32
		noted       string
	}{
		"a bank's preamble":                 {"Account:,1\nOwner:,Ann\nFrom:,May\nTo:,June\nSum:,9\n\n" + header + rows, 8, 10, "t.csv:1-6"},
		"one that Excel padded":             {"Account:,1,,\n,,,\n" + header + rows, 4, 6, "t.csv:1-2"},
		"one above a narrow table":          {"Account:,1\n\na,b,c\n1,2,3\n4,5,6\n", 4, 5, "t.csv:1-2"},
		"a footer":                          {header + rows + "\nExported today\nPage 1, of 1\n", 2, 4, "t.csv:6-7"},
		"a short row after a gap":           {header + "1 May,a,3,\n\n2 May\n3 May,c,,5\n", 2, 5, ""},
		"a total":                           {header + rows + "Total,,7,5\n", 2, 5, "total: t.csv:5"},
		"units":                             {header + ",,EUR,EUR\n" + rows, 2, 5, "header: t.csv:2"},
		"a second header":                   {header + "Date,Text,Debit,Credit\n" + rows, 2, 5, "header: t.csv:2"},
		"Qualtrics":                         {"id,Q1\nId,Why?\n\"{\"\"ImportId\"\":1}\",x\n1,a\n", 4, 4, "t.csv:2-3"},
		"decimal commas":                    {"name (a, b, c);sum\nlamp;1,5\ndesk;8,0\n", 2, 3, "name (a, b, c);sum"},
		"one column with commas":            {"text\nhay\nwell, hay\nstraw\ngrass\n", 2, 5, "“text”"},
		"a header's last comma":             {"day,memo,\n1,\"a\nb\nc\"\n2,d\n", 2, 5, ""},
		"a stray cell":                      {"id,text,,\n1,a,,\n2,b,,note\n3,c,,\n", 2, 4, "t.csv:1 “id"},
		"a full row after a gap":            {"text,topic\na,b\n,\nc,\n\nd,\n", 2, 6, ""},
		"pipes":                             {"name|sum\nlamp|1,5\ndesk|8,0\n", 2, 3, ""},
		"a comment":                         {"# Exported today, by the shop\nid,text\n1,a\n", 3, 3, "t.csv:1-1"},
		"a column called #":                 {"#,text\n1,a\n", 2, 2, ""},
		"sentences":                         {"comment\nLate, again\nFine, thanks, really\nGood, fast\nSlow\n", 2, 5, "“comment”"},
		"a title above cells of many lines": {"Report\nid,text\n1,\"k;v\nk;v\nk;v\"\n2,\"k;v\nk;v\"\n", 3, 6, "“id,text”"},
		"a total in another language":       {"day;memo;sum\n1;a;3,5\n2;b;4,5\nYhteensä;;8,0\n", 2, 4, "total: t.csv:4"},
		"escaped quotes":                    {"id,text\n1,\"a \\\"b\\\" c\nd\"\n", 2, 3, "quote"},
	} {
		t.Run(name, func(t *testing.T) {
			s := split(t, Options{}, File{Name: "t.csv", Text: tc.text})
			rig.Equal(t, s.Records[0].Line, tc.first)
			rig.Equal(t, s.Records[len(s.Records)-1].Line, tc.last)
			rig.Mentions(t, s.Notes, tc.noted)
		})
	}
	for _, ordinary := range []string{rows, "1 May,a,NA,\n" + rows, rows + "4 May,Total loss,3,\n", rows + "4 May,d,,\n"} {
		rig.Equal(t, len(split(t, Options{}, File{Name: "t.csv", Text: header + ordinary}).Notes), 1, ordinary)
	}
}

func TestASamplesRangeHoldsTheTruthAbout95TimesIn100(t *testing.T) {
	const trials = 1000
	held := 0
	for seed := range uint64(trials) {
		rng := rand.New(rand.NewPCG(seed, 22))
		total := 300 + rng.IntN(3000)
		truth := 20 + rng.IntN(total-40)
		size := 30 + rng.IntN(250)
		// All the needles are together, which would show a draw that favours a part of the file.
		before := rng.IntN(total - truth)
		text := strings.Repeat("h\n", before) + strings.Repeat("n\n", truth) + strings.Repeat("h\n", total-truth-before)
		s := split(t, Options{Sample: size}, File{Text: text})
		rig.Equal(t, len(s.Records), size)
		rig.Equal(t, s.Total, total)
		estimate := records.Estimate(strings.Count(shown(s), "n"), size, total)
		if estimate[0] <= truth && truth <= estimate[1] {
			held++
		}
	}
	t.Logf("%d of %d", held, trials)
	rig.True(t, 930 <= held && held <= 975)
}

func TestWherePiecesEnd(t *testing.T) {
	line := strings.Repeat("word ", 30) + "\n"
	text := line + "\n" + line + line + "```\n" + line + line + "```\n" + strings.Repeat("字", 150)
	s := split(t, Options{Record: "paragraph", Fragments: true}, File{Name: "f", Text: text})
	var all records.Piece
	for id := range s.Records {
		all = append(all, int32(id))
	}
	place := func(p records.Piece) string { return s.Range(s.Records[p[0]], s.Records[p[len(p)-1]]) }
	var places []string
	for rest := all; len(rest) > 0; {
		var first records.Piece
		first, rest = s.Cut(rest, 470, records.Packing{MayShare: s.InOneFile})
		rig.True(t, s.Size(first) <= 470)
		places = append(places, place(first))
	}
	rig.Equal(t, places, []string{"f:1-1", "f:3-4", "f:5-8", "f:9-9"})
	first, _ := s.Halve(all)
	second, _ := s.Halve(all[1:])
	rig.Equal(t, place(first), "f:1-1")
	rig.Equal(t, place(second), "f:3-8")
}

// Whatever the text, records are in order, apart, and on the lines that they say.
func FuzzRecords(f *testing.F) {
	f.Add("a,b\n\"1\n2\",\"\"\r\n\" ,\n", uint8(0))
	f.Add("[1,\n[\"\\\"\"]\n]", uint8(1))
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		text = strings.ToValidUTF8(text, "?")
		name := []string{"t.csv", "t.json", "t.tsv", "t"}[kind%4]
		s, problems := collect([]File{{Name: name, Text: text}}, Options{Items: true, Fragments: kind&4 > 0, RawRows: kind&8 > 0, Limit: 1 << 30})
		if problems != nil {
			return
		}
		var end int32
		for _, r := range s.Records {
			rig.True(t, end <= r.Start && r.Start < r.End)
			rig.Equal(t, int(r.Line), 1+strings.Count(text[:r.Start], "\n"))
			end = r.End
		}
	})
}

func TestWhatEncodingCSVWritesIsReadCellForCell(t *testing.T) {
	parts := []string{"hay", "12,50", "a;b;c", "x\ty", "p|q", `5" nail`, `"`, "`", " lead", "Dear shop,\n\nit broke.", "k;v\nk;v", "a\rb\rc", "#7", "字", "sep=;"}
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 29))
		want := [][]string{make([]string, 2+rng.IntN(6))}
		for i := range want[0] {
			want[0][i] = fmt.Sprint("name ", i)
		}
		some := []string{parts[rng.IntN(len(parts))], parts[rng.IntN(len(parts))], "", ""}[:1+rng.IntN(4)]
		for range []int{1, 3, 40, 230}[rng.IntN(4)] {
			row := []string{parts[rng.IntN(len(parts))]}
			for range want[0][1:] {
				row = append(row, some[rng.IntN(len(some))])
			}
			want = append(want, row)
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(",;\t|"[rng.IntN(4)])
		w.WriteAll(want)

		s := split(t, Options{}, File{Name: "t.csv", Text: text.String()})
		table := s.Sources[0].Table
		got := [][]string{table.Columns}
		for _, r := range s.Records {
			got = append(got, table.Cells(s.Text(r)))
		}
		rig.Equal(t, got, want, seed)
	}
}
