package records

// The kinds of record that are made of lines, and the items of a JSON array.

import (
	"cmp"
	"encoding/json"
	"iter"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
)

// isBlank reports whether text holds no record.
func (s Source) isBlank(text string) bool {
	if s.Table != nil { // Spreadsheets save empty rows as delimiters, and a table from a chat may end with its fence.
		return strings.Trim(text, " \t\r\n\"`"+s.Table.Delimiter) == ""
	}
	return strings.TrimSpace(text) == ""
}

// lines returns those of a source that are not blank.
func (s Source) lines(i int) iter.Seq[Record] {
	return linesOf(s.Text, Record{Source: int32(i), Line: int32(max(s.First, 1))})
}

// linesOf returns the lines of text that are not blank. The text starts where r does.
func linesOf(text string, r Record) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		r := r
		for line := range strings.Lines(text) {
			r.End = r.Start + int32(len(firstLine(line)))
			if strings.TrimSpace(line) != "" && !yield(r) {
				return
			}
			r.Start += int32(len(line))
			r.Line++
		}
	}
}

// group joins lines into records, of which a new one begins wherever starts says.
func group(lines iter.Seq[Record], starts func(line Record, afterBlank bool) bool) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var open Record
		var previous int32 // The number of the line before.
		for line := range lines {
			isStart := starts(line, line.Line > previous+1)
			if isStart && previous > 0 && !yield(open) {
				return
			}
			if isStart || previous == 0 {
				open = line
			}
			open.End = line.End
			previous = line.Line
		}
		if previous > 0 {
			yield(open)
		}
	}
}

// blocks are paragraphs, but a blank line inside a code block ends none.
func (s *Set) blocks(lines iter.Seq[Record]) iter.Seq[Record] {
	open := ""
	return group(lines, func(line Record, afterBlank bool) bool {
		outside := open == ""
		open = fence.After(open, s.Text(line))
		return afterBlank && outside
	})
}

const notJSONRemark = "Each line was taken for a record in %s, which is not valid JSON or not one array. " +
	"If that is wrong, mend the file or give record."

// items returns those of an array, or of some lines of one.
func (s *Set) items(i int, faults *fault.List) iter.Seq[Record] {
	source := s.Sources[i]
	opensArray := strings.HasPrefix(strings.TrimSpace(cmp.Or(source.Top, source.Text)), "[")
	if !opensArray || source.First == 0 && !json.Valid([]byte(source.Text)) {
		s.remark(notJSONRemark, source.Name)
		return source.lines(i)
	}
	text := source.Text
	at := 0
	opening := strings.IndexByte(cmp.Or(source.Top, text), '[')
	if source.First <= 1+strings.Count(cmp.Or(source.Top, text)[:opening], "\n") {
		at = strings.IndexByte(text, '[') + 1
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
				faults.Add("files: in “%s”, items share a line; put each on a line of its own, as jq . does", source.Name)
				return
			}
			var item json.RawMessage
			if json.NewDecoder(strings.NewReader(rest)).Decode(&item) != nil {
				faults.Add("files: a range of “%s” cuts through an item; give the lines of whole items", source.Name)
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
