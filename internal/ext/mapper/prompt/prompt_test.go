package prompt_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/prompt"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestRecordsAreNumberedBelowTheirHeader(t *testing.T) {
	files := []textfile.File{{Name: "a.csv", Text: "id,what\n1,\"x\n2| y\"\n2,z\n"}, {Name: "b", Text: "\nhay\n"}}
	parsed, _ := records.Parse(files, records.Options{Limit: 9})
	set, _ := parsed.Collect(nil)
	shown := func(number prompt.Numbering) string {
		return strings.Join(prompt.Show(set, records.Piece{0, 1, 2}, "In %s", number, "\n"), "")
	}
	rig.Equal(t, shown(prompt.ByLine), "In a.csv:\n```\nid,what\n2| 1,\"x\n  2| y\"\n4| 2,z\n```\n\nIn b:\n```\n2| hay\n```\n\n")
	rig.Mentions(t, shown(prompt.WithinRequest), "\n2| 2,z", "\n3| hay")
}

func TestASchemaKeepsTheOrderOfItsMembers(t *testing.T) {
	var members prompt.Ordered[prompt.Schema]
	members.Add("z", prompt.Schema{Type: "string"})
	members.Add("a", prompt.Schema{Type: "integer"})
	const want = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}},"required":["z","a"],"additionalProperties":false}`
	rig.Equal(t, string(wire.Encode(prompt.ObjectSchema(members))), want)
}
