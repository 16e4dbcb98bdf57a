// Package work gets answers from the worker model. Its features nest, each a
// plain function round the next:
//
//	plan or map → vote → JSON → rounds → one completion
//
// So they combine with no code for any combination.
package work

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/answer"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/files"
	"thinking-agent-mcp/internal/wire"
)

const (
	MaxPrompt   = 16 << 20
	MaxInput    = 64 << 20 // All the prompts of a plan, or all the files of a map.
	maxRequests = 512      // That a task or a plan may make, not counting retries.
)

// A Call does the work of one tool call.
type Call struct {
	Chat     chat.Caller
	Progress *Progress
	Hold     func(bytes int) // Asks for memory. If there is none, it ends the call's context.
	Echo     func(string)    // If set, gets the answer as it arrives, where that can be done.
}

// A Task is one fresh conversation with the worker.
type Task struct {
	chat.Request  // But for its Messages, which are made from these:
	System, Input string
	Context       string // Shared by the tasks of a plan.
	Files         []files.File

	JSONSchema  string
	MaxRounds   int
	Samples     int
	DefaultStop bool // Its stop sequences are the server's, not the caller's.

	material []string // Goes between the files and Input.
	inner    bool     // It is a part of something larger, which reports the progress.
}

// An Outcome is how some work went. Beside a Fault it still has the text that was paid for.
type Outcome struct {
	chat.Reply
	Rounds int
	Vote   *Vote
	Notes  []string
}

// Note tells the caller, once, something that it could not otherwise know.
func (o *Outcome) Note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); line != "" && !slices.Contains(o.Notes, line) {
		o.Notes = append(o.Notes, line)
	}
}

// Cut reports whether the provider ended the text before the model did.
func (o *Outcome) Cut() bool {
	return o.Finish == "length" || o.Finish == "content_filter" || o.Finish == "repetition"
}

// absorb takes in the cost of another request, and what it showed of the provider.
func (o *Outcome) absorb(other Outcome) {
	o.Usage, o.Model, o.Thought = o.Usage.Plus(other.Usage), cmp.Or(o.Model, other.Model), o.Thought || other.Thought
	for _, name := range other.Dropped {
		if !slices.Contains(o.Dropped, name) {
			o.Dropped = append(o.Dropped, name)
		}
	}
}

// Size is that of the task's prompt, in bytes.
func (t *Task) Size() int {
	size := len(t.System) + len(t.Context) + len(t.Input) + len(t.JSONSchema)
	for _, f := range t.Files {
		size += len(f.Name) + len(f.Text)
	}
	for _, part := range t.material {
		size += len(part)
	}
	return size
}

// Check returns each limit that the task passes.
func (t *Task) Check() []string {
	return append(t.CheckSize(), checkRequests(t.Samples*t.MaxRounds)...)
}

// CheckSize is Check for a task whose requests a plan counts.
func (t *Task) CheckSize() (faults []string) {
	if size := t.Size(); size > MaxPrompt {
		faults = append(faults, fmt.Sprintf("input_text and all that goes with it come to %d bytes, over the limit of %d MiB: split the task", size, MaxPrompt>>20))
	}
	return faults
}

func checkRequests(n int) (faults []string) {
	if n > maxRequests {
		faults = append(faults, fmt.Sprintf("samples × max_rounds comes to %d requests, over the limit of %d for a call: lower one of them", n, maxRequests))
	}
	return faults
}

// Run carries out a task that has been checked.
func (c *Call) Run(ctx context.Context, t Task) Outcome {
	t.Messages = t.prompt()
	o := c.voted(ctx, t)
	o.noteTheProvider()
	if o.Overfull {
		o.Note("The worker may not have seen the whole prompt: by its count of tokens, its context is too small. " +
			"Send less, use chat_agent_map, or have the user raise the context (for Ollama, OLLAMA_CONTEXT_LENGTH).")
	}
	switch {
	case o.Fault != nil || o.Finish == "unknown" || o.Finish == "length": // Rounds have said why.
	case o.Finish == "content_filter":
		o.Note("The provider's content filter cut the answer.")
	case o.Finish != "stop":
		o.Note("The answer ended with finish reason %s, and may not be whole.", fault.Quote(o.Finish))
	case o.StopSent && t.DefaultStop:
		o.Note("The default stop %s may have ended the answer early; stop: [] lifts it.", wire.Encode(t.Stop))
	}
	return o
}

func (o *Outcome) noteTheProvider() {
	for _, name := range o.Dropped {
		if name == "response_format" {
			o.Note("The provider refused the request with response_format, so only the prompt asked for the form of the answer.")
		} else {
			o.Note("The provider refuses %s, so it was left out.", name)
		}
	}
	if o.Thought {
		o.Note("The model thought before it answered, which costs tokens and time. The user can check THINKING_AGENT_PROVIDER, or choose a model that need not think.")
	}
}

// prompt returns the task's messages. With nothing to go before it and no form
// of answer to ask for, the user message is Input, byte for byte.
func (t *Task) prompt() (messages []chat.Message) {
	var parts []string
	if t.Context != "" {
		parts = []string{t.Context, "\n\n"}
	}
	for _, f := range t.Files {
		parts = append(parts, block(fmt.Sprintf("File %q", f.Lines.Of(f.Name)), f.Text)...)
	}
	parts = append(append(parts, t.material...), t.Input)
	if t.JSONSchema != "" {
		parts = append(parts, "\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n", t.JSONSchema)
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
		c.Hold(len(piece))
		c.Progress.addText(piece)
		if echo && c.Echo != nil {
			c.Echo(piece)
		}
	})
	c.Progress.addUsage(reply.Usage)
	return Outcome{Reply: reply}
}

// explainEmpty gives a fault to an outcome that has neither that nor any text.
func (o *Outcome) explainEmpty() {
	const empty = "The answer is empty."
	switch {
	case o.Fault != nil || strings.TrimSpace(o.Text) != "":
	case o.Declined != "":
		o.Fault = fault.New(fault.NoAnswer, "The model declined: %s.", fault.Quote(o.Declined))
	case o.Finish == "content_filter":
		o.Fault = fault.New(fault.NoAnswer, empty+" The provider's content filter withheld it.")
	case o.Finish == "length" && o.Thought:
		o.Fault = fault.New(fault.TokensUsedUp, empty+" The model spent all of max_tokens on thinking.")
	case o.Finish == "length":
		o.Fault = fault.New(fault.TokensUsedUp, empty+" It reached max_tokens before any text.")
	case o.StopSent:
		o.Fault = fault.New(fault.StoppedAtOnce, empty+" A stop sequence probably came before any text.")
	default:
		o.Fault = fault.New(fault.NoAnswer, empty)
	}
}
