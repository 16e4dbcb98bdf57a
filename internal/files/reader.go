package files

// From the paths that a caller typed to the text of files.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// A File is the text of a file, or of a range of its lines.
type File struct {
	Name        string // As the caller can name it again.
	Path        string // From its root, with slashes.
	Text        string
	First, Last int    // The range, from 1; or both 0, for the whole file.
	Top         string // Of a range: the file's first lines, if they were asked for.
	BOM         bool   // The file began with one, which Text lacks.
	Stray       int    // The first line that had a byte which is not text, or 0.
}

// Place names the file or range, as Read takes it.
func (f File) Place() string {
	if f.First == 0 {
		return f.Name
	}
	return fmt.Sprintf("%s:%d-%d", f.Name, f.First, f.Last)
}

// A span is a range of lines, from 1.
type span struct{ first, last int }

var whole = span{1, math.MaxInt}

// A Reader finds and reads the files of one call, each of them once.
type Reader struct {
	Roots []Folder
	Clean func(text string) string // Every text passes through it.

	found map[string]*finding // By path and exclusions.
	texts map[string][]File   // By real path and spans.
}

// A Request is what one prompt or map is to have.
type Request struct {
	Paths    []string
	Limit    int // On their bytes together.
	TopLines int // How many to put in the Top of a range. A table's header is among them.
}

// A finding is what one of the caller's paths stands for.
type finding struct {
	root    Folder
	matches []match
	lines   span
	isGlob  bool
	leftOut map[string]int // By cause.
	err     error
}

type match struct {
	name string // For the caller.
	path string // Below the root, by the caller's words.
	rel  string // The same, with links resolved.
}

// A want is one file, and all the lines of it that the paths ask for.
type want struct {
	match
	root    Folder
	spans   []span
	named   bool // By a path that is no glob.
	globbed bool
	taken   bool
}

const notText = "not UTF-8 text"

// Read returns the files that some paths stand for, notes on them, and every refusal.
func (r *Reader) Read(ctx context.Context, req Request) (all []File, notes []string, faults fault.List) {
	if len(req.Paths) > 0 && r.Roots == nil {
		faults.Add("files is off, because the server was started without -root DIR: paste the text into input_text")
		return nil, nil, faults
	}
	refuse := func(path string, why error) { faults.Add("files: “%s” %v", fault.Shorten(path, 250), why) }
	paths, findings := r.findAll(ctx, req.Paths)
	wants, byPath := gather(findings)

	room := req.Limit
	globbed := 0
	var skipped, stray []string
	for _, w := range wants {
		files, err := r.load(ctx, w, room, req.TopLines)
		switch {
		case ctx.Err() != nil:
			return nil, nil, nil // The caller will say why.
		case err == errTooLarge:
			const cure = "name fewer files or a range of lines, even for a sample"
			refuse(w.name, fmt.Errorf("would take the input over the limit of %d MiB; %s", req.Limit>>20, cure))
			return nil, nil, faults
		case !w.named && (err == errNotText || err == errNotRegular):
			skipped = append(skipped, w.name)
			continue
		case err != nil:
			refuse(w.name, err)
		case w.globbed:
			globbed++
		}
		w.taken = true
		for _, f := range files {
			room -= len(f.Text)
			if f.Stray > 0 {
				stray = append(stray, fmt.Sprintf("%s:%d", f.Name, f.Stray))
			}
		}
		all = append(all, files...)
	}

	leftOut := map[string]int{notText: len(skipped)}
	for i, found := range findings {
		taken := func(m match) bool { return byPath[found.root.realPath(m)].taken }
		if found.err != nil {
			refuse(paths[i], found.err)
		} else if !slices.ContainsFunc(found.matches, taken) {
			refuse(paths[i], found.nothing())
		}
		for cause, n := range found.leftOut {
			leftOut[cause] += n
		}
	}
	if len(req.Paths) > 0 && len(paths) == 0 {
		faults.Add("files has only entries that start with !, which leave files out: add a glob such as **/*.go")
	}
	if globbed > 0 {
		notes = append(notes, fmt.Sprintf("Files taken by globs: %d%s.", globbed, describe(leftOut)))
	}
	if skipped != nil {
		notes = append(notes, "Left out, as "+notText+": "+fault.Some(skipped, 5)+".")
	}
	if stray != nil {
		notes = append(notes, "Bytes that are not UTF-8 text were read as U+FFFD, first at "+fault.Some(stray, 5)+".")
	}
	return all, notes, faults
}

// nothing is the refusal of a path that stands for no text.
func (f *finding) nothing() error {
	leftOut := map[string]int{notText: len(f.matches)}
	maps.Copy(leftOut, f.leftOut)
	return fmt.Errorf("matches no file%s; give an absolute path, or one relative to %s", describe(leftOut), f.root.Path)
}

func describe(leftOut map[string]int) string {
	var counts []string
	for _, cause := range slices.Sorted(maps.Keys(leftOut)) {
		if leftOut[cause] > 0 {
			counts = append(counts, fmt.Sprint(leftOut[cause], " ", cause))
		}
	}
	if counts == nil {
		return ""
	}
	return " (left out: " + strings.Join(counts, ", ") + ")"
}

// gather returns each file once, in the order of its first mention.
func gather(findings []*finding) (wants []*want, byPath map[string]*want) {
	byPath = map[string]*want{}
	for _, found := range findings {
		for _, m := range found.matches {
			w := byPath[found.root.realPath(m)]
			if w == nil {
				w = &want{match: m, root: found.root}
				wants = append(wants, w)
				byPath[found.root.realPath(m)] = w
			}
			w.spans = append(w.spans, found.lines)
			w.named = w.named || !found.isGlob
			w.globbed = w.globbed || found.isGlob
		}
	}
	return wants, byPath
}

// joined sorts spans, and makes one of those that overlap.
func joined(spans []span) (all []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, s := range spans {
		if n := len(all) - 1; n >= 0 && s.first <= all[n].last {
			all[n].last = max(all[n].last, s.last)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// load returns the lines that are wanted of one file, if they come to at most room bytes.
func (r *Reader) load(ctx context.Context, w *want, room, topLines int) ([]File, error) {
	spans := joined(w.spans)
	key := fmt.Sprint(w.root.realPath(w.match), spans)
	if r.texts[key] == nil {
		files, err := w.root.read(ctx, w.rel, spans, room)
		if err != nil {
			return nil, err
		}
		for i := range files {
			files[i].Text = r.Clean(files[i].Text)
		}
		r.texts[key] = files
	}
	top := ""
	if topLines > 0 && spans[0] != whole {
		first, err := w.root.read(ctx, w.rel, []span{{1, topLines}}, room)
		if err == nil { // Lines that are too large for that are no table's header.
			top = r.Clean(first[0].Text)
		}
	}
	files := slices.Clone(r.texts[key])
	for i := range files {
		files[i].Name = w.name
		files[i].Path = filepath.ToSlash(w.path)
		files[i].Top = top
		room -= len(files[i].Text)
	}
	if room < 0 {
		return nil, errTooLarge
	}
	return files, nil
}

// findAll returns the entries that name files, each once, and what they stand for.
func (r *Reader) findAll(ctx context.Context, entries []string) (paths []string, findings []*finding) {
	if r.found == nil {
		r.found = map[string]*finding{}
		r.texts = map[string][]File{}
	}
	var exclusions []string
	seen := map[string]bool{}
	for _, entry := range entries {
		rule, excludes := strings.CutPrefix(strings.TrimSpace(entry), "!")
		if excludes && r.findFile(entry, whole) == nil {
			exclusions = append(exclusions, rule)
		} else if !seen[entry] {
			seen[entry] = true
			paths = append(paths, entry)
		}
	}
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		key := fmt.Sprintf("%q %q", path, exclusions)
		if r.found[key] == nil {
			r.found[key] = r.find(ctx, path, exclusions)
		}
		findings = append(findings, r.found[key])
	}
	return paths, findings
}

// find takes path as a file, then as a range of lines, then as a glob, each in
// the first root that has it.
func (r *Reader) find(ctx context.Context, path string, exclusions []string) *finding {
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
		found := glob(ctx, root, rel, filepath.IsAbs(path), exclusions)
		if found.matches != nil {
			return found
		}
		first = cmp.Or(first, found)
	}
	return cmp.Or(first, &finding{err: refusal})
}

var errNoRange = errors.New("is no range of lines; give the first and the last, from 1, as in app.log:120-240")

func (r *Reader) findFile(name string, lines span) *finding {
	for _, root := range r.Roots {
		path, err := root.place(name)
		if err != nil || !root.has(path) {
			continue
		}
		rel, err := root.resolve(path)
		if err != nil {
			return &finding{err: err}
		}
		if lines.first < 1 || lines.last < lines.first {
			return &finding{err: errNoRange}
		}
		return &finding{root: root, matches: []match{{name, path, rel}}, lines: lines}
	}
	return nil
}

// cutRange splits app.log:120-240, or app.log:120 for one line.
func cutRange(path string) (name string, lines span, ok bool) {
	i := strings.LastIndexByte(path, ':')
	from, to, isRange := strings.Cut(path[i+1:], "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.Atoi(from)
	last, errLast := strconv.Atoi(to)
	return path[:max(i, 0)], span{first, last}, i > 0 && errFirst == nil && errLast == nil
}
