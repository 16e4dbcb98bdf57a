package main

// files: reading for the caller, inside the folders that the user allowed.
// What is read goes to the provider, and the path comes from a model, so every
// doubt ends in a refusal.

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"
)

// A root is a folder given with -root.
type root struct {
	path string // Absolute, as the user named it.
	real string // With links resolved.
}

// A file is a place inside a root.
type file struct {
	root root
	rel  string
	name string // As the worker is to see it.
}

var (
	errOutside = errors.New("leads outside every -root; name a file inside one")
	errHidden  = errors.New("is hidden (a part of it starts with a dot), and such files may hold secrets; paste what is safe to share")
)

// addRoot allows the server to read below dir.
func (c *config) addRoot(dir, workDir string) {
	if dir = strings.TrimSpace(dir); isUnset(dir) {
		return
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(workDir, dir)
	}
	real, _ := filepath.EvalSymlinks(dir)
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		c.faults = append(c.faults, fmt.Sprintf("-root %s is not a folder. Give the full path of one, without ~.", dir))
		return
	}
	c.roots = append(c.roots, root{filepath.Clean(dir), real})
}

// attachFiles puts the task's files into its prompt, and returns every refusal.
func (t *task) attachFiles(cfg *config) (faults []string) {
	if len(t.files) > 0 && cfg.roots == nil {
		return []string{"files is off, because the server was started without -root DIR: paste the text into input_text"}
	}
	seen := map[string]bool{}
	room := maxPrompt - t.size()
	for _, path := range t.files {
		found, err := findFiles(cfg.roots, path)
		if err != nil {
			faults = append(faults, fmt.Sprintf("files: “%s” %v", path, err))
		}
		for _, f := range found {
			full := filepath.Join(f.root.real, f.rel)
			if seen[full] {
				continue
			}
			seen[full] = true
			text, err := f.read(room)
			if err != nil {
				faults = append(faults, fmt.Sprintf("files: “%s” %v", f.name, err))
				break // One refusal for each path, though a glob could give thousands.
			}
			block := quoteBlock("File", f.name, blankKey(text, cfg.key))
			t.material, room = append(t.material, block), room-len(block)
		}
	}
	return faults
}

// findFiles returns the file that path names in the first root that has it or,
// failing that, its matches as a glob in the first root that has any.
func findFiles(roots []root, path string) ([]file, error) {
	var places []file
	err := errOutside
	for _, r := range roots {
		for _, dir := range []string{r.path, r.real} {
			full := path
			if !filepath.IsAbs(path) {
				full = filepath.Join(dir, path)
			}
			rel, why := below(dir, full)
			if why == nil {
				places = append(places, file{r, rel, path})
				break
			} else if why == errHidden {
				err = why
			}
		}
	}
	if places == nil {
		return nil, err
	}
	for _, f := range places {
		if _, err := os.Lstat(filepath.Join(f.root.real, f.rel)); err == nil {
			return []file{f}, nil
		}
	}
	if strings.Contains(path, "**") {
		return nil, errors.New("has **, which is not supported; give a glob for each depth, such as *.go and */*.go")
	}
	for _, f := range places {
		if matches := f.glob(); matches != nil {
			return matches, nil
		}
	}
	return nil, fmt.Errorf("matches no file; give an absolute path, or one relative to %s", places[0].root.path)
}

// below returns path relative to dir, if it is inside dir and not hidden.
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

// resolve follows the links in rel, and checks the place that they lead to.
func (r root) resolve(rel string) (string, error) {
	real, err := filepath.EvalSymlinks(filepath.Join(r.real, rel))
	if err != nil {
		return "", errors.New("cannot be reached; check its permissions and, if it is a link, its target")
	}
	return below(r.real, real)
}

// glob returns the matches of f, but for folders and for whatever is hidden or
// in a folder that the caller may not list.
func (f file) glob() (matches []file) {
	names, _ := fs.Glob(os.DirFS(f.root.real), filepath.ToSlash(f.rel)) // A malformed pattern matches nothing.
	for _, name := range names {
		full := filepath.Join(f.root.real, name)
		rel, hidden := below(f.root.real, full)
		_, unlisted := f.root.resolve(filepath.Dir(rel))
		if info, err := os.Stat(full); hidden == nil && unlisted == nil && (err != nil || !info.IsDir()) {
			if filepath.IsAbs(f.name) {
				name = filepath.Join(f.root.path, rel)
			}
			matches = append(matches, file{f.root, rel, name})
		}
	}
	return matches
}

// read returns the text of f, if it is at most room bytes.
func (f file) read(room int) (string, error) {
	rel, err := f.root.resolve(f.rel)
	if err != nil {
		return "", err
	}
	// An os.Root holds even if a link is changed after that check.
	dir, err := os.OpenRoot(f.root.real)
	if err != nil {
		return "", fmt.Errorf("cannot be opened (%v)", err)
	}
	defer dir.Close()
	in, err := dir.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO would otherwise hang.
	if err != nil {
		return "", fmt.Errorf("cannot be opened (%v)", err)
	}
	defer in.Close()

	info, err := in.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", errors.New("is not a regular file; for the files of a folder, give a glob such as src/*")
	}
	tooLarge := fmt.Errorf("would take the prompt over the limit of %d MiB; split the task", maxPrompt/mib)
	if info.Size() > int64(room) {
		return "", tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(in, int64(room)+1))
	text := strings.TrimPrefix(string(data), bom)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot be read (%v)", err)
	case len(data) > room:
		return "", tooLarge
	case !isText(text):
		return "", errors.New("is not UTF-8 text; convert it, or leave it out")
	}
	return text, nil
}

// isText reports whether s is UTF-8 without a NUL, which UTF-16 is full of.
func isText(s string) bool {
	return utf8.ValidString(s) && !strings.Contains(s, "\x00")
}
