package files

// Patterns of paths, for globs and .gitignore alike. A pattern is matched one
// name at a time on the way down a tree, so no path is looked at twice.

import (
	"regexp"
	"slices"
	"strings"
)

// A pattern is its parts, and the places in them that the names so far have reached.
type pattern struct {
	parts  []part
	places []int
}

type part struct {
	text     string
	names    *regexp.Regexp // Nil if the part is malformed.
	anyDepth bool           // It is **, which stands for any number of folders.
}

func newPattern(texts []string) pattern {
	var p pattern
	for _, text := range texts {
		anyDepth := len(text) > 1 && strings.Trim(text, "*") == ""
		p.parts = append(p.parts, part{text, compilePart(text), anyDepth})
	}
	if p.parts[len(p.parts)-1].anyDepth { // All that is inside a folder, and not the folder itself.
		p.parts = append(p.parts, part{"*", compilePart("*"), false})
	}
	p.reach(0)
	return p
}

func (p *pattern) reach(place int) {
	for ; !slices.Contains(p.places, place); place++ {
		p.places = append(p.places, place)
		if place == len(p.parts) || !p.parts[place].anyDepth {
			return
		}
	}
}

// after returns the pattern as it stands once name has been passed.
// With literal, a part also matches the name that it spells, such as [lang].
func (p pattern) after(name string, literal bool) pattern {
	next := pattern{parts: p.parts}
	for _, place := range p.places {
		if place == len(p.parts) {
			continue
		}
		switch part := p.parts[place]; {
		case part.anyDepth:
			next.reach(place)
		case literal && part.text == name, part.names != nil && part.names.MatchString(name):
			next.reach(place + 1)
		}
	}
	return next
}

func (p pattern) matched() bool { return slices.Contains(p.places, len(p.parts)) }

// goesDeeper reports whether more names could still match.
func (p pattern) goesDeeper() bool {
	return slices.ContainsFunc(p.places, func(place int) bool { return place < len(p.parts) })
}

// compilePart translates *, ?, [a-z], [!a-z] and \ for one name.
func compilePart(text string) *regexp.Regexp {
	var source strings.Builder
	class := -1 // Where the members of an open [ begin.
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && i+1 == len(text):
			return nil
		case b == '\\' && text[i+1] == '-':
			i++
			source.WriteString(`\-`)
		case b == '\\':
			i++
			source.WriteString(regexp.QuoteMeta(text[i : i+1]))
		case class >= 0:
			if b == ']' && i > class && text[i-1] != ':' { // Not the first member, nor the end of [:digit:].
				class = -1
			}
			source.WriteByte(b)
		case b == '[':
			source.WriteByte(b)
			if strings.HasPrefix(text[i+1:], "!") || strings.HasPrefix(text[i+1:], "^") {
				i++
				source.WriteByte('^')
			}
			class = i + 1
		case b == '*':
			source.WriteString(".*")
		case b == '?':
			source.WriteString(".")
		default:
			source.WriteString(regexp.QuoteMeta(text[i : i+1]))
		}
	}
	names, _ := regexp.Compile("(?s)^" + source.String() + "$")
	return names
}

// A rule is one line of a .gitignore, or an entry of files after its "!".
type rule struct {
	pattern
	negated     bool
	foldersOnly bool
	callers     bool // It is from files, and so stronger than any .gitignore.
}

// rules are those in force in one folder, the strongest last.
type rules []rule

// callersRules makes rules of the exclusions in files, which may start as paths from a root do.
func callersRules(exclusions []string, root string) (all rules) {
	for _, text := range exclusions {
		for _, start := range []string{root + "/", "./"} {
			if rest, anchored := strings.CutPrefix(text, start); anchored {
				text = "/" + rest
			}
		}
		for _, r := range parseRules(text) {
			r.callers = true
			all = append(all, r)
		}
	}
	return all
}

// with adds the rules of a deeper .gitignore.
func (all rules) with(deeper rules) rules {
	at := slices.IndexFunc(all, func(r rule) bool { return r.callers })
	if at < 0 {
		at = len(all)
	}
	return slices.Concat(all[:at], deeper, all[at:])
}

func parseRules(text string) (all rules) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if bare := strings.TrimRight(line, " "); strings.HasSuffix(bare, `\`) && bare != line {
			line = bare + " "
		} else {
			line = bare
		}
		if strings.HasPrefix(line, "#") {
			continue
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.foldersOnly = strings.CutSuffix(line, "/")
		if line == "" {
			continue
		}
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		r.pattern = newPattern(splitRule(strings.TrimPrefix(line, "/")))
		all = append(all, r)
	}
	return all
}

// splitRule parts a rule at its slashes, but for those in a class such as [^/].
func splitRule(rule string) (parts []string) {
	from := 0
	inClass := false
	for i := 0; i < len(rule); i++ {
		switch b := rule[i]; {
		case b == '\\':
			i++
		case b == '[' || b == ']':
			inClass = b == '['
		case b == '/' && !inClass:
			parts = append(parts, rule[from:i])
			from = i + 1
		}
	}
	return append(parts, rule[from:])
}

// enter says why a name is left out, if it is, and returns the rules for what is inside it.
func (all rules) enter(name string, isFolder bool) (inside rules, ignored string) {
	for _, r := range all {
		r.pattern = r.after(name, false)
		switch {
		case !r.matched() || r.foldersOnly && !isFolder:
		case r.negated:
			ignored = ""
		case r.callers:
			ignored = "excluded with !"
		default:
			ignored = "ignored by .gitignore"
		}
		if isFolder && r.goesDeeper() {
			inside = append(inside, r)
		}
	}
	return inside, ignored
}
