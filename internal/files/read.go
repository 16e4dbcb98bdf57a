package files

// From the paths that a caller typed to the text of files.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"thinking-agent-mcp/internal/fault"
)

const bom = "\ufeff"

var (
	errNotText    = errors.New("is not UTF-8 text; convert it, or leave it out")
	errNotRegular = errors.New("is not a regular file; for the files of a folder, give a glob such as src/**")
	errTooLarge   = errors.New("is too large")
)

// A File is the text of a file, or of a range of its lines.
type File struct {
	Name  string // As the caller can name it again.
	Text  string
	Lines Range

	top string // The first lines of a table, if Text starts below them.
}

// A Range is of lines, from 1.
type Range struct{ First, Last int }

var whole = Range{1, math.MaxInt}

// Of names these lines of a file, as a path that Read takes.
func (r Range) Of(name string) string {
	if r == whole {
		return name
	}
	return fmt.Sprintf("%s:%d-%d", name, r.First, r.Last)
}

// A Reader finds and reads the files of one call, each of them once.
type Reader struct {
	Roots []Folder
	Clean func(text string) string // Every text passes through it.
	Hold  func(bytes int)          // Asks for memory. If there is none, it ends the call's context.

	found map[string]*finding
	texts map[span]reading
}

// A span is some lines of one file, by its path with all links resolved.
type span struct {
	path  string
	lines Range
}

type reading struct {
	text string
	err  error
}

// A finding is what one of the caller's paths stands for.
type finding struct {
	root    Folder
	matches []match
	lines   Range
	isGlob  bool
	leftOut map[string]int // By cause.
	err     error
}

type match struct {
	name string
	rel  string // Below the root, with links resolved.
}

// Read returns the files that paths stand for, a note on what globs found, and
// every refusal. Together they may have room bytes, which is under the stated limit.
func (r *Reader) Read(ctx context.Context, paths []string, room, limit int) (all []File, note string, faults []string) {
	if len(paths) > 0 && r.Roots == nil {
		return nil, "", []string{"files is off, because the server was started without -root DIR: paste the text into input_text"}
	}
	if r.found == nil {
		r.found, r.texts = map[string]*finding{}, map[span]reading{}
	}
	taken := map[string][]Range{}
	globbed, leftOut := 0, map[string]int{}
	for i, path := range paths {
		if ctx.Err() != nil {
			break
		}
		if r.found[path] == nil {
			r.found[path] = r.find(ctx, path)
		} else if slices.Contains(paths[:i], path) {
			continue
		}
		found := r.found[path]
		err, usable, left := found.err, 0, maps.Clone(found.leftOut)
		for _, m := range found.matches {
			real := filepath.Join(found.root.real, m.rel)
			if slices.Contains(taken[real], found.lines) {
				usable++
				continue
			}
			file, why := r.load(ctx, found, m, room)
			if slices.ContainsFunc(taken[real], found.lines.overlaps) {
				why = errors.New("has lines that an earlier path has too; name each line once")
			}
			if found.isGlob && (why == errNotText || why == errNotRegular) {
				left["not UTF-8 text"]++
				continue
			}
			if why == errTooLarge {
				return nil, "", append(faults, fmt.Sprintf("files: “%s” would take the input over the limit of %d MiB; name fewer files, or a range of lines", m.name, limit>>20))
			}
			if err = why; err != nil {
				path = found.lines.Of(m.name)
				break // One refusal for each path, though a glob could give thousands.
			}
			all, taken[real] = append(all, file), append(taken[real], found.lines)
			room, usable = room-len(file.Text)-len(file.Name), usable+1
			if found.isGlob {
				globbed++
			}
		}
		if err == nil && usable == 0 {
			err = fmt.Errorf("matches no file%s; give an absolute path, or one relative to %s", describe(left), found.root.Path)
		}
		if err != nil {
			faults = append(faults, fmt.Sprintf("files: “%s” %v", fault.Shorten(path, 250), err))
		}
		for cause, n := range left {
			leftOut[cause] += n
		}
	}
	if globbed > 0 {
		note = fmt.Sprintf("Files taken by globs: %d%s.", globbed, describe(leftOut))
	}
	return all, note, faults
}

func (r Range) overlaps(other Range) bool { return r.First <= other.Last && other.First <= r.Last }

func describe(leftOut map[string]int) string {
	var counts []string
	for _, cause := range slices.Sorted(maps.Keys(leftOut)) {
		counts = append(counts, fmt.Sprint(leftOut[cause], " ", cause))
	}
	if counts == nil {
		return ""
	}
	return " (left out: " + strings.Join(counts, ", ") + ")"
}

// find takes path as a file, then as a range of lines, then as a glob, each in
// the first root that has it.
func (r *Reader) find(ctx context.Context, path string) *finding {
	if found := r.findFile(path, whole); found != nil {
		return found
	}
	if name, lines, ok := cutRange(path); ok {
		if found := r.findFile(name, lines); found != nil {
			return found
		}
	}
	var first *finding
	refusal := errOutside
	for _, root := range r.Roots {
		rel, err := root.place(path)
		if err == errHidden {
			refusal = err
		}
		if err != nil {
			continue
		}
		found := glob(ctx, root, rel, filepath.IsAbs(path))
		if found.matches != nil {
			return found
		}
		first = cmp.Or(first, found)
	}
	return cmp.Or(first, &finding{err: refusal})
}

func (r *Reader) findFile(name string, lines Range) *finding {
	for _, root := range r.Roots {
		if rel, err := root.place(name); err == nil && root.has(rel) {
			if rel, err = root.resolve(rel); err != nil {
				return &finding{err: err}
			}
			if lines.First < 1 || lines.Last < lines.First {
				return &finding{err: errors.New("is no range of lines; give the first and the last, from 1, as in app.log:120-240")}
			}
			return &finding{root: root, matches: []match{{name, rel}}, lines: lines}
		}
	}
	return nil
}

// cutRange splits app.log:120-240, or app.log:120 for one line.
func cutRange(path string) (name string, lines Range, ok bool) {
	i := strings.LastIndexByte(path, ':')
	from, to, isRange := strings.Cut(path[i+1:], "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.Atoi(from)
	last, errLast := strconv.Atoi(to)
	return path[:max(i, 0)], Range{first, last}, i > 0 && errFirst == nil && errLast == nil
}

// load returns one match, which may have room bytes.
func (r *Reader) load(ctx context.Context, found *finding, m match, room int) (File, error) {
	read := func(lines Range) reading {
		key := span{filepath.Join(found.root.real, m.rel), lines}
		got, known := r.texts[key]
		if !known {
			got.text, got.err = found.root.read(ctx, m.rel, lines, room, r.Hold)
			if got.text = r.Clean(got.text); got.err != errTooLarge {
				r.texts[key] = got
			}
		}
		return got
	}
	got := read(found.lines)
	if len(got.text) > room {
		return File{}, errTooLarge
	}
	file := File{Name: m.name, Text: got.text, Lines: found.lines}
	if got.err == nil && file.isTable() && found.lines != whole {
		file.top = read(Range{1, topRows}).text
	}
	return file, got.err
}

// read returns some lines of a file, if they come to at most room bytes.
func (f Folder) read(ctx context.Context, rel string, lines Range, room int, hold func(int)) (string, error) {
	dir, err := os.OpenRoot(f.real) // This holds even if a link has changed since it was resolved.
	if err != nil {
		return "", fmt.Errorf("cannot be opened (%v)", err)
	}
	defer dir.Close()
	file, err := dir.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO would otherwise hang.
	if err != nil {
		return "", fmt.Errorf("cannot be opened (%v)", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", errNotRegular
	}

	in := bufio.NewReader(file)
	if start, _ := in.Peek(in.Size()); bytes.IndexByte(start, 0) >= 0 {
		return "", errNotText // Binary, or UTF-16.
	}
	var text strings.Builder
	held := 0
	if lines == whole {
		if info.Size() > int64(room) {
			return "", errTooLarge
		}
		held = int(info.Size())
		if hold(held); ctx.Err() == nil {
			text.Grow(held)
		}
	}
	last := 0 // The last line that has been seen.
	for line := 1; line <= lines.Last && err != io.EOF; {
		var part []byte
		switch part, err = in.ReadSlice('\n'); {
		case err != nil && err != io.EOF && err != bufio.ErrBufferFull:
			return "", fmt.Errorf("cannot be read (%v)", err)
		case ctx.Err() != nil:
			return "", ctx.Err()
		case text.Len() > room:
			return "", errTooLarge
		case line >= lines.First:
			text.Write(part)
		}
		if len(part) > 0 {
			last = line
		}
		if err == nil {
			line++
		}
	}
	hold(max(0, text.Len()-held))
	switch {
	case lines != whole && last < lines.First:
		return "", fmt.Errorf("starts past the end of the file, which has %d lines", last)
	case !utf8.ValidString(text.String()) || strings.Contains(text.String(), "\x00"):
		return "", errNotText
	}
	return strings.TrimPrefix(text.String(), bom), nil
}
