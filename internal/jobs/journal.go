package jobs

import (
	"bytes"
	"io"
	"slices"
)

// A Journal is what some work has done so far, kept in memory for as long as a
// finished job is. It serves where there is no folder to keep it in.
type Journal struct {
	shelf *shelf[[]byte]
	name  string
	text  []byte
}

// Journal returns the journal of this name, which is empty unless one was kept.
func (s *Store) Journal(name string) *Journal {
	kept := slices.Clip(s.journals.get(name)) // Another call may add to the same one.
	return &Journal{shelf: &s.journals, name: name, text: kept}
}

// Earlier returns what has been added so far.
func (j *Journal) Earlier() io.Reader { return bytes.NewReader(j.text) }

// Add adds to the end.
func (j *Journal) Add(text []byte) error {
	j.text = append(j.text, text...)
	return nil
}

// Close keeps the journal, or forgets it.
func (j *Journal) Close(keep bool) {
	if keep && len(j.text) > 0 {
		j.shelf.put(j.name, j.text, len(j.text))
	} else {
		j.shelf.remove(j.name)
	}
}
