package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestThinkingStaysOutOfTheAnswer(t *testing.T) {
	spell := func(text string) (raw string) {
		for _, r := range text {
			raw += rig.Event(rig.Args{"content": string(r)}, "")
		}
		return raw
	}
	for _, tc := range []struct {
		stream, want string
		thought      bool
	}{
		{rig.Event(rig.Args{"reasoning_content": "hmm"}, "") + spell("42"), "42", true},
		{rig.Event(rig.Args{"reasoning": "hmm"}, "") + spell("42"), "42", true},
		{spell("\n<think>a </th b</think>\n\n42"), "42", true},
		{spell("<think>\n\n</think>\n\n42"), "42", false},
		{spell(" <thin ice"), " <thin ice", false},
		{spell("<thi"), "<thi", false},
		{spell("use <think>x</think>"), "use <think>x</think>", false},
	} {
		t.Run(tc.stream, func(t *testing.T) {
			got := rig.Connect(t, rig.Streams(tc.stream+rig.Event(rig.Args{}, "stop"))).OK(chat.Request{})
			rig.Equal(t, got.Text, tc.want)
			rig.Equal(t, got.Warnings() != nil, tc.thought)
		})
	}
}

func TestAnEndlessAnswer(t *testing.T) {
	piece := strings.Repeat("x", rig.MiB)
	for _, raw := range []string{rig.Event(rig.Args{"reasoning": piece}, ""), piece, "data: " + piece + "\n"} {
		got := rig.Connect(t, func(x *rig.Exchange) {
			for x.Say("start"); x.Request.Context().Err() == nil; {
				x.Raw(raw)
			}
		}).Fails(chat.Request{}, fault.AnswerTooLarge, "16 MiB")
		rig.Equal(t, got.Text, "start")
	}
}

func TestRepliesAsProvidersShapeThem(t *testing.T) {
	end := rig.Event(rig.Args{}, "stop")
	for name, raw := range map[string]string{
		"repeated whole":  rig.Event(rig.Args{"content": "4"}, "") + rig.Event(rig.Args{"content": "2"}, "") + `data: {"choices":[{"message":{"content":"42"}}]}` + "\n\n" + end,
		"a list of parts": rig.Event(rig.Args{"content": []rig.Args{{"type": "thinking", "thinking": []rig.Args{{"text": "hmm"}}}, {"type": "text", "text": "42"}}}, "stop"),
		"a number":        rig.Event(rig.Args{"content": 42}, "stop"),
		"a second choice": rig.Event(rig.Args{"content": "42"}, "") + `data: {"choices":[{"index":1,"delta":{"content":"43"}}]}` + "\n\n" + end,
		"garbled usage":   rig.Event(rig.Args{"content": "42"}, "stop") + `data: {"choices":[],"usage":["many"]}` + "\n\n",
		"<thinking>":      rig.Event(rig.Args{"content": "<thinking>hmm</think></thinking>42"}, "stop"),
		"<thought>":       rig.Event(rig.Args{"content": "<thought>hmm</thought>\n42"}, "stop"),
		"[THINK]":         rig.Event(rig.Args{"content": "[THINK]hmm[/THINK]42"}, "stop"),
		"a channel":       rig.Event(rig.Args{"content": "<|channel>thought\nhmm<channel|>42"}, "stop"),
		"a quoted tag":    rig.Event(rig.Args{"content": "<think>`</think>"}, "") + rig.Event(rig.Args{"content": "` or `a`</think>42"}, "stop"),
		"no opening tag":  rig.Event(rig.Args{"content": "Let me see.\r\n</think>\r\n\r\n42"}, "stop"),
	} {
		t.Run(name, func(t *testing.T) {
			rig.Equal(t, rig.Connect(t, rig.Streams(raw)).OK(chat.Request{}).Text, "42", name)
		})
	}
	for _, text := range []string{"Remove </think> first.", "```\n</think>\n```", "Like so:\n<think>\na\n</think>\nb"} {
		rig.Equal(t, rig.Connect(t, rig.Says(text)).OK(chat.Request{}).Text, text)
	}
	odd := rig.Event(rig.Args{"content": "42"}, "stop") + `data: {"usage":{"prompt_tokens":3.0,"completion_tokens":"2"}}` + "\n\n"
	rig.Equal(t, rig.Connect(t, rig.Streams(odd)).OK(chat.Request{}).Usage.TotalTokens, 5)
}

func TestAnAnswerThatIsNotWholeSaysSo(t *testing.T) {
	got := rig.Connect(t, rig.Counted("cut sho", "stop", 3, 50)).OK(rig.Giving(chat.Sampling{MaxTokens: rig.Ptr(50)}))
	rig.Equal(t, got.Finish, "length")
	rig.Equal(t, rig.Connect(t, rig.Counted("cut sho", "stop", 3, 9), chat.Config{Extra: wire.Object{"max_tokens": []byte("9")}}).OK(chat.Request{}).Finish, "length")
	rig.Mentions(t, rig.Connect(t, rig.Counted("la la", "repetition", 3, 2)).OK(chat.Request{}).Warnings(), "repetition")
	rig.Equal(t, rig.Connect(t, rig.Counted("half", "abort", 3, 2)).Fails(chat.Request{}, fault.ProviderFailed, "abort").Text, "half")
	rig.Connect(t, rig.Streams(rig.Event(rig.Args{"refusal": "Not that."}, "stop"))).Fails(chat.Request{}, fault.NoAnswer, "Not that.")
}

func TestAPromptThatTheProviderCutGetsANote(t *testing.T) {
	prose := strings.Repeat("The mill stood idle all winter. ", 700)
	for _, tc := range []struct {
		prompt  string
		counted int
		noted   bool
	}{
		{prose, 4096, true}, {prose, 8195, true}, {prose, 2050, true}, {prose, 900, true},
		{prose, 5000, false}, {prose, 4100, false}, {prose, 0, false}, {"short", 1024, false}, {"a" + strings.Repeat(" ", 20_000), 200, false},
	} {
		t.Run(tc.prompt, func(t *testing.T) {
			notes := rig.Connect(t, rig.Counted("ok", "stop", tc.counted, 1)).OK(chat.Request{Messages: chat.NewMessages("", tc.prompt)}).Warnings()
			rig.Equal(t, strings.Contains(fmt.Sprint(notes), "OLLAMA_CONTEXT_LENGTH"), tc.noted, tc.counted)
		})
	}

	// Ollama also drops the start to make room for the answer, unless its context is known to be larger.
	ollama := func(prompt int) rig.Script {
		return func(x *rig.Exchange) {
			x.Raw(`data: {"system_fingerprint":"fp_ollama"}` + "\n\n")
			rig.Counted("ok", "stop", prompt, 2000)(x)
		}
	}
	rig.Equal(t, rig.Connect(t, ollama(4096)).Fails(chat.Request{}, fault.ContextFull, "4096").Text, "ok")
	rig.Equal(t, rig.Connect(t, rig.Counted("ok", "stop", 4096, 1), chat.Config{Provider: "openai"}).OK(chat.Request{}).Warnings(), nil)
	c := rig.Connect(t, rig.InTurn(ollama(3000), ollama(6000), ollama(3000)))
	for _, noted := range []bool{true, false, false} {
		rig.Equal(t, c.OK(chat.Request{}).Warnings() != nil, noted)
	}
}

func TestCausesThatHideBehindOtherStatuses(t *testing.T) {
	for _, tc := range []struct {
		status int
		body   string
		cause  fault.Cause
	}{
		{400, `{"error":{"message":"API key not valid."}}`, fault.BadKey},
		{200, `{"error":{"code":402,"message":"pay"}}`, fault.NoCredit},
		{500, `{"error":"model 'x' not found"}`, fault.NoModel},
		{403, `{"error":{"message":"Flagged.","metadata":{"reasons":["violence"]}}}`, fault.Filtered},
		{400, `{"error":{"code":"content_filter"}}`, fault.Filtered},
		{200, `{"error":{"code":"data_inspection_failed"}}`, fault.Filtered},
		{400, `{"error":{"message":"Content Exists Risk"}}`, fault.Filtered},
		{400, `{"error":{"code":"1301"}}`, fault.Filtered},
		{500, `{"error":{"message":"Context size has been exceeded."}}`, fault.ContextFull},
		{429, `{"error":{"message":"Request too large for this model"}}`, fault.ContextFull},
		{200, `{"error":"Trying to keep the first 5000 tokens"}`, fault.ContextFull},
		{429, `{"error":{"message":"Too many tokens, please wait"}}`, fault.RateLimited},
		{307, ``, fault.Redirected},
		{404, `<html>`, fault.WrongURL},
		{200, `<html>`, fault.WrongURL},
	} {
		rig.Bubble(t, tc.body, func(t *testing.T) {
			rig.Connect(t, func(x *rig.Exchange) { x.Status(tc.status, tc.body) }).Fails(chat.Request{}, tc.cause)
		})
	}
	rig.Connect(t, rig.InTurn(rig.Refuses(429, "insufficient_quota"), rig.Says("ok")), chat.Config{Provider: "dashscope"}).OK(chat.Request{})
}
