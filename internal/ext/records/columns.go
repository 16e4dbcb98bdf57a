package records

// Which columns of a table the worker sees.

import (
	"slices"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/fault"
)

// View returns what may be seen of source i.
func (s *Set) View(i int) csv.View { return s.views[i] }

// newViews returns a view of each source, and refuses a table of which nothing is left to see.
func (s *Files) newViews(hidden [][]int) (views []csv.View, problems fault.List) {
	for i, source := range s.Sources {
		var more []int
		if hidden != nil {
			more = hidden[i]
		}
		view := source.Table.View(s.options.Columns, more)
		if view.Table != nil && view.ShownColumns() == nil {
			const text = "columns leaves nothing to show of “%s”, which has %s"
			problems.Add(text, source.Name, fault.JoinFirst(view.Columns, 30))
			return nil, problems
		}
		views = append(views, view)
	}
	return views, nil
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
		o.Columns = csv.SplitNames(o.Columns[0])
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
