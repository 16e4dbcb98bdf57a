package table

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/fault"
)

// Deciding which columns a call works on, and which it shows.

// choose returns the columns of source i that a call works on.
func (in *Input) choose(i int, p Purpose) (c chosenColumns, problems fault.List) {
	c = chosenColumns{label: none, confidence: none, source: none, users: none}
	t := in.files.Sources[i].Table
	if t != nil && p.OpenWords != nil {
		c.users = lastOf(t.ColumnsNamed(p.UsersColumn))
	}
	var candidates []int
	if p.UsesOwnColumns {
		c.source = lastOf(in.own[i].sources)
		candidates = in.own[i].labels
	}
	if c.users != none {
		isForAnother := func(column int) bool { return !in.continues(i, column, c.users, p) }
		candidates = slices.DeleteFunc(slices.Clone(candidates), isForAnother)
	}
	c.label, problems = in.chooseLabels(i, candidates, p)
	if slices.Contains(candidates, c.label) {
		c.confidence = c.label + 1
	}
	return c, problems
}

// chooseLabels returns the column of source i that a call names, or else the candidate
// that holds the most of its labels. If none does it is the last, but not for corrections.
func (in *Input) chooseLabels(i int, candidates []int, p Purpose) (column int, problems fault.List) {
	source := in.files.Sources[i]
	var named []int
	if source.Table != nil && p.LabelColumn != "" {
		named = source.Table.ColumnsNamed(p.LabelColumn)
	}
	switch {
	case len(named) == 1 && (p.AnyColumn || slices.Contains(candidates, named[0])):
		return named[0], nil
	case source.Text == "" || p.LabelColumn == "" && len(candidates) < 2:
		return lastOf(candidates), nil
	case p.LabelColumn == "":
		best := in.holdingMost(i, candidates, p)
		if best != none {
			return best, nil
		}
		if p.Known == nil {
			return lastOf(candidates), nil
		}
	case p.AnyColumn && source.Table != nil:
		const text = "label_column must be the name of one column of “%s”, which has %s"
		problems.Add(text, source.Name, fault.JoinFirst(source.Table.Columns, 30))
		return none, problems
	case len(candidates) == 0:
		return none, fault.List{"label_column is for examples, or for correcting, counting or picking from a saved table"}
	}
	var names []string
	for _, column := range candidates {
		names = append(names, source.Table.Columns[column])
	}
	problems.Add("label_column must say which labels of “%s” are meant: %s", source.Name, strings.Join(names, " or "))
	return none, problems
}

// holdingMost returns which of some columns of source i holds more of a call's labels than any other, or none.
func (in *Input) holdingMost(i int, columns []int, p Purpose) int {
	var held []int
	for _, column := range columns {
		held = append(held, in.countHeld(i, column, p))
	}
	best := slices.Index(held, slices.Max(held))
	if slices.Contains(held[best+1:], held[best]) {
		return none
	}
	return columns[best]
}

// countHeld returns how many of a call's labels a column of source i holds.
func (in *Input) countHeld(i, column int, p Purpose) int {
	var values, held label.Set
	for row := range in.files.Rows(i) {
		values.Add(in.files.Value(row, column))
	}
	for _, name := range p.Labels {
		held.Add(values.Find(name))
	}
	for _, entry := range p.Known {
		_, name := cutEntry(entry, &values)
		held.Add(name)
	}
	return len(held.Names())
}

// continues reports whether a label column of source i can be the one that finishes the user's column. It must hold
// some of the same labels. And its decided rows must not repeat another of the user's columns more than that one:
// a sheet may have two that are half labelled, both with yes and no.
func (in *Input) continues(i, column, users int, p Purpose) bool {
	t := in.files.Sources[i].Table
	repeats := make([]int, len(t.Columns))
	for row := range in.files.Rows(i) {
		if parseConfidence(in.files.Value(row, column+1)) != Decided {
			continue
		}
		decided := in.files.Value(row, column)
		for other, cell := range t.Cells(in.files.Text(row)) {
			if other < len(repeats) && label.Equal(csv.UnescapeFormula(cell), decided) {
				repeats[other]++
			}
		}
	}
	for _, own := range in.own[i].all() {
		repeats[own] = 0
	}
	return repeats[users] == slices.Max(repeats) && in.countHeld(i, column, p) > 0
}

// hiddenColumns returns the columns of source i that a call must not show. It shows a map's own only if it names them.
func (in *Input) hiddenColumns(i int, c chosenColumns, p Purpose) (hidden []int) {
	if in.files.Columns() == nil {
		hidden = in.own[i].all()
	}
	if p.HideLabels && c.label != none {
		hidden = append(hidden, c.label, c.confidence)
	}
	if t := in.files.Sources[i].Table; t != nil && p.UsersColumn != "" {
		hidden = append(hidden, t.ColumnsNamed(p.UsersColumn)...)
	}
	return hidden
}
