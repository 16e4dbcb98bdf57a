package work_test

import (
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

const testSchema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`

func TestJSONAnswers(t *testing.T) {
	a := worktest.Task{JSONSchema: testSchema}
	for answer, want := range map[string]string{
		" [1]\n": "[1]", "```json\n{\n\n}\n```\n": "{\n\n}", "```\r\n7\r\n```": "7", "```JSON\n{}": "{}",
		`"a ` + "```" + ` b"`: `"a ` + "```" + ` b"`, "````json\n[\"```\"]\n````": "[\"```\"]",
	} {
		t.Run(answer, func(t *testing.T) {
			got := worktest.NewBench(t, rig.Says(answer)).OK(worktest.Task{JSONSchema: "{}"})
			rig.Equal(t, got.Text, want)
			rig.Equal(t, got.Notes, nil)
		})
	}
	rig.Mentions(t, worktest.NewBench(t, rig.Says("Here:\n```json\n{}\n```\nI guessed.")).OK(a).Notes, "Here: I guessed.")
	rig.Equal(t, worktest.NewBench(t, rig.Says("```\nSorry.\n```")).Fails(a, cause.SchemaMismatch, "not JSON").Text, "```\nSorry.\n```")
	worktest.NewBench(t, rig.Cut(`{"why":`)).Fails(a, cause.CutJSON, "cut")
}

func TestARefusedSchemaIsDroppedForOneCall(t *testing.T) {
	c := worktest.NewBench(t, rig.InTurn(rig.Refuses(400, "Failed to initialize samplers"), rig.Says("{}")))
	rig.Mentions(t, c.OK(worktest.Task{JSONSchema: testSchema}).Notes, "response_format")
	c.Sent(rig.Args{"response_format": nil})
	c.OK(worktest.Task{JSONSchema: testSchema})
	rig.True(t, c.Last().Fields["response_format"] != nil)
}

func TestJSONCombinesWithRoundsAndSamples(t *testing.T) {
	c := worktest.NewBench(t, func(x *rig.Exchange) {
		if x.Fields["response_format"] != nil {
			rig.Cut([]string{`{"a":1,"b":`, `{ "b":[2.0], "a":`, `{"a":9007199254740993,"b":`}[x.Body.Seed%3])(x)
		} else {
			x.Answer([]string{`[2]}`, `1e0}`, `0}`}[x.Body.Seed%3])
		}
	})
	got := c.OK(worktest.Task{JSONSchema: testSchema, Samples: 3, MaxRounds: 2, Request: rig.Seeded(2)})
	rig.Equal(t, tally(got), `[{{"a":1,"b":[2]} 2} {{"a":9007199254740993,"b":0} 1}]`)
	rig.Equal(t, got.Text, `{"a":1,"b":[2]}`)
	rig.Equal(t, got.Rounds, 2)
	rig.Equal(t, int(got.Usage.TotalTokens), 30)
	rig.Lacks(t, c.Requests()[0].Prompt(), "ANSWER")
}

func TestAnAnswerThatMisfitsIsRepairedOnce(t *testing.T) {
	a := worktest.Task{JSONSchema: testSchema}
	c := worktest.NewBench(t, rig.InTurn(rig.Says(`{"count":"3"}`), rig.Says(`{"count":3}`)))
	got := c.OK(a)
	rig.Equal(t, got.Text, `{"count":3}`)
	rig.Equal(t, int(got.Usage.TotalTokens), 10)
	rig.Mentions(t, c.Last().Prompt(), "$.count must be of type integer")

	c = worktest.NewBench(t, rig.Says(`{"count":1.5}`))
	rig.Equal(t, c.Fails(a, cause.SchemaMismatch, "$.count").Text, `{"count":1.5}`)
	rig.Equal(t, len(c.Requests()), 2)
	rig.Equal(t, worktest.NewBench(t, rig.InTurn(rig.Says("[]"), rig.Refuses(401, "no"))).Fails(a, fault.BadKey).Text, "[]")
	rig.Mentions(t, worktest.NewBench(t, rig.Says("[1,1]")).OK(worktest.Task{JSONSchema: `{"uniqueItems":true}`}).Notes, "uniqueItems")
}
