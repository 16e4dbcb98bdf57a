package records

// Finding a table in a file, by its shape: which delimiter makes the rows most
// even, and which row is the first to be about as wide as the others.

import (
	"slices"
	"strings"
	"unicode"
)

// TopLines is how many lines at the top of a file decide a table's shape.
const TopLines = 200

// A sampleRow is one of the first rows of a file.
type sampleRow struct {
	line       int
	text       string
	cells      []string
	afterBlank bool
}

func (r sampleRow) lastLine() int { return r.line + strings.Count(r.text, "\n") }

// A shape is how the top of a file looks under one delimiter.
type shape struct {
	delimiter string
	rows      []sampleRow
	header    int // Its index in rows.
	evenRows  int // How many rows have the usual width; 0 if the header has only one cell.
}

// findShape returns the best shape of the rows from a line on. Of delimiters that fit
// equally well, the first wins. With findHeader false, the first row is the header.
func findShape(text string, fromLine int, delimiters []string, findHeader bool) (best shape) {
	// Excel's sep= line settles the delimiter.
	if rest, ok := strings.CutPrefix(strings.Trim(firstLine(text), `"`), "sep="); ok && rest != "" && rest[0] < 0x80 {
		delimiters = []string{rest[:1]}
		fromLine = max(fromLine, 2)
	}
	for i, delimiter := range delimiters {
		s := shape{delimiter: delimiter, rows: sampleRows(text, delimiter, fromLine)}
		s.measure(findHeader)
		isWider := s.evenRows > 0 && s.evenRows == best.evenRows && s.width() > best.width()
		if i == 0 || s.evenRows > best.evenRows || isWider {
			best = s
		}
	}
	return best
}

func (s *shape) width() int { return len(s.rows[s.header].cells) }

// sampleRows returns the rows that are not blank, among TopLines lines from a line on.
func sampleRows(text, delimiter string, fromLine int) (rows []sampleRow) {
	r := sampleRow{line: 1}
	for text != "" && r.line < fromLine+TopLines {
		r.text = firstLine(text)
		blank := r.line < fromLine || isBlankRow(r.text, delimiter)
		if !blank {
			cells, size := scanRow(text, delimiter, maxColumns+1)
			r.cells = cells
			r.text = text[:size]
			rows = append(rows, r)
		}
		_, text, _ = strings.Cut(text[len(r.text):], "\n")
		r = sampleRow{line: r.lastLine() + 1, afterBlank: blank}
	}
	return rows
}

// measure sets header and evenRows.
func (s *shape) measure(findHeader bool) {
	hasOneCell := func(r sampleRow) bool { return len(r.cells) == 1 }
	wide := slices.DeleteFunc(slices.Clone(s.rows), hasOneCell)
	if len(wide) == 0 {
		return
	}
	// A preamble may be longer than a short table, so the later rows decide what is usual.
	counts := map[int]int{}
	usual := 0
	for _, r := range wide[(len(wide)-1)/2:] {
		width := len(r.cells)
		counts[width]++
		if counts[width] > counts[usual] || counts[width] == counts[usual] && width < usual {
			usual = width
		}
	}
	filled := 0 // The columns that are in use. Spreadsheets pad rows with empty cells.
	for _, r := range wide {
		if len(r.cells) == usual {
			s.evenRows++
			filled = max(filled, filledWidth(r.cells))
		}
	}

	if findHeader && 2*len(wide) >= len(s.rows) { // Otherwise it is one column, with the delimiter in some cells.
		s.header = max(0, slices.IndexFunc(s.rows, func(r sampleRow) bool { return 2*filledWidth(r.cells) > filled }))
		// Narrower rows that a blank line sets apart are still the preamble.
		full := slices.IndexFunc(s.rows, func(r sampleRow) bool { return len(r.cells) == usual })
		if s.rows[full].afterBlank && filledWidth(s.rows[full].cells) > filledWidth(s.rows[s.header].cells) {
			s.header = max(s.header, full)
		}
	}
	if s.width() == 1 {
		s.evenRows = 0
	}
}

// lastHeaderRow returns the index of the header's last row. Qualtrics writes
// the questions and then their ids below the columns' names.
func (s *shape) lastHeaderRow() int {
	for i := s.header + 1; i < min(s.header+3, len(s.rows)); i++ {
		if strings.HasPrefix(s.rows[i].cells[0], `{"ImportId"`) {
			return i
		}
	}
	return s.header
}

// standsOut reports whether a row lacks what all the others have in some column:
// any text, or a digit. Units, a second header and a total do.
func standsOut(cells []string, others []sampleRow) bool {
	const minOthers = 2
	if len(others) < minOthers {
		return false
	}
	isText := func(r rune) bool { return !unicode.IsSpace(r) }
	for column := range others[0].cells {
		for _, kind := range []func(rune) bool{isText, unicode.IsDigit} {
			has := func(cells []string) bool { return column < len(cells) && strings.ContainsFunc(cells[column], kind) }
			lacks := func(r sampleRow) bool { return !has(r.cells) }
			if !has(cells) && !slices.ContainsFunc(others, lacks) {
				return true
			}
		}
	}
	return false
}
