// Package work gets answers from the worker model. Its features nest, each a
// plain function around the next:
//
//	plan → vote → JSON → rounds → one completion
//
// So they combine with no code for any combination.
package work

import (
	"context"
	"encoding/json"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/answer"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// MaxInput is the most bytes in all the prompts of a plan, or all the files of a map.
const MaxInput = 64 << 20

// A Runner runs the tasks of one tool call.
type Runner struct{ *tool.Worker }

// A Task is one fresh conversation with the worker.
type Task struct {
	chat.Request // Except its Messages, which are made from the next four fields, in order.
	System       string
	Context      string   // Shared by the tasks of a plan.
	Material     []string // Files and other tasks' answers, each in its fence.
	Input        string
	FollowsUp    bool // Material has an earlier task, which Input builds on.

	JSONSchema string
	MaxRounds  int  // 0 means 1.
	Samples    int  // 0 means 1.
	Brief      bool // Ask for a conclusion, and find it in the answer.

	nested bool // It is a part of something larger, which reports the progress.
}

// Size returns the size of the task's prompt, in bytes.
func (t *Task) Size() int {
	size := len(t.System) + len(t.Context) + len(t.Input) + len(t.JSONSchema)
	for _, part := range t.Material {
		size += len(part)
	}
	return size
}

// Requests returns the most requests that the task can make, not counting retries.
func (t *Task) Requests() int { return max(t.Samples, 1) * max(t.MaxRounds, 1) }

// Run carries out a task, and notes all that is doubtful about its answer.
func (r Runner) Run(ctx context.Context, t Task) Outcome {
	t.Messages = t.messages()
	o := r.vote(ctx, t)
	o.Notes = append(o.Notes, o.Warnings()...)
	if !t.Brief || o.Err != nil {
		return o
	}
	if !o.Unfinished() {
		o.Conclusion = answer.Conclusion(o.Text)
	}
	if o.Conclusion == "" {
		o.Note("The answer was cut or has no ANSWER line, so brief could not shorten it.")
	}
	return o
}

// RunOnce gets one completion, as one of the many of a map, which judges it.
func (r Runner) RunOnce(ctx context.Context, t Task) Outcome {
	t.Messages = t.messages()
	t.Bulk = true
	o := Outcome{Reply: r.Ask(ctx, t.Request, nil)}
	o.CheckEmpty()
	return o
}

// messages builds the task's conversation. With nothing to go before it and no form
// of answer to ask for, the user message is Input, byte for byte.
func (t *Task) messages() []chat.Message {
	var parts []string
	if t.Context != "" {
		parts = []string{t.Context, "\n\n"}
	}
	parts = append(parts, t.Material...)
	if t.FollowsUp { // Unless it is told so, a small model often does the earlier task again, or ignores it.
		parts = append(parts, "The earlier task is done. The new task builds on it:\n")
	}
	parts = append(parts, t.Input)
	switch {
	case t.JSONSchema != "": // Some providers ignore response_format.
		const request = "\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n"
		parts = append(parts, request, t.JSONSchema)
	case t.Brief:
		parts = append(parts, "\n\n", answer.StepByStepRequest)
	case t.Samples > 1:
		parts = append(parts, "\n\n", answer.Request)
	}
	return chat.NewMessages(t.System, parts...)
}

func message(role, text string) chat.Message { return chat.Message{Role: role, Parts: []string{text}} }

// ResponseFormat returns the field that asks for JSON that fits schema. OpenAI
// enforces only a strict one, which must keep to a subset of JSON Schema.
func ResponseFormat(schema json.RawMessage, strict bool) chat.Field {
	type namedSchema struct {
		Name   string          `json:"name"`
		Strict bool            `json:"strict,omitzero"`
		Schema json.RawMessage `json:"schema"`
	}
	type format struct {
		Type       string      `json:"type"`
		JSONSchema namedSchema `json:"json_schema"`
	}
	value := wire.Encode(format{"json_schema", namedSchema{"answer", strict, schema}})
	return chat.Field{Name: "response_format", Value: string(value)}
}
