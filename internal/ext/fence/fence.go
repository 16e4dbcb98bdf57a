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

// parse splits a line that starts with a fence into that and the language after it. For any other line, both are "".
func parse(line string) (fence, language string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	language = strings.TrimLeft(line, line[:1])
	if strings.Contains(language, "`") { // It is code within a line.
		return "", ""
	}
	return strings.TrimSuffix(line, language), strings.TrimSpace(language)
}

// After returns the fence that is open after line, given the one that was open before it.
func After(open, line string) string {
	fence, language := parse(line)
	switch {
	case open == "":
		return fence
	case language == "" && strings.HasPrefix(fence, open):
		return ""
	}
	return open
}

// Strip returns what is inside text, if that is one fenced block, and otherwise text.
func Strip(text string) string {
	blocks, outside := Split(text)
	if len(blocks) != 1 || outside != "" {
		return text
	}
	return blocks[0].Text
}

// A Code is one fenced block.
type Code struct {
	Language string // In lower case, or "".
	Text     string
}

// Split returns the fenced blocks of text, and what is outside them. If the last is not closed, there are none.
func Split(text string) (blocks []Code, outside string) {
	var rest strings.Builder
	var start, offset int
	open := ""
	for line := range strings.Lines(text) {
		next := After(open, line)
		switch {
		case open == "" && next == "":
			rest.WriteString(line)
		case open == "":
			_, language := parse(line)
			language, _, _ = strings.Cut(language, " ")
			blocks = append(blocks, Code{Language: strings.ToLower(language)})
			start = offset + len(line)
		case next == "":
			blocks[len(blocks)-1].Text = text[start:offset]
		}
		open = next
		offset += len(line)
	}
	if open != "" {
		return nil, text
	}
	return blocks, strings.TrimSpace(rest.String())
}

// IsOpen reports whether text ends inside a code block.
func IsOpen(text string) bool {
	fence := ""
	for line := range strings.Lines(text) {
		fence = After(fence, line)
	}
	return fence != ""
}
