package chat_test

import (
	"fmt"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func TestMain(m *testing.M) { Main(m) }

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
		c := Start(t, strict("max_tokens", "reasoning_effort", "stream_options", "temperature", "stop"))
		for _, requests := range []int{6, 7} {
			got := c.OK(Args{"max_tokens": 99})
			Equal(t, got.Notes, []string{"The provider refuses temperature, so it was left out.", "The provider refuses stop, so it was left out."})
			Equal(t, len(c.Requests()), requests)
			c.Sent(Args{"max_completion_tokens": 99, "max_tokens": nil, "top_p": 0.9})
		}
		c.OK(Args{"mode": "verify"})
		c.Fails(Args{"temperature": 0.2}, "api/fix_input", "temperature")
	})
	t.Run("the user's are not", func(t *testing.T) {
		c := Setup{Script: strict("top_p"), Env: Env{"THINKING_AGENT_EXTRA_BODY": `{"top_p":1,"top_k":5,"temperature":null}`}}.Start(t)
		c.Fails(nil, "api/fix_input", "top_p")
		c.Sent(Args{"top_p": 1, "top_k": 5, "temperature": nil})
		Equal(t, len(c.Requests()), 1)
	})
	t.Run("a word that only looks like one is not remembered", func(t *testing.T) {
		full := Refuses(400, "The context is full, so we had to stop.")
		c := Start(t, InTurn(full, full, Says("ok")))
		c.Fails(nil, "api/fix_input", "context")
		c.OK(nil)
		c.Sent(Args{"stop": []string{"\n\n"}})
	})
	t.Run("a 422 that echoes the request blames only what it names", func(t *testing.T) {
		c := Start(t, InTurn(func(x *Exchange) {
			x.Status(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"temperature":0.7}}]}`)
		}, Says("ok")))
		c.OK(nil)
		c.Sent(Args{"stream_options": nil, "temperature": 0.7})
	})
}

func TestAFieldIsRememberedOnlyOnceARequestHasWorked(t *testing.T) {
	c := Start(t, InTurn(Refuses(400, "bad temperature"), Refuses(401, "bad key"), Says("ok")))
	c.Fails(nil, "api/report")
	c.OK(nil)
	c.Sent(Args{"temperature": 0.7})
}

func TestOneFieldGoesAtATimeAndWithItsValue(t *testing.T) {
	c := Start(t, InTurn(Refuses(400, "temperature and top_p cannot both be given"), Says("ok")))
	c.OK(nil)
	c.Sent(Args{"temperature": 0.7, "top_p": nil})
	c.OK(Args{"mode": "verify"})
	c.Sent(Args{"top_p": 0.1})

	c = Setup{Script: InTurn(Refuses(400, "Thinking cannot be turned off."), Says("ok")), Env: Env{settings.Provider: "openrouter"}}.Start(t)
	c.OK(nil)
	c.OK(nil)
	c.Sent(Args{"reasoning": nil})

	c = Start(t, InTurn(Refuses(400, "response_format is unavailable"), Says("{}")))
	for range 2 {
		Mentions(t, c.OK(Args{"json_schema": "{}"}).Notes, "response_format")
	}
	Equal(t, len(c.Requests()), 3)
}

func TestHowEachProviderIsToldToWriteOn(t *testing.T) {
	const task, said = `[{"role":"user","content":"task"}`, `,{"role":"assistant","content":"half"`
	const asked = said + `},{"role":"user",`
	for _, tc := range []struct {
		provider, path, clue, messages string
		fields                         Args
	}{
		{"siliconflow", "", "", task + "]", Args{"prefix": "half"}},
		{"dashscope", "", "", task + said + `,"partial":true}]`, nil},
		{"deepseek", "/beta", "", task + said + `,"prefix":true}]`, nil},
		{"deepseek", "", "", task + asked, nil},
		{"vllm", "", "", task + said + "}]", Args{"continue_final_message": true, "add_generation_prompt": false}},
		{"", "", `"system_fingerprint":"fp_ollama",`, task + said + "}]", nil},
		{"", "", `"timings":{},`, task + said + "}]", nil},
		{"openai", "", `"timings":{},`, task + asked, nil},
		{"", "", "", task + asked, nil},
	} {
		first := Streams(strings.Replace(Event(Args{"content": "half"}, "length"), "{", "{"+tc.clue, 1))
		c := Setup{Script: InTurn(first, Says(" and half")), Env: Env{settings.Provider: tc.provider, settings.BaseURL: "http://127.0.0.1:1" + tc.path}}.Start(t)
		Equal(t, c.OK(Args{"max_rounds": 2}).Content, "half and half")
		Mentions(t, string(c.Last().Fields["messages"]), tc.messages)
		c.Sent(tc.fields)
	}
}
