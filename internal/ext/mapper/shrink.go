package mapper

// Finding a size of piece that the worker can hold.

import (
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// shrink queues a piece again in a form that the worker may be able to hold, and has
// later pieces asked so too. It reports whether there was such a form.
func (r *run) shrink(p Piece, o work.Outcome, maxTokens int) bool {
	if o.ContextFull() && len(p.IDs) == 1 && p.Trims < r.m.Trims {
		p.Trims++
		r.queue(p, p.IDs)
		return true
	}
	size := r.m.Set.Size(p.IDs)
	// vLLM counts max_tokens against the context, and there the default may be the larger part.
	refusedAsTooLong := o.Err.Has(fault.ContextFull) && !o.PromptTruncated
	lower := refusedAsTooLong && r.m.Spec.Task.Explicit.MaxTokens == nil &&
		r.largestOK < size && size/chat.BytesPerToken < maxTokens && maxTokens > minMaxTokens
	if lower {
		r.wasLowered = true
		r.maxTokens = min(r.maxTokens, maxTokens/2)
		r.outcome.Note("The default of max_tokens was lowered, as the worker's context may count it too.")
	}
	smallest := r.m.Set.IsSmallest(p.IDs)
	switch {
	case smallest && lower:
		r.queue(p, p.IDs)
		return true
	case smallest:
		r.countDeadEnd(o, size)
		return false
	}

	r.queueHalves(p)
	r.probing = true
	// A little over half, as pieces end where records do. One odd piece must not
	// shrink the rest far below what has worked.
	r.pieceSize = min(r.pieceSize, max(size*11/20, r.largestOK/2))
	if o.ContextFull() { // A local model can take minutes to read each of the others that are as large.
		tooLarge := max(size*3/4, r.largestOK, r.pieceSize)
		r.cancelRunning(func(other *Piece) bool { return r.m.Set.Size(other.IDs) > tooLarge })
	}
	return true
}

// mayRaise reports whether thinking used up the default of max_tokens, and that can go higher.
// A smaller piece would not help, since a model thinks as long about little.
func (r *run) mayRaise(o work.Outcome, maxTokens int) bool {
	isDefault := r.m.Spec.Task.Explicit.MaxTokens == nil && !r.wasLowered && maxTokens < maxMaxTokens
	return isDefault && o.Thought && o.Err.Has(fault.TokensUsedUp)
}

// wasRaisedTooFar reports whether the provider may have refused a request for the max_tokens that the map raised.
func (r *run) wasRaisedTooFar(o work.Outcome, maxTokens int) bool {
	return o.Refused() && maxTokens > max(r.mostTaken, *r.m.Spec.Task.Defaults.MaxTokens)
}

// countDeadEnd counts a piece that cannot be made smaller, and gives up halving if most end so.
func (r *run) countDeadEnd(o work.Outcome, size int) {
	if o.ContextFull() && size > records.MinPiece {
		return // One long record says nothing about the others.
	}
	r.deadEnds++
	if r.deadEnds >= minDeadEnds && r.deadEnds > r.answered {
		r.halvingIsFutile = true
		r.probing = false
		r.pieceSize = r.m.Spec.PieceSize
		r.outcome.Note("Smaller pieces did not help, so halving was stopped. If answers are cut, raise max_tokens " +
			"or ask for shorter ones. If the context is full, lower max_tokens or shorten input_text.")
	}
}
