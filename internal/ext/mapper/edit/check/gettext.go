package check

import (
	"regexp"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/fault"
)

// gettext's files of messages and their translations.

// A poField is a keyword, such as msgid or msgstr[1], and the strings after it, joined.
type poField struct{ keyword, text string }

func (f poField) isTranslation() bool { return strings.HasPrefix(f.keyword, "msgstr") }

var poLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(msgctxt|msgid|msgid_plural|msgstr|msgstr\[\d+\])?\s*"((?:[^"\\]|\\[^ ])*)"$`)
})

// parsePO returns the fields of some entries, and the lines that are neither a part of one nor a comment.
func parsePO(text string) (fields []poField, broken []string) {
	for _, line := range filledLines(text) {
		match := poLine().FindStringSubmatch(line)
		switch {
		case line[0] == '#':
		case match == nil:
			broken = append(broken, line)
		case match[1] != "" || fields == nil:
			fields = append(fields, poField{match[1], match[2]})
		default:
			fields[len(fields)-1].text += match[2]
		}
	}
	return fields, broken
}

// frameOfPO returns each message, and the keyword of its first translation. A language has its own number of those.
func frameOfPO(fields []poField) (frame []string) {
	for _, f := range fields {
		switch {
		case f.keyword == "msgstr" || f.keyword == "msgstr[0]":
			frame = append(frame, f.keyword)
		case f.keyword != "" && !f.isTranslation():
			frame = append(frame, f.keyword+" "+f.text)
		}
	}
	return frame
}

// compareEntries compares the messages of two texts, and returns each with its new translation.
func (r *Report) compareEntries(oldText, newText string) (pairs []pair) {
	before, wereBroken := parsePO(oldText)
	after, broken := parsePO(newText)
	if len(broken) > len(wereBroken) {
		r.add(lostPart, "a line is not quoted as gettext demands: %s", fault.Quote(broken[0]))
	}
	r.compareFrames("a message", frameOfPO(before), frameOfPO(after))
	message := ""
	for i, f := range after {
		// Only the last plural form must have the number: "one file" need not.
		isLast := i+1 == len(after) || !after[i+1].isTranslation()
		if !f.isTranslation() {
			message = f.text
			continue
		}
		if message == "" || f.text == "" {
			continue
		}
		if isLast {
			pairs = append(pairs, pair{message, f.text})
		}
		const newline = `\n`
		if strings.HasSuffix(message, newline) != strings.HasSuffix(f.text, newline) ||
			strings.HasPrefix(message, newline) != strings.HasPrefix(f.text, newline) {
			r.add(lostDetail, `%s and its translation differ in a \n at one end, which gettext refuses`, fault.Quote(message))
		}
	}
	return pairs
}
