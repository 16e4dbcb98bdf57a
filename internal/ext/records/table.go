package records

// Tables, as spreadsheets save them, services export them and people type them.

import (
	"iter"
	"slices"
	"strings"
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
}

// newTable returns a table with these columns. In one of a single column, each row is one cell, whatever it holds.
func newTable(delimiter string, columns []string) *Table {
	if len(columns) == 1 {
		return &Table{Delimiter: ",", Columns: columns, splitAt: "\x00"}
	}
	return &Table{Delimiter: delimiter, Columns: columns, splitAt: delimiter}
}

func (s *findings) checkWidth(name string, line int, cells []string) {
	if len(cells) > maxColumns {
		s.problems.Add("files: line %d of “%s” has over %d cells, so it is no table's row", line, name, maxColumns)
	}
}

// Key returns what the names of columns are compared by: it ignores letter case, and the spaces around them.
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

// Rows returns all the rows of source i, whether or not they are wanted.
func (s *Files) Rows(i int) iter.Seq[Record] {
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

// startsInsideCell reports whether the source is a range of a table that starts with lines which are no rows.
// A quote above it may be a stray one. It is taken to be, if the range does not close it and starts like a row.
func (s Source) startsInsideCell() bool {
	if s.Table == nil || s.QuoteLine == 0 {
		return false
	}
	cells, size := scanRow(`"`+s.Text, s.Table.splitAt, 1)
	isClosed := len(cells[0]) < size
	return isClosed || !fits(s.Table.Cells(firstLine(s.Text)), s.Table.Columns)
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

// Widths returns the number of cells in each row of text, which is a part of the table, or a rewrite of one.
func (t *Table) Widths(text string) (widths []int) {
	for text != "" {
		row := t.firstRow(text)
		_, text, _ = strings.Cut(text[len(row):], "\n")
		if strings.TrimSpace(row) != "" {
			cells, _ := scanRow(row, t.Delimiter, maxColumns+1)
			widths = append(widths, len(cells))
		}
	}
	return widths
}
