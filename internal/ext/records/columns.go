package records

// Which columns of a table the worker sees.

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// Header returns what the worker may see of the header, or "" if there is none.
func (t *Table) Header() string {
	if t == nil || t.header == "" {
		return ""
	}
	return t.show(t.header)
}

// show returns a row without its hidden cells. A single cell needs none of CSV's quoting.
func (t *Table) show(row string) string {
	if t.hidden == nil && len(t.Columns) > 1 {
		return row
	}
	cells := t.shownCells(row)
	if len(cells) == 1 {
		return cells[0]
	}
	return JoinRow(cells, t.Delimiter)
}

func (t *Table) shownCells(row string) []string {
	cells := t.Cells(row)
	shown := cells[:0]
	for i, cell := range cells {
		if t.Shows(i) {
			shown = append(shown, cell)
		}
	}
	return shown
}

// selectColumns hides the columns that are not wanted, and refuses options that fit no table.
func (s *Set) selectColumns() {
	o := &s.options
	var tables []Source // One for each file.
	for i, source := range s.Sources {
		if source.Table == nil && source.Text != "" && (o.Columns != nil || o.Where != nil) {
			const text = `columns and where are for a .csv or .tsv with record "line", and “%s” is not read as one: ` +
				"leave out that file, or those arguments"
			s.problems.Add(text, source.Name)
		}
		if source.Table != nil && (i == 0 || source.Table != s.Sources[i-1].Table) {
			tables = append(tables, source)
		}
	}
	if tables == nil && o.Header != nil {
		s.problems.Add(`header is for a .csv or .tsv with record "line", and there is none: leave it out`)
	}
	if tables == nil || s.problems != nil {
		return
	}

	exists := func(name string) bool {
		return slices.ContainsFunc(tables, func(source Source) bool { return source.Table.ColumnsNamed(name) != nil })
	}
	if len(o.Columns) == 1 && !exists(o.Columns[0]) {
		o.Columns = SplitNames(o.Columns[0])
	}
	for _, name := range o.Columns {
		if !exists(name) {
			choice := fault.JoinFirst(tables[0].Table.Columns, 30)
			s.problems.Add("columns: no table has “%s”; choose from %s, or give header if that is not it", name, choice)
		}
	}
	for _, source := range tables {
		source.Table.showOnly(o.Columns)
	}
}

// checkShown refuses a table of which nothing is left to see.
func (s *Set) checkShown() {
	for _, source := range s.Sources {
		if t := source.Table; t != nil && t.ShownColumns() == nil {
			const text = "columns leaves nothing to show of “%s”, which has %s"
			s.problems.Add(text, source.Name, fault.JoinFirst(t.Columns, 30))
			return
		}
	}
}

// Columns returns Options.Columns, split at its commas if it was one string that is no column's name.
func (s *Set) Columns() []string { return s.options.Columns }

// SplitNames splits a list such as "a, b" into its names.
func SplitNames(list string) []string {
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}

// showOnly hides all columns but those that are named. With nil, it hides none.
func (t *Table) showOnly(names []string) {
	if names == nil {
		return
	}
	t.hidden = slices.Repeat([]bool{true}, len(t.Columns)+1)
	for _, name := range names {
		for _, i := range t.ColumnsNamed(name) {
			t.hidden[i] = false
		}
	}
}

// Hide hides a column.
func (t *Table) Hide(column int) {
	if t.hidden == nil {
		t.hidden = make([]bool, len(t.Columns)+1)
	}
	t.hidden[column] = true
}

// Shows reports whether a cell in this place of a row is shown.
func (t *Table) Shows(column int) bool {
	return t.hidden == nil || !t.hidden[min(column, len(t.Columns))]
}

// ShownColumns returns the names of the columns that are shown.
func (t *Table) ShownColumns() (names []string) {
	for i, name := range t.Columns {
		if t.Shows(i) {
			names = append(names, name)
		}
	}
	return names
}
