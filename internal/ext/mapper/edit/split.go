package edit

// What the records of a text are, if the caller does not say.

import (
	"iter"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/records"
)

// blocks groups lines into paragraphs, but never ends one inside a code block.
func blocks(source records.Source, lines iter.Seq[records.Record]) iter.Seq[records.Record] {
	open := ""
	return records.Group(lines, func(line records.Record, afterBlank bool) bool {
		outside := open == ""
		open = fence.After(open, source.Text[line.Start:line.End])
		return afterBlank && outside
	})
}

// declarations groups lines of code.
func declarations(source records.Source, lines iter.Seq[records.Record]) iter.Seq[records.Record] {
	return records.Group(lines, func(line records.Record, afterBlank bool) bool {
		return afterBlank && check.StartsDeclaration(source.Text[line.Start:line.End])
	})
}
