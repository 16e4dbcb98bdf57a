package records

// where: picking a table's rows by their cells.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// A condition is one thing that a row must meet.
type condition struct {
	column   string
	operator string
	values   []string // For =, any of them will do.
	number   float64
}

// orderings has, for each operator on numbers, the results of cmp.Compare that meet it.
var orderings = map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

// parseConditions parses the entries of where, and joins those with = on one column.
func parseConditions(texts []string) (all []condition, problems fault.List) {
	for _, text := range texts {
		column, operator, value := cutOperator(text)
		number, isNumber := parseNumber(value)
		if operator == "" || orderings[operator] != nil && !isNumber {
			const forms = "column=text, column!=text, column<number or column>number"
			problems.Add("where: %s is no condition; write %s", fault.Quote(text), forms)
			continue
		}
		i := slices.IndexFunc(all, func(c condition) bool { return c.operator == "=" && EqualNames(c.column, column) })
		if operator == "=" && i >= 0 {
			all[i].values = append(all[i].values, value)
		} else {
			all = append(all, condition{strings.TrimSpace(column), operator, []string{value}, number})
		}
	}
	return all, problems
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

// parseNumber reads a plain number, or one that a percent sign follows.
func parseNumber(text string) (float64, bool) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && strings.Trim(text, "+-.0123456789eE") == "" // Not "inf" or "nan".
}

// test reports whether a row meets c. Of columns with one name, any may match, and for != none may.
// If that depends on a cell that is not a number, it returns true and that cell.
func (c condition) test(t *Table, row string) (met bool, notNumber string) {
	ordering := orderings[c.operator]
	for i, name := range t.Columns {
		if !EqualNames(name, c.column) {
			continue
		}
		cell := t.Cell(row, i)
		if ordering == nil {
			if slices.ContainsFunc(c.values, func(value string) bool { return EqualNames(cell, value) }) {
				return c.operator == "=", ""
			}
			continue
		}
		n, isNumber := parseNumber(cell)
		if isNumber && slices.Contains(ordering, cmp.Compare(n, c.number)) {
			return true, ""
		}
		if !isNumber {
			notNumber = cmp.Or(notNumber, strings.TrimSpace(cell))
		}
	}
	return c.operator == "!=" || notNumber != "", notNumber
}

// meets reports whether a row meets all the conditions. It never guesses what 1,5 or $20 is worth.
func (s *Set) meets(row Record, conditions []condition) bool {
	doubt := ""
	for _, c := range conditions {
		met, notNumber := c.test(s.Sources[row.Source].Table, s.Text(row))
		if !met {
			return false
		}
		doubt = cmp.Or(doubt, notNumber)
	}
	if doubt != "" {
		const text = "where compares numbers, but %s has “%s”: write plain numbers such as 2000.5 there, " +
			"or leave that row out with another condition"
		s.problems.Add(text, s.Place(row), fault.Excerpt(doubt, 40))
	}
	return true
}

// checkConditions refuses a condition on a column that a table lacks.
func (s *Set) checkConditions(conditions []condition) {
	for _, c := range conditions {
		lacks := func(source Source) bool { return source.Table != nil && source.Table.columnsNamed(c.column) == nil }
		if i := slices.IndexFunc(s.Sources, lacks); i >= 0 {
			choice := fault.JoinFirst(s.Sources[i].Table.Columns, 30)
			s.problems.Add("where: “%s” has no column “%s”; choose from %s", s.Sources[i].Name, c.column, choice)
		}
	}
}

// describeValues says what the conditions' columns do hold.
func (s *Set) describeValues(conditions []condition) string {
	const enough = 12
	var parts []string
	for _, c := range conditions {
		var values []string
		for i, source := range s.Sources {
			if source.Table == nil {
				continue
			}
			column := source.Table.columnsNamed(c.column)[0]
			for row := range s.Rows(i) {
				value := "“" + fault.Excerpt(source.Table.Cell(s.Text(row), column), 40) + "”"
				if len(values) == enough {
					break
				}
				if !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
		}
		parts = append(parts, fmt.Sprintf("%s has values such as %s", c.column, strings.Join(values, ", ")))
	}
	return strings.Join(slices.Compact(parts), "; ")
}
