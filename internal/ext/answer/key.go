package answer

// Telling which answers are the same. In doubt they count apart: a split shows in a tally,
// and false agreement does not.

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/fence"
)

// A wrapper is a pair of marks that changes only how an answer looks.
type wrapper struct{ open, end string }

// An underscore is not among them, because of __init__.
var wrappers = []wrapper{
	{"`", "`"}, {"$$", "$$"}, {`\[`, `\]`}, {`\(`, `\)`}, {"$", "$"}, {"***", "***"}, {"**", "**"}, {"*", "*"},
	{`\boxed{`, "}"}, {`\text{`, "}"}, {`\textbf{`, "}"}, {`\mathrm{`, "}"},
}

// deepest is the most wrappers that are taken off, so that the work stays linear.
const deepest = 6

// unwrap removes the marks that wrap the whole of an answer, and nothing inside it.
func unwrap(answer string) string {
	for range deepest {
		answer = withoutFullStop(answer)
		if code := fence.Strip(answer); code != answer {
			return strings.TrimSpace(code)
		}
		for _, ticks := range []string{"```", "``", "`"} {
			if code, ok := inside(answer, wrapper{ticks, ticks}); ok {
				return code // In code, no mark is decoration.
			}
		}
		bare := answer
		for _, w := range wrappers {
			if within, ok := inside(answer, w); ok {
				bare = within
				break
			}
		}
		for _, w := range []wrapper{{"(", ")"}, {"[", "]"}, {"（", "）"}} {
			within, _ := inside(answer, w)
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

// inside returns what stands in w, if that wraps all of text.
func inside(text string, w wrapper) (string, bool) {
	within, opened := strings.CutPrefix(text, w.open)
	within, closed := strings.CutSuffix(within, w.end)
	endsEarly := strings.Contains(within, w.end)
	if w.end == "}" {
		endsEarly = closingBrace(within) >= 0
	}
	within = strings.TrimSpace(within)
	if !opened || !closed || endsEarly || within == "" {
		return "", false
	}
	return within, true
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

func withoutFullStop(text string) string {
	text = strings.TrimSpace(text)
	last, size := utf8.DecodeLastRuneInString(text)
	rest := text[:len(text)-size]
	if strings.ContainsRune(".。．", last) && rest != "" && !strings.HasSuffix(rest, ".") {
		return strings.TrimSpace(rest)
	}
	return text
}

var groupedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(\\?\$)?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?$`)
})

var fraction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?)\\[dt]?frac\{(\d+)\}\{(\d+)\}$`)
})

// Key is equal for answers that differ only in letter case, spaces, the width of their characters,
// or how one number is written: its thousands commas, ".00", and LaTeX's dollar sign and fraction.
func Key(answer string) string {
	answer = strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			r += '!' - '！'
		}
		return unicode.ToLower(r)
	}, answer)
	if groupedNumber().MatchString(answer) {
		answer = strings.Replace(answer, `\$`, "$", 1)
		return strings.TrimSuffix(strings.ReplaceAll(answer, ",", ""), ".00")
	}
	answer = fraction().ReplaceAllString(answer, "$1$2/$3")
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
