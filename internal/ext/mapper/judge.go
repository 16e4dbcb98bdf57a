package mapper

// Labels and fields: which records need asking about, and what is known of each.

import (
	"cmp"
	"hash/maphash"
	"iter"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/fault"
)

// judge is the kind that gives each record a label, some fields, or both.
type judge struct {
	question
	spec   Spec
	input  *table.Input
	writer *table.Writer // If the map returns a table.

	// By the record's id.
	verdicts []verdict
	decided  []uint8 // The caller's own label, or 0.
	original []int32 // The first record that is equal to it. Only that one is asked about.
}

// newJudge collects the records of a set. The table of examples may be nil.
func newJudge(spec Spec, set *records.Set, labelled *exampleTable) (*judge, fault.List) {
	j := &judge{question: newQuestion(spec, set), spec: spec}
	j.input = table.Inspect(set, spec.revises(), spec.Records.Columns != nil)
	labelColumn := spec.LabelColumn
	if labelled != nil {
		labelled.hideLabels(set)
		labelColumn = ""
	}
	problems := j.input.ChooseLabels(labelColumn, spec.Labels, false)
	if problems != nil {
		return nil, problems
	}
	if spec.Labels != nil {
		j.input.HideLabels()
	}
	problems = set.Collect()
	if problems == nil && labelled != nil {
		j.examples, problems = labelled.examplesFor(&j.question)
	}
	if problems == nil && spec.isTable() {
		j.writer, problems = j.input.NewWriter(j.layout())
	}
	j.verdicts = make([]verdict, len(set.Records))
	j.decide()
	return j, problems
}

func (j *judge) layout() table.Layout {
	s := j.spec
	isSample := s.Records.Sample > 0 && s.Records.Where == nil
	layout := table.Layout{Fields: s.Fields, HasLabels: s.Labels != nil, SaveTo: s.SaveTo, OnlyTaken: isSample}
	if j.examples != nil { // So the new column of a half-labelled sheet is whole.
		layout.Given = func(r records.Record) string {
			given := cellOf(j.set, r, j.examples.labelColumn)
			if label := j.labelIndex[normalize(given)]; label > 0 {
				return j.labels[label-1]
			}
			return given
		}
	}
	return layout
}

// decide keeps the labels that the caller has corrected.
func (j *judge) decide() {
	j.original = findOriginals(j.set)
	j.decided = make([]uint8, len(j.set.Records))
	for id, r := range j.set.Records {
		if earlier := j.input.Earlier(r); earlier.Confidence == table.Decided {
			j.decided[id] = j.labelIndex[normalize(earlier.Label)]
		}
	}
	// Records without a label of the caller's cannot share the verdict of one that has such a label.
	firstOpen := map[int32]int32{}
	for i, original := range j.original {
		if j.decided[i] == 0 && j.decided[original] > 0 {
			firstOpen[original] = cmp.Or(firstOpen[original], int32(i))
			j.original[i] = firstOpen[original]
		}
	}
}

// findOriginals returns, for each record, the first of its file that looks the same to the worker.
func findOriginals(set *records.Set) []int32 {
	originals := make([]int32, len(set.Records))
	seed := maphash.MakeSeed()
	var firstByHash map[uint64]int32
	for i, r := range set.Records {
		if i == 0 || set.Name(r) != set.Name(set.Records[i-1]) {
			firstByHash = map[uint64]int32{}
		}
		originals[i] = int32(i)
		text := set.Shown(r)
		hash := maphash.String(seed, text)
		if first, seen := firstByHash[hash]; seen && set.Shown(set.Records[first]) == text {
			originals[i] = first
		} else {
			firstByHash[hash] = int32(i)
		}
	}
	return originals
}

func (j *judge) resume(earlier iter.Seq[verdict]) (kept int) {
	for v := range earlier {
		j.store(v)
		kept++
	}
	return kept
}

func (j *judge) parse(p piece, reply chat.Reply) parsedReply {
	parsed := j.question.parse(p.ids, reply)
	for i, v := range parsed.verdicts {
		parsed.verdicts[i] = j.merge(p, v)
	}
	return parsed
}

func (j *judge) store(v verdict) { j.verdicts[v.first] = v }

// verdictOn returns the worker's verdict on a record, which may be that on an equal one.
func (j *judge) verdictOn(id int32) verdict { return j.verdicts[j.original[id]] }

// isMissed reports whether a record lacks a result. A label of the caller's is one, unless fields are wanted too.
func (j *judge) isMissed(id int32) bool {
	return j.verdictOn(id).count == 0 && (j.decided[id] == 0 || j.fields != nil)
}

// label returns a record with its label, if it has one.
func (j *judge) label(id int32) table.Row {
	row := table.Row{Record: j.set.Records[id], Confidence: table.NoConfidence}
	switch v := j.verdictOn(id); {
	case j.decided[id] > 0:
		row.Label = j.labels[j.decided[id]-1]
		row.Confidence = table.Decided
	case v.label > 0:
		row.Label = j.labels[v.label-1]
		row.Confidence = v.confidence()
	}
	return row
}

// rows yields each record with its label and fields. One that was missed has none, but for a label of the caller's.
func (j *judge) rows(yield func(table.Row) bool) {
	for id := range int32(len(j.verdicts)) {
		row := j.label(id)
		row.Fields = j.values(j.verdictOn(id))
		if !yield(row) {
			return
		}
	}
}
