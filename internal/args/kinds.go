package args

// The kinds of argument, and the values that each converts.

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/wire"
)

// New declares an argument of any kind. It stores what parse returns or, if
// parse reports false, fails with the message "NAME must be RULE".
func New[T any](to *T, name string, s Schema, rule string, parse func(json.RawMessage) (T, bool)) Arg {
	set := func(raw json.RawMessage) bool {
		value, ok := parse(raw)
		if ok {
			*to = value
		}
		return ok
	}
	return Arg{Name: name, Schema: s, rule: rule, set: set}
}

// String declares an optional string.
func String(to *string, name, help string) Arg {
	return New(to, name, Schema{Type: "string", Description: help}, "a string", wire.String)
}

// RequiredString declares a string that must be given, and not be blank.
func RequiredString(to *string, name, help string) Arg {
	parse := func(raw json.RawMessage) (string, bool) {
		text, _ := wire.String(raw)
		return text, strings.TrimSpace(text) != ""
	}
	a := New(to, name, Schema{Type: "string", Description: help}, "a string that is not blank", parse)
	a.Required = true
	return a
}

// Float declares a number from least to most.
func Float(to **float64, name string, least, most float64, help string) Arg {
	s := Schema{Type: "number", Description: help, Minimum: &least, Maximum: &most}
	rule := fmt.Sprintf("a number from %v to %v", least, most)
	return New(to, name, s, rule, func(raw json.RawMessage) (*float64, bool) {
		n, err := strconv.ParseFloat(Unquote(raw), 64)
		return &n, err == nil && least <= n && n <= most
	})
}

// Int declares a whole number from least to most.
func Int(to **int, name string, least, most float64, help string) Arg {
	s := Schema{Type: "integer", Description: help, Minimum: &least, Maximum: &most}
	rule := fmt.Sprintf("a whole number from %.0f to %.0f", least, most)
	return New(to, name, s, rule, func(raw json.RawMessage) (*int, bool) {
		n, ok := ParseInt(raw)
		value := int(n)
		return &value, ok && least <= float64(n) && float64(n) <= most
	})
}

// Int64 declares any whole number of 64 bits.
func Int64(to **int64, name, help string) Arg {
	s := Schema{Type: "integer", Description: help}
	return New(to, name, s, "a whole number that fits in 64 bits", func(raw json.RawMessage) (*int64, bool) {
		n, ok := ParseInt(raw)
		return &n, ok
	})
}

// Strings declares a list of strings. Once it is given it is not nil, even if it is empty.
func Strings(to *[]string, name, help string) Arg { return List(to, name, help, wire.String) }

// List declares a list of strings, and converts each item with parseItem.
func List(to *[]string, name, help string, parseItem func(json.RawMessage) (string, bool)) Arg {
	s := Schema{Type: "array", Description: help, Items: &Schema{Type: "string"}}
	return New(to, name, s, "a list of strings", func(raw json.RawMessage) ([]string, bool) {
		texts, ok := ParseList(raw, parseItem)
		return append([]string{}, texts...), ok // An empty list was given, and so is not nil.
	})
}

// ParseList converts each item of a list. It returns nil for an empty one.
func ParseList(raw json.RawMessage, parseItem func(json.RawMessage) (string, bool)) (texts []string, ok bool) {
	for _, item := range Items(raw) {
		text, ok := parseItem(item)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

// Unquote returns the text of a string, or the source of any other value, without white space around it.
func Unquote(raw json.RawMessage) string { return strings.TrimSpace(wire.Text(raw)) }

// ParseInt converts a whole number, in any of the forms 42, 42.0 and "42".
func ParseInt(raw json.RawMessage) (int64, bool) {
	text := Unquote(raw)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 // Past that, a float has lost digits.
}

// Items returns the items of an array, or of a string that holds one. Any other value is a list of one.
func Items(raw json.RawMessage) []json.RawMessage {
	if list, ok := wire.Decode[[]json.RawMessage]([]byte(Unquote(raw))); ok {
		return list
	}
	return []json.RawMessage{raw}
}
