package chat_test

import (
	"fmt"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// withStop is a plain call, with THINKING_AGENT_STOP set.
var withStop = chat.Request{Defaults: chat.Sampling{Stop: []string{"\n\n"}}}

var verifying = chat.Request{Defaults: chat.Sampling{Temperature: Ptr(0.1), TopP: Ptr(0.1)}}

func strict(refused ...string) Script {
	return func(x *Exchange) {
		for _, name := range refused {
			if x.Fields[name] != nil {
				words := fmt.Sprintf("Unsupported parameter: '%s'.", name)
				if name == "max_tokens" {
					words += " Use 'max_completion_tokens' instead."
				}
				Refuses(400, words)(x)
				return
			}
		}
		x.Answer("ok")
	}
}

func TestRefusedFields(t *testing.T) {
	t.Run("ours are dropped, and remembered", func(t *testing.T) {
		c := Connect(t, strict("max_tokens", "reasoning_effort", "stream_options", "temperature", "stop"))
		for _, requests := range []int{6, 7} {
			task := withStop
			task.Explicit.MaxTokens = Ptr(99)
			got := c.OK(task)
			Equal(t, got.Dropped, []string{"temperature", "stop"})
			Equal(t, len(c.Requests()), requests)
			c.Sent(Args{"max_completion_tokens": 99, "max_tokens": nil, "top_p": 0.9})
		}
		c.OK(verifying)
		c.Fails(Giving(chat.Sampling{Temperature: Ptr(0.2)}), fault.Refused, "temperature")
	})
	t.Run("the user's are not", func(t *testing.T) {
		c := Connect(t, strict("top_p"), chat.Config{Extra: wire.Members([]byte(`{"top_p":1,"top_k":5,"temperature":null}`))})
		c.Fails(chat.Request{}, fault.Refused, "top_p")
		c.Sent(Args{"top_p": 1, "top_k": 5, "temperature": nil})
		Equal(t, len(c.Requests()), 1)
	})
	t.Run("a word that only looks like one is not remembered", func(t *testing.T) {
		full := Refuses(400, "The context is full, so we had to stop.")
		c := Connect(t, InTurn(full, full, Says("ok")))
		c.Fails(withStop, fault.ContextFull, "context")
		c.OK(withStop)
		c.Sent(Args{"stop": []string{"\n\n"}})
	})
	t.Run("a 422 that echoes the request blames only what it names", func(t *testing.T) {
		c := Connect(t, InTurn(func(x *Exchange) {
			x.Status(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"temperature":0.7}}]}`)
		}, Says("ok")))
		c.OK(chat.Request{})
		c.Sent(Args{"stream_options": nil, "temperature": 0.7})
	})
}

func TestAFieldIsRememberedOnlyOnceARequestHasWorked(t *testing.T) {
	c := Connect(t, InTurn(Refuses(400, "bad temperature"), Refuses(401, "bad key"), Says("ok")))
	c.Fails(chat.Request{}, fault.BadKey)
	c.OK(chat.Request{})
	c.Sent(Args{"temperature": 0.7})
}

func TestOneFieldGoesAtATimeAndWithItsValue(t *testing.T) {
	c := Connect(t, InTurn(Refuses(400, "temperature and top_p cannot both be given"), Says("ok")))
	c.OK(chat.Request{})
	c.Sent(Args{"temperature": 0.7, "top_p": nil})
	c.OK(verifying)
	c.Sent(Args{"top_p": 0.1})

	c = Connect(t, InTurn(Refuses(400, "Thinking cannot be turned off."), Says("ok")), chat.Config{Provider: "openrouter"})
	c.OK(chat.Request{})
	c.OK(chat.Request{})
	c.Sent(Args{"reasoning": nil})
}

func TestAnOptionalFieldIsDroppedHoweverItIsRefused(t *testing.T) {
	for _, tc := range []struct {
		refusal  Script
		requests int // For two answers.
	}{
		{Refuses(403, "You are not allowed to request logprobs from this model"), 3},
		{Refuses(400, "Invalid request"), 4},
		{Refuses(405, "that option is not supported for this model"), 4},
	} {
		t.Run("", func(t *testing.T) {
			c := Connect(t, func(x *Exchange) {
				if x.Fields["logprobs"] != nil {
					tc.refusal(x)
				} else {
					x.Answer("ok")
				}
			})
			for range 2 {
				Equal(t, c.OK(chat.Request{Optional: []chat.Field{{Name: "logprobs", Value: "true"}}}).Dropped, []string{"logprobs"})
			}
			Equal(t, len(c.Requests()), tc.requests)
		})
	}
}
