package maps

// returns "counts", "labels" and "fields", and which verdicts the caller should check.

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/wire"
)

const (
	examples = 3  // Records shown for each label, to check it by.
	sure     = 80 // Percent. A label under it is worth a second look.
)

type (
	counts struct{ verdicts }
	labels struct{ verdicts }
	fields struct{ verdicts }
)

func newCounts(p plain) form { return counts{newVerdicts(p)} }
func newLabels(p plain) form { return labels{newVerdicts(p)} }
func newFields(p plain) form { return fields{newVerdicts(p)} }

func (c counts) write(w io.Writer, findings []finding) {
	shown := make([][]string, len(c.Labels))
	for _, f := range findings {
		if some := &shown[f.label-1]; len(*some) < examples {
			*some = append(*some, c.place(f)+":"+c.excerpt(f, 120))
		}
	}
	for i, some := range shown {
		if some != nil {
			fmt.Fprintf(w, "## %s\n%s\n", c.Labels[i], strings.Join(some, "\n"))
		}
	}
}

func (l labels) write(w io.Writer, findings []finding) {
	for _, f := range findings {
		fmt.Fprintf(w, "%s:%s\n", l.place(f), l.label(f))
	}
}

func (v fields) write(w io.Writer, findings []finding) {
	for _, f := range findings {
		var all wire.Ordered[string]
		for i, value := range v.values(f) {
			all = append(all, wire.Member[string]{Name: v.Fields[i], Value: value})
		}
		if v.Labels != nil {
			all = append(all, wire.Member[string]{Name: "label", Value: v.label(f)})
		}
		fmt.Fprintf(w, "%s:%s\n", v.place(f), wire.Encode(all))
	}
}

func (v verdicts) place(f finding) string { return v.set.Place(v.set.Records[f.first]) }
func (v verdicts) label(f finding) string { return v.Labels[f.label-1] }

func (v verdicts) excerpt(f finding, n int) string {
	return fault.Excerpt(v.set.Shown(v.set.Records[f.first]), n)
}

// values returns those of the fields, in their order.
func (v verdicts) values(f finding) (all []string) {
	if v.Fields == nil {
		return nil
	}
	byName, _ := wire.Decode[map[string]string]([]byte(f.text))
	for _, name := range v.Fields {
		all = append(all, byName[name])
	}
	return all
}

func (f finding) percent() int { return int(math.Round(100 * float64(f.chance))) }

func (v verdicts) assess(r *Result, findings []finding) {
	v.noteInventions(r, findings)
	if v.Labels == nil {
		return
	}
	r.Counts = map[string]int{}
	for _, label := range v.Labels {
		r.Counts[label] = 0
	}
	for _, f := range findings {
		r.Counts[v.label(f)]++
	}
	if v.Records.Sample > 0 {
		r.Estimate = map[string][2]int{}
		for label, count := range r.Counts {
			r.Estimate[label] = records.Estimate(count, len(findings), v.set.Total)
		}
	}
	v.findUnsure(r, findings)
}

// findUnsure lists the labels on which the caller's own judgement is best spent.
func (v verdicts) findUnsure(r *Result, findings []finding) {
	graded := func(f finding) bool { return 0 < f.chance && f.chance < 1 }
	if len(findings) > 0 && !slices.ContainsFunc(findings, graded) { // DeepSeek gives only ones and zeros.
		r.Note("The provider does not say how sure the worker was, so no label is singled out. Check a few of each.")
		for i := range findings {
			findings[i].chance = unknown
		}
		return
	}
	var doubtful []*finding
	for i, f := range findings {
		if f.chance != unknown && f.percent() < sure {
			doubtful = append(doubtful, &findings[i])
		}
	}
	slices.SortStableFunc(doubtful, func(a, b *finding) int { return cmp.Compare(a.chance, b.chance) })
	r.listUnsure(len(doubtful), v.Review, func(i int) string {
		f := *doubtful[i]
		return fmt.Sprintf("%s: %s, %d%%: %s", v.place(f), v.label(f), f.percent(), v.excerpt(f, 160))
	})
}

// noteInventions counts the fields' values that their record does not have. They
// may be fair, as a summary is, but only the caller can know.
func (v verdicts) noteInventions(r *Result, findings []finding) {
	if v.Fields == nil {
		return
	}
	plainly := func(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }
	count := 0
	var first []string
	for _, f := range findings {
		record := plainly(v.set.Shown(v.set.Records[f.first]))
		for i, value := range v.values(f) {
			if strings.Contains(record, plainly(value)) {
				continue
			}
			count++
			if len(first) < examples {
				first = append(first, fmt.Sprintf("%s %s “%s”", v.place(f), v.Fields[i], fault.Excerpt(value, 40)))
			}
		}
	}
	if count > 0 {
		r.Note("Values that are not in their record word for word, and may be made up: %d, such as %s.",
			count, strings.Join(first, ", "))
	}
}
