package mapper

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/ext/diff"
	"thinking-agent-mcp/internal/ext/records"
)

// Putting back the white space that models lose when they copy a text.

func indentationOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

// bareLines splits a text into lines without their endings.
func bareLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// withLineEndings returns the new version of old, a part of a file, with the line endings that old has.
// Models write LF whatever they are shown. Where old has both kinds, each line gets that of the one it stands for.
func withLineEndings(text, old, file string) string {
	usual := cmp.Or(records.LineEnding(old), records.LineEnding(file), "\n")
	lines := bareLines(text)
	if crlfs := strings.Count(old, "\r\n"); crlfs == 0 || crlfs == strings.Count(old, "\n") {
		return strings.Join(lines, usual)
	}
	var endings []string
	for line := range strings.Lines(old) {
		endings = append(endings, cmp.Or(records.LineEnding(line), usual))
	}
	for _, e := range slices.Backward(diff.Lines(bareLines(old), lines)) {
		replaced := make([]string, len(e.New))
		for i := range replaced {
			replaced[i] = endings[max(min(e.Start+i, e.End-1), 0)]
		}
		endings = slices.Replace(endings, e.Start, e.End, replaced...)
	}
	for i := range len(lines) - 1 {
		lines[i] += endings[i]
	}
	return strings.Join(lines, "")
}

// withIndentation returns the new version of old, with the indentation
// that a model has dropped from its first line, or from all its lines.
func withIndentation(text, old string) string {
	indentation := indentationOf(old)
	if indentation == "" || indentationOf(text) != "" {
		return text
	}
	firstLine := indentation + text
	var allLines strings.Builder
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			allLines.WriteString(indentation)
		}
		allLines.WriteString(line)
	}
	changed := func(text string) (lines int) {
		for _, e := range diff.Lines(bareLines(old), bareLines(text)) {
			lines += e.End - e.Start
		}
		return lines
	}
	if changed(allLines.String()) < changed(firstLine) {
		return allLines.String()
	}
	return firstLine
}

// trimBlankLines returns text without the blank lines at either end, and without its last line's ending.
func trimBlankLines(text string) string {
	start := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	text = text[strings.LastIndexByte(text[:start], '\n')+1:]
	end := len(strings.TrimRightFunc(text, unicode.IsSpace))
	if end == 0 {
		return ""
	}
	after, _, _ := strings.Cut(text[end:], "\n")
	return text[:end] + strings.TrimSuffix(after, "\r")
}
