package rig

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"sync"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
)

// A Direct is a chat.Client in the test's own process, facing a scripted provider.
type Direct struct {
	*Provider
	t      testing.TB
	Client *chat.Client
}

// Connect returns one with the server's default settings, except those in cfg.
func Connect(t testing.TB, s Script, cfg ...chat.Config) *Direct {
	if s == nil {
		s = Says("ok")
	}
	p := &Provider{Script: s}
	return &Direct{p, t, NewClient(p, append(cfg, chat.Config{})[0])}
}

// NewClient returns a client of p with the server's default settings, except those in c.
func NewClient(p *Provider, c chat.Config) *chat.Client {
	c.Endpoint = cmp.Or(c.Endpoint, &url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: "/v1/chat/completions"})
	c.Provider = cmp.Or(c.Provider, "generic")
	c.Concurrency = cmp.Or(c.Concurrency, 16)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, 2*time.Minute)
	c.Transport = cmp.Or(c.Transport, chat.Transport(p))
	c.Key = Key
	c.Model = "asked"
	c.Log = slog.New(slog.DiscardHandler)
	return chat.New(c)
}

func Ptr[T any](value T) *T { return &value }

// Defaults are the server's.
var Defaults = chat.Sampling{Temperature: Ptr(0.7), TopP: Ptr(0.9), MaxTokens: Ptr(4096)}

// Giving returns a request for which the caller chose s.
func Giving(s chat.Sampling) chat.Request { return chat.Request{Explicit: s} }

func Seeded(seed int) chat.Request { return Giving(chat.Sampling{Seed: Ptr(int64(seed))}) }

// Complete gets one answer, with a prompt and defaults where req has none.
func Complete(ctx context.Context, caller *chat.Caller, req chat.Request) chat.Reply {
	if req.Messages == nil {
		req.Messages = chat.NewMessages("", "task")
	}
	req.Defaults = req.Defaults.Or(Defaults)
	reply := caller.Complete(ctx, req, func(string) {})
	reply.CheckEmpty()
	return reply
}

func (d *Direct) Run(req chat.Request) chat.Reply {
	return Complete(d.t.Context(), d.Client.NewCaller(), req)
}

func (d *Direct) OK(req chat.Request) chat.Reply {
	d.t.Helper()
	reply := d.Run(req)
	WantNoError(d.t, reply.Err)
	return reply
}

func (d *Direct) Fails(req chat.Request, cause fault.Cause, words ...string) chat.Reply {
	d.t.Helper()
	reply := d.Run(req)
	WantError(d.t, reply.Err, cause, words...)
	return reply
}

func WantNoError(t testing.TB, err *fault.Error) {
	t.Helper()
	if err != nil {
		t.Fatalf("it failed: %.600s", err.Text)
	}
}

// WantError wants an error with this cause, whose text has all the words.
func WantError(t testing.TB, err *fault.Error, cause fault.Cause, words ...string) {
	t.Helper()
	if !err.Has(cause) {
		t.Fatalf("want the cause %q, got %#v", cause, err)
	}
	Mentions(t, err.Text, words...)
}

// Burst makes n bulk requests of one call side by side, with the seeds 0 to n-1,
// and returns the errors of those that failed.
func (d *Direct) Burst(n int) (failures []*fault.Error) {
	caller := d.Client.NewCaller()
	replies := make([]chat.Reply, n)
	var group sync.WaitGroup
	for i := range n {
		req := Seeded(i)
		req.Bulk = true
		group.Go(func() { replies[i] = Complete(d.t.Context(), caller, req) })
	}
	group.Wait()
	for _, reply := range replies {
		if reply.Err != nil {
			failures = append(failures, reply.Err)
		}
	}
	return failures
}

// Sent checks fields of the latest request; nil means that one is absent.
func (d *Direct) Sent(want Args) {
	d.t.Helper()
	d.Last().check(d.t, want)
}
