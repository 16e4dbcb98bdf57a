package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestThinkingStaysOutOfTheAnswer(t *testing.T) {
	spell := func(text string) (raw string) {
		for _, r := range text {
			raw += Event(Args{"content": string(r)}, "")
		}
		return raw
	}
	for _, tc := range []struct {
		stream, want string
		thought      bool
	}{
		{Event(Args{"reasoning_content": "hmm"}, "") + spell("42"), "42", true},
		{Event(Args{"reasoning": "hmm"}, "") + spell("42"), "42", true},
		{spell("\n<think>a </th b</think>\n\n42"), "42", true},
		{spell("<think>\n\n</think>\n\n42"), "42", false},
		{spell(" <thin ice"), " <thin ice", false},
		{spell("<thi"), "<thi", false},
		{spell("use <think>x</think>"), "use <think>x</think>", false},
	} {
		t.Run(tc.stream, func(t *testing.T) {
			got := Connect(t, Streams(tc.stream+Event(Args{}, "stop"))).OK(chat.Request{})
			Equal(t, got.Text, tc.want)
			Equal(t, got.Warnings() != nil, tc.thought)
		})
	}
}

func TestAnEndlessAnswer(t *testing.T) {
	piece := strings.Repeat("x", MiB)
	for _, raw := range []string{Event(Args{"reasoning": piece}, ""), piece, "data: " + piece + "\n"} {
		got := Connect(t, func(x *Exchange) {
			for x.Say("start"); x.Request.Context().Err() == nil; {
				x.Raw(raw)
			}
		}).Fails(chat.Request{}, fault.AnswerTooLarge, "16 MiB")
		Equal(t, got.Text, "start")
	}
}

func TestRepliesAsProvidersShapeThem(t *testing.T) {
	end := Event(Args{}, "stop")
	for name, raw := range map[string]string{
		"repeated whole":  Event(Args{"content": "4"}, "") + Event(Args{"content": "2"}, "") + `data: {"choices":[{"message":{"content":"42"}}]}` + "\n\n" + end,
		"a list of parts": Event(Args{"content": []Args{{"type": "thinking", "thinking": []Args{{"text": "hmm"}}}, {"type": "text", "text": "42"}}}, "stop"),
		"a number":        Event(Args{"content": 42}, "stop"),
		"a second choice": Event(Args{"content": "42"}, "") + `data: {"choices":[{"index":1,"delta":{"content":"43"}}]}` + "\n\n" + end,
		"garbled usage":   Event(Args{"content": "42"}, "stop") + `data: {"choices":[],"usage":["many"]}` + "\n\n",
		"<thinking>":      Event(Args{"content": "<thinking>hmm</think></thinking>42"}, "stop"),
		"<thought>":       Event(Args{"content": "<thought>hmm</thought>\n42"}, "stop"),
		"no opening tag":  Event(Args{"content": "Let me see.\r\n</think>\r\n\r\n42"}, "stop"),
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, Connect(t, Streams(raw)).OK(chat.Request{}).Text, "42", name)
		})
	}
	for _, text := range []string{"Remove </think> first.", "```\n</think>\n```", "Like so:\n<think>\na\n</think>\nb"} {
		Equal(t, Connect(t, Says(text)).OK(chat.Request{}).Text, text)
	}
	odd := Event(Args{"content": "42"}, "stop") + `data: {"usage":{"prompt_tokens":3.0,"completion_tokens":"2"}}` + "\n\n"
	Equal(t, Connect(t, Streams(odd)).OK(chat.Request{}).Usage.TotalTokens, 5)
}

func TestAnAnswerThatIsNotWholeSaysSo(t *testing.T) {
	got := Connect(t, Counted("cut sho", "stop", 3, 50)).OK(Giving(chat.Sampling{MaxTokens: Ptr(50)}))
	Equal(t, got.Finish, "length")
	Equal(t, Connect(t, Counted("cut sho", "stop", 3, 9), chat.Config{Extra: wire.Object{"max_tokens": []byte("9")}}).OK(chat.Request{}).Finish, "length")
	Mentions(t, Connect(t, Counted("la la", "repetition", 3, 2)).OK(chat.Request{}).Warnings(), "repetition")
	Equal(t, Connect(t, Counted("half", "abort", 3, 2)).Fails(chat.Request{}, fault.ProviderFailed, "abort").Text, "half")
	Connect(t, Streams(Event(Args{"refusal": "Not that."}, "stop"))).Fails(chat.Request{}, fault.NoAnswer, "Not that.")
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
			notes := Connect(t, Counted("ok", "stop", tc.counted, 1)).OK(chat.Request{Messages: chat.NewMessages("", tc.prompt)}).Warnings()
			Equal(t, strings.Contains(fmt.Sprint(notes), "OLLAMA_CONTEXT_LENGTH"), tc.noted, tc.counted)
		})
	}

	// Ollama also drops the start to make room for the answer, unless its context is known to be larger.
	ollama := func(prompt int) Script {
		return func(x *Exchange) {
			x.Raw(`data: {"system_fingerprint":"fp_ollama"}` + "\n\n")
			Counted("ok", "stop", prompt, 2000)(x)
		}
	}
	Equal(t, Connect(t, ollama(4096)).Fails(chat.Request{}, fault.ContextFull, "4096").Text, "ok")
	Equal(t, Connect(t, Counted("ok", "stop", 4096, 1), chat.Config{Provider: "openai"}).OK(chat.Request{}).Warnings(), nil)
	c := Connect(t, InTurn(ollama(3000), ollama(6000), ollama(3000)))
	for _, noted := range []bool{true, false, false} {
		Equal(t, c.OK(chat.Request{}).Warnings() != nil, noted)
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
		Bubble(t, tc.body, func(t *testing.T) {
			Connect(t, func(x *Exchange) { x.Status(tc.status, tc.body) }).Fails(chat.Request{}, tc.cause)
		})
	}
	Connect(t, InTurn(Refuses(429, "insufficient_quota"), Says("ok")), chat.Config{Provider: "dashscope"}).OK(chat.Request{})
}
