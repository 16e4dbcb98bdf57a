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
	"thinking-agent-mcp/internal/rig"
)

// outage serves requests in a second each, but fails them for so long from the third second on.
func outage(failure rig.Script, long time.Duration) rig.Script {
	began := time.Now().Add(2500 * time.Millisecond)
	return func(x *rig.Exchange) {
		if since := time.Since(began); since >= 0 && since < long {
			failure(x)
			return
		}
		time.Sleep(time.Second)
		x.Answer("ok")
	}
}

func TestAPlanRidesOutAnOutage(t *testing.T) {
	for name, failure := range map[string]rig.Script{
		"503":            rig.Refuses(503, "overloaded"),
		"reset":          (*rig.Exchange).Reset,
		"broken streams": func(x *rig.Exchange) { x.Say("half"); x.Reset() },
		"silence":        (*rig.Exchange).Hang,
	} {
		for _, width := range []int{1, 16} {
			rig.Bubble(t, fmt.Sprint(name, width), func(t *testing.T) {
				c := rig.Connect(t, outage(failure, 100*time.Second), chat.Config{Concurrency: width, IdleTimeout: 9 * time.Second})
				began := time.Now()
				rig.Equal(t, c.Burst(96), nil)
				rig.True(t, len(c.Requests()) < 96+width+45) // One at a time tried it, and not often.
				rig.True(t, time.Since(began) < time.Duration(125+96/width)*time.Second)
			})
		}
	}
}

func TestAnOutageIsWaitedForOnlySoLong(t *testing.T) {
	rig.Bubble(t, "two minutes, and the next call is not held back", func(t *testing.T) {
		c := rig.Connect(t, outage(rig.Refuses(503, "overloaded"), 150*time.Second))
		began := time.Now()
		rig.Equal(t, len(c.Burst(96)), 48)
		rig.Equal(t, time.Since(began).Round(20*time.Second), 2*time.Minute)
		time.Sleep(time.Minute)
		began = time.Now()
		rig.Equal(t, len(c.Burst(16)), 0)
		rig.Equal(t, time.Since(began), time.Second)
	})
	rig.Bubble(t, "not at all before anything has got through", func(t *testing.T) {
		c := rig.Connect(t, rig.Refuses(503, "overloaded"))
		rig.Equal(t, len(c.Burst(5)), 5)
		rig.Equal(t, len(c.Requests()), 15)
	})
	rig.Bubble(t, "nor for one task that the provider chokes on", func(t *testing.T) {
		c := rig.Connect(t, rig.BySeed(func(x *rig.Exchange) { time.Sleep(time.Second); rig.Refuses(500, "oops")(x) }, rig.Says("ok")))
		rig.Equal(t, len(c.Burst(5)), 1)
		rig.Equal(t, len(c.Requests()), 7)
	})
	rig.Bubble(t, "a model that is loading is, by any call", func(t *testing.T) {
		ready := time.Now().Add(time.Minute)
		rig.Connect(t, func(x *rig.Exchange) {
			if time.Now().Before(ready) {
				rig.Refuses(503, "Loading model")(x)
			} else {
				x.Answer("ok")
			}
		}).OK(chat.Request{})
		rig.Connect(t, rig.Refuses(503, "Loading model")).Fails(chat.Request{}, fault.Loading)
	})
}

func TestHowAnOutageIsWaitedFor(t *testing.T) {
	rig.Bubble(t, "a second one gets its own two minutes", func(t *testing.T) {
		began := time.Now()
		c := rig.Connect(t, func(x *rig.Exchange) {
			if at := int(time.Since(began).Seconds()); at%100 >= 5 && at < 200 {
				rig.Refuses(503, "overloaded")(x)
				return
			}
			time.Sleep(time.Second)
			x.Answer("ok")
		}, chat.Config{Concurrency: 2})
		rig.Equal(t, c.Burst(40), nil)
	})
	rig.Bubble(t, "an answer that was already on its way does not end it", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) {
			if x.N >= 16 {
				rig.Refuses(503, "overloaded")(x)
				return
			}
			time.Sleep(time.Duration(1+x.N) * time.Second)
			x.Answer("ok")
		})
		c.Burst(64)
		rig.True(t, len(c.Requests()) < 16+55)
	})
	rig.Bubble(t, "Retry-After is obeyed", func(t *testing.T) {
		c := rig.Connect(t, outage(rig.Refuses(503, "overloaded", "Retry-After", "20"), time.Minute), chat.Config{Concurrency: 2})
		rig.Equal(t, len(c.Burst(20)), 0)
		rig.True(t, len(c.Requests()) <= 20+5)
	})
}

// A restarting provider refuses connections for a minute, after its first answer.
type restarting struct {
	rig.Provider
	since atomic.Pointer[time.Time]
}

func (p *restarting) RoundTrip(r *http.Request) (*http.Response, error) {
	if since := p.since.Load(); since != nil && time.Since(*since) < time.Minute {
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	}
	p.since.CompareAndSwap(nil, rig.Ptr(time.Now()))
	return p.Provider.RoundTrip(r)
}

func TestEvenTheLastTaskOutlivesARestart(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		p := &restarting{Provider: rig.Provider{Script: rig.Says("ok")}}
		rig.Equal(t, rig.Connect(t, nil, chat.Config{Transport: p, Concurrency: 1}).Burst(2), nil)
	})
}

func TestAStreamThatAlwaysBreaksKeepsItsLongestText(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		c := rig.Connect(t, rig.InTurn(func(x *rig.Exchange) { x.Say("paid for"); x.Reset() }, (*rig.Exchange).Reset))
		got := c.Fails(chat.Request{Bulk: true}, fault.ConnectionLost)
		rig.Equal(t, got.Text, "paid for")
		rig.Equal(t, len(c.Requests()), 3)
	})
}

func TestARateLimitLosesNoTask(t *testing.T) {
	for _, retryAfter := range []string{"", "1"} {
		rig.Bubble(t, retryAfter, func(t *testing.T) {
			var busy atomic.Int32
			c := rig.Connect(t, func(x *rig.Exchange) {
				defer busy.Add(-1)
				if busy.Add(1) > 3 {
					rig.Refuses(429, "too many at once", "Retry-After", retryAfter)(x)
					return
				}
				time.Sleep(time.Second)
				x.Answer("ok")
			})
			rig.Equal(t, len(c.Burst(60)), 0)
			rig.True(t, len(c.Requests()) < 200)
		})
	}
	rig.Bubble(t, "but a long wait is the caller's to decide on", func(t *testing.T) {
		c := rig.Connect(t, rig.Refuses(429, "tomorrow", "Retry-After", "3600"), chat.Config{Concurrency: 2})
		rig.Equal(t, c.Burst(60)[59].RetryAfter, 3600)
	})
}

func TestABudget(t *testing.T) {
	noUsage := rig.Streams(rig.Event(rig.Args{"content": "sixteen bytes .."}, "stop")) // With the prompt, five tokens.
	for _, s := range []rig.Script{rig.Says("ok"), noUsage} {
		c := rig.Connect(t, s, chat.Config{Budget: 20, Concurrency: 1})
		problems := c.Burst(9)
		rig.Equal(t, len(c.Requests()), 4)
		rig.Equal(t, len(problems), 5)
		rig.Equal(t, problems[0].Cause, fault.OverBudget)
		c.OK(chat.Request{}) // Each call has its own.
	}
}

func TestACallThatEndsWhileItWaitsLeavesTheLine(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, chat.Config{Concurrency: 1})
		go c.Run(chat.Request{})
		time.Sleep(time.Second)
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		rig.Equal(t, rig.Complete(ctx, c.Client.NewCaller(), chat.Request{}).Err.Cause, fault.Interrupted)
		c.OK(chat.Request{})
		rig.Equal(t, len(c.Requests()), 2)
	})
}
