package records

// where: picking a table's rows by their cells.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/fault"
)

// maxConditions bounds the work for each row.
const maxConditions = 1000

// A condition is one thing that a row must meet.
type condition struct {
	column   string
	operator string
	values   *label.Set // For =, any of them will do, and for != none may.
	blank    bool       // An empty cell is among the values.
	number   float64
	indexes  map[*csv.Table][]int // Of the columns that have its name.
}

// orderings has, for each operator on numbers, the results of cmp.Compare that meet it.
var orderings = map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

// parseConditions parses the entries of where, and joins those with = or != on one column.
func parseConditions(texts []string) (all []condition, problems fault.List) {
	if len(texts) > maxConditions {
		problems.Add("where has %d conditions, over the limit of %d: give fewer", len(texts), maxConditions)
		return nil, problems
	}
	for _, text := range texts {
		column, operator, value := cutOperator(text)
		number, isNumber := csv.ParseNumber(value)
		if operator == "" || orderings[operator] != nil && !isNumber {
			const forms = "column=text, column!=text, column<number or column>number"
			problems.Add("where: %s is no condition; write %s", fault.Quote(text), forms)
			continue
		}
		i := indexOf(all, column, operator)
		if orderings[operator] != nil || i < 0 {
			i = len(all)
			column = strings.TrimSpace(column)
			all = append(all, condition{column, operator, label.NewSet(), false, number, map[*csv.Table][]int{}})
		}
		all[i].values.Add(csv.UnescapeFormula(strings.TrimSpace(value)))
		all[i].blank = all[i].blank || label.IsBlank(value)
	}
	return all, problems
}

// Compared returns the values that where compares a column with, by = or !=, or nil if it has no such condition.
func (s *Files) Compared(column, operator string) *label.Set {
	if i := indexOf(s.conditions, column, operator); i >= 0 {
		return s.conditions[i].values
	}
	return nil
}

func indexOf(all []condition, column, operator string) int {
	key := csv.Key(column)
	return slices.IndexFunc(all, func(c condition) bool { return c.operator == operator && csv.Key(c.column) == key })
}

// cutOperator splits a condition at its first operator, and returns == as =.
func cutOperator(text string) (column, operator, value string) {
	for i := range text {
		for _, operator := range []string{"<=", ">=", "!=", "==", "=", "<", ">"} {
			if value, found := strings.CutPrefix(text[i:], operator); found {
				return text[:i], strings.Replace(operator, "==", "=", 1), value
			}
		}
	}
	return "", "", ""
}

// test reports whether a row meets c. Of columns with one name, any may match, and for != none may.
// If that depends on a cell that is not a number, it returns true and that cell.
func (c condition) test(t *csv.Table, row string) (met bool, notNumber string) {
	ordering := orderings[c.operator]
	for _, i := range c.indexes[t] {
		cell := t.Cell(row, i)
		if ordering == nil {
			if c.values.Has(csv.UnescapeFormula(cell)) || c.blank && label.IsBlank(cell) {
				return c.operator == "=", ""
			}
			continue
		}
		n, isNumber := csv.ParseNumber(cell)
		if isNumber && slices.Contains(ordering, cmp.Compare(n, c.number)) {
			return true, ""
		}
		if !isNumber {
			notNumber = cmp.Or(notNumber, strings.TrimSpace(cell))
		}
	}
	return c.operator == "!=" || notNumber != "", notNumber
}

// checkConditions finds each condition's columns, and refuses one on a column that a table lacks.
func (s parser) checkConditions() {
	for _, c := range s.conditions {
		for _, source := range s.Sources {
			t := source.Table
			if t == nil || c.indexes[t] != nil {
				continue
			}
			c.indexes[t] = t.ColumnsNamed(c.column)
			if c.indexes[t] == nil {
				choice := fault.JoinFirst(t.Columns, 30)
				s.problems.Add("where: “%s” has no column “%s”; choose from %s", source.Name, c.column, choice)
				break
			}
		}
	}
}

// meets reports whether a row meets all the conditions. It never guesses what 1,5 or $20 is worth.
func (c collector) meets(row Record) bool {
	doubt := ""
	for _, condition := range c.conditions {
		met, notNumber := condition.test(c.Sources[row.Source].Table, c.Text(row))
		if !met {
			return false
		}
		doubt = cmp.Or(doubt, notNumber)
	}
	if doubt != "" {
		const text = "where compares numbers, but %s has “%s”: write plain numbers such as 2000.5 there, " +
			"or leave that row out with another condition"
		c.problems.Add(text, c.Place(row), fault.Excerpt(doubt, 40))
	}
	return true
}

// describeValues says what the conditions' columns do hold.
func (c collector) describeValues() string {
	const enough = 12
	var parts []string
	for _, condition := range c.conditions {
		var values []string
		for i, source := range c.Sources {
			if source.Table == nil {
				continue
			}
			column := condition.indexes[source.Table][0]
			for row := range c.Rows(i) {
				value := "“" + fault.Excerpt(source.Table.Cell(c.Text(row), column), 40) + "”"
				if len(values) == enough {
					break
				}
				if !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
		}
		parts = append(parts, fmt.Sprintf("%s has values such as %s", condition.column, strings.Join(values, ", ")))
	}
	return strings.Join(slices.Compact(parts), "; ")
}
