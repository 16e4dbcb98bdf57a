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

// A Finder finds the credentials in one file.
type Finder struct {
	Keys      []string // The server's own. Each copy of one counts.
	Delimiter string   // If the file is a table. Then no credential reaches beyond its own cell.
	IsProgram bool     // The file is in a language whose literals have quotes.
}

const programs = ".go .py .js .jsx .mjs .cjs .ts .tsx .java .kt .scala " +
	".cs .c .h .cc .cpp .hpp .rs .rb .php .swift .dart"

// IsProgram reports whether a file's name is that of a program, for Finder.
func IsProgram(name string) bool {
	return slices.Contains(strings.Fields(programs), strings.ToLower(path.Ext(name)))
}

// Find returns the credentials in text, in order of their start. They may overlap.
func (f Finder) Find(text []byte) []Span {
	found := f.findAsWritten(text)
	for _, start := range escapeStarts {
		plain := withoutEscapes(text, start)
		for _, s := range f.findAsWritten(plain.text) {
			found = append(found, Span{plain.place(s.Sign), plain.place(s.Start), plain.place(s.End-1) + 1})
		}
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return found
}

func (f Finder) findAsWritten(text []byte) (found []Span) {
	cellEnd := func(int) int { return len(text) }
	if f.Delimiter != "" {
		cellEnd = csv.CellEnds(string(text), f.Delimiter)
	}
	forms, pairs := allForms()
	readTo := make([]int, len(forms)+1) // No form reads the same text twice, so the work stays linear.
	try := func(form, at, limit int, find matcher) {
		start, end, read := find(text[at:min(limit, at+MaxSize)])
		readTo[form] = at + read
		if start < end {
			found = append(found, Span{at, at + start, at + end})
		}
	}
	for at := 0; at+2 < len(text); at++ {
		pair := pairs[text[at]][text[at+1]]
		if pair == 0 {
			continue
		}
		for i := 0; pair&startsSign != 0 && i < len(forms); i++ {
			if forms[i].sign[0] != text[at] || at < readTo[i] || !forms[i].startsAt(text, at) {
				continue
			}
			if string(forms[i].sign) == pemStart { // A key has many lines, and tells by itself where it ends.
				try(i, at, len(text), forms[i].find)
			} else {
				try(i, at, cellEnd(at), forms[i].find)
			}
		}
		if pair&endsName == 0 || isAlphanumeric(rune(text[at+2])) || at < readTo[len(forms)] {
			continue
		}
		if before := text[max(at+2-Lookbehind, 0) : at+2]; endsInName(before) {
			try(len(forms), at+2, cellEnd(at+1), func(after []byte) (int, int, int) { return f.findNamed(before, after) })
		}
	}
	for _, key := range f.Keys {
		end := 0
		for before := range bytes.SplitSeq(text, []byte(key)) {
			start := end + len(before)
			end = start + len(key)
			if end <= len(text) {
				found = append(found, Span{start, start, end})
			}
		}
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
