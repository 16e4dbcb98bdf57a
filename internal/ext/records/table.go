package records

// Tables, as spreadsheets save them, services export them and people type them.

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

const (
	headerNote = "Taken for the header, and not judged: %s. If that is wrong, give header."
	titleNote  = "Taken for a title or a footer, and not judged: %s."
	unitsNote  = "Judged as a record, but it may be units or a second header: %s. To leave it out, give a range of lines."
	totalNote  = "Judged as a record, but it may be a total: %s. To leave it out, give a range of lines."
	quoteNote  = "A quote may be unpaired at %s, so rows there may be split or joined wrongly."
)

// A Table is the shape of a .csv or .tsv.
type Table struct {
	Delimiter string
	Columns   []string // Without a header, they are named 1, 2 and so on.

	splitAt   string // The delimiter or, in a table of one column, a byte that no text has.
	header    string // As the file has it.
	firstLine int    // Rows before this line are no records,
	endLine   int    // nor are those from this line on, unless it is 0.
	hidden    []bool // By column. If any is, it has one more, for the extra cells of a long row.
}

// newTable returns a table with these columns. In one of a single column, each row is one cell, whatever it holds.
func newTable(delimiter string, columns []string) *Table {
	if len(columns) == 1 {
		return &Table{Delimiter: ",", Columns: columns, splitAt: "\x00"}
	}
	return &Table{Delimiter: delimiter, Columns: columns, splitAt: delimiter}
}

// addTable finds the table in source i, unless that has no rows.
func (s *Set) addTable(i int) {
	source := &s.Sources[i]
	given := -1
	if s.options.Header != nil {
		given = *s.options.Header
	}
	shapes := findShapes(source.File, max(given, 1))
	best := shapes[0]
	switch {
	case given > 0 && (best.rows == nil || best.rows[0].line != given):
		s.problems.Add("header: line %d of “%s” is blank or past its end; give the header's line, or 0", given, source.Name)
	case best.rows == nil:
	case given > 0:
		s.useHeader(i, best, 0)
	case given == 0 || s.options.Prose:
		s.useNoHeader(i, best)
	default:
		s.findHeader(i, shapes)
	}
	if source.Table != nil {
		s.checkWidth(source.Name, source.Table.firstLine, source.Table.Columns)
	}
}

// findHeader takes the row that has the wanted columns for the header, or else guesses.
func (s *Set) findHeader(i int, shapes []shape) {
	for _, shape := range shapes {
		if s.options.Columns == nil || shape.rows == nil {
			continue
		}
		if header := shape.headerWith(s.options.Columns); header >= 0 {
			s.useHeader(i, shape, header)
			return
		}
	}
	best := shapes[0]
	guess := best.guessHeader()
	name := s.Sources[i].Name
	endLine := 0
	if guess > 0 {
		s.Sources[i].Table = best.tableFrom(guess)
		if _, footer := s.findFooter(i); len(footer) > 0 {
			endLine = int(footer[0].Line)
		}
	}
	header, sound := best.checkGuess(guess, endLine)
	if !sound {
		const text = "files: it is not clear where the table in “%s” starts, at line %d or at line %d; " +
			"give the line of its header in header, or 0 if it has none"
		s.problems.Add(text, name, best.rows[0].line, best.rows[guess].line)
		return
	}
	row := best.rows[header]
	s.note(headerNote, fmt.Sprintf("%s:%d “%s”", name, row.line, fault.Excerpt(row.text, 100)))
	s.useHeader(i, best, header)
}

// tableFrom returns the table whose header is one of the shape's rows.
func (s shape) tableFrom(header int) *Table {
	t := newTable(s.delimiter, s.rows[header].cells)
	t.header = s.rows[header].text
	t.firstLine = s.rows[s.lastHeaderRow(header)].lastLine() + 1
	return t
}

// useHeader gives source i its table, and notes what surrounds the rows.
func (s *Set) useHeader(i int, shape shape, header int) {
	source := &s.Sources[i]
	t := shape.tableFrom(header)
	source.Table = t
	skip := func(first, last int) { s.note(titleNote, fmt.Sprintf("%s:%d-%d", source.Name, first, last)) }
	if header > 0 {
		skip(1, shape.rows[header].line-1)
	}
	body := shape.lastHeaderRow(header) + 1
	if body > header+1 {
		skip(shape.rows[header+1].line, t.firstLine-1)
	}
	if source.First > 0 { // The ends of a range are the caller's choice.
		return
	}
	last, footer := s.findFooter(i)
	if len(footer) > 0 {
		t.endLine = int(footer[0].Line)
		skip(t.endLine, int(s.lastLine(footer[len(footer)-1])))
	}
	if len(t.Columns) > 1 {
		s.noteOddRows(i, shape.rows[body:], last)
	}
}

// useNoHeader gives source i a table in which every row is a record.
func (s *Set) useNoHeader(i int, shape shape) {
	columns := make([]string, max(len(shape.rows[0].cells), medianWidth(shape.rows)))
	for n := range columns {
		columns[n] = strconv.Itoa(n + 1)
	}
	t := newTable(shape.delimiter, columns)
	if !s.options.Prose { // A rewrite has the line sep= too.
		t.firstLine = shape.rows[0].line
	}
	s.Sources[i].Table = t
}

func (s *Set) checkWidth(name string, line int, cells []string) {
	if len(cells) > maxColumns {
		s.problems.Add("files: line %d of “%s” has over %d cells, so it is no table's row", line, name, maxColumns)
	}
}

// Key returns what names and values are compared by: it ignores letter case, and the spaces around them.
func Key(text string) string { return strings.ToLower(strings.TrimSpace(UnescapeFormula(text))) }

// indexesOf returns the index of each cell that has this name.
func indexesOf(cells []string, name string) (indexes []int) {
	name = Key(name)
	for i, cell := range cells {
		if Key(cell) == name {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// ColumnsNamed returns the index of each column of this name, in any letter case.
func (t *Table) ColumnsNamed(name string) []int { return indexesOf(t.Columns, name) }

// Rows returns all the rows of source i, whether or not they are in the set.
func (s *Set) Rows(i int) iter.Seq[Record] {
	source := s.Sources[i]
	t := source.Table
	endLine := t.endLine
	return func(yield func(Record) bool) {
		r := Record{Source: int32(i), Line: int32(max(source.First, 1))}
		for rest := source.Text; rest != "" && int(r.Line) != endLine; {
			row := firstLine(rest)
			isData := int(r.Line) >= t.firstLine
			if isData && strings.Contains(row, `"`) {
				row = t.firstRow(rest)
			}
			r.End = r.Start + int32(len(row))
			if isData && !source.isBlank(row) && !yield(r) {
				return
			}
			_, rest, _ = strings.Cut(rest[len(row):], "\n")
			r.Start = int32(len(source.Text) - len(rest))
			r.Line += int32(1 + strings.Count(row, "\n"))
		}
	}
}

// firstRow returns the first row of text. A quoted cell may hold line breaks,
// but only where the row then has the table's width.
func (t *Table) firstRow(text string) string {
	limit := len(t.Columns) + 8 // Some exports end each row with empty cells.
	cells, size := scanRow(text, t.splitAt, limit)
	if len(cells) < limit && fits(cells, t.Columns) {
		return text[:size]
	}
	return firstLine(text)
}

// hasDoubtfulQuote reports whether a row opens a quote that it does not close,
// or has several lines of which each could be a whole row.
func (t *Table) hasDoubtfulQuote(row string) bool {
	if !strings.Contains(row, "\n") {
		opensQuote := func(cell string) bool { return strings.HasPrefix(cell, `"`) }
		return strings.Count(row, `"`)%2 == 1 && slices.ContainsFunc(t.Cells(row), opensQuote)
	}
	for line := range strings.Lines(row) {
		if len(t.Cells(firstLine(line))) != len(t.Columns) {
			return false
		}
	}
	return len(t.Columns) > 1 // Any line could be a row of one column.
}

// Cells splits row into cells.
func (t *Table) Cells(row string) []string {
	cells, _ := scanRow(row, t.splitAt, maxColumns+1)
	return cells
}

// Cell returns one cell of row, and reads no further. A short row has empty ones.
func (t *Table) Cell(row string, column int) string {
	cell, rest := cutCell(row, t.splitAt)
	for range column {
		cell, rest = cutCell(strings.TrimPrefix(rest, t.splitAt), t.splitAt)
	}
	return cell
}
