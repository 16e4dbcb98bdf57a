package mapper_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

func parse(t *testing.T, text string, comma rune) [][]string {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, BOM)))
	reader.Comma = comma
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	Equal(t, err, nil)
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
		w.Write(row)
	}
	w.Flush()
	return pick("", BOM) + out.String(), w.Comma
}

var sure = Doubter(func(text string) (string, float64) { return Kind(text), 0.9 })

func TestATablesOwnCellsComeBackUnchanged(t *testing.T) {
	for seed := range uint64(100) {
		text, comma := randomTable(rand.New(rand.NewPCG(seed, 16)))
		got := mapper(t, sure, "t.csv", text).ok(Spec{Labels: Kinds, Returns: "table"}).text
		Equal(t, strings.HasPrefix(got, BOM), strings.HasPrefix(text, BOM))
		old, now := parse(t, text, comma), parse(t, got, comma)
		Equal(t, []any{len(now), now[0][3:]}, []any{len(old), []string{"label", "confidence", "source"}})
		for i := 1; i < len(old); i++ {
			Equal(t, now[i][:5], append(old[i], Kind(fmt.Sprint(old[i])), "90"))
		}
	}
}

func TestATableThatIsLabelledAgainDiffersOnlyWhereItWasAsked(t *testing.T) {
	for seed := range uint64(100) {
		text, comma := randomTable(rand.New(rand.NewPCG(seed, 17)), "Label", "confidence", "source")
		want := parse(t, text, comma)
		value := want[1][3]
		for _, row := range want[1:] {
			if row[3] == value {
				copy(row[3:], []string{Kind(fmt.Sprint(row)), "90"})
			}
		}
		b := mapper(t, sure, "t.csv", text)
		got := b.ok(Spec{Labels: Kinds, Returns: "table", Records: Options{Where: []string{"label=" + value}}})
		Equal(t, parse(t, got.text, comma), want)
		Lacks(t, b.Last().Piece(), "Label", "source")
	}
}

func TestTheShapeOfATable(t *testing.T) {
	spec := Spec{Fields: []string{"first"}, Labels: Kinds, Returns: "table", SaveTo: "new.csv"}
	const table = "Report\r\nid;label\r\n=1 ;\"a\r\nb\"\r\n-2 \r\n3 ;c;extra\r\n4 ;hard\r\n"
	got := mapper(t, unless(shows("hard"), filter, Worker(Clerk)), "t.csv", table).ok(spec)
	Equal(t, got.saved["new.csv"], "id;label;first;label_2;confidence;source\r\n=1 ;\"a\r\nb\";'=1;soft;;t.csv:3\r\n"+
		"-2 ;;-2;soft;;t.csv:5\r\n3 ;c;3;soft;;t.csv:6;extra\r\n4 ;hard;;;;t.csv:7\r\n")
	Equal(t, got.Missed, []string{"t.csv:7-7"})

	got = mapper(t, Worker(Clerk), "+log", "@all hello\n").ok(spec)
	Equal(t, slices.Collect(strings.Lines(got.text))[1], "'@all hello,'@all,soft,,'+log:1\n")
}
