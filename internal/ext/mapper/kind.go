package mapper

// What passes between the loop and a kind.

import (
	"context"
	"iter"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/work"
)

// A Kind is one way to ask the worker about records. It keeps its own verdicts.
// Only Prompt is called from several goroutines.
type Kind interface {
	// Resume takes over those verdicts of an earlier call that are sound, and returns how many they are.
	Resume(iter.Seq[Verdict]) int
	// Pending returns the records that have no verdict yet, in order.
	Pending() records.Piece
	Prompt(Piece) work.Task
	// Parse returns what a reply says. It never guesses.
	Parse(Piece, chat.Reply) Reading
	Store(Verdict)
	// Finish says what the verdicts come to.
	Finish(context.Context, Ending) Result
}

// A Pass is one round of asking. What it has to do follows from the verdicts so far,
// so a map that was interrupted in any pass carries on where it stopped.
type Pass struct {
	Unit    string // For the progress, such as "pieces".
	Alone   bool   // Each record gets a request of its own.
	Pending func() records.Piece
	End     func() // If not nil, is called once the pass has ended without an error.
}

// A Piece is records that are waiting to be asked about, or are being.
type Piece struct {
	IDs     records.Piece
	Pass    int  // 0 for the first, and then each of Map.Checks.
	IsRetry bool // This is their second chance.
	Trims   int  // See Map.Trims.
}

// A Verdict is what the worker made of one record, or of all the records of a piece.
type Verdict struct {
	First, Count int32 // The records' ids.
	Partial      bool  // It has only the start of a reply, so the records are missed.
	Finding
}

// A Finding is the part of a verdict that the journal keeps. Its members are the journal's format,
// so it has those of every kind, but the loop does not look into it.
type Finding struct {
	Label       string   `json:"label,omitzero"`
	Probability *float32 `json:"chance,omitzero"`   // Of the label.
	Alone       bool     `json:"alone,omitzero"`    // The record was the only one in its request.
	Compared    bool     `json:"compared,omitzero"` // The probability comes from comparing two answers.
	Text        string   `json:"text,omitzero"`     // What the records bring into the result's content.
}

// Verdict returns a verdict on all the records of the piece, whose ids must be consecutive.
func (p Piece) Verdict(text string) Verdict {
	return Verdict{First: p.IDs[0], Count: int32(len(p.IDs)), Finding: Finding{Text: text}}
}

// A Reading is what one reply says. Without verdicts, it could not be read.
type Reading struct {
	Verdicts []Verdict
	Note     string
	Slipped  bool // Its numbers are off, so a verdict could be a neighbour's.

	Damaged  bool             // The piece should be asked about once more,
	WorstCut records.Boundary // and in halves, if it can be cut at a boundary that is no worse than this.
}

// An Ending is what a kind is given once the loop has asked all that it will.
type Ending struct {
	work.Outcome
	Rejected []Verdict // Those of damaged replies, whose pieces were asked about again.

	// For a kind that has more to ask. Ask makes one request, with what has been learned about the worker.
	Runner    work.Runner
	Ask       func(context.Context, work.Task) work.Outcome
	PieceSize int
}

// A Result is how a map went. Its Outcome has no Text, which is in Content.
type Result struct {
	work.Outcome
	report.Summary
	Reference report.Reference
	Content   report.Content
	Restored  []Verdict // Those of Ending.Rejected that the kind has taken after all.
}

// Ranges names some records. Those with no other record between them make one range.
func Ranges(set *records.Set, ids records.Piece) (named []string) {
	all := set.Records
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 && set.Adjacent(all[ids[n-1]], all[ids[n]]) {
			n++
		}
		named = append(named, set.Range(all[ids[0]], all[ids[n-1]]))
		ids = ids[n:]
	}
	return named
}
