package ext

// Where a map keeps its results.

import (
	"bytes"
	"fmt"
	"io"
)

// A journalStore keeps the results of one call in the -out folder or, if there is none or it
// cannot be written, in the server's memory, for as long as a finished job. It reads from both.
type journalStore struct {
	ext     *extension
	diskErr error
}

func (s *journalStore) onDisk() bool { return s.ext.out != nil && s.diskErr == nil }

// hasMemory reports whether the server's memory outlasts the call, as it does not on the command line.
func (s *journalStore) hasMemory() bool { return !s.ext.host.ForPerson }

// Open returns the parts of a journal, the oldest first.
func (s *journalStore) Open(name string) (parts []io.ReadCloser) {
	if s.ext.out != nil {
		parts = s.ext.out.OpenJournal(name)
	}
	return append(parts, io.NopCloser(bytes.NewReader(s.ext.journals.Get(name))))
}

// Append adds text to the end of a journal.
func (s *journalStore) Append(name string, text []byte) {
	if s.onDisk() {
		s.diskErr = s.ext.out.AppendJournal(name, text)
	}
	if s.onDisk() || !s.hasMemory() {
		return
	}
	s.ext.appending.Lock()
	defer s.ext.appending.Unlock()
	text = append(s.ext.journals.Get(name), text...)
	s.ext.journals.Put(name, text, len(text))
}

// Delete forgets a journal.
func (s *journalStore) Delete(name string) {
	if s.ext.out != nil {
		s.ext.out.DeleteJournal(name)
	}
	s.ext.journals.Delete(name)
}

// hasKeptAll reports whether a later call will find all that was appended.
func (s *journalStore) hasKeptAll() bool { return s.onDisk() || s.hasMemory() }

// howToFinish returns the note for a map that did not end whole.
func (s *journalStore) howToFinish() string {
	const again = "the same call again asks only for what is lacking, and returns the whole."
	switch {
	case s.onDisk():
		return "The results so far are kept: " + again
	case s.diskErr != nil && s.hasMemory():
		const text = "The -out folder cannot be written (%v), so results are kept for an hour, while this server runs: %s"
		return fmt.Sprintf(text, s.diskErr, again)
	case s.diskErr != nil:
		return fmt.Sprintf("The results could not all be kept (%v), so the same command would pay for them again.", s.diskErr)
	case s.hasMemory():
		return "The results so far are kept for an hour: " + again
	}
	return "Nothing was kept. With -save_to or -out DIR, the same command would pay only for the rest."
}
