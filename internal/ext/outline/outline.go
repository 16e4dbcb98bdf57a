// Package outline finds what a rewrite has lost, without knowing the language of either text.
//
// Every text must keep its placeholders, its links and a plausible length. The rest goes by the
// kind of file. Only losses count, since a translation may need more of nearly anything.
package outline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A Syntax says what gives a text its shape.
type Syntax int

// The syntaxes.
const (
	Prose    Syntax = iota // Blocks, whose lines may be wrapped anew.
	Lines                  // Code, and anything else that is not known.
	Settings               // Lines, each with a key.
	Gettext
	JSON
	CSV
)

// A Format is the kind of a file.
type Format struct {
	Syntax    Syntax
	Delimiter string // For CSV.
}

// SyntaxOf returns the syntax of a file that is no table, from its name and its text.
func SyntaxOf(name, text string) Syntax {
	switch {
	case textfile.HasExt(name, ".json", ".jsonl", ".ndjson", ".arb"):
		return JSON
	case textfile.HasExt(name, ".yml", ".yaml", ".properties", ".toml", ".ini"):
		return Settings
	case textfile.HasExt(name, ".md", ".mdx", ".markdown", ".rst", ".adoc", ".org", ".tex", ".srt", ".vtt"):
		return Prose
	case textfile.HasExt(name, ".po", ".pot"):
		return Gettext
	case textfile.HasExt(name, ".txt", "") && isWrapped(text):
		return Prose
	}
	return Lines
}

// isWrapped reports whether sentences run on from one line to the next, as they do not in a transcript or a list.
func isWrapped(text string) bool {
	previous := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		first, _ := utf8.DecodeRuneInString(line)
		last, _ := utf8.DecodeLastRuneInString(previous)
		if (unicode.IsLetter(last) || last == ',') && unicode.IsLetter(first) && !unicode.IsUpper(first) {
			return true
		}
		previous = line
	}
	return false
}

// A Report is what is wrong with a rewrite.
type Report struct {
	Faults []string
	Harm   int // By which two faulty rewrites of one text can be compared.
}

// What each fault adds to Harm.
const (
	lostDetail = 1
	lostPart   = 10
	lostAll    = 100
)

func (r *Report) add(harm int, format string, args ...any) {
	r.Faults = append(r.Faults, fmt.Sprintf(format, args...))
	r.Harm += harm
}

func (r *Report) compareCounts(what string, before, after int) {
	if after < before {
		r.add(lostPart*(before-after), "%s: %d, where there were %d", what, after, before)
	}
}

// compareLists names each item that after has less often than before.
func (r *Report) compareLists(what string, before, after []string) {
	left := map[string]int{}
	for _, item := range after {
		left[item]++
	}
	for _, item := range before {
		left[item]--
		if left[item] < 0 {
			r.add(lostDetail, "%s is missing: %s", what, fault.Shorten(item, 200))
		}
	}
}

// Compare reports each way in which newText cannot be a whole rewrite of oldText.
func Compare(oldText, newText string, format Format) (r Report) {
	if isRefusal(newText) && !isRefusal(oldText) {
		r.add(lostAll, "the worker declined: %s", fault.Quote(newText))
		return r
	}
	switch format.Syntax {
	case Prose:
		r.compareProse(oldText, newText)
	case Lines:
		r.compareLines(oldText, newText)
	case Settings:
		r.compareLists("a key", settingKeys(oldText), settingKeys(newText))
		r.compareLines(oldText, newText)
	case Gettext:
		r.compareEntries(oldText, newText)
	case JSON:
		r.compareJSON(oldText, newText)
	case CSV:
		r.compareRows(oldText, newText, format.Delimiter)
	}
	before := findLiterals(oldText)
	after := findLiterals(newText)
	r.compareLists("a timing", before.timings, after.timings)
	r.compareLists("a link", before.links, after.links)
	r.compareLists("a placeholder", before.placeholders, after.placeholders)
	isPlausible := r.compareLengths(oldText, newText, lostAll)
	if isPlausible && format.Syntax == Prose {
		r.compareParagraphs(oldText, newText)
	}
	if isPlausible && repeatsItself(oldText, newText) {
		r.add(lostPart, "much of it is written twice")
	}
	if preamble := findPreamble(oldText, newText); preamble != "" {
		r.add(lostDetail, "it starts with a remark: %s", fault.Quote(preamble))
	}
	return r
}

var refusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((I['’]m |I am )?[Ss]orry,? (but )?)?I (can['’]t|cannot|am unable to) ` +
		`(help|assist|comply|translate|fulfill?) ?(you )?(with )?(that|this)[^\n]{0,100}$`)
})

// isRefusal knows the usual English refusal, which has the shape of any one paragraph.
func isRefusal(text string) bool { return len(text) < 200 && refusal().MatchString(text) }

// compareLengths reports whether a text has kept a plausible length, and adds a fault if not.
func (r *Report) compareLengths(oldText, newText string, harm int) bool {
	// People's translations run from 0.45 to 1.8 times their source. A few words may shrink or grow by more.
	before := width(oldText)
	after := width(newText)
	if 0.4*before-10 <= after && after <= 4*before+200 {
		return true
	}
	r.add(harm, "“%s” became %.2g times as long", fault.Excerpt(oldText, 40), after/before)
	return false
}

// width returns the length of text, in a measure that is fair to scripts in which one character is a syllable.
func width(text string) (total float64) {
	for _, r := range text {
		switch {
		case r >= 0x1100 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			total += 2.5
		case r != '\r':
			total++
		}
	}
	return total
}

// repeatsItself reports whether a text has gained lines, and a third more of it is now copies of its earlier lines.
// A small model that has finished a text may start on it again, and twice the length is still plausible.
func repeatsItself(oldText, newText string) bool {
	before := filledLines(oldText)
	after := filledLines(newText)
	return len(after) > len(before) && repeatedShare(after) > repeatedShare(before)+1.0/3
}

// repeatedShare returns the share of some lines' bytes that is in a line which has come before.
func repeatedShare(lines []string) float64 {
	const minLength = 12 // A shorter line is mostly syntax, which any text repeats.
	seen := map[string]bool{}
	repeated := 0
	total := 0
	for _, line := range lines {
		if len(line) < minLength {
			continue
		}
		total += len(line)
		if seen[line] {
			repeated += len(line)
		}
		seen[line] = true
	}
	return float64(repeated) / float64(max(total, 1))
}

// findPreamble returns a first line that was added and ends in a colon, or "".
func findPreamble(oldText, newText string) string {
	before := filledLines(oldText)
	after := filledLines(newText)
	if before == nil || after == nil || !endsInColon(after[0]) || after[0] == before[0] || isComment(after[0]) {
		return ""
	}
	// The text may start with such a line of its own, as "en:" is, or its first paragraph may have become one.
	now := paragraphs(newText)
	hasItsOwn := endsInColon(before[0]) || strings.TrimSpace(now[0]) == after[0] && len(now) <= len(paragraphs(oldText))
	leading := func(lines []string) int {
		return slices.IndexFunc(append(lines, ""), func(line string) bool { return !endsInColon(line) })
	}
	if !hasItsOwn || slices.Contains(after, before[0]) || leading(after) > max(leading(before), 1) {
		return after[0]
	}
	return ""
}

func endsInColon(text string) bool {
	text = strings.TrimRight(text, "* \t\r\n")
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

// filledLines returns the lines that are not blank, without the spaces around them.
func filledLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}
