// Package wire reads and writes what both of the server's peers speak: JSON, a
// line at a time.
package wire

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// An Object is a JSON object whose members are not yet decoded. Unlike a
// struct, it matches names exactly and keeps big integers whole.
type Object map[string]json.RawMessage

// Absent reports whether a member is missing or null.
func Absent(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null"
}

// Decode reads raw as a T. What is absent is not a T.
func Decode[T any](raw json.RawMessage) (value T, ok bool) {
	ok = !Absent(raw) && json.Unmarshal(raw, &value) == nil
	return value, ok
}

// String reads a value, which has been parsed before, as a string.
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

// Ordered is a JSON object whose members keep their order, as those of a map do not.
type Ordered[T any] []Member[T]

// A Member is one name and value of an Ordered.
type Member[T any] struct {
	Name  string
	Value T
}

// MarshalJSON writes the members in their order.
func (all Ordered[T]) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, m := range all {
		if i > 0 {
			out = append(out, ',')
		}
		out = AppendString(out, m.Name)
		out = append(out, ':')
		out = append(out, Encode(m.Value)...)
	}
	return append(out, '}'), nil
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

// Members opens an object that has been parsed before, or returns nil for any
// other value. It gives what Decode gives, but a message has three levels, and
// Decode would check and copy a long prompt again at each of them.
func Members(raw json.RawMessage) Object {
	if len(raw) == 0 || raw[0] != '{' {
		return nil
	}
	members := Object{}
	var name string
	depth := 0
	from := 1 // Where the present name or value began.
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
			name, _ = String(bytes.TrimSpace(raw[from:i]))
			from = i + 1
		case depth == 0 && (b == ',' || b == '}'):
			if value := bytes.TrimSpace(raw[from:i]); len(value) > 0 {
				members[name] = value
			}
			from = i + 1
		}
	}
	return members
}
