package table

// What a caller is told about labelled rows, whether a worker has just labelled them or a table has.

import (
	"fmt"
	"io"
	"iter"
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
