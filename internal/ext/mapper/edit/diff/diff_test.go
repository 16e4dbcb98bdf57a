package diff_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/rig"
)

// shared returns how many lines two texts can have in common at most, by the plain method that takes quadratic time.
func shared(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, line := range a {
		above := slices.Clone(row)
		for j := range b {
			row[j+1] = max(row[j], above[j+1])
			if line == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func TestEditsMakeTheNewTextAndAreTheFewest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 38))
	for range 400 {
		most := []int{3, 12, 100, 700}[rng.IntN(4)]
		random := func() (lines []string) {
			for range rng.IntN(most) {
				lines = append(lines, fmt.Sprint(rng.IntN(1+most/3)))
			}
			return lines
		}
		a, b := random(), random()
		var made []string
		copied, kept := 0, len(a)
		for i, e := range diff.Lines(a, b) {
			rig.True(t, i == 0 || e.Start > copied)
			made = slices.Concat(made, a[copied:e.Start], e.New)
			copied = e.End
			kept -= e.End - e.Start
		}
		rig.True(t, slices.Equal(append(made, a[copied:]...), b), a, b)
		rig.True(t, most > 100 || kept == shared(a, b), a, b)
	}
}

func TestHowADiffIsWritten(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11"
	edits := []diff.Edit{{Start: 0, End: 2}, {Start: 10, End: 11, New: []string{"11\n", "12"}}}
	const noEnd = "\n\\ No newline at end of file\n"
	rig.Equal(t, slices.Collect(diff.Hunks(text, edits)),
		[]string{"@@ -1,5 +1,3 @@\n-1\n-2\n 3\n 4\n 5\n", "@@ -8,4 +6,5 @@\n 8\n 9\n 10\n-11" + noEnd + "+11\n+12" + noEnd})
	rig.Equal(t, slices.Collect(diff.Hunks("1\n", []diff.Edit{{End: 1}})), []string{"@@ -1,1 +0,0 @@\n-1\n"})
	rig.Equal(t, diff.Header("a b"), "--- a/a b\t\n+++ b/a b\t\n")
	rig.Mentions(t, diff.Header("é\n"), `--- "a/é\012"`)
}

func TestLinesArePairedWithThoseThatReplaceThem(t *testing.T) {
	before, after := []string{"a", "b", "c"}, []string{"new", "a", "B", "c"}
	rig.Equal(t, diff.Apply(before, diff.Lines(before, after)), after)
	pairs := maps.Collect(diff.Pairs(before, after))
	rig.Equal(t, []int{pairs[0], pairs[1], pairs[2]}, []int{1, 2, 3})
}
