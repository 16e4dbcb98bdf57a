package classify

// The result of a judge: its counts, what the caller should check, and its content.

import (
	"context"
	"fmt"
	"io"
	"slices"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/prompt"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/wire"
)

// Finish counts the labels, and lists the records on which the caller's own judgement is best spent.
func (j *judge) Finish(_ context.Context, e mapper.Ending) mapper.Result {
	r := mapper.Result{Outcome: e.Outcome, Content: report.OneFile(j.spec.SaveTo, j.write)}
	r.Content.AllowsGaps = j.writer != nil // They show.
	r.Content.HasOwnRows = j.writer != nil
	// A second pass makes up for logprobs, and has its own note.
	r.Dropped = slices.DeleteFunc(r.Dropped, func(name string) bool { return name == work.LogprobsField.Name })
	if r.Err.Has(cause.Unreadable) && j.Pending() == nil {
		r.Note("Those replies were to check the labels. With review: 0, the same call takes them unchecked.")
	}
	var missed records.Piece
	var compared, undecided int
	for id := range int32(len(j.verdicts)) {
		if j.isMissed(id) {
			missed = append(missed, id)
		}
		if j.verdictOn(id).compared {
			compared++
		}
		if j.labels != nil && j.decided[id] == "" && j.sheet.Read(j.set.Records[id]).Confidence == table.Decided {
			undecided++
		}
	}
	r.Missed = mapper.Ranges(j.set, missed)
	if undecided > 0 {
		r.Note("Asked about in spite of a confidence of 100, as their label is not one of this call's: %d rows.", undecided)
	}
	if compared > 0 {
		r.Note("The provider gave no probabilities for %d records, so they were asked about twice. "+
			"Their confidence is 90 where the two labels agreed, and 50 where they did not.", compared)
	}

	var counted table.Report
	if j.labels != nil {
		counted = j.sheet.Count(j.labelled, j.labels)
		r.Counts = counted.Counts
		r.Estimate = j.estimate(counted)
	}
	suspects := findSuspects(&j.question, j.verdicts, &r.Outcome)
	more := r.ListUnsure(counted.Doubts+len(suspects), j.spec.Review, func(i int) string {
		if i < counted.Doubts {
			return j.doubt(counted.Doubtful[i])
		}
		s := suspects[i-counted.Doubts]
		return j.sheet.Place(j.set.Records[s.id]) + ": " + s.describe(&j.question)
	})
	r.Notes = append(r.Notes, more...)
	if counted.Labelled > 0 && j.writer != nil {
		r.Reference = counted.Reference
		r.Reference.LabelColumn = j.writer.LabelColumn()
		if j.examples != nil && j.set.Sources[0].Table != nil { // An audit must not show the user's own labels either.
			r.Reference.Columns = j.examples.columns
		}
		r.Notes = append(r.Notes, j.writer.Notes()...)
		if j.spec.Records.Where != nil {
			r.Note("counts has only the rows that where picked. A call on the saved table counts them all.")
		}
	}
	if j.examples != nil {
		r.Notes = append(r.Notes, j.examples.notes...)
	}
	return r
}

// labelled yields each record that has its result, with its label.
func (j *judge) labelled(yield func(table.Row) bool) {
	for id := range int32(len(j.verdicts)) {
		if !j.isMissed(id) && !yield(j.label(id)) {
			return
		}
	}
}

// doubt returns the entry in unsure for a doubtful label.
func (j *judge) doubt(row table.Row) string {
	if j.examples == nil {
		return j.sheet.Doubt(row, "")
	}
	return j.sheet.Doubt(row, j.examples.objection(row.Record, row.Label))
}

// estimate returns the range of each label's count in all the records, or nil if the map is no sample.
func (j *judge) estimate(counted table.Report) map[string][2]int {
	if j.spec.Records.Sample == 0 {
		return nil
	}
	ranges := map[string][2]int{}
	for label, count := range counted.Counts {
		ranges[label] = records.Estimate(count, counted.Labelled, j.set.Total)
	}
	return ranges
}

func (j *judge) write(w io.Writer, restore bool) {
	switch j.spec.Returns {
	case "counts":
		table.WriteSome(w, j.set, j.labelled, j.labels, j.set.Place)
	case "labels":
		for row := range j.labelled {
			fmt.Fprintf(w, "%s:%s\n", j.set.Place(row.Record), row.Label)
		}
	case "fields":
		j.writeFields(w)
	case "table":
		j.writer.Write(w, j.rows, restore)
	}
}

func (j *judge) writeFields(w io.Writer) {
	for row := range j.rows {
		if row.Fields == nil {
			continue
		}
		var all prompt.Ordered[string]
		for i, value := range row.Fields {
			all.Add(j.fields[i], value)
		}
		if j.labels != nil {
			all.Add("label", row.Label)
		}
		fmt.Fprintf(w, "%s:%s\n", j.set.Place(row.Record), wire.Encode(all))
	}
}
