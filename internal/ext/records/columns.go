package records

// Which columns of a table the worker sees.

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// A View is a table, of which some columns may be hidden. For a source that is no table, it is empty.
type View struct {
	*Table
	hidden []bool // By column. If any is, it has one more, for the extra cells of a long row.
}

// View returns what may be seen of source i.
func (s *Set) View(i int) View { return s.views[i] }

// newViews returns a view of each source, and refuses a table of which nothing is left to see.
func (s *Files) newViews(hidden [][]int) (views []View, problems fault.List) {
	for i, source := range s.Sources {
		view := View{Table: source.Table}
		var more []int
		if hidden != nil {
			more = hidden[i]
		}
		if view.Table != nil && (s.options.Columns != nil || more != nil) {
			view.hidden = view.hiddenColumns(s.options.Columns, more)
		}
		if view.Table != nil && view.ShownColumns() == nil {
			const text = "columns leaves nothing to show of “%s”, which has %s"
			problems.Add(text, source.Name, fault.JoinFirst(view.Columns, 30))
			return nil, problems
		}
		views = append(views, view)
	}
	return views, nil
}

// hiddenColumns marks the columns that are not among the named ones, if any are named, and those in more.
func (t *Table) hiddenColumns(named []string, more []int) []bool {
	hidden := slices.Repeat([]bool{named != nil}, len(t.Columns)+1)
	for _, name := range named {
		for _, column := range t.ColumnsNamed(name) {
			hidden[column] = false
		}
	}
	for _, column := range more {
		hidden[column] = true
	}
	return hidden
}

// Header returns what the worker may see of the header, or "" if there is none.
func (t View) Header() string {
	if t.Table == nil || t.header == "" {
		return ""
	}
	return t.show(t.header)
}

// show returns a row without its hidden cells. A single cell needs none of CSV's quoting.
func (t View) show(row string) string {
	if t.hidden == nil && len(t.Columns) > 1 {
		return row
	}
	cells := t.shownCells(row)
	if len(cells) == 1 {
		return cells[0]
	}
	return JoinRow(cells, t.Delimiter)
}

func (t View) shownCells(row string) []string {
	cells := t.Cells(row)
	shown := cells[:0]
	for i, cell := range cells {
		if t.Shows(i) {
			shown = append(shown, cell)
		}
	}
	return shown
}

// checkColumns refuses options that fit no table, and splits a list of columns that was given as one string.
func (s parser) checkColumns() {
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

	if len(o.Columns) == 1 && !s.HasColumn(o.Columns[0]) {
		o.Columns = SplitNames(o.Columns[0])
	}
	for _, name := range o.Columns {
		if !s.HasColumn(name) {
			choice := fault.JoinFirst(tables[0].Table.Columns, 30)
			s.problems.Add("columns: no table has “%s”; choose from %s, or give header if that is not it", name, choice)
		}
	}
}

// Columns returns Options.Columns, split at its commas if it was one string that is no column's name.
func (s *Files) Columns() []string { return s.options.Columns }

// HasColumn reports whether any of the files is a table with a column of this name.
func (s *Files) HasColumn(name string) bool {
	hasIt := func(source Source) bool { return source.Table != nil && source.Table.ColumnsNamed(name) != nil }
	return slices.ContainsFunc(s.Sources, hasIt)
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
