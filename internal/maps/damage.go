package maps

// What can be checked of a rewrite without knowing its language. Length cannot: Chinese is shorter.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
)

// keepers finds what a rewrite must keep. A group is a link's target; a match without one is a placeholder.
var keepers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`\]\(\s*([^\s)]+)`,                                      // [text](target)
		`^\s*\[[^\]^]+\]:\s*(\S*[/.#]\S+)`,                      // [name]: target
		`\b(?:href|src)=\\?["']([^"'\\]+)`,                      // <a href="target">
		`(https?://[\w\-./?=&%#~+:@]*[\w/=#~])`,                 // A bare URL, without the punctuation after it.
		`\{\{[^{}]*\}\}`,                                        // {{name}}
		`[$%]?\{[\w.]+(?::[^{}\s]*)?\}`,                         // {name}, {0:.2f}, ${name}, %{name}
		`%(?:\d+\$|\(\w+\))?[-+#]?[\d.]*(?:l{0,2}[sdfvqx]\b|@)`, // %s, %1$d, %(name)s, %@
	}, "|"))
})

// An outline is all of a text that is checked.
type outline struct {
	paragraphs, fences  int
	links, placeholders []string
}

func outlineOf(text string) (o outline) {
	afterBlank := true
	for line := range strings.Lines(text) {
		blank := strings.TrimSpace(line) == ""
		if afterBlank && !blank {
			o.paragraphs++
		}
		afterBlank = blank
		if fence.After("", line) != "" {
			o.fences++
		}
		if !strings.ContainsAny(line, "]=/{%") { // Most lines have nothing, and the search is slow.
			continue
		}
		for _, match := range keepers().FindAllStringSubmatch(line, -1) {
			if target := strings.Join(match[1:], ""); target != "" {
				o.links = append(o.links, target)
			} else {
				o.placeholders = append(o.placeholders, match[0])
			}
		}
	}
	return o
}

// differences returns each way in which a new text is not shaped like the old. They
// catch dropped and merged paragraphs, a preamble and a refusal.
func differences(oldText, newText string) (found []string) {
	old := outlineOf(oldText)
	now := outlineOf(newText)
	if old.paragraphs != now.paragraphs {
		found = append(found, fmt.Sprintf("paragraphs: %d, where there were %d", now.paragraphs, old.paragraphs))
	}
	if old.fences != now.fences {
		found = append(found, fmt.Sprintf("lines of code fences: %d, where there were %d", now.fences, old.fences))
	}
	return slices.Concat(found,
		lacking("a link is missing", old.links, now.links),
		lacking("a link is new", now.links, old.links),
		lacking("a placeholder is missing", old.placeholders, now.placeholders),
		lacking("a placeholder is new", now.placeholders, old.placeholders))
}

// lacking names each of these that others does not have as often.
func lacking(what string, these, others []string) (found []string) {
	left := map[string]int{}
	for _, item := range others {
		left[item]++
	}
	for _, item := range these {
		left[item]--
		if left[item] < 0 {
			found = append(found, what+": "+fault.Shorten(item, 200))
		}
	}
	return found
}

// harm weighs the damage to a finding's text, so that two tries can be compared.
func (m *Map) harm(f finding) int {
	old := m.old(f)
	lost := outlineOf(old).paragraphs - outlineOf(f.text).paragraphs
	return len(differences(old, f.text)) + max(lost, -lost)
}
