package chat_test

import (
	"fmt"
	"regexp"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// withStop is a plain call, with THINKING_AGENT_STOP set.
var withStop = chat.Request{Defaults: chat.Sampling{Stop: []string{"\n\n"}}}

var verifying = chat.Request{Defaults: chat.Sampling{Temperature: rig.Ptr(0.1), TopP: rig.Ptr(0.1)}}

func strict(refused ...string) rig.Script {
	return func(x *rig.Exchange) {
		for _, name := range refused {
			if x.Fields[name] != nil {
				words := fmt.Sprintf("Unsupported parameter: '%s'.", name)
				if name == "max_tokens" {
					words += " Use 'max_completion_tokens' instead."
				}
				rig.Refuses(400, words)(x)
				return
			}
		}
		x.Answer("ok")
	}
}

func TestRefusedFields(t *testing.T) {
	t.Run("ours are dropped, and remembered", func(t *testing.T) {
		c := rig.Connect(t, strict("max_tokens", "reasoning_effort", "stream_options", "temperature", "stop"))
		for _, requests := range []int{6, 7} {
			task := withStop
			task.Explicit.MaxTokens = rig.Ptr(99)
			got := c.OK(task)
			rig.Equal(t, got.Dropped, []string{"temperature", "stop"})
			rig.Equal(t, len(c.Requests()), requests)
			c.Sent(rig.Args{"max_completion_tokens": 99, "max_tokens": nil, "top_p": 0.9})
		}
		c.OK(verifying)
		c.Fails(rig.Giving(chat.Sampling{Temperature: rig.Ptr(0.2)}), fault.Refused, "temperature")
	})
	t.Run("the user's are not", func(t *testing.T) {
		c := rig.Connect(t, strict("top_p"), chat.Config{Extra: wire.Members([]byte(`{"top_p":1,"top_k":5,"temperature":null}`))})
		c.Fails(chat.Request{}, fault.Refused, "top_p")
		c.Sent(rig.Args{"top_p": 1, "top_k": 5, "temperature": nil})
		rig.Equal(t, len(c.Requests()), 1)
	})
	t.Run("a word that only looks like one is not remembered", func(t *testing.T) {
		full := rig.Refuses(400, "The context is full, so we had to stop.")
		c := rig.Connect(t, rig.InTurn(full, full, rig.Says("ok")))
		c.Fails(withStop, fault.ContextFull, "context")
		c.OK(withStop)
		c.Sent(rig.Args{"stop": []string{"\n\n"}})
	})
	t.Run("a 422 that echoes the request blames only what it names", func(t *testing.T) {
		c := rig.Connect(t, rig.InTurn(func(x *rig.Exchange) {
			x.Status(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"temperature":0.7}}]}`)
		}, rig.Says("ok")))
		c.OK(chat.Request{})
		c.Sent(rig.Args{"stream_options": nil, "temperature": 0.7})
	})
}

func TestAFieldIsRememberedOnlyOnceARequestHasWorked(t *testing.T) {
	c := rig.Connect(t, rig.InTurn(rig.Refuses(400, "bad temperature"), rig.Refuses(401, "bad key"), rig.Says("ok")))
	c.Fails(chat.Request{}, fault.BadKey)
	c.OK(chat.Request{})
	c.Sent(rig.Args{"temperature": 0.7})
}

func TestOneFieldGoesAtATimeAndWithItsValue(t *testing.T) {
	c := rig.Connect(t, rig.InTurn(rig.Refuses(400, "temperature and top_p cannot both be given"), rig.Says("ok")))
	c.OK(chat.Request{})
	c.Sent(rig.Args{"temperature": 0.7, "top_p": nil})
	c.OK(verifying)
	c.Sent(rig.Args{"top_p": 0.1})

	c = rig.Connect(t, rig.InTurn(rig.Refuses(400, "Thinking cannot be turned off."), rig.Says("ok")), chat.Config{Provider: "openrouter"})
	c.OK(chat.Request{})
	c.OK(chat.Request{})
	c.Sent(rig.Args{"reasoning": nil})
}

func TestAnOptionalFieldIsDroppedHoweverItIsRefused(t *testing.T) {
	for _, tc := range []struct {
		refusal  rig.Script
		requests int // For two answers.
	}{
		{rig.Refuses(403, "You are not allowed to request logprobs from this model"), 3},
		{rig.Refuses(400, "Invalid request"), 4},
		{rig.Refuses(405, "that option is not supported for this model"), 4},
	} {
		t.Run("", func(t *testing.T) {
			c := rig.Connect(t, func(x *rig.Exchange) {
				if x.Fields["logprobs"] != nil {
					tc.refusal(x)
				} else {
					x.Answer("ok")
				}
			})
			for range 2 {
				rig.Equal(t, c.OK(chat.Request{Optional: []chat.Field{{Name: "logprobs", Value: "true"}}}).Dropped, []string{"logprobs"})
			}
			rig.Equal(t, len(c.Requests()), tc.requests)
		})
	}
}

func TestARefusalThatNamesNothing(t *testing.T) {
	invalid := rig.Refuses(400, "Request contains an invalid argument.")
	t.Run("is tried without the switches, which are then left out", func(t *testing.T) {
		c := rig.Connect(t, func(x *rig.Exchange) {
			if x.Fields["reasoning_effort"] != nil {
				invalid(x)
			} else {
				x.Answer("ok")
			}
		})
		schema := chat.Request{Optional: []chat.Field{{Name: "response_format", Value: "1"}}}
		rig.Equal(t, c.OK(schema).Dropped, nil)
		c.OK(schema)
		c.Sent(rig.Args{"response_format": 1, "chat_template_kwargs": nil})
		rig.Equal(t, len(c.Requests()), 4)
	})
	t.Run("but not once they have worked", func(t *testing.T) {
		c := rig.Connect(t, rig.InTurn(invalid, invalid, rig.Says("ok"), invalid))
		c.Fails(chat.Request{}, fault.Refused)
		c.OK(chat.Request{})
		c.Sent(rig.Args{"reasoning_effort": "none"})
		c.Fails(chat.Request{}, fault.Refused)
		rig.Equal(t, len(c.Requests()), 4)
	})
}

func TestAModelThatMustThinkGetsTheLeastEffortThatItLists(t *testing.T) {
	refusal := rig.Refuses(400, "'reasoning_effort' does not support 'none'. Supported values are: 'high', 'medium' and 'low'.")
	c := rig.Connect(t, rig.InTurn(refusal, rig.Says("ok")), chat.Config{Provider: "openai"})
	for range 2 {
		c.OK(chat.Request{})
		c.Sent(rig.Args{"reasoning_effort": "low"})
	}
	rig.Equal(t, len(c.Requests()), 3)
}

func TestAnEmptyAnswerUnderASchemaIsAskedForWithoutIt(t *testing.T) {
	c := rig.Connect(t, rig.InTurn(rig.Says(""), rig.Says("{}")))
	got := c.OK(chat.Request{Optional: []chat.Field{{Name: "response_format", Value: "1"}}})
	rig.Equal(t, got.Dropped, []string{"response_format"})
}

func TestErrorsInUnusualPlaces(t *testing.T) {
	half := func(x *rig.Exchange) {
		x.Say("Half")
		x.Raw(`data: {"choices":[{"delta":{},"error":{"code":502,"message":"Gone."}}]}` + "\n\ndata: [DONE]\n\n")
	}
	rig.Equal(t, rig.Connect(t, half).Fails(chat.Request{}, fault.ProviderFailed, "Gone").Text, "Half")
	for words, cause := range map[string]fault.Cause{
		"Invalid model: c": fault.NoModel, "Not supported model c": fault.NoModel,
		"Your credit balance is too low.": fault.NoCredit, "Budget has been exceeded!": fault.NoCredit,
	} {
		rig.Connect(t, rig.Refuses(400, words)).Fails(chat.Request{}, cause, words)
	}
	busy := func(x *rig.Exchange) {
		x.Header().Set("Retry-After", "600")
		rig.Refuses(402, "Too much is in flight.")(x)
	}
	rig.Connect(t, busy).Fails(chat.Request{}, fault.RateLimited)
}

func TestAModelThatMustThinkThinksLeast(t *testing.T) {
	for refused, want := range map[string]any{"none": rig.Args{"effort": "minimal"}, "none|minimal": rig.Args{"effort": "low"}, "none|minimal|low": nil} {
		d := rig.Connect(t, func(x *rig.Exchange) {
			if regexp.MustCompile(refused).Match(x.Fields["reasoning"]) {
				rig.Refuses(400, "Reasoning is mandatory for this endpoint.")(x)
				return
			}
			x.Answer("ok")
		}, chat.Config{Provider: "openrouter"})
		d.OK(chat.Request{})
		d.Sent(rig.Args{"reasoning": want})
	}
}

func TestAModelThatMustThinkIsAskedToThinkLeast(t *testing.T) {
	must := rig.Refuses(400, "This model always engages in thinking; please use low, high, or max")
	c := rig.Connect(t, rig.InTurn(must, rig.Says("ok")), chat.Config{Provider: "zai"})
	c.OK(chat.Request{})
	c.Sent(rig.Args{"thinking": nil, "reasoning_effort": "low"})
}

func TestWhatProvidersSayInTheirOwnWay(t *testing.T) {
	const noCredit = `data: {"choices":null,"usage":{},"base_resp":{"status_code":1008,"status_msg":"no"}}` + "\n\n"
	rig.Connect(t, rig.Streams(noCredit)).Fails(chat.Request{}, fault.NoCredit)

	wait := func(x *rig.Exchange) { x.Status(429, `[{"error":{"details":[{"retryDelay": "41.5s"}]}}]`) }
	rig.Equal(t, rig.Connect(t, wait).Fails(chat.Request{}, fault.RateLimited).Err.RetryAfter, 41.5)

	const usage = `data: {"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":906}}` + "\n\n"
	got := rig.Connect(t, rig.Streams(rig.Event(rig.Args{"content": "a"}, "stop")+usage)).OK(chat.Request{})
	rig.Mentions(t, got.Warnings(), "cost 900 tokens")
}
