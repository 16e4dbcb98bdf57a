package records

// The kinds of record that are made of lines.

import (
	"iter"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/fence"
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

// blocks groups lines into paragraphs, but never ends one inside a code block.
func (s *Files) blocks(lines iter.Seq[Record]) iter.Seq[Record] {
	open := ""
	return group(lines, func(line Record, afterBlank bool) bool {
		outside := open == ""
		open = fence.After(open, s.Text(line))
		return afterBlank && outside
	})
}

// declaration is the kind of record that code has by default.
const declaration = "declaration"

// declarations groups lines of code.
func (s *Files) declarations(lines iter.Seq[Record]) iter.Seq[Record] {
	return group(lines, func(line Record, afterBlank bool) bool { return afterBlank && StartsDeclaration(s.Text(line)) })
}

// StartsDeclaration reports whether a line of code that follows a blank one starts a declaration:
// it is not indented, and closes no bracket. The line must not be blank itself.
func StartsDeclaration(line string) bool { return strings.IndexByte(" \t)]}", line[0]) < 0 }
