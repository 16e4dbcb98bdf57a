package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/schema"
	"thinking-agent-mcp/internal/rig"
)

func TestEachKeyword(t *testing.T) {
	for _, tc := range []struct{ schema, fit, misfit string }{ // Values are parted by |.
		{`{"type":"integer"}`, `1|1.0|1e2|12345678901234567890123`, `1.5|"1"|null`},
		{`{"type":["string","null"]}`, `""|null`, `0|false|[]`},
		{`{"type":"string","nullable":true}`, `null`, `1`},
		{`{"enum":[1,"a",{"x":[true]}]}`, `1.0|"a"|{"x":[true]}`, `true|"A"|{"x":[1]}`},
		{`{"const":9007199254740993}`, `9007199254740993`, `9007199254740992`},
		{`{"minimum":0.1,"exclusiveMaximum":3}`, `0.1|2.99|"text"`, `0.09|3`},
		{`{"exclusiveMinimum":0,"maximum":3}`, `3`, `0|4`},
		{`{"minLength":2,"maxLength":2}`, `"字字"|7`, `"😀"|"abc"`},
		{`{"minItems":1,"maxItems":2}`, `[1]|{}`, `[]|[1,2,3]`},
		{`{"pattern":"^a+$"}`, `"aa"|1`, `"ab"`},
		{`{"required":["a"],"properties":{"a":{"type":"null"}},"additionalProperties":false}`, `{"a":null}|[]`, `{}|{"a":1}|{"a":null,"b":1}`},
		{`{"prefixItems":[{"type":"string"}],"items":{"type":"number"}}`, `[]|["a",1]`, `[1]|["a","b"]`},
		{`{"anyOf":[{"type":"string"},{"minimum":2}]}`, `"a"|2`, `1`},
		{`{"oneOf":[{"type":"integer"},{"minimum":2}]}`, `1|2.5`, `3|1.5`},
		{`{"allOf":[{"minimum":1},{"maximum":2}]}`, `1`, `0|3`},
		{`{"$defs":{"a/b":{"type":"null"}},"items":{"$ref":"#/$defs/a~1b"}}`, `[null]`, `[1]`},
		{`{"type":"object","properties":{"in":{"$ref":"#"}}}`, `{"in":{"in":{}}}`, `{"in":{"in":1}}`},
	} {
		t.Run(tc.schema, func(t *testing.T) {
			for value := range strings.SplitSeq(tc.fit, "|") {
				got := schema.Find(tc.schema, value)
				rig.Equal(t, got.Value, value, tc.schema)
				rig.Equal(t, got.Problem, "", tc.schema)
				rig.Equal(t, got.Unchecked, nil, tc.schema)
			}
			for value := range strings.SplitSeq(tc.misfit, "|") {
				rig.Mentions(t, tc.schema+value+schema.Find(tc.schema, value).Problem, "does not fit")
			}
		})
	}
}

func TestWhatCannotBeCheckedIsNamedAndNeverRefused(t *testing.T) {
	for _, tc := range [][3]string{
		{`{"oneOf":[{"multipleOf":2},{"multipleOf":3}]}`, `4`, "multipleOf"},
		{`{"patternProperties":{"^a":{}},"additionalProperties":false}`, `{"ab":1}`, "patternProperties"},
		{`{"pattern":"(?=a)"}`, `"a"`, "pattern"},
		{`{"$ref":"other.json"}`, `1`, "$ref"},
		{`{"minimum":1,"exclusiveMinimum":true}`, `2`, "exclusiveMinimum"},
		{`{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`, `1`, "too long"},
		{`{"maximum":5}`, `1e999999999`, "huge"},
	} {
		got := schema.Find(tc[0], tc[1])
		rig.Equal(t, got.Problem, "")
		rig.Mentions(t, got.Unchecked, tc[2])
	}
}

func TestWhichValueOfATextIsMeant(t *testing.T) {
	const source = `{"type":"object","properties":{"a":{"type":"integer"}}}`
	for text, want := range map[string]string{
		`Here it is: {"a":1}. See [2].`:          `{"a":1}`,
		`First {"a":1}, no, {"a":2}, {"a":"x"}.`: `{"a":2}`,
		`{"a":3} fits ` + source:                 `{"a":3}`,
		"Oh :-[\n```json\n{\"b\":\"}\"}\n```":    `{"b":"}"}`,
		`[{"a":1}]`:                              "",
		`{"a":"x","in":{"a":1}}`:                 "",
		`{"a":oops,"in":{"a":1}}`:                "",
		`{"list":[{"a":1},`:                      "",
		source:                                   "",
		"The schema is " + source:                "",
	} {
		t.Run(text, func(t *testing.T) {
			got := schema.Find(source, text)
			rig.Equal(t, got.Value, want)
		})
	}
}

// Whatever the schema and the text, what is found is JSON, and a piece of the text.
func FuzzFind(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#"}},"enum":[1,{}],"items":[],"required":[1]}`, `so {"a":[1e400]} "`)
	f.Add(`{"oneOf":[true,7,{"type":[]}],"minItems":-1,"$ref":"#/oneOf/9"}`, "```\n1\n```")
	f.Fuzz(func(t *testing.T, source, text string) {
		if !json.Valid([]byte(source)) {
			t.Skip()
		}
		found := schema.Find(source, text)
		rig.True(t, strings.Contains(text, found.Value))
		rig.Equal(t, json.Valid([]byte(found.Value)), found.Problem == "")
	})
}
