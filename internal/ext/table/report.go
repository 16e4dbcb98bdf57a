package table

// What a caller is told about labelled rows, whether a worker has just labelled them or a table has.

import (
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/fault"
)

// A Report is a Summary, with what the notes of its call need.
type Report struct {
	report.Summary
	Reference report.Reference
	Notes     []string

	Labelled int   // The rows that were counted.
	Doubts   int   // The doubtful ones among them. Equal rows count once.
	Doubtful []Row // The first of those, the least sure first.
}

// MaxUnsure is the most entries that a caller may ask for in unsure.
const MaxUnsure = 200

// Count counts some rows that have one of the labels, and finds the doubtful ones.
func (s *Sheet) Count(rows iter.Seq[Row], labels []string) (r Report) {
	r.Reference.Columns = s.Set.Columns()
	r.Counts = map[string]int{}
	for _, name := range labels {
		r.Counts[name] = 0
	}
	var toCheck Row
	var byConfidence [Sure][]Row
	seed := maphash.MakeSeed()
	seen := map[uint64]bool{} // There may be millions, so it has only their hashes.
	for row := range rows {
		r.Counts[row.Label]++
		r.Labelled++
		if row.Confidence != Decided {
			r.Reference.Guesses++
		}
		if r.Labelled == 1 {
			toCheck = row
		}
		if !row.Doubtful() {
			continue
		}
		hash := maphash.Comparable(seed, likeness{s.Set.Shown(row.Record), row.Label, row.Confidence})
		if some := &byConfidence[row.Confidence]; !seen[hash] && len(*some) < MaxUnsure {
			*some = append(*some, row)
		}
		seen[hash] = true
	}
	r.Doubts = len(seen)
	r.Doubtful = slices.Concat(byConfidence[:]...)
	if r.Doubts > 0 {
		toCheck = r.Doubtful[0]
	}
	if r.Labelled > 0 {
		r.Reference.Place = s.Place(toCheck.Record)
	}
	return r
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
