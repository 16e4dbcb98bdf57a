package check

import (
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/fault"
)

// Code and other files of lines, and tables.

// compareLines compares two texts by a diff of their lines, and returns the changed ones that pair off.
// So lines that are added in one place cannot make up for those that are lost in another.
func (r *Report) compareLines(oldText, newText string) (pairs []pair) {
	before, oldComments := splitComments(oldText)
	after, newComments := splitComments(newText)
	for _, e := range diff.Lines(before, after) {
		switch {
		case e.Lost() > 0:
			r.add(lostPart*e.Lost(), "lines: %d fewer at %s", e.Lost(), fault.Quote(fault.Excerpt(before[e.Start], 60)))
		case e.Lost() < 0 && e.End == len(before):
			r.add(lostPart, "lines were added at the end: %s", fault.Quote(fault.Excerpt(after[len(after)-1], 60)))
		}
		pairs = append(pairs, pairOff(before[e.Start:e.End], e.New)...)
	}
	oldLines, oldKeys := codeLines(oldText)
	newLines, newKeys := codeLines(newText)
	if shifted, found := findShifted(oldLines, newLines, diff.Lines(oldKeys, newKeys)); found {
		r.add(lostPart, "the indentation has changed at %s", excerpt(shifted.text))
	}
	r.compareComments(oldComments, newComments)
	if longest := longestLine(newText); longest > 4*longestLine(oldText)+200 { // A loop need not be long beside the whole.
		r.add(lostPart, "a line has grown to %.0f characters", longest)
	}
	return pairs
}

// compareComments allows new comments.
func (r *Report) compareComments(before, after int) {
	r.compareCounts("comments", before, min(after, before))
}

func longestLine(text string) (longest float64) {
	for line := range strings.Lines(text) {
		longest = max(longest, width(line))
	}
	return longest
}

// splitComments returns the lines that are no comments. It counts each comment once, as they may be wrapped anew.
func splitComments(text string) (lines []string, comments int) {
	var inDocstring, inBlock, afterComment bool
	for _, line := range filledLines(text) {
		inBlock = inBlock || strings.HasPrefix(line, "/*")
		inComment := inDocstring || inBlock || isComment(line)
		if !inComment {
			lines = append(lines, line)
		} else if !afterComment {
			comments++
		}
		afterComment = inComment
		inBlock = inBlock && !strings.Contains(line, "*/")
		inDocstring = inDocstring != (strings.Count(line, `"""`)%2 == 1)
	}
	return lines, comments
}

func (r *Report) compareRows(oldText, newText string, t *csv.Table) {
	before := t.Widths(oldText)
	after := t.Widths(newText)
	if t.IsValid(oldText) && !t.IsValid(newText) {
		r.add(lostPart, "its quotes are not as CSV demands")
	}
	r.compareCounts("table rows", len(before), len(after))
	for i := 0; i < len(before) && len(before) == len(after); i++ {
		if before[i] != after[i] {
			r.add(lostDetail, "its row %d has %d cells, where there were %d", i+1, after[i], before[i])
		}
	}
}
