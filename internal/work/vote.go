package work

// samples: drawing answers until one of them has clearly won.

import (
	"cmp"
	"context"
	"slices"

	"thinking-agent-mcp/internal/answer"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/schema"
)

// winningLead settles a vote. A model that is right four times in five then
// needs four or five samples, and is almost as accurate as with sixteen.
const winningLead = 3

type Vote struct {
	Answer  string
	Decided bool
	Samples int
	Tally   []Count // Most votes first.
}

type Count struct {
	Answer string
	Votes  int

	key   string // What the answers counted here have in common.
	first int    // The first sample that gave it.
}

// A sample is one answer and, unless its key is empty, its vote.
type sample struct {
	Outcome
	answer, key string
}

// voted gets the answer that most samples agree on.
func (c *Call) voted(ctx context.Context, t Task) Outcome {
	if t.Samples <= 1 {
		return c.structured(ctx, t)
	}
	var samples []sample // Those still running are blank.
	done, failed, hopeless := 0, 0, false
	schedule(t.Samples, func() *errand {
		if !t.inner {
			c.Progress.setStage("%d of up to %d samples", done, t.Samples)
		}
		allFailed := done > 0 && failed == done
		if hopeless || allFailed || len(samples)-done >= toSettle(tally(samples), t.Samples-done) {
			return nil
		}
		i, draw := len(samples), t
		samples, draw.inner = append(samples, sample{}), true
		if t.Seed != nil {
			seed := *t.Seed + int64(i)
			draw.Seed = &seed
		}
		return &errand{
			run: func() Outcome { return c.structured(ctx, draw) },
			done: func(o Outcome) {
				samples[i] = newSample(o, t.JSONSchema != "")
				if done++; o.Fault != nil {
					failed++
					hopeless = hopeless || ctx.Err() != nil || endsTheDrawing(o.Fault)
				}
			},
		}
	})
	return elect(samples, t.Temperature)
}

func endsTheDrawing(f *fault.Fault) bool { return f.Cause.Lasting() || f.Cause == fault.RateLimited }

func newSample(o Outcome, isJSON bool) sample {
	switch {
	case o.Fault != nil:
		return sample{Outcome: o}
	case isJSON:
		return sample{o, o.Text, schema.Key(o.Text)}
	}
	stated := answer.Find(o.Text, o.Cut())
	return sample{o, stated, answer.Key(stated)}
}

// toSettle returns the fewest further votes that could settle the matter, when
// left samples are still to come in. That is how many run side by side, so
// none is ever started in vain.
func toSettle(counts []Count, left int) int {
	ahead := lead(counts)
	if ahead > left {
		return 0
	}
	return min(winningLead-ahead, (left-ahead)/2+1, left)
}

func lead(counts []Count) int {
	switch len(counts) {
	case 0:
		return 0
	case 1:
		return counts[0].Votes
	}
	return counts[0].Votes - counts[1].Votes
}

func tally(samples []sample) (counts []Count) {
	for i, s := range samples {
		if same := slices.IndexFunc(counts, func(c Count) bool { return c.key == s.key }); same >= 0 {
			counts[same].Votes++
		} else if s.key != "" {
			counts = append(counts, Count{s.answer, 1, s.key, i})
		}
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return b.Votes - a.Votes })
	return counts
}

// elect makes the outcome: a winning sample or, without a vote, the longest.
func elect(samples []sample, temperature float64) Outcome {
	counts, chosen := tally(samples), 0
	for i, s := range samples {
		if len(s.Text) > len(samples[chosen].Text) {
			chosen = i
		}
	}
	if counts != nil {
		chosen = counts[0].first
	}
	o := samples[chosen].Outcome
	var worst *fault.Fault
	failed, silent := 0, 0
	for i, s := range samples {
		if i != chosen {
			o.absorb(s.Outcome)
		}
		if s.Fault != nil {
			if failed++; worst == nil || endsTheDrawing(s.Fault) {
				worst = s.Fault
			}
		} else if s.key == "" {
			silent++
		}
	}
	if counts == nil {
		o.Fault = cmp.Or(worst, fault.New(fault.NoVotes, "None of %d samples ended with an ANSWER line.", len(samples)))
		return o
	}

	o.Vote = &Vote{counts[0].Answer, lead(counts) > 0, len(samples), counts}
	if failed > 0 {
		o.Note("%d of %d samples failed and cast no vote. %s", failed, len(samples), worst.Text)
	}
	if silent > 0 {
		o.Note("%d of %d samples had no ANSWER line and cast no vote.", silent, len(samples))
	}
	if temperature < 0.3 {
		o.Note("Below temperature 0.3 samples are nearly alike, so their agreement means little.")
	}
	return o
}
