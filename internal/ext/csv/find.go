package csv

// Finding the table in a file: its header, and what is above and below its rows.

import (
	"cmp"
	"fmt"
	"strconv"

	"thinking-agent-mcp/internal/fault"
)

// The formats of the notes on a table. Each takes a list of places.
const (
	HeaderNote = "Taken for the header, and not judged: %s. If that is wrong, give header."
	TitleNote  = "Taken for a title or a footer, and not judged: %s."
	UnitsNote  = "Judged as a record, but it may be units or a second header: %s. To leave it out, give a range of lines."
	TotalNote  = "Judged as a record, but it may be a total: %s. To leave it out, give a range of lines."
	QuoteNote  = "A quote may be unpaired at %s, so rows there may be split or joined wrongly."
)

// A File is a text that should be a table, and what the caller says of it.
type File struct {
	Name, Text string
	First      int    // The line on which Text starts, or 0 if it is the whole file.
	Top        string // For a range, the file's first lines.

	Header   *int     // The line of the header, 0 for none, or nil to have it found.
	Columns  []string // Some that the header must have, or nil.
	AllLines bool     // Every line belongs to a row, even a header or a title.
}

// A finder finds the table in one file.
type finder struct {
	File
	table    *Table
	note     func(format, place string)
	problems fault.List
}

// Find returns the table in a file, or nil if that has no rows. It calls note for each guess that it makes.
func Find(file File, note func(format, place string)) (*Table, fault.List) {
	f := &finder{File: file, note: note}
	given := -1
	if f.Header != nil {
		given = *f.Header
	}
	shapes := findShapes(f.Name, cmp.Or(f.Top, f.Text), max(given, 1))
	best := shapes[0]
	switch {
	case given > 0 && (best.rows == nil || best.rows[0].line != given):
		f.problems.Add("header: line %d of “%s” is blank or past its end; give the header's line, or 0", given, f.Name)
	case best.rows == nil:
	case given > 0:
		f.useHeader(best, 0)
	case given == 0 || f.AllLines:
		f.useNoHeader(best)
	default:
		f.findHeader(shapes)
	}
	if f.table != nil && len(f.table.Columns) > MaxColumns {
		f.problems.Add(TooWide, f.table.firstLine, f.Name, MaxColumns)
	}
	return f.table, f.problems
}

// findHeader takes the row that has the wanted columns for the header, or else guesses.
func (f *finder) findHeader(shapes []shape) {
	for _, shape := range shapes {
		if f.Columns == nil || shape.rows == nil {
			continue
		}
		if header := shape.headerWith(f.Columns); header >= 0 {
			f.useHeader(shape, header)
			return
		}
	}
	best := shapes[0]
	guess := best.guessHeader()
	name := f.Name
	endLine := 0
	if guess > 0 {
		f.table = best.tableFrom(guess)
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
	f.note(HeaderNote, fmt.Sprintf("%s:%d “%s”", name, row.line, fault.Excerpt(row.text, 100)))
	f.useHeader(best, header)
}

// tableFrom returns the table whose header is one of the shape's rows.
func (s shape) tableFrom(header int) *Table {
	t := newTable(s.delimiter, s.rows[header].cells)
	t.header = s.rows[header].text
	t.firstLine = s.rows[s.lastHeaderRow(header)].lastLine() + 1
	return t
}

// useHeader gives the file its table, and notes what surrounds the rows.
func (f *finder) useHeader(shape shape, header int) {
	t := shape.tableFrom(header)
	f.table = t
	skip := func(first, last int) { f.note(TitleNote, fmt.Sprintf("%s:%d-%d", f.Name, first, last)) }
	if header > 0 {
		skip(1, shape.rows[header].line-1)
	}
	body := shape.lastHeaderRow(header) + 1
	if body > header+1 {
		skip(shape.rows[header+1].line, t.firstLine-1)
	}
	if f.First > 0 { // The ends of a range are the caller's choice.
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

// useNoHeader gives the file a table in which every row is a record.
func (f *finder) useNoHeader(shape shape) {
	columns := make([]string, max(len(shape.rows[0].cells), medianWidth(shape.rows)))
	for n := range columns {
		columns[n] = strconv.Itoa(n + 1)
	}
	t := newTable(shape.delimiter, columns)
	if !f.AllLines { // Then a line sep= is no row.
		t.firstLine = shape.rows[0].line
	}
	f.table = t
}
