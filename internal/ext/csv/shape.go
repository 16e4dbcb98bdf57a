package csv

// Finding a table's delimiter. A table that is valid CSV and of one width leaves
// no doubt. In any other, the delimiter is the one that makes the rows most even.

import (
	"cmp"
	"slices"
	"strings"
)

// TopLines is how many lines at the top of a file are searched for a table's header.
const TopLines = 200

// A sampleRow is one of the first rows of a file.
type sampleRow struct {
	line       int
	text       string
	cells      []string
	afterBlank bool
}

func (r sampleRow) lastLine() int { return r.line + strings.Count(r.text, "\n") }

// A shape is how a file looks under one delimiter.
type shape struct {
	delimiter string
	rows      []sampleRow // Those at the top that are not blank.
	width     int         // The usual number of cells in a row that has the delimiter, or 0.
	evenness  int         // The higher, the more lines lie in rows of that width.
}

// findShapes returns the shapes of a file from a line on, the likeliest first.
func findShapes(name, text string, fromLine int) (shapes []shape) {
	delimiters := []string{",", ";", "\t", "|"}
	if extension(name) == ".tsv" {
		delimiters = []string{"\t", ",", ";", "|"}
	}
	if declared := declaredDelimiter(text); declared != "" {
		delimiters = []string{declared}
		fromLine = max(fromLine, 2)
	}
	for skipped := 1; skipped < fromLine && text != ""; skipped++ {
		_, text, _ = strings.Cut(text, "\n")
	}

	var exact []shape
	for _, delimiter := range delimiters {
		s := shape{delimiter: delimiter, rows: sampleRows(text, delimiter, fromLine)}
		s.width = usualWidth(s.rows)
		if isEvenCSV(text, delimiter) {
			exact = append(exact, s)
		}
		shapes = append(shapes, s)
	}
	if exact != nil {
		shapes = exact
	} else {
		for i := range shapes {
			shapes[i].measureEvenness()
		}
	}
	slices.SortStableFunc(shapes, func(a, b shape) int { return cmp.Or(b.evenness-a.evenness, b.width-a.width) })
	return shapes
}

// declaredDelimiter returns the delimiter of Excel's first line, sep=;, or "".
func declaredDelimiter(text string) string {
	rest, declared := strings.CutPrefix(strings.TrimLeft(FirstLine(text), `"`), "sep=")
	if !declared || rest == "" || rest[0] >= 0x80 || strings.Trim(rest, rest[:1]+`," `) != "" {
		return ""
	}
	return rest[:1]
}

// IsTable reports whether a text that has no name is plainly a table: valid, even, and not sentences with commas.
func IsTable(text string) bool {
	best := findShapes("", text, 1)[0]
	return len(best.rows) > 1 && !best.rows[0].isProse() && isEvenCSV(text, best.delimiter)
}

// sampleRows returns the rows that are not blank among the first TopLines lines of text, which starts at a line.
func sampleRows(text, delimiter string, fromLine int) (rows []sampleRow) {
	r := sampleRow{line: fromLine}
	for text != "" && (r.line < fromLine+TopLines || rows == nil) {
		r.text = FirstLine(text)
		blank := IsBlankRow(r.text, delimiter)
		if !blank {
			cells, size := scanRow(text, delimiter, MaxColumns+1)
			r.cells = cells
			r.text = text[:size]
			rows = append(rows, r)
		}
		_, text, _ = strings.Cut(text[len(r.text):], "\n")
		r = sampleRow{line: r.lastLine() + 1, afterBlank: blank}
	}
	return rows
}

// laterHalf returns the rows that say what is usual, since a preamble may be longer than a short table.
func laterHalf(rows []sampleRow) []sampleRow { return rows[max(len(rows)-1, 0)/2:] }

// usualWidth returns the commonest number of cells in the rows that have several, or 0.
func usualWidth(rows []sampleRow) (usual int) {
	wide := slices.DeleteFunc(slices.Clone(rows), func(r sampleRow) bool { return len(r.cells) == 1 })
	counts := map[int]int{}
	for _, r := range laterHalf(wide) {
		width := len(r.cells)
		counts[width]++
		if counts[width] > counts[usual] || counts[width] == counts[usual] && width < usual {
			usual = width
		}
	}
	return usual
}

// measureEvenness counts lines and not rows, because a wrong delimiter makes several rows
// of a cell with line breaks. It also leaves stray quotes, so a row with one counts half.
func (s *shape) measureEvenness() {
	for _, r := range s.rows {
		if len(r.cells) != s.width {
			continue
		}
		lines := r.lastLine() - r.line + 1
		s.evenness += lines
		if !strings.Contains(r.text, `"`) || isEvenCSV(r.text, s.delimiter) {
			s.evenness += lines
		}
	}
}
