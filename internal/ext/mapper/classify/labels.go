package classify

// The result of a judge: its counts, what the caller should check, and its content.

import (
	"cmp"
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
	var missed, doubtful records.Piece
	var compared, undecided int
	for id := range int32(len(j.verdicts)) {
		v := j.verdictOn(id)
		switch {
		case j.isMissed(id):
			missed = append(missed, id)
		case j.decided[id] == "" && j.original[id] == id && v.doubtful():
			doubtful = append(doubtful, id)
		}
		if v.compared {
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

	leastSure := func(a, b int32) int { return cmp.Compare(j.verdicts[a].probability, j.verdicts[b].probability) }
	slices.SortStableFunc(doubtful, leastSure)
	suspects := findSuspects(&j.question, j.verdicts, &r.Outcome)
	more := r.ListUnsure(len(doubtful)+len(suspects), j.spec.Review, func(i int) string {
		if i < len(doubtful) {
			return j.doubt(doubtful[i])
		}
		s := suspects[i-len(doubtful)]
		return j.sheet.Place(j.set.Records[s.id]) + ": " + s.describe(&j.question)
	})
	r.Notes = append(r.Notes, more...)
	if j.labels != nil {
		j.count(&r.Summary)
	}
	if j.labels != nil && j.writer != nil && len(j.verdicts) > 0 {
		r.Reference = j.reference(doubtful, len(missed))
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

// reference returns what a later call needs, to work on the map's table.
func (j *judge) reference(doubtful records.Piece, missed int) report.Reference {
	toCheck := j.set.Records[0]
	if len(doubtful) > 0 {
		toCheck = j.set.Records[doubtful[0]]
	}
	ref := report.Reference{
		Columns:     j.set.Columns(),
		LabelColumn: j.writer.LabelColumn(),
		Place:       j.sheet.Place(toCheck),
		Guesses:     len(j.verdicts) - len(j.decided) - missed,
	}
	if j.examples != nil && j.set.Sources[0].Table != nil { // An audit must not show the user's own labels either.
		ref.Columns = j.examples.columns
	}
	return ref
}

func (j *judge) doubt(id int32) string {
	row := j.label(id)
	if j.examples == nil {
		return j.sheet.Doubt(row, "")
	}
	return j.sheet.Doubt(row, j.examples.objection(id, row.Label))
}

func (j *judge) count(r *report.Summary) {
	r.Counts = map[string]int{}
	for _, name := range j.labels {
		r.Counts[name] = 0
	}
	counted := 0
	for id := range int32(len(j.verdicts)) {
		if !j.isMissed(id) {
			r.Counts[j.label(id).Label]++
			counted++
		}
	}
	if j.spec.Records.Sample > 0 {
		r.Estimate = map[string][2]int{}
		for label, count := range r.Counts {
			r.Estimate[label] = records.Estimate(count, counted, j.set.Total)
		}
	}
}

func (j *judge) write(w io.Writer, restore bool) {
	switch j.spec.Returns {
	case "counts":
		table.WriteSome(w, j.set, j.rows, j.labels, j.set.Place)
	case "labels":
		j.writeLabels(w)
	case "fields":
		j.writeFields(w)
	case "table":
		j.writer.Write(w, j.rows, restore)
	}
}

func (j *judge) writeLabels(w io.Writer) {
	for row := range j.rows {
		if row.Label != "" {
			fmt.Fprintf(w, "%s:%s\n", j.set.Place(row.Record), row.Label)
		}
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
