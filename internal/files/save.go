package files

// Saving. This is the only code of the server that changes the disk, and all
// that it can do is to make a new file, and folders for it.

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Vacant returns the full path that Save would write, if nothing is there yet.
func (f Folder) Vacant(path string) (string, error) {
	rel, err := f.place(path)
	switch {
	case err == errOutside:
		return "", fmt.Errorf("leads outside the -out folder; give a path inside %s", f.Path)
	case err != nil:
		return "", err
	case rel == "." || path == "" || os.IsPathSeparator(path[len(path)-1]):
		return "", errors.New("names a folder; add a name for the file")
	}
	at := f.real
	for part := range strings.SplitSeq(rel, string(filepath.Separator)) {
		at = filepath.Join(at, part)
		switch info, err := os.Lstat(at); {
		case errors.Is(err, fs.ErrNotExist):
			return filepath.Join(f.Path, rel), nil
		case err != nil:
			return "", fmt.Errorf("cannot be made (%v); give another name", errors.Unwrap(err))
		case !info.IsDir() && at != filepath.Join(f.real, rel):
			return "", errors.New("passes through a link or a file; give a path of plain folders")
		}
	}
	return "", errors.New("exists, and nothing is ever replaced; give a new name")
}

// Save writes text to a new file, and returns its full path.
func (f Folder) Save(path, text string) (string, error) {
	full, err := f.Vacant(path)
	if err != nil {
		return "", err
	}
	rel, _ := f.place(path)
	if err := f.create(rel, text); err != nil {
		return "", fmt.Errorf("cannot be written (%v)", err)
	}
	return full, nil
}

func (f Folder) create(rel, text string) error {
	dir, err := os.OpenRoot(f.real) // This holds even if a link has appeared since the check.
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.MkdirAll(filepath.Dir(rel), 0o777); err != nil {
		return err
	}
	out, err := dir.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	if err = cmp.Or(err, out.Close()); err != nil {
		dir.Remove(rel) // Half an answer must not pass for a whole one.
	}
	return err
}
