package mapper

// Labels and fields: which records need asking about, and what is known of each.

import (
	"cmp"
	"hash/maphash"
	"iter"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/fault"
)

// judge is the kind that gives each record a label, some fields, or both.
type judge struct {
	question
	spec   Spec
	sheet  *table.Sheet
	writer *table.Writer // If the map returns a table.

	// By the record's id.
	verdicts []verdict
	original []int32          // The first record that is equal to it. Only that one is asked about.
	decided  map[int32]string // The labels that the worker has no say in.
}

// newJudge collects the records of some files, and any examples for them.
func newJudge(spec Spec, files *records.Files) (*judge, fault.List) {
	in := table.Inspect(files)
	purpose := table.Purpose{UsesOwnColumns: spec.Records.Where != nil, LabelColumn: spec.LabelColumn, Labels: spec.Labels}
	var labelled *exampleTable
	var problems fault.List
	if spec.Examples != nil {
		purpose.LabelColumn = ""
		purpose.UsersColumn = cmp.Or(spec.LabelColumn, defaultLabelColumn)
		if !in.Owns(purpose.UsersColumn) {
			purpose.OpenMarks = findOpenMarks(spec, files, purpose.UsersColumn)
			// A trial gets new columns, or the rows that are decided would pass for the worker's.
			isTrial := purpose.OpenMarks == nil && files.HasColumn(purpose.UsersColumn)
			purpose.UsesOwnColumns = purpose.UsesOwnColumns && !isTrial
		}
		labelled, problems = openExamples(spec, files, purpose)
		if problems != nil {
			return nil, problems
		}
		purpose.Labels = labelled.labels
	}
	purpose.HideLabels = purpose.Labels != nil
	sheet, problems := in.Collect(purpose)
	if problems != nil {
		return nil, problems
	}

	j := &judge{question: newQuestion(spec, purpose.Labels, sheet.Set), spec: spec, sheet: sheet}
	if labelled != nil {
		j.examples, problems = labelled.examplesFor(sheet)
	}
	if problems == nil && spec.isTable() {
		isSample := spec.Records.Sample > 0 && spec.Records.Where == nil
		layout := table.Layout{Fields: spec.Fields, HasLabels: j.labels != nil, SaveTo: spec.SaveTo, OnlyTaken: isSample}
		j.writer, problems = sheet.NewWriter(layout)
	}
	j.verdicts = make([]verdict, len(j.set.Records))
	j.decided = j.findDecided()
	j.original = j.findOriginals()
	return j, problems
}

// findOpenMarks returns the words by which where picks the open rows of the user's column, as in kind=NA.
// It returns nil if the map does not finish that column, but tries the worker on rows that are labelled.
func findOpenMarks(spec Spec, files *records.Files, column string) *label.Set {
	if marks := files.Compared(column, "="); marks != nil {
		return marks
	}
	if spec.Records.Where == nil || spec.Records.Sample > 0 || files.Compared(column, "!=") != nil {
		return nil
	}
	return label.NewSet()
}

// findDecided returns the label of each record that the user has labelled, or the caller has corrected.
func (j *judge) findDecided() map[int32]string {
	decided := map[int32]string{}
	for id, r := range j.set.Records {
		if name := cmp.Or(j.sheet.UsersLabel(r), j.sheet.Correction(r, j.spec.Labels == nil)); name != "" {
			decided[int32(id)] = name
		}
	}
	return decided
}

// findOriginals returns, for each record, the first of its file that looks the same to the worker.
// One whose label is decided cannot stand for one whose label is not, since it is asked about less.
func (j *judge) findOriginals() []int32 {
	type appearance struct {
		text      string
		isDecided bool
	}
	set := j.set
	appearanceOf := func(id int32) appearance { return appearance{set.Shown(set.Records[id]), j.decided[id] != ""} }
	originals := make([]int32, len(set.Records))
	seed := maphash.MakeSeed()
	var firstByHash map[uint64]int32
	for id := range int32(len(set.Records)) {
		if id == 0 || set.Name(set.Records[id]) != set.Name(set.Records[id-1]) {
			firstByHash = map[uint64]int32{}
		}
		originals[id] = id
		own := appearanceOf(id)
		hash := maphash.String(seed, own.text)
		if own.isDecided {
			hash++
		}
		if first, seen := firstByHash[hash]; seen && appearanceOf(first) == own {
			originals[id] = first
		} else {
			firstByHash[hash] = id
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
	return j.verdictOn(id).count == 0 && (j.decided[id] == "" || j.fields != nil)
}

// label returns a record with its label, if it has one.
func (j *judge) label(id int32) table.Row {
	row := table.Row{Record: j.set.Records[id], Confidence: table.NoConfidence}
	switch v := j.verdictOn(id); {
	case j.decided[id] != "":
		row.Label = j.decided[id]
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
