package csv

// The ends of a table: a footer, which is no record, and rows of units or
// totals, which are records that the caller should know about.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

func (f *finder) textOf(r Row) string { return f.Text[r.Start:r.End] }

func (f *finder) lastLine(r Row) int32 { return r.Line + int32(strings.Count(f.textOf(r), "\n")) }

// findFooter returns the last row of the table, and the rows of its
// footer: those after a blank line that all have fewer cells than the header.
func (f *finder) findFooter() (last Row, footer []Row) {
	t := f.table
	var tail []Row
	for row := range t.Rows(f.Text, max(f.First, 1)) {
		if len(tail) > 4*maxSkipped {
			tail = slices.Delete(tail, 0, 2*maxSkipped)
		}
		tail = append(tail, row)
	}
	if tail == nil {
		return last, nil
	}
	start := len(tail)
	end := f.lastLine(tail[start-1])
	copiedFromChat := f.textOf(tail[start-1]) == "```" && strings.HasPrefix(f.Text, "```")
	if copiedFromChat {
		start--
	}
	for n := start - 1; n > 0 && end-tail[n].Line < maxSkipped; n-- {
		if len(t.Cells(f.textOf(tail[n]))) >= FilledWidth(t.Columns) {
			break
		}
		if tail[n].Line > f.lastLine(tail[n-1])+1 {
			start = n
		}
	}
	return tail[max(start-1, 0)], tail[start:]
}

// noteOddRows notes a first row that may be units, and a last that may be a total. The body is a sample of the rows.
func (f *finder) noteOddRows(body []sampleRow, last Row) {
	body = slices.DeleteFunc(slices.Clone(body), func(r sampleRow) bool { return r.line >= int(last.Line) })
	const minRows = 2
	if len(body) < minRows {
		return
	}
	lastCells := f.table.Cells(f.textOf(last))
	if mayBeUnits(body[0].cells, append(body[1:], sampleRow{cells: lastCells})) {
		f.note(UnitsNote, fmt.Sprint(f.Name, ":", body[0].line))
	}
	if mayBeTotal(lastCells, body) {
		f.note(TotalNote, fmt.Sprint(f.Name, ":", last.Line))
	}
}

// mayBeUnits reports whether a row has no number where the others have only numbers, and a word in some such place.
func mayBeUnits(cells []string, others []sampleRow) bool {
	hasWord := false
	for column, cell := range cells {
		if !isColumnOf(isAmount, column, others) {
			continue
		}
		if isAmount(cell) {
			return false
		}
		hasWord = hasWord || isText(cell)
	}
	return hasWord
}

var totalWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^((grand|sub) ?)?(total[ei]?s?|sum[am]?[ae]?|gesamt\pL*|totaal|итого|合计|总计|合計|합계):?$`)
})

// mayBeTotal reports whether a row has only numbers, after a word such as "Total" or where the others have text.
func mayBeTotal(cells []string, others []sampleRow) bool {
	var words, numbers int
	isNamed := false
	lacksText := false
	for column, cell := range cells {
		switch cell := strings.TrimSpace(cell); {
		case cell == "":
			isBlank := func(r sampleRow) bool { return column >= len(r.cells) || strings.TrimSpace(r.cells[column]) == "" }
			lacksText = lacksText || isColumnOf(isText, column, others) && !slices.ContainsFunc(others, isBlank)
		case isAmount(cell):
			numbers++
		default:
			words++
			isNamed = totalWord().MatchString(cell)
		}
	}
	return numbers > 0 && words <= 1 && (isNamed || lacksText && (words == 0 || !isAmount(cells[0])))
}

// isColumnOf reports whether a column has some filled cells, and all of them pass a test.
func isColumnOf(test func(string) bool, column int, rows []sampleRow) bool {
	found := false
	for _, r := range rows {
		if column >= len(r.cells) || strings.TrimSpace(r.cells[column]) == "" {
			continue
		}
		if !test(r.cells[column]) {
			return false
		}
		found = true
	}
	return found
}

// isText reports whether a cell is neither a number, nor one of the ways to say that there is no value.
func isText(cell string) bool {
	return !isAmount(cell) && !slices.Contains([]string{"", "-", ".", "?", "na", "n/a", "nan", "null", "none"}, Key(cell))
}

// isAmount reports whether a cell is a number, with any sign, separators and currency.
func isAmount(cell string) bool {
	isOther := func(r rune) bool {
		return !unicode.IsDigit(r) && !unicode.Is(unicode.Sc, r) && !strings.ContainsRune(" +-.,'%()", r)
	}
	_, isNumber := ParseNumber(cell)
	return isNumber || strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, isOther)
}
