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
func (j *judge) newColumns() []string {
	names := slices.Clone(j.spec.Fields)
	if j.spec.Labels != nil {
		names = append(names, "label", "confidence")
	}
	return append(names, "source")
}

// revises reports whether the map is a second step, which may fill an earlier map's columns again.
func (j *judge) revises() bool { return j.spec.Records.Where != nil || j.spec.Known != nil }

// reusedColumns returns, for each of newColumns, the column of t that an earlier map added under
// that name, or -1. A user's own column may have any name, so a column counts as added only
// in the company in which a map adds it: fields before a label, a label before its confidence.
func (j *judge) reusedColumns(t *records.Table) []int {
	names := j.newColumns()
	reused := slices.Repeat([]int{-1}, len(names))
	if t == nil || t.Origin < 0 || !j.revises() {
		return reused
	}
	fields := len(j.spec.Fields)
	reused[len(names)-1] = t.Origin
	if start := findRun(t.Columns, names[:min(len(names), fields+2)]); start >= 0 {
		for i := range fields {
			reused[i] = start + i
		}
	}
	if label := j.earlierLabelColumn(t); label >= 0 && j.spec.Labels != nil {
		reused[fields] = label
		reused[fields+1] = label + 1
	}
	return reused
}

// earlierLabelColumn returns the column of labels that an earlier map added last, or -1.
func (j *judge) earlierLabelColumn(t *records.Table) int {
	if t == nil || t.Origin < 0 {
		return -1
	}
	return findRun(t.Columns, []string{"label", "confidence"})
}

// earlierColumns returns the columns of t that this map fills again.
func (j *judge) earlierColumns(t *records.Table) []int {
	return slices.DeleteFunc(j.reusedColumns(t), func(column int) bool { return column < 0 })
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
func (j *judge) template() records.Source {
	i := slices.IndexFunc(j.set.Sources, func(s records.Source) bool { return s.Text != "" })
	return j.set.Sources[max(i, 0)]
}

// ownColumns returns the columns that a source brings.
func ownColumns(source records.Source) []string {
	if source.Table == nil {
		return []string{"text"}
	}
	return source.Table.Columns
}

func (j *judge) checkHeaders() (problems fault.List) {
	template := j.template()
	for _, source := range j.set.Sources {
		if source.Text != "" && !slices.EqualFunc(ownColumns(source), ownColumns(template), records.EqualNames) {
			problems.Add("files: “%s” and “%s” have different headers; make a table of each", template.Name, source.Name)
			break
		}
	}
	return problems
}

// header returns the table's header, and the place in it of each of newColumns.
func (j *judge) header(template records.Source) (header []string, places []int) {
	header = slices.Clone(ownColumns(template))
	places = j.reusedColumns(template.Table)
	for i, name := range j.newColumns() {
		if places[i] >= 0 || j.correcting {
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
func (j *judge) delimiter(template records.Source) string {
	switch {
	case textfile.HasExt(j.spec.SaveTo, ".tsv"):
		return "\t"
	case template.Table == nil || template.Table.Delimiter == "\t" && textfile.HasExt(j.spec.SaveTo, ".csv"):
		return ","
	}
	return template.Table.Delimiter
}

// needsBOM reports whether the table must start with a BOM, without which Excel misreads UTF-8. A table
// that already has text beyond ASCII and no BOM is read by some other program, which may not expect one.
func (j *judge) needsBOM(template records.Source) bool {
	beyondASCII := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	}
	if template.BOM || j.spec.SaveTo == "" || template.Table != nil && beyondASCII(template.Text) {
		return template.BOM
	}
	inSource := func(s records.Source) bool { return beyondASCII(s.Text) || beyondASCII(s.Name) }
	inVerdict := func(v verdict) bool { return beyondASCII(v.text) || v.label > 0 && beyondASCII(j.label(v)) }
	return slices.ContainsFunc(j.set.Sources, inSource) || slices.ContainsFunc(j.verdicts, inVerdict) ||
		slices.ContainsFunc(j.spec.Fields, beyondASCII)
}

func (j *judge) writeTable(w io.Writer) {
	template := j.template()
	own := len(ownColumns(template))
	header, places := j.header(template)
	delimiter := j.delimiter(template)
	ending := cmp.Or(records.LineEnding(template.Text), "\n")
	if j.needsBOM(template) {
		io.WriteString(w, textfile.BOM)
	}
	writeRow := func(cells []string) {
		io.WriteString(w, records.JoinRow(cells, delimiter))
		io.WriteString(w, ending)
	}
	writeRow(header)

	verdicts := j.verdicts
	cells := make([]string, len(header))
	sourceColumn := places[len(places)-1]
	for row := range j.tableRows {
		given := j.ownCells(row)
		clear(cells)
		n := copy(cells[:own], given)
		if len(verdicts) > 0 && j.set.Records[verdicts[0].first] == row {
			j.fillCells(cells, places, verdicts[0])
			verdicts = verdicts[1:]
		}
		if sourceColumn >= own { // An old one stays, as it says where the row first came from.
			cells[sourceColumn] = records.EscapeFormula(j.set.Place(row))
		}
		extra := given[n:]
		if strings.Join(extra, "") == "" {
			extra = nil
		}
		writeRow(append(cells, extra...))
	}
}

// tableRows yields the records that get a row. A table keeps the rows that were not asked about, except in a sample.
func (j *judge) tableRows(yield func(records.Record) bool) {
	isSample := j.spec.Records.Sample > 0 && j.spec.Records.Where == nil
	if isSample || j.template().Table == nil {
		slices.Values(j.set.Records)(yield)
		return
	}
	for i, source := range j.set.Sources {
		if source.Table == nil {
			continue
		}
		for row := range j.set.Rows(i) {
			if !yield(row) {
				return
			}
		}
	}
}

func (j *judge) ownCells(row records.Record) []string {
	if table := j.set.Sources[row.Source].Table; table != nil {
		return table.Cells(j.set.Text(row))
	}
	return []string{records.EscapeFormula(j.set.Text(row))}
}

// fillCells puts a verdict into a row. Places are those of newColumns.
func (j *judge) fillCells(cells []string, places []int, v verdict) {
	for i, value := range j.values(v) {
		cells[places[i]] = records.EscapeFormula(value)
	}
	if j.spec.Labels == nil || j.correcting && j.known[v.first] == 0 {
		return
	}
	confidence := ""
	if v.probability != unknown {
		confidence = strconv.Itoa(v.percent())
	}
	cells[places[len(j.spec.Fields)]] = records.EscapeFormula(j.label(v))
	cells[places[len(j.spec.Fields)+1]] = confidence
}
