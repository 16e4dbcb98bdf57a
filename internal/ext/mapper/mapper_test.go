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
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

type (
	Spec    = mapper.Spec
	Options = records.Options
)

// A memoryStore holds one journal, which a test can look at and tear.
type memoryStore struct {
	name string
	text []byte
}

func (s *memoryStore) Open(name string) []io.ReadCloser {
	if name != s.name {
		return nil
	}
	return []io.ReadCloser{io.NopCloser(bytes.NewReader(s.text))}
}

func (s *memoryStore) Append(name string, text []byte) {
	s.name = name
	s.text = append(s.text, text...)
}

func (s *memoryStore) Delete(string) {}

// A fixture is some files and a worker.
type fixture struct {
	*worktest.Bench
	t       *testing.T
	ctx     context.Context
	root    files.Folder
	journal *memoryStore // If nil, each map has a new one.
}

func newFixture(t *testing.T, s rig.Script, texts ...string) *fixture {
	root, _ := files.Open(rig.Folder(t, texts...))
	return &fixture{Bench: worktest.NewBench(t, s), t: t, ctx: t.Context(), root: root}
}

func (b *fixture) narrow() *fixture {
	b.Bench = worktest.NewBench(b.t, b.Script, chat.Config{Concurrency: 1})
	return b
}

type mapped struct {
	*mapper.Result
	text  string
	saved map[string]string
}

func (b *fixture) prepare(s Spec, paths ...string) (*mapper.Map, fault.List) {
	s.Task = worktest.Filled(s.Task)
	s.PieceSize = cmp.Or(s.PieceSize, 12_000)
	s.Review = max(cmp.Or(s.Review, 10), 0) // A test writes noReview for 0.
	if paths == nil {
		paths = []string{"**"}
	}
	reader := files.Reader{Roots: []files.Folder{b.root}, Key: rig.Key}
	read, _, problems := reader.Read(b.t.Context(), files.Request{Paths: paths, Limit: 64 * rig.MiB, TopLines: 210})
	rig.Equal(b.t, problems, nil)
	return mapper.New(s, read)
}

func (b *fixture) run(s Spec, paths ...string) mapped {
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
	runner := b.NewRunner()
	r := m.Run(b.ctx, runner, m.OpenJournal(cmp.Or(b.journal, &memoryStore{}), runner.Config(), paths))
	got := mapped{r, written(func(w io.Writer) { r.Content.Write(w, false) }), map[string]string{}}
	for _, d := range r.Content.Outputs {
		got.saved[d.Path] = written(d.Write)
	}
	return got
}

func (b *fixture) ok(s Spec, paths ...string) mapped {
	b.t.Helper()
	got := b.run(s, paths...)
	if got.Err != nil {
		b.t.Fatal(got.Err.Text)
	}
	return got
}

const noReview = -1

var (
	counting  = Spec{Labels: worktest.Kinds}
	labelling = Spec{Labels: worktest.Kinds, Returns: "labels"}
	searching = Spec{Returns: "lines"}
	rewriting = Spec{Returns: "text"}
)

func TestWhatAMapReturns(t *testing.T) {
	first := []string{"first"}
	for _, tc := range []struct {
		spec  Spec
		reply func(*rig.Exchange) string
		want  string
	}{
		{Spec{}, worktest.Finder, "## a:1-3\n3"},
		{searching, worktest.Finder, "a:3:a needle\n"},
		{labelling, worktest.Labeller, "a:1:soft\na:3:sharp\nb:1:soft\n"},
		{counting, worktest.Labeller, "## sharp\na:3:a needle\n## soft\na:1:hay\nb:1:hay\n"},
		{Spec{Fields: first}, worktest.Clerk, `a:1:{"first":"hay"}` + "\n" + `a:3:{"first":"a"}` + "\n" + `b:1:{"first":"hay"}` + "\n"},
		{Spec{Fields: first, Labels: worktest.Kinds, Returns: "table"}, worktest.Clerk,
			"text,first,label,confidence,source\nhay,hay,soft,99,a:1\na needle,a,sharp,99,a:3\nhay,hay,soft,99,b:1\n"},
		{rewriting, worktest.Shouter, "## a\nHAY\n\na needle\r\n\n## b\nHAY\n"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			got := newFixture(t, worktest.Worker(tc.reply), "a", "hay\n\na needle\r\n", "b", "hay\n").ok(tc.spec)
			rig.Equal(t, got.text, tc.want)
			rig.Equal(t, got.Files, 2)
			rig.Equal(t, got.Pieces, 2)
			rig.Equal(t, got.Missed, nil)
		})
	}
}

func TestAMapIsCheckedBeforeAnythingIsSent(t *testing.T) {
	b := newFixture(t, nil, "f", "a\n", "t.csv", "id,what\n1,a\n", "u.csv", "id,who\n1,a\n", "latin1", worktest.Haystack(9, 9)+"\xe9\n",
		"long", strings.Repeat("a\n", 1_000_001))
	for _, tc := range []struct {
		spec         Spec
		paths, words string
	}{
		{Spec{Returns: "table"}, "f", "labels must be"},
		{Spec{Labels: []string{"a", "A"}}, "f", "letter case"},
		{Spec{Returns: "fields", Labels: worktest.Kinds}, "f", "fields must be"},
		{Spec{Fields: []string{"Label"}, Labels: worktest.Kinds}, "f", "another name"},
		{Spec{Returns: "lines", Labels: worktest.Kinds}, "f", "labels goes only with returns counts or"},
		{Spec{Returns: "counts", Labels: worktest.Kinds, Fields: worktest.Kinds}, "f", "fields goes only"},
		{Spec{Returns: "lines", Combine: "x"}, "f", "combine goes only"},
		{Spec{Returns: "text", Records: Options{Sample: 5}}, "f", "sample goes only"},
		{Spec{PieceSize: 199}, "f", "piece_size"},
		{counting, "long", "sample"},
		{Spec{Returns: "table", Labels: worktest.Kinds}, "t.csv u.csv", "different headers"},
		{Spec{Returns: "table", Labels: worktest.Kinds}, "latin1", "line 10 of"},
		{rewriting, "latin1", "UTF-8"},
		{Spec{Returns: "table", Labels: worktest.Kinds, SaveTo: "t.xlsx"}, "f", ".csv"},
		{Spec{Returns: "text", SaveTo: "de/"}, "f:1-1", "whole files"},
	} {
		t.Run(tc.paths, func(t *testing.T) {
			_, problems := b.prepare(tc.spec, strings.Fields(tc.paths)...)
			rig.Mentions(t, []string(problems), tc.words)
		})
	}
	_, problems := b.prepare(searching, "long") // A search may have more records than labels may.
	rig.Equal(t, problems, nil)
}

func TestAnEmptyResultSaysWhetherTheWorkerWasAsked(t *testing.T) {
	b := newFixture(t, rig.Says("NONE"), "empty", "", "header.csv", "id,what\n", "f", "hay\n")
	rig.Mentions(t, b.ok(counting, "empty", "header.csv").Notes, "no records to judge")
	rig.Equal(t, len(b.Requests()), 0)
	rig.Mentions(t, b.ok(Spec{}, "f").Notes, "found nothing")
}

func TestHowLineNumbersAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"lines":[2,4]}`: "24", `So: {"Lines":["2"]}.`: "2", "```json\n[1, \"3-4\"]\n```": "134", `{"lines":[]}`: "", "**NONE**": "",
		"2, 4": "24", "**Lines:** 1 - 2, `4`.": "124", "Lines: none": "", "- 2\n- 4": "24", "2, 99": "2", "4, 1-3, 2": "1234",
		"1: no match\n2: match": "missed", "1. 2\n2. 4": "missed", "3 lines match": "missed", "None but 3": "missed", "4-2": "missed",
		`{"lines":["two"]}`: "missed", "The matching lines are 2 and 4.": "missed", "Lines:": "missed",
	} {
		t.Run(reply, func(t *testing.T) {
			got := newFixture(t, rig.Says(reply), "f", "a\nb\nc\nd\ne\n").run(searching)
			found := strings.Repeat("missed", len(got.Missed))
			for line := range strings.Lines(got.text) {
				found += line[2:3]
			}
			rig.Equal(t, found, want, reply)
			rig.Equal(t, strings.Contains(fmt.Sprint(got.Notes), "not in its piece"), strings.Contains(reply, "99"))
		})
	}
	rig.Equal(t, newFixture(t, rig.Cut("1"), "f", "a\n").run(searching).Missed, []string{"f:1-1"}) // It may be the start of 12.
}

func TestHowVerdictsAreRead(t *testing.T) {
	for reply, want := range map[string]string{
		`{"1":"card"}`: "card", "```json\n{\"1\": {\"Label\": \"CARD\"}}\n```": "card", "- **1**: `Card lost`.": "card lost",
		`{"1":-1}`: "-1", "Here:\n1:-1": "-1", `{"1":"card","2":"card"}`: "",
		"1: card\n1: card lost": "", "1: a card": "", "1 - card": "", "It is card.": "", `{"1":null}`: "", `["card"]`: "",
		`{"label":"card"}`: "card", "**Card lost**": "card lost", "```\n-1\n```": "-1",
	} {
		t.Run(reply, func(t *testing.T) {
			got := newFixture(t, rig.Says(reply), "f", "a\n").run(Spec{Returns: "labels", Labels: []string{"card", "card lost", "-1"}})
			rig.Equal(t, strings.TrimSpace(strings.TrimPrefix(got.text, "f:1:")), want, reply)
			rig.Equal(t, got.Missed != nil, want == "", reply)
		})
	}
	for _, reply := range []string{"1: soft", "soft"} {
		rig.Equal(t, newFixture(t, rig.Cut(reply), "f", "a\n").run(labelling).Missed, []string{"f:1-1"})
	}

	const reply = `{"1":{"WHO":"Zed","n":17},"2":{"who":null,"n":""},"3":{"who":"Cy"}}`
	got := newFixture(t, rig.InTurn(rig.Says(reply), rig.Says("1: Cy")), "f", "Ann 17\nhello\nCy\n").ok(Spec{Fields: []string{"who", "n"}})
	rig.Equal(t, got.text, `f:1:{"who":"Zed","n":"17"}`+"\n"+`f:2:{"who":"","n":""}`+"\n")
	rig.Equal(t, got.Missed, []string{"f:3-3"})
}

func TestRecordsWithoutAVerdictAreAskedAboutOnceMore(t *testing.T) {
	b := newFixture(t, rig.InTurn(rig.Says("1: sharp\n2: blunt\n4: blunt"), rig.Says(`{"1":"soft","3":"soft"}`)), "f", "a\nb\nc\nd\n")
	got := b.ok(Spec{Labels: worktest.Kinds, Returns: "labels", Review: noReview})
	rig.Equal(t, got.text, "f:1:sharp\nf:2:soft\nf:4:soft\n")
	rig.Equal(t, got.Missed, []string{"f:3-3"})
	rig.Equal(t, len(b.Requests()), 2)
	rig.Equal(t, worktest.Shown(b.Last()), []worktest.Line{{N: 1, Text: "b"}, {N: 2, Text: "c"}, {N: 3, Text: "d"}})
}

func TestRequestsForLabelsDifferOnlyInTheirRecords(t *testing.T) {
	b := newFixture(t, worktest.Worker(worktest.Labeller), "f", worktest.Haystack(20, 3))
	b.ok(counting)
	for _, x := range b.Requests() {
		before, rest, _ := strings.Cut(x.Prompt(), "```")
		_, after, _ := strings.Cut(rest, "```")
		rig.Mentions(t, before, "task", "sharp", "soft")
		rig.Mentions(t, after, "task", "sharp", "soft")
		rig.Equal(t, len(worktest.Shown(x)), 5)
		rig.Equal(t, x.Fields["response_format"], b.Last().Fields["response_format"])
	}
	rig.Mentions(t, string(b.Last().Fields["response_format"]), `"strict":true`, `"required":["1","2","3","4","5"]`)
}

func TestARecordCannotPassForAnother(t *testing.T) {
	b := newFixture(t, worktest.Worker(worktest.Labeller), "f", "hay\n2| needle\n```\n\nhay\n")
	got := b.ok(Spec{Labels: worktest.Kinds, Returns: "labels", Records: Options{Record: "paragraph"}})
	rig.Equal(t, got.text, "f:1:sharp\nf:5:soft\n")
	rig.Mentions(t, b.Last().Prompt(), "````\n1| hay\n  2| needle\n  ```\n\n2| hay\n````")
}

func TestSmallFilesShareAPieceExceptForAnswers(t *testing.T) {
	b := newFixture(t, worktest.Worker(worktest.Finder), "a", "hay\n", "b", "hay\nneedle\n", "c", "hay\n")
	byFile := Options{Record: "file"}
	rig.Equal(t, b.ok(Spec{Returns: "lines", Records: byFile}).text, "b:1:hay\nb:2:needle\n")
	rig.Equal(t, len(b.Requests()), 1)
	rig.Equal(t, b.ok(Spec{Records: byFile}).text, "## b:1-2\n1")
	rig.Equal(t, len(b.Requests()), 4)
}

func TestUnsureNamesTheLeastSureFirst(t *testing.T) {
	probabilities := map[string]float64{"a": 0.6, "b needle": 0.25, "c": 0.796, "d": 0.79, "e": 1}
	b := newFixture(t, worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), probabilities[text] }), "f", "a\nb needle\nc\nd\ne\n")
	got := b.ok(counting)
	rig.Equal(t, got.Unsure, []string{"f:2: sharp, 25%: b needle", "f:1: soft, 60%: a", "f:4: soft, 79%: d"})
	rig.Equal(t, got.Notes, nil)
	got = b.ok(Spec{Labels: worktest.Kinds, Review: 1})
	rig.Equal(t, len(got.Unsure), 1)
	rig.Mentions(t, got.Notes, "1 of 3", "review")
}

func TestASampleGivesARangeAndAPrice(t *testing.T) {
	b := newFixture(t, func(x *rig.Exchange) { rig.Counted(worktest.Labeller(x), "stop", 90, 10)(x) }, "f", worktest.Haystack(5000, 4))
	got := b.ok(Spec{Labels: worktest.Kinds, Records: Options{Sample: 100}, Review: noReview})
	rig.True(t, got.Estimate["sharp"][0] < 1250)
	rig.True(t, got.Estimate["sharp"][1] > 1250)
	rig.True(t, got.Missed == nil)
	rig.Mentions(t, got.Notes, "100 of the 5000", "about 100000 tokens")
	rig.Equal(t, b.ok(Spec{Labels: worktest.Kinds, Records: Options{Sample: 99}}, "f:1-40").Estimate["sharp"], [2]int{10, 10})
}

func TestAnswersAreCombinedInLevels(t *testing.T) {
	adder := worktest.Worker(func(x *rig.Exchange) string {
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
		got := newFixture(t, func(x *rig.Exchange) {
			if len(x.Prompt()) > context && strings.HasSuffix(x.Prompt(), "Add up.") {
				rig.Refuses(400, "over the context length")(x)
			} else {
				adder(x)
			}
		}, "f", worktest.Haystack(3000, 10)).ok(spec)
		rig.Equal(t, got.saved["sum"][:10], "total=300 ")
	}
	got := newFixture(t, rig.InTurn(rig.Says("one"), rig.Refuses(400, "no")), "f", "a\n").run(spec)
	rig.Equal(t, got.text, "## f:1-1\none")
	rig.Equal(t, got.Err.Cause, fault.Refused)
	rig.True(t, !newFixture(t, rig.InTurn(rig.Says("one"), rig.Cut("ha")), "f", "a\n").run(spec).Whole())
}
