package records

// Tables, as spreadsheets save them, services export them and people type them.

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

const (
	headerNote = "Taken for the header, and not judged: %s. If that is wrong, give header."
	titleNote  = "Taken for a title or a footer, and not judged: %s."
	oddRowNote = "Judged as records, but unlike the other rows, so they may be units, a second header or a total: %s. " +
		"To leave them out, give a range of lines."
	quoteNote = "A quote may be unpaired at %s, so rows there may be split or joined wrongly."
)

// A Table is the shape of a .csv or .tsv.
type Table struct {
	Delimiter string
	Columns   []string // Without a header, they are named 1, 2 and so on.
	Origin    int      // In a table that a map made, the index of the column "source". Otherwise -1.

	header    string // As the file has it.
	firstLine int    // Rows before this line are no records,
	endLine   int    // nor are those from this line on, unless it is 0.
	hidden    []bool // By column. If any is, it has one more, for the extra cells of a long row.
}

// addTable finds the table in source i, unless that has no rows.
func (s *Set) addTable(i int) {
	source := &s.Sources[i]
	delimiters := []string{",", ";", "\t"}
	if textfile.HasExt(source.Name, ".tsv") {
		delimiters = []string{"\t", ",", ";"}
	}
	given := s.options.Header
	headerLine := 0
	if given != nil {
		headerLine = *given
	}
	shape := findShape(cmp.Or(source.Top, source.Text), max(headerLine, 1), delimiters, given == nil)
	if headerLine > 0 && (shape.rows == nil || shape.rows[0].line != headerLine) {
		s.problems.Add("header: line %d of “%s” is blank or past its end; give the header's line, or 0", *given, source.Name)
		return
	}
	if shape.rows == nil {
		return
	}

	header := shape.rows[shape.header]
	t := &Table{Delimiter: shape.delimiter, Columns: header.cells, Origin: -1}
	source.Table = t
	s.checkWidth(source.Name, header.line, header.cells)
	if s.options.Prose || given != nil && *given == 0 {
		for i := range t.Columns {
			t.Columns[i] = strconv.Itoa(i + 1)
		}
		if !s.options.Prose {
			t.firstLine = header.line
		}
		return
	}

	last := shape.lastHeaderRow()
	body := shape.rows[last+1:]
	t.header = header.text
	t.firstLine = shape.rows[last].lastLine() + 1
	t.Origin = findOrigin(t.Columns, body)
	s.note(headerNote, fmt.Sprintf("%s:%d “%s”", source.Name, header.line, fault.Excerpt(header.text, 100)))
	if last > shape.header {
		s.note(headerNote, fmt.Sprintf("%s:%d-%d", source.Name, header.lastLine()+1, t.firstLine-1))
	}
	if shape.header > 0 {
		s.note(titleNote, fmt.Sprintf("%s:1-%d", source.Name, header.line-1))
	}
	if source.First == 0 && len(t.Columns) > 1 {
		s.checkEnds(i, body)
	}
}

func (s *Set) checkWidth(name string, line int, cells []string) {
	if len(cells) > maxColumns {
		s.problems.Add("files: line %d of “%s” has over %d cells, so it is no table's row", line, name, maxColumns)
	}
}

// checkEnds finds a table's footer, which is lone cells after a blank line,
// and notes a first or last row that stands out from the sample.
func (s *Set) checkEnds(i int, sample []sampleRow) {
	t := s.Sources[i].Table
	var first, last, previous Record
	for row := range s.Rows(i) {
		afterBlank := previous.End > 0 && row.Line > s.lastLine(previous)+1
		switch {
		case !afterBlank && t.endLine == 0 || filledWidth(t.Cells(s.Text(row))) > 1:
			t.endLine = 0
			first = cmp.Or(first, row)
			last = row
		case t.endLine == 0:
			t.endLine = int(row.Line)
		}
		previous = row
	}
	if t.endLine > 0 {
		s.note(titleNote, fmt.Sprintf("%s:%d-%d", s.Name(previous), t.endLine, s.lastLine(previous)))
	}

	atEnd := func(r sampleRow) bool { return r.line <= int(first.Line) || r.line >= int(last.Line) }
	middle := slices.DeleteFunc(slices.Clone(sample), atEnd)
	for _, row := range []Record{first, last} {
		if standsOut(t.Cells(s.Text(row)), middle) {
			s.note(oddRowNote, fmt.Sprintf("%s “%s”", s.Place(row), fault.Excerpt(s.Text(row), 60)))
		}
	}
}

// findOrigin returns the last column that is named source and holds only places such as a.csv:12, or -1.
func findOrigin(columns []string, rows []sampleRow) int {
	for i, name := range slices.Backward(columns) {
		if !HasBaseName(name, "source") || len(rows) == 0 {
			continue
		}
		place := regexp.MustCompile(`^.+:[1-9]\d*$`)
		// The sample may end in the middle of its last row.
		lacksPlace := func(r sampleRow) bool { return i >= len(r.cells) || !place.MatchString(r.cells[i]) }
		if !slices.ContainsFunc(rows[:max(len(rows)/2, 1)], lacksPlace) {
			return i
		}
	}
	return -1
}

// HasBaseName reports whether a column is called name, with or without a suffix such as _2.
func HasBaseName(column, name string) bool {
	base, numbered := strings.CutSuffix(strings.TrimRight(column, "0123456789"), "_")
	return EqualNames(column, name) || numbered && EqualNames(base, name)
}

// EqualNames reports whether two names or values differ only in letter case and the spaces around them.
func EqualNames(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// Rows returns all the rows of source i, whether or not they are in the set.
func (s *Set) Rows(i int) iter.Seq[Record] {
	source := s.Sources[i]
	t := source.Table
	endLine := t.endLine
	return func(yield func(Record) bool) {
		r := Record{Source: int32(i), Line: int32(max(source.First, 1))}
		for rest := source.Text; rest != "" && int(r.Line) != endLine; {
			row := firstLine(rest)
			isData := int(r.Line) >= t.firstLine
			if isData && strings.Contains(row, `"`) {
				row = t.firstRow(rest)
			}
			r.End = r.Start + int32(len(row))
			if isData && !source.isBlank(row) && !yield(r) {
				return
			}
			_, rest, _ = strings.Cut(rest[len(row):], "\n")
			r.Start = int32(len(source.Text) - len(rest))
			r.Line += int32(1 + strings.Count(row, "\n"))
		}
	}
}

// firstRow returns the first row of text. A quoted cell may hold line breaks,
// but only where the row then has the table's width.
func (t *Table) firstRow(text string) string {
	limit := len(t.Columns) + 8 // Some exports end each row with empty cells.
	cells, size := scanRow(text, t.Delimiter, limit)
	if len(cells) < limit && len(cells) >= filledWidth(t.Columns) && filledWidth(cells) <= len(t.Columns) {
		return text[:size]
	}
	return firstLine(text)
}

// hasDoubtfulQuote reports whether a row opens a quote that it does not close,
// or has several lines of which each could be a whole row.
func (t *Table) hasDoubtfulQuote(row string) bool {
	if !strings.Contains(row, "\n") {
		opensQuote := func(cell string) bool { return strings.HasPrefix(cell, `"`) }
		return strings.Count(row, `"`)%2 == 1 && slices.ContainsFunc(t.Cells(row), opensQuote)
	}
	for line := range strings.Lines(row) {
		if len(t.Cells(firstLine(line))) != len(t.Columns) {
			return false
		}
	}
	return true
}

// Cells splits row into cells.
func (t *Table) Cells(row string) []string {
	cells, _ := scanRow(row, t.Delimiter, maxColumns+1)
	return cells
}

// Cell returns one cell of row, and reads no further. A short row has empty ones.
func (t *Table) Cell(row string, column int) string {
	cell, rest := cutCell(row, t.Delimiter)
	for range column {
		cell, rest = cutCell(strings.TrimPrefix(rest, t.Delimiter), t.Delimiter)
	}
	return cell
}

// columnsNamed returns the index of each column of this name, in any letter case.
func (t *Table) columnsNamed(name string) (indexes []int) {
	for i, column := range t.Columns {
		if EqualNames(column, name) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
