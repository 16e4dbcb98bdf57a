package files

// Walking a root for the matches of a glob.

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxMatches    = 100_000
	maxIgnoreFile = 1 << 20
)

// Why a glob leaves a file or folder out, as notes say it.
const (
	skipHidden   = "hidden"
	skipSecret   = "secret"
	skipIgnored  = "ignored by git"
	skipExcluded = "excluded with !"
	skipNotText  = "not UTF-8 text"
)

// A walk finds the matches of one glob in one root.
type walk struct {
	ctx          context.Context
	root         Folder
	exclusions   []string
	absolute     bool // The glob is, so the names are.
	takesIgnored bool

	found     *expansion
	recursive bool // The glob has **, so it follows no link.
}

// glob returns the matches of some patterns, which are the alternatives of one glob.
func (w walk) glob(patterns []string) *expansion {
	w.found = &expansion{root: w.root, lines: whole, isGlob: true, skipped: map[string]int{}}
	for _, pattern := range patterns {
		parts := strings.Split(filepath.ToSlash(pattern), "/")
		w.takesIgnored = w.isAimedAtIgnored(parts)
		w.walkPattern(parts)
	}
	if w.found.err != nil {
		w.found.matches = nil
	}
	byName := func(a, b match) int { // As a walk orders them: a folder's files stay together.
		return strings.Compare(strings.ReplaceAll(a.name, "/", "\x00"), strings.ReplaceAll(b.name, "/", "\x00"))
	}
	if len(patterns) > 1 {
		slices.SortFunc(w.found.matches, byName)
	}
	return w.found
}

// isAimedAtIgnored reports whether a glob without ** is itself ignored when it is read as a path, as logs/*.log is
// under the rule *.log. Then it was meant for ignored files. One that only happens to match nothing else was not.
func (w walk) isAimedAtIgnored(parts []string) bool {
	if slices.Contains(parts, "**") {
		return false
	}
	w.takesIgnored = false
	active := w.rulesFromAbove()
	dir := match{rel: "."}
	for i, part := range parts {
		isFolder := i < len(parts)-1
		active = w.addGitRules(dir, active)
		// Some repositories ignore *, and then list what they want. There, * is meant for those.
		if part == "*" && slices.ContainsFunc(active, rule.takesBackVisible) {
			return false
		}
		inside, ignored := active.enter(part, isFolder)
		if ignored != "" {
			return true
		}
		active = inside
		dir.rel = filepath.Join(dir.rel, part)
	}
	return false
}

func (w walk) walkPattern(parts []string) {
	w.recursive = slices.Contains(parts, "**")
	active := exclusionRules(w.exclusions, filepath.ToSlash(w.root.Path)).with(w.rulesFromAbove())

	// A folder that exists is taken by its name, whatever characters that has.
	dir := match{path: ".", rel: "."}
	for len(parts) > 1 && parts[0] != "**" && w.root.has(filepath.Join(dir.rel, parts[0])) {
		inside, ignored := w.addGitRules(dir, active).enter(parts[0], true)
		if ignored != "" {
			w.found.skipped[ignored]++
			return
		}
		rel, err := w.root.resolve(filepath.Join(dir.rel, parts[0]))
		if err != nil {
			w.found.err = err
			return
		}
		dir = match{path: filepath.Join(dir.path, parts[0]), rel: rel}
		active = inside
		parts = parts[1:]
	}
	w.visit(dir, newPattern(parts, false), active)
}

// rulesFromAbove returns the ignore rules that the root has from the folders above it, up to the top of its repository.
func (w walk) rulesFromAbove() (active rules) {
	var names []string
	for !w.root.has(".git") {
		parent := filepath.Dir(w.root.real)
		if parent == w.root.real {
			return nil
		}
		names = append(names, filepath.Base(w.root.real))
		w.root = Folder{parent, parent}
	}
	for _, name := range slices.Backward(names) {
		// That the root itself is ignored does not count, since the user chose it.
		active, _ = w.addGitRules(match{rel: "."}, active).enter(name, true)
		w.root.real = filepath.Join(w.root.real, name)
	}
	return active
}

// addGitRules adds a folder's own ignore rules to those from above it.
func (w walk) addGitRules(dir match, active rules) rules {
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		rel := filepath.Join(dir.rel, name)
		if w.takesIgnored || !w.root.has(rel) {
			continue
		}
		files, err := w.root.read(w.ctx, rel, []span{whole}, maxIgnoreFile, nil)
		if err == nil {
			active = active.with(parseRules(files[0].Text, w.ignoresCase(dir)))
		} else if err != errNotRegular { // To go on would send what the user meant to keep back.
			w.found.err = fmt.Errorf("must obey %s, which %v", rel, err)
		}
	}
	return active
}

// ignoresCase reports whether the repository that a folder is in has core.ignorecase. Git sets that where the
// file system ignores letter case, so that counts too: a worktree's settings lie elsewhere, and a copy has none.
func (w walk) ignoresCase(dir match) bool {
	top := w.root.realPath(dir)
	for !(Folder{top, top}).has(".git") && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	config, err := Folder{top, top}.read(w.ctx, ".git/config", []span{whole}, maxIgnoreFile, nil)
	setting := regexp.MustCompile(`(?im)^\s*ignorecase\s*(= *"?(true|yes|on|1)\b|$)`)
	isSet := err == nil && setting.MatchString(config[0].Text)
	return isSet || w.root.has(filepath.Join(dir.rel, ".GITIGNORE"))
}

func (w walk) visit(dir match, wanted pattern, active rules) {
	found := w.found
	entries, err := os.ReadDir(w.root.realPath(dir))
	if err != nil {
		found.skipped["unreadable folders"]++
	}
	active = w.addGitRules(dir, active)
	for _, entry := range entries {
		if len(found.matches) > maxMatches {
			found.err = fmt.Errorf("matches over %d files; narrow it", maxMatches)
		}
		if w.ctx.Err() != nil || found.err != nil {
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
		var badLink error
		if isLink {
			m.rel, badLink = w.root.resolve(m.rel)
		}
		m.name = filepath.ToSlash(m.path)
		if w.absolute {
			m.name = filepath.Join(w.root.Path, m.path)
		}
		inside, ignored := active.enter(entry.Name(), isFolder)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
			found.skipped[skipHidden]++
		case ignored != "":
			found.skipped[ignored]++
		case isLink && (w.recursive || badLink != nil):
			found.skipped["links"]++
		case isLink && !w.takesIgnored && w.isAimedAtIgnored(strings.Split(filepath.ToSlash(m.rel), "/")):
			found.skipped[skipIgnored]++
		case isFolder:
			w.visit(m, rest, inside)
		case m.isSecret():
			found.skipped[skipSecret]++
			found.secrets = append(found.secrets, m.name)
		default:
			found.matches = append(found.matches, m)
		}
	}
}
