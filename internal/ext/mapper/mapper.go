// Package mapper runs one instruction over every piece of some files:
//
//	files → records → pieces → replies → verdicts → result
//
// The worker only judges. Whatever can be counted or copied is counted and copied
// here. The package touches neither the disk nor the network.
package mapper

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// Limits on a map's size. Each record or line takes memory, however short it is.
const (
	maxVerdicts     = 1_000_000 // Records that each get a verdict, or else pieces.
	maxRewriteLines = 2_000_000
	maxRecords      = 8_000_000
)

// defaultPerRequest is how many records share a request for labels or fields.
// With more, a small model loses track of which record it is at.
const defaultPerRequest = 5

// A Spec is what the caller asks for.
type Spec struct {
	Task       work.Task // Its Input is the instruction.
	Records    records.Options
	Returns    string
	Labels     []string
	Fields     []string
	Known      []string // Labels that the caller has decided, each as "place: label".
	Combine    string
	PieceSize  int
	PerRequest int    // Or 0 for the default.
	Review     int    // The most entries in Unsure.
	NewShape   bool   // A rewrite may change the text's shape.
	SaveTo     string // A file, or with a slash at the end a folder, or "".
}

// A verdict is what the worker made of one record, or of all the records of a piece.
type verdict struct {
	first, count int32   // The records' ids. With a count of 0, there is no verdict.
	probability  float32 // Of the label, or unknown.
	label        uint8   // Its place among the labels, from 1.
	alone        bool    // The record was the only one in its request.
	compared     bool    // A second pass gave the probability.
	partial      bool    // The text is only the start of an answer, so the records are missed.
	text         string
}

const unknown = -1

// pieceVerdict returns the verdict on a whole piece, whose ids must be consecutive.
func pieceVerdict(p records.Piece, text string) verdict {
	return verdict{first: p[0], count: int32(len(p)), probability: unknown, text: text}
}

// A parsedReply is what one reply says.
type parsedReply struct {
	verdicts []verdict
	note     string
	slipped  bool // Its numbers are off, so a verdict could be a neighbour's.
	damaged  bool // Its text is not shaped like the original.
}

// A kind is one value of returns.
type kind struct {
	name      string
	arguments []string // Those that it takes, of the ones that not every kind takes.
	perRecord bool     // Each record gets a verdict of its own. Otherwise a piece gets one.
	verbatim  bool     // The worker's own words go into the result.

	prompt func(*Map, piece) work.Task
	parse  func(*Map, records.Piece, chat.Reply) parsedReply // It never guesses.
	write  func(*Map, io.Writer)
}

var kinds = []kind{
	{
		name: "answers", arguments: withFilters("combine"), verbatim: true,
		prompt: (*Map).answerPrompt, parse: (*Map).parseAnswer, write: (*Map).writeAnswers,
	},
	{
		name: "lines", arguments: withFilters(),
		prompt: (*Map).searchPrompt, parse: (*Map).parseSearch, write: (*Map).writeLines,
	},
	perRecordKind("counts", (*Map).writeExamples),
	perRecordKind("labels", (*Map).writeLabels),
	perRecordKind("fields", (*Map).writeFields, "fields"),
	perRecordKind("table", (*Map).writeTable, "fields"),
	{
		name: "text", verbatim: true,
		prompt: (*Map).rewritePrompt, parse: (*Map).parseRewrite, write: (*Map).writeRewrite,
	},
}

func perRecordKind(name string, write func(*Map, io.Writer), arguments ...string) kind {
	return kind{
		name: name, arguments: withFilters(append(arguments, "labels", "known", "per_request")...), perRecord: true,
		prompt: (*Map).judgePrompt, parse: (*Map).parseJudgement, write: write,
	}
}

// withFilters adds the arguments that leave a part of the input out.
func withFilters(others ...string) []string {
	return append(others, "header", "columns", "where", "sample")
}

// Returns lists the kinds of result.
func Returns() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// A Map is a valid Spec, with its records and the verdicts so far. It can be run once.
type Map struct {
	spec Spec
	kind kind
	set  *records.Set

	// If each record gets a verdict, these are indexed by its id until the run ends.
	// Otherwise they are in the order of their arrival. After the run they are in the files' order.
	verdicts []verdict
	reused   int // How many came from a journal.

	labelIndex map[string]uint8 // By the normalized label.
	known      map[int32]uint8  // The caller's own labels, by record.
	original   []int32          // For each record, the first that is equal to it.
	correcting bool             // The labels come from a table that a map made, and nothing is sent.
}

// New returns a map of files, or every reason that there can be none.
func New(spec Spec, files []textfile.File) (*Map, fault.List) {
	for _, list := range []*[]string{&spec.Labels, &spec.Fields, &spec.Known, &spec.Records.Columns, &spec.Records.Where} {
		if len(*list) == 0 { // Some models fill in every argument.
			*list = nil
		}
	}
	spec.Returns = cmp.Or(spec.Returns, spec.defaultReturns())
	m := &Map{spec: spec, kind: kinds[slices.Index(Returns(), spec.Returns)]}
	problems := m.checkArguments()
	if problems == nil {
		m.set, problems = records.New(files, m.recordOptions())
	}
	if problems == nil {
		problems = m.checkSources()
	}
	if problems == nil && m.kind.perRecord {
		m.verdicts = make([]verdict, len(m.set.Records))
		problems = m.loadKnown()
		m.findDuplicates()
	}
	if problems != nil {
		return nil, problems
	}
	return m, nil
}

func (s Spec) defaultReturns() string {
	switch {
	case s.Known != nil && s.SaveTo != "":
		return "table"
	case s.Fields != nil:
		return "fields"
	case s.Labels != nil:
		return "counts"
	}
	return "answers"
}

func (m *Map) isTable() bool   { return m.kind.name == "table" }
func (m *Map) isRewrite() bool { return m.kind.name == "text" }

func (m *Map) recordOptions() records.Options {
	o := m.spec.Records
	o.Items = m.kind.perRecord
	o.Fragments = m.kind.verbatim
	o.Prose = m.isRewrite()
	o.Include = m.knownPlaces()
	o.Limit = maxRecords
	if m.isRewrite() {
		o.Limit = maxRewriteLines
	}
	if m.kind.perRecord {
		o.Limit = maxVerdicts
		o.Hide = m.earlierColumns // An old label would sway the worker.
	}
	return o
}

// checkArguments refuses those that this kind of map would ignore, or cannot use.
func (m *Map) checkArguments() (problems fault.List) {
	s := m.spec
	check := func(argument string, given bool) {
		if !given || slices.Contains(m.kind.arguments, argument) {
			return
		}
		var fitting []string
		for _, k := range kinds {
			if slices.Contains(k.arguments, argument) {
				fitting = append(fitting, k.name)
			}
		}
		problems.Add("%s goes only with returns %s: leave one of them out", argument, strings.Join(fitting, " or "))
	}
	check("labels", s.Labels != nil)
	check("fields", s.Fields != nil)
	check("known", s.Known != nil)
	check("per_request", s.PerRequest > 0 && s.PerRequest != defaultPerRequest)
	check("combine", s.Combine != "")
	check("header", s.Records.Header != nil)
	check("columns", s.Records.Columns != nil)
	check("where", s.Records.Where != nil)
	check("sample", s.Records.Sample > 0)

	if s.Known != nil && (s.Labels == nil || s.Records.Sample > 0) {
		problems.Add("known needs labels, and does not go with sample")
	}
	if m.isTable() && !textfile.HasExt(s.SaveTo, ".csv", ".tsv", ".txt", "") {
		problems.Add("save_to: a table is saved as CSV, so give a name that ends in .csv or .tsv")
	}
	if m.kind.perRecord {
		return append(problems, m.checkNames()...)
	}
	if s.PieceSize < records.MinPiece {
		problems.Add("piece_size must be %d or more, except with labels or fields", records.MinPiece)
	}
	return problems
}

// checkSources refuses files that this kind of map would save in a damaged form.
func (m *Map) checkSources() (problems fault.List) {
	for _, source := range m.set.Sources {
		switch {
		case source.InvalidLine > 0 && (m.isTable() || m.isRewrite()):
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		case source.RedactedLine > 0 && m.isRewrite():
			const text = "files: line %d of “%s” has a credential, which is never sent, so a rewrite would lose it; " +
				"remove it, or leave out that file or those lines"
			problems.Add(text, source.RedactedLine, source.Name)
		case source.First > 0 && m.savesFolder():
			problems.Add("save_to names a folder, which takes whole files, but “%s” is a range", source.Place())
		}
	}
	if m.isTable() {
		problems = append(problems, m.checkHeaders()...)
	}
	return problems
}

func (m *Map) packing(size int) records.Packing {
	if m.kind.perRecord {
		return records.Packing{Bytes: size, Records: cmp.Or(m.spec.PerRequest, defaultPerRequest), JoinFiles: true}
	}
	// An answer about several files could not be told apart.
	return records.Packing{Bytes: size, Consecutive: true, JoinFiles: !m.kind.verbatim}
}

// split groups records into pieces of at most size bytes.
func (m *Map) split(ids records.Piece, size int) (pieces []records.Piece) {
	for len(ids) > 0 {
		var first records.Piece
		first, ids = m.set.Cut(ids, m.packing(size))
		pieces = append(pieces, first)
	}
	return pieces
}

// CheckSize refuses a map whose remaining prompts would pass a limit, or the worker's budget.
func (m *Map) CheckSize(worker *tool.Worker) fault.List {
	ids := m.pending(firstPass)
	pieces := m.split(ids, m.spec.PieceSize)
	if len(pieces) > maxVerdicts {
		return fault.List{"the files make over a million pieces: raise piece_size, or give sample"}
	}
	if pieces == nil {
		return nil
	}
	// Every request repeats the instruction, so the smallest record shows what that adds.
	bySize := func(a, b int32) int { return len(m.set.Text(m.set.Records[a])) - len(m.set.Text(m.set.Records[b])) }
	smallest := records.Piece{slices.MinFunc(ids, bySize)}
	overhead := m.spec.Task.Size()
	if size := m.set.Size(smallest); size <= tool.MaxPrompt {
		task := m.kind.prompt(m, piece{ids: smallest})
		overhead = task.Size() - size
	}
	advice := "give sample for an estimate, name fewer files"
	if m.isRewrite() {
		advice = "name fewer files"
	}
	return worker.CheckSize(overhead+len(m.spec.Combine), m.set.Size(ids)+overhead*len(pieces), advice)
}

// Memory returns the bytes that the map will need, beside those of its files.
func (m *Map) Memory() int {
	const perRecord, perVerdict = 24, 36
	size := perRecord*len(m.set.Records) + perVerdict*len(m.verdicts)
	for _, source := range m.set.Sources {
		if m.isRewrite() { // A translation is often a little longer.
			size += len(source.Text) * 5 / 4
		}
	}
	return size
}

// rangeOf names the lines of a verdict.
func (m *Map) rangeOf(v verdict) string {
	return m.set.Range(m.set.Records[v.first], m.set.Records[v.first+v.count-1])
}
