package csv

// Finding a table's header. A wrong guess drops records, so a guess may skip
// only a little, and only above rows that are clearly a table.

import (
	"slices"
	"strings"
)

// maxSkipped is the most lines that a guess may skip, at either end of a file.
const maxSkipped = 30

// guessHeader returns the index of the first row that is no comment, and has over half as many cells as most.
func (s shape) guessHeader() int {
	median := max(medianWidth(s.rows), medianWidth(laterHalf(s.rows)))
	header := max(0, slices.IndexFunc(s.rows, func(r sampleRow) bool {
		return 2*FilledWidth(r.cells) > median && !s.isComment(r, median)
	}))
	// Narrower rows that a blank line sets apart are still the preamble.
	full := slices.IndexFunc(s.rows, func(r sampleRow) bool { return FilledWidth(r.cells) >= median })
	if full > header && s.rows[full].afterBlank {
		return full
	}
	return header
}

// medianWidth returns the cells of the median row. Spreadsheets pad rows with empty ones, which do not count.
func medianWidth(rows []sampleRow) int {
	var widths []int
	for _, r := range rows {
		widths = append(widths, FilledWidth(r.cells))
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

// isComment tells "# Exported today" from a header whose first column is called "#".
func (s shape) isComment(r sampleRow, median int) bool {
	isAsWide := len(r.cells) == s.width || len(r.cells) == median
	return strings.HasPrefix(r.text, "#") && (!isAsWide || r.isProse())
}

// isProse reports whether a space follows each delimiter of a row, as in a sentence.
func (r sampleRow) isProse() bool {
	isTight := func(cell string) bool { return !strings.HasPrefix(cell, " ") }
	return len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], isTight)
}

// checkGuess returns the header to use in place of a guessed one, and reports whether there is any.
// The rows from endLine on are a footer.
func (s shape) checkGuess(guess, endLine int) (header int, sound bool) {
	if guess == 0 {
		return 0, true
	}
	candidate := s.rows[guess]
	var body, uneven, lone int
	for _, r := range s.rows[guess+1:] {
		if endLine > 0 && r.line >= endLine {
			break
		}
		body++
		if !fits(r.cells, candidate.cells) {
			uneven++
		}
		if len(r.cells) == 1 {
			lone++
		}
	}
	// It may be one column, whose cells have the delimiter in them.
	mayBeOneColumn := len(s.rows[0].cells) == 1 && len(candidate.cells) > 1
	if 10*uneven > body { // These rows are no table of the candidate's width, so only the first line can be the header.
		isOneColumn := mayBeOneColumn && (3*lone > body || candidate.isProse())
		return 0, isOneColumn
	}
	if candidate.line-s.rows[0].line > maxSkipped {
		return 0, false
	}
	// Sentences that happen to have equally many commas look like a table below a title.
	isSetApart := candidate.afterBlank || strings.HasPrefix(s.rows[0].text, "#")
	if mayBeOneColumn && candidate.isProse() && !isSetApart {
		return 0, false
	}
	return guess, true
}

// fits reports whether a row has the width of a header, but for empty cells at the end of either.
func fits(cells, header []string) bool {
	return len(cells) >= FilledWidth(header) && FilledWidth(cells) <= len(header)
}

// headerWith returns the index of the row that has all the names, or -1.
func (s shape) headerWith(names []string) int {
	guess := s.guessHeader()
	if s.rows[guess].hasAll(names) {
		return guess
	}
	for i, r := range s.rows {
		if r.line > s.rows[guess].line+maxSkipped {
			break
		}
		// A caller may give a value in place of a column's name. Values recur, where a header does not.
		recurs := func(later sampleRow) bool { return later.hasAll(names) && later.text != r.text }
		if r.hasAll(names) {
			if slices.ContainsFunc(s.rows[i+1:], recurs) {
				break
			}
			return i
		}
	}
	return -1
}

func (r sampleRow) hasAll(names []string) bool {
	lacks := func(name string) bool { return indexesOf(r.cells, name) == nil }
	if len(names) == 1 && lacks(names[0]) {
		names = SplitNames(names[0])
	}
	return !slices.ContainsFunc(names, lacks)
}

// lastHeaderRow returns the index of the last row of a header. Qualtrics writes
// the questions and then their ids below the columns' names.
func (s shape) lastHeaderRow(header int) int {
	for i := header + 1; i < min(header+3, len(s.rows)); i++ {
		if strings.HasPrefix(s.rows[i].cells[0], `{"ImportId"`) {
			return i
		}
	}
	return header
}
