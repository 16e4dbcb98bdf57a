// Package answer asks a model to end with a label such as "ANSWER:", finds what it concluded, and tells
// which conclusions are the same. Brief answers, votes and the lab all use it.
package answer

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"thinking-agent-mcp/internal/ext/fence"
)

// Request goes at the end of a prompt.
const Request = "Work it out, then end with a line in this form:\nANSWER: " + placeholder

// StepByStepRequest is Request for an answer whose working the caller will not read, and so costs it nothing.
const StepByStepRequest = "Work it out step by step, then end with a line in this form:\nANSWER: " + placeholder

// Without the angle brackets, small models copy the placeholder or skip the line.
const placeholder = "<the final answer alone>"

// UnknownRequest goes before a request, in a prompt that may lack a fact. Without it, a model makes one up.
// Told to use only the given facts, it also refuses to say where a famous writer was born.
const UnknownRequest = "Use the facts given above, and common knowledge. " +
	"If the task needs a figure or a detail of this case that is not given, do not assume one: " +
	"the answer is then " + Unknown + ", followed by what is missing.\n"

// Unknown is the answer that UnknownRequest asks for.
const Unknown = "UNKNOWN"

// A Conclusion is how a model's text ends.
type Conclusion struct {
	Text    string   // All that follows the last label, or "" if there is no label.
	Answer  string   // What a vote counts: the first paragraph of Text, without the marks that wrap it.
	Earlier []string // The other answers that earlier labels had. They may be the parts of one.
}

// Find returns the conclusion of text. If text was cut, its last paragraph does not count, as it may say 12 for 125.
func Find(text string, cut bool) (c Conclusion) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if cut {
		text = text[:max(strings.LastIndex(text, "\n\n"), 0)]
	}
	labels := findLabels(text)
	if labels == nil {
		if !cut {
			c.Answer = unlabelled(text)
		}
		return c
	}
	last := len(labels) - 1
	c.Text = textOf(text, labels, last)
	c.Answer = unwrap(firstParagraph(c.Text))
	seen := map[string]bool{"": true, Key(c.Answer): true}
	for i := range last {
		if labels[i].isHeading && !labels[i+1].isHeading {
			continue // It only leads up to the label below it.
		}
		earlier := unwrap(firstParagraph(textOf(text, labels, i)))
		if key := Key(earlier); !seen[key] {
			seen[key] = true
			c.Earlier = append(c.Earlier, earlier)
		}
	}
	return c
}

// IsUnknown reports whether a text with this conclusion says that a fact is missing.
func (c Conclusion) IsUnknown(text string) bool {
	if c.Text == "" { // Having said so, a model often leaves out the label.
		return strings.Contains(text, Unknown)
	}
	return saysUnknown().MatchString(c.Answer)
}

// saysUnknown matches an answer that has Unknown as a word of its first line, or that starts with it in another form.
var saysUnknown = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^\pL\pN]*|.*[ *])` + Unknown + `\b|^[^\pL\pN]*((?i:unknown)|未知) ?($|[,:(，：（])`)
})

// continuation matches a line that belongs to the paragraph above it, even after a blank line:
// an item of a list, a row of a table, or the start of a block of code or mathematics.
var continuation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^([ \t]|[-*+•] |[*_]*\\(?(\\d+|[a-z])[.)][ *]|\\||```|~~~|\\$\\$|\\\\\\[)")
})

// firstParagraph returns text up to the first remark: prose after a blank line, which no colon has announced.
func firstParagraph(text string) string {
	var openFence, previous string
	var end, offset int
	inFormula := false
	for line := range strings.Lines(text) {
		afterBlank := offset > end
		offset += len(line)
		if strings.TrimSpace(line) == "" {
			continue
		}
		if afterBlank && openFence == "" && !inFormula && !announces(previous) && !continuation().MatchString(line) {
			break
		}
		openFence = fence.After(openFence, line)
		if (strings.Count(line, "$$")+strings.Count(line, `\[`)+strings.Count(line, `\]`))%2 == 1 {
			inFormula = !inFormula
		}
		previous = line
		end = offset
	}
	return text[:end]
}

// announces reports whether a line is a heading or ends in a colon, and so says nothing without the next.
func announces(line string) bool {
	bare := strings.TrimRight(line, "*_ \t\n")
	return strings.HasSuffix(bare, ":") || strings.HasSuffix(bare, "：") || strings.HasPrefix(line, "#")
}

// unlabelled returns the answer of a text without a label: its only word, or the boxes of the last line that has one.
func unlabelled(text string) string {
	if whole := unwrap(text); isOneWord(whole) { // Asked for a number only, a model gives no more.
		return whole
	}
	const box = `\boxed{`
	lastBox := strings.LastIndex(text, box)
	if lastBox < 0 {
		return ""
	}
	lineStart := strings.LastIndexByte(text[:lastBox], '\n') + 1
	var boxes []string
	_, rest, found := strings.Cut(text[lineStart:], box)
	for found {
		end := closingBrace(rest)
		if end < 0 {
			return ""
		}
		boxes = append(boxes, unwrap(rest[:end]))
		_, rest, found = strings.Cut(rest[end:], box)
	}
	return strings.Join(boxes, ", ")
}

// isOneWord reports whether text is one word or number.
func isOneWord(text string) bool {
	const longest = 40 // Bytes. More is a sentence, in a script that has no spaces.
	alphanumeric := func(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) }
	foreign := func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("+-.,/%'_", r) }
	return len(text) <= longest && strings.ContainsFunc(text, alphanumeric) && !strings.ContainsFunc(text, foreign)
}
