package work

// combine: merging a map's answers into one.

import (
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// combine merges answers into one, in as many levels as the size of a piece demands.
func (r *mapping) combine(ctx context.Context, answers []string) {
	for level, merged := 1, false; !merged || len(answers) > 1; level++ {
		groups := group(answers, r.PieceSize)
		next := 0
		schedule(r.call.Chat.Width(), func() *errand {
			r.call.Progress.setStage("%d of %[1]d pieces, combining at level %d", r.Pieces, level)
			if next == len(groups) || r.Fault != nil || next > 0 && len(groups[next]) == 1 { // The last may be left over.
				return nil
			}
			parts := &groups[next]
			next++
			t := r.task(block("Answers to "+fault.Quote(r.Input)+", each on a part of the input", strings.Join(*parts, "\n\n")), r.Combine)
			return &errand{
				run: func() Outcome { return r.call.continued(ctx, t) },
				done: func(o Outcome) {
					r.absorb(o)
					switch {
					case (o.Overfull || o.Fault.Has(fault.ContextFull)) && len(*parts) > 2:
						r.PieceSize = min(r.PieceSize, len(strings.Join(*parts, ""))/2)
					case o.Fault != nil:
						r.fail(o.Fault)
					default:
						*parts, merged = []string{strings.TrimSpace(o.Text)}, true
						r.noteFlaws(o)
					}
				},
			}
		})
		if answers = slices.Concat(groups...); r.Fault != nil {
			r.Note("The answers could not be combined, so content has them one by one.")
			return
		}
	}
	r.Text = answers[0]
}

func (r *mapping) noteFlaws(combined Outcome) {
	if combined.Cut() {
		r.Finish = combined.Finish
		r.Note("An answer was cut while combining. Raise max_tokens.")
	}
	if combined.Overfull {
		r.Note("Two answers together may have overfilled the worker's context while combining. Ask for shorter ones.")
	}
}

// group packs answers into groups of size bytes, but of at least two, so that each level has fewer.
func group(answers []string, size int) (groups [][]string) {
	room := 0
	for _, a := range answers {
		if last := len(groups) - 1; last < 0 || len(a) > room && len(groups[last]) > 1 {
			groups, room = append(groups, nil), size
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], a)
		room -= len(a)
	}
	return groups
}
