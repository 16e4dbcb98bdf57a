package files

// From the paths that a caller typed to the text of files.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A Reader finds and reads the files of one call, each of them once.
type Reader struct {
	Roots []Folder
	Vault *secret.Vault // For the credentials in all that it reads.
	Out   *Out          // If not nil, where files are saved that are made from those that are read.

	// For a person who types paths.
	WorkDir string // If not "", a relative path is tried there first.
	AnyFile bool   // A file that is named need not be inside a root.

	expansions map[string]*expansion      // By path and exclusions.
	texts      map[string][]textfile.File // By real path and spans.
	closed     map[string]bool            // For each folder that was looked at, whether some users cannot enter it.
}

// A Request is what one prompt or map is to have.
type Request struct {
	Paths     []string
	Limit     int  // On their bytes together.
	TopLines  int  // How many to put in the Top of a range. A table's header is among them.
	WithWhole bool // Give each range its Whole too.
}

// A selection is one file, and all the lines of it that the paths ask for.
type selection struct {
	match
	root    Folder
	spans   []span
	named   bool // By a path that is no glob.
	globbed bool
	taken   bool
}

// Read returns the files that some paths stand for, notes on them, and every problem.
func (r *Reader) Read(ctx context.Context, req Request) (all []textfile.File, notes []string, problems fault.List) {
	refuse := func(path string, why error) { problems.Add("files: “%s” %v", fault.Shorten(path, 250), why) }
	paths, expansions := r.expand(ctx, req.Paths)
	selections, byPath := selectFiles(expansions)

	room := req.Limit
	globbed := 0
	var notText, secrets []string
	for _, sel := range selections {
		files, err := r.load(ctx, sel, room, req)
		switch {
		case ctx.Err() != nil:
			return nil, nil, nil // The caller will say why.
		case err == errTooLarge:
			const fix = "name fewer files or a range of lines, even for a sample"
			refuse(sel.name, fmt.Errorf("would take the input over the limit of %d MiB; %s", req.Limit>>20, fix))
			return nil, nil, problems
		case !sel.named && (err == errNotText || err == errNotRegular):
			notText = append(notText, sel.name)
			continue
		case err != nil:
			refuse(sel.name, err)
		case sel.globbed:
			globbed++
		}
		sel.taken = true
		for _, f := range files {
			room -= len(f.Text)
		}
		all = append(all, files...)
	}

	skipped := map[string]int{skipNotText: len(notText)}
	for i, found := range expansions {
		taken := func(m match) bool { return byPath[found.root.realPath(m)].taken }
		if found.err != nil {
			refuse(paths[i], found.err)
		} else if !slices.ContainsFunc(found.matches, taken) {
			refuse(paths[i], found.errNoMatch())
		}
		secrets = append(secrets, found.secrets...)
		for cause, n := range found.skipped {
			skipped[cause] += n
		}
	}
	if len(req.Paths) > 0 && len(paths) == 0 {
		problems.Add("files has only entries that start with !, which leave files out: add a glob such as **/*.go")
	}
	if globbed > 0 {
		notes = append(notes, fmt.Sprintf("Files taken by globs: %d%s.", globbed, describe(skipped)))
	}
	notes = appendNote(notes, "Left out, as named like secrets: ", secrets)
	notes = appendNote(notes, "Left out, as not UTF-8 text: ", notText)
	HideKnown(all)
	return all, append(notes, noteChanges(all)...), problems
}

// HideKnown hides in some files each credential that has been found in any that was read with them so far.
func HideKnown(files []textfile.File) {
	for i := range files {
		f := &files[i]
		text, first := f.Secrets.HideKnown(f.Text)
		if first >= 0 {
			line := max(f.First, 1) + strings.Count(f.Text[:first], "\n")
			f.RedactedLine = min(cmp.Or(f.RedactedLine, line), line)
		}
		f.Text = text
		if i > 0 && f.Name == files[i-1].Name { // The ranges of a file share these.
			f.Top = files[i-1].Top
			f.Whole = files[i-1].Whole
			continue
		}
		f.Top, _ = f.Secrets.HideKnown(f.Top)
		f.Whole, _ = f.Secrets.HideKnown(f.Whole)
	}
}

func appendNote(notes []string, lead string, places []string) []string {
	if places == nil {
		return notes
	}
	return append(notes, lead+fault.JoinFirst(places, 5)+".")
}

// noteChanges says how the text of some files differs from what is on the disk.
func noteChanges(files []textfile.File) (notes []string) {
	var invalid, redacted []string
	for _, f := range files {
		if f.InvalidLine > 0 {
			invalid = append(invalid, fmt.Sprintf("%s:%d", f.Name, f.InvalidLine))
		}
		if f.RedactedLine > 0 {
			redacted = append(redacted, fmt.Sprintf("%s:%d", f.Name, f.RedactedLine))
		}
	}
	notes = appendNote(notes, "Invalid UTF-8 was read as U+FFFD, first at ", invalid)
	return appendNote(notes, "Credentials were redacted, and the worker saw marks in their place, first at ", redacted)
}

// errNoMatch returns the error for a path that stands for no text.
func (e *expansion) errNoMatch() error {
	skipped := map[string]int{skipNotText: len(e.matches)}
	maps.Copy(skipped, e.skipped)
	return fmt.Errorf("matches no file%s; give an absolute path, or one relative to %s", describe(skipped), e.root.Path)
}

func describe(skipped map[string]int) string {
	var counts []string
	for _, cause := range slices.Sorted(maps.Keys(skipped)) {
		if skipped[cause] > 0 {
			counts = append(counts, fmt.Sprint(skipped[cause], " ", cause))
		}
	}
	if counts == nil {
		return ""
	}
	return " (left out: " + strings.Join(counts, ", ") + ")"
}

// selectFiles returns each file once, in the order of its first mention.
func selectFiles(expansions []*expansion) (selections []*selection, byPath map[string]*selection) {
	byPath = map[string]*selection{}
	for _, found := range expansions {
		for _, m := range found.matches {
			sel := byPath[found.root.realPath(m)]
			if sel == nil {
				sel = &selection{match: m, root: found.root}
				selections = append(selections, sel)
				byPath[found.root.realPath(m)] = sel
			}
			sel.spans = append(sel.spans, found.lines)
			sel.named = sel.named || !found.isGlob
			sel.globbed = sel.globbed || found.isGlob
		}
	}
	return selections, byPath
}

// absoluteSpans returns the file's spans in order, with those that count from its end resolved.
func (sel *selection) absoluteSpans(ctx context.Context) ([]span, error) {
	spans := slices.DeleteFunc(slices.Clone(sel.spans), func(s span) bool { return s.first < 0 })
	longest := slices.MinFunc(sel.spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	if longest.first > 0 {
		return mergeSpans(spans), nil
	}
	lines, err := sel.root.countLines(ctx, sel.rel)
	return mergeSpans(append(spans, span{max(lines+longest.first+1, 1), math.MaxInt})), err
}

// mergeSpans sorts spans, and makes one of those that overlap.
func mergeSpans(spans []span) (all []span) {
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
func (r *Reader) load(ctx context.Context, sel *selection, room int, req Request) ([]textfile.File, error) {
	spans, err := sel.absoluteSpans(ctx)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(sel.root.realPath(sel.match), spans)
	if r.texts[key] == nil {
		files, err := sel.root.read(ctx, sel.rel, spans, room, r.Vault)
		if err != nil {
			return nil, err
		}
		r.texts[key] = files
	}
	// Lines that are too large for room are no table's header, and no patch's context.
	upTo := func(last int) (f textfile.File) {
		if last == 0 || spans[0] == whole {
			return f
		}
		first, err := sel.root.read(ctx, sel.rel, []span{{1, last}}, room, r.Vault)
		if err != nil {
			return f
		}
		return first[0]
	}
	top := upTo(req.TopLines).Text
	var all textfile.File
	if req.WithWhole {
		all = upTo(math.MaxInt)
	}
	files := slices.Clone(r.texts[key])
	access := r.accessTo(sel.root.realPath(sel.match))
	for i := range files {
		files[i].Name = sel.name
		files[i].Path = filepath.ToSlash(sel.path)
		files[i].Root = sel.root.Path
		files[i].RealPath = filepath.ToSlash(sel.rel)
		files[i].Access = access
		files[i].Top = top
		if all.InvalidLine == 0 {
			files[i].Whole = all.Text
		}
		room -= len(files[i].Text)
	}
	if room < 0 {
		return nil, errTooLarge
	}
	return files, nil
}

// expand returns the entries that name files, each once, and what they stand for.
func (r *Reader) expand(ctx context.Context, entries []string) (paths []string, all []*expansion) {
	if r.expansions == nil {
		r.expansions = map[string]*expansion{}
		r.closed = map[string]bool{}
		r.texts = map[string][]textfile.File{}
	}
	var exclusions []string
	seen := map[string]bool{}
	for _, entry := range entries {
		text, excludes := strings.CutPrefix(strings.TrimSpace(entry), "!")
		if excludes && r.findFile(entry, whole) == nil {
			rules, err := parseExclusion(strings.TrimSpace(text))
			if err != nil {
				return []string{entry}, []*expansion{{err: err}}
			}
			exclusions = append(exclusions, rules...)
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
		if r.expansions[key] == nil {
			r.expansions[key] = r.find(ctx, path, exclusions)
		}
		all = append(all, r.expansions[key])
	}
	return paths, all
}
