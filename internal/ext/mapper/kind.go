package mapper

// The kinds of asking, as the loop in run.go knows them.

import (
	"context"
	"iter"
	"math"
	"slices"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// A kind is one way to ask the worker about records: answers, search, judge, rewrite or patch.
// It keeps its own verdicts. Only prompt is called from several goroutines.
type kind interface {
	resume(iter.Seq[verdict]) (kept int) // Takes over the verdicts of an earlier call that are sound.
	passes() []pass
	pending(pass) records.Piece // The records that a pass has to ask about, in order.
	prompt(piece) work.Task
	replyTokens(records.Piece) int       // The most that a reply should need.
	parse(piece, chat.Reply) parsedReply // It never guesses.
	store(verdict)
	endPass(pass)                          // Is called after each pass that had no error.
	review(*run)                           // Ends the asking, and says what is missed or doubtful.
	content(context.Context, *run) Content // Is called after review.
}

// newPieceKind returns the kind for a map in which a whole piece gets one verdict.
func newPieceKind(spec Spec, set *records.Set) (kind, fault.List) {
	switch spec.Returns {
	case "answers":
		return &answers{pieceVerdicts{set: set}, spec.Task}, nil
	case "lines":
		return &search{pieceVerdicts{set: set}, spec.Task}, nil
	case "patch":
		p := &patch{pieceVerdicts: pieceVerdicts{set: set}, spec: spec}
		return p, p.checkSources()
	}
	rw := newRewrite(spec, set)
	return rw, rw.checkSources()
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

// lines names the lines of the verdict's records.
func (v verdict) lines(set *records.Set) string {
	return set.Range(set.Records[v.first], set.Records[v.first+v.count-1])
}

// pieceVerdicts is the common part of the kinds that give one verdict to a whole piece.
type pieceVerdicts struct {
	set      *records.Set
	verdicts []verdict // In the order of their arrival, and after the review in the files' order.
}

func (p *pieceVerdicts) resume(earlier iter.Seq[verdict]) int {
	p.verdicts = slices.Collect(earlier)
	return len(p.verdicts)
}

func (p *pieceVerdicts) passes() []pass { return []pass{firstPass} }

func (p *pieceVerdicts) endPass(pass) {}

// pending returns the records that no whole verdict covers. The verdicts must be in order.
func (p *pieceVerdicts) pending(pass) (ids records.Piece) {
	if len(p.verdicts) == 0 {
		ids = make(records.Piece, 0, len(p.set.Records))
	}
	next := int32(0)
	addUpTo := func(end int32) {
		for ; next < end; next++ {
			ids = append(ids, next)
		}
	}
	for _, v := range p.verdicts {
		if !v.partial {
			addUpTo(v.first)
			next = v.first + v.count
		}
	}
	addUpTo(int32(len(p.set.Records)))
	return ids
}

func (p *pieceVerdicts) replyTokens(records.Piece) int { return math.MaxInt }

func (p *pieceVerdicts) store(v verdict) { p.verdicts = append(p.verdicts, v) }

func (p *pieceVerdicts) sort() {
	slices.SortFunc(p.verdicts, func(a, b verdict) int { return int(a.first - b.first) })
}

func (p *pieceVerdicts) review(run *run) {
	r := run.result
	p.sort()
	r.Missed = ranges(p.set, p.pending(firstPass))
	found := slices.ContainsFunc(p.verdicts, func(v verdict) bool { return v.text != "" })
	if r.Whole() && len(p.set.Records) > 0 && !found {
		r.Note("The worker found nothing in any piece.")
	}
}
