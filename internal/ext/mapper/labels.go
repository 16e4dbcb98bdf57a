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
func (m *Map) writeExamples(w io.Writer) {
	const perLabel = 3
	examples := make([][]string, len(m.spec.Labels))
	for _, v := range m.verdicts {
		if some := &examples[v.label-1]; len(*some) < perLabel {
			*some = append(*some, m.place(v)+":"+m.excerpt(v, 120))
		}
	}
	for i, some := range examples {
		if some != nil {
			fmt.Fprintf(w, "## %s\n%s\n", m.spec.Labels[i], strings.Join(some, "\n"))
		}
	}
}

func (m *Map) writeLabels(w io.Writer) {
	for _, v := range m.verdicts {
		fmt.Fprintf(w, "%s:%s\n", m.place(v), m.label(v))
	}
}

func (m *Map) writeFields(w io.Writer) {
	for _, v := range m.verdicts {
		var all ordered[string]
		for i, value := range m.values(v) {
			all.add(m.spec.Fields[i], value)
		}
		if m.spec.Labels != nil {
			all.add("label", m.label(v))
		}
		fmt.Fprintf(w, "%s:%s\n", m.place(v), wire.Encode(all))
	}
}

func (m *Map) place(v verdict) string { return m.set.Place(m.set.Records[v.first]) }
func (m *Map) label(v verdict) string { return m.spec.Labels[v.label-1] }

// stablePlace is place, but a row of a table that is being revised goes by its
// source, which every later version of that table has too.
func (m *Map) stablePlace(v verdict) string {
	if m.revises() {
		return m.set.Origin(m.set.Records[v.first])
	}
	return m.place(v)
}

func (m *Map) excerpt(v verdict, n int) string {
	return fault.Excerpt(m.set.Shown(m.set.Records[v.first]), n)
}

// values returns the values of a verdict's fields, in their order, or nil if it has none.
func (m *Map) values(v verdict) (all []string) {
	if v.text == "" {
		return nil
	}
	byName, _ := wire.Decode[map[string]string]([]byte(v.text))
	for _, name := range m.spec.Fields {
		all = append(all, byName[name])
	}
	return all
}

// reviewVerdicts counts the labels, and lists the records on which the caller's own judgement is best spent.
func (m *Map) reviewVerdicts(r *Result) {
	var doubtful []*verdict
	if m.spec.Labels != nil {
		m.count(r)
		doubtful = m.doubtfulLabels(r)
	}
	suspects := m.findSuspectValues(r)
	r.listUnsure(len(doubtful)+len(suspects), m.spec.Review, func(i int) string {
		if i >= len(doubtful) {
			return m.describeSuspect(suspects[i-len(doubtful)])
		}
		v := *doubtful[i]
		return fmt.Sprintf("%s: %s, %d%%: %s", m.stablePlace(v), m.label(v), v.percent(), m.excerpt(v, 160))
	})
}

func (m *Map) count(r *Result) {
	r.Counts = map[string]int{}
	for _, label := range m.spec.Labels {
		r.Counts[label] = 0
	}
	for _, v := range m.verdicts {
		r.Counts[m.label(v)]++
	}
	if m.spec.Records.Sample > 0 {
		r.Estimate = map[string][2]int{}
		for label, count := range r.Counts {
			r.Estimate[label] = records.Estimate(count, len(m.verdicts), m.set.Total)
		}
	}
}

// doubtfulLabels returns the verdicts whose label is doubtful, the least sure first.
func (m *Map) doubtfulLabels(r *Result) (doubtful []*verdict) {
	compared := 0
	for i, v := range m.verdicts {
		if v.doubtful() {
			doubtful = append(doubtful, &m.verdicts[i])
		}
		if v.compared {
			compared++
		}
	}
	slices.SortStableFunc(doubtful, func(a, b *verdict) int { return cmp.Compare(a.probability, b.probability) })
	if doubtful != nil {
		r.DoubtfulRow = m.stablePlace(*doubtful[0])
	}
	if compared > 0 {
		r.Note("The provider gave no probabilities for %d records, so they were asked about twice. "+
			"Their confidence is 90 where the two labels agreed, and 50 where they did not.", compared)
	}
	return doubtful
}
