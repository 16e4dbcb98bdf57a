package files

// The files in which maps' results outlive the server.

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// No caller can read or save there, since the name starts with a dot.
const journalFolder = ".thinking-agent"

// Journals keeps named journals as files in the -out folder. They are not synced:
// what the system has accepted survives a killed process, and a torn end costs little.
//
// No file is held open, since another server may use the same folder.
type Journals struct{ Out *Out }

func journalPath(name string) string { return filepath.Join(journalFolder, name+".jsonl") }

// Open returns what the journal holds, which may be nothing.
func (j Journals) Open(name string) io.ReadCloser {
	file, _, err := j.Out.open(journalPath(name))
	if err != nil {
		return io.NopCloser(strings.NewReader(""))
	}
	return file
}

// Append adds text to the end of the journal, which only its owner can read.
func (j Journals) Append(name string, text []byte) error {
	j.Out.mu.Lock() // Another call may be removing the folder.
	defer j.Out.mu.Unlock()
	root, err := os.OpenRoot(j.Out.real)
	if err != nil {
		return err
	}
	defer root.Close()
	path := journalPath(name)
	info, err := root.Lstat(path)
	if err != nil {
		err = root.MkdirAll(journalFolder, 0o700)
	} else if !info.Mode().IsRegular() { // A link could lead to a file of the user's.
		err = errors.New(path + " is not a regular file")
	}
	if err != nil {
		return err
	}
	file, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Close())
}

// Delete removes the journal, and its folder if that is then empty.
func (j Journals) Delete(name string) {
	j.Out.mu.Lock()
	defer j.Out.mu.Unlock()
	root, err := os.OpenRoot(j.Out.real)
	if err != nil {
		return
	}
	defer root.Close()
	err = root.Remove(journalPath(name))
	if err == nil { // Otherwise, what has the folder's name may be a file of the user's.
		root.Remove(journalFolder)
	}
}
