package outline

// Prose: Markdown, subtitles and the like.

import (
	"strings"

	"thinking-agent-mcp/internal/ext/fence"
)

// blocks counts the parts of a text. A blank line more or less between two of them changes no count.
type blocks struct{ all, fences, headings, items, rows, rules int }

func (r *Report) compareProse(oldText, newText string) {
	before := countBlocks(oldText)
	after := countBlocks(newText)
	r.compareCounts("lines of code fences", before.fences, after.fences)
	r.compareCounts("headings", before.headings, after.headings)
	r.compareCounts("list items", before.items, after.items)
	r.compareCounts("table rows", before.rows, after.rows)
	r.compareCounts("lines such as ---", before.rules, after.rules)
	if r.Faults == nil { // All are counted together, as a paragraph may come to start like an item: "1. Mai".
		r.compareCounts("paragraphs", before.all, after.all)
	}
}

func countBlocks(text string) (b blocks) {
	open := ""
	previous := "" // The kind of the line before: "" if it was blank or a fence.
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, "> \t")
		words := strings.TrimSpace(line)
		marker, _, _ := strings.Cut(words, " ")
		next := fence.After(open, line)
		kind := "text"
		switch {
		case next != open:
			b.fences++
			open = next
			kind = ""
		case words == "":
			kind = ""
		case open == "" && strings.Trim(marker, "#") == "":
			kind = "heading"
			if previous != kind { // Otherwise it may be a comment in code, wrapped anew.
				b.headings++
			}
		case open == "" && words[0] == '|':
			b.rows++
		case open == "" && isListMarker(marker):
			b.items++
		case previous != "text":
			b.all++
		}
		if open == "" && len(words) >= 3 && strings.Trim(words, "-*_") == "" { // Front matter ends with one.
			b.rules++
		}
		previous = kind
	}
	b.all += b.headings + b.items + b.rows
	return b
}

func isListMarker(word string) bool {
	afterNumber := strings.TrimLeft(word, "0123456789")
	isNumber := afterNumber != word && (afterNumber == "." || afterNumber == ")")
	return isNumber || word == "-" || word == "*" || word == "+"
}

// compareParagraphs compares the length of each paragraph, if they pair off.
func (r *Report) compareParagraphs(oldText, newText string) {
	before := paragraphs(oldText)
	after := paragraphs(newText)
	if len(before) != len(after) {
		return
	}
	for i := range before {
		r.compareLengths(before[i], after[i], lostPart)
	}
}

// paragraphs splits text at its blank lines.
func paragraphs(text string) (all []string) {
	start := 0
	end := 0
	for line := range strings.Lines(text + "\n\n") {
		if strings.TrimSpace(line) == "" {
			if start < end {
				all = append(all, text[start:min(end, len(text))])
			}
			start = end + len(line)
		}
		end += len(line)
	}
	return all
}
