// Package check checks that a rewrite has kept its frame, without knowing the language of either text.
// It also grades a patch's copy of some code, and for that recognises imports and declarations.
//
// The words change, and the frame around them does not: it loses nothing, and gains nothing. What the frame
// is goes by the kind of file. The words must keep their placeholders, their links and a plausible length.
package check

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A Syntax says what gives a text its shape.
type Syntax int

// The syntaxes.
const (
	Prose Syntax = iota // Blocks, whose lines may be wrapped anew.
	Lines               // Code, and anything else that is not known.
	XML
	YAML
	TOML
	INI
	Properties
	Gettext
	JSON
	JSONLines
	CSV
)

// A Format is the kind of a file.
type Format struct {
	Syntax Syntax
	Table  *csv.Table // For CSV.
}

var extensions = map[Syntax]string{
	Prose:      ".md .mdx .markdown .rst .adoc .org .tex .srt .vtt",
	XML:        ".xml .resx .xlf .xliff .svg",
	YAML:       ".yml .yaml",
	TOML:       ".toml",
	INI:        ".ini",
	Properties: ".properties",
	Gettext:    ".po .pot",
	JSON:       ".json .arb",
	JSONLines:  ".jsonl .ndjson",
}

// FormatOf returns the format of a file, from its name and its text. Unless table is nil, the file is that table.
func FormatOf(name, text string, table *csv.Table) Format {
	if table != nil {
		return Format{CSV, table}
	}
	for syntax, list := range extensions {
		if textfile.HasExt(name, strings.Fields(list)...) {
			return Format{Syntax: syntax}
		}
	}
	if textfile.HasExt(name, ".txt", "") && isWrapped(text) {
		return Format{Syntax: Prose}
	}
	return Format{Syntax: Lines}
}

// Parses reports whether the standard library can read the whole of a file in this format.
// It returns false for the formats in which each piece shows by itself whether it is sound.
func (f Format) Parses(text string) bool {
	if f.Syntax == XML {
		_, err := readTags(newXMLDecoder(text).Token)
		return err == nil
	}
	return f.Syntax == JSON && json.Valid([]byte(text))
}

// isWrapped reports whether sentences run on from one line to the next, as they do not in a transcript or a list.
func isWrapped(text string) bool {
	previous := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		first, _ := utf8.DecodeRuneInString(line)
		last, _ := utf8.DecodeLastRuneInString(previous)
		isFull := strings.Count(previous, " ") >= 7 && (unicode.IsLetter(last) || last == ',')
		if isFull && unicode.IsLower(first) {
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
	if after != before {
		r.add(lostPart*max(before-after, after-before), "%s: %d, where there were %d", what, after, before)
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

// compareFrames names each difference between two lists that must be equal.
func (r *Report) compareFrames(what string, before, after []string) {
	for _, e := range diff.Lines(before, after) {
		switch {
		case len(e.New) == 0:
			r.add(lostPart*e.Lost(), "%s is missing: %s", what, fault.Quote(before[e.Start]))
		case e.Start == e.End:
			r.add(lostPart, "%s was added: %s", what, fault.Quote(e.New[0]))
		default:
			old := fault.Shorten(before[e.Start], 80)
			r.add(lostPart, "%s has changed: “%s” became “%s”", what, old, fault.Shorten(e.New[0], 80))
		}
	}
}

// A pair is some words of the old text, such as a paragraph or a value, and what has become of them.
type pair struct{ old, new string }

// pairOff returns the pairs of two lists, or nil if they differ in length.
func pairOff(before, after []string) (pairs []pair) {
	for i := 0; i < len(before) && len(before) == len(after); i++ {
		pairs = append(pairs, pair{before[i], after[i]})
	}
	return pairs
}

// Compare reports each way in which newText cannot be a whole rewrite of oldText.
func Compare(oldText, newText string, format Format) (r Report) {
	if isRefusal(newText) && !isRefusal(oldText) {
		r.add(lostAll, "the worker declined: %s", fault.Quote(newText))
		return r
	}
	if preamble := findPreamble(oldText, newText); preamble != "" {
		r.add(lostDetail, "it starts with a remark: %s", fault.Quote(preamble))
	}
	// Subtitles run on with an ellipsis wherever their translator likes.
	if gainsElision(oldText, newText) && !strings.Contains(oldText, " --> ") {
		r.add(lostPart, "an ellipsis stands for some of its text")
	}
	var pairs []pair
	toCopyFrom := []pair{{oldText, newText}}
	switch format.Syntax {
	case Prose:
		pairs = r.compareProse(oldText, newText)
	case Lines:
		pairs = r.compareLines(oldText, newText)
	case XML:
		pairs = r.compareLines(oldText, newText)
		r.compareTags(oldText, newText)
	case JSON, JSONLines:
		pairs = r.compareJSON(oldText, newText, format.Syntax)
	case CSV:
		r.compareRows(oldText, newText, format.Table)
	case Gettext:
		pairs = r.compareEntries(oldText, newText)
		toCopyFrom = pairs // Plural forms may come and go, and their placeholders with them.
	default:
		pairs = r.compareSettings(oldText, newText, format.Syntax)
		toCopyFrom = pairs
	}
	for _, p := range toCopyFrom {
		r.compareLiterals(p)
	}
	r.compareLists("a credential's mark", secret.Marks(oldText), secret.Marks(newText))
	if secret.GainsMark(newText, oldText) {
		r.add(lostDetail, "it has the mark of a credential from elsewhere")
	}
	if r.compareLengths(pair{oldText, newText}, lostAll) {
		r.compareWords(pairs, format.Syntax)
	}
	return r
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
