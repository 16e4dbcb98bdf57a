package work_test

import (
	"fmt"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

const testSchema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`

func TestTheSchemaIsSentTwiceAndInItsOwnOrder(t *testing.T) {
	c := Start(t, Says("{}"))
	for _, given := range []string{testSchema, string(wire.Encode(testSchema))} {
		c.Write(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x","json_schema":` + given + `}}}`)
		Equal(t, c.Outcome().Content, "{}")
		Equal(t, string(c.Last().Fields["response_format"]), `{"type":"json_schema","json_schema":{"name":"answer","schema":`+testSchema+`}}`)
		Mentions(t, c.Last().Prompt(), testSchema)
	}
}

func TestJSONAnswers(t *testing.T) {
	a := Args{"json_schema": testSchema}
	for answer, want := range map[string]string{
		" [1]\n": "[1]", "```json\n{\n\n}\n```\n": "{\n\n}", "```\r\n7\r\n```": "7", "```JSON\n{}": "{}",
		`"a ` + "```" + ` b"`: `"a ` + "```" + ` b"`, "````json\n[\"```\"]\n````": "[\"```\"]",
	} {
		got := Start(t, Says(answer)).OK(Args{"json_schema": "{}"})
		Equal(t, []any{got.Content, got.Notes}, []any{want, []string(nil)})
	}
	Mentions(t, Start(t, Says("Here:\n```json\n{}\n```\nI guessed.")).OK(a).Notes, "Here: I guessed.")
	Equal(t, Start(t, Says("```\nSorry.\n```")).Fails(a, "api/retry", "not JSON").Content, "```\nSorry.\n```")
	Start(t, Cut(`{"why":`)).Fails(a, "api/retry", "max_tokens")
}

func TestARefusedSchemaIsDroppedForOneCall(t *testing.T) {
	c := Start(t, InTurn(Refuses(400, "Failed to initialize samplers"), Says("{}")))
	Mentions(t, c.OK(Args{"json_schema": testSchema}).Notes, "response_format")
	c.Sent(Args{"response_format": nil})
	c.OK(Args{"json_schema": testSchema})
	Equal(t, c.Last().Fields["response_format"] != nil, true)
}

func TestJSONCombinesWithRoundsAndSamples(t *testing.T) {
	c := Start(t, func(x *Exchange) {
		if x.Fields["response_format"] != nil {
			Cut([]string{`{"a":1,"b":`, `{ "b":[2.0], "a":`, `{"a":9007199254740993,"b":`}[x.Body.Seed%3])(x)
		} else {
			x.Answer([]string{`[2]}`, `1e0}`, `0}`}[x.Body.Seed%3])
		}
	})
	got := c.OK(Args{"json_schema": testSchema, "samples": 3, "max_rounds": 2, "seed": 2})
	Equal(t, fmt.Sprint(got.Vote.Tally), `[{{"a":1,"b":[2]} 2} {{"a":9007199254740993,"b":0} 1}]`)
	Equal(t, []any{got.Content, got.Rounds, got.Usage.Total}, []any{`{"a":1,"b":[2]}`, 2, 30})
	Lacks(t, c.Requests()[0].Prompt(), "ANSWER")
}

func TestAnAnswerThatMisfitsIsRepairedOnce(t *testing.T) {
	a := Args{"json_schema": testSchema}
	c := Start(t, InTurn(Says(`{"count":"3"}`), Says(`{"count":3}`)))
	got := c.OK(a)
	Equal(t, []any{got.Content, got.Usage.Total}, []any{`{"count":3}`, 10})
	Mentions(t, c.Last().Prompt(), "$.count must be of type integer")

	c = Start(t, Says(`{"count":1.5}`))
	Equal(t, []any{c.Fails(a, "api/retry", "$.count").Content, len(c.Requests())}, []any{`{"count":1.5}`, 2})
	Equal(t, Start(t, InTurn(Says("[]"), Refuses(401, "no"))).Fails(a, "api/report").Content, "[]")
	Mentions(t, Start(t, Says("[1,1]")).OK(Args{"json_schema": `{"uniqueItems":true}`}).Notes, "uniqueItems")
}
