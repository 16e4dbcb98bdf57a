package main

// chat_agent from end to end, through the protocol. These tests hold for both builds.

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

func TestPlainCall(t *testing.T) {
	c := rig.Start(t, rig.Says("四十二 <b>&"))
	got := c.OK(rig.Args{"input_text": " 6×7?\n"})
	rig.Equal(t, got.Text, `{"success":true,"finish_reason":"stop","model":"served",`+
		`"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5},"content":"四十二 <b>&"}`)
	rig.Equal(t, c.Last().Request.URL.Path, "/v1/chat/completions")
	rig.Equal(t, c.Last().Request.Header.Get("Authorization"), "Bearer "+rig.Key)
	c.Sent(rig.Args{"model": "asked", "messages": []rig.Message{{Role: "user", Content: " 6×7?\n"}}, "temperature": 0.7, "top_p": 0.9, "max_tokens": 4096,
		"stop": nil, "seed": nil, "stream": true, "stream_options": rig.Args{"include_usage": true}})
}

func TestCallsShareNothing(t *testing.T) {
	c := rig.Start(t, nil)
	c.OK(rig.Args{"input_text": "first", "system_prompt": "role", "seed": 1})
	c.Sent(rig.Args{"messages": []rig.Message{{Role: "system", Content: "role"}, {Role: "user", Content: "first"}}})
	c.OK(rig.Args{"input_text": "second"})
	c.Sent(rig.Args{"messages": []rig.Message{{Role: "user", Content: "second"}}, "seed": nil})
}

func TestArgumentsThatAreTaken(t *testing.T) {
	c := rig.Start(t, nil)
	for _, tc := range []struct{ given, sent rig.Args }{
		{rig.Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}, rig.Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}},
		{rig.Args{"temperature": " 0.5", "max_tokens": "1e2", "seed": "42.0"}, rig.Args{"temperature": 0.5, "max_tokens": 100, "seed": 42}},
		{rig.Args{"seed": 1<<53 + 1, "stop": `["a","b"]`}, rig.Args{"seed": 1<<53 + 1, "stop": []string{"a", "b"}}},
		{rig.Args{"stop": "\n"}, rig.Args{"stop": []string{"\n"}}},
		{rig.Args{"stop": "[END]"}, rig.Args{"stop": []string{"[END]"}}},
		{rig.Args{"temperature": "", "seed": "null", "stop": nil, "system_prompt": "", "input_text": "null"},
			rig.Args{"temperature": 0.7, "seed": nil, "stop": nil, "messages": []rig.Message{{Role: "user", Content: "null"}}}},
	} {
		c.OK(tc.given)
		c.Sent(tc.sent)
	}
}

func TestEveryProblemIsListedAndNothingSent(t *testing.T) {
	c := rig.Start(t, nil)
	for _, bad := range []rig.Args{
		{"input_text": " \n", "temperature": 2.1, "top_p": "NaN", "max_tokens": 0, "seed": 1.5, "stop": []int{1}},
		{"input_text": nil, "system_prompt": 7, "maxTokens": 9},
		{"input_text": []string{"x"}, "seed": "9007199254740993.0", "stop": []any{nil}},
	} {
		got := c.Fails(bad, "validation/fix_input")
		rig.Equal(t, len(got.Errors), len(bad))
		for name := range bad {
			rig.Mentions(t, got.Error, name)
		}
	}
	c.Fails(rig.Args{"input_text": strings.Repeat("x", 9*rig.MiB)}, "validation/fix_input", "THINKING_AGENT_BUDGET")
	c.Fails(rig.Args{"input_text": strings.Repeat("x", (16 * rig.MiB)), "system_prompt": "x"}, "validation/fix_input", "16 MiB")
	rig.Equal(t, len(c.Requests()), 0)
}

func TestAClientsOwnArgumentIsNotedAndAMisspeltOneRefused(t *testing.T) {
	c := rig.Start(t, nil)
	rig.Mentions(t, c.OK(rig.Args{"wait_for_previous": true, "files": nil}).Notes, "wait_for_previous")
	c.Fails(rig.Args{"Temperature": 1}, "validation/fix_input", "write temperature")
	c.Fails(rig.Args{"file": "a.txt"}, "validation/fix_input", `"file"`)
	rig.Equal(t, len(c.Requests()), 1)
}

func TestThereIsADefaultStopOnlyIfTheUserSetsOne(t *testing.T) {
	rig.Equal(t, rig.Start(t, rig.Says("one\n\ntwo")).OK(nil).Content, "one\n\ntwo")

	c := rig.Setup{Script: rig.Says("one\n\ntwo"), Env: rig.Env{"THINKING_AGENT_STOP": `["\n\n"]`}}.Start(t)
	got := c.OK(nil)
	rig.Equal(t, got.Content, "one")
	rig.Mentions(t, got.Notes, "stop: []")
	rig.Equal(t, c.OK(rig.Args{"stop": []string{}}).Content, "one\n\ntwo")
	rig.Equal(t, c.OK(rig.Args{"stop": "\n\n"}).Notes, nil)
}

func TestACutAnswerSucceedsWithANote(t *testing.T) {
	got := rig.Start(t, rig.Cut("cut sho")).OK(nil)
	rig.Equal(t, got.Finish, "length")
	rig.Mentions(t, got.Notes, "max_tokens")
}

func TestAnEmptyAnswerNamesItsCause(t *testing.T) {
	for cause, s := range map[string]rig.Script{
		"stop: []": rig.Says("\n\nstarts blank"),
		"filter":   func(x *rig.Exchange) { x.End("content_filter") },
		"thinking": func(x *rig.Exchange) { x.Say("<think>hmm"); x.End("length") },
	} {
		t.Run(cause, func(t *testing.T) {
			rig.Equal(t, rig.Start(t, s).Fails(rig.Args{"stop": "\n\n"}, "api/fix_input", cause).Usage.Total, 5)
		})
	}
}

func TestTheKeyIsInNoResultOrLog(t *testing.T) {
	for _, s := range []rig.Script{
		rig.Refuses(401, "Incorrect key: "+rig.Key),
		rig.Refuses(401, strings.Repeat("x", 480)+rig.Key), // Across the end of the excerpt.
		rig.Says("ANSWER: " + rig.Key),
		rig.Streams("data: " + rig.Key + "\n\n"),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := rig.Setup{Script: s, Env: rig.Env{"THINKING_AGENT_LOG_LEVEL": "debug"}}.Start(t)
			text := c.Call(rig.Args{rig.Key: 1}).Text + c.Call(rig.Args{"top_p": strings.Repeat("x", 25) + rig.Key}).Text
			c.Quiet()
			rig.Lacks(t, text+c.Log.String(), rig.Key[:12])
		})
	}
}

func TestLimitOnCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rig.Start(t, (*rig.Exchange).Hang)
		for range 1024 {
			c.Send("tools/call", rig.Args{"name": "chat_agent", "arguments": rig.Args{"input_text": "x"}})
		}
		synctest.Wait()
		rig.Equal(t, c.StillOpen(), 16)
		c.Fails(nil, "api/backoff", "1024")
	})
}

type panickingHandler struct{ chatHandler }

func (*panickingHandler) Run(context.Context, *tool.Worker) tool.Result { panic("oops") }

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	a := &agent{cfg: &config{}, provider: rig.Connect(t, nil).Client, remedies: remedies}
	broken := a.newTool("broken", "", "", func() tool.Handler { return &panickingHandler{} })
	output := broken.Run(t.Context(), tool.Call{
		Arguments:      wire.Object{"input_text": []byte(`"x"`)},
		ReportProgress: func(fmt.Stringer) {},
	})
	rig.True(t, output.Failed)
	rig.Mentions(t, output.Text, "oops", "bug")
}
