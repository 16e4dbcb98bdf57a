// Package outline compares the shape of a rewritten text with that of the original,
// without knowing the language of either. Length proves nothing, as Chinese is shorter
// than English, and nor do line breaks inside a paragraph.
package outline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/fault"
)

// A Syntax says what gives a text its shape.
type Syntax int

// The syntaxes. Prose covers Markdown and subtitles.
const (
	Prose Syntax = iota
	JSON
	CSV
)

// An outline is all of a text that a rewrite must keep.
type outline struct {
	paragraphs, fences, headings, items, rows, rules int

	links, placeholders, timings, keys []string
	punctuation                        string // Of JSON, outside its strings.
}

// Differences returns each way in which newText is not shaped like oldText. They
// catch dropped and merged text, a preamble and a refusal.
func Differences(oldText, newText string, syntax Syntax) (found []string) {
	if isRefusal(newText) && !isRefusal(oldText) {
		return []string{"the worker declined: " + fault.Quote(newText)}
	}
	before := newOutline(oldText, syntax)
	after := newOutline(newText, syntax)
	compareCounts := func(what string, before, after int) {
		if before != after {
			found = append(found, fmt.Sprintf("%s: %d, where there were %d", what, after, before))
		}
	}
	compareLists := func(what string, before, after []string) {
		found = append(found, missing(what+" is missing", before, after)...)
		found = append(found, missing(what+" is new", after, before)...)
	}
	compareCounts("paragraphs", before.paragraphs, after.paragraphs)
	compareCounts("lines of code fences", before.fences, after.fences)
	compareCounts("headings", before.headings, after.headings)
	compareCounts("list items", before.items, after.items)
	compareCounts("table rows", before.rows, after.rows)
	compareCounts("lines such as ---", before.rules, after.rules)
	compareLists("a key", before.keys, after.keys)
	compareLists("a timing", before.timings, after.timings)
	compareLists("a link", before.links, after.links)
	compareLists("a placeholder", before.placeholders, after.placeholders)
	if found == nil && before.punctuation != after.punctuation {
		found = []string{"the brackets, commas or quotes of its JSON differ"}
	}
	return found
}

// missing names each of these that others does not have as often.
func missing(what string, these, others []string) (found []string) {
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

var refusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((I['’]m |I am )?[Ss]orry,? (but )?)?I (can['’]t|cannot|am unable to) ` +
		`(help|assist|comply|translate|fulfill?) ?(you )?(with )?(that|this)[^\n]{0,100}$`)
})

// isRefusal knows the usual English refusal, which has the shape of any one paragraph.
func isRefusal(text string) bool { return len(text) < 200 && refusal().MatchString(text) }

// verbatim finds what must be copied. A group is a link's target; a match without one is a placeholder.
var verbatim = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`\]\(\s*([^\s)]+)`,                                      // [text](target)
		`^\s*\[[^\]^]+\]:\s*(\S*[/.#]\S+)`,                      // [name]: target
		`\b(?:href|src)=\\?["']([^"'\\]+)`,                      // <a href="target">
		`(https?://[\w\-./?=&%#~+:@]*[\w/=#~])`,                 // A bare URL, without the punctuation after it.
		`\[\^\w+\]`,                                             // The mark of a footnote: [^1]
		`\{\{[^{}]*\}\}`,                                        // {{name}}
		`[$%]?\{[\w.]+(?::[^{}\s]*)?\}`,                         // {name}, {0:.2f}, ${name}, %{name}
		`%(?:\d+\$|\(\w+\))?[-+#]?[\d.]*(?:l{0,2}[sdfvqx]\b|@)`, // %s, %1$d, %(name)s, %@
	}, "|"))
})

func newOutline(text string, syntax Syntax) (o outline) {
	switch syntax {
	case Prose:
		o.addBlocks(text)
	case JSON:
		o.addJSON(text)
	case CSV:
		o.addRows(text)
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, " --> ") && '0' <= line[0] && line[0] <= '9' {
			o.timings = append(o.timings, strings.TrimSpace(line))
		}
		if !strings.ContainsAny(line, "]=/{%") { // Most lines have nothing, and the search is slow.
			continue
		}
		for _, match := range verbatim().FindAllStringSubmatch(line, -1) {
			if target := strings.Join(match[1:], ""); target != "" {
				o.links = append(o.links, target)
			} else {
				o.placeholders = append(o.placeholders, match[0])
			}
		}
	}
	return o
}

// addBlocks counts the blocks of Markdown. A blank line more or less between two blocks changes no count.
func (o *outline) addBlocks(text string) {
	open := ""
	previous := "" // The kind of the line before: "" if it was blank or a fence.
	lastNumber := 0
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, "> \t")
		words := strings.TrimSpace(line)
		marker, _, _ := strings.Cut(words, " ")
		number := itemNumber(words)
		next := fence.After(open, line)
		kind := "text"
		switch {
		case next != open:
			o.fences++
			open = next
			kind = ""
		case words == "":
			kind = ""
		case open == "" && strings.Trim(marker, "#") == "":
			kind = "heading"
			if previous != kind { // Otherwise it may be a comment in code, wrapped anew.
				o.headings++
			}
		case open == "" && words[0] == '|':
			o.rows++
		case open == "" && slices.Contains([]string{"-", "*", "+"}, marker),
			open == "" && number > 0 && (number == 1 || number == lastNumber+1): // Not a date such as "3. Mai".
			o.items++
		case previous != "text":
			o.paragraphs++
		}
		if open == "" && len(words) >= 3 && strings.Trim(words, "-*_") == "" { // Front matter ends with one.
			o.rules++
		}
		previous = kind
		lastNumber = cmp.Or(number, lastNumber)
	}
}

// itemNumber returns the number with which a line such as "3. Stir" starts, or 0.
func itemNumber(line string) int {
	rest := strings.TrimLeft(line, "0123456789")
	if !strings.HasPrefix(rest, ". ") && !strings.HasPrefix(rest, ") ") {
		return 0
	}
	n, _ := strconv.Atoi(line[:len(line)-len(rest)])
	return n
}

// addRows counts the rows of CSV, which end at line breaks outside quotes.
func (o *outline) addRows(text string) {
	quotes := 0
	for line := range strings.Lines(text) {
		if quotes%2 == 0 && strings.TrimSpace(line) != "" {
			o.rows++
		}
		quotes += strings.Count(line, `"`)
	}
}

// addJSON takes the keys and the punctuation of some lines of JSON, which need not be a whole value.
func (o *outline) addJSON(text string) {
	var punctuation []byte
	for i := 0; i < len(text); i++ {
		if strings.IndexByte("{}[],:", text[i]) >= 0 {
			punctuation = append(punctuation, text[i])
		}
		if text[i] != '"' {
			continue
		}
		start := i
		for i++; i < len(text)-1 && text[i] != '"'; i++ {
			if text[i] == '\\' && i+2 < len(text) {
				i++
			}
		}
		literal := text[start:min(i+1, len(text))]
		var value string
		if json.Unmarshal([]byte(literal), &value) != nil {
			punctuation = append(punctuation, '?')
		}
		punctuation = append(punctuation, '"')
		if strings.HasPrefix(strings.TrimLeft(text[start+len(literal):], " \t\r\n"), ":") {
			o.keys = append(o.keys, value)
		}
	}
	slices.Sort(punctuation) // The order of an object's members is no part of its shape.
	o.punctuation = string(punctuation)
}
