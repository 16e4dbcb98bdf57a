package work

// Code fences, which keep one text apart from another in a prompt.

import (
	"strings"

	"thinking-agent-mcp/internal/files"
)

// block sets text under a heading, in a fence that nothing in it can close.
// It returns parts of a message, so that the text is not copied.
func block(heading, text string) []string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return []string{heading + ":\n" + fence + "\n", strings.TrimSuffix(text, "\n"), "\n" + fence + "\n\n"}
}

// Unfence returns what is inside text, if that is one fenced block, and otherwise text.
func Unfence(text string) string {
	opening, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fence := files.FenceAfter("", opening)
	if fence == "" {
		return text
	}
	end := 0
	for line := range strings.Lines(rest) {
		if files.FenceAfter(fence, line) == "" {
			if end+len(line) == len(rest) {
				return rest[:end]
			}
			break
		}
		end += len(line)
	}
	return text
}

// inFence reports whether text ends inside a code block.
func inFence(text string) bool {
	fence := ""
	for line := range strings.Lines(text) {
		fence = files.FenceAfter(fence, line)
	}
	return fence != ""
}
