package mapper

// The end of a run.

import (
	"context"
	"slices"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// finish has the kind make the result of a run, whose first pass had so many pieces.
func (r *run) finish(ctx context.Context, pieces int) Result {
	m := r.m
	if m.reused > 0 {
		r.outcome.Note("Reused from an earlier call, and not paid for again: %d results.", m.reused)
	}
	r.noteSample()
	ask := func(ctx context.Context, t work.Task) work.Outcome {
		return r.request(ctx, t.Size(), r.maxTokens, func() work.Task { return t })()
	}
	result := m.Kind.Finish(ctx, Ending{r.outcome, r.rejected, r.runner, ask, r.pieceSize})
	if result.Restored != nil {
		r.journal.add(m, result.Restored, r.runner.Spent())
	}
	sameFile := func(a, b records.Source) bool { return a.Name == b.Name }
	result.Files = len(slices.CompactFunc(slices.Clone(m.Set.Sources), sameFile))
	result.Pieces = pieces
	for _, warning := range result.Warnings() {
		result.Note("%s", warning)
	}
	if result.Whole() && len(m.Set.Records) == 0 {
		result.Note("The files have no records to judge, so the worker was not asked.")
	}
	return result
}

// errNoResult explains a map in which no request failed, and yet no record got a verdict.
func (r *run) errNoResult() *fault.Error {
	switch {
	case r.unreadable > 0:
		return r.errUnreadable()
	case r.filtered > 0:
		return fault.New(fault.Filtered, "The provider's content filter refused every record.")
	}
	return fault.New(fault.ContextFull, "Every record is too long for one prompt, or for the worker.")
}

// noteSample says what the whole would cost, before anyone pays for it.
func (r *run) noteSample() {
	total := r.m.Set.Total
	drawn := min(r.m.Spec.Records.Sample, total)
	if drawn == 0 {
		return
	}
	r.outcome.Note("This is a sample of %d of the %d records.", drawn, total)
	spent := r.runner.Spent()
	if r.m.reused > 0 {
		spent += r.journal.earlierTokens
	}
	isKnown := r.m.reused == 0 || r.journal.earlierTokens > 0 // Release 2.0.0 kept no tokens in its journals.
	if isKnown && r.outcome.Err == nil {
		r.outcome.Note("All of them would take about %.0f tokens.", float64(spent)*float64(total)/float64(drawn))
	}
}
