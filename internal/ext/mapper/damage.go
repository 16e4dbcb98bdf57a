package mapper

// Deciding which pieces of a rewrite are damaged.

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/outline"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// compare reports what the new text of a piece has lost.
func (rw *rewrite) compare(v verdict) outline.Report {
	all := rw.set.Records
	format := rw.formats[all[v.first].Source]
	next := int(v.first + v.count)
	endsInsideLine := next < len(all) && all[next].Boundary == records.InsideLine
	if all[v.first].Boundary == records.InsideLine || endsInsideLine { // It may start or end inside a string or a cell.
		format.Syntax = outline.Prose
	}
	return outline.Compare(rw.oldText(v), v.text, format)
}

// restoreRejected puts back each rejected text that is better than what came of asking again, and returns those.
func (rw *rewrite) restoreRejected() (restored []verdict) {
	rw.sort()
	replaced := map[int32]bool{}
	for _, first := range rw.rejected {
		later := rw.verdicts[rw.indexFrom(first.first):rw.indexFrom(first.first+first.count)]
		harm := 0
		uncovered := first.count
		for _, v := range later {
			if !v.partial {
				harm += rw.compare(v).Harm
				uncovered -= v.count
			}
		}
		// Some damage shows only in the whole, such as one sentence in place of three.
		isHidden := uncovered == 0 && harm == 0 && rw.compare(rw.join(later)).Faults != nil
		if uncovered > 0 || isHidden || rw.compare(first).Harm < harm {
			restored = append(restored, first)
			for _, v := range later {
				replaced[v.first] = true
			}
		}
	}
	rw.verdicts = slices.DeleteFunc(rw.verdicts, func(v verdict) bool { return replaced[v.first] })
	rw.verdicts = append(rw.verdicts, restored...)
	return restored
}

// join returns one verdict in place of some that follow each other.
func (rw *rewrite) join(verdicts []verdict) verdict {
	whole := verdicts[0]
	for _, v := range verdicts[1:] {
		source, _, end := rw.extent(whole)
		_, start, _ := rw.extent(v)
		whole.text += source.Text[end:start] + v.text
		whole.count += v.count
	}
	return whole
}

// A damage is what is wrong with the new text of one file.
type damage struct {
	entries   []string // For unsure.
	pieces    []int32  // The first record of each piece that is to blame.
	unsavable bool     // It is not JSON, but would be saved as .json.
}

// findDamage checks the pieces of source i, and then, if it is JSON, the whole.
func (rw *rewrite) findDamage(i int) (d damage) {
	first, end, verdicts := rw.verdictsOf(i)
	covered := int32(0)
	for n, v := range verdicts {
		if v.partial {
			continue
		}
		covered += v.count
		found := rw.compare(v).Faults
		// In any language, a refusal reads the same whatever was asked.
		repeats := func(other verdict) bool { return other.text == v.text && rw.oldText(other) != rw.oldText(v) }
		if found == nil && slices.ContainsFunc(verdicts[max(n-1, 0):min(n+2, len(verdicts))], repeats) {
			found = []string{"the same text as for the piece beside it, so it may be a refusal"}
		}
		if found != nil {
			d.entries = append(d.entries, v.lines(rw.set)+": "+strings.Join(fault.FirstN(found, 3), "; "))
			d.pieces = append(d.pieces, v.first)
		}
	}

	source := rw.set.Sources[i]
	complete := covered > 0 && covered == end-first
	if !complete || !textfile.HasExt(source.Name, ".json") || !json.Valid([]byte(source.Text)) {
		return d
	}
	var text strings.Builder
	rw.writeNewText(&text, i, false)
	found := outline.Compare(source.Text, text.String(), rw.formats[i]).Faults
	if !json.Valid([]byte(text.String())) {
		found = []string{"it no longer parses as JSON"}
		d.unsavable = rw.spec.savesFolder() || textfile.HasExt(rw.spec.SaveTo, ".json")
	}
	if found != nil && d.pieces == nil { // No piece shows it alone, so any may be to blame.
		d.entries = []string{verdict{first: first, count: covered}.lines(rw.set) + ": " + found[0]}
		for _, v := range verdicts {
			d.pieces = append(d.pieces, v.first)
		}
	}
	return d
}

// resume drops the verdicts from a journal that would fail this call, so that they are asked for again.
func (rw *rewrite) resume(earlier iter.Seq[verdict]) int {
	rw.pieceVerdicts.resume(earlier)
	discard := map[int32]bool{}
	for i := range rw.set.Sources {
		d := rw.findDamage(i)
		for _, first := range d.pieces {
			discard[first] = !rw.spec.NewShape || d.unsavable
		}
	}
	rw.verdicts = slices.DeleteFunc(rw.verdicts, func(v verdict) bool { return discard[v.first] })
	return len(rw.verdicts)
}

// review names the pieces whose new text is doubtful, and fails a rewrite that is known to be wrong.
func (rw *rewrite) review(run *run) {
	if restored := rw.restoreRejected(); restored != nil { // The same call with keep_shape false must find them.
		run.journal.add(run.m, restored, run.runner.Spent())
	}
	rw.pieceVerdicts.review(run)
	r := run.result
	var damaged, unchanged []string
	var err *fault.Error
	for i := range rw.set.Sources {
		damage := rw.findDamage(i)
		damaged = append(damaged, damage.entries...)
		if damage.unsavable && err == nil {
			err = fault.New(cause.BrokenJSON, "The new text of %s is not JSON.", rw.set.Sources[i].Name)
		}
	}
	for _, v := range rw.verdicts {
		if !v.partial && v.text == rw.oldText(v) {
			unchanged = append(unchanged, v.lines(rw.set)+": unchanged")
		}
	}
	doubts := slices.Concat(damaged, unchanged)
	r.listUnsure(len(doubts), rw.spec.Review, func(i int) string { return doubts[i] })

	switch {
	case r.Err != nil:
	case damaged != nil && !rw.spec.NewShape:
		r.Err = fault.New(cause.Damaged, "The new text is not shaped like the old at %s.",
			strings.Join(fault.FirstN(damaged, 1), ", "))
	case err != nil:
		r.Err = err
	case r.Unfinished():
		r.Err = fault.New(fault.TokensUsedUp, "The new text of a piece was cut.")
	}
}
