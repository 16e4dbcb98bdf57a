package table

import (
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// Deciding which columns a call works on and which it shows, and reading a row through them.

// The meanings of a confidence.
const (
	NoConfidence = -1
	Sure         = 80  // A label under it is doubtful.
	Decided      = 100 // The label is the user's or the caller's. A worker's has 99 at most.
)

// A Row is a record, and what was made of it.
type Row struct {
	records.Record
	Label      string // Or "" for none.
	Confidence int
	Fields     []string // Or nil for none.
}

// Doubtful reports whether the row's label needs checking.
func (r Row) Doubtful() bool {
	return r.Label != "" && r.Confidence != NoConfidence && r.Confidence < Sure
}

// A Purpose says what a call wants of the tables among its files.
type Purpose struct {
	// UsesOwnColumns is set if the call works on the columns that earlier maps have added. Otherwise it adds new ones.
	UsesOwnColumns bool

	// These tell which label column is meant, if a table has several.
	LabelColumn string
	Labels      []string
	Known       []string

	HideLabels  bool   // Even if they were asked for, as they would sway whoever judges a row.
	UsersColumn string // If not "", the column in which the user has labelled some rows. It is hidden.
}

// chosenColumns are the columns of one source that a call works on. Each may be none.
type chosenColumns struct{ label, confidence, source int }

// A Sheet is the records of a call, with the columns that it works on.
type Sheet struct {
	Set *records.Set

	in      *Input
	purpose Purpose
	chosen  []chosenColumns // By source.
	sources func() sourceIndex
}

// Collect takes the records of the files, for a purpose.
func (in *Input) Collect(p Purpose) (*Sheet, fault.List) {
	s := &Sheet{in: in, purpose: p}
	var hidden [][]int
	for i := range in.own {
		chosen, problems := in.choose(i, p)
		if problems != nil {
			return nil, problems
		}
		s.chosen = append(s.chosen, chosen)
		hidden = append(hidden, in.hiddenColumns(i, chosen, p))
	}
	s.sources = sync.OnceValue(s.indexSources)
	var problems fault.List
	s.Set, problems = in.files.Collect(hidden)
	return s, problems
}

// choose returns the columns of source i that a call works on. Of several label columns, that is the one which
// the call names, or else the one that holds the most of its labels. If none does it is the last, but for corrections.
func (in *Input) choose(i int, p Purpose) (c chosenColumns, problems fault.List) {
	c = chosenColumns{label: none, confidence: none, source: none}
	source := in.files.Sources[i]
	own := in.own[i]
	if p.UsesOwnColumns {
		c.source = lastOf(own.sources)
	}
	if own.labels == nil || !p.UsesOwnColumns {
		if p.LabelColumn != "" && source.Text != "" {
			problems.Add("label_column is for examples, or for correcting, counting or picking from a saved table")
		}
		return c, problems
	}

	var names []string
	for _, column := range own.labels {
		names = append(names, source.Table.Columns[column])
		if p.LabelColumn != "" && records.Key(p.LabelColumn) == records.Key(source.Table.Columns[column]) {
			c.label = column
		}
	}
	if p.LabelColumn == "" {
		c.label = in.holdingMost(i, own.labels, p)
	}
	if c.label == none && (p.LabelColumn != "" || p.Known != nil) {
		problems.Add("label_column must say which labels of “%s” are meant: %s", source.Name, strings.Join(names, " or "))
		return c, problems
	}
	if c.label == none {
		c.label = lastOf(own.labels)
	}
	c.confidence = c.label + 1
	return c, nil
}

// holdingMost returns which of some columns of source i holds more of a call's labels than any other, or none.
func (in *Input) holdingMost(i int, columns []int, p Purpose) int {
	if len(columns) == 1 {
		return columns[0]
	}
	held := make([]int, len(columns))
	for n, column := range columns {
		var values, wanted label.Set
		for row := range in.files.Rows(i) {
			values.Add(in.files.Value(row, column))
		}
		for _, name := range p.Labels {
			wanted.Add(values.Find(name))
		}
		for _, entry := range p.Known {
			_, name := cutEntry(entry, &values)
			wanted.Add(name)
		}
		held[n] = len(wanted.Names())
	}
	best := slices.Index(held, slices.Max(held))
	if slices.Contains(held[best+1:], held[best]) {
		return none
	}
	return columns[best]
}

// hiddenColumns returns the columns of source i that a call must not show. It shows a map's own only if it names them.
func (in *Input) hiddenColumns(i int, c chosenColumns, p Purpose) (hidden []int) {
	if in.files.Columns() == nil {
		hidden = in.own[i].all()
	}
	if p.HideLabels && c.label != none {
		hidden = append(hidden, c.label, c.confidence)
	}
	if t := in.files.Sources[i].Table; t != nil && p.UsersColumn != "" {
		hidden = append(hidden, t.ColumnsNamed(p.UsersColumn)...)
	}
	return hidden
}

// Read returns a record with the label and the confidence that its table has for it, if any.
func (s *Sheet) Read(record records.Record) Row {
	row := Row{Record: record, Confidence: NoConfidence}
	c := s.chosen[record.Source]
	if c.label != none {
		row.Label = s.Set.Value(record, c.label)
	}
	if c.confidence != none {
		row.Confidence = parseConfidence(s.Set.Value(record, c.confidence))
	}
	return row
}
