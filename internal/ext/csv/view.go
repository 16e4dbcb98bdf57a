package csv

// Hiding some columns of a table.

import (
	"slices"
	"strings"
)

// A View is a table, of which some columns may be hidden. For a source that is no table, it is empty.
type View struct {
	*Table
	hidden []bool // By column. If any is, it has one more, for the extra cells of a long row.
}

// View returns the table without the columns that are not among the named ones, if any are named, and those in more.
func (t *Table) View(named []string, more []int) View {
	if t == nil || named == nil && more == nil {
		return View{Table: t}
	}
	hidden := slices.Repeat([]bool{named != nil}, len(t.Columns)+1)
	for _, name := range named {
		for _, column := range t.ColumnsNamed(name) {
			hidden[column] = false
		}
	}
	for _, column := range more {
		hidden[column] = true
	}
	return View{t, hidden}
}

// HidesAny reports whether some cells of a row may be hidden.
func (t View) HidesAny() bool { return t.hidden != nil }

// Header returns what the worker may see of the header, or "" if there is none.
func (t View) Header() string {
	if t.Table == nil || t.header == "" {
		return ""
	}
	return t.Show(t.header)
}

// Show returns a row without its hidden cells. A single cell needs none of CSV's quoting.
func (t View) Show(row string) string {
	if t.hidden == nil && len(t.Columns) > 1 {
		return row
	}
	cells := t.ShownCells(row)
	if len(cells) == 1 {
		return cells[0]
	}
	return JoinRow(cells, t.Delimiter)
}

// ShownCells returns the cells of a row that are not hidden.
func (t View) ShownCells(row string) []string {
	cells := t.Cells(row)
	shown := cells[:0]
	for i, cell := range cells {
		if t.Shows(i) {
			shown = append(shown, cell)
		}
	}
	return shown
}

// SplitNames splits a list such as "a, b" into its names.
func SplitNames(list string) []string {
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}

// Shows reports whether a cell in this place of a row is shown.
func (t View) Shows(column int) bool {
	return t.hidden == nil || !t.hidden[min(column, len(t.Columns))]
}

// ShownColumns returns the names of the columns that are shown.
func (t View) ShownColumns() (names []string) {
	for i, name := range t.Columns {
		if t.Shows(i) {
			names = append(names, name)
		}
	}
	return names
}
