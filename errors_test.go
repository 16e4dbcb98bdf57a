package main

// A provider that fails, stalls or rations, on the fake clock.

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func TestStreamShapes(t *testing.T) {
	whole := rig.Event(rig.Args{"content": "你"}, "") + rig.Event(rig.Args{"content": "好"}, "") + rig.Event(rig.Args{"content": nil}, "stop") + rig.UsageEvent
	const plain = "\n{\n \"model\": \"served\",\n \"choices\": [{\"message\": {\"content\": \"你好\"}, \"finish_reason\": \"stop\"}],\n \"usage\": {\"total_tokens\": 5}\n}"
	for name, s := range map[string]rig.Script{
		"byte by byte": func(x *rig.Exchange) {
			for i := range len(whole) {
				x.Raw(whole[i : i+1])
			}
		},
		"BOM, CRLF, no space":        rig.Streams(rig.BOM + strings.NewReplacer("data: ", "data:", "\n", "\r\n").Replace(whole)),
		"comments and other fields":  rig.Streams(": ping\n\nevent: message\nid: 1\ndata:\n\n" + whole),
		"no blank lines":             rig.Streams(strings.ReplaceAll(whole, "\n\n", "\n")),
		"no last newline":            rig.Streams(strings.TrimSpace(whole)),
		"events over several lines":  rig.Streams(strings.ReplaceAll(whole, `"choices":`, "\ndata: \"choices\":")),
		"usage so far in each chunk": rig.Streams(strings.ReplaceAll(whole, `{"model"`, `{"error":null,"usage":{"total_tokens":4},"model"`)),
		"reset after the finish":     func(x *rig.Exchange) { x.Raw(whole); x.Reset() },
		"left open after [DONE]":     func(x *rig.Exchange) { x.Raw(whole + "data: [DONE]\n\n"); x.Hang() },
		"plain JSON":                 func(x *rig.Exchange) { x.Status(200, plain) },
		"plain JSON called a stream": rig.Streams(plain),
		"a stream called JSON":       func(x *rig.Exchange) { x.Status(200, whole) },
	} {
		rig.Bubble(t, name, func(t *testing.T) {
			began := time.Now()
			got := rig.Start(t, s).OK(nil)
			rig.Equal(t, got.Content, "你好")
			rig.Equal(t, got.Finish, "stop")
			rig.Equal(t, got.Model, "served")
			rig.Equal(t, got.Usage.Total, 5)
			rig.True(t, time.Since(began) <= 100*time.Millisecond)
		})
	}
	got := rig.Start(t, rig.Streams(`data: {"choices":[{"delta":{"content":"ok"}}]}`+"\n\ndata: [DONE]\n\n")).OK(nil)
	rig.Equal(t, got.Text, `{"success":true,"finish_reason":"unknown","model":"asked","usage":null,"content":"ok"}`)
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
		{429, `{"error":{"code":"1113","message":"欠费"}}`, "api/report", 1, "credit"},
		{429, `{"error":{"type":"exceeded_current_quota_error"}}`, "api/report", 1, "credit"},
		{403, `{"error":{"code":"AccountOverdueError"}}`, "api/report", 1, "credit"},
		{400, `{"error":{"code":"1211"}}`, "api/report", 1, rig.ModelVar},
		{400, `{"error":{"code":"1261"}}`, "api/fix_input", 1, "context"},
		{400, `{"code":20012,"message":"Model does not exist."}`, "api/report", 1, rig.ModelVar},
		{500, `{"error":{"message":"model 'x' not found"}}`, "api/report", 1, rig.ModelVar},
		{404, "<html>" + strings.Repeat("Not Found ", 50_000), "api/report", 1, rig.URLVar},
		{400, `{"message":"30001 tokens and max_tokens exceed max_seq_len; stopped"}`, "api/fix_input", 1, "max_seq_len"},
		{413, "", "api/fix_input", 1, "shorten"},
		{408, "", "api/retry", 3, "408"},
		{429, `{"error":{"message":"slow down","code":null}}`, "api/backoff", 3, "slow down"},
		{502, "<html>Bad Gateway</html>", "api/retry", 3, "Bad Gateway"},
		{200, `{"error":{"message":"upstream died"}}`, "api/retry", 3, "upstream died"},
		{200, `{"code":30001,"message":"sorry"}`, "api/report", 1, "credit"},
		{200, "<html>Welcome</html>", "api/report", 1, rig.URLVar},
		{200, `{"message":"Welcome"}`, "api/report", 1, rig.URLVar},
		{200, `{"choices":[]}`, "api/report", 1, rig.URLVar},
	} {
		rig.Bubble(t, fmt.Sprintf("%d %.30s", tc.status, tc.body), func(t *testing.T) {
			c := rig.Start(t, func(x *rig.Exchange) { x.Status(tc.status, tc.body) })
			got := c.Fails(nil, tc.kind, tc.words)
			rig.Equal(t, len(c.Requests()), tc.attempts)
			rig.True(t, got.Status == tc.status || tc.status == 200 && got.Status == 0)
			rig.True(t, len(got.Error) < 1000)
		})
	}
	c := rig.Start(t, rig.Refuses(307, "", "Location", "http://127.0.0.1:2/v2", "X-Request-Id", "req-77"))
	c.Fails(nil, "api/report", "127.0.0.1:2/v2", "req-77")
	rig.Equal(t, len(c.Requests()), 1)
}

func TestABrokenStream(t *testing.T) {
	for name, tc := range map[string]struct {
		ending rig.Script
		kind   string
	}{
		"reset":         {(*rig.Exchange).Reset, "network/retry"},
		"closed early":  {rig.Streams(""), "network/retry"},
		"closed midway": {rig.Streams(`data: {"choi`), "network/retry"},
		"error event":   {rig.Streams(`data: {"error":{"code":502,"message":"died"}}` + "\n\n"), "api/retry"},
		"named error":   {rig.Streams("event: error\ndata: died\n\ndata: [DONE]\n\n"), "api/retry"},
		"garbled event": {rig.Streams("data: {oops\n\n"), "api/retry"},
		"aborted":       {func(x *rig.Exchange) { x.End("aborted") }, "api/retry"},
	} {
		rig.Bubble(t, name+" keeps its text", func(t *testing.T) {
			c := rig.Start(t, func(x *rig.Exchange) { x.Say("paid for"); tc.ending(x) })
			rig.Equal(t, c.Fails(nil, tc.kind).Content, "paid for")
			rig.Equal(t, len(c.Requests()), 1)
		})
		rig.Bubble(t, name+" before any text is tried again", func(t *testing.T) {
			rig.Equal(t, rig.Start(t, rig.InTurn(tc.ending, rig.Says("ok"))).OK(nil).Content, "ok")
		})
	}
	rig.Bubble(t, "usage counts the attempt that failed", func(t *testing.T) {
		rig.Equal(t, rig.Start(t, rig.InTurn(func(x *rig.Exchange) { x.End("error") }, rig.Says("ok"))).OK(nil).Usage.Total, 10)
	})
}

func TestWaitsBetweenAttempts(t *testing.T) {
	rig.Bubble(t, "about 0.5 s and 1 s", func(t *testing.T) {
		c := rig.Start(t, rig.Refuses(503, "busy"))
		c.Call(nil)
		seen := c.Requests()
		for i, want := range []time.Duration{500 * time.Millisecond, time.Second} {
			rig.True(t, (seen[i+1].At.Sub(seen[i].At)-want).Abs() <= want/5)
		}
	})
	for _, header := range [][]string{{"Retry-After", "30"}, {"Retry-After-Ms", "30000"}, {"Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT"}} {
		rig.Bubble(t, header[1], func(t *testing.T) {
			c := rig.Start(t, rig.InTurn(rig.Refuses(429, "wait", header...), rig.Says("ok")))
			c.OK(nil)
			rig.Equal(t, c.Last().At.Sub(c.Requests()[0].At), 30*time.Second)
		})
	}
	for wait, timeout := range map[int]string{31: "10m", 20: "15s"} {
		rig.Bubble(t, "too long to obey", func(t *testing.T) {
			c := rig.Setup{Script: rig.Refuses(429, "wait", "Retry-After", fmt.Sprint(wait)), Env: rig.Env{timeoutSetting: timeout}}.Start(t)
			rig.Equal(t, c.Fails(nil, "api/backoff").RetryAfter, float64(wait))
			rig.Equal(t, len(c.Requests()), 1)
		})
	}
}

func TestTimeouts(t *testing.T) {
	remote := rig.Env{rig.URLVar: "https://provider.invalid/v1"} // The transport is a fake.
	keepsAlive := func(x *rig.Exchange) {
		for x.Say("so far"); x.Request.Context().Err() == nil; x.Raw(": ping\n\n") {
			select {
			case <-time.After(time.Minute):
			case <-x.Request.Context().Done():
			}
		}
	}
	for _, tc := range []struct {
		script        rig.Script
		setting, text string
		after         time.Duration
	}{
		{(*rig.Exchange).Hang, idleTimeoutSetting, "", 2 * time.Minute},
		{rig.Stalls, idleTimeoutSetting, "so far", 2 * time.Minute},
		{keepsAlive, timeoutSetting, "so far", 10 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			rig.Equal(t, rig.Setup{Script: tc.script, Env: remote}.Start(t).Fails(nil, "network/retry", tc.setting).Content, tc.text)
			rig.Equal(t, time.Since(began), tc.after)
		})
	}
}

func TestEveryCauseHasARemedy(t *testing.T) {
	causes := regexp.MustCompile(`Cause = "(.*)"`).FindAllStringSubmatch(rig.ReadFile(t, "internal/fault/fault.go"), -1)
	rig.Equal(t, len(causes), len(remedies))
	for _, match := range causes {
		cause := fault.Cause(match[1])
		rig.True(t, remedies[cause].Type != "", cause)
		rig.Equal(t, remedies[cause].Action == "report", cause.Permanent(), cause)
		rig.True(t, !cause.Temporary() || !cause.Permanent(), cause)
	}
}

func TestAdviceNamesTheVariablesInUseAndSpeaksToItsReader(t *testing.T) {
	env := rig.Env{rig.ModelVar: "", "OPENAI_MODEL": "m", "OPENAI_API_KEY": rig.Key, "OPENAI_BASE_URL": "http://127.0.0.1:1/api?token=hush"}
	s := rig.Setup{Script: rig.Refuses(404, "Not Found"), Env: env}
	got := s.Start(t).Fails(nil, "api/report", "The user can check OPENAI_BASE_URL", "http://127.0.0.1:1/api/chat/completions")
	rig.Lacks(t, got.Text, "hush")
	_, _, stderr, _ := s.Command(t, "", "call", "x")
	rig.Mentions(t, stderr, "You can check OPENAI_BASE_URL")
}

func TestALocalModelMayTakeLongOverItsFirstByte(t *testing.T) {
	rig.Bubble(t, "unless the idle timeout is set", func(t *testing.T) {
		slow := func(x *rig.Exchange) { x.Raw(""); time.Sleep(9 * time.Minute); x.Answer("ok") }
		rig.Start(t, slow).OK(nil)
		rig.Setup{Script: slow, Env: rig.Env{idleTimeoutSetting: "2m"}}.Start(t).Fails(nil, "network/retry", idleTimeoutSetting)
	})
}
