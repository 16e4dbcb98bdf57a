// Package files reads and writes users' files, inside the folders that the user
// allowed. What is read goes to the provider, and every path comes from a
// model, so every doubt ends in a refusal.
package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"thinking-agent-mcp/internal/ext/textfile"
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

// Open returns the folder at the absolute path dir, and reports whether there is one.
func Open(dir string) (Folder, bool) {
	real, _ := filepath.EvalSymlinks(dir)
	info, err := os.Stat(real)
	return Folder{filepath.Clean(dir), real}, err == nil && info.IsDir()
}

// rel returns path relative to f, if by its spelling it is inside f and not hidden.
func (f Folder) rel(path string) (string, error) {
	path = from(f.Path, path)
	if rel, err := below(f.Path, path); err != errOutside {
		return rel, err
	}
	return below(f.real, path)
}

// from returns a path that, if it is relative, starts from base.
func from(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// relAll is rel for several paths from base, of which none may fail.
func (f Folder) relAll(base string, paths []string) (rels []string, err error) {
	for _, path := range paths {
		rel, err := f.rel(from(base, path))
		if err != nil {
			return nil, err
		}
		rels = append(rels, rel)
	}
	return rels, nil
}

// Contains reports whether other is f, or a folder inside it that is not hidden.
func (f Folder) Contains(other Folder) bool {
	_, err := below(f.real, other.real)
	return err == nil
}

// Is reports whether f is the folder at path, under any name.
func (f Folder) Is(path string) bool {
	mine, _ := os.Stat(f.real)
	other, _ := os.Stat(path)
	return mine != nil && other != nil && os.SameFile(mine, other)
}

// Holds reports whether f is the folder at path, or any above it.
func (f Folder) Holds(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	for err == nil && !f.Is(real) {
		if real == filepath.Dir(real) {
			return false
		}
		real = filepath.Dir(real)
	}
	return err == nil && path != ""
}

// Exists reports whether there is a regular file at path.
func Exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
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

// Has reports whether there is anything at path, inside f.
func (f Folder) Has(path string) bool {
	rel, err := f.rel(path)
	return err == nil && f.has(rel)
}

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

// accessTo returns what a file that is saved must keep of the access to the one at a real path. That is private if any
// user cannot read it, since a new file may have another group. Folders that are above -out too shield both alike.
func (r *Reader) accessTo(path string) textfile.Access {
	if r.Out == nil {
		return textfile.Access{}
	}
	info, err := os.Stat(path)
	if err != nil {
		return textfile.Access{Private: true}
	}
	access := textfile.Access{Private: info.Mode()&0o044 != 0o044, Executable: info.Mode()&0o100 != 0}
	for dir := filepath.Dir(path); dir != path; dir = filepath.Dir(dir) {
		path = dir
		if _, known := r.closed[dir]; !known {
			info, err := os.Stat(dir)
			_, outside := below(dir, r.Out.real)
			r.closed[dir] = outside == errOutside && (err != nil || info.Mode()&0o011 != 0o011)
		}
		access.Private = access.Private || r.closed[dir]
	}
	return access
}
