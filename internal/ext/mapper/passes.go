package mapper

// Which records each pass of a map asks about, and what their new verdicts mean.
//
// Every map has a first pass. Labels may get two more, to find and settle the
// doubtful ones. What a pass has to do follows from the verdicts so far, so a
// map that was interrupted in any pass carries on where it stopped.

import (
	"hash/maphash"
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

// passes returns the passes that this map has.
func (m *Map) passes() []pass {
	if m.spec.Labels == nil || m.spec.Review == 0 {
		return []pass{firstPass}
	}
	return []pass{firstPass, secondPass, secondLook}
}

// pending returns the records that a pass has to ask about, in the order in which to ask.
func (m *Map) pending(p pass) (ids records.Piece) {
	if !m.kind.perRecord {
		return m.withoutVerdict()
	}
	for i, v := range m.verdicts {
		id := int32(i)
		decided := m.correcting || m.known[id] > 0 && (m.spec.Fields == nil || p != firstPass)
		switch {
		case decided || m.original[id] != id:
		case p == firstPass && v.count == 0,
			p == secondPass && v.count > 0 && v.probability == unknown,
			p == secondLook && v.count > 0 && v.doubtful() && !v.alone:
			ids = append(ids, id)
		}
	}
	if p == secondPass {
		return m.regroup(ids)
	}
	return ids
}

// withoutVerdict returns the records that no whole verdict covers. The verdicts must be in order.
func (m *Map) withoutVerdict() (ids records.Piece) {
	if len(m.verdicts) == 0 {
		ids = make(records.Piece, 0, len(m.set.Records))
	}
	next := int32(0)
	addUpTo := func(end int32) {
		for ; next < end; next++ {
			ids = append(ids, next)
		}
	}
	for _, v := range m.verdicts {
		if !v.partial {
			addUpTo(v.first)
			next = v.first + v.count
		}
	}
	addUpTo(int32(len(m.set.Records)))
	return ids
}

// regroup reorders records so that each gets other neighbours, and another place in its request.
func (m *Map) regroup(ids records.Piece) (reordered records.Piece) {
	packing := m.packing(m.spec.PieceSize)
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && m.set.MayShare(ids[0], ids[n], packing) {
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
func (m *Map) merge(p piece, v verdict) verdict {
	if !m.kind.perRecord {
		return v
	}
	earlier := m.verdicts[v.first]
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

// store keeps a verdict for the result.
func (m *Map) store(v verdict) {
	if m.kind.perRecord {
		m.verdicts[v.first] = v
	} else {
		m.verdicts = append(m.verdicts, v)
	}
}

// findDuplicates sets original, so that records of a file that look the same to the worker are paid for once.
func (m *Map) findDuplicates() {
	m.original = make([]int32, len(m.set.Records))
	seed := maphash.MakeSeed()
	var firstByHash map[uint64]int32
	for i, r := range m.set.Records {
		id := int32(i)
		if i == 0 || m.set.Name(r) != m.set.Name(m.set.Records[i-1]) {
			firstByHash = map[uint64]int32{}
		}
		m.original[id] = id
		if m.correcting || m.known[id] > 0 {
			continue
		}
		text := m.set.Shown(r)
		hash := maphash.String(seed, text)
		if first, seen := firstByHash[hash]; seen && m.set.Shown(m.set.Records[first]) == text {
			m.original[id] = first
		} else {
			firstByHash[hash] = id
		}
	}
}

// sortVerdicts ends the passes. It gives duplicates and known records their verdicts, and puts all in order.
func (m *Map) sortVerdicts() {
	for id, original := range m.original {
		m.verdicts[id] = m.verdicts[original]
		m.verdicts[id].first = int32(id)
	}
	for id, label := range m.known {
		v := &m.verdicts[id]
		if v.count > 0 || m.spec.Fields == nil || m.correcting {
			*v = verdict{first: id, count: 1, probability: 1, label: label, text: v.text}
		}
	}
	m.verdicts = slices.DeleteFunc(m.verdicts, func(v verdict) bool { return v.count == 0 })
	slices.SortFunc(m.verdicts, func(a, b verdict) int { return int(a.first - b.first) })
}
