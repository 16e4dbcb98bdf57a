package mapper

// From a map's verdicts to its result.

import (
	"context"
	"io"
	"slices"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// A Result is how a map went. Its Outcome has no Text: that may be large, and so is written on demand.
type Result struct {
	work.Outcome
	table.Summary
	Files, Pieces int
	Changed       []string // For a patch, what it does to each file.
	Root          string   // For a patch, the folder to apply it in.

	Reference table.Reference
	Content   Content
}

// A Content is the text of a result, for the caller to read or to be saved.
type Content struct {
	// With restore, Write puts the user's credentials back in place of their marks, in a table or a rewrite.
	Write   func(w io.Writer, restore bool)
	Outputs []textfile.Output // What save_to saves. A patch that changes nothing has none.

	IsTable bool // It can be saved with gaps, as those show.
	IsPatch bool // It can be saved with gaps, as those stay as they are.
	IsLong  bool // It may be as long as the input.
}

// OneFile returns the content that is saved at path just as it is written.
func OneFile(path string, write func(w io.Writer, restore bool)) Content {
	output := textfile.Output{Path: path, Write: func(w io.Writer) { write(w, true) }}
	return Content{Write: write, Outputs: []textfile.Output{output}}
}

// listUnsure lists the first limit of some doubts, and notes if there are more.
func (r *Result) listUnsure(doubts, limit int, entry func(i int) string) {
	var report table.Report
	report.ListUnsure(doubts, limit, entry)
	r.Unsure = report.Unsure
	r.Notes = append(r.Notes, report.Notes...)
}

// Paths returns the files that the map will save to.
func (m *Map) Paths() (all []string) {
	if m.spec.savesFolder() {
		for _, source := range m.set.Sources {
			all = append(all, m.spec.SaveTo+source.Path)
		}
	} else if m.spec.SaveTo != "" {
		all = []string{m.spec.SaveTo}
	}
	return all
}

// finish completes the result of a run.
func (r *run) finish(ctx context.Context) {
	m := r.m
	result := r.result
	sameFile := func(a, b records.Source) bool { return a.Name == b.Name }
	result.Files = len(slices.CompactFunc(slices.Clone(m.set.Sources), sameFile))
	if m.reused > 0 {
		result.Note("Reused from an earlier call, and not paid for again: %d results.", m.reused)
	}
	m.kind.review(r)
	r.noteSample()
	result.Content = m.kind.content(ctx, r)

	// A second pass makes up for logprobs, and has its own note.
	result.Dropped = slices.DeleteFunc(result.Dropped, func(name string) bool { return name == work.LogprobsField.Name })
	for _, warning := range result.Warnings() {
		result.Note("%s", warning)
	}
	if result.Whole() && len(m.set.Records) == 0 {
		result.Note("The files have no records to judge, so the worker was not asked.")
	}
}

// errNoResult explains a map in which no request failed, and yet no record got a verdict.
func (r *run) errNoResult() *fault.Error {
	switch {
	case r.unreadable > 0:
		return r.errUnreadable()
	case r.filtered > 0:
		return fault.New(fault.Filtered, "The provider's content filter refused every record.")
	}
	return fault.New(fault.ContextFull, "Every record is too long for one prompt, or for the worker.")
}

// ranges names some records. Those with no other record between them make one range.
func ranges(set *records.Set, ids records.Piece) (named []string) {
	all := set.Records
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 && set.Adjacent(all[ids[n-1]], all[ids[n]]) {
			n++
		}
		named = append(named, set.Range(all[ids[0]], all[ids[n-1]]))
		ids = ids[n:]
	}
	return named
}

// noteSample says what the whole would cost, before anyone pays for it.
func (r *run) noteSample() {
	total := r.m.set.Total
	drawn := min(r.m.spec.Records.Sample, total)
	if drawn == 0 {
		return
	}
	r.result.Note("This is a sample of %d of the %d records.", drawn, total)
	spent := r.runner.Spent()
	if r.m.reused > 0 {
		spent += r.journal.earlierTokens
	}
	isKnown := r.m.reused == 0 || r.journal.earlierTokens > 0 // Release 2.0.0 kept no tokens in its journals.
	if isKnown && r.result.Err == nil {
		r.result.Note("All of them would take about %.0f tokens.", float64(spent)*float64(total)/float64(drawn))
	}
}
