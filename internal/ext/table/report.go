package table

// What a caller is told about labelled rows, whether a worker has just labelled them or a table has.

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// A Summary has the members that a call adds to its result.
type Summary struct {
	Counts   map[string]int    `json:"counts,omitempty"`
	Estimate map[string][2]int `json:"estimate,omitempty"` // For each label, the 95% range of its true count.

	By    map[string]map[string]int `json:"by,omitempty"` // The counts for each value of a column.
	Audit *Audit                    `json:"audit,omitempty"`

	Unsure []string `json:"unsure,omitempty"` // What the caller should check, the most doubtful first.
}

// A Report is a Summary, with what the notes of its call need.
type Report struct {
	Summary
	Reference Reference
	Notes     []string
}

// ListUnsure lists the first limit of some doubts, and adds a note if there are more.
func (r *Report) ListUnsure(doubts, limit int, entry func(i int) string) {
	for i := range min(doubts, limit) {
		r.Unsure = append(r.Unsure, entry(i))
	}
	if doubts > limit {
		const text = "unsure has %d of %d in all. The argument review sets how many, up to 200."
		r.Notes = append(r.Notes, fmt.Sprintf(text, limit, doubts))
	}
}

// A Reference has what a later call needs to work on a table with labels.
type Reference struct {
	Columns     []string // The only ones to show, or nil.
	LabelColumn string   // If the table has several.
	Place       string   // Of the row that most needs checking.
	Guesses     int      // How many of the labels are the worker's.
}

// Doubt returns a row's entry in unsure. Unless reason is "", it says why the label is doubted.
func (s *Sheet) Doubt(row Row, reason string) string {
	text := fault.Excerpt(s.Set.Shown(row.Record), 160)
	if reason != "" {
		reason = " (" + reason + ")"
	}
	return fmt.Sprintf("%s: %s, %d%%%s: %s", s.Place(row.Record), row.Label, row.Confidence, reason, text)
}

// WriteSome writes a few rows of each label, to check the counts by.
func WriteSome(w io.Writer, set *records.Set, rows iter.Seq[Row], labels []string, place func(records.Record) string) {
	const perLabel = 3
	some := map[string][]string{}
	for row := range rows {
		if len(some[row.Label]) < perLabel {
			line := place(row.Record) + ":" + fault.Excerpt(set.Shown(row.Record), 120)
			some[row.Label] = append(some[row.Label], line)
		}
	}
	for _, label := range labels {
		if some[label] != nil {
			fmt.Fprintf(w, "## %s\n%s\n", label, strings.Join(some[label], "\n"))
		}
	}
}
