package chat_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
)

// outage serves requests in a second each, but fails them for so long from the third second on.
func outage(failure Script, long time.Duration) Script {
	began := time.Now().Add(2500 * time.Millisecond)
	return func(x *Exchange) {
		if since := time.Since(began); since >= 0 && since < long {
			failure(x)
			return
		}
		time.Sleep(time.Second)
		x.Answer("ok")
	}
}

func TestAPlanRidesOutAnOutage(t *testing.T) {
	for name, failure := range map[string]Script{
		"503":            Refuses(503, "overloaded"),
		"reset":          (*Exchange).Reset,
		"broken streams": func(x *Exchange) { x.Say("half"); x.Reset() },
		"silence":        (*Exchange).Hang,
	} {
		for _, width := range []int{1, 16} {
			Bubble(t, fmt.Sprint(name, width), func(t *testing.T) {
				c := Connect(t, outage(failure, 100*time.Second), chat.Config{Concurrency: width, Idle: 9 * time.Second})
				began := time.Now()
				Equal(t, c.Plan(96), nil)
				Equal(t, len(c.Requests()) < 96+width+45, true) // One at a time tried it, and not often.
				Equal(t, time.Since(began) < time.Duration(125+96/width)*time.Second, true)
			})
		}
	}
}

func TestAnOutageIsWaitedForOnlySoLong(t *testing.T) {
	Bubble(t, "two minutes, and the next call is not held back", func(t *testing.T) {
		c := Connect(t, outage(Refuses(503, "overloaded"), 150*time.Second))
		began := time.Now()
		Equal(t, len(c.Plan(96)), 48)
		Equal(t, time.Since(began).Round(20*time.Second), 2*time.Minute)
		time.Sleep(time.Minute)
		began = time.Now()
		Equal(t, []any{len(c.Plan(16)), time.Since(began)}, []any{0, time.Second})
	})
	Bubble(t, "not at all before anything has got through", func(t *testing.T) {
		c := Connect(t, Refuses(503, "overloaded"))
		Equal(t, []int{len(c.Plan(5)), len(c.Requests())}, []int{5, 15})
	})
	Bubble(t, "nor for one task that the provider chokes on", func(t *testing.T) {
		c := Connect(t, BySeed(func(x *Exchange) { time.Sleep(time.Second); Refuses(500, "oops")(x) }, Says("ok")))
		Equal(t, []int{len(c.Plan(5)), len(c.Requests())}, []int{1, 7})
	})
	Bubble(t, "a model that is loading is, by any call", func(t *testing.T) {
		ready := time.Now().Add(time.Minute)
		Connect(t, func(x *Exchange) {
			if time.Now().Before(ready) {
				Refuses(503, "Loading model")(x)
			} else {
				x.Answer("ok")
			}
		}).OK(Task{})
		Connect(t, Refuses(503, "Loading model")).Fails(Task{}, fault.Loading)
	})
}

func TestHowAnOutageIsWaitedFor(t *testing.T) {
	Bubble(t, "a second one gets its own two minutes", func(t *testing.T) {
		began := time.Now()
		c := Connect(t, func(x *Exchange) {
			if at := int(time.Since(began).Seconds()); at%100 >= 5 && at < 200 {
				Refuses(503, "overloaded")(x)
				return
			}
			time.Sleep(time.Second)
			x.Answer("ok")
		}, chat.Config{Concurrency: 2})
		Equal(t, c.Plan(40), nil)
	})
	Bubble(t, "an answer that was already on its way does not end it", func(t *testing.T) {
		c := Connect(t, func(x *Exchange) {
			if x.N >= 16 {
				Refuses(503, "overloaded")(x)
				return
			}
			time.Sleep(time.Duration(1+x.N) * time.Second)
			x.Answer("ok")
		})
		c.Plan(64)
		Equal(t, len(c.Requests()) < 16+55, true)
	})
	Bubble(t, "Retry-After is obeyed", func(t *testing.T) {
		c := Connect(t, outage(Refuses(503, "overloaded", "Retry-After", "20"), time.Minute), chat.Config{Concurrency: 2})
		Equal(t, []any{len(c.Plan(20)), len(c.Requests()) <= 20+5}, []any{0, true})
	})
	Bubble(t, "a vote does not wait", func(t *testing.T) {
		c := Connect(t, BySeed(Says("ANSWER: 1"), Refuses(503, "overloaded")))
		began := time.Now()
		c.OK(Task{Samples: 3, Request: Seeded(0)})
		Equal(t, time.Since(began) < 10*time.Second, true)
	})
}

// A restarting provider refuses connections for a minute, after its first answer.
type restarting struct {
	Provider
	since atomic.Pointer[time.Time]
}

func (p *restarting) RoundTrip(r *http.Request) (*http.Response, error) {
	if since := p.since.Load(); since != nil && time.Since(*since) < time.Minute {
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	}
	p.since.CompareAndSwap(nil, Ptr(time.Now()))
	return p.Provider.RoundTrip(r)
}

func TestEvenTheLastTaskOutlivesARestart(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		p := &restarting{Provider: Provider{Script: Says("ok")}}
		Equal(t, Connect(t, nil, chat.Config{Transport: p, Concurrency: 1}).Plan(2), nil)
	})
}

func TestAStreamThatAlwaysBreaksKeepsItsLongestText(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		c := Connect(t, InTurn(func(x *Exchange) { x.Say("paid for"); x.Reset() }, (*Exchange).Reset))
		got := c.Fails(Task{Request: chat.Request{Bulk: true}}, fault.ConnectionLost)
		Equal(t, []any{got.Text, len(c.Requests())}, []any{"paid for", 3})
	})
}

func TestARateLimitLosesNoTask(t *testing.T) {
	for _, retryAfter := range []string{"", "1"} {
		Bubble(t, retryAfter, func(t *testing.T) {
			var busy atomic.Int32
			c := Connect(t, func(x *Exchange) {
				defer busy.Add(-1)
				if busy.Add(1) > 3 {
					Refuses(429, "too many at once", "Retry-After", retryAfter)(x)
					return
				}
				time.Sleep(time.Second)
				x.Answer("ok")
			})
			Equal(t, []any{len(c.Plan(60)), len(c.Requests()) < 200}, []any{0, true})
		})
	}
	Bubble(t, "but a long wait is the caller's to decide on", func(t *testing.T) {
		c := Connect(t, Refuses(429, "tomorrow", "Retry-After", "3600"), chat.Config{Concurrency: 2})
		Equal(t, c.Plan(60)[59].RetryAfter, 3600)
	})
}

func TestABudget(t *testing.T) {
	noUsage := Streams(Event(Args{"content": "sixteen bytes .."}, "stop")) // With the prompt, five tokens.
	for _, s := range []Script{Says("ok"), noUsage} {
		c := Connect(t, s, chat.Config{Budget: 20, Concurrency: 1})
		problems := c.Plan(9)
		Equal(t, []any{len(c.Requests()), len(problems), problems[0].Cause}, []any{4, 5, fault.OverBudget})
		c.OK(Task{}) // Each call has its own.
	}
}

func TestACallThatEndsWhileItWaitsLeavesTheLine(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		c := Connect(t, func(x *Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, chat.Config{Concurrency: 1})
		go c.Run(Task{})
		time.Sleep(time.Second)
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		Equal(t, c.NewCall().Run(ctx, Filled(Task{})).Err.Cause, fault.Interrupted)
		c.OK(Task{})
		Equal(t, len(c.Requests()), 2)
	})
}
