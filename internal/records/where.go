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

const notNumberRemark = "where passed over cells that are not plain numbers, at %s."

// A condition is all that is asked of one column. A cell must pass one of its tests.
type condition struct {
	column string
	tests  []test
}

type test struct {
	operator string
	value    string
	number   float64
	passing  []int // From orderings, if the operator is one on numbers.
}

// orderings has, for each operator on numbers, the results of a comparison that pass.
var orderings = map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func parseConditions(texts []string) (all []condition, faults fault.List) {
	for _, text := range texts {
		column, t := cutTest(text)
		var isNumber bool
		t.number, isNumber = number(t.value)
		if t.operator == "" || t.passing != nil && !isNumber {
			const forms = "column=text, column!=text, column<number or column>number"
			faults.Add("where: %s is no condition; write %s", fault.Quote(text), forms)
			continue
		}
		i := slices.IndexFunc(all, func(c condition) bool { return Same(c.column, column) })
		if i < 0 {
			i = len(all)
			all = append(all, condition{column: strings.TrimSpace(column)})
		}
		all[i].tests = append(all[i].tests, t)
	}
	return all, faults
}

// cutTest splits a condition at its first operator.
func cutTest(text string) (column string, t test) {
	for i := range text {
		for _, operator := range []string{"<=", ">=", "!=", "==", "=", "<", ">"} {
			if value, found := strings.CutPrefix(text[i:], operator); found {
				return text[:i], test{operator: operator, value: value, passing: orderings[operator]}
			}
		}
	}
	return "", test{}
}

// number reads a plain number, or one that a percent sign follows.
func number(text string) (float64, bool) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && strings.Trim(text, "+-.0123456789eE") == "" // Not "inf" or "nan".
}

func (t test) passes(cell string) bool {
	if t.passing != nil {
		n, isNumber := number(cell)
		return isNumber && slices.Contains(t.passing, cmp.Compare(n, t.number))
	}
	return Same(cell, t.value) != (t.operator == "!=")
}

// cell returns that of a row in the condition's column, and reads no further. A short row has empty ones.
func (c condition) cell(t *Table, row string) string {
	cell, rest := cutCell(row, t.Delimiter)
	for range t.Column(c.column) {
		cell, rest = cutCell(strings.TrimPrefix(rest, t.Delimiter), t.Delimiter)
	}
	return cell
}

// meets reports whether a row passes, for each column that is named, one of its tests.
func (s *Set) meets(t *Table, row Record, conditions []condition) bool {
	for _, c := range conditions {
		cell := c.cell(t, s.Text(row))
		if slices.ContainsFunc(c.tests, func(t test) bool { return t.passes(cell) }) {
			continue
		}
		if slices.ContainsFunc(c.tests, func(t test) bool { return t.passing != nil }) {
			_, isNumber := number(cell)
			if !isNumber && strings.TrimSpace(cell) != "" { // 1,5 or $20 must not be left out in silence.
				s.remark(notNumberRemark, s.Place(row))
			}
		}
		return false
	}
	return true
}

// someValues says what the conditions' columns do hold.
func (s *Set) someValues(conditions []condition) string {
	const enough = 12
	var parts []string
	for _, c := range conditions {
		var values []string
		for i, source := range s.Sources {
			if source.Table == nil {
				continue
			}
			for row := range s.Rows(i) {
				value := "“" + fault.Excerpt(c.cell(source.Table, s.Text(row)), 40) + "”"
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
	return strings.Join(parts, "; ")
}
