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

// newPattern returns a pattern that, if folded, matches in any letter case.
func newPattern(texts []string, folded bool) pattern {
	var p pattern
	for _, text := range texts {
		anyDepth := len(text) > 1 && strings.Trim(text, "*") == ""
		p.parts = append(p.parts, part{text, compilePart(text, folded), anyDepth})
	}
	if p.parts[len(p.parts)-1].anyDepth { // All that is inside a folder, and not the folder itself.
		p.parts = append(p.parts, part{"*", compilePart("*", false), false})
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
func compilePart(text string, folded bool) *regexp.Regexp {
	var source strings.Builder
	if folded {
		source.WriteString("(?i)")
	}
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
