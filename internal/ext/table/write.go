package table

// Writing a table: the user's own rows, with what was made of them in more columns.

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A Layout says what a table is to have.
type Layout struct {
	Fields    []string
	HasLabels bool
	SaveTo    string
	Given     func(records.Record) string // If not nil, returns the user's own label for a row that gets no other.
	OnlyTaken bool                        // Leave out the rows that are not among the set's records, as a sample does.
	OnlyShown bool                        // Leave out the user's columns that are hidden.
}

// A Writer writes the rows of an Input as one table. It overwrites no filled
// cell, except in the label and confidence that the call revises.
type Writer struct {
	in       *Input
	layout   Layout
	template records.Source // The source whose shape the table takes.
	own      ownColumns     // The template's.

	header       []string
	added, where int // How many columns are new, and where they are put in.

	// Places in header, or none.
	fields        []int
	label, source int
}

// NewWriter returns a writer for the records that have been collected, or the reasons that they make no table.
func (in *Input) NewWriter(layout Layout) (*Writer, fault.List) {
	first := max(0, slices.IndexFunc(in.set.Sources, func(s records.Source) bool { return s.Text != "" }))
	w := &Writer{in: in, layout: layout, template: in.set.Sources[first], own: in.own[first], label: none, source: none}
	w.placeColumns()
	return w, w.check()
}

func (w *Writer) check() (problems fault.List) {
	if !textfile.HasExt(w.layout.SaveTo, ".csv", ".tsv", ".txt", "") {
		problems.Add("save_to: a table is saved as CSV, so give a name that ends in .csv or .tsv")
	}
	sameName := func(a, b string) bool { return records.Key(a) == records.Key(b) }
	for i, source := range w.in.set.Sources {
		own := w.in.own[i]
		sameOwn := !w.in.revises || own.chosen == w.own.chosen && own.source() == w.own.source()
		switch {
		case source.InvalidLine > 0:
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		case source.Text == "":
		case !slices.EqualFunc(columnsOf(source), columnsOf(w.template), sameName) || !sameOwn:
			problems.Add("files: “%s” and “%s” have different headers; make a table of each", w.template.Name, source.Name)
			return problems
		}
	}
	return problems
}

// columnsOf returns the columns that a source brings.
func columnsOf(source records.Source) []string {
	if source.Table == nil {
		return []string{"text"}
	}
	return source.Table.Columns
}

// placeColumns finds a column for each thing to be written. New ones go last, or before a source that stays.
func (w *Writer) placeColumns() {
	old := columnsOf(w.template)
	w.where = len(old)
	keepsSource := w.in.revises && w.own.source() != none
	if keepsSource {
		w.where = w.own.source()
	}
	var added []string
	add := func(name string) int {
		added = append(added, freeName(name, slices.Concat(old, added)))
		return w.where + len(added) - 1
	}

	reused := []*int{} // Places in old, which move if they lie after the new columns.
	w.fields = make([]int, len(w.layout.Fields))
	for i, name := range w.layout.Fields {
		w.fields[i] = w.emptyColumn(name)
		if w.fields[i] == none {
			w.fields[i] = add(name)
		} else {
			reused = append(reused, &w.fields[i])
		}
	}
	if w.layout.HasLabels && w.in.revises && w.own.chosen != none {
		w.label = w.own.chosen
		reused = append(reused, &w.label)
	} else if w.layout.HasLabels {
		w.label = add("label")
		add("confidence")
	}
	if !keepsSource {
		w.source = add("source")
	}

	w.added = len(added)
	w.header = slices.Concat(old[:w.where], added, old[w.where:])
	for _, place := range reused {
		if *place >= w.where {
			*place += w.added
		}
	}
}

// freeName returns name as a cell, with a suffix if it is taken.
func freeName(name string, taken []string) string {
	free := name
	isSame := func(other string) bool { return records.Key(other) == records.Key(free) }
	for n := 2; slices.ContainsFunc(taken, isSame); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return records.EscapeFormula(free)
}

// emptyColumn returns a column of this name that the call may fill, since all of its records have it empty, or none.
func (w *Writer) emptyColumn(name string) int {
	if !w.in.revises || w.template.Table == nil {
		return none
	}
	for _, column := range w.template.Table.ColumnsNamed(name) {
		isFilled := func(r records.Record) bool {
			return w.in.set.Sources[r.Source].Table == nil || w.in.set.Value(r, column) != ""
		}
		if !w.own.has(column) && !slices.ContainsFunc(w.in.set.Records, isFilled) {
			return column
		}
	}
	return none
}

// LabelColumn returns the name of the column with the call's labels, if the table has others beside it.
func (w *Writer) LabelColumn() string {
	others := len(w.own.labels)
	if w.in.revises {
		others--
	}
	if w.label == none || others < 1 {
		return ""
	}
	return w.header[w.label]
}

// Write writes the table. The rows that have changed must come in the files' order.
// With restore, the user's own cells get their credentials back.
func (w *Writer) Write(out io.Writer, changed iter.Seq[Row], restore bool) {
	delimiter := w.delimiter()
	ending := cmp.Or(records.LineEnding(w.template.Text), "\n")
	if w.needsBOM(changed) {
		io.WriteString(out, textfile.BOM)
	}
	writeRow := func(cells []string) {
		io.WriteString(out, records.JoinRow(w.shown(cells), delimiter))
		io.WriteString(out, ending)
	}
	secretsOf := func(source records.Source) *secret.Vault {
		if restore {
			return source.Secrets
		}
		return nil
	}
	writeRow(restored(slices.Clone(w.header), secretsOf(w.template)))

	next, stop := iter.Pull(changed)
	defer stop()
	row, more := next()
	for record := range w.records {
		cells := w.cells(record, secretsOf(w.in.set.Sources[record.Source]))
		if more && row.Record == record {
			w.fill(cells, row)
			row, more = next()
		} else if label := w.given(record, cells); label != "" {
			w.fill(cells, Row{Label: label, Confidence: Decided})
		}
		writeRow(cells)
	}
}

// given returns the label that the user gave a row, if it has no other.
func (w *Writer) given(r records.Record, cells []string) string {
	if w.layout.Given == nil || strings.TrimSpace(cells[w.label]) != "" {
		return ""
	}
	return w.layout.Given(r)
}

// records yields the records that get a row.
func (w *Writer) records(yield func(records.Record) bool) {
	if w.layout.OnlyTaken {
		slices.Values(w.in.set.Records)(yield)
	} else {
		w.in.set.All(yield)
	}
}

// cells returns a record's own cells in their places. A short row is padded, and a long row's extra cells go last.
func (w *Writer) cells(r records.Record, secrets *secret.Vault) []string {
	set := w.in.set
	var own []string
	if t := set.Sources[r.Source].Table; t != nil {
		own = restored(t.Cells(set.Text(r)), secrets)
	} else {
		own = []string{records.EscapeFormula(secrets.Restore(set.Text(r)))}
	}
	width := len(w.header) - w.added
	if len(own) > width && strings.Join(own[width:], "") == "" {
		own = own[:width]
	}
	cells := make([]string, max(len(own), width)+w.added)
	before := copy(cells[:w.where], own)
	copy(cells[w.where+w.added:], own[before:])
	if w.source != none {
		cells[w.source] = records.EscapeFormula(set.Place(r))
	}
	return cells
}

func restored(cells []string, secrets *secret.Vault) []string {
	for i, cell := range cells {
		cells[i] = secrets.Restore(cell)
	}
	return cells
}

func (w *Writer) fill(cells []string, row Row) {
	for i, value := range row.Fields {
		cells[w.fields[i]] = records.EscapeFormula(value)
	}
	if w.label == none {
		return
	}
	cells[w.label] = records.EscapeFormula(row.Label)
	cells[w.label+1] = ""
	if row.Confidence != NoConfidence {
		cells[w.label+1] = strconv.Itoa(row.Confidence)
	}
}

// shown returns the cells that the layout lets through. It is for tables without new columns.
func (w *Writer) shown(cells []string) (shown []string) {
	if !w.layout.OnlyShown {
		return cells
	}
	for i, cell := range cells {
		if w.own.has(i) || w.template.Table.Shows(i) {
			shown = append(shown, cell)
		}
	}
	return shown
}

// delimiter returns the template's delimiter, unless the name to save under promises another.
func (w *Writer) delimiter() string {
	t := w.template.Table
	switch {
	case textfile.HasExt(w.layout.SaveTo, ".tsv"):
		return "\t"
	case t == nil || t.Delimiter == "\t" && textfile.HasExt(w.layout.SaveTo, ".csv"):
		return ","
	}
	return t.Delimiter
}

// needsBOM reports whether the table must start with a BOM, without which Excel misreads UTF-8. A table
// that already has text beyond ASCII and no BOM is read by some other program, which may not expect one.
func (w *Writer) needsBOM(changed iter.Seq[Row]) bool {
	beyondASCII := func(text string) bool {
		return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	}
	if w.template.BOM || w.layout.SaveTo == "" || w.template.Table != nil && beyondASCII(w.template.Text) {
		return w.template.BOM
	}
	for row := range changed {
		if beyondASCII(row.Label) || slices.ContainsFunc(row.Fields, beyondASCII) {
			return true
		}
	}
	inSource := func(s records.Source) bool { return beyondASCII(s.Text) || beyondASCII(s.Name) }
	return slices.ContainsFunc(w.in.set.Sources, inSource) || slices.ContainsFunc(w.layout.Fields, beyondASCII)
}
