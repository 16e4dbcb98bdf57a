// Package mapper runs one instruction over every piece of some files:
//
//	files → records → pieces → replies → verdicts → result
//
// The worker only judges. Whatever can be counted or copied is counted and copied
// here. The package touches neither the disk nor the network.
package mapper

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// Limits on a map's size. Each record or line takes memory, however short it is.
const (
	maxVerdicts     = 1_000_000 // Records that each get a verdict, or else pieces.
	maxRewriteLines = 2_000_000
	maxRecords      = 8_000_000
)

// A Map is a valid Spec, with its records and the verdicts so far. It can be run once.
type Map struct {
	spec   Spec
	format format
	set    *records.Set
	kind   kind
	reused int // How many verdicts came from a journal.

	progress atomic.Pointer[Progress]
}

// Progress says how far the current pass of a map has come.
type Progress struct {
	Done, Total int
	Unit        string // Such as "pieces".
}

// String returns the progress in words.
func (p Progress) String() string { return fmt.Sprintf("%d of %d %s", p.Done, p.Total, p.Unit) }

// Progress returns how far the map has come, or nil if it has not begun. It may be called while the map runs.
func (m *Map) Progress() *Progress { return m.progress.Load() }

// New returns a map of files, or every reason that there can be none.
func New(spec Spec, files []textfile.File) (*Map, fault.List) {
	spec.Returns = cmp.Or(spec.Returns, spec.defaultReturns())
	var labelled *exampleTable
	var problems fault.List
	if spec.Examples != nil {
		labelled, problems = openExamples(spec, files)
	}
	if problems != nil {
		return nil, problems
	}
	if labelled != nil && spec.Labels == nil && spec.format().perRecord {
		spec.Labels = labelled.labels
	}
	m := &Map{spec: spec, format: spec.format()}
	problems = spec.check()
	if problems == nil {
		m.set, problems = records.Open(files, m.recordOptions())
	}
	if problems == nil {
		m.kind, problems = newKind(spec, m.set, labelled)
	}
	if problems != nil {
		return nil, problems
	}
	return m, nil
}

func (m *Map) recordOptions() records.Options {
	o := m.spec.Records
	o.Items = m.format.perRecord
	o.Fragments = m.format.verbatim
	o.Prose = m.spec.isRewrite()
	o.Limit = maxRecords
	if m.spec.isRewrite() {
		o.Limit = maxRewriteLines
	}
	if m.format.perRecord {
		o.Limit = maxVerdicts
	}
	return o
}

// split groups records into pieces of at most size bytes.
func (m *Map) split(ids records.Piece, size int) (pieces []records.Piece) {
	for len(ids) > 0 {
		var first records.Piece
		first, ids = m.set.Cut(ids, m.spec.packing(size))
		pieces = append(pieces, first)
	}
	return pieces
}

// CheckSize refuses a map whose remaining prompts would pass a limit, or the worker's budget.
func (m *Map) CheckSize(worker *tool.Worker) fault.List {
	ids := m.kind.pending(firstPass)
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
		task := m.kind.prompt(piece{ids: smallest})
		overhead = task.Size() - size
	}
	advice := "give sample for an estimate, name fewer files"
	if m.spec.isRewrite() {
		advice = "name fewer files"
	}
	return worker.CheckSize(overhead+len(m.spec.Combine), m.set.Size(ids)+overhead*len(pieces), advice)
}

// Memory returns the bytes that the map will need, beside those of its files.
func (m *Map) Memory() int {
	const perRecord, perVerdict = 24, 36
	size := perRecord * len(m.set.Records)
	if m.format.perRecord {
		size += perVerdict * len(m.set.Records)
	}
	if x := m.examples(); x != nil {
		size += x.memory()
	}
	for _, source := range m.set.Sources {
		if m.spec.isRewrite() { // A translation is often a little longer.
			size += len(source.Text) * 5 / 4
		}
	}
	return size
}

// examples returns the map's examples, or nil.
func (m *Map) examples() *examples {
	if j, ok := m.kind.(*judge); ok {
		return j.examples
	}
	return nil
}
