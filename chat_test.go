package main

// The provider's side: streams, dialects, errors, retries and timeouts.

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestStreamShapes(t *testing.T) {
	whole := event(args{"content": "你"}, "") + event(args{"content": "好"}, "") + event(args{"content": nil}, "stop") + usageEvent
	const plain = "\n{\n \"model\": \"served\",\n \"choices\": [{\"message\": {\"content\": \"你好\"}, \"finish_reason\": \"stop\"}],\n \"usage\": {\"total_tokens\": 5}\n}"
	for name, s := range map[string]script{
		"byte by byte": func(x *exchange) {
			for i := range len(whole) {
				x.raw(whole[i : i+1])
			}
		},
		"BOM, CRLF, no space":        streams(bom + strings.NewReplacer("data: ", "data:", "\n", "\r\n").Replace(whole)),
		"comments and other fields":  streams(": ping\n\nevent: message\nid: 1\ndata:\n\n" + whole),
		"no blank lines":             streams(strings.ReplaceAll(whole, "\n\n", "\n")),
		"no last newline":            streams(strings.TrimSpace(whole)),
		"events over several lines":  streams(strings.ReplaceAll(whole, `"choices":`, "\ndata: \"choices\":")),
		"usage so far in each chunk": streams(strings.ReplaceAll(whole, `{"model"`, `{"error":null,"usage":{"total_tokens":4},"model"`)),
		"reset after the finish":     func(x *exchange) { x.raw(whole); x.reset() },
		"left open after [DONE]":     func(x *exchange) { x.raw(whole + "data: [DONE]\n\n"); x.hang() },
		"plain JSON":                 func(x *exchange) { x.status(200, plain) },
		"plain JSON called a stream": streams(plain),
		"a stream called JSON":       func(x *exchange) { x.status(200, whole) },
	} {
		bubble(t, name, func(t *testing.T) {
			began := time.Now()
			got := start(t, s).ok(nil)
			equal(t, []any{got.Content, got.Finish, got.Model, got.Usage.Total}, []any{"你好", "stop", "served", 5})
			equal(t, time.Since(began) <= drainTime, true)
		})
	}
	got := start(t, streams(`data: {"choices":[{"delta":{"content":"ok"}}]}`+"\n\ndata: [DONE]\n\n")).ok(nil)
	equal(t, got.text, `{"success":true,"finish_reason":"unknown","model":"asked","usage":null,"content":"ok"}`)
}

func TestThinkingStaysOutOfTheAnswer(t *testing.T) {
	spell := func(text string) (raw string) {
		for _, r := range text {
			raw += event(args{"content": string(r)}, "")
		}
		return raw
	}
	for _, tc := range []struct {
		stream, want string
		thought      bool
	}{
		{event(args{"reasoning_content": "hmm"}, "") + spell("42"), "42", true},
		{event(args{"reasoning": "hmm"}, "") + spell("42"), "42", true},
		{spell("\n<think>a </th b</think>\n\n42"), "42", true},
		{spell("<think>\n\n</think>\n\n42"), "42", false},
		{spell(" <thin ice"), " <thin ice", false},
		{spell("<thi"), "<thi", false},
		{spell("use <think>x</think>"), "use <think>x</think>", false},
	} {
		got := start(t, streams(tc.stream+event(args{}, "stop"))).ok(args{"stop": []string{}})
		equal(t, []any{got.Content, got.Notes != nil}, []any{tc.want, tc.thought})
	}
}

// The transport is a fake, so none of these hosts is contacted.
func TestTheThinkingSwitchFollowsTheHost(t *testing.T) {
	generic := args{"reasoning_effort": "none", "chat_template_kwargs": args{"enable_thinking": false}}
	for _, tc := range []struct {
		host, provider string
		want           args
	}{
		{"api.siliconflow.com", "", args{"enable_thinking": false}},
		{"dashscope.aliyuncs.com", "", args{"enable_thinking": false}},
		{"API.DeepSeek.com:443", "", args{"thinking": args{"type": "disabled"}}},
		{"openrouter.ai", "", args{"reasoning": args{"effort": "none"}}},
		{"mine.openai.azure.com", "", args{"reasoning_effort": "none"}},
		{"notdeepseek.com", "", generic},
		{"localhost", "DeepSeek", args{"thinking": args{"type": "disabled"}}},
		{"localhost", "none", args{}},
	} {
		c := setup{env: env{baseURLSetting: "https://" + tc.host + "/v1", providerSetting: tc.provider}}.start(t)
		c.ok(nil)
		c.sent(tc.want)
		equal(t, len(c.last().fields), 8+len(tc.want))
	}
}

func strict(refused ...string) script {
	return func(x *exchange) {
		for _, name := range refused {
			if x.fields[name] != nil {
				words := fmt.Sprintf("Unsupported parameter: '%s'.", name)
				if name == "max_tokens" {
					words += " Use 'max_completion_tokens' instead."
				}
				refuses(400, words)(x)
				return
			}
		}
		x.answer("ok")
	}
}

func TestRefusedFields(t *testing.T) {
	t.Run("ours are dropped, and remembered", func(t *testing.T) {
		c := start(t, strict("max_tokens", "reasoning_effort", "stream_options", "temperature", "stop"))
		for _, requests := range []int{6, 7} {
			got := c.ok(args{"max_tokens": 99})
			equal(t, got.Notes, []string{"The provider refuses temperature, so it was left out.", "The provider refuses stop, so it was left out."})
			equal(t, len(c.requests()), requests)
			c.sent(args{"max_completion_tokens": 99, "max_tokens": nil, "top_p": 0.9})
		}
		c.ok(args{"mode": "verify"})
		c.fails(args{"temperature": 0.2}, "api/fix_input", "temperature")
	})
	t.Run("the user's are not", func(t *testing.T) {
		c := setup{script: strict("top_p"), env: env{"THINKING_AGENT_EXTRA_BODY": `{"top_p":1,"top_k":5,"temperature":null}`}}.start(t)
		c.fails(nil, "api/fix_input", "top_p")
		c.sent(args{"top_p": 1, "top_k": 5, "temperature": nil})
		equal(t, len(c.requests()), 1)
	})
	t.Run("a word that only looks like one is not remembered", func(t *testing.T) {
		full := refuses(400, "The context is full, so we had to stop.")
		c := start(t, inTurn(full, full, says("ok")))
		c.fails(nil, "api/fix_input", "context")
		c.ok(nil)
		c.sent(args{"stop": []string{"\n\n"}})
	})
	t.Run("a 422 that echoes the request blames only what it names", func(t *testing.T) {
		c := start(t, inTurn(func(x *exchange) {
			x.status(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"temperature":0.7}}]}`)
		}, says("ok")))
		c.ok(nil)
		c.sent(args{"stream_options": nil, "temperature": 0.7})
	})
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
		{400, `{"code":20012,"message":"Model does not exist."}`, "api/report", 1, modelSetting},
		{500, `{"error":{"message":"model 'x' not found"}}`, "api/report", 1, modelSetting},
		{404, "<html>" + strings.Repeat("Not Found ", 50_000), "api/report", 1, baseURLSetting},
		{400, `{"message":"30001 tokens and max_tokens exceed max_seq_len; stopped"}`, "api/fix_input", 1, "max_seq_len"},
		{413, "", "api/fix_input", 1, "shorten"},
		{408, "", "api/retry", 3, "408"},
		{429, `{"error":{"message":"slow down","code":null}}`, "api/backoff", 3, "slow down"},
		{502, "<html>Bad Gateway</html>", "api/retry", 3, "Bad Gateway"},
		{200, `{"error":{"message":"upstream died"}}`, "api/retry", 3, "upstream died"},
		{200, `{"code":30001,"message":"sorry"}`, "api/report", 1, "credit"},
		{200, "<html>Welcome</html>", "api/report", 1, baseURLSetting},
		{200, `{"message":"Welcome"}`, "api/report", 1, baseURLSetting},
		{200, `{"choices":[]}`, "api/report", 1, baseURLSetting},
	} {
		bubble(t, fmt.Sprintf("%d %.30s", tc.status, tc.body), func(t *testing.T) {
			c := start(t, func(x *exchange) { x.status(tc.status, tc.body) })
			got := c.fails(nil, tc.kind, tc.words)
			equal(t, len(c.requests()), tc.attempts)
			equal(t, got.Status == tc.status || tc.status == 200 && got.Status == 0, true)
			equal(t, len(got.Error) < 1000, true)
		})
	}
	c := start(t, refuses(307, "", "Location", "http://127.0.0.1:2/v2", "X-Request-Id", "req-77"))
	c.fails(nil, "api/report", "127.0.0.1:2/v2", "req-77")
	equal(t, len(c.requests()), 1)
}

func TestABrokenStream(t *testing.T) {
	for name, tc := range map[string]struct {
		ending script
		kind   string
	}{
		"reset":         {(*exchange).reset, "network/retry"},
		"closed early":  {streams(""), "network/retry"},
		"closed midway": {streams(`data: {"choi`), "network/retry"},
		"error event":   {streams(`data: {"error":{"code":502,"message":"died"}}` + "\n\n"), "api/retry"},
		"named error":   {streams("event: error\ndata: died\n\ndata: [DONE]\n\n"), "api/retry"},
		"garbled event": {streams("data: {oops\n\n"), "api/retry"},
		"aborted":       {func(x *exchange) { x.end("aborted") }, "api/retry"},
	} {
		bubble(t, name+" keeps its text", func(t *testing.T) {
			c := start(t, func(x *exchange) { x.say("paid for"); tc.ending(x) })
			equal(t, c.fails(nil, tc.kind).Content, "paid for")
			equal(t, len(c.requests()), 1)
		})
		bubble(t, name+" before any text is tried again", func(t *testing.T) {
			equal(t, start(t, inTurn(tc.ending, says("ok"))).ok(nil).Content, "ok")
		})
	}
	bubble(t, "usage counts the attempt that failed", func(t *testing.T) {
		equal(t, start(t, inTurn(func(x *exchange) { x.end("error") }, says("ok"))).ok(nil).Usage.Total, 10)
	})
}

func TestWaitsBetweenAttempts(t *testing.T) {
	bubble(t, "about 0.5 s and 1 s", func(t *testing.T) {
		c := start(t, refuses(503, "busy"))
		c.call(nil)
		seen := c.requests()
		for i, want := range []time.Duration{500 * time.Millisecond, time.Second} {
			equal(t, (seen[i+1].at.Sub(seen[i].at)-want).Abs() <= want/5, true)
		}
	})
	for _, header := range [][]string{{"Retry-After", "30"}, {"Retry-After-Ms", "30000"}, {"Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT"}} {
		bubble(t, header[1], func(t *testing.T) {
			c := start(t, inTurn(refuses(429, "wait", header...), says("ok")))
			c.ok(nil)
			equal(t, c.last().at.Sub(c.requests()[0].at), 30*time.Second)
		})
	}
	for wait, timeout := range map[int]string{31: "10m", 20: "15s"} {
		bubble(t, "too long to obey", func(t *testing.T) {
			c := setup{script: refuses(429, "wait", "Retry-After", fmt.Sprint(wait)), env: env{timeoutSetting: timeout}}.start(t)
			equal(t, c.fails(nil, "api/backoff").RetryAfter, float64(wait))
			equal(t, len(c.requests()), 1)
		})
	}
}

func TestRateLimits(t *testing.T) {
	plan := args{"tasks": slices.Repeat([]args{{"input_text": "x"}}, 40)}
	for _, takes := range []time.Duration{300 * time.Millisecond, 20 * time.Second} {
		bubble(t, "a narrow provider loses no task", func(t *testing.T) {
			var busy atomic.Int32
			start(t, func(x *exchange) {
				if busy.Add(1) > 3 {
					busy.Add(-1)
					refuses(429, "too many at once")(x)
					return
				}
				time.Sleep(takes)
				busy.Add(-1)
				x.answer("ok")
			}).ok(plan)
		})
	}
	bubble(t, "one that refuses everyone gets three attempts a task", func(t *testing.T) {
		c := start(t, func(x *exchange) { time.Sleep(200 * time.Millisecond); refuses(429, "no")(x) })
		c.fails(plan, "api/backoff")
		equal(t, len(c.requests()), 120)
	})
}

func TestTimeouts(t *testing.T) {
	keepsAlive := func(x *exchange) {
		for x.say("so far"); x.request.Context().Err() == nil; x.raw(": ping\n\n") {
			select {
			case <-time.After(time.Minute):
			case <-x.request.Context().Done():
			}
		}
	}
	for _, tc := range []struct {
		script        script
		setting, text string
		after         time.Duration
	}{
		{(*exchange).hang, idleTimeoutSetting, "", 2 * time.Minute},
		{stalls, idleTimeoutSetting, "so far", 2 * time.Minute},
		{keepsAlive, timeoutSetting, "so far", 10 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			equal(t, start(t, tc.script).fails(nil, "network/retry", tc.setting).Content, tc.text)
			equal(t, time.Since(began), tc.after)
		})
	}
}

func TestAnEndlessAnswer(t *testing.T) {
	piece := strings.Repeat("x", mib)
	for _, raw := range []string{event(args{"reasoning": piece}, ""), piece, "data: " + piece + "\n"} {
		got := start(t, func(x *exchange) {
			for x.say("start"); x.request.Context().Err() == nil; {
				x.raw(raw)
			}
		}).fails(nil, "api/report", "16 MiB")
		equal(t, got.Content, "start")
	}
}

func onSockets(url string) setup { return setup{sockets: true, env: env{baseURLSetting: url}} }

func TestRealSockets(t *testing.T) {
	var connections atomic.Int32
	serve := func(start func(*httptest.Server)) *httptest.Server {
		server := httptest.NewUnstartedServer(&fakeProvider{script: says("ok")})
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		start(server)
		t.Cleanup(server.Close)
		return server
	}
	server := serve((*httptest.Server).Start)
	c := onSockets(server.URL).start(t)
	for range 20 {
		c.ok(nil)
	}
	equal(t, connections.Load() <= 2, true)

	onSockets(strings.Replace(server.URL, "http", "https", 1)).start(t).fails(nil, "network/report", "http://")
	onSockets(serve((*httptest.Server).StartTLS).URL).start(t).fails(nil, "network/report", "SSL_CERT_FILE")
	server.Close()
	got := onSockets(server.URL+"?token=hush").start(t).fails(nil, "network/retry", "cannot be reached", baseURLSetting)
	lacks(t, got.text, "hush")
}
