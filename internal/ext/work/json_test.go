package work_test

import (
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	. "thinking-agent-mcp/internal/ext/worktest"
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
		t.Run(answer, func(t *testing.T) {
			got := NewBench(t, Says(answer)).OK(Task{JSONSchema: "{}"})
			Equal(t, got.Text, want)
			Equal(t, got.Notes, nil)
		})
	}
	Mentions(t, NewBench(t, Says("Here:\n```json\n{}\n```\nI guessed.")).OK(a).Notes, "Here: I guessed.")
	Equal(t, NewBench(t, Says("```\nSorry.\n```")).Fails(a, cause.SchemaMismatch, "not JSON").Text, "```\nSorry.\n```")
	NewBench(t, Cut(`{"why":`)).Fails(a, cause.CutJSON, "cut")
}

func TestARefusedSchemaIsDroppedForOneCall(t *testing.T) {
	c := NewBench(t, InTurn(Refuses(400, "Failed to initialize samplers"), Says("{}")))
	Mentions(t, c.OK(Task{JSONSchema: testSchema}).Notes, "response_format")
	c.Sent(Args{"response_format": nil})
	c.OK(Task{JSONSchema: testSchema})
	True(t, c.Last().Fields["response_format"] != nil)
}

func TestJSONCombinesWithRoundsAndSamples(t *testing.T) {
	c := NewBench(t, func(x *Exchange) {
		if x.Fields["response_format"] != nil {
			Cut([]string{`{"a":1,"b":`, `{ "b":[2.0], "a":`, `{"a":9007199254740993,"b":`}[x.Body.Seed%3])(x)
		} else {
			x.Answer([]string{`[2]}`, `1e0}`, `0}`}[x.Body.Seed%3])
		}
	})
	got := c.OK(Task{JSONSchema: testSchema, Samples: 3, MaxRounds: 2, Request: Seeded(2)})
	Equal(t, tally(got), `[{{"a":1,"b":[2]} 2} {{"a":9007199254740993,"b":0} 1}]`)
	Equal(t, got.Text, `{"a":1,"b":[2]}`)
	Equal(t, got.Rounds, 2)
	Equal(t, int(got.Usage.TotalTokens), 30)
	Lacks(t, c.Requests()[0].Prompt(), "ANSWER")
}

func TestAnAnswerThatMisfitsIsRepairedOnce(t *testing.T) {
	a := Task{JSONSchema: testSchema}
	c := NewBench(t, InTurn(Says(`{"count":"3"}`), Says(`{"count":3}`)))
	got := c.OK(a)
	Equal(t, got.Text, `{"count":3}`)
	Equal(t, int(got.Usage.TotalTokens), 10)
	Mentions(t, c.Last().Prompt(), "$.count must be of type integer")

	c = NewBench(t, Says(`{"count":1.5}`))
	Equal(t, c.Fails(a, cause.SchemaMismatch, "$.count").Text, `{"count":1.5}`)
	Equal(t, len(c.Requests()), 2)
	Equal(t, NewBench(t, InTurn(Says("[]"), Refuses(401, "no"))).Fails(a, fault.BadKey).Text, "[]")
	Mentions(t, NewBench(t, Says("[1,1]")).OK(Task{JSONSchema: `{"uniqueItems":true}`}).Notes, "uniqueItems")
}
