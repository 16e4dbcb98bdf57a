package check

import (
	"fmt"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/secret"
)

// The check of a patch, whose worker copies some code with a change made. Any change
// may be wanted, so it looks only for the accidents that copying is prone to.

// maxLost is how many lines shorter a place may become.
const maxLost = 2

// CheckCopy says what has gone wrong in the copy of some code that starts at a line of its file, or returns "".
func CheckCopy(oldText, newText string, line int) string {
	if newText == "" {
		return "all of it is deleted"
	}
	for _, e := range diff.Lines(trimmedLines(oldText), trimmedLines(newText)) {
		if e.Lost() > maxLost {
			return fmt.Sprintf("%d lines fewer from line %d", e.Lost(), line+e.Start)
		}
	}
	for _, mark := range secret.Marks(oldText) {
		if !strings.Contains(newText, mark) {
			return "a credential is deleted: " + mark
		}
	}
	oldCode, _ := splitComments(oldText)
	newCode, _ := splitComments(newText)
	switch {
	case len(oldCode) > maxLost && len(newCode) >= 2*len(oldCode) && strings.Contains(newText, oldText):
		return "it has the old version beside the new"
	case gainsElision(oldText, newText):
		return "an ellipsis stands for some of its lines"
	case balanceOf(oldText, "{", "}") != balanceOf(newText, "{", "}"):
		return "its braces no longer pair"
	case countIndented(oldText) > maxLost && countIndented(newText) == 0:
		return "its indentation is lost"
	case countDeclarations(newText) < countDeclarations(oldText):
		return "a declaration is lost, or has become part of another"
	case line > 1 && hasFileHead(newText) && !hasFileHead(oldText):
		return "it has gained the head of a file, such as an import"
	}
	return ""
}

func trimmedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func balanceOf(text, opening, closing string) int {
	return strings.Count(text, opening) - strings.Count(text, closing)
}

func countIndented(text string) int { return strings.Count(text, "\n ") + strings.Count(text, "\n\t") }

// countDeclarations counts the declarations after the first.
func countDeclarations(text string) (count int) {
	afterBlank := false
	for line := range strings.Lines(strings.TrimSpace(text)) {
		isBlank := strings.TrimSpace(line) == ""
		if afterBlank && !isBlank && StartsDeclaration(line) {
			count++
		}
		afterBlank = isBlank
	}
	return count
}

func hasFileHead(text string) bool {
	return strings.Contains("\n"+text, "\npackage ") || strings.Contains("\n"+text, "\nimport ")
}

// StartsDeclaration reports whether a line of code that follows a blank one starts a declaration:
// it is not indented, and closes no bracket. The line must not be blank itself.
func StartsDeclaration(line string) bool { return strings.IndexByte(" \t)]}", line[0]) < 0 }
