package files

// Walking a root for the matches of a glob.

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxMatches    = 100_000
	maxIgnoreFile = 1 << 20
	ignoredCause  = "ignored by .gitignore"
)

type walk struct {
	*finding
	ctx      context.Context
	absolute bool // The glob was, so the names are.
	isTree   bool // It has **, so it obeys .gitignore and follows no link.
}

func glob(ctx context.Context, root Folder, rel string, absolute bool) *finding {
	parts := strings.Split(filepath.ToSlash(rel), "/")
	w := walk{&finding{root: root, lines: whole, isGlob: true, leftOut: map[string]int{}}, ctx, absolute, slices.Contains(parts, "**")}

	// A folder that exists is taken by its name, whatever characters that has.
	dir := match{".", "."}
	var inForce rules
	for len(parts) > 1 && parts[0] != "**" && root.has(filepath.Join(dir.rel, parts[0])) {
		var ignored bool
		inForce, ignored = w.withOwnRules(dir, inForce).enter(parts[0], true)
		inner, err := root.resolve(filepath.Join(dir.rel, parts[0]))
		if ignored {
			w.leftOut[ignoredCause]++
		}
		if w.err = err; err != nil || ignored {
			return w.finding
		}
		dir, parts = match{filepath.Join(dir.name, parts[0]), inner}, parts[1:]
	}
	w.visit(dir, newPattern(parts), inForce)
	if w.err != nil {
		w.matches = nil
	}
	return w.finding
}

// withOwnRules adds a folder's .gitignore to the rules from above it.
func (w walk) withOwnRules(dir match, above rules) rules {
	name := filepath.Join(dir.rel, ".gitignore")
	if !w.isTree || !w.root.has(name) {
		return above
	}
	text, err := w.root.read(w.ctx, name, whole, maxIgnoreFile, func(int) {})
	if err != nil && err != errNotRegular { // To go on would send what the user meant to keep back.
		w.err = fmt.Errorf("must obey %s, which %v", name, err)
	}
	return slices.Concat(above, parseRules(text))
}

func (w walk) visit(dir match, wanted pattern, inForce rules) {
	entries, err := os.ReadDir(filepath.Join(w.root.real, dir.rel))
	if err != nil {
		w.leftOut["unreadable folders"]++
	}
	inForce = w.withOwnRules(dir, inForce)
	for _, entry := range entries {
		if len(w.matches) > maxMatches {
			w.err = fmt.Errorf("matches over %d files; narrow it", maxMatches)
		}
		if w.ctx.Err() != nil || w.err != nil {
			return
		}
		m := match{filepath.Join(dir.name, entry.Name()), filepath.Join(dir.rel, entry.Name())}
		rest := wanted.after(entry.Name(), true)
		isFolder, isLink := entry.IsDir(), entry.Type()&fs.ModeSymlink != 0
		if isLink && len(rest.places) > 0 {
			info, err := os.Stat(filepath.Join(w.root.real, m.rel))
			isFolder = err == nil && info.IsDir()
		}
		if isFolder && !rest.goesDeeper() || !isFolder && !rest.matched() {
			continue
		}
		var astray error
		if isLink {
			m.rel, astray = w.root.resolve(m.rel)
		}
		switch inside, ignored := inForce.enter(entry.Name(), isFolder); {
		case strings.HasPrefix(entry.Name(), "."):
			w.leftOut["hidden"]++
		case ignored:
			w.leftOut[ignoredCause]++
		case isLink && (w.isTree || astray != nil):
			w.leftOut["links"]++
		case isFolder:
			w.visit(m, rest, inside)
		case w.absolute:
			w.matches = append(w.matches, match{filepath.Join(w.root.Path, m.name), m.rel})
		default:
			w.matches = append(w.matches, match{filepath.ToSlash(m.name), m.rel})
		}
	}
}
