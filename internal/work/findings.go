package work

// From what a map found to its result. The worker only judges; whatever can be
// counted or copied, the server counts and copies.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/files"
)

const examples = 3 // Lines shown for each label, to check it by.

// A finding is what became of a piece or, with labels, of one row.
type finding struct {
	file, offset int
	lines        files.Range
	text         string
	label        string
	missed       bool
}

func (p piece) finding(text string) finding {
	return finding{file: p.file, offset: p.Offset, lines: p.Lines(), text: text}
}

// open returns the rows of a piece that are still to be judged.
func (p piece) open() (rows []files.Row) {
	for row := range p.Rows() {
		if !row.Blank && !p.judged[row.Lines.First] {
			rows = append(rows, row)
		}
	}
	return rows
}

// without marks the rows of these findings as judged.
func (p piece) without(findings []finding) piece {
	judged := map[int]bool{}
	maps.Copy(judged, p.judged)
	for _, f := range findings {
		judged[f.lines.First] = true
	}
	p.judged = judged
	return p
}

func (r *mapping) miss(p piece) {
	if len(p.judged) == 0 {
		r.findings = append(r.findings, finding{file: p.file, offset: p.Offset, lines: p.Lines(), missed: true})
		return
	}
	for _, row := range p.open() {
		r.findings = append(r.findings, finding{file: p.file, offset: row.Offset, lines: row.Lines, missed: true})
	}
}

// gather sets the map's text, counts and missed lines. It also returns the answers, if it has such.
func (r *mapping) gather() (answers []string) {
	slices.SortStableFunc(r.findings, func(a, b finding) int { return cmp.Or(a.file-b.file, a.offset-b.offset) })
	r.gatherMissed()
	if r.Labels != nil {
		r.Counts = map[string]int{}
		for _, label := range r.form.labels {
			r.Counts[label] = 0
		}
	}
	var text strings.Builder
	shown, file := map[string]string{}, -1
	for _, f := range r.findings {
		name := r.Files[f.file].Name
		if f.label != "" {
			r.Counts[f.label]++
		}
		switch {
		case f.text == "":
		case r.Returns == "answers":
			answers = append(answers, fmt.Sprintf("## %s\n%s", f.lines.Of(name), strings.TrimSpace(f.text)))
		case r.Returns == "labels":
			fmt.Fprintf(&text, "%s:%d:%s\n", name, f.lines.First, f.label)
		case r.Returns == "counts":
			if r.Counts[f.label] <= examples {
				shown[f.label] += fmt.Sprintf("%s:%d:%s\n", name, f.lines.First, fault.Shorten(oneLine(f.text), 120))
			}
		case r.Returns == "text" && len(r.Files) > 1 && f.file != file:
			if file = f.file; text.Len() > 0 {
				text.WriteString("\n")
			}
			fmt.Fprintf(&text, "## %s\n%s", name, f.text)
		default:
			text.WriteString(f.text)
		}
	}
	for _, label := range r.form.labels {
		if shown[label] != "" {
			fmt.Fprintf(&text, "## %s\n%s", label, shown[label])
		}
	}
	r.Text = text.String() + strings.Join(answers, "\n\n")
	switch {
	case r.Fault != nil || r.Missed != nil:
	case r.Pieces == 0:
		r.Note("The files have no lines to judge, so the worker was not asked.")
	case r.Text == "":
		r.Note("The worker found nothing in any piece.")
	}
	return answers
}

// gatherMissed joins missed lines that have no result between them.
func (r *mapping) gatherMissed() {
	var runs []finding
	joinable := false
	for _, f := range r.findings {
		switch last := len(runs) - 1; {
		case !f.missed:
			joinable = false
		case last >= 0 && runs[last].file == f.file && (joinable || runs[last].lines.Last >= f.lines.First):
			runs[last].lines.Last, joinable = f.lines.Last, true
		default:
			runs, joinable = append(runs, f), true
		}
	}
	for _, run := range runs {
		r.Missed = append(r.Missed, run.lines.Of(r.Files[run.file].Name))
	}
}
