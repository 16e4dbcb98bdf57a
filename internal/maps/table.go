package maps

// returns "table": the user's own rows, with the verdicts in new columns.

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/records"
)

type table struct{ verdicts }

func newTable(p plain) form { return table{newVerdicts(p)} }

// added returns the names of the new columns. The last is source.
func (t table) added() []string {
	names := slices.Clone(t.Fields)
	if t.Labels != nil {
		names = append(names, "label", "confidence")
	}
	return append(names, "source")
}

// updates reports whether the table is being filled in again. Then it keeps its
// other rows, and its columns are used again.
func (t table) updates() bool { return t.Records.Where != nil }

func (t table) prepare(options *records.Options) fault.List {
	if t.updates() {
		options.Hidden = t.added() // An old label would sway the worker.
	}
	return t.verdicts.prepare(options)
}

// model returns the source whose shape the table takes.
func (t table) model() records.Source {
	i := slices.IndexFunc(t.set.Sources, func(s records.Source) bool { return s.Text != "" })
	return t.set.Sources[max(i, 0)]
}

// ownColumns returns those that a source brings.
func ownColumns(source records.Source) []string {
	if source.Table == nil {
		return []string{"text"}
	}
	return source.Table.Columns
}

func (t table) checkSources() fault.List {
	faults := t.refuseStrayBytes()
	model := t.model()
	for _, source := range t.set.Sources {
		if source.Text != "" && !slices.EqualFunc(ownColumns(source), ownColumns(model), records.Same) {
			faults.Add("files: “%s” and “%s” have different headers; make a table of each", model.Name, source.Name)
			break
		}
	}
	return faults
}

// layout returns the header, and the place in it of each added column.
func (t table) layout(own []string) (header []string, places []int) {
	header = slices.Clone(own)
	index := func(names []string, name string) int {
		return slices.IndexFunc(names, func(column string) bool { return records.Same(column, name) })
	}
	for _, name := range t.added() {
		old := index(own, name)
		if t.updates() && old >= 0 && !slices.Contains(places, old) {
			places = append(places, old)
			continue
		}
		free := name
		for n := 2; index(header, free) >= 0; n++ {
			free = fmt.Sprintf("%s_%d", name, n)
		}
		places = append(places, len(header))
		header = append(header, records.Inert(free))
	}
	return header, places
}

func (t table) write(w io.Writer, findings []finding) {
	model := t.model()
	own := ownColumns(model)
	header, places := t.layout(own)
	delimiter := ","
	if model.Table != nil {
		delimiter = model.Table.Delimiter
	}
	if model.BOM { // Excel needs it to read UTF-8.
		io.WriteString(w, "\ufeff")
	}
	csv := records.NewRowWriter(delimiter)
	ending := cmp.Or(records.LineEnding(model.Text), "\n")
	io.WriteString(w, csv.Row(header)+ending)

	cells := make([]string, len(header))
	sourceAt := places[len(places)-1]
	writeRow := func(row records.Record) {
		given := t.ownCells(row)
		clear(cells)
		n := copy(cells[:len(own)], given)
		if len(findings) > 0 && t.set.Records[findings[0].first] == row {
			for i, cell := range t.newCells(findings[0]) {
				cells[places[i]] = records.Inert(cell)
			}
			findings = findings[1:]
		}
		if sourceAt >= len(own) { // An old one says where the row first came from.
			cells[sourceAt] = records.Inert(t.set.Place(row))
		}
		io.WriteString(w, csv.Row(append(cells, given[n:]...))+ending)
	}

	if !t.updates() {
		for _, row := range t.set.Records {
			writeRow(row)
		}
		return
	}
	for i, source := range t.set.Sources {
		if source.Table == nil {
			continue
		}
		for row := range t.set.Rows(i) {
			writeRow(row)
		}
	}
}

func (t table) ownCells(row records.Record) []string {
	if shape := t.set.Sources[row.Source].Table; shape != nil {
		return shape.Cells(t.set.Text(row))
	}
	return []string{records.Inert(t.set.Text(row))}
}

// newCells returns those of the added columns, but for source.
func (t table) newCells(f finding) []string {
	cells := t.values(f)
	switch {
	case t.Labels == nil:
		return cells
	case f.chance == unknown:
		return append(cells, t.label(f), "")
	}
	return append(cells, t.label(f), strconv.Itoa(f.percent()))
}
