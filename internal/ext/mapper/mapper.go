// Package mapper is the loop of a map: it cuts records into pieces, asks the worker about each, asks again about
// less where a reply will not do, and keeps a journal. What to ask and what the replies come to is up to a Kind.
//
//	files → records → pieces → replies → verdicts → result
//
// The kinds are in the packages below this one. They touch no file, and reach the worker only through the loop.
package mapper

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// MaxVerdicts is the most pieces in a map, or the most records where each gets a verdict.
const MaxVerdicts = 1_000_000

// A Spec is what the caller asks for.
type Spec struct {
	Task      work.Task // Its Input is the instruction.
	Records   records.Options
	Returns   string
	PieceSize int
	Review    int    // The most entries in Unsure.
	SaveTo    string // A file, or with a slash at the end a folder, or "".

	// Each of these is for some kinds only.
	Labels      []string
	Fields      []string
	Examples    *textfile.File // A table that is labelled already, or nil.
	LabelColumn string         // That of Examples or, without them, of a saved table.
	PerRequest  int            // Or 0 for the default.
	Combine     string
	Imports     []string
	NewShape    bool // The new text may differ from the old in any way.
}

// A Map is what a kind declares to the loop. It can be run once.
type Map struct {
	Kind    Kind
	Spec    Spec
	Set     *records.Set
	Packing records.Packing

	PerRecord bool   // Each record gets a verdict, which holds wherever the record moves. Otherwise a piece gets one.
	KeepsCut  bool   // The start of a reply is of use, even if the rest never comes.
	Checks    []Pass // The passes after the first.
	Trims     int    // How often the kind can halve what it adds to a prompt, if the worker's context is full.

	// ReplyTokens, if not nil, returns the most that a reply about some records should need.
	ReplyTokens func(records.Piece) int

	Memory         int         // The bytes that the kind will need.
	Paths          []string    // The files that it will save, if that is not just Spec.SaveTo.
	QuestionDigest string      // It stands for all that shapes the question, and is not in Spec.
	SendLess       string      // How the caller can make the map smaller.
	Unreadable     fault.Cause // The cause if no reply can be read. It may be left empty.

	reused   int // How many verdicts came from a journal.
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

// split groups records into pieces of at most size bytes.
func (m *Map) split(ids records.Piece, size int) (pieces []records.Piece) {
	for len(ids) > 0 {
		var first records.Piece
		first, ids = m.Set.Cut(ids, size, m.Packing)
		pieces = append(pieces, first)
	}
	return pieces
}

// CheckSize refuses a map whose remaining prompts would pass a limit, or the worker's budget.
func (m *Map) CheckSize(worker *tool.Worker) fault.List {
	ids := m.Kind.Pending()
	pieces := m.split(ids, m.Spec.PieceSize)
	if len(pieces) > MaxVerdicts {
		return fault.List{"the files make over a million pieces: raise piece_size, or give sample"}
	}
	if pieces == nil {
		return nil
	}
	// Every request repeats the instruction, so the smallest record shows what that adds.
	bySize := func(a, b int32) int { return len(m.Set.Text(m.Set.Records[a])) - len(m.Set.Text(m.Set.Records[b])) }
	smallest := records.Piece{slices.MinFunc(ids, bySize)}
	overhead := m.Spec.Task.Size()
	if size := m.Set.Size(smallest); size <= tool.MaxPrompt {
		task := m.Kind.Prompt(Piece{IDs: smallest})
		overhead = task.Size() - size
	}
	advice := cmp.Or(m.SendLess, "give sample for an estimate, name fewer files")
	return worker.CheckSize(overhead+len(m.Spec.Combine), m.Set.Size(ids)+overhead*len(pieces), advice)
}
