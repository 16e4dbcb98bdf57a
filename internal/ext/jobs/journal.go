package jobs

import (
	"bytes"
	"io"
	"sync"
)

// Journals keeps named journals in memory, for as long as a finished job is kept.
// It serves where there is no folder to keep them in. Its zero value is ready for use.
type Journals struct {
	mu    sync.Mutex // Makes an Append one step.
	texts cache[[]byte]
}

// Open returns what the journal holds, which may be nothing.
func (j *Journals) Open(name string) io.ReadCloser {
	return io.NopCloser(bytes.NewReader(j.texts.get(name)))
}

// Append adds text to the end of the journal.
func (j *Journals) Append(name string, text []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	text = append(j.texts.get(name), text...)
	j.texts.put(name, text, len(text))
}

// Delete forgets the journal.
func (j *Journals) Delete(name string) { j.texts.remove(name) }
