package main

// A provider that fails, stalls or rations, on the fake clock.

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func TestStreamShapes(t *testing.T) {
	whole := Event(Args{"content": "你"}, "") + Event(Args{"content": "好"}, "") + Event(Args{"content": nil}, "stop") + UsageEvent
	const plain = "\n{\n \"model\": \"served\",\n \"choices\": [{\"message\": {\"content\": \"你好\"}, \"finish_reason\": \"stop\"}],\n \"usage\": {\"total_tokens\": 5}\n}"
	for name, s := range map[string]Script{
		"byte by byte": func(x *Exchange) {
			for i := range len(whole) {
				x.Raw(whole[i : i+1])
			}
		},
		"BOM, CRLF, no space":        Streams(BOM + strings.NewReplacer("data: ", "data:", "\n", "\r\n").Replace(whole)),
		"comments and other fields":  Streams(": ping\n\nevent: message\nid: 1\ndata:\n\n" + whole),
		"no blank lines":             Streams(strings.ReplaceAll(whole, "\n\n", "\n")),
		"no last newline":            Streams(strings.TrimSpace(whole)),
		"events over several lines":  Streams(strings.ReplaceAll(whole, `"choices":`, "\ndata: \"choices\":")),
		"usage so far in each chunk": Streams(strings.ReplaceAll(whole, `{"model"`, `{"error":null,"usage":{"total_tokens":4},"model"`)),
		"reset after the finish":     func(x *Exchange) { x.Raw(whole); x.Reset() },
		"left open after [DONE]":     func(x *Exchange) { x.Raw(whole + "data: [DONE]\n\n"); x.Hang() },
		"plain JSON":                 func(x *Exchange) { x.Status(200, plain) },
		"plain JSON called a stream": Streams(plain),
		"a stream called JSON":       func(x *Exchange) { x.Status(200, whole) },
	} {
		Bubble(t, name, func(t *testing.T) {
			began := time.Now()
			got := Start(t, s).OK(nil)
			Equal(t, []any{got.Content, got.Finish, got.Model, got.Usage.Total}, []any{"你好", "stop", "served", 5})
			Equal(t, time.Since(began) <= 100*time.Millisecond, true)
		})
	}
	got := Start(t, Streams(`data: {"choices":[{"delta":{"content":"ok"}}]}`+"\n\ndata: [DONE]\n\n")).OK(nil)
	Equal(t, got.Text, `{"success":true,"finish_reason":"unknown","model":"asked","usage":null,"content":"ok"}`)
}

func TestProviderErrors(t *testing.T) {
	for _, tc := range []struct {
		status     int
		body, kind string
		attempts   int
		words      string
	}{
		{401, `"Invalid token"`, "api/report", 1, "Invalid token"},
		{402, `{"error":"empty purse"}`, "api/report", 1, "empty purse"},
		{403, `[{"error":{"message":"not in your region"}}]`, "api/report", 1, "not in your region"},
		{403, `{"code":30001,"message":"sorry","data":null}`, "api/report", 1, "credit"},
		{429, `{"error":{"message":"see your plan","code":"insufficient_quota"}}`, "api/report", 1, "credit"},
		{400, `{"error":{"code":"Arrearage"}}`, "api/report", 1, "credit"},
		{400, `{"code":20012,"message":"Model does not exist."}`, "api/report", 1, settings.Model},
		{500, `{"error":{"message":"model 'x' not found"}}`, "api/report", 1, settings.Model},
		{404, "<html>" + strings.Repeat("Not Found ", 50_000), "api/report", 1, settings.BaseURL},
		{400, `{"message":"30001 tokens and max_tokens exceed max_seq_len; stopped"}`, "api/fix_input", 1, "max_seq_len"},
		{413, "", "api/fix_input", 1, "shorten"},
		{408, "", "api/retry", 3, "408"},
		{429, `{"error":{"message":"slow down","code":null}}`, "api/backoff", 3, "slow down"},
		{502, "<html>Bad Gateway</html>", "api/retry", 3, "Bad Gateway"},
		{200, `{"error":{"message":"upstream died"}}`, "api/retry", 3, "upstream died"},
		{200, `{"code":30001,"message":"sorry"}`, "api/report", 1, "credit"},
		{200, "<html>Welcome</html>", "api/report", 1, settings.BaseURL},
		{200, `{"message":"Welcome"}`, "api/report", 1, settings.BaseURL},
		{200, `{"choices":[]}`, "api/report", 1, settings.BaseURL},
	} {
		Bubble(t, fmt.Sprintf("%d %.30s", tc.status, tc.body), func(t *testing.T) {
			c := Start(t, func(x *Exchange) { x.Status(tc.status, tc.body) })
			got := c.Fails(nil, tc.kind, tc.words)
			Equal(t, len(c.Requests()), tc.attempts)
			Equal(t, got.Status == tc.status || tc.status == 200 && got.Status == 0, true)
			Equal(t, len(got.Error) < 1000, true)
		})
	}
	c := Start(t, Refuses(307, "", "Location", "http://127.0.0.1:2/v2", "X-Request-Id", "req-77"))
	c.Fails(nil, "api/report", "127.0.0.1:2/v2", "req-77")
	Equal(t, len(c.Requests()), 1)
}

func TestABrokenStream(t *testing.T) {
	for name, tc := range map[string]struct {
		ending Script
		kind   string
	}{
		"reset":         {(*Exchange).Reset, "network/retry"},
		"closed early":  {Streams(""), "network/retry"},
		"closed midway": {Streams(`data: {"choi`), "network/retry"},
		"error event":   {Streams(`data: {"error":{"code":502,"message":"died"}}` + "\n\n"), "api/retry"},
		"named error":   {Streams("event: error\ndata: died\n\ndata: [DONE]\n\n"), "api/retry"},
		"garbled event": {Streams("data: {oops\n\n"), "api/retry"},
		"aborted":       {func(x *Exchange) { x.End("aborted") }, "api/retry"},
	} {
		Bubble(t, name+" keeps its text", func(t *testing.T) {
			c := Start(t, func(x *Exchange) { x.Say("paid for"); tc.ending(x) })
			Equal(t, c.Fails(nil, tc.kind).Content, "paid for")
			Equal(t, len(c.Requests()), 1)
		})
		Bubble(t, name+" before any text is tried again", func(t *testing.T) {
			Equal(t, Start(t, InTurn(tc.ending, Says("ok"))).OK(nil).Content, "ok")
		})
	}
	Bubble(t, "usage counts the attempt that failed", func(t *testing.T) {
		Equal(t, Start(t, InTurn(func(x *Exchange) { x.End("error") }, Says("ok"))).OK(nil).Usage.Total, 10)
	})
}

func TestWaitsBetweenAttempts(t *testing.T) {
	Bubble(t, "about 0.5 s and 1 s", func(t *testing.T) {
		c := Start(t, Refuses(503, "busy"))
		c.Call(nil)
		seen := c.Requests()
		for i, want := range []time.Duration{500 * time.Millisecond, time.Second} {
			Equal(t, (seen[i+1].At.Sub(seen[i].At)-want).Abs() <= want/5, true)
		}
	})
	for _, header := range [][]string{{"Retry-After", "30"}, {"Retry-After-Ms", "30000"}, {"Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT"}} {
		Bubble(t, header[1], func(t *testing.T) {
			c := Start(t, InTurn(Refuses(429, "wait", header...), Says("ok")))
			c.OK(nil)
			Equal(t, c.Last().At.Sub(c.Requests()[0].At), 30*time.Second)
		})
	}
	for wait, timeout := range map[int]string{31: "10m", 20: "15s"} {
		Bubble(t, "too long to obey", func(t *testing.T) {
			c := Setup{Script: Refuses(429, "wait", "Retry-After", fmt.Sprint(wait)), Env: Env{timeoutSetting: timeout}}.Start(t)
			Equal(t, c.Fails(nil, "api/backoff").RetryAfter, float64(wait))
			Equal(t, len(c.Requests()), 1)
		})
	}
}

func TestRateLimits(t *testing.T) {
	plan := Args{"tasks": slices.Repeat([]Args{{"input_text": "x"}}, 40)}
	for _, takes := range []time.Duration{300 * time.Millisecond, 20 * time.Second} {
		Bubble(t, "a narrow provider loses no task", func(t *testing.T) {
			var busy atomic.Int32
			Start(t, func(x *Exchange) {
				if busy.Add(1) > 3 {
					busy.Add(-1)
					Refuses(429, "too many at once")(x)
					return
				}
				time.Sleep(takes)
				busy.Add(-1)
				x.Answer("ok")
			}).OK(plan)
		})
	}
	Bubble(t, "one that refuses everyone gets three attempts a task", func(t *testing.T) {
		c := Start(t, func(x *Exchange) { time.Sleep(200 * time.Millisecond); Refuses(429, "no")(x) })
		c.Fails(plan, "api/backoff")
		Equal(t, len(c.Requests()), 120)
	})
}

func TestTimeouts(t *testing.T) {
	remote := Env{settings.BaseURL: "https://provider.invalid/v1"} // The transport is a fake.
	keepsAlive := func(x *Exchange) {
		for x.Say("so far"); x.Request.Context().Err() == nil; x.Raw(": ping\n\n") {
			select {
			case <-time.After(time.Minute):
			case <-x.Request.Context().Done():
			}
		}
	}
	for _, tc := range []struct {
		script        Script
		setting, text string
		after         time.Duration
	}{
		{(*Exchange).Hang, idleTimeoutSetting, "", 2 * time.Minute},
		{Stalls, idleTimeoutSetting, "so far", 2 * time.Minute},
		{keepsAlive, timeoutSetting, "so far", 10 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			Equal(t, Setup{Script: tc.script, Env: remote}.Start(t).Fails(nil, "network/retry", tc.setting).Content, tc.text)
			Equal(t, time.Since(began), tc.after)
		})
	}
}

// Each limit returns a script that obeys it, and the least time in which n requests could be served.
var rations = map[string]func(n int, takes time.Duration) (Script, time.Duration){
	"1 a second": func(n int, takes time.Duration) (Script, time.Duration) {
		return rationed(1, time.Second, takes, false), time.Duration(n-1)*time.Second + takes
	},
	"1 a second, with Retry-After": func(n int, takes time.Duration) (Script, time.Duration) {
		return rationed(1, time.Second, takes, true), time.Duration(n-1)*time.Second + takes
	},
	"30 in any minute": func(n int, takes time.Duration) (Script, time.Duration) {
		return rationed(30, time.Minute, takes, false), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 in any minute, with Retry-After": func(n int, takes time.Duration) (Script, time.Duration) {
		return rationed(30, time.Minute, takes, true), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 a minute, by the clock": func(n int, takes time.Duration) (Script, time.Duration) {
		served := map[int]int{}
		return limited(takes, func(int) (bool, time.Duration) {
			served[time.Now().Minute()]++
			return served[time.Now().Minute()] <= 30, 0
		}), time.Duration((n-1)/30)*time.Minute + takes
	},
	"30 a minute, evenly": func(n int, takes time.Duration) (Script, time.Duration) {
		return rationed(1, 2*time.Second, takes, false), time.Duration(n-1)*2*time.Second + takes
	},
	"3 at once": func(n int, takes time.Duration) (Script, time.Duration) {
		return limited(takes, func(busy int) (bool, time.Duration) { return busy < 3, 0 }), time.Duration((n+2)/3) * takes
	},
}

// limited serves the requests that allow lets in, and refuses the others after 30 ms.
func limited(takes time.Duration, allow func(busy int) (ok bool, retryAfter time.Duration)) Script {
	var mu sync.Mutex
	busy := 0
	return func(x *Exchange) {
		mu.Lock()
		ok, wait := allow(busy)
		if ok {
			busy++
		}
		mu.Unlock()
		if !ok {
			time.Sleep(30 * time.Millisecond)
			Refuses(429, "slow down", "Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))(x)
			return
		}
		time.Sleep(takes)
		mu.Lock()
		busy--
		mu.Unlock()
		x.Answer("ok")
	}
}

func rationed(most int, period, takes time.Duration, saysWhen bool) Script {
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

func plainTasks(n int) Args { return Args{"tasks": slices.Repeat([]Args{{"input_text": "x"}}, n)} }

// With -v, this prints the figures in docs/performance.md.
func TestAPlanKeepsPaceWithALimit(t *testing.T) {
	for name, ration := range rations {
		for _, takes := range []time.Duration{200 * time.Millisecond, time.Second, 5 * time.Second} {
			Bubble(t, fmt.Sprint(name, ", ", takes), func(t *testing.T) {
				script, least := ration(128, takes)
				c, began := Start(t, script), time.Now()
				c.OK(plainTasks(128))
				slower, requests := float64(time.Since(began))/float64(least), float64(len(c.Requests()))/128
				if t.Logf("%.2f times the least time, %.2f requests a task", slower, requests); slower > 1.25 || requests > 2 {
					t.Fail()
				}
			})
		}
	}
}

func TestThePacer(t *testing.T) {
	Bubble(t, "floods no one while a long answer streams", func(t *testing.T) {
		c := Start(t, InTurn(func(x *Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, Refuses(429, "no")))
		c.Begin("chat_agent", Args{"input_text": "long"})
		time.Sleep(time.Second)
		c.Begin("chat_agent_batch", plainTasks(128))
		c.Outcome()
		Equal(t, len(c.Requests()) < 40, true)
	})
	Bubble(t, "lets a small call pass a plan", func(t *testing.T) {
		c := Setup{Script: func(x *Exchange) { time.Sleep(time.Second); x.Answer("ok") }, Env: Env{"THINKING_AGENT_CONCURRENCY": "2"}}.Start(t)
		c.Begin("chat_agent_batch", plainTasks(128))
		time.Sleep(time.Millisecond)
		began := time.Now()
		Equal(t, []any{c.OK(nil).Content, time.Since(began) < 2*time.Second}, []any{"ok", true})
	})
	Bubble(t, "is at full speed again once the limit lifts", func(t *testing.T) {
		c := Start(t, func(x *Exchange) {
			if time.Sleep(time.Second); x.N < 3 {
				Refuses(429, "no")(x)
			} else {
				x.Answer("ok")
			}
		})
		c.Fails(nil, "api/backoff")
		c.OK(plainTasks(32))
		began := time.Now()
		c.OK(plainTasks(32))
		Equal(t, time.Since(began), 2*time.Second)
	})
	Bubble(t, "passes a long Retry-After to every task, sent or not", func(t *testing.T) {
		c := Start(t, Refuses(429, "daily limit", "Retry-After", "3600"))
		got := c.Fails(Args{"tasks": append(plainTasks(100)["tasks"].([]Args), Args{"input_text": "x", "needs": 1})}, "api/backoff")
		for _, r := range append(got.Results, got) {
			Equal(t, []any{r.RetryAfter, r.Status}, []any{3600.0, 429})
		}
		Mentions(t, got.Results[100].Error, "Not run")
		Equal(t, len(c.Requests()) < 100, true)
	})
	Bubble(t, "ends a vote at a rate limit, or when a first wave fails", func(t *testing.T) {
		for kind, s := range map[string]Script{"api/backoff": Refuses(429, "wait", "Retry-After", "60"), "api/fix_input": Refuses(400, "no")} {
			c := Start(t, s)
			c.Fails(Args{"samples": 32}, kind)
			Equal(t, len(c.Requests()) <= 3, true)
		}
	})
}

func TestWhatIsNotSilence(t *testing.T) {
	Bubble(t, "waiting in the provider's queue", func(t *testing.T) {
		turn := make(chan struct{}, 1)
		Setup{Env: Env{idleTimeoutSetting: "10"}, Script: func(x *Exchange) {
			turn <- struct{}{}
			time.Sleep(9 * time.Second)
			x.Answer("ok")
			<-turn
		}}.Start(t).OK(plainTasks(16))
	})
	Bubble(t, "a local model that reads a long prompt", func(t *testing.T) {
		slow := func(x *Exchange) { x.Raw(""); time.Sleep(9 * time.Minute); x.Answer("ok") }
		Start(t, slow).OK(nil)
		Setup{Script: slow, Env: Env{idleTimeoutSetting: "2m"}}.Start(t).Fails(nil, "network/retry", idleTimeoutSetting)
		time.Sleep(time.Hour)
	})
	Bubble(t, "a local model that pauses one answer to read another's prompt", func(t *testing.T) {
		var arrived atomic.Int32
		c := Start(t, func(x *Exchange) {
			if arrived.Add(1)%2 == 1 {
				x.Raw(Event(Args{"content": "so far"}, ""))
			}
			time.Sleep(5 * time.Minute)
			x.Answer("ok")
		})
		c.OK(plainTasks(2))
		c.Fails(nil, "network/retry", idleTimeoutSetting) // Alone, the same pause is silence.
		time.Sleep(time.Hour)
	})
	Bubble(t, "but keep-alives after the finish buy no time", func(t *testing.T) {
		began := time.Now()
		Start(t, func(x *Exchange) {
			for x.Raw(Event(Args{"content": "done"}, "stop")); x.Request.Context().Err() == nil; time.Sleep(300 * time.Millisecond) {
				x.Raw(": ping\n\n")
			}
		}).OK(nil)
		Equal(t, time.Since(began), 2*time.Second)
		time.Sleep(time.Second)
	})
}

func TestEveryCauseHasItsRemedy(t *testing.T) {
	for cause := range fault.Causes {
		r := remedies[cause]
		Equal(t, []any{cause, r.kind != "", r.action == "report"}, []any{cause, true, cause.Permanent()})
	}
}
