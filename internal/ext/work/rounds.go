package work

// max_rounds: getting the rest of an answer that was cut.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
)

// A continuation is an answer that is being completed, round by round.
type continuation struct {
	Outcome
	task          Task
	round         int
	prefillFailed bool     // So the model is asked to continue.
	stuck         bool     // More rounds would not help.
	lastSize      int      // Of what the last round added.
	doubtful      []string // The joins to look at.
}

// runRounds gets one answer, in as many rounds as it needs and may have.
func (r Runner) runRounds(ctx context.Context, t Task) Outcome {
	echo := r.Echo
	if t.nested || t.JSONSchema != "" || t.Brief { // The text will not be the result as it is.
		echo = nil
	}
	c := continuation{task: t}
	for c.round == 0 || c.round < t.MaxRounds && c.canContinue() {
		c.round++
		if t.MaxRounds > 1 && !t.nested {
			r.Progress.SetStage("round %d of %d", c.round, t.MaxRounds)
		}
		if c.round == 1 {
			c.Reply = r.Ask(ctx, t.Request, echo)
			c.lastSize = len(c.Text)
			continue
		}
		added := c.nextRound(ctx, r)
		if echo != nil {
			echo(added)
		}
	}
	if t.MaxRounds > 1 {
		c.Rounds = c.round
	}
	if c.doubtful != nil {
		c.Note("The model did not pick up cleanly where it was cut, "+
			"so words may be doubled, missing or run together between %s.", strings.Join(c.doubtful, "; "))
	}
	c.CheckEmpty()
	if c.Err == nil && c.Cut() && !c.stuck {
		c.Note("The answer was cut by max_tokens or a full context. %s", cause.CutAdvice)
	}
	return c.Outcome
}

func (c *continuation) canContinue() bool {
	if c.Err != nil {
		return c.lastSize > 0 && c.Err.Cause.Temporary()
	}
	return c.lastSize > 0 && c.Cut()
}

// nextRound runs one more round, and returns what that added.
func (c *continuation) nextRound(ctx context.Context, r Runner) string {
	req := c.task.Request
	req.Optional = nil // A response_format would force each part to be a whole JSON value.
	var part chat.Reply
	var j join
	var question string
	prefilled, supported := r.prefill(req, c.Text)
	if supported && !c.prefillFailed {
		part = r.Ask(ctx, prefilled, nil)
		c.AddCost(part)
		j = joinPrefilled(c.Text, part.Gap, part.Text)
		ignored := part.PromptTokens > 0 && part.PromptTokens == c.PromptTokens
		c.prefillFailed = part.Refused() || ignored || j.restarted
	}
	if !supported || c.prefillFailed {
		lead := chooseLead(c.Text, c.lastSize/2)
		question = continuePrompt(lead)
		req.Messages = append(slices.Clip(req.Messages), message("assistant", c.Text), message("user", question))
		part = r.Ask(ctx, req, nil)
		c.AddCost(part)
		j = joinRepeated(c.Text, lead, part.Text)
	}

	const fix = " It cannot continue an answer, so raise max_tokens."
	switch {
	case 0 < part.PromptTokens && part.PromptTokens < c.PromptTokens:
		c.PromptTruncated = true
		return c.giveUp("The answer is unfinished: round %d was dropped, as the context had overflowed.", c.round)
	case part.Err == nil && j.restarted:
		return c.giveUp("The answer is unfinished: this model started again in round %d."+fix, c.round)
	case part.Err == nil && j.added == "":
		return c.giveUp("The answer may be unfinished: the model added nothing in round %d."+fix, c.round)
	}
	if c.Err != nil {
		c.Note("The answer broke off and was resumed; usage may lack the broken part.")
	}
	if j.doubtful && j.added != "" {
		line := 1 + strings.Count(c.Text, "\n")
		c.doubtful = append(c.doubtful, fmt.Sprintf("rounds %d and %d (line %d)", c.round-1, c.round, line))
	}
	c.Text += j.added
	c.lastSize = len(j.added)
	c.Finish = part.Finish
	c.Err = part.Err
	c.PromptTruncated = c.PromptTruncated || part.PromptTruncated
	c.PromptTokens = max(c.PromptTokens, part.PromptTokens-int64(len(question))) // The next question may be shorter.
	if len(c.Text) > chat.MaxAnswer {
		c.Err = chat.TooLarge()
	}
	return j.added
}

// giveUp ends the rounds. The answer stays as it was: cut, or broken off.
func (c *continuation) giveUp(format string, args ...any) (added string) {
	c.stuck = true
	c.lastSize = 0
	c.Note(format, args...)
	return ""
}
