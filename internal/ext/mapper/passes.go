package mapper

// Which records each pass of a map asks about, and what their new verdicts mean.
//
// Every map has a first pass. Labels may get two more, to find and settle the
// doubtful ones. What a pass has to do follows from the verdicts so far, so a
// map that was interrupted in any pass carries on where it stopped.

import (
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"thinking-agent-mcp/internal/ext/records"
)

type pass uint8

const (
	firstPass  pass = iota
	secondPass      // For labels without a probability: again, with other neighbours.
	secondLook      // For doubtful labels: again, each record alone.
)

var passNames = [...]string{firstPass: "pieces", secondPass: "pieces of the second pass", secondLook: "second looks"}

const (
	surePercent = 80 // A label under it is doubtful.

	// What stands in for a probability, after two passes.
	agreed    = 0.9
	disagreed = 0.5
)

func (v verdict) percent() int { return int(math.Round(100 * float64(v.probability))) }

func (v verdict) doubtful() bool { return v.probability != unknown && v.percent() < surePercent }

// passes yields the passes, each once the one before it has ended without an error.
func (j *judge) passes() iter.Seq[pass] {
	return func(yield func(pass) bool) {
		if !yield(firstPass) || j.spec.Labels == nil || j.spec.Review == 0 || !yield(secondPass) {
			return
		}
		for _, id := range j.pending(secondPass) { // A label that the worker could not give twice is doubtful.
			j.verdicts[id].probability = disagreed
		}
		yield(secondLook)
	}
}

// pending returns the records that a pass has to ask about, in the order in which to ask.
func (j *judge) pending(p pass) (ids records.Piece) {
	for i, v := range j.verdicts {
		id := int32(i)
		decided := j.correcting || j.known[id] > 0 && (j.spec.Fields == nil || p != firstPass)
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

// findDuplicates sets original, so that records of a file that look the same to the worker are paid for once.
func (j *judge) findDuplicates() {
	j.original = make([]int32, len(j.set.Records))
	seed := maphash.MakeSeed()
	var firstByHash map[uint64]int32
	for i, r := range j.set.Records {
		id := int32(i)
		if i == 0 || j.set.Name(r) != j.set.Name(j.set.Records[i-1]) {
			firstByHash = map[uint64]int32{}
		}
		j.original[id] = id
		if j.correcting || j.known[id] > 0 {
			continue
		}
		text := j.set.Shown(r)
		hash := maphash.String(seed, text)
		if first, seen := firstByHash[hash]; seen && j.set.Shown(j.set.Records[first]) == text {
			j.original[id] = first
		} else {
			firstByHash[hash] = id
		}
	}
}

// sortVerdicts ends the passes. It gives duplicates and known records their verdicts, and keeps only those.
func (j *judge) sortVerdicts() (missed records.Piece) {
	for id, original := range j.original {
		j.verdicts[id] = j.verdicts[original]
		j.verdicts[id].first = int32(id)
	}
	for id, label := range j.known {
		v := &j.verdicts[id]
		if v.count > 0 || j.spec.Fields == nil || j.correcting {
			*v = verdict{first: id, count: 1, probability: 1, label: label, text: v.text}
		}
	}
	for id, v := range j.verdicts {
		if v.count == 0 {
			missed = append(missed, int32(id))
		}
	}
	j.verdicts = slices.DeleteFunc(j.verdicts, func(v verdict) bool { return v.count == 0 })
	return missed
}
