package work

// max_rounds: getting the rest of an answer that was cut.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
)

// rounds is an answer on its way to being whole.
type rounds struct {
	Outcome
	task     Task
	n        int
	asking   bool     // The provider cannot write on, so the model is asked to.
	stuck    bool     // More rounds would not help.
	lastSize int      // Of what the last round added.
	doubtful []string // The seams to look at.
}

// continued gets one answer, in as many rounds as it needs and may have.
func (c *Call) continued(ctx context.Context, t Task) Outcome {
	echo := !t.inner && t.JSONSchema == ""
	r := rounds{task: t}
	for r.n == 0 || r.n < t.MaxRounds && r.unfinished() {
		r.n++
		if t.MaxRounds > 1 && !t.inner {
			c.Progress.SetStage("round %d of %d", r.n, t.MaxRounds)
		}
		if r.n == 1 {
			r.Outcome = c.complete(ctx, t.Request, echo)
			r.lastSize = len(r.Text)
			r.asking = !c.Chat.CanWriteOn()
			continue
		}
		added := r.goOn(ctx, c)
		if echo && c.Echo != nil {
			c.Echo(added)
		}
	}
	if t.MaxRounds > 1 {
		r.Rounds = r.n
	}
	if r.doubtful != nil {
		r.Note("The model did not pick up cleanly where it was cut. All the text was kept, "+
			"so words may be doubled, missing or run together between %s.", strings.Join(r.doubtful, "; "))
	}
	r.explainEmpty()
	if r.Fault == nil && r.Cut() && !r.stuck {
		r.Note("The answer was cut by max_tokens or a full context. " +
			"Raise max_tokens, or max_rounds to have it continued.")
	}
	return r.Outcome
}

func (r *rounds) unfinished() bool {
	if r.Fault != nil {
		return r.lastSize > 0 && r.Fault.Cause.Passing()
	}
	return r.lastSize > 0 && r.Cut()
}

// goOn runs one more round, and returns what that added.
func (r *rounds) goOn(ctx context.Context, c *Call) string {
	req := r.task.Request
	req.Schema = "" // It would force each part to be a whole JSON value.
	var part Outcome
	var j joint
	var question string
	if !r.asking {
		req.Prefix = r.Text
		part = c.complete(ctx, req, false)
		r.Absorb(part)
		j = afterWritingOn(r.Text, part.Text)
		unseen := part.PromptTokens > 0 && part.PromptTokens == r.PromptTokens
		r.asking = part.Refused() || unseen || j.restarted
	}
	if r.asking {
		req.Prefix = ""
		question = goOnPrompt(r.Text, r.lastSize/2)
		req.Messages = append(slices.Clip(req.Messages), message("assistant", r.Text), message("user", question))
		part = c.complete(ctx, req, false)
		r.Absorb(part)
		j = afterAsking(r.Text, part.Text)
	}

	const cure = " Call again with a higher max_tokens."
	switch {
	case 0 < part.PromptTokens && part.PromptTokens < r.PromptTokens:
		r.Overfull = true
		return r.giveUp("The answer is unfinished: round %d was dropped, as the context had lost the text so far.", r.n)
	case part.Fault == nil && j.restarted:
		return r.giveUp("The answer is unfinished: this model can't go on, and started again in round %d."+cure, r.n)
	case part.Fault == nil && j.added == "":
		return r.giveUp("The answer may be unfinished: this model can't go on, and round %d added nothing."+cure, r.n)
	}
	if r.Fault != nil {
		r.Note("The answer broke off and was resumed; usage may lack the broken part.")
	}
	if j.doubtful && j.added != "" {
		line := 1 + strings.Count(r.Text, "\n")
		r.doubtful = append(r.doubtful, fmt.Sprintf("rounds %d and %d (line %d)", r.n-1, r.n, line))
	}
	r.Text += j.added
	r.lastSize = len(j.added)
	r.Finish = part.Finish
	r.Fault = part.Fault
	r.Overfull = r.Overfull || part.Overfull
	r.PromptTokens = max(r.PromptTokens, part.PromptTokens-int64(len(question))) // The next question may be shorter.
	if len(r.Text) > chat.MaxAnswer {
		r.Fault = chat.TooLarge()
	}
	return j.added
}

// giveUp ends the rounds. The answer stays as it was: cut, or broken off.
func (r *rounds) giveUp(format string, args ...any) (added string) {
	r.stuck = true
	r.lastSize = 0
	r.Note(format, args...)
	return ""
}
