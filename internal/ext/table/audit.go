package table

// An audit: the caller labels a random sample of rows without seeing their labels,
// and the two are compared. That finds the errors which the worker was sure of.

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/fault"
)

// The sizes that an audit may have.
const (
	MinAudit = 20
	MaxAudit = 500
)

// A confusion is a row's true label, and the one that it had.
type confusion struct{ truth, given string }

// A Draw is the rows that an audit checks.
type Draw struct {
	Rows []records.Record

	Of int // How many could have been drawn.

	table            *Table
	guessed, decided map[string]int // For each label, the rows that have it from the worker, and the others.
}

// Audit draws up to size of the rows that the worker labelled. The draw stays the same until the table changes.
func (t *Table) Audit(size int) (*Draw, fault.List) {
	d := &Draw{table: t, guessed: map[string]int{}, decided: map[string]int{}}
	candidates := func(yield func(records.Record) bool) {
		for row := range t.labelled {
			if row.Confidence == Decided {
				d.decided[row.Label]++
				continue
			}
			d.guessed[row.Label]++
			d.Of++
			if !yield(row.Record) {
				return
			}
		}
	}
	d.Rows = records.Draw(candidates, size, t.checksum())
	if d.Of == 0 {
		return nil, fault.List{"audit: no row has a label from the worker; those with confidence 100 are decided already"}
	}
	return d, nil
}

// Places names the rows.
func (d *Draw) Places() (places []string) {
	for _, r := range d.Rows {
		places = append(places, d.table.sheet.Place(r))
	}
	return places
}

// Score compares the labels of the rows with those that they have in the corrected table.
// It returns how right the worker was, and the 95% range of each label's true count.
func (d *Draw) Score(corrected *Table) (a *report.Audit, estimates map[string][2]int, problems fault.List) {
	var leftOut []string
	sample := map[confusion]int{}
	for _, r := range d.Rows {
		truth := corrected.corrections[r]
		if !truth.isNamed {
			leftOut = append(leftOut, d.table.sheet.Place(r))
		}
		sample[confusion{truth.label, d.table.row(r).Label}]++
	}
	if leftOut != nil {
		const text = "known must have every row of the audit, since skipping the hard ones would flatter the table: " +
			"add %s or, if the table has changed since the draw, begin again"
		problems.Add(text, fault.JoinFirst(leftOut, 20))
		return nil, nil, problems
	}
	labels := label.NewSet(d.table.labels.Names()...)
	for c := range sample {
		labels.Add(c.truth)
	}
	estimates = map[string][2]int{}
	for _, name := range labels.Names() {
		within := estimateCount(name, d.guessed[name], d.Of, sample)
		estimates[name] = [2]int{d.decided[name] + within[0], d.decided[name] + within[1]}
	}
	return score(sample, len(d.Rows), d.Of), estimates, nil
}

// checksum stands for the text of the table.
func (t *Table) checksum() uint64 {
	sum := crc32.NewIEEE()
	for _, source := range t.sheet.Set.Sources {
		for line := range strings.Lines(source.Text) {
			sum.Write([]byte(line))
		}
	}
	return uint64(sum.Sum32())
}

// score sums up a sample of checked rows, out of total.
func score(sample map[confusion]int, checked, total int) *report.Audit {
	a := &report.Audit{Of: total, Checked: checked, Confusions: []string{}}
	commonestFirst := func(a, b confusion) int {
		return cmp.Or(sample[b]-sample[a], strings.Compare(a.truth, b.truth), strings.Compare(a.given, b.given))
	}
	for _, c := range slices.SortedFunc(maps.Keys(sample), commonestFirst) {
		if c.truth == c.given {
			a.Agreed += sample[c]
		} else {
			a.Confusions = append(a.Confusions, fmt.Sprintf("%s, taken for %s: %d", c.truth, c.given, sample[c]))
		}
	}
	const maxConfusions = 10
	if len(a.Confusions) > maxConfusions {
		a.Confusions = fault.FirstN(a.Confusions, maxConfusions)
	}
	low, high := records.Wilson(float64(a.Agreed)/float64(checked), float64(checked))
	// The rows that were not checked can be no worse than all wrong, and no better than all right.
	least := float64(100*a.Agreed) / float64(total)
	most := float64(100*(a.Agreed+total-checked)) / float64(total)
	a.Accuracy = [2]int{int(math.Floor(max(100*low, least))), int(math.Ceil(min(100*high, most)))}
	return a
}

// estimateCount returns the 95% range for how many of total rows truly have a label, which count
// of them were given. It corrects that count by how often the sample lacked the label, or had it wrongly.
func estimateCount(label string, count, total int, sample map[confusion]int) [2]int {
	var checked, truly, missed, wronglyGiven int
	for c, rows := range sample {
		checked += rows
		if c.truth == label {
			truly += rows
		}
		if c.truth == label && c.given != label {
			missed += rows
		}
		if c.truth != label && c.given == label {
			wronglyGiven += rows
		}
	}
	n := float64(checked)
	centre := float64(count) + float64(total)*float64(missed-wronglyGiven)/n
	// One imagined error in each direction keeps a sample without errors from claiming certainty.
	mean := float64(missed-wronglyGiven) / (n + 2)
	variance := float64(missed+wronglyGiven+2)/(n+2) - mean*mean
	unchecked := float64(total-checked) / float64(total)
	margin := records.Z95 * float64(total) * math.Sqrt(variance/n*unchecked)

	possible := func(rows float64) int { return min(max(int(rows), truly), total-(checked-truly)) }
	return [2]int{possible(math.Floor(centre - margin)), possible(math.Ceil(centre + margin))}
}
