package records

// The kinds of record that are made of lines.

import (
	"iter"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
)

// isBlank reports whether text holds no record.
func (s Source) isBlank(text string) bool {
	if s.Table != nil {
		return csv.IsBlankRow(text, s.Table.Delimiter)
	}
	return strings.TrimSpace(text) == ""
}

// lines returns the lines of a source that are not blank.
func (s Source) lines(i int) iter.Seq[Record] {
	return linesOf(s.Text, Record{Source: int32(i), Line: int32(max(s.First, 1))})
}

// linesOf returns the lines of text that are not blank. The text starts where r does.
func linesOf(text string, r Record) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		r := r
		for line := range strings.Lines(text) {
			r.End = r.Start + int32(len(csv.FirstLine(line)))
			if strings.TrimSpace(line) != "" && !yield(r) {
				return
			}
			r.Start += int32(len(line))
			r.Line++
		}
	}
}

// Group joins lines into records, of which a new one begins wherever starts says.
func Group(lines iter.Seq[Record], starts func(line Record, afterBlank bool) bool) iter.Seq[Record] {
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
