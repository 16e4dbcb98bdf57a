package records

// The items of a JSON array, as records.

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const notJSONNote = "Each line was taken for a record in %s, which has no array of records. " +
	"If that is wrong, give record."

// items returns the items of a file's array, or of some lines of it.
func (s parser) items(i int) iter.Seq[Record] {
	source := s.Sources[i]
	text := source.Text
	at, found := s.findItems(source)
	if !found {
		s.note(notJSONNote, source.Name)
		return source.lines(i)
	}
	return func(yield func(Record) bool) {
		r := Record{Source: int32(i), Line: int32(max(source.First, 1))}
		for {
			rest := strings.TrimLeft(text[at:], ", \t\r\n")
			if rest == "" || rest[0] == ']' {
				return
			}
			start := len(text) - len(rest)
			if r.End > 0 && !strings.Contains(text[r.End:start], "\n") { // Its line would not say which is meant.
				s.problems.Add("files: in “%s”, items share a line; put each on a line of its own, as jq . does", source.Name)
				return
			}
			var item json.RawMessage
			if json.NewDecoder(strings.NewReader(rest)).Decode(&item) != nil {
				s.problems.Add("files: a range of “%s” cuts through an item; give the lines of whole items", source.Name)
				return
			}
			r.Line += int32(strings.Count(text[r.Start:start], "\n"))
			at = start + len(item)
			r.Start = int32(start)
			r.End = int32(at)
			if !yield(r) {
				return
			}
		}
	}
}

// findItems returns where in a source's text its items start, and whether it has any.
func (s parser) findItems(source Source) (offset int, found bool) {
	top := cmp.Or(source.Top, source.Text)
	value := strings.TrimLeft(top, " \t\r\n")
	lead := top[:len(top)-len(value)]
	isArray := strings.HasPrefix(value, "[")
	switch {
	case source.First > 1+strings.Count(lead, "\n"): // A range that starts inside the file's value.
		return 0, isArray || strings.HasPrefix(strings.TrimSpace(source.Text), "{")
	case source.First > 0:
		return strings.IndexByte(source.Text, '[') + 1, isArray
	}
	data := []byte(value)
	if !json.Valid(data) {
		s.checkJSONLines(source)
		return 0, false
	}
	if isArray {
		return len(lead) + 1, true
	}

	// An API's reply wraps its records, as in {"data":[…]}.
	const maxDepth = 3
	arrays := findArrays(wire.Element{Value: data, Offset: len(lead)}, maxDepth)
	var names []string
	for _, array := range arrays {
		names = append(names, array.Name)
	}
	if len(arrays) > 1 {
		const text = "files: “%s” has several arrays of objects (%s); give the range of lines with the items of one"
		s.problems.Add(text, source.Name, fault.JoinFirst(names, 5))
	}
	if arrays == nil {
		return 0, false
	}
	return arrays[0].Offset + 1, true
}

// checkJSONLines refuses a file that is not one JSON value, unless each of its lines is one.
// Counting the lines of a broken array would pass for counting its items.
func (s parser) checkJSONLines(source Source) {
	for line := range source.lines(0) {
		if json.Valid([]byte(source.Text[line.Start:line.End])) {
			continue
		}
		var syntax *json.SyntaxError
		errors.As(json.Unmarshal([]byte(source.Text), new(json.RawMessage)), &syntax)
		number := 1 + strings.Count(source.Text[:syntax.Offset], "\n")
		const text = `files: “%s” is not valid JSON near line %d (%v); fix it, or give record "^" to judge each line`
		s.problems.Add(text, source.Name, number, syntax)
		return
	}
}

// findArrays returns the members of an object, down to depth, that are arrays of objects.
func findArrays(object wire.Element, depth int) (arrays []wire.Element) {
	for member := range wire.Elements(object.Value) {
		member.Offset += object.Offset
		if member.Value[0] == '{' && depth > 1 {
			arrays = append(arrays, findArrays(member, depth-1)...)
		}
		for first := range wire.Elements(member.Value) {
			if member.Value[0] == '[' && first.Value[0] == '{' {
				arrays = append(arrays, member)
			}
			break
		}
	}
	return arrays
}
