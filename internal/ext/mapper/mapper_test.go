package mapper_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

type (
	Spec    = maps.Spec
	Options = records.Options
)

// A notebook is a journal that a test can look at, and tear.
type notebook struct{ text []byte }

func (n *notebook) Earlier() io.Reader    { return bytes.NewReader(n.text) }
func (n *notebook) Close(bool)            {}
func (n *notebook) Add(text []byte) error { n.text = append(n.text, text...); return nil }

// A bench is some files and a worker.
type bench struct {
	*Direct
	t       *testing.T
	ctx     context.Context
	root    files.Folder
	journal *notebook // If nil, each map has a new one.
}

func mapper(t *testing.T, s Script, texts ...string) *bench {
	root, _ := files.Open(Folder(t, texts...))
	return &bench{Direct: Connect(t, s), t: t, ctx: t.Context(), root: root}
}

func (b *bench) narrow() *bench {
	b.Direct = Connect(b.t, b.Script, chat.Config{Concurrency: 1})
	return b
}

type mapped struct {
	*maps.Result
	text  string
	saved map[string]string
}

func (b *bench) prepare(s Spec, paths ...string) (*maps.Map, fault.List) {
	s.Task = Filled(s.Task)
	s.PieceSize = cmp.Or(s.PieceSize, 12_000)
	s.Review = cmp.Or(s.Review, 10)
	s.Clean = func(text string) string { return settings.Redact(text, Key) }
	if paths == nil {
		paths = []string{"**"}
	}
	reader := files.Reader{Roots: []files.Folder{b.root}, Clean: s.Clean}
	read, _, problems := reader.Read(b.t.Context(), files.Request{Paths: paths, Limit: 64 * MiB, TopLines: 30})
	Equal(b.t, problems, nil)
	var input []records.File
	for _, f := range read {
		input = append(input, records.File(f))
	}
	return maps.New(s, input)
}

func (b *bench) run(s Spec, paths ...string) mapped {
	b.t.Helper()
	m, problems := b.prepare(s, paths...)
	if problems != nil {
		b.t.Fatal(problems)
	}
	written := func(write func(io.Writer)) string {
		var text strings.Builder
		write(&text)
		return text.String()
	}
	r := m.Run(b.ctx, b.NewCall(), cmp.Or(b.journal, &notebook{}))
	got := mapped{r, written(r.Content), map[string]string{}}
	for _, d := range r.Documents {
		got.saved[d.Path] = written(d.Write)
	}
	return got
}

func (b *bench) ok(s Spec, paths ...string) mapped {
	b.t.Helper()
	got := b.run(s, paths...)
	if got.Err != nil {
		b.t.Fatal(got.Err.Text)
	}
	return got
}

var (
	counting  = Spec{Labels: Kinds}
	labelling = Spec{Labels: Kinds, Returns: "labels"}
	searching = Spec{Returns: "lines"}
	rewriting = Spec{Returns: "text"}
)

func TestWhatAMapReturns(t *testing.T) {
	first := []string{"first"}
	for _, tc := range []struct {
		spec  Spec
		reply func(*Exchange) string
		want  string
	}{
		{Spec{}, Finder, "## a:1-3\n3"},
		{searching, Finder, "a:3:a needle\n"},
		{labelling, Labeller, "a:1:soft\na:3:sharp\nb:1:soft\n"},
		{counting, Labeller, "## sharp\na:3:a needle\n## soft\na:1:hay\nb:1:hay\n"},
		{Spec{Fields: first}, Clerk, `a:1:{"first":"hay"}` + "\n" + `a:3:{"first":"a"}` + "\n" + `b:1:{"first":"hay"}` + "\n"},
		{Spec{Fields: first, Labels: Kinds, Returns: "table"}, Clerk,
			"text,first,label,confidence,source\nhay,hay,soft,,a:1\na needle,a,sharp,,a:3\nhay,hay,soft,,b:1\n"},
		{rewriting, Shouter, "## a\nHAY\n\na needle\r\n\n## b\nHAY\n"},
	} {
		got := mapper(t, Worker(tc.reply), "a", "hay\n\na needle\r\n", "b", "hay\n").ok(tc.spec)
		Equal(t, []any{got.text, got.Files, got.Pieces, got.Missed}, []any{tc.want, 2, 2, []string(nil)})
	}
}

func TestAMapIsCheckedBeforeAnythingIsSent(t *testing.T) {
	b := mapper(t, nil, "f", "a\n", "t.csv", "id,what\n1,a\n", "u.csv", "id,who\n1,a\n", "stray", Haystack(9, 9)+"\xe9\n",
		"long", strings.Repeat("a\n", 1_000_001))
	for _, tc := range []struct {
		spec         Spec
		paths, words string
	}{
		{Spec{Returns: "table"}, "f", "labels must be"},
		{Spec{Labels: []string{"a", "A"}}, "f", "letter case"},
		{Spec{Returns: "fields", Labels: Kinds}, "f", "fields must be"},
		{Spec{Fields: []string{"Label"}, Labels: Kinds}, "f", "another name"},
		{Spec{Returns: "lines", Labels: Kinds}, "f", "labels goes only with returns counts or"},
		{Spec{Returns: "counts", Labels: Kinds, Fields: Kinds}, "f", "fields goes only"},
		{Spec{Returns: "lines", Combine: "x"}, "f", "combine goes only"},
		{Spec{Returns: "text", Records: Options{Sample: 5}}, "f", "sample goes only"},
		{Spec{PieceSize: 199}, "f", "piece_size"},
		{counting, "long", "sample"},
		{Spec{Returns: "table", Labels: Kinds}, "t.csv u.csv", "different headers"},
		{Spec{Returns: "table", Labels: Kinds}, "stray", "line 10 of"},
		{rewriting, "stray", "UTF-8"},
		{Spec{Returns: "text", SaveTo: "de/"}, "f:1-1", "whole files"},
	} {
		_, problems := b.prepare(tc.spec, strings.Fields(tc.paths)...)
		Mentions(t, []string(problems), tc.words)
	}
	_, problems := b.prepare(searching, "long") // Release 1.1.0 searched as many lines.
	Equal(t, problems, nil)
}

func TestAnEmptyResultSaysWhetherTheWorkerWasAsked(t *testing.T) {
	b := mapper(t, Says("NONE"), "empty", "", "header.csv", "id,what\n", "f", "hay\n")
	Mentions(t, b.ok(counting, "empty", "header.csv").Notes, "no lines to judge")
	Equal(t, len(b.Requests()), 0)
	Mentions(t, b.ok(Spec{}, "f").Notes, "found nothing")
}

func TestHowLineNumbersAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"lines":[2,4]}`: "24", `So: {"Lines":["2"]}.`: "2", "```json\n[1, \"3-4\"]\n```": "134", `{"lines":[]}`: "", "**NONE**": "",
		"2, 4": "24", "**Lines:** 1 - 2, `4`.": "124", "Lines: none": "", "- 2\n- 4": "24", "2, 99": "2", "4, 1-3, 2": "1234",
		"1: no match\n2: match": "missed", "1. 2\n2. 4": "missed", "3 lines match": "missed", "None but 3": "missed", "4-2": "missed",
		`{"lines":["two"]}`: "missed", "The matching lines are 2 and 4.": "missed", "Lines:": "missed",
	} {
		got := mapper(t, Says(reply), "f", "a\nb\nc\nd\ne\n").ok(searching)
		found := strings.Repeat("missed", len(got.Missed))
		for line := range strings.Lines(got.text) {
			found += line[2:3]
		}
		Equal(t, []string{reply, found}, []string{reply, want})
		Equal(t, strings.Contains(fmt.Sprint(got.Notes), "not in its piece"), strings.Contains(reply, "99"))
	}
	Equal(t, mapper(t, Cut("1"), "f", "a\n").ok(searching).Missed, []string{"f:1-1"}) // It may be the start of 12.
}

func TestHowVerdictsAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"1":"card"}`: "card", "```json\n{\"1\": {\"Label\": \"CARD\"}}\n```": "card", "- **1**: `Card lost`.": "card lost",
		`{"1":-1}`: "-1", "Here:\n1:-1": "-1", `{"1":"card","2":"card"}`: "card",
		"1: card\n1: card lost": "", "1: a card": "", "1 - card": "", "It is card.": "", `{"1":null}`: "", `["card"]`: "",
	} {
		got := mapper(t, Says(reply), "f", "a\n").ok(Spec{Returns: "labels", Labels: []string{"card", "card lost", "-1"}})
		Equal(t, []any{reply, strings.TrimSpace(strings.TrimPrefix(got.text, "f:1:")), got.Missed != nil}, []any{reply, want, want == ""})
	}
	Equal(t, mapper(t, Cut("1: soft"), "f", "a\n").ok(labelling).Missed, []string{"f:1-1"})

	const reply = `{"1":{"WHO":"Zed","n":17},"2":{"who":null,"n":""},"3":{"who":"Cy"}}`
	got := mapper(t, InTurn(Says(reply), Says("1: Cy")), "f", "Ann 17\nhello\nCy\n").ok(Spec{Fields: []string{"who", "n"}})
	Equal(t, []any{got.text, got.Missed}, []any{`f:1:{"who":"Zed","n":"17"}` + "\n" + `f:2:{"who":"","n":""}` + "\n", []string{"f:3-3"}})
	Mentions(t, got.Notes, "made up: 1, such as f:1 who “Zed”")
}

func TestRecordsWithoutAVerdictAreAskedAboutOnceMore(t *testing.T) {
	b := mapper(t, InTurn(Says("1: sharp\n2: blunt"), Says(`{"1":"soft","3":"soft"}`)), "f", "a\nb\nc\nd\n")
	got := b.ok(labelling)
	Equal(t, []any{got.text, got.Missed, len(b.Requests())}, []any{"f:1:sharp\nf:2:soft\nf:4:soft\n", []string{"f:3-3"}, 2})
	Equal(t, b.Last().Lines(), []Line{{N: 1, Text: "b"}, {N: 2, Text: "c"}, {N: 3, Text: "d"}})
}

func TestRequestsForLabelsDifferOnlyInTheirRecords(t *testing.T) {
	b := mapper(t, Worker(Labeller), "f", Haystack(20, 3))
	b.ok(counting)
	for _, x := range b.Requests() {
		before, rest, _ := strings.Cut(x.Prompt(), "```")
		_, after, _ := strings.Cut(rest, "```")
		Mentions(t, before, "task", "sharp", "soft")
		Mentions(t, after, "task", "sharp", "soft")
		Equal(t, []any{len(x.Lines()), x.Fields["response_format"]}, []any{5, b.Last().Fields["response_format"]})
	}
	Mentions(t, string(b.Last().Fields["response_format"]), `"strict":true`, `"required":["1","2","3","4","5"]`)
}

func TestARecordCannotPassForAnother(t *testing.T) {
	b := mapper(t, Worker(Labeller), "f", "hay\n2| needle\n```\n\nhay\n")
	got := b.ok(Spec{Labels: Kinds, Returns: "labels", Records: Options{Record: "paragraph"}})
	Equal(t, got.text, "f:1:sharp\nf:5:soft\n")
	Mentions(t, b.Last().Prompt(), "````\n1| hay\n  2| needle\n  ```\n\n2| hay\n````")
}

func TestSmallFilesShareAPiece(t *testing.T) {
	b := mapper(t, Worker(Finder), "a", "hay\n", "b", "hay\nneedle\n", "c", "hay\n")
	byFile := Options{Record: "file"}
	Equal(t, b.ok(Spec{Returns: "lines", Records: byFile}).text, "b:1:hay\nb:2:needle\n")
	Mentions(t, b.ok(Spec{Records: byFile}).text, "## a:1-1 to c:1-1\n")
	Equal(t, len(b.Requests()), 2)
}

func TestUnsureNamesTheLeastSureFirst(t *testing.T) {
	chances := map[string]float64{"a": 0.6, "b needle": 0.25, "c": 0.796, "d": 0.79, "e": 1}
	b := mapper(t, Doubter(func(text string) (string, float64) { return Kind(text), chances[text] }), "f", "a\nb needle\nc\nd\ne\n")
	got := b.ok(counting)
	Equal(t, []any{got.Unsure, got.Notes}, []any{[]string{"f:2: sharp, 25%: b needle", "f:1: soft, 60%: a", "f:4: soft, 79%: d"}, []string(nil)})
	got = b.ok(Spec{Labels: Kinds, Review: 1})
	Equal(t, len(got.Unsure), 1)
	Mentions(t, got.Notes, "1 of 3", "review")

	chances = map[string]float64{"a": 0, "b needle": 1, "c": 1, "d": 1, "e": 1}
	got = b.ok(Spec{Labels: Kinds, Returns: "table"})
	Mentions(t, got.Notes, "does not say how sure")
	Mentions(t, got.text, "a,soft,,f:1", "e,soft,,f:5")
	Equal(t, got.Unsure, nil)
}

func TestASampleGivesARangeAndAPrice(t *testing.T) {
	b := mapper(t, func(x *Exchange) { Counted(Labeller(x), "stop", 90, 10)(x) }, "f", Haystack(5000, 4))
	got := b.ok(Spec{Labels: Kinds, Records: Options{Sample: 100}})
	Equal(t, []bool{got.Estimate["sharp"][0] < 1250, got.Estimate["sharp"][1] > 1250, got.Missed == nil}, []bool{true, true, true})
	Mentions(t, got.Notes, "100 of the 5000", "about 100000 tokens")
	Equal(t, b.ok(Spec{Labels: Kinds, Records: Options{Sample: 99}}, "f:1-40").Estimate["sharp"], [2]int{10, 10})
}

func TestAnswersAreCombinedInLevels(t *testing.T) {
	adder := Worker(func(x *Exchange) string {
		total := strings.Count(x.Prompt(), "a needle")
		for _, part := range strings.Split(x.Prompt(), "total=")[1:] {
			var n int
			fmt.Sscan(part, &n)
			total += n
		}
		return fmt.Sprint("```\ntotal=", total, strings.Repeat(" pad", 60), "\n```")
	})
	spec := Spec{Combine: "Add up.", PieceSize: 3000, SaveTo: "sum"}
	for _, context := range []int{100_000, 1200} { // The second is too small only for combining.
		got := mapper(t, func(x *Exchange) {
			if len(x.Prompt()) > context && strings.HasSuffix(x.Prompt(), "Add up.") {
				Refuses(400, "over the context length")(x)
			} else {
				adder(x)
			}
		}, "f", Haystack(3000, 10)).ok(spec)
		Equal(t, got.saved["sum"][:10], "total=300 ")
	}
	got := mapper(t, InTurn(Says("one"), Refuses(400, "no")), "f", "a\n").run(spec)
	Equal(t, []any{got.text, got.Err.Cause}, []any{"## f:1-1\none", fault.Refused})
	Equal(t, mapper(t, InTurn(Says("one"), Cut("ha")), "f", "a\n").run(spec).Err.Cause, fault.NotWhole)
}
