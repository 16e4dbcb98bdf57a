package main

// chat_agent from end to end, through the protocol. These tests hold for both builds.

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

func TestPlainCall(t *testing.T) {
	c := Start(t, Says("四十二 <b>&"))
	got := c.OK(Args{"input_text": " 6×7?\n"})
	Equal(t, got.Text, `{"success":true,"finish_reason":"stop","model":"served",`+
		`"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5},"content":"四十二 <b>&"}`)
	Equal(t, c.Last().Request.URL.Path, "/v1/chat/completions")
	Equal(t, c.Last().Request.Header.Get("Authorization"), "Bearer "+Key)
	c.Sent(Args{"model": "asked", "messages": []Message{{Role: "user", Content: " 6×7?\n"}}, "temperature": 0.7, "top_p": 0.9, "max_tokens": 4096,
		"stop": nil, "seed": nil, "stream": true, "stream_options": Args{"include_usage": true}})
}

func TestCallsShareNothing(t *testing.T) {
	c := Start(t, nil)
	c.OK(Args{"input_text": "first", "system_prompt": "role", "seed": 1})
	c.Sent(Args{"messages": []Message{{Role: "system", Content: "role"}, {Role: "user", Content: "first"}}})
	c.OK(Args{"input_text": "second"})
	c.Sent(Args{"messages": []Message{{Role: "user", Content: "second"}}, "seed": nil})
}

func TestArgumentsThatAreTaken(t *testing.T) {
	c := Start(t, nil)
	for _, tc := range []struct{ given, sent Args }{
		{Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}, Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}},
		{Args{"temperature": " 0.5", "max_tokens": "1e2", "seed": "42.0"}, Args{"temperature": 0.5, "max_tokens": 100, "seed": 42}},
		{Args{"seed": 1<<53 + 1, "stop": `["a","b"]`}, Args{"seed": 1<<53 + 1, "stop": []string{"a", "b"}}},
		{Args{"stop": "\n"}, Args{"stop": []string{"\n"}}},
		{Args{"stop": "[END]"}, Args{"stop": []string{"[END]"}}},
		{Args{"temperature": "", "seed": "null", "stop": nil, "system_prompt": "", "input_text": "null"},
			Args{"temperature": 0.7, "seed": nil, "stop": nil, "messages": []Message{{Role: "user", Content: "null"}}}},
	} {
		c.OK(tc.given)
		c.Sent(tc.sent)
	}
}

func TestEveryProblemIsListedAndNothingSent(t *testing.T) {
	c := Start(t, nil)
	for _, bad := range []Args{
		{"input_text": " \n", "temperature": 2.1, "top_p": "NaN", "max_tokens": 0, "seed": 1.5, "stop": []int{1}},
		{"input_text": nil, "system_prompt": 7, "maxTokens": 9},
		{"input_text": []string{"x"}, "seed": "9007199254740993.0", "stop": []any{nil}},
	} {
		got := c.Fails(bad, "validation/fix_input")
		Equal(t, len(got.Errors), len(bad))
		for name := range bad {
			Mentions(t, got.Error, name)
		}
	}
	c.Fails(Args{"input_text": strings.Repeat("x", 9*MiB)}, "validation/fix_input", "THINKING_AGENT_BUDGET")
	c.Fails(Args{"input_text": strings.Repeat("x", (16 * MiB)), "system_prompt": "x"}, "validation/fix_input", "16 MiB")
	Equal(t, len(c.Requests()), 0)
}

func TestAClientsOwnArgumentIsNotedAndAMisspeltOneRefused(t *testing.T) {
	c := Start(t, nil)
	Mentions(t, c.OK(Args{"wait_for_previous": true, "files": nil}).Notes, "wait_for_previous")
	c.Fails(Args{"Temperature": 1}, "validation/fix_input", "write temperature")
	c.Fails(Args{"file": "a.txt"}, "validation/fix_input", `"file"`)
	Equal(t, len(c.Requests()), 1)
}

func TestThereIsADefaultStopOnlyIfTheUserSetsOne(t *testing.T) {
	Equal(t, Start(t, Says("one\n\ntwo")).OK(nil).Content, "one\n\ntwo")

	c := Setup{Script: Says("one\n\ntwo"), Env: Env{"THINKING_AGENT_STOP": `["\n\n"]`}}.Start(t)
	got := c.OK(nil)
	Equal(t, got.Content, "one")
	Mentions(t, got.Notes, "stop: []")
	Equal(t, c.OK(Args{"stop": []string{}}).Content, "one\n\ntwo")
	Equal(t, c.OK(Args{"stop": "\n\n"}).Notes, nil)
}

func TestACutAnswerSucceedsWithANote(t *testing.T) {
	got := Start(t, Cut("cut sho")).OK(nil)
	Equal(t, got.Finish, "length")
	Mentions(t, got.Notes, "max_tokens")
}

func TestAnEmptyAnswerNamesItsCause(t *testing.T) {
	for cause, s := range map[string]Script{
		"stop: []": Says("\n\nstarts blank"),
		"filter":   func(x *Exchange) { x.End("content_filter") },
		"thinking": func(x *Exchange) { x.Say("<think>hmm"); x.End("length") },
	} {
		t.Run(cause, func(t *testing.T) {
			Equal(t, Start(t, s).Fails(Args{"stop": "\n\n"}, "api/fix_input", cause).Usage.Total, 5)
		})
	}
}

func TestTheKeyIsInNoResultOrLog(t *testing.T) {
	for _, s := range []Script{
		Refuses(401, "Incorrect key: "+Key),
		Refuses(401, strings.Repeat("x", 480)+Key), // Across the end of the excerpt.
		Says("ANSWER: " + Key),
		Streams("data: " + Key + "\n\n"),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := Setup{Script: s, Env: Env{"THINKING_AGENT_LOG_LEVEL": "debug"}}.Start(t)
			text := c.Call(Args{Key: 1}).Text + c.Call(Args{"top_p": strings.Repeat("x", 25) + Key}).Text
			c.Quiet()
			Lacks(t, text+c.Log.String(), Key[:12])
		})
	}
}

func TestLimitOnCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Start(t, (*Exchange).Hang)
		for range 1024 {
			c.Send("tools/call", Args{"name": "chat_agent", "arguments": Args{"input_text": "x"}})
		}
		synctest.Wait()
		Equal(t, c.StillOpen(), 16)
		c.Fails(nil, "api/backoff", "1024")
	})
}

type panickingHandler struct{ chatHandler }

func (*panickingHandler) Run(context.Context, *tool.Worker) tool.Result { panic("oops") }

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	a := &agent{cfg: &config{}, provider: Connect(t, nil).Client, remedies: remedies}
	broken := a.newTool("broken", "", func() tool.Handler { return &panickingHandler{} })
	output := broken.Run(t.Context(), tool.Call{
		Arguments:      wire.Object{"input_text": []byte(`"x"`)},
		ReportProgress: func(fmt.Stringer) {},
	})
	True(t, output.Failed)
	Mentions(t, output.Text, "oops", "bug")
}
