// Package secret recognises files and credentials that must not be sent to the provider.
// It goes by name and by form, so it cannot find a plain password.
package secret

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxSize is the most bytes in one credential. The largest private keys in use have a fifth of that.
const MaxSize = 64 << 10

var fileNames = []string{
	"*.env", "*.key", "*.tfvars", "*.tfstate*", "credentials", "credentials.json",
	"secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
}

// IsFileName reports whether files with this name usually hold secrets.
func IsFileName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(fileNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// A form is one kind of credential. Searching with its pattern would be slow,
// so that is tried only where a fixed marker is found.
type form struct {
	marker  string
	offset  int // Of the marker, in the credential.
	pattern *regexp.Regexp
}

var forms = sync.OnceValue(func() []form {
	newForm := func(marker string, offset int, pattern string) form {
		return form{marker, offset, regexp.MustCompile("^(?:" + pattern + ")")}
	}
	return []form{
		newForm("IA", 2, `(AKIA|ASIA)[A-Z0-9]{16}\b`),        // AWS
		newForm("Iza", 1, `AIza[\w-]{35,}`),                  // Google
		newForm("gh", 0, `gh[pousr]_[A-Za-z0-9]{36,}`),       // GitHub
		newForm("b_pat_", 5, `github_pat_\w{82,}`),           // GitHub
		newForm("xox", 0, `xox[abpr]-\d[\w-]*`),              // Slack
		newForm("k_live_", 1, `[sr]k_live_[A-Za-z0-9]{24,}`), // Stripe
		newForm("k-", 1, `sk-[\w-]{32,}`),                    // Model providers
		newForm("BEGIN ", 5, `-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`+
			`([^-]|-{1,4}[^-])+-----END [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`),
	}
})

// A Span is the place of a credential in a text.
type Span struct{ Start, End int }

// Find returns the credentials in text, in order of their start. They may overlap.
// Unless key is "", each copy of it counts as one.
func Find(text []byte, key string) (found []Span) {
	for _, f := range forms() {
		for at := 0; ; {
			i := bytes.Index(text[at:], []byte(f.marker))
			if i < 0 {
				break
			}
			start := at + i - f.offset
			at += i + len(f.marker)
			if start < 0 || !startsWord(text, start) {
				continue
			}
			match := f.pattern.Find(text[start:min(start+MaxSize, len(text))])
			if match != nil && !isLookalike(match) {
				found = append(found, Span{start, start + len(match)})
			}
			at = max(at, start+len(match))
		}
	}
	for at := 0; key != ""; {
		i := bytes.Index(text[at:], []byte(key))
		if i < 0 {
			break
		}
		at += i + len(key)
		found = append(found, Span{at - len(key), at})
	}
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return found
}

// Lookbehind is how many bytes before a credential Find must see, to tell that it starts a word.
const Lookbehind = 3

// startsWord reports whether a word starts at text[i]. An escape such as \n or %3D ends the word before it.
func startsWord(text []byte, i int) bool {
	isAlphanumeric := func(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }
	if i == 0 || !isAlphanumeric(text[i-1]) || !isAlphanumeric(text[i]) {
		return true
	}
	return i >= 2 && text[i-2] == '\\' || i >= 3 && text[i-3] == '%'
}

// isLookalike reports whether a match is AWS's documented example, or a long name such as sk-some-css-class.
func isLookalike(match []byte) bool {
	isName := bytes.HasPrefix(match, []byte("sk-")) && !bytes.ContainsAny(match, "0123456789")
	return isName || bytes.HasSuffix(match, []byte("EXAMPLE"))
}
