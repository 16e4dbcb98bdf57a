// Package wire reads and writes what both of the server's peers speak: JSON, a
// line at a time.
package wire

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"unicode/utf8"
)

// An Object is a JSON object whose members are not yet decoded. Unlike a
// struct, it matches names exactly and keeps big integers whole.
type Object map[string]json.RawMessage

// Absent reports whether a member is missing or null.
func Absent(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null"
}

// Decode decodes raw as a T, and reports whether it is one. A missing value or null is not.
func Decode[T any](raw json.RawMessage) (value T, ok bool) {
	ok = !Absent(raw) && json.Unmarshal(raw, &value) == nil
	return value, ok
}

// String decodes raw, which must be valid JSON, and reports whether it is a string.
func String(raw json.RawMessage) (string, bool) {
	if len(raw) < 2 || raw[0] != '"' {
		return "", false
	}
	if inside := raw[1 : len(raw)-1]; bytes.IndexByte(inside, '\\') < 0 && utf8.Valid(inside) {
		return string(inside), true // There is nothing to decode.
	}
	return Decode[string](raw)
}

// Text returns the text of a JSON string, or the source of any other value.
func Text(raw json.RawMessage) string {
	if text, ok := String(raw); ok {
		return text
	}
	return string(raw)
}

// Encode returns value as one line of JSON, with <, > and & left as they are.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Only our own types and JSON that has been parsed come here.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Merge returns one object with the members of all the objects, in order. They must be as Encode returns them.
func Merge(objects ...json.RawMessage) json.RawMessage {
	var members [][]byte
	for _, object := range objects {
		if len(object) > len("{}") && object[0] == '{' {
			members = append(members, object[1:len(object)-1])
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// AppendString appends one JSON string that holds all the parts, which must be
// UTF-8. Unlike Encode, it makes no other copy of them.
func AppendString(out []byte, parts ...string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for _, part := range parts {
		for i := range len(part) {
			switch b := part[i]; {
			case b == '"' || b == '\\':
				out = append(out, '\\', b)
			case b == '\n':
				out = append(out, `\n`...)
			case b < ' ':
				out = append(out, '\\', 'u', '0', '0', hex[b/16], hex[b%16])
			default:
				out = append(out, b)
			}
		}
	}
	return append(out, '"')
}

// An Element is a member of an object, or an item of an array.
type Element struct {
	Name   string // Empty for an item.
	Value  json.RawMessage
	Offset int // Of Value, in the object or array.
}

// Elements iterates over an object or array, which must be valid JSON. Unlike
// encoding/json, it neither checks nor copies a long value at each level of nesting.
func Elements(raw json.RawMessage) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		if len(raw) == 0 || raw[0] != '{' && raw[0] != '[' {
			return
		}
		var name string
		depth := 0
		start := 1 // Of the current name or value.
		for i := 1; i < len(raw); i++ {
			switch b := raw[i]; {
			case b == '"':
				for i++; raw[i] != '"'; i++ {
					if raw[i] == '\\' {
						i++
					}
				}
			case b == '{' || b == '[':
				depth++
			case depth > 0 && (b == '}' || b == ']'):
				depth--
			case depth == 0 && b == ':':
				name, _ = String(bytes.TrimSpace(raw[start:i]))
				start = i + 1
			case depth == 0 && (b == ',' || b == '}' || b == ']'):
				value := bytes.TrimLeft(raw[start:i], " \t\r\n")
				if len(value) > 0 && !yield(Element{name, bytes.TrimSpace(value), i - len(value)}) {
					return
				}
				start = i + 1
			}
		}
	}
}

// Members returns the members of raw, which must be valid JSON, or nil if it is not an object.
func Members(raw json.RawMessage) Object {
	if len(raw) == 0 || raw[0] != '{' {
		return nil
	}
	members := Object{}
	for member := range Elements(raw) {
		members[member.Name] = member.Value
	}
	return members
}
