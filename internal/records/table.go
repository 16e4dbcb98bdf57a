package records

// Tables, as spreadsheets save them and people type them.
//
// encoding/csv writes their rows, but cannot read them: it lets a stray quote
// swallow the rows below, and it changes CRLF inside a cell.

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// TopLines is how many lines at the top of a file the header is looked for in.
const TopLines = 20

const (
	headerRemark = "Taken for the header, and not judged: %s. If that is wrong, give header."
	titleRemark  = "What is above the header was taken for a title, in %s."
	quoteRemark  = "A quote may be a stray at %s: it makes one row of lines that could each be a row."
)

// A Table is the shape of a .csv or .tsv.
type Table struct {
	Delimiter string
	Columns   []string // Without a header, they are named 1, 2 and so on.

	header   string // As the file has it.
	lastLine int    // Of the header. Nothing up to it is a record.
	hidden   []bool // By column. If any is, it has one more, for the extra cells of a long row.
}

// newTable finds a file's header and delimiter. It returns nil for a file that has no rows.
func (s *Set) newTable(f File, faults *fault.List) *Table {
	top := Source{File: File{Text: cmp.Or(f.Top, f.Text)}}
	given := s.options.Header
	var lines []Record // Those that could be the header.
	for line := range top.lines(0) {
		if given == nil || int(line.Line) >= *given {
			lines = append(lines, line)
		}
		if len(lines) == TopLines {
			break
		}
	}
	if given != nil && *given > 0 && (lines == nil || int(lines[0].Line) != *given) {
		faults.Add("header: line %d of “%s” is blank or past its end; give the header's line, or 0", *given, f.Name)
		return nil
	}
	if lines == nil {
		return nil
	}
	titles := 0
	if given == nil {
		titles = countTitles(top.Text, lines)
	}
	first := lines[titles]
	text := top.Text[first.Start:]

	t := &Table{}
	for _, delimiter := range f.delimiters() {
		cells, size := scanRow(text, delimiter, 0)
		if len(cells) > len(t.Columns) {
			t = &Table{Delimiter: delimiter, Columns: cells, header: text[:size]}
		}
	}
	if s.options.Prose || given != nil && *given == 0 {
		t.header = ""
		for i := range t.Columns {
			t.Columns[i] = strconv.Itoa(i + 1)
		}
		return t
	}
	t.lastLine = int(first.Line) + strings.Count(t.header, "\n")
	s.remark(headerRemark, fmt.Sprintf("%s:%d “%s”", f.Name, first.Line, fault.Excerpt(t.header, 100)))
	if titles > 0 {
		s.remark(titleRemark, f.Name)
	}
	return t
}

// delimiters are those to try. The first wins a tie.
func (f File) delimiters() []string {
	if f.hasExtension(".tsv") {
		return []string{"\t", ",", ";"}
	}
	return []string{",", ";", "\t"}
}

// countTitles returns how many lines at the top come before the header: Excel's
// sep= line and, where most rows fill more than their first cell, those that do not.
func countTitles(text string, lines []Record) (titles int) {
	filled := func(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) != "" }
	delimiter := ""
	most := 0
	for _, candidate := range (File{}).delimiters() {
		var wide, narrow, end int
		for _, line := range lines {
			if int(line.Start) < end { // It goes on from the row before.
				continue
			}
			cells, size := scanRow(text[line.Start:], candidate, 0)
			end = int(line.Start) + size
			if filled(cells[1:]) {
				wide++
			} else if filled(cells) {
				narrow++
			}
		}
		if wide > max(most, narrow) {
			delimiter = candidate
			most = wide
		}
	}
	fillsMore := func(line Record) bool {
		cells, _ := scanRow(text[line.Start:], delimiter, 0)
		return filled(cells[1:])
	}
	for _, line := range lines[:len(lines)-1] {
		isSep := strings.HasPrefix(strings.TrimPrefix(text[line.Start:], `"`), "sep=")
		if !isSep && (delimiter == "" || fillsMore(line)) {
			break
		}
		titles++
	}
	return titles
}

// Rows returns all those of a table, whether or not they are in the set.
func (s *Set) Rows(i int) iter.Seq[Record] {
	source := s.Sources[i]
	t := source.Table
	return func(yield func(Record) bool) {
		r := Record{Source: int32(i), Line: int32(max(source.First, 1))}
		for rest := source.Text; rest != ""; {
			row := firstLine(rest)
			isData := int(r.Line) > t.lastLine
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

// firstRow returns that of text. A quoted field may hold line breaks, but only
// where the row then has as many cells as the header.
func (t *Table) firstRow(text string) string {
	cells, size := scanRow(text, t.Delimiter, len(t.Columns)+1)
	if len(cells) == len(t.Columns) {
		return text[:size]
	}
	return firstLine(text)
}

// mayBeStray reports whether a row has several lines, of which each could be a whole row.
func (t *Table) mayBeStray(row string) bool {
	if !strings.Contains(row, "\n") {
		return false
	}
	for line := range strings.Lines(row) {
		if len(t.Cells(firstLine(line))) != len(t.Columns) {
			return false
		}
	}
	return true
}

// Cells returns those of a row.
func (t *Table) Cells(row string) []string {
	cells, _ := scanRow(row, t.Delimiter, 0)
	return cells
}

// scanRow returns the cells of the first row of text, and its size without the
// line ending. Unless most is 0, it stops at that many cells.
func scanRow(text, delimiter string, most int) (cells []string, size int) {
	cells = make([]string, 0, 8)
	for rest := text; ; rest = rest[1:] {
		var cell string
		cell, rest = cutCell(rest, delimiter)
		cells = append(cells, cell)
		if !strings.HasPrefix(rest, delimiter) || len(cells) == most {
			return cells, len(text) - len(rest)
		}
	}
}

// cutCell splits off the first cell of text. A quote that is not closed at the
// end of a cell is only a character.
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
		if rest == "" || strings.Contains(delimiter+"\r\n", rest[:1]) {
			return strings.ReplaceAll(inside[:end], `""`, `"`), rest
		}
		break
	}
	end := 0
	for end < len(text) && text[end] != delimiter[0] && text[end] != '\n' {
		end++
	}
	if !strings.HasPrefix(text[end:], delimiter) {
		end = len(firstLine(text[:end]))
	}
	return text[:end], text[end:]
}

// Column returns the index of the first column of this name, in any letter case, or -1.
func (t *Table) Column(name string) int {
	return slices.IndexFunc(t.Columns, func(column string) bool { return Same(column, name) })
}

// Same reports whether two names or values differ only in letter case and the spaces round them.
func Same(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// Header returns what the worker may see of it, or "" if there is none.
func (t *Table) Header() string {
	if t == nil || t.header == "" {
		return ""
	}
	return t.show(t.header)
}

// show returns a row without its hidden cells.
func (t *Table) show(row string) string {
	if t.hidden == nil {
		return row
	}
	return NewRowWriter(t.Delimiter).Row(t.shownCells(row))
}

func (t *Table) shownCells(row string) (shown []string) {
	for i, cell := range t.Cells(row) {
		if !t.hidden[min(i, len(t.Columns))] {
			shown = append(shown, cell)
		}
	}
	return shown
}

// checkColumns hides what the worker is not to see, and refuses options that fit no table.
func (s *Set) checkColumns(conditions []condition) (faults fault.List) {
	o := s.options
	var tables []*Table
	for i, source := range s.Sources {
		t := source.Table
		if t == nil && conditions != nil && source.Text != "" {
			faults.Add("where picks the rows of a .csv or .tsv, and “%s” is not read as one: leave it out", source.Name)
		}
		if t == nil || i > 0 && t == s.Sources[i-1].Table {
			continue
		}
		tables = append(tables, t)
		for _, c := range conditions {
			if t.Column(c.column) < 0 {
				faults.Add("where: “%s” has no column “%s”, but %s", source.Name, c.column, fault.Some(t.Columns, 30))
			}
		}
		t.hide(o.Columns, o.Hidden)
		if t.hidden != nil && !slices.Contains(t.hidden[:len(t.Columns)], false) {
			faults.Add("columns leaves the worker nothing of “%s”, which has %s", source.Name, fault.Some(t.Columns, 30))
		}
	}
	if tables == nil && (o.Columns != nil || o.Header != nil) {
		faults.Add(`columns and header are for a .csv or .tsv with record "line", and there is none: leave them out`)
		return faults
	}
	for _, name := range o.Columns {
		if !slices.ContainsFunc(tables, func(t *Table) bool { return t.Column(name) >= 0 }) {
			choice := fault.Some(tables[0].Columns, 30)
			faults.Add("columns: no table has “%s”; choose from %s, or give header if that is not it", name, choice)
		}
	}
	return faults
}

// hide hides the columns that are not wanted, if any are, and those that are unwanted.
func (t *Table) hide(wanted, unwanted []string) {
	var hidden []bool
	for _, column := range t.Columns {
		isIt := func(name string) bool { return Same(name, column) }
		notWanted := wanted != nil && !slices.ContainsFunc(wanted, isIt)
		hidden = append(hidden, notWanted || slices.ContainsFunc(unwanted, isIt))
	}
	hidden = append(hidden, wanted != nil)
	if slices.Contains(hidden, true) {
		t.hidden = hidden
	}
}

// A RowWriter turns cells into rows of CSV.
type RowWriter struct {
	text strings.Builder
	csv  *csv.Writer
}

// NewRowWriter returns one for this delimiter.
func NewRowWriter(delimiter string) *RowWriter {
	w := &RowWriter{}
	w.csv = csv.NewWriter(&w.text)
	w.csv.Comma = rune(delimiter[0])
	return w
}

// Row returns a row without a line ending. UseCRLF would change those inside cells too.
func (w *RowWriter) Row(cells []string) string {
	w.text.Reset()
	w.csv.Write(cells)
	w.csv.Flush()
	return strings.TrimSuffix(w.text.String(), "\n")
}

// Inert returns text so that a spreadsheet will not run it as a formula.
func Inert(text string) string {
	start := strings.TrimLeft(text, " \t\r\n")
	if start == "" || !strings.Contains("=+-@", start[:1]) {
		return text
	}
	if _, isNumber := number(text); isNumber {
		return text
	}
	return "'" + text
}
