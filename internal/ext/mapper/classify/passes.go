package classify

// Which records each pass of a map asks about, and what their new verdicts mean.
//
// Labels may get two passes after the first, to find and settle the doubtful ones.

import (
	"math"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
)

// The passes, as mapper.Piece numbers them.
const (
	firstPass  = iota
	secondPass // For labels without a probability: again, with other neighbours.
	secondLook // For doubtful labels: again, each record alone.
)

// What stands in for a probability, after two passes or the examples' vote.
const (
	agreed    = 0.9
	disagreed = 0.5
)

// confidence returns the label's probability in percent. Only the caller's labels get 100.
func (v judgement) confidence() int {
	if v.probability == unknown {
		return table.NoConfidence
	}
	return min(int(math.Round(100*float64(v.probability))), table.Decided-1)
}

func (v judgement) doubtful() bool { return v.probability != unknown && v.confidence() < table.Sure }

// checks returns the passes after the first.
func (j *judge) checks() []mapper.Pass {
	if j.labels == nil || j.spec.Review == 0 {
		return nil
	}
	unconfirmed := func() records.Piece {
		return j.regroup(j.find(func(v judgement) bool { return v.isGiven && v.probability == unknown }, false))
	}
	doubtUnconfirmed := func() { // The worker could not give those labels a second time.
		for _, id := range unconfirmed() {
			j.verdicts[id].probability = disagreed
		}
	}
	doubtful := func() records.Piece {
		return j.find(func(v judgement) bool { return v.isGiven && v.doubtful() && !v.alone }, false)
	}
	return []mapper.Pass{
		{Unit: "pieces of the second pass", Pending: unconfirmed, End: doubtUnconfirmed},
		{Unit: "second looks", Pending: doubtful, Alone: true},
	}
}

// Pending returns the records that have no verdict. One whose label is decided may still need its fields.
func (j *judge) Pending() records.Piece {
	return j.find(func(v judgement) bool { return !v.isGiven }, j.fields != nil)
}

// find returns the records whose verdicts pass a test. Of equal ones it takes the first.
func (j *judge) find(test func(judgement) bool, withDecided bool) (ids records.Piece) {
	for id := range int32(len(j.verdicts)) {
		if j.original[id] == id && test(j.verdicts[id]) && (withDecided || j.decided[id] == "") {
			ids = append(ids, id)
		}
	}
	return ids
}

// regroup reorders records so that each gets other neighbours, and another place in its request.
func (j *judge) regroup(ids records.Piece) (reordered records.Piece) {
	packing := j.packing()
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && packing.MayShare(j.set.Records[ids[0]], j.set.Records[ids[n]]) {
			n++
		}
		// The first pass took rows of this grid, and the second takes its columns, backwards.
		stride := (n + packing.Records - 1) / packing.Records
		for column := range stride {
			for i := n - 1 - column; i >= 0; i -= stride {
				reordered = append(reordered, ids[i])
			}
		}
		ids = ids[n:]
	}
	return reordered
}

// merge returns a new verdict, as it stands beside what earlier passes found.
func (j *judge) merge(p mapper.Piece, id int32, v judgement) judgement {
	earlier := j.verdicts[id]
	v.alone = len(p.IDs) == 1
	switch {
	case j.examples != nil: // Their vote stands in for a second pass.
		if v.probability == unknown {
			v.probability = agreed
		}
		if j.examples.objection(j.set.Records[id], j.labels[v.label-1]) != "" {
			v.probability = min(v.probability, disagreed)
		}
	case p.Pass == secondPass:
		earlier.compared = true
		earlier.probability = disagreed
		if v.label == earlier.label {
			earlier.probability = agreed
		}
		return earlier
	case p.Pass == secondLook && v.probability == unknown:
		v.probability = earlier.probability
		v.compared = earlier.compared
	}
	return v
}
