package rig

import (
	"cmp"
	"log/slog"
	"net/url"
	"slices"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// A Direct is the server's lower layers in the test's own process, facing a scripted provider.
type Direct struct {
	*Provider
	t      testing.TB
	Client *chat.Client
}

// Connect returns one with the server's default settings, but for those in cfg.
func Connect(t testing.TB, s Script, cfg ...chat.Config) *Direct {
	if s == nil {
		s = Says("ok")
	}
	p := &Provider{Script: s}
	c := append(cfg, chat.Config{})[0]
	c.Endpoint = cmp.Or(c.Endpoint, &url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: "/v1/chat/completions"})
	c.Provider = cmp.Or(c.Provider, "generic")
	c.Concurrency = cmp.Or(c.Concurrency, 16)
	c.Idle = cmp.Or(c.Idle, 2*time.Minute)
	c.Transport = cmp.Or(c.Transport, chat.Transport(p))
	c.Key = Key
	c.Model = "asked"
	c.Log = slog.New(slog.DiscardHandler)
	return &Direct{p, t, chat.New(c)}
}

type Task = work.Task

func Ptr[T any](value T) *T { return &value }

// Giving returns a request for which the caller chose s.
func Giving(s chat.Sampling) chat.Request { return chat.Request{Explicit: s} }

func Seeded(seed int) chat.Request { return Giving(chat.Sampling{Seed: Ptr(int64(seed))}) }

// Filled returns t with the input and the presets that it leaves out.
func Filled(t Task) Task {
	t.Input = cmp.Or(t.Input, "task")
	t.Defaults = t.Defaults.Or(chat.Sampling{Temperature: Ptr(0.7), TopP: Ptr(0.9), MaxTokens: Ptr(4096)})
	return t
}

func (d *Direct) NewCall() *work.Call { return &work.Call{Chat: d.Client.NewCaller()} }

func (d *Direct) Run(t Task) work.Outcome { return d.NewCall().Run(d.t.Context(), Filled(t)) }

func (d *Direct) OK(t Task) work.Outcome {
	d.t.Helper()
	o := d.Run(t)
	if o.Err != nil {
		d.t.Fatalf("the task failed: %.600s", o.Err.Text)
	}
	return o
}

// Fails wants a fault with this cause, whose text has all the words.
func (d *Direct) Fails(t Task, cause fault.Cause, words ...string) work.Outcome {
	d.t.Helper()
	o := d.Run(t)
	if !o.Err.Has(cause) {
		d.t.Fatalf("want cause %d, got %#v", cause, o.Err)
	}
	Mentions(d.t, o.Err.Text, words...)
	return o
}

// Plan runs n tasks side by side, and returns the problems of those that failed.
func (d *Direct) Plan(n int) (problems []*fault.Error) {
	var steps []*work.Step
	for i := range n {
		steps = append(steps, &work.Step{ID: string(rune('A' + i)), Task: Filled(Task{Request: Seeded(i)})})
	}
	plan, _ := work.NewPlan(steps)
	d.NewCall().RunPlan(d.t.Context(), plan)
	for s := range slices.Values(steps) {
		if s.Outcome.Err != nil {
			problems = append(problems, s.Outcome.Err)
		}
	}
	return problems
}

func (d *Direct) Sent(want Args) {
	d.t.Helper()
	d.Last().check(d.t, want)
}
