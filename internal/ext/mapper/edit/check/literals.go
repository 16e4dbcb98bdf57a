package check

// What a rewrite must copy, in any kind of file.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// literals are the links and placeholders of a text. Its verbs are those like %s, in the order of their arguments.
type literals struct{ links, placeholders, verbs []string }

// literal matches each. A link has its target in a group.
var literal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`\]\(\s*([^\s)]+)`,                      // [text](target)
		`^\s*\[[^\]^]+\]:\s*(\S*[/.#]\S+)`,      // [name]: target
		`\b(?:href|src)=\\?["']([^"'\\]+)`,      // <a href="target">
		`(https?://[\w\-./?=&%#~+:@]*[\w/=#~])`, // A bare URL, without the punctuation after it.
		`</\w+>`,                                // A closing tag.
		`\[\^\w+\]`,                             // The mark of a footnote: [^1]
		`\\[a-z]{2,}\*?\{`,                      // LaTeX's \emph{, which a word follows.
		`\{\{[^{}]*\}\}`,                        // {{name}}
		`[$%]?\{[\w.]*(?::[^{}\s]*)?\}`,         // {name}, {0:.2f}, ${name}, %{name}
		`\{\s*\w+\s*,\s*(?:plural|select|selectordinal|number|date|time)\b`, // {n, plural
		`%(?:\d+\$|\(\w+\))?[-+#]?[\d.]*(?:[hlz]{0,2}[sdiufgcvwqxX]\b|@)`,   // %s, %1$d, %(name)s, %zu, %@
	}, "|"))
})

var icuChoice = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\s*\w+,\s*(plural|select)`) })

func findLiterals(text string) (all literals) {
	for line := range strings.Lines(text) {
		if strings.ContainsAny(line, "]=/{%") { // Most lines have nothing, and the search is slow.
			all.addLine(line)
		}
	}
	return all
}

func (all *literals) addLine(line string) {
	choice := icuChoice().FindStringIndex(line)
	var placeholders []string
	depth := 0 // Of the braces from the choice up to counted.
	counted := len(line)
	if choice != nil {
		counted = choice[0]
	}
	for _, at := range literal().FindAllStringSubmatchIndex(line, -1) {
		if counted < at[0] {
			depth += strings.Count(line[counted:at[0]], "{") - strings.Count(line[counted:at[0]], "}")
			counted = at[0]
		}
		target := string(literal().ExpandString(nil, "$1$2$3$4", line, at))
		page, _, _ := strings.Cut(target, "#") // An anchor is translated with its heading.
		switch {
		case page != "":
			all.links = append(all.links, page)
		case target != "":
		case depth%2 == 1: // In {n, plural, one {file} other {files}}, these are words.
		default:
			placeholders = append(placeholders, line[at[0]:at[1]])
		}
	}
	all.verbs = append(all.verbs, verbsOf(placeholders)...)
	for i, placeholder := range placeholders {
		_, placeholders[i] = cutPosition(placeholder)
		if strings.Contains(placeholder, ",") && !strings.HasSuffix(placeholder, "}") {
			placeholders[i] = strings.ReplaceAll(placeholder, " ", "")
		}
	}
	if choice != nil { // A language may have fewer plural forms, but must have this one.
		if strings.Contains(strings.ReplaceAll(line, " ", ""), "other{") {
			placeholders = append(placeholders, "other {")
		}
		slices.Sort(placeholders)
		placeholders = slices.Compact(placeholders)
	}
	all.placeholders = append(all.placeholders, placeholders...)
}

// verbsOf returns the placeholders of a line that take arguments by their order, in the order of those.
func verbsOf(placeholders []string) (verbs []string) {
	byPosition := func(a, b string) int {
		first, _ := cutPosition(a)
		second, _ := cutPosition(b)
		return first - second
	}
	for _, placeholder := range slices.SortedStableFunc(slices.Values(placeholders), byPosition) {
		if _, verb := cutPosition(placeholder); verb[0] == '%' && !strings.ContainsAny(verb, "({") {
			verbs = append(verbs, verb)
		}
	}
	return verbs
}

// cutPosition splits %2$d into 2 and %d. Any other placeholder has the position 0.
func cutPosition(placeholder string) (position int, rest string) {
	number, verb, isNumbered := strings.Cut(placeholder, "$")
	if !isNumbered || placeholder[0] != '%' {
		return 0, placeholder
	}
	position, _ = strconv.Atoi(number[1:])
	return position, "%" + verb
}

// compareLiterals checks that some words have kept their links and placeholders. A language may need them more often.
func (r *Report) compareLiterals(p pair) {
	before := findLiterals(p.old)
	after := findLiterals(p.new)
	harm := r.Harm
	r.compareLists("a link", before.links, after.links)
	r.compareLists("a placeholder", before.placeholders, after.placeholders)
	wanted := before.verbs
	for _, verb := range after.verbs {
		if len(wanted) > 0 && verb == wanted[0] {
			wanted = wanted[1:]
		}
	}
	if len(wanted) > 0 && r.Harm == harm {
		r.add(lostDetail, "its placeholders are in another order, at %s, so they would get the wrong values", wanted[0])
	}
}
