package chat_test

import (
	"fmt"
	"math"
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
		got := Connect(t, Streams(tc.stream+Event(Args{}, "stop"))).OK(Task{})
		Equal(t, []any{got.Text, got.Notes != nil}, []any{tc.want, tc.thought})
	}
}

func TestAnEndlessAnswer(t *testing.T) {
	piece := strings.Repeat("x", MiB)
	for _, raw := range []string{Event(Args{"reasoning": piece}, ""), piece, "data: " + piece + "\n"} {
		got := Connect(t, func(x *Exchange) {
			for x.Say("start"); x.Request.Context().Err() == nil; {
				x.Raw(raw)
			}
		}).Fails(Task{}, fault.AnswerTooLarge, "16 MiB")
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
		Equal(t, []string{name, Connect(t, Streams(raw)).OK(Task{}).Text}, []string{name, "42"})
	}
	for _, text := range []string{"Remove </think> first.", "```\n</think>\n```", "Like so:\n<think>\na\n</think>\nb"} {
		Equal(t, Connect(t, Says(text)).OK(Task{}).Text, text)
	}
	odd := Event(Args{"content": "42"}, "stop") + `data: {"usage":{"prompt_tokens":3.0,"completion_tokens":"2"}}` + "\n\n"
	Equal(t, Connect(t, Streams(odd)).OK(Task{}).Usage.TotalTokens, 5)
}

func TestAnAnswerThatIsNotWholeSaysSo(t *testing.T) {
	got := Connect(t, Counted("cut sho", "stop", 3, 50)).OK(Task{Request: Giving(chat.Sampling{MaxTokens: Ptr(50)})})
	Equal(t, got.Finish, "length")
	Mentions(t, got.Notes, "max_rounds")
	Equal(t, Connect(t, Counted("cut sho", "stop", 3, 9), chat.Config{Extra: wire.Object{"max_tokens": []byte("9")}}).OK(Task{}).Finish, "length")
	Mentions(t, Connect(t, Counted("la la", "repetition", 3, 2)).OK(Task{}).Notes, "repetition")
	Equal(t, Connect(t, Counted("half", "abort", 3, 2)).Fails(Task{}, fault.ProviderFailed, "abort").Text, "half")
	Connect(t, Streams(Event(Args{"refusal": "Not that."}, "stop"))).Fails(Task{}, fault.NoAnswer, "Not that.")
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
		notes := Connect(t, Counted("ok", "stop", tc.counted, 1)).OK(Task{Input: tc.prompt}).Notes
		Equal(t, []any{tc.counted, strings.Contains(fmt.Sprint(notes), "OLLAMA_CONTEXT_LENGTH")}, []any{tc.counted, tc.noted})
	}

	// Ollama also drops the start to make room for the answer, unless its context is known to be larger.
	ollama := func(prompt int) Script {
		return func(x *Exchange) {
			x.Raw(`data: {"system_fingerprint":"fp_ollama"}` + "\n\n")
			Counted("ok", "stop", prompt, 2000)(x)
		}
	}
	c := Connect(t, InTurn(ollama(3000), ollama(6000), ollama(3000)))
	for _, noted := range []bool{true, false, false} {
		Equal(t, c.OK(Task{}).Notes != nil, noted)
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
			Connect(t, func(x *Exchange) { x.Status(tc.status, tc.body) }).Fails(Task{}, tc.cause)
		})
	}
	Connect(t, InTurn(Refuses(429, "insufficient_quota"), Says("ok")), chat.Config{Provider: "dashscope"}).OK(Task{})
}

func TestTheChanceOfAPartOfAnAnswer(t *testing.T) {
	got := Connect(t, func(x *Exchange) {
		x.Token("<think>a</think>", 0.1)
		x.Token("ab", 0.5)
		// One character in two tokens, of which the first has no text.
		x.Raw(`data: {"choices":[{"delta":{},"logprobs":{"content":[{"bytes":[229,173],"logprob":-1}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"字"},"logprobs":{"content":[{"bytes":[151],"logprob":-2}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"xy"},"logprobs":{"content":[{"token":"x","logprob":-4},{"token":"y","logprob":0}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"z"},"logprobs":"odd"}]}` + "\n\n")
		x.End("stop")
	}).OK(Task{})
	for part, want := range map[string]float64{"b": 0.5, "字": math.Exp(-3), "字x": math.Exp(-7), "y": 1, "z": 1} {
		from := strings.Index(got.Text, part)
		chance, known := got.Chance(from, from+len(part))
		Equal(t, []any{part, math.Abs(chance-want) < 1e-9, known}, []any{part, true, part != "z"})
	}
}
