package search

// combine: merging the answers into one.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// combine merges answers into one, in as many levels as the size of a piece demands.
// It adds the cost to total and, if it fails, the error.
func (a *answers) combine(ctx context.Context, e mapper.Ending, texts []string, total *work.Outcome) string {
	heading := "Answers to " + fault.Quote(a.Spec.Task.Input) + ", each on a part of the input"
	size := e.PieceSize
	merged := false
	for level := 1; !merged || len(texts) > 1; level++ {
		e.Runner.Progress.SetStage("combining %d answers, at level %d", len(texts), level)
		groups := group(texts, size)
		next := 0
		work.Schedule(e.Runner.Config().Concurrency, func() *work.Unit {
			if next == len(groups) || total.Err != nil {
				return nil
			}
			parts := &groups[next]
			if next > 0 && len(*parts) == 1 { // The last is left over, for the next level.
				return nil
			}
			next++
			t := a.Spec.Task
			t.Material = fence.Block(heading, strings.Join(*parts, "\n\n"))
			t.Input = a.Spec.Combine
			return &work.Unit{
				Run: func() work.Outcome { return e.Ask(ctx, t) },
				Done: func(o work.Outcome) {
					total.AddCost(o.Reply)
					switch {
					case o.ContextFull() && len(*parts) > 2:
						size = min(size, len(strings.Join(*parts, ""))/2)
					case o.Err != nil:
						total.Err = cmp.Or(total.Err, o.Err)
					default:
						*parts = []string{strings.TrimSpace(o.Text)}
						merged = true
						noteCombined(total, o)
					}
				},
			}
		})
		if total.Err != nil {
			total.Note("The answers could not be combined, so content has them one by one.")
			return ""
		}
		texts = slices.Concat(groups...)
	}
	return texts[0]
}

func noteCombined(total *work.Outcome, combined work.Outcome) {
	total.NoteWarnings(combined.Reply)
	if combined.Unfinished() {
		total.Finish = combined.Finish
		total.Note("An answer was cut while combining. Raise max_tokens.")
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
