package table

import (
	"fmt"
	"slices"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/fault"
)

// Counting a table's labels, and listing its doubtful rows.

const maxValues = 200 // Of the column to count by.

// Count counts the labels of the picked rows and, unless by is "", those for each value of that
// column. It lists up to review of the doubtful rows.
func (t *Table) Count(by string, review int) (r Report, problems fault.List) {
	r = t.sheet.Count(t.labelled, t.labels.Names())
	r.Reference.LabelColumn = t.labelColumn()
	unlabelled := len(t.sheet.Set.Records) - r.Labelled
	hasLabels := slices.ContainsFunc(t.sheet.chosen, func(c chosenColumns) bool { return c.label != none })
	if unlabelled > 0 && hasLabels {
		r.Notes = append(r.Notes, fmt.Sprintf("Not counted, as they have no label: %d rows.", unlabelled))
	}

	doubt := func(i int) string { return t.sheet.Doubt(r.Doubtful[i], "") }
	r.Notes = append(r.Notes, r.ListUnsure(r.Doubts, review, doubt)...)
	if by != "" {
		r.By, problems = t.countBy(by)
	}
	return r, problems
}

// countBy counts the labels for each value of a column.
func (t *Table) countBy(name string) (counts map[string]map[string]int, problems fault.List) {
	set := t.sheet.Set
	columns := make([]int, len(set.Sources))
	for i, source := range set.Sources {
		if source.Table == nil {
			continue
		}
		named := source.Table.ColumnsNamed(name)
		if len(named) != 1 {
			const text = "by must be the name of one column of “%s”, which has %s"
			problems.Add(text, source.Name, fault.JoinFirst(source.Table.Columns, 30))
			return nil, problems
		}
		columns[i] = named[0]
	}
	counts = map[string]map[string]int{}
	var values label.Set
	for row := range t.labelled {
		value := values.Add(set.Value(row.Record, columns[row.Source]))
		if counts[value] == nil {
			counts[value] = map[string]int{}
		}
		counts[value][row.Label]++
		if len(counts) > maxValues {
			problems.Add("by: “%s” has over %d different values; choose another column, or give where", name, maxValues)
			return nil, problems
		}
	}
	return counts, nil
}
