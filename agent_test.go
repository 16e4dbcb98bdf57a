package main

// chat_agent from end to end: what is sent, and what comes back.

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestPlainCall(t *testing.T) {
	c := start(t, says("四十二 <b>&"))
	got := c.ok(args{"input_text": " 6×7?\n", "stop": []string{}})
	equal(t, got.text, `{"success":true,"finish_reason":"stop","model":"served",`+
		`"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5},"content":"四十二 <b>&"}`)
	equal(t, c.last().request.URL.Path, "/v1/chat/completions")
	equal(t, c.last().request.Header.Get("Authorization"), "Bearer "+testKey)
	c.sent(args{"model": "asked", "messages": []message{{"user", " 6×7?\n"}}, "temperature": 0.7, "top_p": 0.9, "max_tokens": 4096,
		"stop": nil, "seed": nil, "stream": true, "stream_options": args{"include_usage": true}})
}

func TestCallsShareNothing(t *testing.T) {
	c := start(t, nil)
	c.ok(args{"input_text": "first", "system_prompt": "role", "seed": 1})
	c.sent(args{"messages": []message{{"system", "role"}, {"user", "first"}}})
	c.ok(args{"input_text": "second"})
	c.sent(args{"messages": []message{{"user", "second"}}, "seed": nil})
}

func TestArgumentsThatAreTaken(t *testing.T) {
	c := start(t, nil)
	for _, tc := range []struct{ given, sent args }{
		{args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}, args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}},
		{args{"temperature": " 0.5", "max_tokens": "1e2", "seed": "42.0"}, args{"temperature": 0.5, "max_tokens": 100, "seed": 42}},
		{args{"seed": 1<<53 + 1, "stop": `["a","b"]`}, args{"seed": 1<<53 + 1, "stop": []string{"a", "b"}}},
		{args{"stop": "\n"}, args{"stop": []string{"\n"}}},
		{args{"stop": "[END]"}, args{"stop": []string{"[END]"}}},
		{args{"temperature": "", "seed": "null", "stop": nil, "system_prompt": "", "input_text": "null"},
			args{"temperature": 0.7, "seed": nil, "stop": []string{"\n\n"}, "messages": []message{{"user", "null"}}}},
		{args{"mode": "verify"}, args{"temperature": 0.1, "top_p": 0.1, "max_tokens": 2048, "seed": 42, "stop": nil}},
		{args{"mode": "DIVERGE"}, args{"temperature": 1.2, "top_p": 0.95, "max_tokens": 4096, "seed": nil}},
		{args{"mode": "balanced", "temperature": 0}, args{"temperature": 0, "top_p": 0.8}},
	} {
		c.ok(tc.given)
		c.sent(tc.sent)
	}
}

func TestEveryFaultIsListedAndNothingSent(t *testing.T) {
	c := start(t, nil)
	for _, bad := range []args{
		{"input_text": " \n", "temperature": 2.1, "top_p": "NaN", "max_tokens": 0, "seed": 1.5, "stop": []int{1}},
		{"input_text": nil, "system_prompt": 7, "mode": "wild", "max_rounds": 33, "samples": true, "json_schema": "{oops"},
		{"input_text": []string{"x"}, "seed": "9007199254740993.0", "stop": []any{nil}, "json_schema": "[]", "files": "a"},
	} {
		got := c.fails(bad, "validation/fix_input")
		equal(t, len(got.Errors), len(bad))
		for name := range bad {
			mentions(t, got.Error, name)
		}
	}
	c.fails(args{"samples": 32, "max_rounds": 17}, "validation/fix_input", "512")
	c.fails(args{"input_text": strings.Repeat("x", maxPrompt), "system_prompt": "x"}, "validation/fix_input", "16 MiB")
	equal(t, len(c.requests()), 0)
}

func TestUnknownArgumentsAreNoted(t *testing.T) {
	c := start(t, nil)
	mentions(t, c.ok(args{"Temperature": 1}).Notes, "Temperature")
	c.sent(args{"temperature": 0.7})
}

func TestDefaultStop(t *testing.T) {
	c := start(t, says("one\n\ntwo"))
	got := c.ok(nil)
	equal(t, got.Content, "one")
	mentions(t, got.Notes, "stop: []")
	for _, lifted := range []args{{"stop": []string{}}, {"mode": "balanced"}, {"max_rounds": 2}, {"samples": 1}} {
		got := c.ok(lifted)
		equal(t, got.Content, "one\n\ntwo")
		equal(t, got.Notes, nil)
	}
	equal(t, c.ok(args{"stop": "\n\n"}).Notes, nil)
	equal(t, setup{env: env{"THINKING_AGENT_EXTRA_BODY": `{"stop":null}`}}.start(t).ok(nil).Notes, nil)
}

func TestACutAnswerSucceedsWithANote(t *testing.T) {
	got := start(t, cut("cut sho")).ok(nil)
	equal(t, got.Finish, "length")
	mentions(t, got.Notes, "max_tokens", "max_rounds")
}

func TestAnEmptyAnswerNamesItsCause(t *testing.T) {
	for cause, s := range map[string]script{
		"stop: []": says("\n\nstarts blank"),
		"filter":   func(x *exchange) { x.end("content_filter") },
		"thinking": func(x *exchange) { x.say("<think>hmm"); x.end("length") },
	} {
		equal(t, start(t, s).fails(nil, "api/fix_input", cause).Usage.Total, 5)
	}
}

func TestTheKeyIsInNoResultOrLog(t *testing.T) {
	for _, s := range []script{
		refuses(401, "Incorrect key: "+testKey),
		refuses(401, strings.Repeat("x", 480)+testKey), // Across the end of the excerpt.
		says("ANSWER: " + testKey),
		streams("data: " + testKey + "\n\n"),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := setup{script: s, env: env{"THINKING_AGENT_LOG_LEVEL": "debug"}}.start(t)
			text := c.call(args{testKey: 1}).text + c.call(args{"top_p": strings.Repeat("x", 25) + testKey}).text +
				c.call(args{"tasks": []args{{"id": testKey, "input_text": "x", "samples": 3}}}).text
			c.quiet()
			lacks(t, text+c.log.String(), testKey[:12])
		})
	}
}

func TestLimitOnCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, (*exchange).hang)
		for range maxCalls {
			c.send("tools/call", args{"name": "chat_agent", "arguments": args{"input_text": "x"}})
		}
		synctest.Wait()
		equal(t, c.stillOpen(), 16)
		c.fails(nil, "api/backoff", "1024")
	})
}
