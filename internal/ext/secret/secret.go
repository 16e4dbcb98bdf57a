// Package secret recognises files and credentials that must not be sent to the provider,
// and hides credentials behind marks. It goes by name and by form, so it cannot find a bare password.
package secret

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/csv"
)

var fileNames = []string{"*.env", "*.key", "*.tfvars*", "*.tfstate*", "credentials"}

// IsFileName reports whether files with this name usually hold secrets.
func IsFileName(name string) bool {
	name = strings.ToLower(name)
	stem, extension, _ := strings.Cut(name, ".")
	if slices.Contains([]string{"json", "yaml", "yml", "toml"}, extension) {
		return stem == "secret" || stem == "secrets" || stem == "credentials"
	}
	return slices.ContainsFunc(fileNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

const (
	// MaxSize is the most bytes in one credential. The largest private keys in use have a fifth of that.
	MaxSize = 64 << 10
	// Lookbehind is how many bytes before a credential Find must see, to tell that it starts a word, or has a name.
	Lookbehind = 80
)

// A Span is the place of a credential in a text.
type Span struct {
	Sign       int // Where that which gave it away starts, such as a key's title.
	Start, End int
}

// Find returns the credentials in text, in order of their start. They may overlap.
// Unless key is "", each copy of it counts as one. If text is a table, it has that
// delimiter, and no credential reaches beyond its own cell.
func Find(text []byte, key, delimiter string) []Span {
	found := findAsWritten(text, key, delimiter)
	for _, start := range escapeStarts {
		plain := withoutEscapes(text, start)
		for _, s := range findAsWritten(plain.text, key, delimiter) {
			found = append(found, Span{plain.place(s.Sign), plain.place(s.Start), plain.place(s.End-1) + 1})
		}
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return found
}

func findAsWritten(text []byte, key, delimiter string) (found []Span) {
	table := string(text)
	cellEnd := csv.CellEnds(table, delimiter)
	forms, mayStart := allForms()
	readTo := make([]int, len(forms)) // No form reads the same text twice, so the work stays linear.
	for at := 0; at+1 < len(text); at++ {
		if !mayStart[text[at]][text[at+1]] {
			continue
		}
		for i := range forms {
			f := &forms[i]
			hasSign := text[at] == f.sign[0] && at >= readTo[i] && bytes.HasPrefix(text[at:], f.sign)
			if !hasSign || !f.inWord && !startsWord(text, at) {
				continue
			}
			limit := min(at+MaxSize, len(text))
			if string(f.sign) != pemStart { // A key has many lines, and tells by itself where it ends.
				limit = min(limit, cellEnd(at))
			}
			start, end, read := f.find(text[at:limit])
			readTo[i] = at + read
			if start < end {
				found = append(found, Span{at, at + start, at + end})
			}
		}
	}
	for _, sign := range []byte("=:") {
		found = append(found, findNamed(text, sign, csv.CellEnds(table, delimiter))...)
	}
	for at := 0; key != ""; {
		i := bytes.Index(text[at:], []byte(key))
		if i < 0 {
			break
		}
		at += i
		found = append(found, Span{at, at, at + len(key)})
		at += len(key)
	}
	return found
}

// escapeAtEnd matches \n, \u003d, \x3d, %3D or a terminal's colour, at the end of a text.
var escapeAtEnd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\\w|\\u\w{4}|(\\x|%|%25)\w\w|\[[\d;]*[mK])$`)
})

// startsWord reports whether a word starts at text[i]. An escape ends the word before it.
func startsWord(text []byte, i int) bool {
	if i == 0 || !isAlphanumeric(rune(text[i-1])) {
		return true
	}
	const longestEscape = 24
	before := text[max(i-longestEscape, 0):i]
	return bytes.ContainsAny(before, `\%[`) && escapeAtEnd().Match(before)
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
