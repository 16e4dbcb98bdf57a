package table_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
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

// audit draws an audit, and scores it by the true labels.
func audit(t *testing.T, size int, given, truth []string) (*report.Audit, map[string][2]int) {
	files := []textfile.File{{Name: "t.csv", Text: graded(given)}}
	before, _ := table.Open(files, table.Options{Labels: []string{"common", "usual", "other", "rare"}})
	draw, _ := before.Audit(size)
	var known []string
	for _, place := range draw.Places() {
		n, _ := strconv.Atoi(strings.TrimPrefix(place, "a:"))
		known = append(known, place+": "+truth[n-1])
	}
	after, _ := before.Correct(known)
	a, estimates, problems := draw.Score(after)
	rig.Equal(t, problems, nil)
	return a, estimates
}

func TestAnAuditIsBlindAndWhole(t *testing.T) {
	text := strings.Replace(graded(slices.Repeat([]string{"usual", "rare"}, 50)), "99", "10", 50)
	a := rig.Args{"audit": 20, "columns": "text,label"}
	got := look(t, a, text)
	rig.Lacks(t, got.Content, "usual", "rare")
	rig.Equal(t, got.Unsure, nil)
	rig.Equal(t, look(t, a, text).Content, got.Content)
	rig.True(t, look(t, a, strings.Replace(text, "10", "11", 1)).Content != got.Content)

	known := regexp.MustCompile(`(?m)^a:\d+:`).FindAllString(got.Content, -1)
	rig.Equal(t, len(known), 20)
	for i := range known {
		known[i] += " rare"
	}
	a["known"] = known[1:]
	rig.Mentions(t, call(t, a, text).Error, "add "+strings.TrimSuffix(known[0], ": rare"))
}

func TestAnAuditOfEveryRowIsExact(t *testing.T) {
	a, estimates := audit(t, 20, []string{"usual", "usual", "usual", "rare"}, []string{"usual", "rare", "rare", "usual"})
	want := report.Audit{Of: 4, Checked: 4, Agreed: 1, Accuracy: [2]int{25, 25}, Confusions: []string{"rare, taken for usual: 2", "usual, taken for rare: 1"}}
	rig.Equal(t, *a, want)
	rig.Equal(t, estimates["rare"], [2]int{2, 2})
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
					a, estimates := audit(t, size, given, truth)
					count := func(kind string, within [2]int, value int) {
						if within[0] <= value && value <= within[1] {
							held[kind]++
						}
					}
					count("accuracy", a.Accuracy, percent)
					count("common", estimates["common"], rows*28/50)
					count("rare", estimates["rare"], rows/50)
				}
				t.Log(held)
				for _, kind := range []string{"accuracy", "common", "rare"} {
					rig.True(t, 100*held[kind] >= 93*trials, kind, held[kind])
				}
			})
		}
	}
}

func TestAnAuditTakesTheDecidedRowsAsTheyAre(t *testing.T) {
	text := strings.Replace(graded(slices.Repeat([]string{"usual"}, 100)), ",99,", ",100,", 98)
	a := rig.Args{"audit": 20, "labels": "rare"}
	rig.Equal(t, look(t, a, text).Content, "a:99:row 99\na:100:row 100\n")
	a["known"] = []string{"a:99: rare", "a:100: rare"}
	got := look(t, a, text)
	rig.Equal(t, [2]int{got.Audit.Of, got.Audit.Accuracy[1]}, [2]int{2, 0})
	rig.Equal(t, got.Estimate, map[string][2]int{"usual": {98, 98}, "rare": {2, 2}})
}
