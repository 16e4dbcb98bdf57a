package outline

// What a rewrite must copy, in any kind of file.

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

type literals struct{ links, placeholders, timings []string }

// literal matches each. A link has its target in a group.
var literal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`\]\(\s*([^\s)]+)`,                                      // [text](target)
		`^\s*\[[^\]^]+\]:\s*(\S*[/.#]\S+)`,                      // [name]: target
		`\b(?:href|src)=\\?["']([^"'\\]+)`,                      // <a href="target">
		`(https?://[\w\-./?=&%#~+:@]*[\w/=#~])`,                 // A bare URL, without the punctuation after it.
		`\[\^\w+\]`,                                             // The mark of a footnote: [^1]
		`\\[a-z]{2,}\*?\{`,                                      // LaTeX's \emph{, which a word follows.
		`\{\{[^{}]*\}\}`,                                        // {{name}}
		`[$%]?\{[\w.]+(?::[^{}\s]*)?\}`,                         // {name}, {0:.2f}, ${name}, %{name}
		`%(?:\d+\$|\(\w+\))?[-+#]?[\d.]*(?:l{0,2}[sdfvqx]\b|@)`, // %s, %1$d, %(name)s, %@
	}, "|"))
})

var icuChoice = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\s*\w+,\s*(plural|select)`) })

func findLiterals(text string) (all literals) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, " --> ") && '0' <= line[0] && line[0] <= '9' {
			all.timings = append(all.timings, strings.TrimSpace(line))
		}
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
			placeholders = append(placeholders, withoutPosition(line[at[0]:at[1]]))
		}
	}
	if choice != nil { // A language may have fewer plural forms.
		slices.Sort(placeholders)
		placeholders = slices.Compact(placeholders)
	}
	all.placeholders = append(all.placeholders, placeholders...)
}

// withoutPosition turns %2$d into %d.
func withoutPosition(placeholder string) string {
	if _, verb, numbered := strings.Cut(placeholder, "$"); numbered && placeholder[0] == '%' {
		return "%" + verb
	}
	return placeholder
}
