package args

// The kinds of argument, and the bent values that each takes.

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

// bind makes an argument that stores what read returns, or else states the rule that it must obey.
func bind[T any](to *T, name string, s Schema, rule string, read func(json.RawMessage) (T, bool)) Arg {
	return Arg{Name: name, Schema: s, set: func(raw json.RawMessage) error {
		value, ok := read(raw)
		if !ok {
			return errors.New("must be " + rule)
		}
		*to = value
		return nil
	}}
}

// Text is any string.
func Text(to *string, name, help string) Arg {
	return bind(to, name, Schema{Type: "string", Description: help}, "a string", wire.String)
}

// RequiredText must be given, and not be blank.
func RequiredText(to *string, name, help string) Arg {
	read := func(raw json.RawMessage) (string, bool) {
		text, _ := wire.String(raw)
		return text, strings.TrimSpace(text) != ""
	}
	return bind(to, name, Schema{Type: "string", Description: help}, "a string that is not blank", read).Required()
}

// ID is a name for something. A number will do.
func ID(to *string, name, help string) Arg {
	return bind(to, name, Schema{Type: "string", Description: help}, "a string that is not blank", id)
}

// Number is one from least to most.
func Number(to **float64, name string, least, most float64, help string) Arg {
	s := Schema{Type: "number", Description: help, Minimum: &least, Maximum: &most}
	rule := fmt.Sprintf("a number from %v to %v", least, most)
	return bind(to, name, s, rule, func(raw json.RawMessage) (*float64, bool) {
		n, err := strconv.ParseFloat(unquoted(raw), 64)
		return &n, err == nil && least <= n && n <= most
	})
}

// Count is a whole number from least to most.
func Count(to **int, name string, least, most float64, help string) Arg {
	s := Schema{Type: "integer", Description: help, Minimum: &least, Maximum: &most}
	rule := fmt.Sprintf("a whole number from %.0f to %.0f", least, most)
	return bind(to, name, s, rule, func(raw json.RawMessage) (*int, bool) {
		n, ok := integer(raw)
		count := int(n)
		return &count, ok && least <= float64(n) && float64(n) <= most
	})
}

// Integer is any whole number of 64 bits.
func Integer(to **int64, name, help string) Arg {
	s := Schema{Type: "integer", Description: help}
	return bind(to, name, s, "a whole number that fits in 64 bits", func(raw json.RawMessage) (*int64, bool) {
		n, ok := integer(raw)
		return &n, ok
	})
}

// Or returns the value of a Count, or fallback if it was not given.
func Or(given *int, fallback int) int {
	if given == nil {
		return fallback
	}
	return *given
}

// Choice is one of choices, in any letter case.
func Choice(to *string, name string, choices []string, help string) Arg {
	s := Schema{Type: "string", Description: help, Enum: choices}
	return bind(to, name, s, "one of "+strings.Join(choices, ", "), func(raw json.RawMessage) (string, bool) {
		choice := strings.ToLower(unquoted(raw))
		return choice, slices.Contains(choices, choice)
	})
}

// Bool is true or false.
func Bool(to *bool, name, help string) Arg {
	s := Schema{Type: "boolean", Description: help}
	return bind(to, name, s, "true or false", func(raw json.RawMessage) (bool, bool) {
		text := strings.ToLower(unquoted(raw))
		return text == "true", text == "true" || text == "false"
	})
}

// JSON is any JSON object. It is declared as a string, because some clients'
// models refuse an object whose members are not listed.
func JSON(to *string, name, help string) Arg {
	s := Schema{Type: "string", Description: help}
	return bind(to, name, s, `a JSON object, such as {"type":"object"}`, func(raw json.RawMessage) (string, bool) {
		_, ok := Object(raw)
		return unquoted(raw), ok
	})
}

// Texts is a list of strings. Once given it is not nil, even if it is empty.
func Texts(to *[]string, name, help string) Arg { return list(to, name, wire.String, help) }

// IDs is a list of what ID takes.
func IDs(to *[]string, name, help string) Arg { return list(to, name, id, help) }

// Names is IDs, but one string with commas is a list too.
func Names(to *[]string, name, help string) Arg {
	a := IDs(to, name, help)
	setList := a.set
	a.set = func(raw json.RawMessage) error {
		if given := items(raw); len(given) == 1 && given[0][0] == '"' {
			raw = wire.Encode(strings.Split(unquoted(given[0]), ","))
		}
		return setList(raw)
	}
	return a
}

func list(to *[]string, name string, read func(json.RawMessage) (string, bool), help string) Arg {
	s := Schema{Type: "array", Description: help, Items: &Schema{Type: "string"}}
	return bind(to, name, s, "a list of strings", func(raw json.RawMessage) ([]string, bool) {
		texts := []string{}
		for _, item := range items(raw) {
			text, ok := read(item)
			if !ok {
				return nil, false
			}
			texts = append(texts, text)
		}
		return texts, true
	})
}

// Objects is a list of up to most items, each of which Object can open.
func Objects(to *[]json.RawMessage, name string, item Schema, most int) Arg {
	rule := fmt.Sprintf("a list of 1 to %d %s", most, name)
	return bind(to, name, Schema{Type: "array", Items: &item}, rule, func(raw json.RawMessage) ([]json.RawMessage, bool) {
		all := items(raw)
		return all, 1 <= len(all) && len(all) <= most
	})
}

// Misplaced is another tool's argument. Like any unknown one it is ignored, but the caller also gets this note.
func Misplaced(name, note string) Arg { return Arg{Name: name, unlisted: true, note: note} }

// Refused is another tool's argument, without which the result would not be what the caller expects.
func Refused(name, why string) Arg {
	return Arg{Name: name, unlisted: true, set: func(json.RawMessage) error { return errors.New(why) }}
}

// Object opens a JSON object, or a string that holds one.
func Object(raw json.RawMessage) (wire.Object, bool) {
	return wire.Decode[wire.Object]([]byte(unquoted(raw)))
}

func unquoted(raw json.RawMessage) string { return strings.TrimSpace(wire.Text(raw)) }

func integer(raw json.RawMessage) (int64, bool) {
	text := unquoted(raw)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 // Past that, a float has lost digits.
}

func id(raw json.RawMessage) (string, bool) {
	if raw[0] == '"' {
		return unquoted(raw), unquoted(raw) != ""
	}
	if n, whole := integer(raw); whole {
		return strconv.FormatInt(n, 10), true
	}
	_, isNumber := wire.Decode[float64](raw)
	return string(raw), isNumber
}

func items(raw json.RawMessage) []json.RawMessage {
	if list, ok := wire.Decode[[]json.RawMessage]([]byte(unquoted(raw))); ok {
		return list
	}
	return []json.RawMessage{raw}
}
