// Package args declares a tool's arguments. Each is declared once, much like a
// flag, and its schema, default, check and command-line flag all come from that.
//
// Clients and models bend types, so whatever is unambiguous is taken: "0.5"
// for 0.5, 42.0 for 42, JSON text for an array, one item for a list.
package args

import (
	"encoding/json"
	"maps"
	"slices"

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

// An Arg is one argument, bound to the variable that takes its value. That
// variable is left alone unless the argument is given.
type Arg struct {
	Name   string
	Schema Schema

	required, unlisted bool
	note               string                      // For a caller that gives it.
	set                func(json.RawMessage) error // Its error finishes a sentence that starts with the name.
}

// Required makes a an argument that must be given.
func (a Arg) Required() Arg {
	a.required = true
	return a
}

// ListedIf leaves a out of the schema unless listed is true. It is still taken.
func (a Arg) ListedIf(listed bool) Arg {
	a.unlisted = !listed
	return a
}

// Default shows the caller what the server uses if a is not given.
func (a Arg) Default(value float64) Arg {
	a.Schema.Default = value
	return a
}

// Unbounded keeps bounds that nobody would meet out of the schema, where they cost tokens. They still hold.
func (a Arg) Unbounded() Arg {
	a.Schema.Minimum = nil
	a.Schema.Maximum = nil
	return a
}

// A Set is all the arguments of a tool.
type Set []Arg

// Schema describes the arguments to the calling model.
func (all Set) Schema() Schema {
	s := Schema{Type: "object", Properties: map[string]Schema{}}
	for _, a := range all {
		if !a.unlisted {
			s.Properties[a.Name] = a.Schema
		}
		if a.required {
			s.Required = append(s.Required, a.Name)
		}
	}
	return s
}

// Terse keeps only the types of arguments that are explained elsewhere. A list
// of tools costs the caller tokens on every turn.
func (all Set) Terse(help string) (terse Set) {
	for _, a := range all {
		a.Schema = Schema{Type: a.Schema.Type, Description: help, Items: a.Schema.Items}
		terse = append(terse, a)
	}
	return terse
}

// Parsed is what a caller must be told of its arguments.
type Parsed struct {
	Faults  fault.List
	Unknown []string // Names that are not arguments.
	Notes   []string // On those of them that are Misplaced.
}

// Parse stores values in the arguments' variables.
func (all Set) Parse(values wire.Object) (p Parsed) {
	unknown := maps.Clone(values)
	for _, a := range all {
		value := values[a.Name]
		// Clients send these for an argument that their model left out.
		leftOut := wire.Absent(value) || !a.required && (string(value) == `""` || string(value) == `"null"`)
		switch {
		case leftOut && a.required:
			p.Faults.Add("%s is required", a.Name)
		case leftOut:
		case a.set == nil:
			p.Notes = append(p.Notes, a.note)
			continue
		default:
			err := a.set(value)
			if err != nil {
				p.Faults.Add("%s %v", a.Name, err)
			}
		}
		delete(unknown, a.Name)
	}
	p.Unknown = slices.Sorted(maps.Keys(unknown))
	return p
}
