package main

// Tool arguments. Each is declared once, much like a flag, and its schema,
// default, check and command-line flag all come from that declaration.
//
// Clients and models bend types, so whatever is unambiguous is taken: "0.5"
// for 0.5, 42.0 for 42, JSON text for an array, one item for a list.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

type argument struct {
	name     string
	schema   schema
	required bool
	// set checks and stores a value. Its error finishes a sentence that starts with the name.
	set func(json.RawMessage) error
}

type arguments []argument

func (all arguments) schema() schema {
	s := schema{Type: "object", Properties: map[string]schema{}}
	for _, a := range all {
		s.Properties[a.name] = a.schema
		if a.required {
			s.Required = append(s.Required, a.name)
		}
	}
	return s
}

// parse stores values. It returns which were given, and every fault.
func (all arguments) parse(values object) (given map[string]bool, faults []string) {
	given = map[string]bool{}
	for _, a := range all {
		value := values[a.name]
		switch {
		case absent(value) && a.required:
			faults = append(faults, a.name+" is required")
		case absent(value), !a.required && (string(value) == `""` || string(value) == `"null"`):
		default:
			given[a.name] = true
			if err := a.set(value); err != nil {
				faults = append(faults, fmt.Sprintf("%s %v", a.name, err))
			}
		}
	}
	return given, faults
}

// unknown returns the names in values that are not arguments.
func (all arguments) unknown(values object) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool {
		return slices.ContainsFunc(all, func(a argument) bool { return a.name == name })
	})
}

func textArg(to *string, name, help string) argument {
	return argument{name: name, schema: schema{Type: "string", Description: help}, set: func(value json.RawMessage) error {
		var ok bool
		*to, ok = decode[string](value)
		return must(ok, "be a string")
	}}
}

func requiredTextArg(to *string, name, help string) argument {
	return argument{name: name, schema: schema{Type: "string", Description: help}, required: true, set: func(value json.RawMessage) error {
		*to, _ = decode[string](value)
		return must(strings.TrimSpace(*to) != "", "be a string that is not blank")
	}}
}

func numberArg(to *float64, name string, fallback, least, most float64, help string) argument {
	*to = fallback
	s := schema{Type: "number", Description: help, Default: fallback, Minimum: &least, Maximum: &most}
	return argument{name: name, schema: s, set: func(value json.RawMessage) error {
		n, err := strconv.ParseFloat(unquoted(value), 64)
		*to = n
		return must(err == nil && least <= n && n <= most, "be a number from %v to %v", least, most)
	}}
}

// countArg is a whole number from 1 to most.
func countArg(to *int64, name string, fallback, most int64, help string) argument {
	*to = fallback
	minimum, maximum := 1.0, float64(most)
	s := schema{Type: "integer", Description: help, Default: float64(fallback), Minimum: &minimum, Maximum: &maximum}
	return argument{name: name, schema: s, set: func(value json.RawMessage) error {
		n, ok := integer(value)
		if !ok || n < 1 || n > most {
			return fmt.Errorf("must be a whole number from 1 to %d", most)
		}
		*to = n
		return nil
	}}
}

// integerArg has no default: *to stays nil unless it is given.
func integerArg(to **int64, name, help string) argument {
	return argument{name: name, schema: schema{Type: "integer", Description: help}, set: func(value json.RawMessage) error {
		n, ok := integer(value)
		*to = &n
		return must(ok, "be a whole number that fits in 64 bits")
	}}
}

// listArg is a list of strings, each of which item reads.
func listArg(to *[]string, name string, item func(json.RawMessage) (string, bool), help string) argument {
	s := schema{Type: "array", Description: help, Items: &schema{Type: "string"}}
	return argument{name: name, schema: s, set: func(value json.RawMessage) error {
		for _, raw := range items(value) {
			text, ok := item(raw)
			if !ok {
				return errors.New("must be a list of strings")
			}
			*to = append(*to, text)
		}
		return nil
	}}
}

// choiceArg is one of the keys of choices, in any letter case.
func choiceArg[V any](to *string, name string, choices map[string]V, help string) argument {
	s := schema{Type: "string", Description: help, Enum: slices.Sorted(maps.Keys(choices))}
	return argument{name: name, schema: s, set: func(value json.RawMessage) error {
		*to = strings.ToLower(unquoted(value))
		return must(slices.Contains(s.Enum, *to), "be one of %s", listKeys(choices))
	}}
}

func boolArg(to *bool, name, help string) argument {
	return argument{name: name, schema: schema{Type: "boolean", Description: help}, set: func(value json.RawMessage) error {
		text := strings.ToLower(unquoted(value))
		*to = text == "true"
		return must(*to || text == "false", "be true or false")
	}}
}

// objectArg is any JSON object. It is declared as a string, because some
// clients' models refuse an object whose members are not listed.
func objectArg(to *[]byte, name, help string) argument {
	return argument{name: name, schema: schema{Type: "string", Description: help}, set: func(value json.RawMessage) error {
		*to = []byte(unquoted(value))
		_, ok := decode[object](*to)
		return must(ok, `be a JSON object, such as {"type":"object"}`)
	}}
}

// unquoted returns the text of a JSON string, or the source of any other value.
func unquoted(value json.RawMessage) string {
	if text, ok := decode[string](value); ok {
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

func items(value json.RawMessage) []json.RawMessage {
	if list, ok := decode[[]json.RawMessage]([]byte(unquoted(value))); ok {
		return list
	}
	return []json.RawMessage{value}
}
