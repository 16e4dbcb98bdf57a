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

// differences returns each way in which the new text of a piece is not shaped like the old.
func (rw *rewrite) differences(v verdict) []string {
	source, _, _ := rw.extent(v)
	next := int(v.first + v.count)
	splitsLine := rw.set.Records[v.first].Boundary == records.InsideLine ||
		next < len(rw.set.Records) && rw.set.Records[next].Boundary == records.InsideLine
	syntax := outline.Prose
	switch {
	case splitsLine: // It may start or end inside a string or a cell.
	case textfile.HasExt(source.Name, ".json"):
		syntax = outline.JSON
	case source.Table != nil:
		syntax = outline.CSV
	}
	return outline.Differences(rw.oldText(v), v.text, syntax)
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
		found := rw.differences(v)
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
	rw.writeNewText(&text, i)
	found := outline.Differences(source.Text, text.String(), outline.JSON)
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
func (rw *rewrite) review(r *Result) {
	rw.pieceVerdicts.review(r)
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
	r.Note("%s", r.ListUnsure(len(doubts), rw.spec.Review, func(i int) string { return doubts[i] }))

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
