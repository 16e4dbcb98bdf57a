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

	"thinking-agent-mcp/internal/ext/csv"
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
	OnlyTaken bool // Leave out the rows that are not among the set's records, as a sample does.
	OnlyShown bool // Leave out the user's columns that are hidden.
}

// A Writer writes the rows of a Sheet as one table. It overwrites no filled
// cell, except in the label and confidence that the call works on.
//
// It knows a column by its index among the old ones or, after those, among the added ones.
type Writer struct {
	sheet    *Sheet
	layout   Layout
	template int // The source whose shape the table takes.

	old, added []string
	insertAt   int // Where the added columns go among the old ones, in the end.

	// Where each thing is written, or none.
	fields                    []int
	label, confidence, source int
}

// NewWriter returns a writer for the sheet, or the reasons that its files make no table.
func (s *Sheet) NewWriter(layout Layout) (*Writer, fault.List) {
	first := slices.IndexFunc(s.Set.Sources, func(s records.Source) bool { return s.Text != "" })
	w := &Writer{sheet: s, layout: layout, template: max(first, 0)}
	w.placeColumns()
	return w, w.check()
}

func (w *Writer) templateFile() records.Source { return w.sheet.Set.Sources[w.template] }

func (w *Writer) check() (problems fault.List) {
	if !textfile.HasExt(w.layout.SaveTo, ".csv", ".tsv", ".txt", "") {
		problems.Add("save_to: a table is saved as CSV, so give a name that ends in .csv or .tsv")
	}
	sameName := func(a, b string) bool { return csv.Key(a) == csv.Key(b) }
	for i, source := range w.sheet.Set.Sources {
		switch {
		case source.InvalidLine > 0:
			problems.Add("files: line %d of “%s” is not UTF-8 text; save it as “CSV UTF-8”", source.InvalidLine, source.Name)
		case source.Text == "":
		case !slices.EqualFunc(columnsOf(source), w.old, sameName) || w.sheet.chosen[i] != w.sheet.chosen[w.template]:
			const text = "files: “%s” and “%s” have different headers; make a table of each"
			problems.Add(text, w.templateFile().Name, source.Name)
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
	w.old = columnsOf(w.templateFile())
	add := func(name string) int {
		w.added = append(w.added, freeName(name, slices.Concat(w.old, w.added)))
		return len(w.old) + len(w.added) - 1
	}
	for _, name := range w.layout.Fields {
		column := w.emptyColumn(name)
		if column == none {
			column = add(name)
		}
		w.fields = append(w.fields, column)
	}
	chosen := w.sheet.chosen[w.template]
	w.label = chosen.label
	w.confidence = chosen.confidence
	if w.layout.HasLabels && w.label == none {
		w.label = add("label")
		w.confidence = add("confidence")
	}
	w.source = chosen.source
	w.insertAt = chosen.source
	if w.source == none {
		w.source = add("source")
		w.insertAt = len(w.old)
	}
}

// freeName returns name as a cell, with a suffix if it is taken.
func freeName(name string, taken []string) string {
	free := name
	isSame := func(other string) bool { return csv.Key(other) == csv.Key(free) }
	for n := 2; slices.ContainsFunc(taken, isSame); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return csv.EscapeFormula(free)
}

// emptyColumn returns a column of this name that the call may fill, since all of its records have it empty, or none.
func (w *Writer) emptyColumn(name string) int {
	set := w.sheet.Set
	t := w.templateFile().Table
	if !w.sheet.purpose.UsesOwnColumns || t == nil {
		return none
	}
	for _, column := range t.ColumnsNamed(name) {
		isFilled := func(r records.Record) bool { return set.Sources[r.Source].Table == nil || set.Value(r, column) != "" }
		if !w.isOwn(column) && !slices.ContainsFunc(set.Records, isFilled) {
			return column
		}
	}
	return none
}

func (w *Writer) isOwn(column int) bool {
	return slices.Contains(w.sheet.in.own[w.template].all(), column)
}

// LabelColumn returns the name of the column with the call's labels, if the table has others beside it.
func (w *Writer) LabelColumn() string {
	isOther := func(column int) bool { return column != w.label }
	if !w.layout.HasLabels || !slices.ContainsFunc(w.sheet.in.own[w.template].labels, isOther) {
		return ""
	}
	return slices.Concat(w.old, w.added)[w.label]
}

// Notes says why the labels get a new column, if the call could have been meant for one that the table has.
func (w *Writer) Notes() []string {
	if !w.sheet.purpose.UsesOwnColumns || w.label < len(w.old) || w.added[w.label-len(w.old)] == "label" {
		return nil
	}
	why := cmp.Or(w.sheet.in.own[w.template].objection, "it has no such labels before a confidence and a source")
	const text = "The labels are in the new column %s, and the table's others stay as they are: %s."
	return []string{fmt.Sprintf(text, w.added[w.label-len(w.old)], why)}
}

// Write writes the table. The rows that have changed must come in the files' order.
// With restore, the user's own cells get their credentials back.
func (w *Writer) Write(out io.Writer, changed iter.Seq[Row], restore bool) {
	delimiter := w.delimiter()
	ending := cmp.Or(textfile.LineEnding(w.templateFile().Text), "\n")
	if w.needsBOM(changed) {
		io.WriteString(out, textfile.BOM)
	}
	writeRow := func(cells []string) {
		io.WriteString(out, csv.JoinRow(w.arrange(cells), delimiter))
		io.WriteString(out, ending)
	}
	secretsOf := func(source int) *secret.Vault {
		if restore {
			return w.sheet.Set.Sources[source].Secrets
		}
		return nil
	}
	writeRow(restored(slices.Concat(w.old, w.added), secretsOf(w.template)))

	next, stop := iter.Pull(changed)
	defer stop()
	row, more := next()
	for record := range w.records {
		cells := w.cells(record, secretsOf(int(record.Source)))
		if more && row.Record == record {
			w.fill(cells, row)
			row, more = next()
		} else if label := w.sheet.UsersLabel(record); label != "" {
			w.fill(cells, Row{Label: label, Confidence: Decided})
		}
		writeRow(cells)
	}
}

// records yields the records that get a row.
func (w *Writer) records(yield func(records.Record) bool) {
	if w.layout.OnlyTaken {
		slices.Values(w.sheet.Set.Records)(yield)
	} else {
		w.sheet.Set.All(yield)
	}
}

// cells returns a record's old cells, padded if it is short, then the added ones, and then any extra cells.
func (w *Writer) cells(r records.Record, secrets *secret.Vault) []string {
	set := w.sheet.Set
	var own []string
	if t := set.Sources[r.Source].Table; t != nil {
		own = restored(t.Cells(set.Text(r)), secrets)
	} else {
		own = []string{csv.EscapeFormula(secrets.Restore(set.Text(r)))}
	}
	cells := make([]string, len(w.old)+len(w.added))
	copied := copy(cells[:len(w.old)], own)
	if extra := own[copied:]; strings.Join(extra, "") != "" {
		cells = append(cells, extra...)
	}
	// Either the column is new, or the user has added the row.
	if source := strings.TrimSpace(cells[w.source]); source == "" || source == missing {
		cells[w.source] = csv.EscapeFormula(w.sheet.Place(r))
	}
	return cells
}

func restored(cells []string, secrets *secret.Vault) []string {
	for i, cell := range cells {
		cells[i] = secrets.Restore(cell)
	}
	return cells
}

// fill puts what was made of a record into its cells.
func (w *Writer) fill(cells []string, row Row) {
	for i, value := range row.Fields {
		cells[w.fields[i]] = csv.EscapeFormula(value)
	}
	if !w.layout.HasLabels {
		return
	}
	cells[w.label] = csv.EscapeFormula(row.Label)
	cells[w.confidence] = ""
	if row.Confidence != NoConfidence {
		cells[w.confidence] = strconv.Itoa(row.Confidence)
	}
}

// arrange returns the cells of a row as the file is to have them.
func (w *Writer) arrange(cells []string) (arranged []string) {
	if w.layout.OnlyShown { // Such a table has no added columns.
		for i, cell := range cells {
			if w.sheet.Set.View(w.template).Shows(i) || w.isOwn(i) {
				arranged = append(arranged, cell)
			}
		}
		return arranged
	}
	old := len(w.old)
	end := old + len(w.added)
	if w.insertAt == old || end == old {
		return cells
	}
	return slices.Concat(cells[:w.insertAt], cells[old:end], cells[w.insertAt:old], cells[end:])
}

// delimiter returns the template's delimiter, unless the name to save under promises another.
func (w *Writer) delimiter() string {
	t := w.templateFile().Table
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
	template := w.templateFile()
	if template.BOM || w.layout.SaveTo == "" || template.Table != nil && beyondASCII(template.Text) {
		return template.BOM
	}
	for row := range changed {
		if beyondASCII(row.Label) || slices.ContainsFunc(row.Fields, beyondASCII) {
			return true
		}
	}
	inSource := func(s records.Source) bool { return beyondASCII(s.Text) || beyondASCII(s.Name) }
	return slices.ContainsFunc(w.sheet.Set.Sources, inSource) || slices.ContainsFunc(w.layout.Fields, beyondASCII)
}
