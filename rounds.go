package main

// max_rounds: continuing an answer that was cut.

import (
	"context"
	"slices"
	"strings"
)

// continued gets one answer, in as many rounds as it needs and may have.
func (a *agent) continued(ctx context.Context, t task, w watcher) result {
	if t.maxRounds > 1 {
		w.stage("round 1 of %d", t.maxRounds)
	}
	r := a.provider.complete(ctx, t.chatRequest, w.text)

	req := t.chatRequest
	req.format = nil // It would force each part to be a whole JSON value.
	round := int64(1)
	for added := r.Content; added != "" && wasCut(r) && round < t.maxRounds; {
		round++
		w.stage("round %d of %d", round, t.maxRounds)
		req.messages = append(slices.Clip(t.messages), message{"assistant", r.Content}, message{"user", goOnPrompt(r.Content, len(added)/2)})
		part := a.provider.complete(ctx, req, w.inner().text)
		var ambiguous bool
		added, ambiguous = fresh(r.Content, part.Content)
		w.show(added)

		part.absorb(r)
		part.Content = r.Content + added
		for _, line := range r.Notes {
			part.note("%s", line)
		}
		if r.failure != nil {
			part.note("The answer broke off and was resumed; usage may lack the broken part.")
		}
		if ambiguous {
			part.note("The text repeats itself where two rounds meet. All of it was kept, so a piece may be doubled.")
		}
		if added == "" && part.failure == nil {
			part.note("The last round added nothing, so the answer may be unfinished.")
		}
		if r = part; len(r.Content) > maxAnswer {
			r.failure = answerTooLarge()
		}
	}
	if t.maxRounds > 1 {
		r.Rounds = round
	}
	if r.failure == nil && strings.TrimSpace(r.Content) == "" {
		r.failure = emptyAnswer(r)
	}
	return r
}

func wasCut(r result) bool {
	if r.failure != nil {
		return r.transient
	}
	return r.FinishReason == "length"
}
