package files

// The file in which a map's results outlive the server.

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// No caller can read or save there, since the name starts with a dot.
const journalFolder = ".thinking-agent"

// A Journal is a file that is only ever added to. It is not synced: what the
// system has taken survives a killed process, and a torn end costs little.
type Journal struct {
	out  *Out
	root *os.Root
	file *os.File
	name string
	size int64
}

// Journal opens the journal of this name, or starts one.
func (o *Out) Journal(name string) (*Journal, error) {
	o.mu.Lock() // Another may be closing, and removing the folder.
	defer o.mu.Unlock()
	root, err := os.OpenRoot(o.real)
	if err != nil {
		return nil, err
	}
	j := &Journal{out: o, root: root, name: filepath.Join(journalFolder, name+".jsonl")}
	if err := j.open(); err != nil {
		j.file.Close()
		root.Close()
		return nil, err
	}
	return j, nil
}

func (j *Journal) open() (err error) {
	if err := j.root.MkdirAll(journalFolder, 0o700); err != nil {
		return err
	}
	// A link could lead to a file of the user's, which must not be added to.
	if info, err := j.root.Lstat(j.name); err == nil && !info.Mode().IsRegular() {
		return errors.New(j.name + " is not a regular file")
	}
	j.file, err = j.root.OpenFile(j.name, os.O_RDWR|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	j.size, err = j.file.Seek(0, io.SeekEnd)
	return err
}

// Earlier returns what has been added so far.
func (j *Journal) Earlier() io.Reader { return io.NewSectionReader(j.file, 0, j.size) }

// Add adds to the end.
func (j *Journal) Add(text []byte) error {
	n, err := j.file.Write(text)
	j.size += int64(n)
	return err
}

// Close keeps the journal, or removes it.
func (j *Journal) Close(keep bool) {
	j.out.mu.Lock()
	defer j.out.mu.Unlock()
	j.file.Close()
	if !keep || j.size == 0 {
		j.root.Remove(j.name)
		j.root.Remove(journalFolder) // This fails, as it should, while there are others.
	}
	j.root.Close()
}
