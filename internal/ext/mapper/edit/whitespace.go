package edit

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/textfile"
)

// Putting back the white space that models lose when they copy a text.

// bareLines splits a text into lines without their endings.
func bareLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// withLineEndings returns the new version of old, a part of a file, with the line endings that old has.
// Models write LF whatever they are shown. Where old has both kinds, each line gets that of the one it stands for.
func withLineEndings(text, old, file string) string {
	usual := cmp.Or(textfile.LineEnding(old), textfile.LineEnding(file), "\n")
	lines := bareLines(text)
	if crlfs := strings.Count(old, "\r\n"); crlfs == 0 || crlfs == strings.Count(old, "\n") {
		return strings.Join(lines, usual)
	}
	var endings []string
	for line := range strings.Lines(old) {
		endings = append(endings, cmp.Or(textfile.LineEnding(line), usual))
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

// withIndentation returns the new version of old, with its indentation mended in whichever way leaves most lines as
// they were. Models drop that of the first line, or that which all lines share, and write spaces for tabs.
func withIndentation(lines, old []string) []string {
	candidates := [][]string{lines}
	if textfile.Indentation(lines[0]) == "" {
		candidates[0] = slices.Concat([]string{textfile.Indentation(old[0]) + lines[0]}, lines[1:])
	}
	shared := textfile.Indentation(old[0])
	for _, line := range old {
		if own := textfile.Indentation(line); len(own) < len(shared) && own != line {
			shared = own
		}
	}
	for _, tab := range []string{"\t", "    ", "  ", "        "} {
		for _, lead := range slices.Compact([]string{"", shared}) {
			candidates = append(candidates, reindent(lines, lead, tab))
		}
	}
	stays := map[string]bool{}
	for _, line := range old {
		stays[strings.TrimRightFunc(line, unicode.IsSpace)] = true
	}
	changed := func(lines []string) (n int) {
		for _, line := range lines {
			if !stays[strings.TrimRightFunc(line, unicode.IsSpace)] {
				n++
			}
		}
		return n
	}
	return slices.MinFunc(candidates, func(a, b []string) int { return changed(a) - changed(b) })
}

// reindent puts lead before each line that is not blank, and a tab for each copy of tab in its indentation.
func reindent(lines []string, lead, tab string) (mended []string) {
	for _, line := range lines {
		if own := textfile.Indentation(line); own != line {
			line = lead + strings.ReplaceAll(own, tab, "\t") + line[len(own):]
		}
		mended = append(mended, line)
	}
	return mended
}

// withTrailingSpace returns the new version of old, in which each line that has lost only the white space at its end
// has that back. Models drop it, and it may be a part of a string.
func withTrailingSpace(lines, old []string) (mended []string) {
	trimmed := func(lines []string) (all []string) {
		for _, line := range lines {
			all = append(all, strings.TrimRightFunc(line, unicode.IsSpace))
		}
		return all
	}
	copied := 0
	for _, e := range diff.Lines(trimmed(old), trimmed(lines)) {
		mended = append(mended, old[copied:e.Start]...)
		mended = append(mended, lines[len(mended):len(mended)+len(e.New)]...)
		copied = e.End
	}
	return append(mended, old[copied:]...)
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
