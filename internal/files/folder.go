// Package files reads and writes users' files, inside the folders that the user
// allowed. What is read goes to the provider, and every path comes from a
// model, so every doubt ends in a refusal.
package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// The errors of this package finish a sentence that starts with the path.
var (
	errOutside = errors.New("leads outside every -root; name a file inside one")
	errHidden  = errors.New("is hidden (a part of it starts with a dot), " +
		"and such files may hold secrets or run as code; name another")
)

// A Folder is one that was given with -root or -out.
type Folder struct {
	Path string // Absolute, as the user named it.
	real string // With links resolved.
}

// Open checks that the absolute path dir is a folder.
func Open(dir string) (Folder, bool) {
	real, _ := filepath.EvalSymlinks(dir)
	info, err := os.Stat(real)
	return Folder{filepath.Clean(dir), real}, err == nil && info.IsDir()
}

// place returns path relative to f, if by its words it is inside f and not hidden.
func (f Folder) place(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.Path, path)
	}
	if rel, err := below(f.Path, path); err != errOutside {
		return rel, err
	}
	return below(f.real, path)
}

// resolve follows the links in rel, and checks the place that they lead to.
func (f Folder) resolve(rel string) (string, error) {
	real, err := filepath.EvalSymlinks(filepath.Join(f.real, rel))
	if err != nil {
		return "", errors.New("cannot be reached; check its permissions and, if it is a link, its target")
	}
	return below(f.real, real)
}

func (f Folder) realPath(m match) string { return filepath.Join(f.real, m.rel) }

func (f Folder) has(rel string) bool {
	_, err := os.Lstat(filepath.Join(f.real, rel))
	return err == nil
}

func below(dir, path string) (string, error) {
	rel, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return "", errOutside
	}
	if rel != "." && strings.Contains("/"+filepath.ToSlash(rel), "/.") {
		return "", errHidden
	}
	return rel, nil
}
