package maps

// From what a map found to its result.

import (
	"context"
	"io"
	"slices"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/work"
)

// A Result is how a map went. Its Outcome has no Text: that may be large, and so is written on demand.
type Result struct {
	work.Outcome
	Files, Pieces int
	Counts        map[string]int
	Estimate      map[string][2]int // For each label, the 95% range of its count in the whole.
	Missed        []string          // As paths that the argument files takes.
	Unsure        []string          // What the caller should check, the most doubtful first.

	Content   func(io.Writer)
	Documents []Document // One for each of the map's Paths.
}

// A Document is a file to be saved.
type Document struct {
	Path  string
	Write func(io.Writer)
}

// Paths are those that the map will save to.
func (m *Map) Paths() (all []string) {
	if m.fillsFolder() {
		for _, source := range m.set.Sources {
			all = append(all, m.SaveTo+source.Path)
		}
	} else if m.SaveTo != "" {
		all = []string{m.SaveTo}
	}
	return all
}

// gather makes the result, of a run that had so many records to ask about.
func (r *run) gather(ctx context.Context, asked int) {
	r.settleDrafts()
	findings := r.findings
	r.Missed = r.missed()
	sameFile := func(a, b records.Source) bool { return a.Name == b.Name }
	r.Files = len(slices.CompactFunc(slices.Clone(r.set.Sources), sameFile))
	r.form.assess(&r.Result, findings)
	r.noteSample(asked)

	r.Content = func(w io.Writer) { r.form.write(w, findings) }
	save := r.Content
	if r.Combine != "" && r.Fault == nil && r.sections(findings) != nil {
		if combined, ok := r.combine(ctx, r.sections(findings)); ok {
			r.Content = func(w io.Writer) { io.WriteString(w, combined) }
			save = func(w io.Writer) { io.WriteString(w, fence.Strip(combined)) }
		}
	}
	for i, path := range r.Paths() {
		if r.fillsFolder() {
			save = func(w io.Writer) { r.writeSource(w, i, findings) }
		}
		r.Documents = append(r.Documents, Document{path, save})
	}

	r.NoteTheProvider()
	hasGaps := r.Missed != nil && r.name != "table" // A table shows its own.
	found := r.perRecord || slices.ContainsFunc(findings, func(f finding) bool { return f.text != "" })
	switch {
	case r.Fault != nil:
	case r.SaveTo != "" && (hasGaps || r.Unfinished()):
		r.Fault = fault.New(fault.NotWhole, "Nothing was saved, because the answer is not whole.")
	case len(r.set.Records) == 0:
		r.Note("The files have no lines to judge, so the worker was not asked.")
	case !found && r.Missed == nil:
		r.Note("The worker found nothing in any piece.")
	}
}

// settleDrafts puts the findings in order. A damaged text stays where its second try was worse, or not whole.
func (r *run) settleDrafts() {
	byFirst := func(a, b finding) int { return int(a.first - b.first) }
	slices.SortFunc(r.findings, byFirst)
	var winners []finding
	for _, draft := range r.drafts {
		from, _ := slices.BinarySearchFunc(r.findings, draft, byFirst)
		to, _ := slices.BinarySearchFunc(r.findings, finding{first: draft.first + draft.count}, byFirst)
		second := r.findings[from:to]
		var covered int32
		harm := 0
		for _, f := range second {
			if !f.broken {
				covered += f.count
				harm += r.harm(f)
			}
		}
		if covered == draft.count && harm <= r.harm(draft) {
			continue
		}
		winners = append(winners, draft)
		for i := range second {
			second[i].count = 0
		}
	}
	r.findings = slices.DeleteFunc(r.findings, func(f finding) bool { return f.count == 0 })
	r.findings = append(r.findings, winners...)
	slices.SortFunc(r.findings, byFirst)
}

// missed returns the records that have no finding. Those with no other between them make one range.
func (r *run) missed() (ranges []string) {
	all := r.set.Records
	ids := unread(r.all(), r.findings)
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 && r.set.Adjacent(all[ids[n-1]], all[ids[n]]) {
			n++
		}
		ranges = append(ranges, r.set.Range(all[ids[0]], all[ids[n-1]]))
		ids = ids[n:]
	}
	return ranges
}

// noteSample says what the whole would cost, before anyone pays for it.
func (r *run) noteSample(asked int) {
	drawn := min(r.Records.Sample, r.set.Total)
	if drawn == 0 {
		return
	}
	r.Note("This is a sample of %d of the %d records.", drawn, r.set.Total)
	if asked > 0 && r.Fault == nil {
		share := float64(asked) / float64(len(r.set.Records)) * float64(drawn) / float64(r.set.Total)
		r.Note("All of them would take about %.0f tokens.", float64(r.call.Chat.Spent())/share)
	}
}

// listUnsure lists the first of so many doubts, and says if there are more.
func (r *Result) listUnsure(doubts, most int, entry func(i int) string) {
	for i := range min(doubts, most) {
		r.Unsure = append(r.Unsure, entry(i))
	}
	if doubts > most {
		r.Note("unsure has %d of %d in all. The argument review sets how many, up to 200.", most, doubts)
	}
}
