package mapper

// combine: merging the answers into one.

import (
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// combine merges answers into one, in as many levels as the size of a piece demands.
// If that fails, it sets the error of the result.
func (r *run) combine(ctx context.Context, answers []string) string {
	heading := "Answers to " + fault.Quote(r.m.spec.Task.Input) + ", each on a part of the input"
	merged := false
	for level := 1; !merged || len(answers) > 1; level++ {
		r.runner.Progress.SetStage("%d of %[1]d pieces, combining at level %d", r.result.Pieces, level)
		groups := group(answers, r.pieceSize)
		next := 0
		work.Schedule(r.concurrency(), func() *work.Unit {
			if next == len(groups) || r.result.Err != nil {
				return nil
			}
			parts := &groups[next]
			if next > 0 && len(*parts) == 1 { // The last is left over, for the next level.
				return nil
			}
			next++
			t := r.m.spec.Task
			t.Material = fence.Block(heading, strings.Join(*parts, "\n\n"))
			t.Input = r.m.spec.Combine
			return &work.Unit{
				Run: r.request(ctx, t.Size(), r.maxTokens, func() work.Task { return t }),
				Done: func(o work.Outcome) {
					r.result.AddCost(o.Reply)
					switch {
					case o.ContextFull() && len(*parts) > 2:
						r.pieceSize = min(r.pieceSize, len(strings.Join(*parts, ""))/2)
					case o.Err != nil:
						r.fail(o.Err)
					default:
						*parts = []string{strings.TrimSpace(o.Text)}
						merged = true
						r.noteCombined(o)
					}
				},
			}
		})
		if r.result.Err != nil {
			r.result.Note("The answers could not be combined, so content has them one by one.")
			return ""
		}
		answers = slices.Concat(groups...)
	}
	return answers[0]
}

func (r *run) noteCombined(combined work.Outcome) {
	r.noteWarnings(combined)
	if combined.Unfinished() {
		r.result.Finish = combined.Finish
		r.result.Note("An answer was cut while combining. Raise max_tokens.")
	}
}

// group packs answers into groups of size bytes, but of at least two, so that each level has fewer.
func group(answers []string, size int) (groups [][]string) {
	room := 0
	for _, a := range answers {
		last := len(groups) - 1
		if last < 0 || len(a) > room && len(groups[last]) > 1 {
			groups = append(groups, nil)
			last++
			room = size
		}
		groups[last] = append(groups[last], a)
		room -= len(a)
	}
	return groups
}
