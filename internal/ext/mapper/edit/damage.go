package edit

// Deciding which pieces of a rewrite are damaged.

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// compare reports what the new text of a piece has lost.
func (rw *rewrite) compare(v mapper.Verdict) check.Report {
	all := rw.Set.Records
	format := rw.formats[all[v.First].Source]
	next := int(v.First + v.Count)
	endsInsideLine := next < len(all) && all[next].Boundary == records.InsideLine
	if all[v.First].Boundary == records.InsideLine || endsInsideLine { // It may start or end inside a string or a cell.
		format.Syntax = check.Prose
	}
	return check.Compare(rw.oldText(v), v.Text, format)
}

// restoreRejected puts back each rejected text that is better than what came of asking again, and returns those.
func (rw *rewrite) restoreRejected(rejected []mapper.Verdict) (restored []mapper.Verdict) {
	rw.Sort()
	replaced := map[int32]bool{}
	for _, first := range rejected {
		later := rw.Verdicts[rw.indexFrom(first.First):rw.indexFrom(first.First+first.Count)]
		harm := 0
		uncovered := first.Count
		for _, v := range later {
			if !v.Partial {
				harm += rw.compare(v).Harm
				uncovered -= v.Count
			}
		}
		// Some damage shows only in the whole, such as one sentence in place of three.
		isHidden := uncovered == 0 && harm == 0 && rw.compare(rw.join(later)).Faults != nil
		if uncovered > 0 || isHidden || rw.compare(first).Harm < harm {
			restored = append(restored, first)
			for _, v := range later {
				replaced[v.First] = true
			}
		}
	}
	rw.Verdicts = slices.DeleteFunc(rw.Verdicts, func(v mapper.Verdict) bool { return replaced[v.First] })
	rw.Verdicts = append(rw.Verdicts, restored...)
	return restored
}

// join returns one verdict in place of some that follow each other.
func (rw *rewrite) join(verdicts []mapper.Verdict) mapper.Verdict {
	whole := verdicts[0]
	for _, v := range verdicts[1:] {
		source, _, end := rw.extent(whole)
		_, start, _ := rw.extent(v)
		whole.Text += source.Text[end:start] + v.Text
		whole.Count += v.Count
	}
	return whole
}

// A damage is what is wrong with the new text of one file.
type damage struct {
	entries   []string // For unsure.
	pieces    []int32  // The first record of each piece that is to blame.
	unsavable bool     // It no longer parses, but would be saved as a file of its old kind.
}

// findDamage checks the pieces of source i, and then, if it is JSON or XML, the whole.
func (rw *rewrite) findDamage(i int) (d damage) {
	first, end, verdicts := rw.verdictsOf(i)
	covered := int32(0)
	for n, v := range verdicts {
		if v.Partial {
			continue
		}
		covered += v.Count
		found := rw.compare(v).Faults
		// In any language, a refusal reads the same whatever was asked.
		repeats := func(other mapper.Verdict) bool { return other.Text == v.Text && rw.oldText(other) != rw.oldText(v) }
		if found == nil && slices.ContainsFunc(verdicts[max(n-1, 0):min(n+2, len(verdicts))], repeats) {
			found = []string{"the same text as for the piece beside it, so it may be a refusal"}
		}
		if found != nil {
			d.entries = append(d.entries, rw.Place(v)+": "+strings.Join(fault.FirstN(found, 3), "; "))
			d.pieces = append(d.pieces, v.First)
		}
	}

	source := rw.Set.Sources[i]
	complete := covered > 0 && covered == end-first
	if !complete || !rw.formats[i].Parses(source.Text) {
		return d
	}
	var text strings.Builder
	rw.writeNewText(&text, i, false)
	found := check.Compare(source.Text, text.String(), rw.formats[i]).Faults
	if !rw.formats[i].Parses(text.String()) {
		found = []string{"it no longer parses as JSON or XML"}
		d.unsavable = rw.paths != nil || textfile.HasExt(rw.Spec.SaveTo, strings.ToLower(path.Ext(source.Name)))
	}
	if found != nil && d.pieces == nil { // No piece shows it alone, so any may be to blame.
		d.entries = []string{rw.Place(mapper.Verdict{First: first, Count: covered}) + ": " + found[0]}
		for _, v := range verdicts {
			d.pieces = append(d.pieces, v.First)
		}
	}
	return d
}

// Resume drops the verdicts from a journal that would fail this call, so that they are asked for again.
func (rw *rewrite) Resume(earlier iter.Seq[mapper.Verdict]) int {
	rw.editor.Resume(earlier)
	discard := map[int32]bool{}
	for i := range rw.Set.Sources {
		d := rw.findDamage(i)
		for _, first := range d.pieces {
			discard[first] = !rw.Spec.NewShape || d.unsavable
		}
	}
	rw.Verdicts = slices.DeleteFunc(rw.Verdicts, func(v mapper.Verdict) bool { return discard[v.First] })
	return len(rw.Verdicts)
}

// Finish names the pieces whose new text is doubtful, and fails a rewrite that is known to be wrong.
func (rw *rewrite) Finish(_ context.Context, e mapper.Ending) mapper.Result {
	restored := rw.restoreRejected(e.Rejected)
	r := rw.Result(e)
	r.Restored = restored // The same call with keep_shape false must find them.
	r.Content = rw.content()
	var damaged, unchanged []string
	var err *fault.Error
	for i := range rw.Set.Sources {
		damage := rw.findDamage(i)
		damaged = append(damaged, damage.entries...)
		if damage.unsavable && err == nil {
			err = fault.New(cause.BrokenFile, "The new text of %s no longer parses.", rw.Set.Sources[i].Name)
		}
	}
	for _, v := range rw.Verdicts {
		if !v.Partial && v.Text == rw.oldText(v) {
			unchanged = append(unchanged, rw.Place(v)+": unchanged")
		}
	}
	rw.listUnsure(&r, slices.Concat(damaged, unchanged))

	switch {
	case r.Err != nil:
	case damaged != nil && !rw.Spec.NewShape:
		r.Err = fault.New(cause.Damaged, "The new text is not shaped like the old at %s.",
			strings.Join(fault.FirstN(damaged, 1), ", "))
	case err != nil:
		r.Err = err
	case r.Unfinished():
		r.Err = fault.New(fault.TokensUsedUp, "The new text of a piece was cut.")
	}
	return r
}
