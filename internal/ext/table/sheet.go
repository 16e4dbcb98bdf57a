package table

import (
	"cmp"
	"sync"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// Reading rows through the columns that a call works on.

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

	AnyColumn  bool // LabelColumn may be one of the user's, since it is only to be read.
	HideLabels bool // Even if they were asked for, as they would sway whoever judges a row.

	// UsersColumn is "", or the column in which the user has labelled some rows. It is hidden.
	UsersColumn string
	// OpenWords is nil, unless the call finishes that column. It has the words there that mark a row as open.
	OpenWords *label.Set
}

// chosenColumns are the columns of one source that a call works on. Each may be none.
type chosenColumns struct{ label, confidence, source, users int }

// A Sheet is the records of a call, with the columns that it works on.
type Sheet struct {
	Set *records.Set

	in      *Input
	purpose Purpose
	labels  *label.Set      // Those of the purpose.
	chosen  []chosenColumns // By source.
	sources func() sourceIndex
}

// Collect takes the records of the files, for a purpose.
func (in *Input) Collect(p Purpose) (*Sheet, fault.List) {
	s := &Sheet{in: in, purpose: p, labels: label.NewSet(p.Labels...)}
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

// Read returns a record with the label and the confidence that its table has for it, if any.
func (s *Sheet) Read(record records.Record) Row {
	row := Row{Record: record, Confidence: NoConfidence}
	c := s.chosen[record.Source]
	if c.label != none {
		row.Label = s.Set.Value(record, c.label)
	}
	if c.confidence != none {
		confidence := s.Set.Value(record, c.confidence)
		row.Confidence = parseConfidence(confidence)
		if confidence == missing && row.Label == missing {
			row.Label = ""
		}
	}
	return row
}

// IsFinishing reports whether the call finishes the user's column, so that the worker labels only its open rows.
func (s *Sheet) IsFinishing() bool { return s.purpose.OpenWords != nil }

// UsersLabel returns the label that the user has given a row, if the call finishes the user's column, or "".
func (s *Sheet) UsersLabel(record records.Record) string {
	column := s.chosen[record.Source].users
	if column == none {
		return ""
	}
	cell := s.Set.Value(record, column)
	if label.IsBlank(cell) || s.purpose.OpenWords.Has(cell) {
		return ""
	}
	return cmp.Or(s.labels.Find(cell), cell)
}

// Correction returns the label that has been decided for a row, if that is one of the call's, or "". With
// orAnother, a call that finishes the user's column takes any other too, as the caller may have brought in a new one.
func (s *Sheet) Correction(record records.Record, orAnother bool) string {
	row := s.Read(record)
	if row.Confidence != Decided {
		return ""
	}
	if orAnother && s.chosen[record.Source].users != none && !s.purpose.OpenWords.Has(row.Label) {
		return cmp.Or(s.labels.Find(row.Label), row.Label)
	}
	return s.labels.Find(row.Label)
}

// Overruled returns the rows that had a label, and now have another from the user: how many, and the first.
func (s *Sheet) Overruled() (count int, first Row) {
	for record := range s.Set.All {
		users := s.UsersLabel(record)
		before := s.Read(record).Label
		if users == "" || before == "" || label.Equal(before, users) {
			continue
		}
		if count == 0 {
			first = Row{Record: record, Label: users}
		}
		count++
	}
	return count, first
}
