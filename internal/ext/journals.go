package ext

// Where a map keeps its results.

import (
	"fmt"
	"io"

	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/jobs"
)

// A journalStore keeps the results of one call in the -out folder or, if there is
// none or it cannot be written, in the server's memory. It reads from both.
type journalStore struct {
	out     *files.Out     // Or nil.
	memory  *jobs.Journals // Nil on the command line, where it would end with the call.
	diskErr error
}

func (e *extension) newJournalStore() *journalStore {
	if e.host.ForPerson {
		return &journalStore{out: e.out}
	}
	return &journalStore{out: e.out, memory: &e.journals}
}

func (s *journalStore) onDisk() bool { return s.out != nil && s.diskErr == nil }

// Open returns the parts of a journal, the oldest first.
func (s *journalStore) Open(name string) (parts []io.ReadCloser) {
	if s.out != nil {
		parts = append(parts, files.Journals{Out: s.out}.Open(name))
	}
	if s.memory != nil {
		parts = append(parts, s.memory.Open(name))
	}
	return parts
}

// Append adds text to the end of a journal.
func (s *journalStore) Append(name string, text []byte) {
	if s.onDisk() {
		s.diskErr = files.Journals{Out: s.out}.Append(name, text)
	}
	if !s.onDisk() && s.memory != nil {
		s.memory.Append(name, text)
	}
}

// Delete forgets a journal.
func (s *journalStore) Delete(name string) {
	if s.out != nil {
		files.Journals{Out: s.out}.Delete(name)
	}
	if s.memory != nil {
		s.memory.Delete(name)
	}
}

// hasKeptAll reports whether a later call will find all that was appended.
func (s *journalStore) hasKeptAll() bool { return s.onDisk() || s.memory != nil }

// howToFinish returns the note for a map that did not end whole.
func (s *journalStore) howToFinish() string {
	const again = "the same call again asks only for what is lacking, and returns the whole."
	switch {
	case s.onDisk():
		return "The results so far are kept: " + again
	case s.diskErr != nil && s.memory != nil:
		const text = "The -out folder cannot be written (%v), so results are kept for an hour, while this server runs: %s"
		return fmt.Sprintf(text, s.diskErr, again)
	case s.diskErr != nil:
		return fmt.Sprintf("The results could not all be kept (%v), so the same command would pay for them again.", s.diskErr)
	case s.memory != nil:
		return "The results so far are kept for an hour: " + again
	}
	return "Nothing was kept. With -save_to or -out DIR, the same command would pay only for the rest."
}
