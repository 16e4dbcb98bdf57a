package mapper

// Which records each pass of a map asks about, and what their new verdicts mean.
//
// Every map has a first pass. Labels may get two more, to find and settle the
// doubtful ones. What a pass has to do follows from the verdicts so far, so a
// map that was interrupted in any pass carries on where it stopped.

import (
	"math"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
)

type pass uint8

const (
	firstPass  pass = iota
	secondPass      // For labels without a probability: again, with other neighbours.
	secondLook      // For doubtful labels: again, each record alone.
)

var passNames = [...]string{firstPass: "pieces", secondPass: "pieces of the second pass", secondLook: "second looks"}

// What stands in for a probability, after two passes or the examples' vote.
const (
	agreed    = 0.9
	disagreed = 0.5
)

// confidence returns the label's probability in percent. Only the caller's labels get 100.
func (v verdict) confidence() int {
	if v.probability == unknown {
		return table.NoConfidence
	}
	return min(int(math.Round(100*float64(v.probability))), table.Decided-1)
}

func (v verdict) doubtful() bool { return v.probability != unknown && v.confidence() < table.Sure }

func (j *judge) passes() []pass {
	if j.labels == nil || j.spec.Review == 0 {
		return []pass{firstPass}
	}
	return []pass{firstPass, secondPass, secondLook}
}

// endPass makes a label doubtful if the worker could not give it a second time.
func (j *judge) endPass(p pass) {
	if p != secondPass {
		return
	}
	for _, id := range j.pending(secondPass) {
		j.verdicts[id].probability = disagreed
	}
}

// pending returns the records that a pass has to ask about, in the order in which to ask.
func (j *judge) pending(p pass) (ids records.Piece) {
	for i, v := range j.verdicts {
		id := int32(i)
		decided := j.decided[id] != "" && (j.fields == nil || p != firstPass)
		switch {
		case decided || j.original[id] != id:
		case p == firstPass && v.count == 0,
			p == secondPass && v.count > 0 && v.probability == unknown,
			p == secondLook && v.count > 0 && v.doubtful() && !v.alone:
			ids = append(ids, id)
		}
	}
	if p == secondPass {
		return j.regroup(ids)
	}
	return ids
}

// regroup reorders records so that each gets other neighbours, and another place in its request.
func (j *judge) regroup(ids records.Piece) (reordered records.Piece) {
	packing := j.spec.packing(j.spec.PieceSize)
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && j.set.MayShare(ids[0], ids[n], packing) {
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
func (j *judge) merge(p piece, v verdict) verdict {
	earlier := j.verdicts[v.first]
	v.alone = len(p.ids) == 1
	switch {
	case j.examples != nil: // Their vote stands in for a second pass.
		if v.probability == unknown {
			v.probability = agreed
		}
		if j.examples.objection(v.first, j.labels[v.label-1]) != "" {
			v.probability = min(v.probability, disagreed)
		}
	case p.pass == secondPass:
		earlier.compared = true
		earlier.probability = disagreed
		if v.label == earlier.label {
			earlier.probability = agreed
		}
		return earlier
	case p.pass == secondLook && v.probability == unknown:
		v.probability = earlier.probability
		v.compared = earlier.compared
	}
	return v
}
