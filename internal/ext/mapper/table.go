package mapper

// returns "table": the user's own rows, with the verdicts in new columns.

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// newColumns returns the names of the columns that this map fills. The last is source.
func (m *Map) newColumns() []string {
	names := slices.Clone(m.spec.Fields)
	if m.spec.Labels != nil {
		names = append(names, "label", "confidence")
	}
	return append(names, "source")
}

// revises reports whether the map is a second step, which may fill an earlier map's columns again.
func (m *Map) revises() bool { return m.spec.Records.Where != nil || m.spec.Known != nil }

// reusedColumns returns, for each of newColumns, the column of t that an earlier map added under
// that name, or -1. A user's own column may have any name, so a column counts as added only
// in the company in which a map adds it: fields before a label, a label before its confidence.
func (m *Map) reusedColumns(t *records.Table) []int {
	names := m.newColumns()
	reused := slices.Repeat([]int{-1}, len(names))
	if t == nil || t.Origin < 0 || !m.revises() {
		return reused
	}
	fields := len(m.spec.Fields)
	reused[len(names)-1] = t.Origin
	if start := findRun(t.Columns, names[:min(len(names), fields+2)]); start >= 0 {
		for i := range fields {
			reused[i] = start + i
		}
	}
	if label := m.earlierLabelColumn(t); label >= 0 && m.spec.Labels != nil {
		reused[fields] = label
		reused[fields+1] = label + 1
	}
	return reused
}

// earlierLabelColumn returns the column of labels that an earlier map added last, or -1.
func (m *Map) earlierLabelColumn(t *records.Table) int {
	if t == nil || t.Origin < 0 {
		return -1
	}
	return findRun(t.Columns, []string{"label", "confidence"})
}

// earlierColumns returns the columns of t that this map fills again.
func (m *Map) earlierColumns(t *records.Table) []int {
	return slices.DeleteFunc(m.reusedColumns(t), func(column int) bool { return column < 0 })
}

// findRun returns where the last run of columns with these names starts, or -1. The first column is always the user's.
func findRun(columns, names []string) int {
	for start := len(columns) - len(names); start > 0; start-- {
		if slices.EqualFunc(columns[start:start+len(names)], names, records.HasBaseName) {
			return start
		}
	}
	return -1
}

// template returns the source whose shape the table takes.
func (m *Map) template() records.Source {
	i := slices.IndexFunc(m.set.Sources, func(s records.Source) bool { return s.Text != "" })
	return m.set.Sources[max(i, 0)]
}

// ownColumns returns the columns that a source brings.
func ownColumns(source records.Source) []string {
	if source.Table == nil {
		return []string{"text"}
	}
	return source.Table.Columns
}

func (m *Map) checkHeaders() (problems fault.List) {
	template := m.template()
	for _, source := range m.set.Sources {
		if source.Text != "" && !slices.EqualFunc(ownColumns(source), ownColumns(template), records.EqualNames) {
			problems.Add("files: “%s” and “%s” have different headers; make a table of each", template.Name, source.Name)
			break
		}
	}
	return problems
}

// header returns the table's header, and the place in it of each of newColumns.
func (m *Map) header(template records.Source) (header []string, places []int) {
	header = slices.Clone(ownColumns(template))
	places = m.reusedColumns(template.Table)
	for i, name := range m.newColumns() {
		if places[i] >= 0 || m.correcting {
			continue
		}
		free := name
		taken := func(column string) bool { return records.EqualNames(column, free) }
		for n := 2; slices.ContainsFunc(header, taken); n++ {
			free = fmt.Sprintf("%s_%d", name, n)
		}
		places[i] = len(header)
		header = append(header, records.EscapeFormula(free))
	}
	return header, places
}

// delimiter returns the template's delimiter, unless the name to save under promises another.
func (m *Map) delimiter(template records.Source) string {
	switch {
	case textfile.HasExt(m.spec.SaveTo, ".tsv"):
		return "\t"
	case template.Table == nil || template.Table.Delimiter == "\t" && textfile.HasExt(m.spec.SaveTo, ".csv"):
		return ","
	}
	return template.Table.Delimiter
}

// needsBOM reports whether the table must start with a BOM, without which Excel misreads UTF-8. A table
// that already has text beyond ASCII and no BOM is read by some other program, which may not expect one.
func (m *Map) needsBOM(template records.Source) bool {
	beyondASCII := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	}
	if template.BOM || m.spec.SaveTo == "" || template.Table != nil && beyondASCII(template.Text) {
		return template.BOM
	}
	inSource := func(s records.Source) bool { return beyondASCII(s.Text) || beyondASCII(s.Name) }
	inVerdict := func(v verdict) bool { return beyondASCII(v.text) || v.label > 0 && beyondASCII(m.label(v)) }
	return slices.ContainsFunc(m.set.Sources, inSource) || slices.ContainsFunc(m.verdicts, inVerdict) ||
		slices.ContainsFunc(m.spec.Fields, beyondASCII)
}

func (m *Map) writeTable(w io.Writer) {
	template := m.template()
	own := len(ownColumns(template))
	header, places := m.header(template)
	delimiter := m.delimiter(template)
	ending := cmp.Or(records.LineEnding(template.Text), "\n")
	if m.needsBOM(template) {
		io.WriteString(w, textfile.BOM)
	}
	writeRow := func(cells []string) {
		io.WriteString(w, records.JoinRow(cells, delimiter))
		io.WriteString(w, ending)
	}
	writeRow(header)

	verdicts := m.verdicts
	cells := make([]string, len(header))
	sourceColumn := places[len(places)-1]
	for row := range m.tableRows {
		given := m.ownCells(row)
		clear(cells)
		n := copy(cells[:own], given)
		if len(verdicts) > 0 && m.set.Records[verdicts[0].first] == row {
			m.fillCells(cells, places, verdicts[0])
			verdicts = verdicts[1:]
		}
		if sourceColumn >= own { // An old one stays, as it says where the row first came from.
			cells[sourceColumn] = records.EscapeFormula(m.set.Place(row))
		}
		extra := given[n:]
		if strings.Join(extra, "") == "" {
			extra = nil
		}
		writeRow(append(cells, extra...))
	}
}

// tableRows yields the records that get a row. A table keeps the rows that were not asked about, except in a sample.
func (m *Map) tableRows(yield func(records.Record) bool) {
	isSample := m.spec.Records.Sample > 0 && m.spec.Records.Where == nil
	if isSample || m.template().Table == nil {
		slices.Values(m.set.Records)(yield)
		return
	}
	for i, source := range m.set.Sources {
		if source.Table == nil {
			continue
		}
		for row := range m.set.Rows(i) {
			if !yield(row) {
				return
			}
		}
	}
}

func (m *Map) ownCells(row records.Record) []string {
	if table := m.set.Sources[row.Source].Table; table != nil {
		return table.Cells(m.set.Text(row))
	}
	return []string{records.EscapeFormula(m.set.Text(row))}
}

// fillCells puts a verdict into a row. Places are those of newColumns.
func (m *Map) fillCells(cells []string, places []int, v verdict) {
	for i, value := range m.values(v) {
		cells[places[i]] = records.EscapeFormula(value)
	}
	if m.spec.Labels == nil || m.correcting && m.known[v.first] == 0 {
		return
	}
	confidence := ""
	if v.probability != unknown {
		confidence = strconv.Itoa(v.percent())
	}
	cells[places[len(m.spec.Fields)]] = records.EscapeFormula(m.label(v))
	cells[places[len(m.spec.Fields)+1]] = confidence
}
