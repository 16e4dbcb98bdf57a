package files

// From one entry of the argument files to the files that it stands for.

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/secret"
)

// A span is a range of lines, from 1. Until its file has been read, a first of -200 stands for the last 200 lines.
type span struct{ first, last int }

var whole = span{1, math.MaxInt}

// An expansion is what one of the caller's paths stands for.
type expansion struct {
	root    Folder
	matches []match
	lines   span
	isGlob  bool
	skipped map[string]int // What the glob left out, by reason.
	secrets []string       // The names of those that were secret.
	err     error
}

// A match is one file or folder.
type match struct {
	name string // For the caller.
	path string // Below the root, as the caller wrote it.
	rel  string // The same, with links resolved.
}

// isSecret reports whether the file, or the link that leads to it, is named like a secret.
func (m match) isSecret() bool {
	return secret.IsFileName(filepath.Base(m.path)) || secret.IsFileName(filepath.Base(m.rel))
}

var (
	errSecret  = errors.New("is named like a file of secrets, and those are never sent; name another")
	errNoFile  = errors.New("is no file that may be read: it is missing, or hidden, or a glob that needs a -root")
	errNoRange = errors.New("is no range of lines; give the first and the last, from 1, as in app.log:120-240")
)

// find takes path as a file, then as a range of lines, then as a glob, each in
// the first root that has it.
func (r *Reader) find(ctx context.Context, path string, exclusions []string) *expansion {
	if found := r.findFile(path, whole); found != nil {
		return found
	}
	if name, lines, ok := cutRange(path); ok {
		if found := r.findFile(name, lines); found != nil {
			return found
		}
	}
	alternatives, err := expandBraces(path)
	if err != nil {
		return &expansion{err: err}
	}
	var first *expansion
	refusal := errOutside
	for root, base := range r.bases(r.Roots) {
		patterns, err := root.relAll(base, alternatives)
		if err == errHidden {
			refusal = err
		}
		if err != nil {
			continue
		}
		w := walk{ctx: ctx, root: root, exclusions: exclusions, absolute: filepath.IsAbs(path)}
		found := w.glob(patterns)
		if found.matches != nil {
			return found
		}
		first = cmp.Or(first, found)
		if found.skipped[skipExcluded] > 0 {
			break // The same files may lie in a later root too, where an anchored exclusion would miss them.
		}
	}
	if first == nil && r.AnyFile && refusal == errOutside {
		refusal = errNoFile
	}
	return cmp.Or(first, &expansion{err: refusal})
}

// bases yields each root with the folders that a relative path may start from, in the order in which to try them.
func (r *Reader) bases(roots []Folder) iter.Seq2[Folder, string] {
	return func(yield func(Folder, string) bool) {
		for _, root := range roots {
			if r.WorkDir != "" && !yield(root, r.WorkDir) {
				return
			}
		}
		for _, root := range roots {
			if r.WorkDir != root.Path && !r.AnyFile && !yield(root, root.Path) {
				return
			}
		}
	}
}

// findFile returns the file of this name in the first root that has one, or nil.
func (r *Reader) findFile(name string, lines span) *expansion {
	roots := r.Roots
	if r.AnyFile {
		disk, _ := Open(filepath.VolumeName(from(r.WorkDir, name)) + string(filepath.Separator))
		roots = append(slices.Clip(roots), disk)
	}
	for root, base := range r.bases(roots) {
		path, err := root.rel(from(base, name))
		if err != nil || !root.has(path) {
			continue
		}
		rel, err := root.resolve(path)
		m := match{name, path, rel}
		switch {
		case err == errOutside && r.AnyFile: // It is a link, and the disk is yet to be tried.
			continue
		case err != nil:
			return &expansion{err: err}
		case m.isSecret():
			return &expansion{err: errSecret}
		case lines.first == 0 || lines.last < lines.first:
			return &expansion{err: errNoRange}
		}
		return &expansion{root: root, matches: []match{m}, lines: lines}
	}
	return nil
}

// cutRange splits app.log:120-240, app.log:120 for one line, app.log:120- for the rest, or app.log:-200 for the end.
func cutRange(path string) (name string, lines span, ok bool) {
	i := strings.LastIndexByte(path, ':')
	from, to, isRange := strings.Cut(path[i+1:], "-")
	first, errFirst := strconv.Atoi(from)
	last, errLast := strconv.Atoi(to)
	name = path[:max(i, 0)]
	switch {
	case i <= 0:
		return "", span{}, false
	case !isRange:
		return name, span{first, first}, errFirst == nil
	case from == "":
		return name, span{-last, math.MaxInt}, errLast == nil && last >= 0
	case to == "":
		return name, span{first, math.MaxInt}, errFirst == nil
	}
	return name, span{first, last}, errFirst == nil && errLast == nil
}

// expandBraces turns *.{md,txt} into *.md and *.txt. Braces without a comma are ordinary characters.
func expandBraces(pattern string) (done []string, err error) {
	const maxAlternatives = 256
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		before, choices, after := cutBraces(todo[0])
		if choices == nil {
			done = append(done, todo[0])
		}
		for _, choice := range choices {
			todo = append(todo, before+strings.TrimSpace(choice)+after)
		}
		if len(done)+len(todo) > maxAlternatives {
			return nil, errors.New("has too many alternatives in braces; split it")
		}
	}
	return done, nil
}

// cutBraces splits pattern at its first innermost pair of braces that holds a comma.
func cutBraces(pattern string) (before string, choices []string, after string) {
	open := -1
	for i := range len(pattern) {
		if pattern[i] == '{' {
			open = i
		} else if pattern[i] == '}' && open >= 0 {
			if inside := pattern[open+1 : i]; strings.Contains(inside, ",") {
				return pattern[:open], strings.Split(inside, ","), pattern[i+1:]
			}
			open = -1
		}
	}
	return pattern, nil, ""
}
