package secret

// Marks, which stand in for credentials. They look like placeholders, so a model copies
// them, and the check of a rewrite sees if one is lost. A mark says nothing of its credential.

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	markStart   = "{{REDACTED_"
	markPattern = `\{\{REDACTED_\d{1,9}\}\}`
)

// hiddenPart matches what is hidden of a credential in its group. Whatever gives a table, JSON or a diff its
// shape stays: line ends, delimiters, quotes, escapes, and the spaces and marks at the start of a line.
var hiddenPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\n[ \t+-]*|\\u\w{4}|\\.|([^\s,;|"\\][^\t\r\n,;|"\\]*)`)
})

var mark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(markPattern) })

// A Vault holds the credentials of one file. Its zero value is ready for use.
type Vault struct {
	parts  int // So far, whether kept or not. So a mark means the same in every range of a file.
	byMark map[string]string
	byText map[string]string
}

// Hide returns the marks that stand for a credential. Only with keep set can they be restored.
func (v *Vault) Hide(credential []byte, keep bool) (marked []byte) {
	copied := 0
	for _, at := range hiddenPart().FindAllSubmatchIndex(credential, -1) {
		if at[2] < 0 {
			continue
		}
		text := string(credential[at[2]:at[3]])
		v.parts++
		mark := cmp.Or(v.byText[text], markStart+strconv.Itoa(v.parts)+"}}") // Equal records stay equal.
		if keep {
			v.keep(mark, text)
		}
		marked = append(marked, credential[copied:at[2]]...)
		marked = append(marked, mark...)
		copied = at[3]
	}
	return append(marked, credential[copied:]...)
}

func (v *Vault) keep(mark, text string) {
	if v.byMark == nil {
		v.byMark = map[string]string{}
		v.byText = map[string]string{}
	}
	v.byMark[mark] = text
	v.byText[text] = mark
}

// Add takes over the credentials that other lines of the same file have.
func (v *Vault) Add(other *Vault) {
	for mark, text := range other.byMark {
		v.keep(mark, text)
	}
}

// IsEmpty reports whether there is nothing to restore.
func (v *Vault) IsEmpty() bool { return v == nil || v.byMark == nil }

// Restore returns text with each of the vault's credentials in place of its mark.
func (v *Vault) Restore(text string) string {
	if v.IsEmpty() || !HasMark(text) {
		return text
	}
	return mark().ReplaceAllStringFunc(text, func(mark string) string { return cmp.Or(v.byMark[mark], mark) })
}

// HasMark reports whether text has a mark.
func HasMark(text string) bool { return strings.Contains(text, markStart) }

// Marks returns the marks in text.
func Marks(text string) []string {
	if !HasMark(text) {
		return nil
	}
	return mark().FindAllString(text, -1)
}
