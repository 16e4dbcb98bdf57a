package main

// The tool chat_agent: arguments become a task, and the task a result.
//
// The features nest, each a plain function round the next:
//
//	batch → run → voted → structured → continued → complete → attempt

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
)

const maxCalls = 1024 // In flight at once.

// An agent hands tasks to the worker model.
type agent struct {
	cfg      *config
	provider *provider
	calls    atomic.Int64
}

func (a *agent) tools() []tool {
	offer := func(name, description string, declared arguments, call func(context.Context, object, watcher) result) tool {
		return tool{name, description, declared.schema(), annotations{ReadOnlyHint: true},
			func(ctx context.Context, values object, p *progress) toolOutput {
				return call(ctx, values, watcher{progress: p}).output()
			}}
	}
	return []tool{
		offer("chat_agent", chatDescription(a.cfg), new(task).arguments().listed(a.cfg), a.chat),
		offer("chat_agent_batch", batchDescription, new(plan).arguments(a.cfg), a.batch),
	}
}

// chat is one call of chat_agent.
func (a *agent) chat(ctx context.Context, values object, w watcher) result {
	return a.admit(ctx, func(ctx context.Context) (r result) {
		var t task
		declared := t.arguments()
		faults := t.prepare(declared, values, a.cfg)
		if faults = append(faults, checkRequests(t.samples*t.maxRounds)...); faults != nil {
			r.failure = invalid(faults...)
		} else {
			t.applyDefaultStop(a.cfg.stop)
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

// run carries out a task that has been checked, and notes what shaped its answer.
func (a *agent) run(ctx context.Context, t task, w watcher) result {
	t.messages = t.prompt()
	r := a.voted(ctx, t, w)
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

// A watcher follows a task as it runs.
type watcher struct {
	progress *progress
	nested   bool         // A layer above already says where the call stands.
	echo     func(string) // If set, gets a start of the final content, piece by piece.
}

// inner is the watcher for a part of the work, whose text may not be final.
func (w watcher) inner() watcher { return watcher{progress: w.progress, nested: true} }

func (w watcher) stage(format string, args ...any) {
	if !w.nested {
		w.progress.setStage(fmt.Sprintf(format, args...))
	}
}

// text takes a piece as it comes from the provider.
func (w watcher) text(piece string) {
	w.progress.addText(piece)
	w.show(piece)
}

func (w watcher) show(piece string) {
	if w.echo != nil {
		w.echo(piece)
	}
}
