package records

// Finding the table in a file: its header, and what is above and below its rows.

import (
	"fmt"
	"strconv"

	"thinking-agent-mcp/internal/fault"
)

// A finder finds the table in one of the sources.
type finder struct {
	parser
	source *Source
	index  int // Of the source.
}

// find gives the source its table, unless it has no rows.
func (f finder) find() {
	given := -1
	if f.options.Header != nil {
		given = *f.options.Header
	}
	shapes := findShapes(f.source.File, max(given, 1))
	best := shapes[0]
	switch {
	case given > 0 && (best.rows == nil || best.rows[0].line != given):
		const text = "header: line %d of “%s” is blank or past its end; give the header's line, or 0"
		f.problems.Add(text, given, f.source.Name)
	case best.rows == nil:
	case given > 0:
		f.useHeader(best, 0)
	case given == 0 || f.options.Prose:
		f.useNoHeader(best)
	default:
		f.findHeader(shapes)
	}
	if f.source.Table != nil {
		f.checkWidth(f.source.Name, f.source.Table.firstLine, f.source.Table.Columns)
	}
}

// findHeader takes the row that has the wanted columns for the header, or else guesses.
func (f finder) findHeader(shapes []shape) {
	for _, shape := range shapes {
		if f.options.Columns == nil || shape.rows == nil {
			continue
		}
		if header := shape.headerWith(f.options.Columns); header >= 0 {
			f.useHeader(shape, header)
			return
		}
	}
	best := shapes[0]
	guess := best.guessHeader()
	name := f.source.Name
	endLine := 0
	if guess > 0 {
		f.source.Table = best.tableFrom(guess)
		if _, footer := f.findFooter(); len(footer) > 0 {
			endLine = int(footer[0].Line)
		}
	}
	header, sound := best.checkGuess(guess, endLine)
	if !sound {
		const text = "files: it is not clear where the table in “%s” starts, at line %d or at line %d; " +
			"give the line of its header in header, or 0 if it has none"
		f.problems.Add(text, name, best.rows[0].line, best.rows[guess].line)
		return
	}
	row := best.rows[header]
	f.note(headerNote, fmt.Sprintf("%s:%d “%s”", name, row.line, fault.Excerpt(row.text, 100)))
	f.useHeader(best, header)
}

// tableFrom returns the table whose header is one of the shape's rows.
func (s shape) tableFrom(header int) *Table {
	t := newTable(s.delimiter, s.rows[header].cells)
	t.header = s.rows[header].text
	t.firstLine = s.rows[s.lastHeaderRow(header)].lastLine() + 1
	return t
}

// useHeader gives the source its table, and notes what surrounds the rows.
func (f finder) useHeader(shape shape, header int) {
	t := shape.tableFrom(header)
	f.source.Table = t
	skip := func(first, last int) { f.note(titleNote, fmt.Sprintf("%s:%d-%d", f.source.Name, first, last)) }
	if header > 0 {
		skip(1, shape.rows[header].line-1)
	}
	body := shape.lastHeaderRow(header) + 1
	if body > header+1 {
		skip(shape.rows[header+1].line, t.firstLine-1)
	}
	if f.source.First > 0 { // The ends of a range are the caller's choice.
		return
	}
	last, footer := f.findFooter()
	if len(footer) > 0 {
		t.endLine = int(footer[0].Line)
		skip(t.endLine, int(f.lastLine(footer[len(footer)-1])))
	}
	if len(t.Columns) > 1 {
		f.noteOddRows(shape.rows[body:], last)
	}
}

// useNoHeader gives the source a table in which every row is a record.
func (f finder) useNoHeader(shape shape) {
	columns := make([]string, max(len(shape.rows[0].cells), medianWidth(shape.rows)))
	for n := range columns {
		columns[n] = strconv.Itoa(n + 1)
	}
	t := newTable(shape.delimiter, columns)
	if !f.options.Prose { // A rewrite has the line sep= too.
		t.firstLine = shape.rows[0].line
	}
	f.source.Table = t
}
