package main

// One turn: the model replies, its tool calls are run, and so on until it answers.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const maxToolRounds = 20

// A turn is the record of one question. Transcripts and results both save it.
type turn struct {
	Question string  `json:"question"`
	Steps    []step  `json:"steps"`
	Error    string  `json:"error,omitempty"` // A request failed, or the turn was cancelled.
	Seconds  float64 `json:"seconds"`
	Thinker  tokens  `json:"thinker_tokens"`
	Worker   tokens  `json:"worker_tokens"`
}

// A step is one reply of the thinking model, and the calls that it made.
type step struct {
	Thinking string `json:"thinking,omitempty"`
	Text     string `json:"text,omitempty"`
	Finish   string `json:"finish_reason,omitempty"`
	Calls    []call `json:"calls,omitempty"`
}

// An observer is told of a turn as it happens. The zero observer is blind.
type observer struct {
	onStream func(thinking, text string)
	onCall   func(n int, event, detail string)
}

func (o observer) stream(thinking, text string) {
	if o.onStream != nil {
		o.onStream(thinking, text)
	}
}

func (o observer) call(n int, event, detail string) {
	if o.onCall != nil {
		o.onCall(n, event, detail)
	}
}

// A conversation is what the thinking model remembers.
type conversation struct {
	lab     *lab
	tools   []tool
	history []message
}

func (l *lab) newConversation(withTools bool) *conversation {
	c := &conversation{lab: l}
	if withTools {
		c.tools = l.server.tools
		if l.server.instructions != "" {
			c.history = []message{{Role: "system", Content: l.server.instructions}}
		}
	}
	return c
}

// take runs one turn. One that fails is left out of the history, so that
// whatever the provider objected to is not sent again with the next.
func (c *conversation) take(ctx context.Context, question string, show observer) (t turn) {
	t.Question = question
	defer func(began time.Time) { t.Seconds = time.Since(began).Round(time.Millisecond).Seconds() }(time.Now())
	messages := append(slices.Clip(c.history), message{Role: "user", Content: question})
	for round, calls := 0, 0; ; round++ {
		last := round == maxToolRounds
		r, err := c.lab.thinker.ask(ctx, messages, c.tools, last, show)
		t.Thinker.add(r.usage)
		t.Steps = append(t.Steps, step{Thinking: r.thinking, Text: r.text, Finish: r.finish})
		if r.calls == nil && c.tools != nil {
			r.calls = writtenCalls(r.text)
		}
		said := message{Role: "assistant", Content: r.text, ToolCalls: r.calls}
		if c.tools != nil && r.wantsThinkingBack {
			said.Thinking = r.thinking
		}
		switch {
		case err != nil && ctx.Err() != nil:
			t.Error = "cancelled"
			return t
		case err != nil:
			t.Error = err.Error()
			return t
		case r.calls == nil || last:
			if r.calls != nil {
				t.Steps[round].Finish = "tool_round_limit"
			}
			said.Content, said.ToolCalls = cmp.Or(r.text, "(no answer)"), nil
			c.history = append(messages, said)
			return t
		}

		done := make([]call, len(r.calls))
		var running sync.WaitGroup
		for i, asked := range r.calls {
			show.call(calls+i+1, asked.Function.Name, asked.Function.Arguments)
			running.Go(func() { done[i] = c.lab.callTool(ctx, asked.Function, calls+i+1, show) })
		}
		running.Wait()
		t.Steps[round].Calls, calls = done, calls+len(done)

		messages = append(messages, said)
		for i, call := range done {
			if !isObject(call.Arguments) {
				r.calls[i].Function.Arguments = "{}" // Providers parse the history, and would refuse it.
			}
			r.calls[i].Function.Name = cmp.Or(call.Tool, "unnamed")
			t.Worker.add(call.parsed().Usage)
			messages = append(messages, message{Role: "tool", ToolCallID: r.calls[i].ID, Content: call.Result})
		}
	}
}

// summary is a turn's closing line.
func (t turn) summary() string {
	line := fmt.Sprintf("%.1f s; thinking model %v; worker %v", t.Seconds, t.Thinker, t.Worker)
	switch t.Steps[len(t.Steps)-1].Finish {
	case "length":
		line += "; cut by the output limit"
	case "tool_round_limit":
		line += fmt.Sprintf("; stopped after %d rounds of tool calls", maxToolRounds)
	}
	return line
}
