// Package answer asks a model for a last line "ANSWER: …", finds what that line
// says, and tells which answers are the same. Votes and the lab both use it.
package answer

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Request goes at the end of a prompt.
const Request = "Work it out, then end with a line in this form:\nANSWER: " + placeholder

// StepByStepRequest is Request for an answer whose working the caller will not read, and so costs it nothing.
const StepByStepRequest = "Work it out step by step, then end with a line in this form:\nANSWER: " + placeholder

// Without the angle brackets, small models copy the placeholder or skip the line.
const placeholder = "<the final answer alone>"

// A label starts a line, in any letter case, or stands anywhere in capitals.
// The groups are the emphasis that opens before it and closes before its colon.
var label = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^[ \t>#-]*(?:\* )?([*_]*)(?i:(?:final )?answer)|([*_]*)ANSWER)([*_]*) *[:：]`)
})

var groupedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?$`)
})

// blocks may hold an answer of many lines.
var blocks = [][2]string{{"$$", "$$"}, {`\[`, `\]`}, {`\(`, `\)`}}

// wrappers change only how an answer looks. An underscore is not among them, because of __init__.
var wrappers = append(blocks, [][2]string{
	{"$", "$"}, {"***", "***"}, {"**", "**"}, {"*", "*"},
	{`\boxed{`, "}"}, {`\text{`, "}"}, {`\textbf{`, "}"}, {`\mathrm{`, "}"},
}...)

// Find returns the piece of text that is its final answer, or "". If the text
// was cut, its last line does not count, as it may say 12 for 125.
func Find(text string, cut bool) string {
	if cut {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	rest, emphasis, found := cutLastLabel(text)
	if !found {
		whole := unwrap(text)
		if !cut && isOneWord(whole) { // Asked for a number only, a model gives no more.
			return whole
		}
		return unwrap(lastBoxed(text))
	}
	line, below, _ := strings.Cut(rest, "\n")
	if strings.HasPrefix(line, placeholder) {
		return ""
	}
	if strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1 {
		return upTo(below, "```")
	}
	for _, block := range blocks {
		inside, opened := strings.CutPrefix(rest, block[0])
		if opened && !strings.Contains(line[len(block[0]):], block[1]) {
			return unwrap(upTo(inside, block[1]))
		}
	}
	return unwrap(strings.TrimSuffix(withoutFullStop(line), emphasis))
}

// Conclusion returns all that follows the last label in text, or "" if there is no label.
func Conclusion(text string) string {
	rest, emphasis, _ := cutLastLabel(text)
	if strings.HasPrefix(rest, placeholder) {
		return ""
	}
	if emphasis != "" {
		rest = strings.Replace(rest, emphasis, "", 1)
	}
	return rest
}

// cutLastLabel returns the text after the last label, and any Markdown emphasis that is still open there.
func cutLastLabel(text string) (rest, emphasis string, found bool) {
	labels := label().FindAllStringIndex(text, -1)
	if labels == nil {
		return "", "", false
	}
	at := labels[len(labels)-1]
	last := label().FindStringSubmatch(text[at[0]:at[1]])
	rest = text[at[1]:]

	// Emphasis around the label closes before its colon, just after it, or at the end of the line.
	emphasis = strings.TrimSuffix(last[1]+last[2], last[3])
	if after, closed := strings.CutPrefix(rest, emphasis); closed {
		rest = after
		emphasis = ""
	}
	return strings.TrimSpace(rest), emphasis, true
}

// isOneWord reports whether text is one word or number.
func isOneWord(text string) bool {
	const longest = 40 // Bytes. More is a sentence, in a script that has no spaces.
	alphanumeric := func(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) }
	foreign := func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("+-.,/%'_", r) }
	return len(text) <= longest && strings.ContainsFunc(text, alphanumeric) && !strings.ContainsFunc(text, foreign)
}

// upTo returns what comes before end, or "" if that never comes.
func upTo(text, end string) string {
	if inside, _, closed := strings.Cut(text, end); closed {
		return strings.TrimSpace(inside)
	}
	return ""
}

func lastBoxed(text string) string {
	const box = `\boxed{`
	start := strings.LastIndex(text, box)
	if start < 0 {
		return ""
	}
	inside := text[start+len(box):]
	if end := closingBrace(inside); end >= 0 {
		return inside[:end]
	}
	return ""
}

// closingBrace returns the place of the first brace that text closes but did not open, or -1.
func closingBrace(text string) int {
	depth := 0
	for i, r := range text {
		switch {
		case r == '{':
			depth++
		case r == '}' && depth == 0:
			return i
		case r == '}':
			depth--
		}
	}
	return -1
}

// unwrap removes the marks that wrap the whole of an answer, and nothing inside it.
func unwrap(answer string) string {
	const deepest = 6
	for range deepest {
		answer = withoutFullStop(answer)
		for _, ticks := range []string{"```", "``", "`"} {
			if code, ok := inside(answer, ticks, ticks); ok {
				return code // In code, no mark is decoration.
			}
		}
		bare := answer
		for _, w := range wrappers {
			if within, ok := inside(answer, w[0], w[1]); ok {
				bare = within
				break
			}
		}
		for _, w := range [][2]string{{"(", ")"}, {"[", "]"}, {"（", "）"}} {
			within, _ := inside(answer, w[0], w[1])
			if r, size := utf8.DecodeRuneInString(within); size == len(within) && unicode.IsLetter(r) {
				bare = within
			}
		}
		if bare == answer {
			break
		}
		answer = bare
	}
	return answer
}

// inside returns what stands between open and end, if they are a pair that wraps all of text.
func inside(text, open, end string) (string, bool) {
	within, opened := strings.CutPrefix(text, open)
	within, closed := strings.CutSuffix(within, end)
	endsEarly := strings.Contains(within, end)
	if end == "}" {
		endsEarly = closingBrace(within) >= 0
	}
	within = strings.TrimSpace(within)
	if !opened || !closed || endsEarly || within == "" {
		return "", false
	}
	return within, true
}

func withoutFullStop(text string) string {
	text = strings.TrimSpace(text)
	last, size := utf8.DecodeLastRuneInString(text)
	rest := text[:len(text)-size]
	if strings.ContainsRune(".。．", last) && rest != "" && !strings.HasSuffix(rest, ".") {
		return strings.TrimSpace(rest)
	}
	return text
}

// Key is equal for answers that differ only in letter case, spaces, the width
// of their characters, or a number's thousands commas and ".00".
func Key(answer string) string {
	answer = strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			r += '!' - '！'
		}
		return unicode.ToLower(r)
	}, answer)
	if groupedNumber().MatchString(answer) {
		return strings.TrimSuffix(strings.ReplaceAll(answer, ",", ""), ".00")
	}
	var key []byte
	for word := range strings.FieldsSeq(answer) {
		if len(key) > 0 && isDigit(key[len(key)-1]) && isDigit(word[0]) {
			key = append(key, ' ') // 1 1/2 is not 11/2.
		}
		key = append(key, word...)
	}
	return string(key)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
