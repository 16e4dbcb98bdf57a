package work_test

// How tasks use what differs between providers: prefill, response_format and logprobs.

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
)

func TestPrefillForEachProvider(t *testing.T) {
	const task, said = `[{"role":"user","content":"task"}`, `,{"role":"assistant","content":"half"`
	const asked = said + `},{"role":"user",`
	for _, tc := range []struct {
		provider, path, clue, messages string
		fields                         rig.Args
	}{
		{"siliconflow", "", "", task + "]", rig.Args{"prefix": "half"}},
		{"dashscope", "", "", task + said + `,"partial":true}]`, nil},
		{"deepseek", "/beta", "", task + said + `,"prefix":true}]`, nil},
		{"deepseek", "", "", task + asked, nil},
		{"vllm", "", "", task + said + "}]", rig.Args{"continue_final_message": true, "add_generation_prompt": false}},
		{"", "", `"system_fingerprint":"fp_ollama",`, task + said + "}]", nil},
		{"", "", `"timings":{},`, task + said + "}]", nil},
		{"openai", "", `"timings":{},`, task + asked, nil},
		{"", "", "", task + asked, nil},
	} {
		t.Run(tc.provider, func(t *testing.T) {
			first := rig.Streams(strings.Replace(rig.Event(rig.Args{"content": "half"}, "length"), "{", "{"+tc.clue, 1))
			endpoint, _ := settings.Endpoint("http://127.0.0.1:1" + tc.path)
			c := worktest.NewBench(t, rig.InTurn(first, rig.Says(" and half")), chat.Config{Provider: tc.provider, Endpoint: endpoint})
			rig.Equal(t, c.OK(worktest.Task{MaxRounds: 2}).Text, "half and half")
			rig.Mentions(t, string(c.Last().Fields["messages"]), tc.messages)
			c.Sent(tc.fields)
		})
	}
}
func TestAComplaintAboutASchemaCostsLaterCallsNothing(t *testing.T) {
	for _, complaint := range []string{
		"Invalid schema for response_format: 'temperature' needs a type.", "The property temperature needs a type.",
	} {
		c := worktest.NewBench(t, func(x *rig.Exchange) {
			if strings.Contains(string(x.Fields["response_format"]), "temperature") {
				rig.Refuses(400, complaint)(x)
			} else {
				x.Answer("{}")
			}
		})
		c.OK(worktest.Task{JSONSchema: `{"properties":{"temperature":{}}}`})
		c.OK(worktest.Task{JSONSchema: "{}"})
		c.Sent(rig.Args{"temperature": 0.7})
		rig.True(t, c.Last().Fields["response_format"] != nil)
	}
}

func TestTheProbabilityOfAPartOfAnAnswer(t *testing.T) {
	got := worktest.NewBench(t, func(x *rig.Exchange) {
		worktest.Token(x, "<think>a</think>", 0.1)
		worktest.Token(x, "ab", 0.5)
		// One character in two tokens, of which the first has no text.
		x.Raw(`data: {"choices":[{"delta":{},"logprobs":{"content":[{"bytes":[229,173],"logprob":-1}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"字"},"logprobs":{"content":[{"bytes":[151],"logprob":-2}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"xy"},"logprobs":{"content":[{"token":"x","logprob":-4},{"token":"y","logprob":0}]}}]}` + "\n\n")
		x.Raw(`data: {"choices":[{"delta":{"content":"z"},"logprobs":"odd"}]}` + "\n\n")
		x.End("stop")
	}).OK(worktest.Task{})
	for part, want := range map[string]float64{"b": 0.5, "字": math.Exp(-3), "字x": math.Exp(-7), "y": 1, "z": 1} {
		t.Run(part, func(t *testing.T) {
			from := strings.Index(got.Text, part)
			chance, known := work.ParseLogprobs(got.Reply).Probability(from, from+len(part))
			rig.True(t, math.Abs(chance-want) < 1e-9, part)
			rig.Equal(t, known, part != "z", part)
		})
	}
}

func TestOtherFormsOfLogprobs(t *testing.T) {
	event := func(text, logprobs string) string {
		return fmt.Sprintf(`data: {"choices":[{"delta":{"content":%q},"logprobs":%s}]}`+"\n\n", text, logprobs)
	}
	for name, tc := range map[string]struct {
		stream string
		known  bool
	}{
		"Together's stream":      {event("a", "-2") + event("bc", "-1"), true},
		"Together's whole reply": {event("abc", `{"tokens":["a","bc"],"token_logprobs":[-2,-1]}`), true},
		"only ones and zeros":    {event("a", "0") + event("bc", "-9999"), false},
	} {
		t.Run(name, func(t *testing.T) {
			got := worktest.NewBench(t, rig.Streams(tc.stream+rig.Event(rig.Args{}, "stop"))).OK(worktest.Task{})
			p, known := work.ParseLogprobs(got.Reply).Probability(1, 3)
			rig.Equal(t, known, tc.known)
			rig.True(t, !known || p == math.Exp(-1))
		})
	}
}

// Anthropic refuses a schema that is not strict. That must not cost a map its own, which is.
func TestARefusedSchemaIsRememberedWithItsValue(t *testing.T) {
	c := worktest.NewBench(t, func(x *rig.Exchange) {
		if format := string(x.Fields["response_format"]); format != "" && !strings.Contains(format, `"strict":true`) {
			rig.Refuses(400, "response_format.json_schema.strict: Field required")(x)
		} else {
			x.Answer("{}")
		}
	})
	for range 2 {
		rig.Mentions(t, c.OK(worktest.Task{JSONSchema: "{}"}).Notes, "response_format")
	}
	rig.Equal(t, len(c.Requests()), 3)
	rig.Equal(t, c.OK(worktest.Task{Request: chat.Request{Optional: []chat.Field{work.ResponseFormat([]byte("{}"), true)}}}).Dropped, nil)
}

func TestDeepInfrasRefusalOfASchemaIsNoWrongURL(t *testing.T) {
	c := worktest.NewBench(t, rig.InTurn(rig.Refuses(405, "json_schema response format is not supported for model: m"), rig.Says("{}")))
	rig.Mentions(t, c.OK(worktest.Task{JSONSchema: "{}"}).Notes, "response_format")
}
