package files

// The files in which maps' results outlive the server.

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// No caller can read or save there, since the name starts with a dot.
const journalFolder = ".thinking-agent"

// A journal's file is not synced: what the system has accepted survives a killed process, and a torn
// end costs little. Nor is it held open, since another server may use the same folder.
func journalPath(name string) string { return filepath.Join(journalFolder, name+".jsonl") }

// OpenJournal returns what a journal holds, or nothing.
func (o *Out) OpenJournal(name string) []io.ReadCloser {
	file, _, err := o.open(journalPath(name))
	if err != nil {
		return nil
	}
	return []io.ReadCloser{file}
}

// AppendJournal adds text to the end of the journal, which only its owner can read.
func (o *Out) AppendJournal(name string, text []byte) error {
	o.mu.Lock() // Another call may be removing the folder.
	defer o.mu.Unlock()
	root, err := os.OpenRoot(o.real)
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

// DeleteJournal removes the journal, and its folder if that is then empty.
func (o *Out) DeleteJournal(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	root, err := os.OpenRoot(o.real)
	if err != nil {
		return
	}
	defer root.Close()
	err = root.Remove(journalPath(name))
	if err == nil { // Otherwise, what has the folder's name may be a file of the user's.
		root.Remove(journalFolder)
	}
}
