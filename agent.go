package main

// The tool chat_agent, from the top down:
//
//  1. what the calling model reads;
//  2. the tool itself: seven arguments, one completion, one result;
//  3. what surrounds every call: limits, a timeout, and encoding the result.

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// ── 1. What the calling model reads ──
//
// These texts are the product's user interface. Some clients never show the
// instructions, so the description must be enough by itself.

// purpose is the first line of the instructions, and all that some clients show of them, up to 250 characters.
const purpose = "Hand steps of reasoning, drafts, summaries and translations to a fast, cheap model, and save context."

const instructions = `
That model, the worker, does not think.
Delegating pays when the worker reads or writes much and you little.
Do not delegate subtle reasoning, or what takes longer to explain than to do.

The worker sees only what you send: not this conversation, not earlier calls, no tools.
Give it every fact, one goal and the form of the answer. It can be confidently wrong, so check what matters.

Results are JSON; read the notes. After a failure, action says what to do, and content keeps any text that arrived.`

const description = `Hand one self-contained task to a fast, cheap worker model that does not think.
Pays when it writes or reads much and you little; not for subtle reasoning or one-liners.
It sees only what you pass and remembers nothing. Returns JSON with content and notes.
On failure, action says what to do: fix_input, retry, backoff, or report to the user.`

// ── 2. The tool ──

// defaults are what the server sends where the caller gives no value.
var defaults = chat.Sampling{Temperature: ptr(0.7), TopP: ptr(0.9), MaxTokens: ptr(4096)}

func ptr[T any](value T) *T { return &value }

// taskArgs declares the arguments of chat_agent, each bound to the field of t that receives it.
func taskArgs(t *tool.Task) args.Set {
	s := &t.Sampling
	return args.Set{
		args.RequiredString(&t.Input, "input_text", "The whole task, with every fact and the form of answer you want."),
		args.String(&t.System, "system_prompt", "The worker's role or standing rules."),
		args.Float(&s.Temperature, "temperature", 0, 2, "Low to check or extract, high for ideas.").
			Default(*defaults.Temperature).AsMinor(),
		args.Float(&s.TopP, "top_p", 0, 1, "Lower allows only likelier words.").Default(*defaults.TopP).AsMinor(),
		args.Int(&s.MaxTokens, "max_tokens", 1, 384_000, "Output limit of each request.").
			Default(float64(*defaults.MaxTokens)),
		args.Strings(&s.Stop, "stop", "The answer ends before the first of these."),
		args.Int64(&s.Seed, "seed", "For a repeatable answer."),
	}
}

// An agent hands tasks to the worker model.
type agent struct {
	cfg       *config
	provider  *chat.Client
	limiter   memory.Limiter
	remedies  map[fault.Cause]tool.Remedy
	reserved  map[string]string // See tool.Service.
	forPerson bool              // A person reads the results, on the command line.
}

// chatAgent returns the tool chat_agent.
func (a *agent) chatAgent() tool.Tool {
	text := description
	if len(a.cfg.stop) > 0 {
		text += fmt.Sprintf("\nBy default an answer ENDS at the first of %s; stop: [] lifts that.", wire.Encode(a.cfg.stop))
	}
	return a.newTool("chat_agent", "Ask the worker model", text, func() tool.Handler { return &chatHandler{agent: a} })
}

// A chatHandler serves one call of chat_agent.
type chatHandler struct {
	agent *agent
	task  tool.Task
}

// Args declares the arguments.
func (h *chatHandler) Args() args.Set { return taskArgs(&h.task) }

// Validate refuses a prompt that is too large.
func (h *chatHandler) Validate(_ context.Context, worker *tool.Worker) fault.List {
	size := len(h.task.System) + len(h.task.Input)
	return worker.CheckSize(size, size, "send less")
}

// Run holds one fresh conversation with the worker.
func (h *chatHandler) Run(ctx context.Context, worker *tool.Worker) tool.Result {
	request := chat.Request{
		Messages: chat.NewMessages(h.task.System, h.task.Input),
		Explicit: h.task.Sampling,
		Defaults: defaults,
	}
	request.Defaults.Stop = h.agent.cfg.stop
	reply := worker.Ask(ctx, request, worker.Echo)
	reply.CheckEmpty()

	// The caller cannot see what the worker did, so it is told of anything doubtful.
	notes := reply.Warnings()
	if reply.Err == nil && reply.Cut() {
		advice := h.agent.remedies[fault.TokensUsedUp].Caller
		notes = append(notes, "The answer was cut by max_tokens or a full context. "+advice)
	}
	// Providers do not say whether the model or a stop sequence ended an answer.
	if reply.Err == nil && reply.Finish == "stop" && reply.StopSent && request.Explicit.Stop == nil {
		notes = append(notes, "The default stop may have ended the answer early; stop: [] lifts it.")
	}
	return tool.Result{
		Err:          reply.Err,
		FinishReason: reply.Finish,
		Model:        reply.Model,
		Usage:        reply.Usage,
		Notes:        notes,
		Content:      reply.Text,
	}
}

// Close has nothing to free.
func (h *chatHandler) Close() {}

// ── 3. What surrounds every call ──

const defaultTimeout = 10 * time.Minute

// newTool makes a tool that serves each call with a new handler.
func (a *agent) newTool(name, title, description string, newHandler func() tool.Handler) tool.Tool {
	return tool.Tool{
		Name:        name,
		Title:       title,
		Description: description,
		InputSchema: newHandler().Args().Schema(),
		Annotations: tool.Annotations{ReadOnlyHint: true},
		Run: func(ctx context.Context, call tool.Call) tool.Output {
			account, err := a.limiter.Open()
			if err != nil {
				return a.output(tool.Result{Err: err})
			}
			var result tool.Result
			err = fault.Recover(func() { result = a.serve(account.Bind(ctx), newHandler(), call) })
			result.Err = cmp.Or(err, result.Err)
			output := a.output(result)
			output.Release = account.Close // The call is in flight until its reply has been written.
			return output
		},
	}
}

// serve takes a call through its arguments, its validation and its work, within the timeout.
func (a *agent) serve(ctx context.Context, h tool.Handler, call tool.Call) tool.Result {
	defer h.Close()
	if a.cfg.problems != nil && !call.Offline {
		return tool.Result{Err: fault.New(fault.BadSettings, "%s", strings.Join(a.cfg.problems, " "))}
	}
	timeout := cmp.Or(a.cfg.timeout, call.Timeout, defaultTimeout)
	late := fault.New(fault.Timeout, "The call ran out of time after %v.", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	for _, value := range call.Arguments {
		memory.Hold(ctx, len(value))
	}
	worker := &tool.Worker{Caller: a.provider.NewCaller(), Progress: &tool.Progress{}, Echo: call.Echo}
	call.ReportProgress(worker.Progress)

	problems, unknown := h.Args().Parse(call.Arguments, a.reserved)
	problems = slices.Concat(problems, h.Validate(ctx, worker))
	result := tool.Result{Err: cmp.Or(fault.FromContext(ctx), problems.Err())}
	if result.Err == nil {
		result = h.Run(ctx, worker)
	}
	if unknown != nil {
		result.Notes = append(result.Notes, "Ignored, as there is no such argument: "+fault.JoinFirst(unknown, 20)+".")
	}
	return result
}

// output turns a result into what may leave the server.
// The log gets no text, not even an error's, since providers quote the prompt in those.
func (a *agent) output(r tool.Result) tool.Output {
	out := tool.Output{Text: a.encodeResult(r), Failed: r.Err != nil}
	out.Log = []slog.Attr{slog.Bool("success", r.Err == nil)}
	if r.Err != nil {
		s := a.statusOf(r.Err)
		out.Log = append(out.Log,
			slog.String("type", s.Type), slog.String("action", s.Action), slog.Int("status", r.Err.Status))
	}
	if r.Usage != nil {
		out.Log = append(out.Log,
			slog.Int64("prompt_tokens", r.Usage.PromptTokens),
			slog.Int64("completion_tokens", r.Usage.CompletionTokens),
			slog.Int64("total_tokens", r.Usage.TotalTokens))
	}
	return out
}

// encodeResult returns the JSON object that the caller reads, without the API key.
// The short members come first, because clients cut long output.
func (a *agent) encodeResult(r tool.Result) string {
	type summary struct {
		status
		FinishReason string      `json:"finish_reason,omitempty"`
		Model        string      `json:"model,omitempty"`
		Usage        *chat.Usage `json:"usage"`
		Notes        []string    `json:"notes,omitempty"`
	}
	type content struct {
		Content string `json:"content,omitempty"`
	}
	object := wire.Merge(
		wire.Encode(summary{a.statusOf(r.Err), r.FinishReason, r.Model, r.Usage, r.Notes}),
		wire.Encode(r.Details),
		wire.Encode(content{r.Content}),
	)
	return a.cfg.secrets.Redact(string(object))
}
