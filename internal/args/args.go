// Package args declares a tool's arguments. Each is declared once, much like a
// flag, and its schema, validation and command-line flag all come from that.
//
// Clients and models often send the wrong type, so unambiguous values are converted:
// "0.5" to 0.5, 42.0 to 42, JSON text to an array, and one item to a list.
package args

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A Schema is the part of JSON Schema that every client's model accepts.
// Gemini and OpenAI refuse unions, lists of types and additionalProperties.
type Schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Default     float64           `json:"default,omitempty"`
	Minimum     *float64          `json:"minimum,omitempty"`
	Maximum     *float64          `json:"maximum,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

// An Arg is one argument, bound to the variable that receives its value. That
// variable is left alone unless the argument is given.
type Arg struct {
	Name     string
	Schema   Schema
	Required bool
	Minor    bool // Going without it does no harm, so a name that is only like it is ignored, as top_k is beside top_p.
	Unlisted bool // It is accepted, but left out of the schema.

	rule string                     // Completes the message "NAME must be …".
	set  func(json.RawMessage) bool // Stores a value, and reports whether it obeys the rule.
}

// Default returns a with a default to show in its schema.
func (a Arg) Default(value float64) Arg {
	a.Schema.Default = value
	return a
}

// AsMinor returns a with Minor set.
func (a Arg) AsMinor() Arg {
	a.Minor = true
	return a
}

// A Set is all the arguments of a tool.
type Set []Arg

// Schema describes the arguments to the calling model.
func (all Set) Schema() Schema {
	s := Schema{Type: "object", Properties: map[string]Schema{}}
	for _, a := range all {
		if !a.Unlisted {
			s.Properties[a.Name] = a.Schema
		}
		if a.Required {
			s.Required = append(s.Required, a.Name)
		}
	}
	return s
}

// Omitted reports whether value is what clients send for an optional argument that their model left out.
func Omitted(value json.RawMessage) bool {
	return wire.Absent(value) || string(value) == `""` || string(value) == `"null"`
}

// Parse stores values in the arguments' variables. It returns the problems,
// and the unknown names, which it ignored because some clients add their own.
//
// Ignoring a misspelt argument would give a wrong result, so that is a problem. So is any
// spelling of a name in reserved, which maps arguments that this set lacks to advice on them.
func (all Set) Parse(values wire.Object, reserved map[string]string) (problems fault.List, unknown []string) {
	rest := maps.Clone(values)
	for _, a := range all {
		value := values[a.Name]
		delete(rest, a.Name)
		switch {
		case a.Required && wire.Absent(value):
			problems.Add("%s is required", a.Name)
		case !a.Required && Omitted(value):
		case !a.set(value):
			problems.Add("%s must be %s", a.Name, a.rule)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		switch advice := all.adviceOn(name, reserved); {
		case advice == "":
			unknown = append(unknown, name)
		case !Omitted(rest[name]):
			problems.Add("there is no argument %q here: %s", name, advice)
		}
	}
	return problems, unknown
}

// adviceOn returns what to do about a name that is not in the set, or "" if it resembles no argument.
func (all Set) adviceOn(name string, reserved map[string]string) string {
	advice := map[string]string{}
	maps.Copy(advice, reserved)
	minor := map[string]bool{}
	var own []string
	for _, a := range all {
		own = append(own, a.Name)
		advice[a.Name] = "write " + a.Name
		minor[a.Name] = a.Minor
	}
	candidates := append(own, slices.Sorted(maps.Keys(reserved))...)
	name = normalize(name)
	for _, other := range candidates {
		if strings.TrimSuffix(normalize(other), "s") == strings.TrimSuffix(name, "s") {
			return advice[other]
		}
	}
	for _, other := range candidates {
		if isOneSlipApart(normalize(other), name) && !minor[other] {
			return advice[other]
		}
	}
	return ""
}

// normalize removes letter case and separators from a name.
func normalize(name string) string {
	name = strings.ReplaceAll(name, "_", "")
	name = strings.ReplaceAll(name, "-", "")
	return strings.ToLower(name)
}

// isOneSlipApart reports whether a letter that is added, lost, changed or swapped with the next makes b of a.
func isOneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	if a == "" || b == "" {
		return len(a+b) == 1
	}
	isSwap := len(a) > 1 && a[1:2]+a[:1]+a[2:] == b
	return a[1:] == b || a == b[1:] || a[1:] == b[1:] || isSwap
}
