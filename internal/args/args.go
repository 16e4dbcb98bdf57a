// Package args declares a tool's arguments. Each is declared once, much like a
// flag, and its schema, default, check and command-line flag all come from that.
//
// Clients and models bend types, so whatever is unambiguous is taken: "0.5"
// for 0.5, 42.0 for 42, JSON text for an array, one item for a list.
package args

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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

// An Arg is one argument, bound to the variable that takes its value.
type Arg struct {
	Name   string
	Schema Schema

	required, unlisted bool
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

// A Set is all the arguments of a tool.
type Set []Arg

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

// Parsed is what came of a call's arguments.
type Parsed struct {
	Given   map[string]bool
	Faults  []string
	Unknown []string // Names that are not arguments.

	all Set
}

// Parse stores values in the arguments' variables.
func (all Set) Parse(values wire.Object) Parsed {
	p := Parsed{Given: map[string]bool{}, all: all}
	for _, a := range all {
		switch value := values[a.Name]; {
		case wire.Absent(value) && a.required:
			p.Faults = append(p.Faults, a.Name+" is required")
		case wire.Absent(value), !a.required && (string(value) == `""` || string(value) == `"null"`):
		default:
			p.Given[a.Name] = true
			if err := a.set(value); err != nil {
				p.Faults = append(p.Faults, fmt.Sprintf("%s %v", a.Name, err))
			}
		}
	}
	for name := range values {
		if !slices.ContainsFunc(all, func(a Arg) bool { return a.Name == name }) {
			p.Unknown = append(p.Unknown, name)
		}
	}
	slices.Sort(p.Unknown)
	return p
}

// Preset stores values for the arguments that were not given.
func (p Parsed) Preset(values wire.Object) {
	for _, a := range p.all {
		if value := values[a.Name]; value != nil && !p.Given[a.Name] {
			a.set(value)
		}
	}
}

func Text(to *string, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "string", Description: help}, set: func(value json.RawMessage) error {
		var ok bool
		*to, ok = wire.String(value)
		return must(ok, "be a string")
	}}
}

// RequiredText must be given, and not be blank.
func RequiredText(to *string, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "string", Description: help}, required: true, set: func(value json.RawMessage) error {
		*to, _ = wire.String(value)
		return must(strings.TrimSpace(*to) != "", "be a string that is not blank")
	}}
}

// ID is a name for something. A whole number will do.
func ID(to *string, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "string", Description: help}, set: func(value json.RawMessage) error {
		var ok bool
		*to, ok = id(value)
		return must(ok, "be a string that is not blank")
	}}
}

func Number(to *float64, name string, fallback, least, most float64, help string) Arg {
	*to = fallback
	s := Schema{Type: "number", Description: help, Default: fallback, Minimum: &least, Maximum: &most}
	return Arg{Name: name, Schema: s, set: func(value json.RawMessage) error {
		n, err := strconv.ParseFloat(unquoted(value), 64)
		*to = n
		return must(err == nil && least <= n && n <= most, "be a number from %v to %v", least, most)
	}}
}

func Count(to *int, name string, fallback, least, most int, help string) Arg {
	*to = fallback
	minimum, maximum := float64(least), float64(most)
	s := Schema{Type: "integer", Description: help, Default: float64(fallback), Minimum: &minimum, Maximum: &maximum}
	return Arg{Name: name, Schema: s, set: func(value json.RawMessage) error {
		n, ok := integer(value)
		if !ok || n < int64(least) || n > int64(most) {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		*to = int(n)
		return nil
	}}
}

// Integer has no default: *to stays nil unless it is given.
func Integer(to **int64, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "integer", Description: help}, set: func(value json.RawMessage) error {
		n, ok := integer(value)
		*to = &n
		return must(ok, "be a whole number that fits in 64 bits")
	}}
}

// Choice is one of choices, in any letter case.
func Choice(to *string, name string, choices []string, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "string", Description: help, Enum: choices}, set: func(value json.RawMessage) error {
		*to = strings.ToLower(unquoted(value))
		return must(slices.Contains(choices, *to), "be one of %s", strings.Join(choices, ", "))
	}}
}

func Bool(to *bool, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "boolean", Description: help}, set: func(value json.RawMessage) error {
		text := strings.ToLower(unquoted(value))
		*to = text == "true"
		return must(*to || text == "false", "be true or false")
	}}
}

// JSON is any JSON object. It is declared as a string, because some clients'
// models refuse an object whose members are not listed.
func JSON(to *string, name, help string) Arg {
	return Arg{Name: name, Schema: Schema{Type: "string", Description: help}, set: func(value json.RawMessage) error {
		*to = unquoted(value)
		_, ok := Object(value)
		return must(ok, `be a JSON object, such as {"type":"object"}`)
	}}
}

func Texts(to *[]string, name, help string) Arg { return list(to, name, wire.String, help) }
func IDs(to *[]string, name, help string) Arg   { return list(to, name, id, help) }

func list(to *[]string, name string, read func(json.RawMessage) (string, bool), help string) Arg {
	s := Schema{Type: "array", Description: help, Items: &Schema{Type: "string"}}
	return Arg{Name: name, Schema: s, set: func(value json.RawMessage) error {
		for _, item := range items(value) {
			text, ok := read(item)
			if !ok {
				return errors.New("must be a list of strings")
			}
			*to = append(*to, text)
		}
		return nil
	}}
}

// Objects is a list of up to most items, each of which Object can open.
func Objects(to *[]json.RawMessage, name string, item Schema, most int) Arg {
	return Arg{Name: name, Schema: Schema{Type: "array", Items: &item}, set: func(value json.RawMessage) error {
		*to = items(value)
		return must(len(*to) >= 1 && len(*to) <= most, "be a list of 1 to %d %s", most, name)
	}}
}

// Object opens a JSON object, or a string that holds one.
func Object(value json.RawMessage) (wire.Object, bool) {
	return wire.Decode[wire.Object]([]byte(unquoted(value)))
}

// unquoted returns the text of a JSON string, or the source of any other value.
func unquoted(value json.RawMessage) string {
	if text, ok := wire.String(value); ok {
		return strings.TrimSpace(text)
	}
	return string(value)
}

func integer(value json.RawMessage) (int64, bool) {
	text := unquoted(value)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 // Past that, a float has lost digits.
}

func id(value json.RawMessage) (string, bool) {
	if text, ok := wire.String(value); ok {
		return strings.TrimSpace(text), strings.TrimSpace(text) != ""
	}
	n, ok := integer(value)
	return strconv.FormatInt(n, 10), ok
}

func items(value json.RawMessage) []json.RawMessage {
	if list, ok := wire.Decode[[]json.RawMessage]([]byte(unquoted(value))); ok {
		return list
	}
	return []json.RawMessage{value}
}

func must(ok bool, rule string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf("must "+rule, args...)
}
