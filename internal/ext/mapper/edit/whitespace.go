package edit

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/textfile"
)

// Putting back the white space that models lose when they copy a text. Only what the reply itself
// shows to be lost is put back, since a right reply may change white space too.

const blanks = " \t"

// bareLines splits a text into lines without their endings.
func bareLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// trimBlankLines returns text without the blank lines at either end, and without its last line's ending.
func trimBlankLines(text string) string {
	start := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	text = text[strings.LastIndexByte(text[:start], '\n')+1:]
	end := len(strings.TrimRightFunc(text, unicode.IsSpace))
	if end == 0 {
		return ""
	}
	return text[:end] + csv.FirstLine(text[end:])
}

var withoutSpace = strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace

func hasTab(line string) bool { return strings.Contains(line, "\t") }

func endsInSpace(line string) bool { return strings.TrimRight(line, blanks) != line }

// mend returns the new version of some old lines, with the white space that it has lost. It changes lines.
func mend(lines, old []string) []string {
	lostTabs := slices.ContainsFunc(old, hasTab) && !slices.ContainsFunc(lines, hasTab)
	if lostTabs {
		restoreTabs(lines, old)
	}
	restoreIndentation(lines, old)
	if lostTabs || slices.ContainsFunc(old, endsInSpace) {
		restoreSpace(lines, old, lostTabs)
	}
	return lines
}

// linesWithout marks the old lines that lack a prefix. A reply that has such a line has copied it as it was.
func linesWithout(prefix string, lines []string) map[string]bool {
	found := map[string]bool{}
	for _, line := range lines {
		found[line] = !strings.HasPrefix(line, prefix)
	}
	return found
}

// restoreTabs indents lines with tabs again. The first step in the indentation of either text shows how wide a tab was.
func restoreTabs(lines, old []string) {
	isCopy := linesWithout("\t", old)
	tabs := firstStep(old, "\t", nil)
	spaces := firstStep(lines, "  ", isCopy)
	if tabs == 0 || spaces/tabs < 1 {
		return
	}
	tab := strings.Repeat("  ", spaces/tabs)
	for i, line := range lines {
		if own := textfile.Indentation(line); !isCopy[line] {
			lines[i] = strings.ReplaceAll(own, tab, "\t") + line[len(own):]
		}
	}
}

// firstStep returns by how many units the indentation of some lines first changes or, if it never does, how deep it is.
func firstStep(lines []string, unit string, skip map[string]bool) int {
	depth := func(line string) int { return strings.Count(textfile.Indentation(line), unit) }
	first := depth(lines[0])
	for _, line := range lines {
		if strings.TrimSpace(line) != "" && !skip[line] && depth(line) != first {
			return depth(line) - first
		}
	}
	return first
}

// restoreIndentation puts back what the first line has lost of its indentation, and what all have lost with it.
func restoreIndentation(lines, old []string) {
	lost, isShorter := strings.CutSuffix(textfile.Indentation(old[0]), textfile.Indentation(lines[0]))
	isFlush := func(line string) bool { return line != "" && textfile.Indentation(line) == "" }
	if !isShorter || lost == "" || !slices.ContainsFunc(lines, isFlush) {
		return
	}
	if isFlush(lines[0]) && secondKeepsItsPlace(lines, old) {
		lines[0] = lost + lines[0]
		return
	}
	isCopy := linesWithout(lost, old) // Such as the lines of a long string.
	for i, line := range lines {
		if line != "" && !isCopy[line] {
			lines[i] = lost + line
		}
	}
}

// secondKeepsItsPlace reports whether a reply's second line is as deep as it was, so that only the first was trimmed.
// The reply may have dropped the lines above a declaration, or put a new one there.
func secondKeepsItsPlace(lines, old []string) bool {
	hasPreface := check.IsPreface(lines[0])
	for !hasPreface && len(old) > 1 && check.IsPreface(old[0]) {
		old = old[1:]
	}
	second := secondLine(lines)
	oldSecond := secondLine(old)
	if strings.TrimSpace(second) == strings.TrimSpace(old[0]) || hasPreface && !check.IsPreface(old[0]) {
		oldSecond = old[0]
	}
	return oldSecond != "" && strings.HasPrefix(second, textfile.Indentation(oldSecond))
}

// secondLine returns the first line after the first that is not blank, or "".
func secondLine(lines []string) string {
	for _, line := range lines[1:] {
		if strings.TrimSpace(line) != "" {
			return line
		}
	}
	return ""
}

// restoreSpace gives each line the white space that was at its end and, if tabs were lost, those inside it.
// A line that has changed gets it only if the reply has none anywhere, as that is how models lose it.
func restoreSpace(lines, old []string, lostTabs bool) {
	lostEnds := !slices.ContainsFunc(lines, endsInSpace)
	squeezed := func(lines []string) (all []string) {
		for _, line := range lines {
			all = append(all, withoutSpace(line))
		}
		return all
	}
	for before, after := range diff.Pairs(squeezed(old), squeezed(lines)) {
		oldLine := old[before]
		line := lines[after]
		isSame := withoutSpace(line) == withoutSpace(oldLine)
		if words := strings.Trim(oldLine, blanks); isSame && lostTabs && hasTab(words) {
			line = textfile.Indentation(line) + words
		}
		if (isSame || lostEnds && line != "" && strings.TrimSpace(oldLine) != "") && !endsInSpace(line) {
			line += oldLine[len(strings.TrimRight(oldLine, blanks)):]
		}
		lines[after] = line
	}
}

// withLineEndings joins the new lines of old, a part of a file, with the line endings that old has.
// Models write LF whatever they are shown. Where old has both kinds, each line gets that of the one it stands for.
func withLineEndings(lines []string, old, file string) string {
	usual := cmp.Or(textfile.LineEnding(old), textfile.LineEnding(file), "\n")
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
