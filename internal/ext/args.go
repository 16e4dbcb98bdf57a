package ext

// The kinds of argument that only the extension has.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/wire"
)

// boolArg declares true or false.
func boolArg(to *bool, name, help string) args.Arg {
	s := args.Schema{Type: "boolean", Description: help}
	return args.New(to, name, s, "true or false", func(raw json.RawMessage) (bool, bool) {
		text := strings.ToLower(args.Unquote(raw))
		return text == "true", text == "true" || text == "false"
	})
}

// enumArg declares one of choices, in any letter case.
func enumArg(to *string, name string, choices []string, help string) args.Arg {
	s := args.Schema{Type: "string", Description: help, Enum: choices}
	return args.New(to, name, s, "one of "+strings.Join(choices, ", "), func(raw json.RawMessage) (string, bool) {
		choice := strings.ToLower(args.Unquote(raw))
		return choice, slices.Contains(choices, choice)
	})
}

// jsonArg declares any JSON object. Its schema says string, because some clients'
// models refuse an object whose members are not listed.
func jsonArg(to *string, name, help string) args.Arg {
	s := args.Schema{Type: "string", Description: help}
	return args.New(to, name, s, `a JSON object, such as {"type":"object"}`, func(raw json.RawMessage) (string, bool) {
		_, ok := parseObject(raw)
		return args.Unquote(raw), ok
	})
}

// idArg declares a name for something. A number will do.
func idArg(to *string, name, help string) args.Arg {
	return args.New(to, name, args.Schema{Type: "string", Description: help}, "a string that is not blank", parseID)
}

// namesArg declares a list of names, which may also be one string with commas.
func namesArg(to *[]string, name, help string) args.Arg {
	s := args.Schema{Type: "array", Description: help, Items: &args.Schema{Type: "string"}}
	return args.New(to, name, s, "a list of strings", func(raw json.RawMessage) ([]string, bool) {
		names, ok := args.ParseList(raw, parseID)
		if len(names) == 1 {
			names = csv.SplitNames(names[0])
		}
		return names, ok
	})
}

// listArg declares a list of strings that stays nil if it is empty, since some models fill in every argument.
func listArg(to *[]string, name, help string, parseItem func(json.RawMessage) (string, bool)) args.Arg {
	s := args.Schema{Type: "array", Description: help, Items: &args.Schema{Type: "string"}}
	return args.New(to, name, s, "a list of strings", func(raw json.RawMessage) ([]string, bool) {
		return args.ParseList(raw, parseItem)
	})
}

// refusedArg declares an argument that may only be blank, or an empty list. The rule completes "NAME must be …".
func refusedArg(name, rule string) args.Arg {
	return args.New(new(bool), name, args.Schema{}, rule, func(raw json.RawMessage) (bool, bool) {
		return false, args.Unquote(raw) == "" || len(args.Items(raw)) == 0
	})
}

// objectsArg declares a required list of up to limit items, each of which should be an object.
func objectsArg(to *[]json.RawMessage, name string, item args.Schema, limit int) args.Arg {
	s := args.Schema{Type: "array", Items: &item}
	rule := fmt.Sprintf("a list of 1 to %d %s", limit, name)
	return required(args.New(to, name, s, rule, func(raw json.RawMessage) ([]json.RawMessage, bool) {
		all := args.Items(raw)
		return all, 1 <= len(all) && len(all) <= limit
	}))
}

// parseObject decodes a JSON object, or a string that holds one.
func parseObject(raw json.RawMessage) (wire.Object, bool) {
	return wire.Decode[wire.Object]([]byte(args.Unquote(raw)))
}

func parseID(raw json.RawMessage) (string, bool) {
	if raw[0] == '"' {
		return args.Unquote(raw), args.Unquote(raw) != ""
	}
	if n, whole := args.ParseInt(raw); whole {
		return strconv.FormatInt(n, 10), true
	}
	_, isNumber := wire.Decode[float64](raw)
	return string(raw), isNumber
}

func required(a args.Arg) args.Arg {
	a.Required = true
	return a
}

// listedIf leaves a out of the schema unless listed is true. It is still accepted,
// so that the error can say why it is off.
func listedIf(listed bool, a args.Arg) args.Arg {
	a.Unlisted = !listed
	return a
}

// unbounded keeps bounds that nobody would meet out of the schema, where they cost tokens. They still hold.
func unbounded(a args.Arg) args.Arg {
	a.Schema.Minimum = nil
	a.Schema.Maximum = nil
	return a
}

// terse keeps only the types of arguments that are explained elsewhere. A list
// of tools costs the caller tokens on every turn.
func terse(all args.Set, help string) (short args.Set) {
	for _, a := range all {
		a.Schema = args.Schema{Type: a.Schema.Type, Description: help, Items: a.Schema.Items}
		short = append(short, a)
	}
	return short
}

// pick returns the arguments with these names.
func pick(all args.Set, names ...string) args.Set {
	return slices.DeleteFunc(all, func(a args.Arg) bool { return !slices.Contains(names, a.Name) })
}

// without returns all the arguments but one.
func without(all args.Set, name string) args.Set {
	return slices.DeleteFunc(all, func(a args.Arg) bool { return a.Name == name })
}

// valueOr returns the value of an optional number, or fallback if it was not given.
func valueOr(given *int, fallback int) int {
	if given == nil {
		return fallback
	}
	return *given
}

func ptr[T any](value T) *T { return &value }
