package main

import (
	"fmt"
	"strings"
	"testing"
)

const testSchema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`

func TestTheSchemaIsSentTwiceAndInItsOwnOrder(t *testing.T) {
	c := start(t, says("{}"))
	for _, given := range []string{testSchema, string(encode(testSchema))} {
		c.write(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x","json_schema":` + given + `}}}`)
		equal(t, c.outcome().Content, "{}")
		equal(t, string(c.last().fields["response_format"]), `{"type":"json_schema","json_schema":{"name":"answer","schema":`+testSchema+`}}`)
		mentions(t, c.last().prompt(), testSchema)
	}
}

func TestJSONAnswers(t *testing.T) {
	a := args{"json_schema": testSchema}
	for answer, want := range map[string]string{
		" [1]\n": "[1]", "```json\n{\n\n}\n```\n": "{\n\n}", "```\r\n7\r\n```": "7", "```JSON\n{}": "{}",
		`"a ` + "```" + ` b"`: `"a ` + "```" + ` b"`, "````json\n[\"```\"]\n````": "[\"```\"]",
	} {
		got := start(t, says(answer)).ok(a)
		equal(t, []any{got.Content, got.Notes}, []any{want, []string(nil)})
	}
	mentions(t, start(t, says("Here:\n```json\n{}\n```\nI guessed.")).ok(a).Notes, "Here: I guessed.")
	equal(t, start(t, says("```\nSorry.\n```")).fails(a, "api/retry", "not JSON").Content, "```\nSorry.\n```")
	start(t, cut(`{"why":`)).fails(a, "api/retry", "max_tokens")
}

func TestARefusedSchemaIsDroppedForOneCall(t *testing.T) {
	c := start(t, inTurn(refuses(400, "Failed to initialize samplers"), says("{}")))
	mentions(t, c.ok(args{"json_schema": testSchema}).Notes, "response_format")
	c.sent(args{"response_format": nil})
	c.ok(args{"json_schema": testSchema})
	equal(t, c.last().fields["response_format"] != nil, true)
}

func TestJSONCombinesWithRoundsAndSamples(t *testing.T) {
	c := start(t, func(x *exchange) {
		if x.fields["response_format"] != nil {
			cut([]string{`{"a":1,"b":`, `{ "b":[2.0], "a":`, `{"a":9007199254740993,"b":`}[x.body.Seed%3])(x)
		} else {
			x.answer([]string{`[2]}`, `1e0}`, `0}`}[x.body.Seed%3])
		}
	})
	got := c.ok(args{"json_schema": testSchema, "samples": 3, "max_rounds": 2, "seed": 2})
	equal(t, fmt.Sprint(got.Vote.Tally), `[{{"a":1,"b":[2]} 2} {{"a":9007199254740993,"b":0} 1}]`)
	equal(t, []any{got.Content, got.Rounds, got.Usage.Total}, []any{`{"a":1,"b":[2]}`, 2, 30})
	lacks(t, c.requests()[0].prompt(), "ANSWER")
}

func TestADeeplyNestedSchemaIsNoCrash(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
	bubble(t, "it is sent, and the provider chokes", func(t *testing.T) {
		equal(t, start(t, nil).call(args{"json_schema": deep}).Success, false)
	})
}
