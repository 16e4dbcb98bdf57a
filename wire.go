package main

// Lines and JSON: what the client's wire and the provider's have in common.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

const mib = 1 << 20

var errLineTooLong = errors.New("line too long")

// A lineReader reads lines of up to limit bytes. Unlike a bufio.Scanner, it
// can carry on after a longer one.
type lineReader struct {
	in       *bufio.Reader
	limit    int
	skipping bool // The rest of a refused line is still to come.
}

// next returns a line without its BOM or line ending, valid until the next
// call. It returns errLineTooLong as soon as the limit is passed.
func (r *lineReader) next() ([]byte, error) {
	var parts [][]byte
	size := 0
	for {
		part, err := r.in.ReadSlice('\n')
		more := err == bufio.ErrBufferFull
		if err != nil && !more && (err != io.EOF || size+len(part) == 0) {
			return nil, err
		}
		if r.skipping {
			r.skipping = more
			continue
		}
		if size+len(bytes.TrimRight(part, "\r\n")) > r.limit || size > r.limit+len("\r") {
			r.skipping = more
			return nil, errLineTooLong
		}
		if more {
			parts, size = append(parts, bytes.Clone(part)), size+len(part)
			continue
		}
		if parts != nil {
			part = bytes.Join(append(parts, part), nil)
		}
		return bytes.TrimPrefix(bytes.TrimRight(part, "\r\n"), []byte(bom)), nil
	}
}

// An object is a JSON object whose members are not yet decoded. Unlike a
// struct, it matches names exactly and keeps big integers whole.
type object map[string]json.RawMessage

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
