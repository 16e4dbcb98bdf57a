package mapper

// returns "counts", "labels" and "fields", and which verdicts the caller should check.

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// writeExamples writes a few records of each label, to check the counts by.
func (j *judge) writeExamples(w io.Writer) {
	const perLabel = 3
	examples := make([][]string, len(j.spec.Labels))
	for _, v := range j.verdicts {
		if some := &examples[v.label-1]; len(*some) < perLabel {
			*some = append(*some, j.place(v)+":"+j.excerpt(v, 120))
		}
	}
	for i, some := range examples {
		if some != nil {
			fmt.Fprintf(w, "## %s\n%s\n", j.spec.Labels[i], strings.Join(some, "\n"))
		}
	}
}

func (j *judge) writeLabels(w io.Writer) {
	for _, v := range j.verdicts {
		fmt.Fprintf(w, "%s:%s\n", j.place(v), j.label(v))
	}
}

func (j *judge) writeFields(w io.Writer) {
	for _, v := range j.verdicts {
		var all ordered[string]
		for i, value := range j.values(v) {
			all.add(j.spec.Fields[i], value)
		}
		if j.spec.Labels != nil {
			all.add("label", j.label(v))
		}
		fmt.Fprintf(w, "%s:%s\n", j.place(v), wire.Encode(all))
	}
}

func (j *judge) place(v verdict) string { return j.set.Place(j.set.Records[v.first]) }
func (j *judge) label(v verdict) string { return j.spec.Labels[v.label-1] }

// stablePlace is place, but a row of a table that is being revised goes by its
// source, which every later version of that table has too.
func (j *judge) stablePlace(v verdict) string {
	if j.revises() {
		return j.set.Origin(j.set.Records[v.first])
	}
	return j.place(v)
}

func (j *judge) excerpt(v verdict, n int) string {
	return fault.Excerpt(j.set.Shown(j.set.Records[v.first]), n)
}

// values returns the values of a verdict's fields, in their order, or nil if it has none.
func (j *judge) values(v verdict) (all []string) {
	if v.text == "" {
		return nil
	}
	byName, _ := wire.Decode[map[string]string]([]byte(v.text))
	for _, name := range j.spec.Fields {
		all = append(all, byName[name])
	}
	return all
}

// review counts the labels, and lists the records on which the caller's own judgement is best spent.
func (j *judge) review(r *Result) {
	r.Missed = ranges(j.set, j.sortVerdicts())
	var doubtful []*verdict
	if j.spec.Labels != nil {
		j.count(r)
		doubtful = j.doubtfulLabels(r)
	}
	suspects := j.findSuspectValues(r)
	r.listUnsure(len(doubtful)+len(suspects), j.spec.Review, func(i int) string {
		if i >= len(doubtful) {
			return j.describeSuspect(suspects[i-len(doubtful)])
		}
		v := *doubtful[i]
		return fmt.Sprintf("%s: %s, %d%%: %s", j.stablePlace(v), j.label(v), v.percent(), j.excerpt(v, 160))
	})
}

func (j *judge) count(r *Result) {
	r.Counts = map[string]int{}
	for _, label := range j.spec.Labels {
		r.Counts[label] = 0
	}
	for _, v := range j.verdicts {
		r.Counts[j.label(v)]++
	}
	if j.spec.Records.Sample > 0 {
		r.Estimate = map[string][2]int{}
		for label, count := range r.Counts {
			r.Estimate[label] = records.Estimate(count, len(j.verdicts), j.set.Total)
		}
	}
}

// doubtfulLabels returns the verdicts whose label is doubtful, the least sure first.
func (j *judge) doubtfulLabels(r *Result) (doubtful []*verdict) {
	compared := 0
	for i, v := range j.verdicts {
		if v.doubtful() {
			doubtful = append(doubtful, &j.verdicts[i])
		}
		if v.compared {
			compared++
		}
	}
	slices.SortStableFunc(doubtful, func(a, b *verdict) int { return cmp.Compare(a.probability, b.probability) })
	if doubtful != nil {
		r.DoubtfulRow = j.stablePlace(*doubtful[0])
	}
	if compared > 0 {
		r.Note("The provider gave no probabilities for %d records, so they were asked about twice. "+
			"Their confidence is 90 where the two labels agreed, and 50 where they did not.", compared)
	}
	return doubtful
}
