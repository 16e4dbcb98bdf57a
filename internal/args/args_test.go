package args_test

import (
	"flag"
	"testing"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

type values struct {
	Text, Task string   `json:",omitzero"`
	Number     *float64 `json:",omitzero"`
	Count      *int     `json:",omitzero"`
	Seed       *int64   `json:",omitzero"`
	Stop       []string `json:",omitzero"`
}

func (v *values) declare() args.Set {
	return args.Set{
		args.String(&v.Text, "text", "Help."), args.RequiredString(&v.Task, "task", ""),
		args.Float(&v.Number, "number", 0, 2, "").Default(0.7), args.Int(&v.Count, "max_count", 1, 9, ""),
		args.Int64(&v.Seed, "seed", ""), args.Strings(&v.Stop, "stop", ""),
	}
}

func TestWhatIsUnambiguousIsConverted(t *testing.T) {
	for given, want := range map[string]string{
		`"number":" 0","max_count":"3.0","seed":9007199254740993`: `,"Number":0,"Count":3,"Seed":9007199254740993`,
		`"stop":"a,b"`: `,"Stop":["a,b"]`,
		`"stop":"[]"`:  `,"Stop":[]`,
		`"text":"null","max_count":"","seed":null`: ``,
	} {
		t.Run(given, func(t *testing.T) {
			var v values
			problems, _ := v.declare().Parse(wire.Members([]byte(`{"task":"null",`+given+"}")), nil)
			rig.Equal(t, problems, nil)
			rig.Equal(t, string(wire.Encode(v)), `{"Task":"null"`+want+"}")
		})
	}
}

func TestEveryProblemIsNamed(t *testing.T) {
	const bad = `{"text":1,"number":"NaN","max_count":10,"seed":1.5,"stop":[1],"Max-Counts":1,"label":1,"Labels":null,"mine":1}`
	problems, unknown := new(values).declare().Parse(wire.Members([]byte(bad)), map[string]string{"labels": "use another tool"})
	rig.Equal(t, len(problems), 8)
	rig.Equal(t, unknown, []string{"mine"})
	rig.Mentions(t, []string(problems), "task is required", "max_count must be a whole number from 1 to 9", "write max_count", "use another tool")
}

func TestSchemas(t *testing.T) {
	all := new(values).declare()
	all[0].Unlisted = true
	schema := string(wire.Encode(all.Schema()))
	rig.Mentions(t, schema, `"number":{"type":"number","default":0.7,"minimum":0,"maximum":2}`, `"required":["task"]`)
	rig.Lacks(t, schema, `"text"`)
}

func TestFlags(t *testing.T) {
	typed, flags := args.Flags{}, flag.NewFlagSet("", flag.ContinueOnError)
	typed.Declare(flags, new(values).declare())
	rig.Equal(t, flags.Parse([]string{"-stop", "a", "-stop", "b", "-seed", "3", "-task", "\xe9"}), nil)
	got, problems := typed.Values()
	rig.Equal(t, string(wire.Encode(got)), `{"seed":"3","stop":["a","b"]}`)
	rig.Mentions(t, []string(problems), "task is not UTF-8")
}
