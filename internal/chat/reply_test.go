package chat_test

import (
	"fmt"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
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
		got := Start(t, Streams(tc.stream+Event(Args{}, "stop"))).OK(Args{"stop": []string{}})
		Equal(t, []any{got.Content, got.Notes != nil}, []any{tc.want, tc.thought})
	}
}

func TestAnEndlessAnswer(t *testing.T) {
	piece := strings.Repeat("x", MiB)
	for _, raw := range []string{Event(Args{"reasoning": piece}, ""), piece, "data: " + piece + "\n"} {
		got := Start(t, func(x *Exchange) {
			for x.Say("start"); x.Request.Context().Err() == nil; {
				x.Raw(raw)
			}
		}).Fails(nil, "api/report", "16 MiB")
		Equal(t, got.Content, "start")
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
		Equal(t, []string{name, Start(t, Streams(raw)).OK(nil).Content}, []string{name, "42"})
	}
	for _, text := range []string{"Remove </think> first.", "```\n</think>\n```", "Like so:\n<think>\na\n</think>\nb"} {
		Equal(t, Start(t, Says(text)).OK(nil).Content, text)
	}
	odd := Event(Args{"content": "42"}, "stop") + `data: {"usage":{"prompt_tokens":3.0,"completion_tokens":"2"}}` + "\n\n"
	Equal(t, Start(t, Streams(odd)).OK(nil).Usage.Total, 5)
}

func TestAnAnswerThatIsNotWholeSaysSo(t *testing.T) {
	got := Start(t, Counted("cut sho", "stop", 3, 50)).OK(Args{"max_tokens": 50})
	Equal(t, got.Finish, "length")
	Mentions(t, got.Notes, "max_rounds")
	Equal(t, Setup{Script: Counted("cut sho", "stop", 3, 9), Env: Env{"THINKING_AGENT_EXTRA_BODY": `{"max_tokens":9}`}}.Start(t).OK(nil).Finish, "length")
	Mentions(t, Start(t, Counted("la la", "repetition", 3, 2)).OK(nil).Notes, "repetition")
	Equal(t, Start(t, Counted("half", "abort", 3, 2)).Fails(nil, "api/retry", "abort").Content, "half")
	Start(t, Streams(Event(Args{"refusal": "Not that."}, "stop"))).Fails(nil, "api/fix_input", "Not that.")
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
		notes := Start(t, Counted("ok", "stop", tc.counted, 1)).OK(Args{"input_text": tc.prompt, "stop": []string{}}).Notes
		Equal(t, []any{tc.counted, strings.Contains(fmt.Sprint(notes), "OLLAMA_CONTEXT_LENGTH")}, []any{tc.counted, tc.noted})
	}

	// Ollama also drops the start to make room for the answer, unless its context is known to be larger.
	ollama := func(prompt int) Script {
		return func(x *Exchange) {
			x.Raw(`data: {"system_fingerprint":"fp_ollama"}` + "\n\n")
			Counted("ok", "stop", prompt, 2000)(x)
		}
	}
	c := Start(t, InTurn(ollama(3000), ollama(6000), ollama(3000)))
	for _, noted := range []bool{true, false, false} {
		Equal(t, c.OK(Args{"stop": []string{}}).Notes != nil, noted)
	}
}

func TestCausesThatHideBehindOtherStatuses(t *testing.T) {
	Start(t, Refuses(400, "API key not valid.")).Fails(nil, "api/report", settings.Key)
	Equal(t, Start(t, Streams(`data: {"error":{"code":402,"message":"pay"}}`+"\n\n")).Fails(nil, "api/report", "credit").Status, 402)
	Setup{Script: InTurn(Refuses(429, "insufficient_quota"), Says("ok")), Env: Env{settings.Provider: "dashscope"}}.Start(t).OK(nil)
}
