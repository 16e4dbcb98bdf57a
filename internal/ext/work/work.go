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
	"slices"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/answer"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// MaxInput is the most bytes in all the prompts of a plan, or all the files of a map.
const MaxInput = 64 << 20

// A Runner runs the tasks of one tool call.
type Runner struct{ *tool.Worker }

// A Task is one fresh conversation with the worker.
type Task struct {
	chat.Request // Except its Messages, which are made from the next five fields, in order.
	System       string
	Context      string   // Shared by the tasks of a plan.
	Earlier      []string // The steps that Input builds on, each in its fence.
	Material     []string // Files, each in its fence.
	Input        string

	JSONSchema string
	MaxRounds  int  // 0 means 1.
	Samples    int  // 0 means 1.
	Brief      bool // Ask for a conclusion, and find it in the answer.

	nested bool // It is a part of something larger, which reports the progress.
}

// Size returns the size of the task's prompt, in bytes.
func (t *Task) Size() int {
	size := len(t.System) + len(t.Context) + len(t.Input) + len(t.JSONSchema)
	for _, part := range slices.Concat(t.Earlier, t.Material) {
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
	if t.wantsConclusion() && o.Err == nil {
		t.conclude(&o)
	}
	return o
}

// wantsConclusion reports whether the worker is asked to end with a label.
func (t *Task) wantsConclusion() bool { return t.JSONSchema == "" && (t.Brief || t.Samples > 1) }

// lacksFact reports whether the worker was told to say if it lacks a fact, and has done so.
func (t *Task) lacksFact(text string, c answer.Conclusion) bool {
	return t.Earlier != nil && c.IsUnknown(text)
}

// conclude finds the conclusion of an answer, and notes what that would hide.
func (t *Task) conclude(o *Outcome) {
	c := answer.Find(o.Text, o.Unfinished())
	o.LacksFact = t.lacksFact(o.Text, c)
	switch {
	case o.LacksFact:
		o.Note("The worker says that it lacks a fact. Take this step again, and give the fact in input_text, " +
			"its file in files, or the step that found it in needs.")
		return
	case t.Brief && (c.Text == "" || o.Unfinished()):
		o.Note("The answer was cut or has no ANSWER line, so brief could not shorten it.")
		return
	case t.Brief:
		o.Conclusion = c.Text
	}
	var quoted []string
	for _, earlier := range c.Earlier {
		quoted = append(quoted, "“"+fault.Excerpt(earlier, 80)+"”")
	}
	if quoted != nil {
		o.Note("Before its last answer, the worker gave others, which may be parts of it: %s.", fault.JoinFirst(quoted, 5))
	}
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
	parts = slices.Concat(parts, t.Earlier, t.Material)
	request := "\n\n"
	if t.Earlier != nil { // Unless it is told so, a small model often does the earlier task again, or ignores it.
		parts = append(parts, "The earlier work is done, so do not do it again. The new task goes on from its last answer:\n")
		request += answer.UnknownRequest
	}
	parts = append(parts, t.Input)
	switch {
	case t.JSONSchema != "": // Some providers ignore response_format.
		const form = "\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n"
		parts = append(parts, form, t.JSONSchema)
	case t.Brief:
		parts = append(parts, request, answer.StepByStepRequest)
	case t.Samples > 1:
		parts = append(parts, request, answer.Request)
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
