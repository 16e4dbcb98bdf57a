package args_test

import (
	"encoding/json"
	"flag"
	"testing"

	"thinking-agent-mcp/internal/args"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

type values struct {
	Text, Task, ID, Mode, Schema string   `json:",omitzero"`
	Number                       *float64 `json:",omitzero"`
	Count                        *int     `json:",omitzero"`
	Seed                         *int64   `json:",omitzero"`
	Keep                         bool     `json:",omitzero"`
	Texts, Names                 []string `json:",omitzero"`

	Objects []json.RawMessage `json:",omitzero"`
}

func (v *values) declare() args.Set {
	return args.Set{
		args.Text(&v.Text, "text", "Help.").ListedIf(false), args.RequiredText(&v.Task, "task", ""), args.ID(&v.ID, "id", ""),
		args.Choice(&v.Mode, "mode", []string{"a", "b"}, ""), args.JSON(&v.Schema, "schema", ""),
		args.Number(&v.Number, "number", 0, 2, "").Default(0.7), args.Count(&v.Count, "count", 1, 9, "").Unbounded(),
		args.Integer(&v.Seed, "seed", ""), args.Bool(&v.Keep, "keep", ""), args.Texts(&v.Texts, "texts", ""),
		args.Names(&v.Names, "names", ""), args.Objects(&v.Objects, "objects", args.Schema{Type: "object"}, 1),
		args.Misplaced("labels", "Use the map."), args.Refused("never", "is not for this tool"),
	}
}

func TestWhatIsUnambiguousIsTaken(t *testing.T) {
	for given, want := range map[string]string{
		`"number":" 0","count":"3.0","seed":9007199254740993`: `"Number":0,"Count":3,"Seed":9007199254740993`,
		`"id":7,"mode":"B","schema":{},"keep":"TRUE"`:         `"ID":"7","Mode":"b","Schema":"{}","Keep":true`,
		`"texts":"a,b","names":"a, b c"`:                      `"Texts":["a,b"],"Names":["a","b c"]`,
		`"texts":"[]","names":[-1,0.5,"a,b"]`:                 `"Texts":[],"Names":["-1","0.5","a,b"]`,
		`"text":"null","count":"","seed":null,"objects":{}`:   `"Objects":[{}]`,
	} {
		var v values
		Equal(t, v.declare().Parse(wire.Members([]byte(`{"task":"null",`+given+"}"))), args.Parsed{})
		Equal(t, string(wire.Encode(v)), `{"Task":"null",`+want+"}")
	}
	Equal(t, []int{args.Or(nil, 3), args.Or(Ptr(0), 3)}, []int{3, 0})
}

func TestEveryFaultIsNamed(t *testing.T) {
	const bad = `{"text":1,"id":" ","mode":"c","schema":"[]","number":"NaN","count":10,"seed":1.5,"keep":1,"texts":[1],` +
		`"names":[{}],"objects":[1,2],"never":1,"labels":1,"typo":1}`
	got := new(values).declare().Parse(wire.Members([]byte(bad)))
	Equal(t, []any{len(got.Faults), got.Unknown, got.Notes}, []any{13, []string{"labels", "typo"}, []string{"Use the map."}})
	Mentions(t, []string(got.Faults), "task is required", "count must be a whole number from 1 to 9")
}

func TestSchemas(t *testing.T) {
	all := new(values).declare()
	schema := string(wire.Encode(all.Schema()))
	Mentions(t, schema, `"number":{"type":"number","default":0.7,"minimum":0,"maximum":2}`, `"count":{"type":"integer"}`, `"required":["task"]`)
	Lacks(t, schema, `"text"`, "labels", "never")
	Lacks(t, string(wire.Encode(all.Terse("").Schema())), "maximum")
}

func TestFlags(t *testing.T) {
	typed, flags := args.Flags{}, flag.NewFlagSet("", flag.ContinueOnError)
	typed.Declare(flags, new(values).declare())
	Equal(t, flags.Parse([]string{"-texts", "a", "-texts", "b", "-count", "3", "-task", "\xe9"}), nil)
	got, problems := typed.Values()
	Equal(t, string(wire.Encode(got)), `{"count":"3","texts":["a","b"]}`)
	Mentions(t, problems, "task is not UTF-8")
}
