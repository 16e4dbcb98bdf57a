package records_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/records"
	. "thinking-agent-mcp/internal/rig"
)

type (
	File    = records.File
	Options = records.Options
)

func split(t testing.TB, o Options, files ...File) *records.Set {
	t.Helper()
	o.Limit = cmp.Or(o.Limit, 1_000_000)
	s, problems := records.New(files, o)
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
		{Options{Prose: true}, File{Text: "a\n\n```\nb\n\nc\n```\n\nd"}, "1:a|3:```\nb\n\nc\n```|9:d", ""},
		{Options{Prose: true}, File{Name: "t.csv", Text: "a,b\n1,\"x\ny\"\n"}, "1:a,b|2:1,\"x\ny\"", ""},
		{items, File{Name: "t.JSON", Text: "[\n {\"a\":\n\"],\"},\n 2\n]"}, "2:{\"a\":\n\"],\"}|4:2", ""},
		{items, File{Name: "t.json", Text: " [1],\n 2\n", First: 4, Top: "[\n"}, "4:[1]|5:2", ""},
		{items, File{Name: "t.json", Text: "[1]\n[2]\n"}, "1:[1]|2:[2]", "not valid JSON"},
		{items, File{Name: "t.json", Text: "{\"a\":\n[1]}"}, "1:{\"a\":|2:[1]}", "not one array"},
		{Options{}, File{Name: "t.csv", Text: "id,size\n1,\"open\n2,9\"\n"}, "2:1,\"open\n2,9\"", "stray at t.csv:2"},
		{Options{}, File{Name: "t.tsv", Text: "a\tb\tc\n1\t\"lamp\tx\n2\ty\t9\"\n"}, "2:1\t\"lamp\tx|3:2\ty\t9\"", "header"},
		{Options{}, File{Name: "t.csv", Text: "```csv\nid,size\n1,a\n2,b\n```\n"}, "3:1,a|4:2,b", "title"},
		{Options{}, File{Name: "t.csv", Text: "sep=;\nname\nAnn\n"}, "3:Ann", "t.csv:2 “name”"},
		{Options{Header: Ptr(0), Columns: []string{"2"}}, File{Name: "t.csv", Text: "1,a\n2,b\n"}, "1:a|2:b", ""},
		{Options{Header: Ptr(2)}, File{Name: "t.csv", Text: "by,me\nid,x\n1,a\n"}, "3:1,a", "t.csv:2"},
		{Options{Columns: []string{" WHAT"}}, File{Name: "t.csv", Text: "5; \"a;b\" ;extra\n", First: 6, Top: "id;What\n"}, `6:"a;b"`, ""},
		{Options{Hidden: []string{"id"}}, File{Name: "t.csv", Text: "id,a\n1,b,extra\n"}, "2:b,extra", ""},
		{Options{Where: []string{"n>1"}}, File{Name: "t.csv", Text: "id;n\na;1,5\nb;2%\nc\n"}, "3:b;2%", "not plain numbers, at t.csv:2."},
	} {
		s := split(t, tc.options, tc.file)
		Equal(t, shown(s), tc.want)
		Mentions(t, s.Notes, tc.noted)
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
		{Options{}, File{Text: "a\rb\r"}, "CR alone"},
		{Options{Items: true}, File{Name: "t.json", Text: "[1, 2]"}, "a line of its own"},
		{Options{Items: true}, File{Name: "t.json", Text: `{"a": 1`, First: 3, Top: "["}, "cuts through"},
		{Options{Header: Ptr(9)}, table, "past its end"},
		{Options{Header: Ptr(1)}, File{Text: "a"}, "there is none"},
		{Options{Columns: []string{"id", "note"}}, table, "“note”; choose from id, kind"},
		{Options{Hidden: []string{"id", "kind"}}, table, "nothing of"},
		{Options{Where: []string{"kind"}}, table, "no condition"},
		{Options{Where: []string{"id<soon"}}, table, "no condition"},
		{Options{Where: []string{"size=1"}}, table, "no column “size”"},
		{Options{Where: []string{"a=1"}}, File{Text: "a"}, "not read as one"},
		{Options{Where: []string{"kind=joke"}}, table, "such as “bug”, “wish”"},
		{Options{}, File{Text: "1\n2\n3\n4\n"}, "sample"},
	} {
		tc.options.Limit = 3
		_, problems := records.New([]File{tc.file}, tc.options)
		Mentions(t, []string(problems), tc.words)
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
		Equal(t, []string{shown(s), s.Sources[0].Table.Header()}, []string{strings.Join(want, "|"), "id" + comma + "needle or not"})
		Equal(t, strings.Contains(fmt.Sprint(s.Notes), "title"), title != "")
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
		below, above := rng.IntN(100), rng.IntN(110)
		where := []string{"kind=" + kinds[0], fmt.Sprint("n < ", below), " KIND = " + kinds[1], fmt.Sprint("N>=", above), "id!=7"}

		rows, _ := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		var want, got []string
		for _, row := range rows[1:] {
			kind := strings.ToLower(strings.TrimSpace(row[1]))
			n, err := strconv.ParseFloat(row[2], 64)
			if (kind == strings.ToLower(kinds[0]) || kind == kinds[1]) && err == nil && (n < float64(below) || n >= float64(above)) && row[0] != "7" {
				want = append(want, row[0])
			}
		}
		s, problems := records.New([]File{{Name: "t.csv", Text: text.String()}}, Options{Where: where, Limit: 99})
		for _, r := range s.Records {
			got = append(got, s.Sources[0].Table.Cells(s.Text(r))[0])
		}
		Equal(t, []any{got, problems != nil}, []any{want, want == nil})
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
		Equal(t, []int{len(s.Records), s.Total}, []int{size, total})
		estimate := records.Estimate(strings.Count(shown(s), "n"), size, total)
		if estimate[0] <= truth && truth <= estimate[1] {
			held++
		}
	}
	t.Logf("%d of %d", held, trials)
	Equal(t, 930 <= held && held <= 975, true)
}

func TestWherePiecesEnd(t *testing.T) {
	line := strings.Repeat("word ", 30) + "\n"
	text := line + "\n" + line + line + "```\n" + line + line + "```\n" + strings.Repeat("字", 150)
	s := split(t, Options{Prose: true, Fragments: true}, File{Name: "f", Text: text})
	var all records.Piece
	for id := range s.Records {
		all = append(all, int32(id))
	}
	place := func(p records.Piece) string { return s.Range(s.Records[p[0]], s.Records[p[len(p)-1]]) }
	var places []string
	for rest := all; len(rest) > 0; {
		var first records.Piece
		first, rest = s.Cut(rest, records.Packing{Bytes: 470})
		Equal(t, s.Size(first) <= 470, true)
		places = append(places, place(first))
	}
	Equal(t, places, []string{"f:1-1", "f:3-4", "f:5-8", "f:9-9"})
	first, _ := s.Halve(all)
	second, _ := s.Halve(all[1:])
	Equal(t, []string{place(first), place(second)}, []string{"f:1-1", "f:3-8"})
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{"=1": "'=1", " @a": "' @a", "-1+2": "'-1+2", "-inf": "'-inf", "-1.5": "-1.5", "a=b": "a=b", "": ""} {
		Equal(t, records.EscapeFormula(text), want)
	}
}

// Whatever the text, records are in order, apart, and on the lines that they say.
func FuzzRecords(f *testing.F) {
	f.Add("a,b\n\"1\n2\",\"\"\r\n\" ,\n", uint8(0))
	f.Add("[1,\n[\"\\\"\"]\n]", uint8(1))
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		text = strings.ToValidUTF8(text, "?")
		name := []string{"t.csv", "t.json", "t.tsv", "t"}[kind%4]
		s, problems := records.New([]File{{Name: name, Text: text}}, Options{Items: true, Fragments: kind&4 > 0, Prose: kind&8 > 0, Limit: 1 << 30})
		if problems != nil {
			return
		}
		var end int32
		for _, r := range s.Records {
			Equal(t, []any{end <= r.Start && r.Start < r.End, int(r.Line)}, []any{true, 1 + strings.Count(text[:r.Start], "\n")})
			end = r.End
		}
	})
}
