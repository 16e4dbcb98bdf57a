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
)

type walk struct {
	*finding
	ctx      context.Context
	absolute bool // The glob was, so the names are.
	isTree   bool // It has **, so it obeys .gitignore and follows no link.
}

func glob(ctx context.Context, root Folder, rel string, absolute bool, exclusions []string) *finding {
	parts := strings.Split(filepath.ToSlash(rel), "/")
	found := &finding{root: root, lines: whole, isGlob: true, leftOut: map[string]int{}}
	w := walk{finding: found, ctx: ctx, absolute: absolute, isTree: slices.Contains(parts, "**")}
	inForce := callersRules(exclusions, filepath.ToSlash(root.Path))

	// A folder that exists is taken by its name, whatever characters that has.
	dir := match{path: ".", rel: "."}
	for len(parts) > 1 && parts[0] != "**" && root.has(filepath.Join(dir.rel, parts[0])) {
		inside, ignored := w.withOwnRules(dir, inForce).enter(parts[0], true)
		if ignored != "" {
			w.leftOut[ignored]++
			return found
		}
		inner, err := root.resolve(filepath.Join(dir.rel, parts[0]))
		if err != nil {
			w.err = err
			return found
		}
		dir = match{path: filepath.Join(dir.path, parts[0]), rel: inner}
		inForce = inside
		parts = parts[1:]
	}
	w.visit(dir, newPattern(parts), inForce)
	if w.err != nil {
		w.matches = nil
	}
	return found
}

// withOwnRules adds a folder's .gitignore to the rules from above it.
func (w walk) withOwnRules(dir match, above rules) rules {
	name := filepath.Join(dir.rel, ".gitignore")
	if !w.isTree || !w.root.has(name) {
		return above
	}
	files, err := w.root.read(w.ctx, name, []span{whole}, maxIgnoreFile)
	if err == nil {
		return above.with(parseRules(files[0].Text))
	}
	if err != errNotRegular { // To go on would send what the user meant to keep back.
		w.err = fmt.Errorf("must obey %s, which %v", name, err)
	}
	return above
}

func (w walk) visit(dir match, wanted pattern, inForce rules) {
	entries, err := os.ReadDir(w.root.realPath(dir))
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
		m := match{path: filepath.Join(dir.path, entry.Name()), rel: filepath.Join(dir.rel, entry.Name())}
		rest := wanted.after(entry.Name(), true)
		isFolder := entry.IsDir()
		isLink := entry.Type()&fs.ModeSymlink != 0
		if isLink && len(rest.places) > 0 {
			info, err := os.Stat(w.root.realPath(m))
			isFolder = err == nil && info.IsDir()
		}
		if isFolder && !rest.goesDeeper() || !isFolder && !rest.matched() {
			continue
		}
		var astray error
		if isLink {
			m.rel, astray = w.root.resolve(m.rel)
		}
		m.name = filepath.ToSlash(m.path)
		if w.absolute {
			m.name = filepath.Join(w.root.Path, m.path)
		}
		inside, ignored := inForce.enter(entry.Name(), isFolder)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
			w.leftOut["hidden"]++
		case ignored != "":
			w.leftOut[ignored]++
		case isLink && (w.isTree || astray != nil):
			w.leftOut["links"]++
		case isFolder:
			w.visit(m, rest, inside)
		default:
			w.matches = append(w.matches, m)
		}
	}
}
