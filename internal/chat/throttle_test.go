package chat_test

// Providers that ration requests, on the fake clock.

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

// Each limit returns a script that obeys it, and the least time in which n requests could be served.
var rations = map[string]func(n int, takes time.Duration) (rig.Script, time.Duration){
	"1 a second": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return rationed(1, time.Second, takes, false), time.Duration(n-1)*time.Second + takes
	},
	"1 a second, with Retry-After": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return rationed(1, time.Second, takes, true), time.Duration(n-1)*time.Second + takes
	},
	"30 in any minute": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return rationed(30, time.Minute, takes, false), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 in any minute, with Retry-After": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return rationed(30, time.Minute, takes, true), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 a minute, by the clock": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		served := map[int]int{}
		return limited(takes, func(int) (bool, time.Duration) {
			served[time.Now().Minute()]++
			return served[time.Now().Minute()] <= 30, 0
		}), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 a minute, evenly": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return rationed(1, 2*time.Second, takes, false), time.Duration(n-1)*2*time.Second + takes
	},
	"3 at once": func(n int, takes time.Duration) (rig.Script, time.Duration) {
		return limited(takes, func(busy int) (bool, time.Duration) { return busy < 3, 0 }), time.Duration((n+2)/3) * takes
	},
}

// limited serves the requests that allow lets in, and refuses the others after 30 ms.
func limited(takes time.Duration, allow func(busy int) (ok bool, retryAfter time.Duration)) rig.Script {
	var mu sync.Mutex
	busy := 0
	return func(x *rig.Exchange) {
		mu.Lock()
		ok, wait := allow(busy)
		if ok {
			busy++
		}
		mu.Unlock()
		if !ok {
			time.Sleep(30 * time.Millisecond)
			rig.Refuses(429, "slow down", "Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))(x)
			return
		}
		time.Sleep(takes)
		mu.Lock()
		busy--
		mu.Unlock()
		x.Answer("ok")
	}
}

func rationed(most int, period, takes time.Duration, saysWhen bool) rig.Script {
	var served []time.Time
	return limited(takes, func(int) (bool, time.Duration) {
		served = slices.DeleteFunc(served, func(at time.Time) bool { return time.Since(at) >= period })
		switch {
		case len(served) < most:
			served = append(served, time.Now())
			return true, 0
		case saysWhen:
			return false, period - time.Since(served[0])
		}
		return false, 0
	})
}

// With -v, this prints the figures in docs/measurements.md.
func TestABurstKeepsPaceWithALimit(t *testing.T) {
	for name, ration := range rations {
		for _, takes := range []time.Duration{200 * time.Millisecond, time.Second, 5 * time.Second} {
			rig.Bubble(t, fmt.Sprint(name, ", ", takes), func(t *testing.T) {
				script, least := ration(128, takes)
				c, began := rig.Connect(t, script), time.Now()
				rig.Equal(t, c.Burst(128), nil)
				slower, requests := float64(time.Since(began))/float64(least), float64(len(c.Requests()))/128
				if t.Logf("%.2f times the least time, %.2f requests a task", slower, requests); slower > 1.25 || requests > 2 {
					t.Fail()
				}
			})
		}
	}
}

func TestAProviderThatRefusesEveryoneGetsThreeAttemptsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) { time.Sleep(200 * time.Millisecond); rig.Refuses(429, "no")(x) })
		rig.Equal(t, len(c.Burst(40)), 40)
		rig.Equal(t, len(c.Requests()), 120)
	})
}

func TestThePacer(t *testing.T) {
	rig.Bubble(t, "floods no one while a long answer streams", func(t *testing.T) {
		c := rig.Connect(t, rig.InTurn(func(x *rig.Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, rig.Refuses(429, "no")))
		go func() { time.Sleep(time.Second); c.Burst(128) }()
		c.OK(chat.Request{})
		rig.True(t, len(c.Requests()) < 40)
	})
	rig.Bubble(t, "lets a small call pass a large one", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) { time.Sleep(time.Second); x.Answer("ok") }, chat.Config{Concurrency: 2})
		go c.Burst(128)
		time.Sleep(time.Millisecond)
		began := time.Now()
		c.OK(chat.Request{})
		rig.True(t, time.Since(began) < 2*time.Second)
	})
	rig.Bubble(t, "is at full speed again once the limit lifts", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) {
			time.Sleep(time.Second)
			rig.InTurn(rig.Refuses(429, "no"), rig.Refuses(429, "no"), rig.Refuses(429, "no"), rig.Says("ok"))(x)
		})
		c.Fails(chat.Request{}, fault.RateLimited)
		c.Burst(32)
		began := time.Now()
		rig.Equal(t, c.Burst(32), nil)
		rig.Equal(t, time.Since(began), 2*time.Second)
	})
	for name, saysWhen := range map[string]bool{"without Retry-After": false, "with Retry-After": true} {
		rig.Bubble(t, "has a call wait for the quota that another just used up, "+name, func(t *testing.T) {
			c := rig.Connect(t, rationed(30, time.Minute, time.Second, saysWhen))
			rig.Equal(t, c.Burst(30), nil)
			rig.Equal(t, c.Burst(5), nil)
		})
	}
}

func TestWhatIsNotSilence(t *testing.T) {
	rig.Bubble(t, "waiting in the provider's queue", func(t *testing.T) {
		slot := make(chan struct{}, 1)
		c := rig.Connect(t, func(x *rig.Exchange) {
			slot <- struct{}{}
			time.Sleep(9 * time.Second)
			x.Answer("ok")
			<-slot
		}, chat.Config{IdleTimeout: 10 * time.Second})
		rig.Equal(t, c.Burst(16), nil)
		rig.Equal(t, len(c.Requests()), 16)
	})
	rig.Bubble(t, "a local model that pauses one answer to read another's prompt", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) {
			if x.N%2 == 0 {
				x.Say("so far")
			}
			time.Sleep(5 * time.Minute)
			x.Answer("ok")
		}, chat.Config{SlowStart: true})
		rig.Equal(t, c.Burst(2), nil)
		c.Fails(chat.Request{}, fault.IdleTimeout) // Alone, the same pause is silence.
	})
	rig.Bubble(t, "but keep-alives after the finish buy no time", func(t *testing.T) {
		began := time.Now()
		rig.Connect(t, func(x *rig.Exchange) {
			for x.Raw(rig.Event(rig.Args{"content": "done"}, "stop")); x.Request.Context().Err() == nil; time.Sleep(300 * time.Millisecond) {
				x.Raw(": ping\n\n")
			}
		}).OK(chat.Request{})
		rig.Equal(t, time.Since(began), 2*time.Second)
	})
}
