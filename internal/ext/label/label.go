// Package label decides when two labels are one: if they differ only in letter case, in the kind or amount
// of white space, in invisible marks, or as 1, 01 and 1.0 do. So A* is not A, and 1.10 is not 1.1.
package label

import (
	"cmp"
	"strings"
	"unicode"
)

// A Set has each label once, in its first spelling. A blank text is no label. The zero value is an empty set.
type Set struct {
	names   []string
	indexes map[string]int // By key and, as most cells are spelled alike, by name.
}

// NewSet returns a set with some labels.
func NewSet(labels ...string) *Set {
	s := &Set{}
	for _, text := range labels {
		s.Add(text)
	}
	return s
}

// Add adds a label, unless the set has it already, and returns the set's spelling of it.
func (s *Set) Add(text string) string {
	if i := s.Index(text); i >= 0 {
		return s.names[i]
	}
	key := keyOf(text)
	if key == "" {
		return ""
	}
	if s.indexes == nil {
		s.indexes = map[string]int{}
	}
	s.indexes[key] = len(s.names)
	s.indexes[text] = len(s.names)
	s.names = append(s.names, text)
	return text
}

// Names returns the labels, in the order in which they were added.
func (s *Set) Names() []string { return s.names }

// Index returns the place of a label among the Names, or -1.
func (s *Set) Index(text string) int {
	if i, found := s.indexes[text]; found {
		return i
	}
	if i, found := s.indexes[keyOf(text)]; found {
		return i
	}
	return -1
}

// Has reports whether the set has a label.
func (s *Set) Has(text string) bool { return s.Index(text) >= 0 }

// Find returns the set's spelling of a label, or "".
func (s *Set) Find(text string) string {
	if i := s.Index(text); i >= 0 {
		return s.names[i]
	}
	return ""
}

// Wrapping is what a model may put around a word.
const Wrapping = " \t\r\n*_`\"'“”.,。"

// Read returns the Index of the label that a model has written. If that is no label
// as it stands, it may have Wrapping around it, as long as only one label can be meant.
func (s *Set) Read(reply string) int {
	found := s.Index(reply)
	bare := strings.Trim(reply, Wrapping)
	if found >= 0 || IsBlank(bare) {
		return found
	}
	for i, name := range s.names {
		if !Equal(strings.Trim(name, Wrapping), bare) {
			continue
		}
		if found >= 0 {
			return -1
		}
		found = i
	}
	return found
}

// Equal reports whether two texts are one label.
func Equal(a, b string) bool { return keyOf(a) == keyOf(b) }

// IsBlank reports whether text has nothing that can be seen.
func IsBlank(text string) bool { return keyOf(text) == "" }

// keyOf returns what all the spellings of a label have in common.
func keyOf(text string) string {
	text = strings.TrimSpace(strings.Map(fold, text))
	for strings.Contains(text, "  ") {
		text = strings.ReplaceAll(text, "  ", " ")
	}
	return withoutSpareZeros(text)
}

// fold returns a letter in lower case, a plain space for any white space, and nothing for an invisible mark.
func fold(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r)) // Greek has two small letters for Σ.
}

// withoutSpareZeros returns 1 for 01 and 1.0, as a spreadsheet or pandas may have made of it, and other text as it is.
func withoutSpareZeros(text string) string {
	const digits = "0123456789"
	unsigned := strings.TrimPrefix(text, "-")
	whole, fraction, hasPoint := strings.Cut(unsigned, ".")
	isWhole := whole != "" && strings.Trim(whole, digits) == ""
	if !isWhole || hasPoint && (fraction == "" || strings.Trim(fraction, "0") != "") {
		return text
	}
	sign := strings.TrimSuffix(text, unsigned)
	return sign + cmp.Or(strings.TrimLeft(whole, "0"), "0")
}
