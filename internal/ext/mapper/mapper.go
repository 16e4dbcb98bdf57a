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

	labels   []string  // The caller's, or else the examples'. Nil for a map without labels.
	examples *examples // Or nil.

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
	problems := spec.check()
	if problems != nil {
		return nil, problems
	}
	parsed, problems := records.Parse(files, spec.recordOptions())
	if problems != nil {
		return nil, problems
	}
	m := &Map{spec: spec, format: spec.format()}
	if !m.format.perRecord {
		m.set, problems = parsed.Collect(nil)
		if problems == nil {
			m.kind, problems = newPieceKind(spec, m.set)
		}
		return m, problems
	}
	j, problems := newJudge(spec, parsed)
	if problems != nil {
		return nil, problems
	}
	m.set = j.set
	m.kind = j
	m.labels = j.labels
	m.examples = j.examples
	return m, nil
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
	} else if m.spec.isPatch() {
		advice = "give a narrower match, name fewer files"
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
	if m.examples != nil {
		size += m.examples.memory()
	}
	if m.spec.isRewrite() || m.spec.isPatch() { // The new text is often a little longer.
		for _, r := range m.set.Records {
			size += (len(m.set.Text(r)) + 1) * 5 / 4
		}
	}
	return size
}
