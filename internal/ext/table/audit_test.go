package table_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/rig"
)

// graded returns a table whose rows have the labels in given.
func graded(given []string) string {
	var text strings.Builder
	text.WriteString("text,label,confidence,source\n")
	for n, label := range given {
		fmt.Fprintf(&text, "row %d,%s,99,a:%[1]d\n", n+1, label)
	}
	return text.String()
}

// audit makes both calls of an audit.
func audit(t *testing.T, size int, given, truth []string) *table.Look {
	q := table.Query{Audit: size, Labels: []string{"common", "usual", "other", "rare"}}
	text := graded(given)
	first, _ := look(t, q, text)
	for _, place := range first.ToLabel {
		n, _ := strconv.Atoi(strings.TrimPrefix(place, "a:"))
		q.Known = append(q.Known, place+": "+truth[n-1])
	}
	second, _ := look(t, q, text)
	return second
}

func TestAnAuditIsBlindAndWhole(t *testing.T) {
	text := strings.Replace(graded(slices.Repeat([]string{"usual", "rare"}, 50)), "99", "10", 50)
	q := table.Query{Audit: 20, Records: records.Options{Columns: []string{"text", "label"}}}
	l, content := look(t, q, text)
	rig.Equal(t, strings.Count(content, "\n"), 20)
	rig.Lacks(t, content, "usual", "rare")
	rig.Equal(t, l.Unsure, nil)
	again, _ := look(t, q, text)
	rig.Equal(t, again.ToLabel, l.ToLabel)
	changed, _ := look(t, q, strings.Replace(text, "10", "11", 1))
	rig.True(t, !slices.Equal(changed.ToLabel, l.ToLabel))

	for _, place := range l.ToLabel[1:] {
		q.Known = append(q.Known, place+": rare")
	}
	_, problems := open(q, text)
	rig.Mentions(t, []string(problems), "add "+l.ToLabel[0])
}

func TestAnAuditOfEveryRowIsExact(t *testing.T) {
	l := audit(t, 20, []string{"usual", "usual", "usual", "rare"}, []string{"usual", "rare", "rare", "usual"})
	want := table.Audit{Checked: 4, Agreed: 1, Accuracy: [2]int{25, 25}, Confusions: []string{"rare, taken for usual: 2", "usual, taken for rare: 1"}}
	rig.Equal(t, *l.Audit, want)
	rig.Equal(t, l.Estimate["rare"], [2]int{2, 2})
	rig.Equal(t, l.Counts["rare"], 2)
}

// A wrong label is any other with equal chance, so most errors go to the rare one, which has 2% of the rows.
func TestAnAuditsRangesHoldTheTruth(t *testing.T) {
	const rows, trials = 1000, 200
	labels := []string{"common", "usual", "other", "rare"}
	byShare := slices.Concat(slices.Repeat(labels[:1], 28), slices.Repeat(labels[1:2], 15), slices.Repeat(labels[2:3], 6), labels[3:])
	for _, size := range []int{20, 100, 500} {
		for _, percent := range []int{60, 90, 99} {
			t.Run(fmt.Sprint(size, " rows, ", percent, "% right"), func(t *testing.T) {
				t.Parallel()
				rng := rand.New(rand.NewPCG(uint64(size), uint64(percent)))
				truth := slices.Repeat(byShare, rows/len(byShare))
				held := map[string]int{}
				for range trials {
					given := slices.Clone(truth)
					for _, n := range rng.Perm(rows)[:rows*(100-percent)/100] {
						given[n] = labels[(slices.Index(labels, truth[n])+1+rng.IntN(3))%4]
					}
					l := audit(t, size, given, truth)
					count := func(kind string, within [2]int, value int) {
						if within[0] <= value && value <= within[1] {
							held[kind]++
						}
					}
					count("accuracy", l.Audit.Accuracy, percent)
					count("common", l.Estimate["common"], rows*28/50)
					count("rare", l.Estimate["rare"], rows/50)
				}
				t.Log(held)
				for _, kind := range []string{"accuracy", "common", "rare"} {
					rig.True(t, 100*held[kind] >= 93*trials, kind, held[kind])
				}
			})
		}
	}
}
