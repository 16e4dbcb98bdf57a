// Package csv is the one reader of rows, cells and headers, for tables as spreadsheets save them, services export
// them and people type them. Valid CSV is read by its rules, and only the rest by a guess that may cost little.
package csv

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// IsName reports whether a file with this name is a table.
func IsName(name string) bool { return slices.Contains([]string{".csv", ".tsv"}, extension(name)) }

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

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

// A Row is the place of one in a text, without its line ending.
type Row struct{ Line, Start, End int32 }

// Rows returns the rows in text that are not blank. The text is the table's file from a line on.
func (t *Table) Rows(text string, line int) iter.Seq[Row] {
	endLine := t.endLine
	return func(yield func(Row) bool) {
		r := Row{Line: int32(line)}
		for rest := text; rest != "" && int(r.Line) != endLine; {
			row := FirstLine(rest)
			isData := int(r.Line) >= t.firstLine
			if isData && strings.Contains(row, `"`) {
				row = t.firstRow(rest)
			}
			r.End = r.Start + int32(len(row))
			if isData && !IsBlankRow(row, t.Delimiter) && !yield(r) {
				return
			}
			_, rest, _ = strings.Cut(rest[len(row):], "\n")
			r.Start = int32(len(text) - len(rest))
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
	return FirstLine(text)
}

// HasDoubtfulQuote reports whether a row opens a quote that it does not close,
// or has several lines of which each could be a whole row.
func (t *Table) HasDoubtfulQuote(row string) bool {
	if !strings.Contains(row, "\n") {
		opensQuote := func(cell string) bool { return strings.HasPrefix(cell, `"`) }
		return strings.Count(row, `"`)%2 == 1 && slices.ContainsFunc(t.Cells(row), opensQuote)
	}
	for line := range strings.Lines(row) {
		if len(t.Cells(FirstLine(line))) != len(t.Columns) {
			return false
		}
	}
	return len(t.Columns) > 1 // Any line could be a row of one column.
}

// StartsInsideCell reports whether text, which follows an open quote, starts with lines that are no rows.
// The quote may be a stray one. It is taken to be, if text does not close it and starts like a row.
func (t *Table) StartsInsideCell(text string) bool {
	cells, size := scanRow(`"`+text, t.splitAt, 1)
	isClosed := len(cells[0]) < size
	return isClosed || !fits(t.Cells(FirstLine(text)), t.Columns)
}

// Cells splits row into cells.
func (t *Table) Cells(row string) []string {
	cells, _ := scanRow(row, t.splitAt, MaxColumns+1)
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
			cells, _ := scanRow(row, t.Delimiter, MaxColumns+1)
			widths = append(widths, len(cells))
		}
	}
	return widths
}

// IsValid reports whether some rows of the table are valid CSV.
func (t *Table) IsValid(text string) bool {
	for text != "" {
		var cells int
		cells, text = countValidCells(text, t.Delimiter)
		if cells == 0 {
			return false
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return true
}
