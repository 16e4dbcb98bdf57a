package main

// The tool chat_agent: arguments become a task, and the task a result.

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
)

const (
	maxPrompt = 16 * mib
	maxCalls  = 1024 // In flight at once.
)

// An agent hands tasks to the worker model.
type agent struct {
	cfg      *config
	provider *provider
	calls    atomic.Int64
}

// A task is one fresh conversation with the worker.
type task struct {
	chatRequest
	input       string
	system      string
	defaultStop bool // Its stop sequences are the server's, not the caller's.
}

func (t *task) arguments() arguments {
	return arguments{
		requiredTextArg(&t.input, "input_text", "The whole task, with every fact it needs and the form of answer you want."),
		textArg(&t.system, "system_prompt", "The worker's role or standing rules."),
		numberArg(&t.temperature, "temperature", 0.7, 0, 2, "Low for checking and extracting, high for ideas."),
		numberArg(&t.topP, "top_p", 0.9, 0, 1, "Nucleus sampling."),
		countArg(&t.maxTokens, "max_tokens", 4096, 384_000, "Output limit of each request."),
		listArg(&t.stop, "stop", decode[string], "The answer ends before the first of these. [] for none."),
		integerArg(&t.seed, "seed", "Makes the answer repeatable, where the provider can."),
	}
}

// A watcher follows a task as it runs.
type watcher struct {
	progress *progress
	echo     func(string) // If set, gets the start of the final content, piece by piece.
}

func (w watcher) text(piece string) {
	w.progress.addText(piece)
	if w.echo != nil {
		w.echo(piece)
	}
}

func (a *agent) tools() []tool {
	return []tool{{
		Name:        "chat_agent",
		Description: chatDescription(a.cfg.stop),
		InputSchema: new(task).arguments().schema(),
		Annotations: annotations{ReadOnlyHint: true},
		call: func(ctx context.Context, values object, p *progress) toolOutput {
			return a.chat(ctx, values, watcher{progress: p}).output()
		},
	}}
}

// chat is one call of chat_agent.
func (a *agent) chat(ctx context.Context, values object, w watcher) result {
	return a.admit(ctx, func(ctx context.Context) result {
		var t task
		declared := t.arguments()
		var faults []string
		t.given, faults = declared.parse(values)
		faults = append(faults, checkPrompt(len(t.system)+len(t.input))...)
		if !t.given["stop"] {
			t.stop, t.defaultStop = a.cfg.stop, true
		}
		var r result
		if faults != nil {
			r.failure = invalid(faults...)
		} else {
			r = a.run(ctx, t, w)
		}
		r.noteIgnored(declared.unknown(values))
		return r
	})
}

// admit is the way in and out for every call. It checks that the server can
// take one, gives it its deadline, and seals its result.
func (a *agent) admit(ctx context.Context, call func(context.Context) result) (r result) {
	inFlight := a.calls.Add(1)
	defer a.calls.Add(-1)
	switch {
	case a.cfg.faults != nil:
		r.failure = fail(badSettings, "%s", strings.Join(a.cfg.faults, " "))
	case inFlight > maxCalls:
		r.failure = fail(serverBusy, "The server is at its limit of %d calls in flight. Wait for some to finish.", maxCalls)
	default:
		ctx, cancel := context.WithTimeoutCause(ctx, a.cfg.timeout,
			fail(unreachable, "The call ran out of time after %v. Ask for less at once, or raise %s.", a.cfg.timeout, timeoutSetting))
		defer cancel()
		r = call(ctx)
	}
	return r.sealed(a.cfg.key)
}

func checkPrompt(size int) (faults []string) {
	if size > maxPrompt {
		faults = append(faults, fmt.Sprintf("input_text and all that goes with it come to %d bytes, over the limit of %d MiB: split the task", size, maxPrompt/mib))
	}
	return faults
}

func (r *result) noteIgnored(names []string) {
	if len(names) > 0 {
		r.note("Ignored, as this tool has no such argument: %s.", excerpt(strings.Join(names, ", ")))
	}
}

// run carries out a task that has been checked.
func (a *agent) run(ctx context.Context, t task, w watcher) result {
	if t.system != "" {
		t.messages = []message{{"system", t.system}}
	}
	t.messages = append(t.messages, message{"user", t.input})
	r := a.provider.complete(ctx, t.chatRequest, w.text)
	if r.failure == nil && strings.TrimSpace(r.Content) == "" {
		r.failure = emptyAnswer(r)
	}

	// Say what shaped the answer, where the caller cannot see it.
	if r.thought {
		r.note("The model thought before it answered, which costs tokens and time. Check %s, or choose a model that need not think.", providerSetting)
	}
	switch {
	case r.failure != nil:
	case r.FinishReason == "length":
		r.note("The answer was cut by max_tokens or a full context. Raise max_tokens, or max_rounds to have it continued.")
	case r.FinishReason == "content_filter":
		r.note("The provider's content filter cut the answer.")
	case r.FinishReason == "stop" && r.stopSent && t.defaultStop:
		r.note("The default stop %s may have ended the answer early; stop: [] lifts it.", encode(t.stop))
	}
	return r
}

func emptyAnswer(r result) *failure {
	why := "Reword the task, or try another model."
	switch {
	case r.FinishReason == "content_filter":
		why = "The provider's content filter withheld it: reword the task."
	case r.FinishReason == "length" && r.thought:
		why = "The model spent all of max_tokens on thinking: raise max_tokens."
	case r.FinishReason == "length":
		why = "It reached max_tokens before any text: raise max_tokens."
	case r.stopSent:
		why = "A stop sequence probably came before any text: pass stop: []."
	}
	return fail(badRequest, "The answer is empty. %s", why)
}
