// Package classify has the maps that give each record a label, some fields, or both. It asks about equal records
// once, checks the doubtful labels in further passes, and can show the worker examples that are labelled already.
package classify

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// judge is the kind that gives each record a label, some fields, or both.
type judge struct {
	question
	spec   mapper.Spec
	sheet  *table.Sheet
	writer *table.Writer // If the map returns a table.

	// By the record's id.
	verdicts []judgement
	original []int32          // The first record that is equal to it. Only that one is asked about.
	decided  map[int32]string // The labels that the worker has no say in.
}

// New returns a map of "counts", "labels", "fields" or "table".
func New(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.Limit = mapper.MaxVerdicts
	spec.Records.Items = true
	problems := checkNames(spec)
	if problems != nil {
		return nil, problems
	}
	parsed, problems := records.Parse(files, spec.Records)
	if problems != nil {
		return nil, problems
	}
	j, problems := newJudge(spec, parsed)
	if problems != nil {
		return nil, problems
	}
	const perVerdict = 36 // Bytes.
	m := &mapper.Map{
		Kind: j, Spec: spec, Set: j.set, Packing: j.packing(), PerRecord: true,
		Checks: j.checks(), ReplyTokens: j.replyTokens, Memory: perVerdict * len(j.verdicts),
	}
	m.Spec.Labels = j.labels
	if j.examples != nil {
		m.QuestionDigest = j.examples.digest
		m.Trims = bits.Len(uint(j.examples.perRecord))
		m.Memory += j.examples.memory()
	}
	return m, nil
}

// packing says which records may share a request.
func (j *judge) packing() records.Packing {
	perRequest := DefaultPerRequest
	if j.examples != nil { // Each record brings examples of its own.
		perRequest = 1
	}
	return records.Packing{Records: cmp.Or(j.spec.PerRequest, perRequest), MayShare: j.set.InOneFileOrWhole}
}

// newJudge collects the records of some files, and any examples for them.
func newJudge(spec mapper.Spec, files *records.Files) (*judge, fault.List) {
	in := table.Inspect(files)
	purpose := purposeOf(spec, files, in)
	var labelled *exampleTable
	if spec.Examples != nil {
		var problems fault.List
		labelled, problems = openExamples(spec, files, purpose)
		if problems != nil {
			return nil, problems
		}
		purpose.Labels = labelled.labels
	}
	sheet, problems := in.Collect(purpose)
	if problems != nil {
		return nil, problems
	}

	j := &judge{question: newQuestion(spec, purpose.Labels, sheet.Set), spec: spec, sheet: sheet}
	if labelled != nil {
		j.examples, problems = labelled.examplesFor(sheet)
	}
	if problems == nil && spec.Returns == "table" {
		isSample := spec.Records.Sample > 0 && spec.Records.Where == nil
		layout := table.Layout{Fields: spec.Fields, HasLabels: j.labels != nil, SaveTo: spec.SaveTo, OnlyTaken: isSample}
		j.writer, problems = sheet.NewWriter(layout)
	}
	j.verdicts = make([]judgement, len(j.set.Records))
	j.decided = j.findDecided()
	j.original = j.findOriginals()
	return j, problems
}

// purposeOf returns what a map wants of the tables among its files. It lacks any labels that only the examples name.
func purposeOf(spec mapper.Spec, files *records.Files, in *table.Input) table.Purpose {
	picksRows := spec.Records.Where != nil
	if spec.Examples == nil {
		return table.Purpose{
			UsesOwnColumns: picksRows, LabelColumn: spec.LabelColumn, Labels: spec.Labels, HideLabels: spec.Labels != nil,
		}
	}
	column := cmp.Or(spec.LabelColumn, defaultLabelColumn)
	var openWords *label.Set
	if !in.Owns(column) {
		openWords = findOpenWords(spec, files, column)
	}
	// A trial gets new columns, or the rows that are decided would pass for the worker's.
	isTrial := openWords == nil && files.HasColumn(column) && !in.Owns(column)
	return table.Purpose{
		UsesOwnColumns: picksRows && !isTrial, UsersColumn: column, OpenWords: openWords, HideLabels: true,
	}
}

// findOpenWords returns the words by which where picks the open rows of the user's column, as in kind=NA.
// It returns nil if the map does not finish that column, but tries the worker on rows that are labelled.
func findOpenWords(spec mapper.Spec, files *records.Files, column string) *label.Set {
	if words := files.Compared(column, "="); words != nil {
		return words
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

// Resume takes over the verdicts that have what this call asks for.
func (j *judge) Resume(earlier iter.Seq[mapper.Verdict]) (kept int) {
	for v := range earlier {
		if slices.Contains(j.labels, v.Label) == (j.labels != nil) {
			j.Store(v)
			kept++
		}
	}
	return kept
}

// Parse returns the verdicts of a reply, as they stand beside what earlier passes found.
func (j *judge) Parse(p mapper.Piece, reply chat.Reply) (r mapper.Reading) {
	given, slipped := j.parse(len(p.IDs), reply)
	r.Slipped = slipped
	for i, v := range given {
		if v.isGiven {
			finding := j.findingOf(j.merge(p, p.IDs[i], v))
			r.Verdicts = append(r.Verdicts, mapper.Verdict{First: p.IDs[i], Count: 1, Finding: finding})
		}
	}
	if p.Trims > 0 {
		r.Note = "Some records went with fewer examples, as the worker's context was full."
	}
	return r
}

// A judgement is the verdict on one record. There can be a million, so it is small.
type judgement struct {
	fields      string  // As a JSON object, or "".
	probability float32 // Of the label, or unknown.
	label       uint8   // Its place among the labels, from 1.

	isGiven         bool
	alone, compared bool // See mapper.Finding.
}

const unknown = -1

func (j *judge) findingOf(v judgement) mapper.Finding {
	f := mapper.Finding{Text: v.fields, Alone: v.alone, Compared: v.compared}
	if v.label > 0 {
		f.Label = j.labels[v.label-1]
	}
	if v.probability != unknown {
		f.Probability = &v.probability
	}
	return f
}

// Store keeps the verdict on one record.
func (j *judge) Store(v mapper.Verdict) {
	probability := float32(unknown)
	if v.Probability != nil {
		probability = *v.Probability
	}
	label := uint8(slices.Index(j.labels, v.Label) + 1)
	j.verdicts[v.First] = judgement{v.Text, probability, label, true, v.Alone, v.Compared}
}

// verdictOn returns the worker's verdict on a record, which may be that on an equal one.
func (j *judge) verdictOn(id int32) judgement { return j.verdicts[j.original[id]] }

// isMissed reports whether a record lacks a result. A label of the caller's is one, unless fields are wanted too.
func (j *judge) isMissed(id int32) bool {
	return !j.verdictOn(id).isGiven && (j.decided[id] == "" || j.fields != nil)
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
