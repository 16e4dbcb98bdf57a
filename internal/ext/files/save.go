package files

// Saving. With journal.go, this is the only code of the server that changes the
// disk. It makes new files and folders, and removes only files that it has just made.

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// Out is the folder of -out, and the paths in it that running calls are going to take.
type Out struct {
	Folder

	mu     sync.Mutex
	claims map[string]int // Of files, and with a slash at the end, of the folders that they need.
}

// OpenOut returns the folder at the absolute path dir. It makes that folder if only its parent exists.
func OpenOut(dir string) (*Out, bool) {
	os.Mkdir(dir, 0o777) // If this fails and the folder is not there, Open says so.
	folder, ok := Open(dir)
	return &Out{Folder: folder}, ok
}

// Claim reserves paths for a call until it releases them. It refuses those that
// could not be saved, before their text is paid for. For resuming, see Save.
func (o *Out) Claim(paths []string, resuming bool) (release func(), problems fault.List) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var claimed []string
	writable := map[string]bool{}
	for _, path := range paths {
		rel, existing, err := o.checkFree(path)
		if resuming && err == errExists {
			err = nil
		}
		if err == nil && o.clashes(rel) {
			err = errors.New("is another task's or a running call's, or one path lies inside the other; give another")
		}
		if err == nil && !writable[existing] {
			err = o.probe(existing)
			writable[existing] = err == nil
		}
		if err != nil {
			problems.Add("save_to: “%s” %v", fault.Shorten(path, 250), err)
			continue
		}
		o.count(rel, +1)
		claimed = append(claimed, rel)
	}
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, rel := range claimed {
			o.count(rel, -1)
		}
	}, problems
}

// withParents returns rel, and then each folder above it. Some disks ignore letter case, so this does.
func withParents(rel string) (all []string) {
	for rel = strings.ToLower(rel); rel != "."; rel = filepath.Dir(rel) {
		all = append(all, rel)
	}
	return all
}

func (o *Out) count(rel string, by int) {
	if o.claims == nil {
		o.claims = map[string]int{}
	}
	for i, name := range withParents(rel) {
		if i > 0 {
			name += "/"
		}
		o.claims[name] += by
		if o.claims[name] == 0 {
			delete(o.claims, name)
		}
	}
}

func (o *Out) clashes(rel string) bool {
	names := withParents(rel)
	for _, name := range names {
		if o.claims[name] > 0 {
			return true
		}
	}
	return o.claims[names[0]+"/"] > 0
}

var errExists = errors.New("exists, and nothing is ever replaced; give a new name")

// checkFree returns path relative to the folder, and the deepest folder on the way that
// exists. If anything is at path already, it returns errExists beside them.
func (o *Out) checkFree(path string) (rel, existing string, err error) {
	rel, err = o.rel(path)
	switch {
	case err == errOutside:
		return "", "", fmt.Errorf("leads outside the -out folder; give a path inside %s", o.Path)
	case err != nil:
		return "", "", err
	case rel == "." || IsFolder(path):
		return "", "", errors.New(`names a folder, which only a map that returns "text" can fill; add a file's name`)
	}
	existing = "."
	for part := range strings.SplitSeq(rel, string(filepath.Separator)) {
		next := filepath.Join(existing, part)
		info, err := os.Lstat(filepath.Join(o.real, next))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return rel, existing, nil
		case err != nil:
			return "", "", fmt.Errorf("cannot be made (%v); give another name", errors.Unwrap(err))
		case !info.IsDir() && next != rel:
			return "", "", errors.New("passes through a link or a file; give a path of plain folders")
		}
		existing = next
	}
	return rel, filepath.Dir(rel), errExists
}

// IsFolder reports whether path, by its last character, names a folder.
func IsFolder(path string) bool { return path != "" && os.IsPathSeparator(path[len(path)-1]) }

// Locate returns the full form of a path inside the folder.
func (o *Out) Locate(path string) string {
	rel, _ := o.rel(path)
	return filepath.Join(o.Path, rel)
}

// probe makes a file in a folder, and removes it. No look at permissions is as sure.
func (o *Out) probe(folder string) error {
	root, err := os.OpenRoot(o.real)
	if err == nil {
		defer root.Close()
		name := tempName(folder)
		err = create(root, name, ownerOnly, writeNothing, io.Discard)
		root.Remove(name)
	}
	if err != nil {
		return fmt.Errorf("cannot be written (%v); give another folder, or have the user allow writing there", err)
	}
	return nil
}

func tempName(folder string) string { return filepath.Join(folder, "."+rand.Text()+".part") }

// A Receipt says what was saved.
type Receipt struct {
	Bytes, Lines int
	Start        string // The first few hundred bytes.

	midLine bool
}

// Write adds text to the counts.
func (r *Receipt) Write(text []byte) (int, error) {
	r.Bytes += len(text)
	r.Lines += bytes.Count(text, []byte("\n"))
	r.Start += string(text[:min(len(text), 1000-len(r.Start))])
	r.midLine = !bytes.HasSuffix(text, []byte("\n"))
	return len(text), nil
}

// Save writes all the outputs, or none. Each gets its name only once all are
// whole, so that half an answer never passes for one, even if the server is killed.
//
// With resuming, an earlier Save of the same outputs may have been killed. Then a name
// may be taken already, by the empty file that holds it or by just the same text.
func (o *Out) Save(outputs []textfile.Output, resuming bool) (receipt Receipt, err error) {
	root, err := os.OpenRoot(o.real) // This holds even if a link has appeared since the check.
	if err != nil {
		return receipt, err
	}
	defer root.Close()
	var temps, names, made []string
	leftOver := map[string]bool{}
	defer func() {
		if err != nil {
			for _, name := range append(temps, made...) {
				root.Remove(name)
			}
		}
	}()

	for _, d := range outputs {
		name, _, err := o.checkFree(d.Path)
		if resuming && err == errExists && o.isLeftOver(name, d.Write) {
			leftOver[name] = true
		} else if err != nil {
			return receipt, fmt.Errorf("“%s” %w", d.Path, err)
		}
		temp := tempName(filepath.Dir(name))
		temps = append(temps, temp)
		names = append(names, name)
		err = create(root, temp, modeOf(d.Access), d.Write, &receipt)
		if err != nil {
			return receipt, fmt.Errorf("“%s” cannot be written (%w)", d.Path, err)
		}
	}
	for i, name := range names {
		// A rename would replace a file that has just appeared, so the name is first taken by an empty one.
		if !leftOver[name] {
			err = create(root, name, ownerOnly, writeNothing, io.Discard)
		}
		if err == nil && !leftOver[name] {
			made = append(made, name)
		}
		if err == nil {
			err = root.Rename(temps[i], name)
		}
		if err != nil {
			return receipt, fmt.Errorf("“%s” cannot be written (%w)", outputs[i].Path, err)
		}
	}
	if receipt.midLine {
		receipt.Lines++
	}
	return receipt, nil
}

// isLeftOver reports whether the file at rel is empty, or has just what write writes.
func (o *Out) isLeftOver(rel string, write func(io.Writer)) bool {
	info, err := os.Lstat(filepath.Join(o.real, rel))
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, size, err := o.open(rel)
	if err != nil {
		return false
	}
	defer file.Close()
	found := sha256.New()
	wanted := sha256.New()
	io.Copy(found, file)
	write(wanted)
	return size == 0 || bytes.Equal(found.Sum(nil), wanted.Sum(nil))
}

const ownerOnly = 0o600

// modeOf returns the permissions of a new file, of which the system's umask may take some away.
func modeOf(access *textfile.Access) fs.FileMode {
	mode := fs.FileMode(0o666)
	if access != nil && access.Executable {
		mode = 0o777
	}
	if access != nil && access.Private {
		mode &= 0o700
	}
	return mode
}

func writeNothing(io.Writer) {}

// create makes a new file, and folders for it. What it writes goes to tee too.
func create(root *os.Root, name string, mode fs.FileMode, write func(io.Writer), tee io.Writer) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(io.MultiWriter(file, tee)) // It remembers its first error.
	write(buffered)
	return cmp.Or(buffered.Flush(), file.Close())
}
