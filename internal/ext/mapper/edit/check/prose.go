package check

import (
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/fence"
)

// Prose: Markdown, subtitles and the like.

// blocks counts the parts of a text. A blank line more or less between two of them changes no count.
type blocks struct {
	fences, headings, bullets, rows, rules int
	code                                   []string // The lines inside fences.

	// Paragraphs and numbered items count together, as a sentence may come to start like an item: "1. Mai".
	paragraphs int
	timings    []string
}

// compareProse compares the blocks and timings of two texts, and returns their paragraphs if those pair off.
func (r *Report) compareProse(oldText, newText string) []pair {
	before := countBlocks(oldText)
	after := countBlocks(newText)
	r.compareCounts("lines of code fences", before.fences, after.fences)
	r.compareCounts("headings", before.headings, after.headings)
	r.compareCounts("list items", before.bullets, after.bullets)
	r.compareCounts("table rows", before.rows, after.rows)
	r.compareCounts("lines such as ---", before.rules, after.rules)
	r.compareCounts("paragraphs and numbered items", before.paragraphs, after.paragraphs)
	oldCode, _ := splitComments(strings.Join(before.code, "\n"))
	newCode, _ := splitComments(strings.Join(after.code, "\n"))
	r.compareCounts("lines of code", len(oldCode), min(len(newCode), len(oldCode)))
	if front := frontMatter(oldText); front != "" {
		r.compareSettings(front, frontMatter(newText), YAML)
	}
	r.compareFrames("a timing", before.timings, after.timings)
	return pairOff(withoutTimings(paragraphs(oldText)), withoutTimings(paragraphs(newText)))
}

// frontMatter returns the YAML between two lines of --- at the start of a page, or "".
func frontMatter(text string) string {
	rest, opens := strings.CutPrefix(strings.ReplaceAll(text, "\r\n", "\n"), "---\n")
	front, _, closes := strings.Cut(rest, "\n---")
	key, _, _ := strings.Cut(front, ":")
	if !opens || !closes || strings.ContainsAny(key, " \n") { // Those lines may also be rules, with prose between.
		return ""
	}
	return front
}

func countBlocks(text string) (b blocks) {
	open := ""
	inText := false                  // The line before is one that a paragraph or an item can run on from.
	numbers := map[int]bool{0: true} // Those of the items so far.
	afterHeading := false
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, "> \t")
		words := strings.TrimSpace(line)
		marker, _, _ := strings.Cut(words, " ")
		number, isItem := itemNumber(marker)
		next := fence.After(open, line)
		isHeading := open == "" && words != "" && strings.Trim(marker, "#") == ""
		isText := words != "" && next == open && !isHeading
		switch {
		case next != open:
			b.fences++
			open = next
		case words == "":
		case isHeading && !afterHeading: // After one, it may be a comment in code, wrapped anew.
			b.headings++
		case isHeading:
		case open == "" && len(words) >= 3 && strings.Trim(words, "-*_") == "": // Front matter ends with one.
			b.rules++
			isText = false
		case open == "" && words[0] == '|':
			b.rows++
		case open == "" && (marker == "-" || marker == "*" || marker == "+"):
			b.bullets++
		case open == "" && isItem && (!inText || numbers[number-1]): // Otherwise, a sentence was wrapped before a number.
			b.paragraphs++
			numbers[number] = true
		case !inText:
			b.paragraphs++
		}
		if open != "" && isText {
			b.code = append(b.code, words)
		}
		if isTiming(words) {
			b.timings = append(b.timings, words)
		}
		inText = isText
		afterHeading = isHeading
	}
	return b
}

// itemNumber reads a word like "1." or "1)".
func itemNumber(word string) (number int, ok bool) {
	if !strings.HasSuffix(word, ".") && !strings.HasSuffix(word, ")") {
		return 0, false
	}
	number, err := strconv.Atoi(word[:len(word)-1])
	return number, err == nil
}

func isTiming(line string) bool {
	return strings.Contains(line, " --> ") && '0' <= line[0] && line[0] <= '9'
}

// withoutTimings returns the words of each paragraph, which in a subtitle follow its number and its timing.
func withoutTimings(paragraphs []string) (words []string) {
	for _, text := range paragraphs {
		lines := filledLines(text)
		words = append(words, strings.Join(lines[slices.IndexFunc(lines, isTiming)+1:], " "))
	}
	return words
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
