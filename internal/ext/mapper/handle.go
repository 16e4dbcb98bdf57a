package mapper

import (
	"cmp"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// What becomes of one reply.

// plainEnds are the finish reasons by which providers say that the model came to its own end.
var plainEnds = []string{"stop", "unknown", "eos", "eos_token", "end_turn", "stop_sequence"}

// handle deals with how the request for a piece went. Records that get no verdict are missed.
func (r *run) handle(p Piece, o work.Outcome, maxTokens int) {
	if o.Filtered() {
		r.handleFiltered(p, o)
		return
	}
	if (o.ContextFull() || o.Unfinished()) && !r.halvingIsFutile {
		queued := r.shrink(p, o, maxTokens)
		if queued {
			return
		}
	}
	onlySuspected := o.PromptTruncated && o.Err == nil
	switch {
	case o.ContextFull() && !onlySuspected && r.halvingIsFutile:
		r.giveUp(p, o, "")
		r.fail(fault.New(fault.ContextFull, "The worker cannot hold even the smallest piece."))
	case o.ContextFull() && !onlySuspected:
		r.giveUp(p, o, "Some records are too long for one prompt or for the worker's context, even alone.")
	case o.Thought && o.Err.Has(fault.TokensUsedUp) && r.readable > 0: // It has coped with other records.
		r.giveUp(p, o, "About some records, the worker thought until it had used up max_tokens.")
	case o.Err != nil && !o.Err.Has(fault.NoAnswer):
		r.giveUp(p, o, "")
		r.fail(o.Err)
	default:
		r.handleReply(p, o)
	}
}

// handleReply keeps what a reply says, and asks once more about the rest.
func (r *run) handleReply(p Piece, o work.Outcome) {
	var reading Reading
	if o.Err == nil {
		reading = r.m.Kind.Parse(p, o.Reply)
	}
	r.consecutiveFailures = 0
	r.outcome.Note("%s", reading.Note)
	r.outcome.NoteWarnings(o.Reply)
	if o.Unfinished() {
		r.outcome.Note("An answer was cut, and a smaller piece would not help. Raise max_tokens.")
	} else {
		r.answered++
		r.probing = false
		r.largestOK = max(r.largestOK, r.m.Set.Size(p.IDs))
	}
	if reading.Slipped && len(p.IDs) > 1 {
		r.queue(p, slices.Collect(slices.Chunk(p.IDs, 1))...)
		return
	}
	r.countReadable(reading, o)
	if reading.Damaged && !p.IsRetry && !o.Unfinished() {
		if r.isTrusted(o) {
			r.rejected = append(r.rejected, reading.Verdicts...)
		}
		r.retryDamaged(p, reading)
		return
	}

	left := r.keep(p, reading.Verdicts, o)
	switch {
	case len(left) == 0:
		r.done++
	case !p.IsRetry:
		p.IsRetry = true
		r.queue(p, left)
	default:
		r.giveUp(p, work.Outcome{}, "Asked twice, the worker gave no readable answer for some records.")
	}
}

// isTrusted reports whether a reply may serve a later result. Any other goes only into this one, with its note.
func (r *run) isTrusted(o work.Outcome) bool {
	return !o.PromptTruncated && (r.m.PerRecord || slices.Contains(plainEnds, o.Finish))
}

// keep stores the verdicts of a reply, and returns the records of p that have none.
func (r *run) keep(p Piece, verdicts []Verdict, o work.Outcome) (left records.Piece) {
	if verdicts == nil {
		return p.IDs
	}
	for _, v := range verdicts {
		r.m.Kind.Store(v)
	}
	if o.Unfinished() && r.m.KeepsCut {
		r.outcome.Finish = o.Finish
	}
	if r.isTrusted(o) {
		r.journal.add(r.m, verdicts, r.runner.Spent())
	}
	if !r.m.PerRecord {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.IDs), func(id int32) bool {
		return slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.First == id })
	})
}

// countReadable stops a map whose worker is never understood, before all of it has been paid for twice.
func (r *run) countReadable(reading Reading, o work.Outcome) {
	if reading.Verdicts != nil {
		r.readable++
		return
	}
	r.unreadable++
	if r.firstUnreadable == "" || r.unreadable == 1 {
		r.firstUnreadable = o.Text
	}
	if r.readable > 0 || r.unreadable < maxUnreadable {
		return
	}
	r.stopped = true
	r.fail(r.errUnreadable())
}

func (r *run) errUnreadable() *fault.Error {
	const text = "None of the worker's %d replies could be read as a result. One was %s."
	return fault.New(cmp.Or(r.m.Unreadable, cause.Unreadable), text, r.unreadable, fault.Quote(r.firstUnreadable))
}

// retryDamaged asks for a damaged text again, in halves if it has a good place to cut.
func (r *run) retryDamaged(p Piece, reading Reading) {
	p.IsRetry = true
	mayStartHalf := func(id int32) bool { return r.m.Set.Records[id].Boundary <= reading.WorstCut }
	if slices.ContainsFunc(p.IDs[1:], mayStartHalf) {
		r.queueHalves(p)
	} else {
		r.queue(p, p.IDs)
	}
}

// handleFiltered narrows a piece down to what a content filter objects to.
func (r *run) handleFiltered(p Piece, o work.Outcome) {
	r.filtered++
	switch {
	case r.filtered >= maxFiltered && r.answered == 0:
		r.giveUp(p, o, "")
		r.fail(fault.New(fault.Filtered, "The provider's content filter refused all of %d requests.", maxFiltered))
		r.stopped = true
	case len(p.IDs) > 1:
		r.queueHalves(p)
	default:
		r.giveUp(p, o, "The provider's content filter refused some records.")
	}
}

// giveUp ends the work on a piece, and notes why. The start of an answer was paid for, and goes into the result.
func (r *run) giveUp(p Piece, o work.Outcome, why string) {
	r.done++
	if why != "" && p.Pass == 0 { // In a later pass, the records keep the verdicts that they have.
		r.outcome.Note("%s They are in missed, which you can pass as files.", why)
	}
	if r.m.KeepsCut && !o.PromptTruncated && strings.TrimSpace(o.Text) != "" {
		v := p.Verdict(strings.TrimSpace(o.Text))
		v.Partial = true
		r.m.Kind.Store(v)
		r.outcome.Note("For some missed lines, content has the start of an answer.")
	}
}
