package mapper

import (
	"io"
	"iter"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// judge is the kind that gives each record a label, some fields, or both.
type judge struct {
	spec Spec
	set  *records.Set

	verdicts   []verdict        // By the record's id, until the review.
	labelIndex map[string]uint8 // By the normalized label.
	known      map[int32]uint8  // The caller's own labels, by record.
	original   []int32          // For each record, the first that is equal to it.
	correcting bool             // The labels come from a table that a map made, and nothing is sent.
}

func newJudge(spec Spec) *judge {
	j := &judge{spec: spec, labelIndex: map[string]uint8{}}
	for i, label := range spec.Labels {
		j.labelIndex[normalize(label)] = uint8(i + 1)
	}
	return j
}

// prepare finds the records that need not be asked about.
func (j *judge) prepare() (problems fault.List) {
	if j.spec.isTable() {
		problems = j.checkHeaders()
	}
	j.verdicts = make([]verdict, len(j.set.Records))
	problems = append(problems, j.loadKnown()...)
	j.findDuplicates()
	return problems
}

func (j *judge) resume(earlier iter.Seq[verdict]) (kept int) {
	for v := range earlier {
		j.store(v)
		kept++
	}
	return kept
}

func (j *judge) store(v verdict) { j.verdicts[v.first] = v }

func (j *judge) write(w io.Writer) {
	switch j.spec.Returns {
	case "counts":
		j.writeExamples(w)
	case "labels":
		j.writeLabels(w)
	case "fields":
		j.writeFields(w)
	case "table":
		j.writeTable(w)
	}
}

// duplicates returns how many records are equal to an earlier one.
func (j *judge) duplicates() (n int) {
	for id, original := range j.original {
		if original != int32(id) {
			n++
		}
	}
	return n
}
