package secret

// Marks, which stand in for credentials. They look like placeholders, so a model copies
// them, and the check of a rewrite sees if one is lost. A mark says nothing of its credential.

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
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

// A Numbering gives equal texts the same number, and others a new one. It holds no credential, only digests.
// Its zero value is ready for use, and calls may share it.
type Numbering struct {
	mu       sync.Mutex
	last     int
	byDigest map[[sha256.Size]byte]int
}

func (n *Numbering) number(text string) int {
	const mostKept = 100_000 // After that, an old text may get a new number, but never another's.
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byDigest == nil || len(n.byDigest) == mostKept {
		n.byDigest = map[[sha256.Size]byte]int{}
	}
	digest := sha256.Sum256([]byte(text))
	if n.byDigest[digest] == 0 {
		n.last++
		n.byDigest[digest] = n.last
	}
	return n.byDigest[digest]
}

// A Vault holds the credentials of one call, in which equal marks stand for equal texts.
type Vault struct {
	Keys []string // See Finder.

	numbering *Numbering
	byMark    map[string]string
	byText    map[string]string
	known     known
}

// NewVault returns an empty vault, whose marks have their numbers from a numbering.
func NewVault(keys []string, numbering *Numbering) *Vault {
	return &Vault{Keys: keys, numbering: numbering, byMark: map[string]string{}, byText: map[string]string{}}
}

// Hide returns the marks that stand for a credential.
func (v *Vault) Hide(credential []byte) (marked []byte) {
	copied := 0
	for _, at := range hiddenPart().FindAllSubmatchIndex(credential, -1) {
		if at[2] < 0 {
			continue
		}
		text := string(credential[at[2]:at[3]])
		if v.byText[text] == "" {
			mark := markStart + strconv.Itoa(v.numbering.number(text)) + "}}"
			v.byText[text] = mark
			v.byMark[mark] = text
		}
		marked = append(marked, credential[copied:at[2]]...)
		marked = append(marked, v.byText[text]...)
		copied = at[3]
	}
	return append(marked, credential[copied:]...)
}

// IsEmpty reports whether there is nothing to restore.
func (v *Vault) IsEmpty() bool { return v == nil || len(v.byMark) == 0 }

// Restore returns text with each of the vault's credentials in place of its mark.
func (v *Vault) Restore(text string) string { return v.RestoreCopy(text, text) }

// RestoreCopy is Restore for a worker's version of a text. A mark that the original lacks stays as it is,
// since its credential belongs somewhere else.
func (v *Vault) RestoreCopy(copy, original string) string {
	if v.IsEmpty() || !HasMark(copy) {
		return copy
	}
	own := map[string]string{}
	for _, mark := range Marks(original) {
		own[mark] = v.byMark[mark]
	}
	return mark().ReplaceAllStringFunc(copy, func(mark string) string { return cmp.Or(own[mark], mark) })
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

// GainsMark reports whether a worker's version of a text has a mark that the original lacks.
func GainsMark(copy, original string) bool {
	had := slices.Sorted(slices.Values(Marks(original)))
	return slices.ContainsFunc(Marks(copy), func(mark string) bool {
		_, found := slices.BinarySearch(had, mark)
		return !found
	})
}
