package work_test

import (
	"testing"

	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
)

const testSchema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`

func TestJSONAnswers(t *testing.T) {
	a := Task{JSONSchema: testSchema}
	for answer, want := range map[string]string{
		" [1]\n": "[1]", "```json\n{\n\n}\n```\n": "{\n\n}", "```\r\n7\r\n```": "7", "```JSON\n{}": "{}",
		`"a ` + "```" + ` b"`: `"a ` + "```" + ` b"`, "````json\n[\"```\"]\n````": "[\"```\"]",
	} {
		got := Connect(t, Says(answer)).OK(Task{JSONSchema: "{}"})
		Equal(t, []any{got.Text, got.Notes}, []any{want, []string(nil)})
	}
	Mentions(t, Connect(t, Says("Here:\n```json\n{}\n```\nI guessed.")).OK(a).Notes, "Here: I guessed.")
	Equal(t, Connect(t, Says("```\nSorry.\n```")).Fails(a, fault.Misfit, "not JSON").Text, "```\nSorry.\n```")
	Connect(t, Cut(`{"why":`)).Fails(a, fault.CutJSON, "cut")
}

func TestARefusedSchemaIsDroppedForOneCall(t *testing.T) {
	c := Connect(t, InTurn(Refuses(400, "Failed to initialize samplers"), Says("{}")))
	Mentions(t, c.OK(Task{JSONSchema: testSchema}).Notes, "response_format")
	c.Sent(Args{"response_format": nil})
	c.OK(Task{JSONSchema: testSchema})
	Equal(t, c.Last().Fields["response_format"] != nil, true)
}

func TestJSONCombinesWithRoundsAndSamples(t *testing.T) {
	c := Connect(t, func(x *Exchange) {
		if x.Fields["response_format"] != nil {
			Cut([]string{`{"a":1,"b":`, `{ "b":[2.0], "a":`, `{"a":9007199254740993,"b":`}[x.Body.Seed%3])(x)
		} else {
			x.Answer([]string{`[2]}`, `1e0}`, `0}`}[x.Body.Seed%3])
		}
	})
	got := c.OK(Task{JSONSchema: testSchema, Samples: 3, MaxRounds: 2, Request: Seeded(2)})
	Equal(t, tally(got), `[{{"a":1,"b":[2]} 2} {{"a":9007199254740993,"b":0} 1}]`)
	Equal(t, []any{got.Text, got.Rounds, int(got.Usage.TotalTokens)}, []any{`{"a":1,"b":[2]}`, 2, 30})
	Lacks(t, c.Requests()[0].Prompt(), "ANSWER")
}

func TestAnAnswerThatMisfitsIsRepairedOnce(t *testing.T) {
	a := Task{JSONSchema: testSchema}
	c := Connect(t, InTurn(Says(`{"count":"3"}`), Says(`{"count":3}`)))
	got := c.OK(a)
	Equal(t, []any{got.Text, int(got.Usage.TotalTokens)}, []any{`{"count":3}`, 10})
	Mentions(t, c.Last().Prompt(), "$.count must be of type integer")

	c = Connect(t, Says(`{"count":1.5}`))
	Equal(t, []any{c.Fails(a, fault.Misfit, "$.count").Text, len(c.Requests())}, []any{`{"count":1.5}`, 2})
	Equal(t, Connect(t, InTurn(Says("[]"), Refuses(401, "no"))).Fails(a, fault.BadKey).Text, "[]")
	Mentions(t, Connect(t, Says("[1,1]")).OK(Task{JSONSchema: `{"uniqueItems":true}`}).Notes, "uniqueItems")
}
