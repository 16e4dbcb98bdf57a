// Package label decides when two labels are one.
package label

import "strings"

// A Set has each label once, in its first spelling. A blank text is no label. The zero value is an empty set.
type Set struct {
	names   []string
	indexes map[string]int // By key.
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
	key := keyOf(text)
	if i, found := s.indexes[key]; found {
		return s.names[i]
	}
	if key == "" {
		return ""
	}
	if s.indexes == nil {
		s.indexes = map[string]int{}
	}
	s.indexes[key] = len(s.names)
	s.names = append(s.names, text)
	return text
}

// Names returns the labels, in the order in which they were added.
func (s *Set) Names() []string { return s.names }

// Index returns the place of a label among the Names, or -1.
func (s *Set) Index(text string) int {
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

// keyOf returns what all the spellings of a label have in common.
func keyOf(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
