package work

// samples: drawing answers until one of them has clearly won.

import (
	"cmp"
	"context"
	"slices"

	"thinking-agent-mcp/internal/ext/answer"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/schema"
	"thinking-agent-mcp/internal/fault"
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

// vote gets the answer that most samples agree on.
func (r Runner) vote(ctx context.Context, t Task) Outcome {
	if t.Samples <= 1 {
		return r.runJSON(ctx, t)
	}
	var samples []sample // Those still running are blank.
	var done, failed int
	stopped := false
	Schedule(t.Samples, func() *Unit {
		if !t.nested {
			r.Progress.SetStage("%d of up to %d samples", done, t.Samples)
		}
		allFailed := done > 0 && failed == done
		running := len(samples) - done
		if stopped || allFailed || running >= votesNeeded(tally(samples), t.Samples-done) {
			return nil
		}
		i := len(samples)
		samples = append(samples, sample{})
		draw := t
		draw.nested = true
		draw.Explicit.Seed = offsetSeed(t.Explicit.Seed, i)
		draw.Defaults.Seed = offsetSeed(t.Defaults.Seed, i)
		return &Unit{
			Run: func() Outcome { return r.runJSON(ctx, draw) },
			Done: func(o Outcome) {
				samples[i] = t.newSample(o)
				done++
				if o.Err != nil {
					failed++
					stopped = stopped || ctx.Err() != nil || stopsVoting(o.Err)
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

// offsetSeed gives each sample a seed of its own, or they would all be the same.
func offsetSeed(seed *int64, by int) *int64 {
	if seed == nil {
		return nil
	}
	next := *seed + int64(by)
	return &next
}

func stopsVoting(err *fault.Error) bool {
	return err.Cause.Permanent() || err.Cause == fault.RateLimited
}

func (t *Task) newSample(o Outcome) sample {
	if o.Err != nil {
		return sample{Outcome: o}
	}
	if t.JSONSchema == "" {
		c := answer.Find(o.Text, o.Unfinished())
		if t.lacksFact(o.Text, c) {
			c.Answer = answer.Unknown // No two samples say in the same words what is missing.
		}
		return sample{o, c.Answer, answer.Key(c.Answer)}
	}
	stated := o.Text
	if member := wire.Members([]byte(stated))["answer"]; member != nil {
		stated = string(member) // The reasoning beside it is never twice the same.
	}
	return sample{o, stated, schema.Key(stated)}
}

// votesNeeded returns the fewest further votes that could decide the vote, when
// left samples are still to come in. That is how many run side by side, so
// none is ever wasted.
func votesNeeded(counts []Count, left int) int {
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
	var worst *fault.Error
	var failed, unanswered int
	for i, s := range samples {
		if i != chosen {
			o.AddCost(s.Reply)
		}
		if s.Err == nil && s.key == "" {
			unanswered++
		}
		if s.Err == nil {
			continue
		}
		failed++
		if worst == nil || stopsVoting(s.Err) {
			worst = s.Err
		}
		if s.Err.Cause == cause.Cancelled || s.Err.Cause == fault.OverBudget {
			o.Err = s.Err // The call was stopped, and must not pass for whole.
		}
	}
	if counts == nil {
		o.Err = cmp.Or(worst, fault.New(cause.NoVotes, "None of %d samples ended with an ANSWER line.", len(samples)))
		return o
	}

	o.Vote = &Vote{fault.Shorten(samples[chosen].answer, 1000), lead(counts) > 0, len(samples), counts}
	if !o.Vote.Decided {
		o.Note("The vote is a tie, and content is only one side of it.")
	}
	if failed > 0 {
		o.Note("%d of %d samples failed and cast no vote. %s", failed, len(samples), worst.Text)
	}
	if unanswered > 0 {
		o.Note("%d of %d samples had no ANSWER line and cast no vote.", unanswered, len(samples))
	}
	return o
}
