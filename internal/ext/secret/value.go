package secret

// Telling a secret from a word, and from the code that stands where one might.

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	minValue = 8
	symbols  = "!@#$%^&*+=?~({" // Those that generators use, and names and paths do not.
)

// odd matches what a word lacks: a digit, a symbol after its start, or capitals in its middle.
var odd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d|\w[` + symbols + `]|[a-z][A-Z]{2,}[a-z]`)
})

// reference matches what only refers to a value.
var reference = sync.OnceValue(func() *regexp.Regexp {
	const (
		member   = `[+&*!@$]?[A-Za-z_$][\w$]*((\??\.|->|::)[A-Za-z_$]|[(\[]($|[\w$.,()\[\]+-]*$))`
		variable = `\$([A-Z_\d]+|[a-z_][A-Za-z_]*\d*)\b|[$%#]?[{(<\[]|%[sqvx]|.*\$\{\w|.*\{[a-z_][\w.]*\}`
		place    = `([~.]{0,2}|[A-Z]:)[/\\]|https?://|[\w-]+/[\w./-]+\.\w{2,4}$`
	)
	return regexp.MustCompile(`^(` + member + `|` + variable + `|` + place + `)`)
})

// isSecret reports whether a value without spaces is long and odd enough to be a secret.
func isSecret(value []byte) bool {
	if len(value) < minValue || !bytes.ContainsFunc(value, unicode.IsLetter) || !isNoExample(value) {
		return false
	}
	return isScrambled(value) || odd().Match(value) && !reference().Match(value)
}

// isScrambled reports whether text changes between small letters, capitals, digits
// and symbols as often as a generator's does. Words do so at most at their starts.
func isScrambled(text []byte) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		before := classOf(text[i-1])
		now := classOf(text[i])
		isCapitalized := before == 'A' && now == 'a' && i+1 < len(text) && classOf(text[i+1]) == 'a'
		if before != now && before != '_' && now != '_' && !isCapitalized {
			changes++
		}
	}
	return 10*changes >= 3*len(text)
}

// classOf returns a character that stands for all that are like b.
func classOf(b byte) byte {
	switch {
	case 'a' <= b && b <= 'z':
		return 'a'
	case 'A' <= b && b <= 'Z':
		return 'A'
	case '0' <= b && b <= '9':
		return '0'
	case strings.IndexByte(symbols, b) >= 0:
		return '!'
	}
	return '_'
}
