package csv

// Reading and writing the cells of a row.
//
// Valid CSV gives the cells that encoding/csv gives. That package will not do for the rest:
// it lets an unpaired quote swallow the rows below. It also changes CRLF inside a cell,
// and takes 30 times a row's size in memory if its cells are short.

import (
	"strconv"
	"strings"
	"unicode"
)

// MaxColumns is the most cells in a row. Excel has as many.
const MaxColumns = 16_384

// TooWide is the format of the problem with a row that has more. It takes a line, a file and MaxColumns.
const TooWide = "files: line %d of “%s” has over %d cells, so it is no table's row"

// scanRow returns the cells of the first row of text, and the row's size without
// its line ending. It stops after limit cells.
func scanRow(text, delimiter string, limit int) (cells []string, size int) {
	cells = make([]string, 0, 8)
	for rest := text; ; rest = rest[1:] {
		var cell string
		cell, rest = cutCell(rest, delimiter)
		cells = append(cells, cell)
		if !strings.HasPrefix(rest, delimiter) || len(cells) == limit {
			return cells, len(text) - len(rest)
		}
	}
}

// cutCell splits off the first cell of text. A quote that is not closed at the
// end of a cell is an ordinary character.
func cutCell(text, delimiter string) (cell, rest string) {
	inside, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
	for end := 0; quoted && end < len(inside); end++ {
		if inside[end] != '"' {
			continue
		}
		if strings.HasPrefix(inside[end:], `""`) {
			end++
			continue
		}
		rest = strings.TrimLeft(inside[end+1:], " ")
		if FirstLine(rest[:min(len(rest), 2)]) != "" && rest[0] != delimiter[0] {
			break
		}
		cell = strings.ReplaceAll(inside[:end], `""`, `"`)
		if text[0] == ' ' && isFormula(cell) {
			cell = " " + cell // That space is what keeps a spreadsheet from running it.
		}
		return cell, rest
	}
	end := 0
	for end < len(text) && text[end] != delimiter[0] && text[end] != '\n' {
		end++
	}
	if !strings.HasPrefix(text[end:], delimiter) {
		end = len(FirstLine(text[:end]))
	}
	return text[:end], text[end:]
}

// isEvenCSV reports whether text is valid CSV, and all its rows have the same two or more cells.
func isEvenCSV(text, delimiter string) bool {
	width := 0
	for text != "" {
		if FirstLine(text) != "" {
			var cells int
			cells, text = countValidCells(text, delimiter)
			if cells < 2 || width > 0 && cells != width {
				return false
			}
			width = cells
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return width > 0
}

// countValidCells returns how many cells the first row of text has, and the text from its line ending on.
// The count is 0 if the row is not valid CSV, in which a cell has quotes only if they enclose it.
func countValidCells(text, delimiter string) (count int, after string) {
	for more := true; more; count++ {
		cell, rest := cutCell(text, delimiter)
		written := text[:len(text)-len(rest)]
		isEnclosed := len(cell) < len(written) && written[0] == '"' && written[len(written)-1] == '"'
		if !isEnclosed && strings.Contains(written, `"`) {
			return 0, ""
		}
		text, more = strings.CutPrefix(rest, delimiter)
	}
	return count, text
}

// IsBlankRow reports whether text has no cell that is filled. Spreadsheets save an empty row as delimiters.
func IsBlankRow(text, delimiter string) bool {
	for _, b := range []byte(text) {
		if b != delimiter[0] && b != '"' && b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return false
		}
	}
	for line := range strings.Lines(text) { // A quote may be a cell's text.
		if cells, _ := scanRow(line, delimiter, MaxColumns); FilledWidth(cells) > 0 {
			return false
		}
	}
	return true
}

// FilledWidth returns the number of cells, not counting empty ones at the end.
func FilledWidth(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// JoinRow returns cells as one row, without a line ending.
func JoinRow(cells []string, delimiter string) string {
	var row strings.Builder
	row.Grow(16 * len(cells))
	isSpecial := func(r rune) bool { return r == '"' || r == '\r' || r == '\n' || r == rune(delimiter[0]) }
	for i, cell := range cells {
		if i > 0 {
			row.WriteString(delimiter)
		}
		if strings.ContainsFunc(cell, isSpecial) || strings.HasPrefix(cell, " ") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		row.WriteString(cell)
	}
	return row.String()
}

// EscapeFormula returns text so that a spreadsheet will not run it as a formula.
func EscapeFormula(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

// UnescapeFormula undoes EscapeFormula.
func UnescapeFormula(cell string) string {
	if text, escaped := strings.CutPrefix(cell, "'"); escaped && isFormula(text) {
		return text
	}
	return cell
}

// isFormula reports whether a spreadsheet would run text. It would not run an amount such as -$1,234.56.
func isFormula(text string) bool {
	text = strings.TrimSpace(text)
	if text == "" || !strings.Contains("=+-@", text[:1]) {
		return false
	}
	isUnit := func(r rune) bool { return r == ' ' || r == '%' || unicode.Is(unicode.Sc, r) }
	digits := strings.ReplaceAll(strings.TrimFunc(text[1:], isUnit), ",", "")
	_, isNumber := ParseNumber(text[:1] + strings.ReplaceAll(digits, ".", ""))
	return !isNumber
}

// ParseNumber reads a plain number, or one that a percent sign follows.
func ParseNumber(text string) (float64, bool) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && strings.Trim(text, "+-.0123456789eE") == "" // Not "inf" or "nan".
}

// FirstLine returns the first line of text, without its ending.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(line, "\r")
}
