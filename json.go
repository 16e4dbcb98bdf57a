package main

// A few helpers round encoding/json, which does all the parsing.

import (
	"bytes"
	"encoding/json"
)

const blanks = " \t\r\n"

// An object is a JSON object whose members are not yet decoded. Unlike a
// struct, it matches names exactly and keeps big integers whole.
type object map[string]json.RawMessage

// A tree is an object with the objects inside it already opened. The zero tree
// stands for any other value.
type tree struct {
	members  object
	children map[string]tree
}

// openTree reads data, and opens its objects down to the given depth, in one
// pass. Decoding level by level would scan a long prompt twice at each. The
// members point into data.
func openTree(data []byte, depth int) (t tree, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	rest := func() []byte { return bytes.TrimLeft(data[decoder.InputOffset():], ":"+blanks) }
	var open func(depth int) (tree, json.RawMessage, error)
	open = func(depth int) (t tree, raw json.RawMessage, err error) {
		start := rest()
		isObject := depth > 0 && bytes.HasPrefix(start, []byte("{"))
		if isObject {
			t = tree{object{}, map[string]tree{}}
			_, err = decoder.Token()
		} else {
			err = decoder.Decode(new(skipped))
		}
		for isObject && err == nil {
			var token json.Token
			token, err = decoder.Token()
			name, isName := token.(string)
			if !isName { // The closing brace, or an error.
				break
			}
			t.children[name], t.members[name], err = open(depth - 1)
		}
		return t, start[:max(0, len(start)-len(data[decoder.InputOffset():]))], err
	}
	t, _, err := open(depth)
	return t, err == nil && len(bytes.Trim(data[decoder.InputOffset():], blanks)) == 0
}

// skipped is any JSON value, checked but not stored.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// decode reads raw as a T. Absent and null are not a T.
func decode[T any](raw json.RawMessage) (value T, ok bool) {
	ok = !absent(raw) && json.Unmarshal(raw, &value) == nil
	return value, ok
}

func absent(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null"
}

// encode returns value as one line of JSON, with <, > and & left as they are.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Only our own types and JSON that has been parsed come here.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
