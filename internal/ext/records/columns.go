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

// show returns a row without its hidden cells.
func (t *Table) show(row string) string {
	if t.hidden == nil {
		return row
	}
	return JoinRow(t.shownCells(row), t.Delimiter)
}

func (t *Table) shownCells(row string) []string {
	cells := t.Cells(row)
	shown := cells[:0]
	for i, cell := range cells {
		if t.hidden == nil || !t.hidden[min(i, len(t.Columns))] {
			shown = append(shown, cell)
		}
	}
	return shown
}

// selectColumns hides what the worker is not to see, and refuses options that fit no table.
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
		return slices.ContainsFunc(tables, func(source Source) bool { return source.Table.columnsNamed(name) != nil })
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
		t := source.Table
		t.hide(o.Columns, o.Hide)
		if s.problems == nil && t.hidden != nil && !slices.Contains(t.hidden[:len(t.Columns)], false) {
			const text = "columns leaves the worker nothing of “%s”, which has %s"
			s.problems.Add(text, source.Name, fault.JoinFirst(t.Columns, 30))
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

// hide hides the columns that are not in wanted, unless that is nil, and those that unwanted returns.
func (t *Table) hide(wanted []string, unwanted func(*Table) []int) {
	hidden := slices.Repeat([]bool{wanted != nil}, len(t.Columns)+1)
	for _, name := range wanted {
		for _, i := range t.columnsNamed(name) {
			hidden[i] = false
		}
	}
	if unwanted != nil {
		for _, i := range unwanted(t) {
			hidden[i] = true
		}
	}
	if slices.Contains(hidden, true) {
		t.hidden = hidden
	}
}
