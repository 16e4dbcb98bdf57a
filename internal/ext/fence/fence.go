// Package fence handles Markdown's code fences, which keep one text apart from
// another in a prompt, and which models put around their answers.
package fence

import "strings"

// Block sets text under a heading, in a fence that nothing in it can close.
// It returns parts of a message, so that the text is not copied.
func Block(heading, text string) []string {
	longest := 2
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return []string{heading + ":\n" + fence + "\n", strings.TrimSuffix(text, "\n"), "\n" + fence + "\n\n"}
}

// After returns the fence that is open after line, given the one that was open before it.
func After(open, line string) string {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	language := strings.TrimLeft(line, line[:1])
	fence := strings.TrimSuffix(line, language)
	switch {
	case open == "" && !strings.Contains(language, "`"):
		return fence
	case language == "" && strings.HasPrefix(fence, open):
		return ""
	}
	return open
}

// Strip returns what is inside text, if that is one fenced block, and otherwise text.
func Strip(text string) string {
	inside, outside, ok := CutBlock(text)
	if !ok || outside != "" {
		return text
	}
	return inside
}

// Unwrap returns a rewrite of original without the fence that a model has put around it, or either half of one.
// The original may have fences of its own, which a model's fence is often no longer than.
func Unwrap(rewrite, original string) string {
	lines := strings.Split(strings.TrimSpace(rewrite), "\n")
	extra := countFences(rewrite) - countFences(original)
	// A rewrite that starts with a block of its own, and has gained others, is not wrapped.
	isForAll := strings.Contains(lines[0], "````") || strings.Contains(lines[0], "markdown")
	opens := isFence(lines[0]) && (extra <= 2 || isForAll)
	if isFence(original) {
		opens = opens && len(lines) > 1 && isFence(lines[1])
	}
	if opens {
		lines = lines[1:]
		extra--
	}
	last := len(lines) - 1
	closes := last >= 0 && isFence(lines[last]) && strings.Trim(lines[last], "` \t\r") == ""
	if closes && extra%2 != 0 && (opens || extra > 0) {
		lines = lines[:last]
	}
	return strings.Join(lines, "\n")
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }

func countFences(text string) (n int) {
	for line := range strings.Lines(text) {
		if isFence(line) {
			n++
		}
	}
	return n
}

// CutBlock returns what is inside and outside the only fenced block of text. It
// reports false if there is none, more than one, or one that is not closed.
func CutBlock(text string) (inside, outside string, ok bool) {
	var fences []int // Where each fence's line starts and ends.
	open := ""
	offset := 0
	for line := range strings.Lines(text) {
		if next := After(open, line); next != open {
			fences = append(fences, offset, offset+len(line))
			open = next
		}
		offset += len(line)
	}
	if len(fences) != 4 {
		return "", "", false
	}
	return text[fences[1]:fences[2]], strings.TrimSpace(text[:fences[0]] + text[fences[3]:]), true
}

// IsOpen reports whether text ends inside a code block.
func IsOpen(text string) bool {
	fence := ""
	for line := range strings.Lines(text) {
		fence = After(fence, line)
	}
	return fence != ""
}
