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
				c := Connect(t, outage(failure, 100*time.Second), chat.Config{Concurrency: width, IdleTimeout: 9 * time.Second})
				began := time.Now()
				Equal(t, c.Burst(96), nil)
				True(t, len(c.Requests()) < 96+width+45) // One at a time tried it, and not often.
				True(t, time.Since(began) < time.Duration(125+96/width)*time.Second)
			})
		}
	}
}

func TestAnOutageIsWaitedForOnlySoLong(t *testing.T) {
	Bubble(t, "two minutes, and the next call is not held back", func(t *testing.T) {
		c := Connect(t, outage(Refuses(503, "overloaded"), 150*time.Second))
		began := time.Now()
		Equal(t, len(c.Burst(96)), 48)
		Equal(t, time.Since(began).Round(20*time.Second), 2*time.Minute)
		time.Sleep(time.Minute)
		began = time.Now()
		Equal(t, len(c.Burst(16)), 0)
		Equal(t, time.Since(began), time.Second)
	})
	Bubble(t, "not at all before anything has got through", func(t *testing.T) {
		c := Connect(t, Refuses(503, "overloaded"))
		Equal(t, len(c.Burst(5)), 5)
		Equal(t, len(c.Requests()), 15)
	})
	Bubble(t, "nor for one task that the provider chokes on", func(t *testing.T) {
		c := Connect(t, BySeed(func(x *Exchange) { time.Sleep(time.Second); Refuses(500, "oops")(x) }, Says("ok")))
		Equal(t, len(c.Burst(5)), 1)
		Equal(t, len(c.Requests()), 7)
	})
	Bubble(t, "a model that is loading is, by any call", func(t *testing.T) {
		ready := time.Now().Add(time.Minute)
		Connect(t, func(x *Exchange) {
			if time.Now().Before(ready) {
				Refuses(503, "Loading model")(x)
			} else {
				x.Answer("ok")
			}
		}).OK(chat.Request{})
		Connect(t, Refuses(503, "Loading model")).Fails(chat.Request{}, fault.Loading)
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
		Equal(t, c.Burst(40), nil)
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
		c.Burst(64)
		True(t, len(c.Requests()) < 16+55)
	})
	Bubble(t, "Retry-After is obeyed", func(t *testing.T) {
		c := Connect(t, outage(Refuses(503, "overloaded", "Retry-After", "20"), time.Minute), chat.Config{Concurrency: 2})
		Equal(t, len(c.Burst(20)), 0)
		True(t, len(c.Requests()) <= 20+5)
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
		Equal(t, Connect(t, nil, chat.Config{Transport: p, Concurrency: 1}).Burst(2), nil)
	})
}

func TestAStreamThatAlwaysBreaksKeepsItsLongestText(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		c := Connect(t, InTurn(func(x *Exchange) { x.Say("paid for"); x.Reset() }, (*Exchange).Reset))
		got := c.Fails(chat.Request{Bulk: true}, fault.ConnectionLost)
		Equal(t, got.Text, "paid for")
		Equal(t, len(c.Requests()), 3)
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
			Equal(t, len(c.Burst(60)), 0)
			True(t, len(c.Requests()) < 200)
		})
	}
	Bubble(t, "but a long wait is the caller's to decide on", func(t *testing.T) {
		c := Connect(t, Refuses(429, "tomorrow", "Retry-After", "3600"), chat.Config{Concurrency: 2})
		Equal(t, c.Burst(60)[59].RetryAfter, 3600)
	})
}

func TestABudget(t *testing.T) {
	noUsage := Streams(Event(Args{"content": "sixteen bytes .."}, "stop")) // With the prompt, five tokens.
	for _, s := range []Script{Says("ok"), noUsage} {
		c := Connect(t, s, chat.Config{Budget: 20, Concurrency: 1})
		problems := c.Burst(9)
		Equal(t, len(c.Requests()), 4)
		Equal(t, len(problems), 5)
		Equal(t, problems[0].Cause, fault.OverBudget)
		c.OK(chat.Request{}) // Each call has its own.
	}
}

func TestACallThatEndsWhileItWaitsLeavesTheLine(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		c := Connect(t, func(x *Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, chat.Config{Concurrency: 1})
		go c.Run(chat.Request{})
		time.Sleep(time.Second)
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		Equal(t, Complete(ctx, c.Client.NewCaller(), chat.Request{}).Err.Cause, fault.Interrupted)
		c.OK(chat.Request{})
		Equal(t, len(c.Requests()), 2)
	})
}
