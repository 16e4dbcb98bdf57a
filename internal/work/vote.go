package work

// samples: drawing answers until one of them has clearly won.

import (
	"cmp"
	"context"
	"slices"

	"thinking-agent-mcp/internal/answer"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/schema"
	"thinking-agent-mcp/internal/wire"
)

// winningLead settles a vote. A model that is right four times in five then
// needs four or five samples, and is almost as accurate as with sixteen.
const winningLead = 3

// A Vote is what the samples came to, as results show it.
type Vote struct {
	Answer  string  `json:"answer"`
	Decided bool    `json:"decided"`
	Samples int     `json:"samples"`
	Tally   []Count `json:"tally"` // Most votes first.
}

// A Count is the votes for one answer.
type Count struct {
	Answer string `json:"answer"`
	Votes  int    `json:"count"`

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
	var done, failed int
	hopeless := false
	Schedule(t.Samples, func() *Errand {
		if !t.inner {
			c.Progress.SetStage("%d of up to %d samples", done, t.Samples)
		}
		allFailed := done > 0 && failed == done
		running := len(samples) - done
		if hopeless || allFailed || running >= toSettle(tally(samples), t.Samples-done) {
			return nil
		}
		i := len(samples)
		samples = append(samples, sample{})
		draw := t
		draw.inner = true
		draw.Given.Seed = advance(t.Given.Seed, i)
		draw.Preset.Seed = advance(t.Preset.Seed, i)
		return &Errand{
			Run: func() Outcome { return c.structured(ctx, draw) },
			Done: func(o Outcome) {
				samples[i] = newSample(o, t.JSONSchema != "")
				done++
				if o.Fault != nil {
					failed++
					hopeless = hopeless || ctx.Err() != nil || endsTheDrawing(o.Fault)
				}
			},
		}
	})
	o := elect(samples)
	if o.Vote != nil && *t.Sampling().Temperature < 0.3 {
		o.Note("Below temperature 0.3 samples are nearly alike, so their agreement means little.")
	}
	return o
}

// advance gives each sample a seed of its own, or they would all be the same.
func advance(seed *int64, by int) *int64 {
	if seed == nil {
		return nil
	}
	next := *seed + int64(by)
	return &next
}

func endsTheDrawing(f *fault.Fault) bool { return f.Cause.Lasting() || f.Cause == fault.RateLimited }

func newSample(o Outcome, isJSON bool) sample {
	if o.Fault != nil {
		return sample{Outcome: o}
	}
	if !isJSON {
		stated := answer.Find(o.Text, o.Unfinished())
		return sample{o, stated, answer.Key(stated)}
	}
	stated := o.Text
	if member := wire.Members([]byte(stated))["answer"]; member != nil {
		stated = string(member) // The reasoning beside it is never twice the same.
	}
	return sample{o, stated, schema.Key(stated)}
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
		same := slices.IndexFunc(counts, func(c Count) bool { return c.key == s.key })
		if same >= 0 {
			counts[same].Votes++
		} else if s.key != "" {
			counts = append(counts, Count{Answer: fault.Shorten(s.answer, 200), Votes: 1, key: s.key, first: i})
		}
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return b.Votes - a.Votes })
	return counts
}

// elect makes the outcome: a winning sample or, without a vote, the longest.
func elect(samples []sample) Outcome {
	counts := tally(samples)
	chosen := 0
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
	var failed, silent int
	for i, s := range samples {
		if i != chosen {
			o.Absorb(s.Outcome)
		}
		if s.Fault == nil && s.key == "" {
			silent++
		}
		if s.Fault == nil {
			continue
		}
		failed++
		if worst == nil || endsTheDrawing(s.Fault) {
			worst = s.Fault
		}
		if s.Fault.Cause == fault.Cancelled || s.Fault.Cause == fault.OverBudget {
			o.Fault = s.Fault // The call was stopped, and must not pass for whole.
		}
	}
	if counts == nil {
		o.Fault = cmp.Or(worst, fault.New(fault.NoVotes, "None of %d samples ended with an ANSWER line.", len(samples)))
		return o
	}

	o.Vote = &Vote{fault.Shorten(samples[chosen].answer, 1000), lead(counts) > 0, len(samples), counts}
	if failed > 0 {
		o.Note("%d of %d samples failed and cast no vote. %s", failed, len(samples), worst.Text)
	}
	if silent > 0 {
		o.Note("%d of %d samples had no ANSWER line and cast no vote.", silent, len(samples))
	}
	return o
}
