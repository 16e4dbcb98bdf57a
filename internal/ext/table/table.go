// Package table owns the tables that maps save. It knows which of their columns are a map's own, and
// writes them. Opened as a Table, they can be counted, corrected and audited. It asks no worker.
//
// A saved table has the user's cells, any fields, then label and confidence, and
// source. A name that was taken has a suffix, as in label_2. docs/tables.md has the format.
package table

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

const (
	maxRows   = 8_000_000
	maxLabels = 1000 // Several steps may each add their own.
)

// Options say how to open a table.
type Options struct {
	Records     records.Options
	Labels      []string // Those that a correction may give, beside the table's.
	LabelColumn string
	Known       []string // Only to tell which label column is meant. Correct applies them.
	OnlyReads   bool     // Nothing is to be corrected, audited or written, so LabelColumn may be any column of any table.
	OnlyRows    bool     // The rows are only to be listed, so the table need not have labels.
	HideLabels  bool     // For an audit.
}

// A Table is the rows of saved tables that a call picks. It does not change: Correct returns another.
type Table struct {
	Notes []string

	sheet       *Sheet
	labels      *label.Set // Those of the options, and of the rows that were picked.
	corrections map[records.Record]correction
}

// Open returns the table that some files make, or every reason that they make none.
func Open(files []textfile.File, o Options) (*Table, fault.List) {
	o.Records.KeepBlank = true
	o.Records.Limit = maxRows
	parsed, problems := records.Parse(files, o.Records)
	if problems != nil {
		return nil, problems
	}
	in := Inspect(parsed)
	why := in.whyNotSaved(!o.OnlyRows)
	isAnyTable := o.OnlyReads && o.LabelColumn != "" && slices.ContainsFunc(files, hasText)
	if why != "" && !isAnyTable {
		problems.Add("input_text is required, since %s; of any other table, label_column can only count and list", why)
		return nil, problems
	}
	sheet, problems := in.Collect(Purpose{
		UsesOwnColumns: true,
		LabelColumn:    o.LabelColumn,
		Labels:         o.Labels,
		Known:          o.Known,
		AnyColumn:      o.OnlyReads,
		HideLabels:     o.HideLabels,
	})
	if problems != nil {
		return nil, problems
	}

	t := &Table{sheet: sheet, labels: label.NewSet(o.Labels...)}
	if in.whyNotSaved(false) != "" { // Then its header may have been guessed.
		t.Notes = sheet.Set.Notes
	}
	for _, r := range sheet.Set.Records {
		t.labels.Add(sheet.Read(r).Label)
		if len(t.labels.Names()) > maxLabels {
			problems.Add("files: the table has over %d different labels, which is the limit: give where", maxLabels)
			return nil, problems
		}
	}
	if name := t.labelColumn(); name != "" && o.LabelColumn == "" {
		const text = "The table has several label columns, and this is about %s. Give label_column for another."
		t.Notes = append(t.Notes, fmt.Sprintf(text, name))
	}
	return t, nil
}

func hasText(f textfile.File) bool { return f.Text != "" }

// labelColumn returns the name of the column with the labels, if another could be meant.
func (t *Table) labelColumn() string {
	for i, own := range t.sheet.in.own {
		if len(own.labels) > 1 {
			return t.sheet.Set.Sources[i].Table.Columns[t.sheet.chosen[i].label]
		}
	}
	return ""
}

// row returns a record with its label, once that has been corrected.
func (t *Table) row(r records.Record) Row {
	if c, found := t.corrections[r]; found {
		return Row{Record: r, Label: c.label, Confidence: Decided}
	}
	row := t.sheet.Read(r)
	row.Label = t.labels.Find(row.Label)
	return row
}

// labelled yields the picked rows that have a label.
func (t *Table) labelled(yield func(Row) bool) {
	for _, r := range t.sheet.Set.Records {
		if row := t.row(r); row.Label != "" && !yield(row) {
			return
		}
	}
}

// Name returns the name of the first file, without its folder.
func (t *Table) Name() string { return path.Base(t.sheet.Set.Sources[0].Path) }

// Memory returns about how many bytes the table holds, beside those of its files.
func (t *Table) Memory() int { return 32*len(t.sheet.Set.Records) + 64*len(t.corrections) }

// Write returns a function that writes the whole table, with its corrections, as a file called saveTo. If that is "",
// the table is for the caller to read, and has only the columns that are shown. See Writer.Write for restore.
func (t *Table) Write(saveTo string) (write func(out io.Writer, restore bool), problems fault.List) {
	onlyShown := saveTo == "" && t.sheet.Set.Columns() != nil
	w, problems := t.sheet.NewWriter(Layout{HasLabels: true, SaveTo: saveTo, OnlyShown: onlyShown})
	return func(out io.Writer, restore bool) { w.Write(out, t.corrected, restore) }, problems
}

// WriteSome writes a few rows of each label, to check the counts by.
func (t *Table) WriteSome(w io.Writer, labels []string) {
	WriteSome(w, t.sheet.Set, t.labelled, labels, t.sheet.Place)
}

// Sample returns n of the picked rows, each as likely as any other, or all of them if n is 0.
func (t *Table) Sample(n int) []records.Record {
	return records.Draw(slices.Values(t.sheet.Set.Records), n, 0)
}

// WriteTexts writes a line for each of some rows, with what may be shown of it.
func (t *Table) WriteTexts(w io.Writer, rows []records.Record) {
	for _, r := range rows {
		fmt.Fprintf(w, "%s:%s\n", t.sheet.Place(r), strings.Join(strings.Fields(t.sheet.Set.Shown(r)), " "))
	}
}

// WriteLabels writes a line for each of some rows, with its label.
func (t *Table) WriteLabels(w io.Writer, rows []records.Record) {
	for _, r := range rows {
		fmt.Fprintf(w, "%s:%s\n", t.sheet.Place(r), t.row(r).Label)
	}
}
