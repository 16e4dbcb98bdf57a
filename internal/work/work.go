// Package work gets answers from the worker model. Its features nest, each a
// plain function round the next:
//
//	plan → vote → JSON → rounds → one completion
//
// So they combine with no code for any combination.
package work

import (
	"context"

	"thinking-agent-mcp/internal/answer"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/wire"
)

// The limits on input, in bytes.
const (
	MaxPrompt = 16 << 20
	MaxInput  = 64 << 20 // All the prompts of a plan, or all the files of a map.
)

// A Call does the work of one tool call.
type Call struct {
	Chat     *chat.Caller
	Progress Progress
	Echo     func(string) // If set, gets the answer as it arrives, where that can be done.
}

// A Task is one fresh conversation with the worker.
type Task struct {
	chat.Request // But for its Messages, which are made from these four, in this order:
	System       string
	Context      string   // Shared by the tasks of a plan.
	Material     []string // Files and others' answers, each in its fence.
	Input        string

	JSONSchema string
	MaxRounds  int // 0 means 1,
	Samples    int // as it does here.

	inner bool // It is a part of something larger, which reports the progress.
}

// Size is that of the task's prompt, in bytes.
func (t *Task) Size() int {
	size := len(t.System) + len(t.Context) + len(t.Input) + len(t.JSONSchema)
	for _, part := range t.Material {
		size += len(part)
	}
	return size
}

// Requests is the most that the task can make, not counting retries.
func (t *Task) Requests() int { return max(t.Samples, 1) * max(t.MaxRounds, 1) }

// Run carries out a task, and notes all that is doubtful about its answer.
func (c *Call) Run(ctx context.Context, t Task) Outcome {
	t.Messages = t.prompt()
	o := c.voted(ctx, t)
	o.NoteTheProvider()
	if o.Overfull {
		o.Note("The worker may not have seen the whole prompt: by its count of tokens, its context is too small. " +
			"Send less, use chat_agent_map, or have the user raise the context (for Ollama, OLLAMA_CONTEXT_LENGTH).")
	}
	o.Note("%s", o.OddEnding())
	if o.Fault == nil && o.Finish == "stop" && o.StopSent && t.Given.Stop == nil {
		// Providers do not say whether the model or a stop sequence ended an answer.
		o.Note("The default stop %s may have ended the answer early; stop: [] lifts it.", wire.Encode(t.Preset.Stop))
	}
	return o
}

// Ask gets one completion, as one of the many of a larger job, which judges it.
func (c *Call) Ask(ctx context.Context, t Task) Outcome {
	t.Messages = t.prompt()
	t.Patient = true
	o := c.complete(ctx, t.Request, false)
	o.explainEmpty()
	return o
}

// prompt returns the task's messages. With nothing to go before it and no form
// of answer to ask for, the user message is Input, byte for byte.
func (t *Task) prompt() (messages []chat.Message) {
	var parts []string
	if t.Context != "" {
		parts = []string{t.Context, "\n\n"}
	}
	parts = append(parts, t.Material...)
	parts = append(parts, t.Input)
	if t.JSONSchema != "" { // Some providers ignore response_format.
		const request = "\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n"
		parts = append(parts, request, t.JSONSchema)
	} else if t.Samples > 1 {
		parts = append(parts, "\n\n", answer.Request)
	}
	if t.System != "" {
		messages = []chat.Message{message("system", t.System)}
	}
	return append(messages, message("user", parts...))
}

func message(role string, parts ...string) chat.Message {
	return chat.Message{Role: role, Parts: parts}
}

// complete gets one completion. With echo, its text is the start of what the caller will get.
func (c *Call) complete(ctx context.Context, req chat.Request, echo bool) Outcome {
	reply := c.Chat.Complete(ctx, req, func(piece string) {
		memory.Hold(ctx, len(piece))
		c.Progress.addText(piece)
		if echo && c.Echo != nil {
			c.Echo(piece)
		}
	})
	c.Progress.addUsage(reply.Usage)
	return Outcome{Reply: reply}
}
