package secret

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Values that the text itself names as secret, as in POSTGRES_PASSWORD=… or Authorization: Bearer ….
// One such rule does more than a longer list of vendors' forms.

const (
	minValue  = 8
	startsCJK = 0xe0     // From this first byte on, a character is a dash, a curly quote or of a script without spaces.
	quotes    = "\"'`\\" // Inside a string, a backslash comes before each.
)

// names are the ends of the names, in lower case and without _ or -.
var names = []string{
	"password", "passwd", "secret", "token", "apikey", "accesskey", "privatekey", "secretkey", "authorization",
}

// findNamed returns the secret values that follow a name and a sign, which is = or a colon.
func findNamed(text []byte, sign byte, cellEnd func(int) int) (found []Span) {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], sign)
		if i < 0 {
			return found
		}
		at += i
		if !endsInName(text[max(at-Lookbehind, 0):at]) {
			continue
		}
		limit := min(at+MaxSize, cellEnd(at))
		start, end, read := findValue(text[at:limit])
		if start < end {
			found = append(found, Span{at, at + start, at + end})
		}
		at += max(read, 1) - 1 // No text is read twice, so the work stays linear.
	}
}

// endsInName reports whether text ends in one of the names, and any quotes and spaces after it.
func endsInName(text []byte) bool {
	end := len(text)
	for end > 0 && (text[end-1] == ' ' || text[end-1] < 'a' && strings.IndexByte(quotes+"\t]*", text[end-1]) >= 0) {
		end--
	}
	for _, name := range names {
		if hasName(text[:end], name) {
			return true
		}
	}
	return false
}

// hasName reports whether text ends in a name, whatever its letter case and the _ or - inside it.
func hasName(text []byte, name string) bool {
	const lowerCase = 0x20
	left := len(name)
	for i := len(text) - 1; i >= 0 && left > 0; i-- {
		if text[i]|lowerCase == name[left-1] {
			left--
		} else if left == len(name) || text[i] != '_' && text[i] != '-' {
			return false
		}
	}
	return left == 0
}

// valueStart matches the sign, and what may stand between it and the value. Any quote is in its group.
var valueStart = sync.OnceValue(func() *regexp.Regexp {
	const (
		sign   = `^(?::=|=>|=|:\*\* |:)[ \t]{0,40}`
		quote  = `((?:\\{0,3}["'\x60]){0,3})`
		scheme = `(?i:\[?\\?"?(?:bearer|basic|token|bot|apikey) )?`
	)
	return regexp.MustCompile(sign + quote + scheme)
})

// nextName matches a separator that does not belong to a value, since a space or another name follows it.
var nextName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[,;&|](\s|$|["']?[\w.-]{1,40}["']?[=:])`)
})

// findValue is a finder for text that starts with the sign. A secret has minValue or more characters, with a
// letter and a digit among them, and no space. What has a bracket, or starts like a variable, is code.
func findValue(text []byte) (start, end, read int) {
	at := valueStart().FindSubmatchIndex(text)
	start = at[1]
	isQuoted := at[2] < at[3]
	if start == len(text) || strings.IndexByte("$%<([{=:,", text[start]) >= 0 {
		return 0, 0, 0
	}
	for end = start; end < len(text); end++ {
		b := text[end]
		if b == '{' || !isQuoted && (b == '(' || b == '[') {
			return 0, 0, end
		}
		closes := strings.IndexByte(quotes, b) >= 0 || !isQuoted && strings.IndexByte(")]}<", b) >= 0
		separates := !isQuoted && strings.IndexByte(",;&|", b) >= 0 && nextName().Match(text[end:])
		if b <= ' ' || b >= startsCJK || closes && !isInsideWord(text[end:]) || separates {
			break
		}
	}
	value := text[start:end]
	isMixed := bytes.ContainsFunc(value, unicode.IsLetter) && bytes.ContainsFunc(value, unicode.IsDigit)
	if len(value) < minValue || !isMixed || !isNoExample(value) {
		return 0, 0, end
	}
	return start, end, end
}

// isInsideWord reports whether a letter or a digit follows the quote or bracket that text starts with,
// which then closes nothing. An escape such as \n does end a word.
func isInsideWord(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte(`\`))
	return len(text) > 1 && !isAlphanumeric(rune(text[0])) && isAlphanumeric(rune(text[1]))
}
