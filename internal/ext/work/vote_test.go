package work_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func tally(o work.Outcome) string {
	var counts []string
	for _, c := range o.Vote.Tally {
		counts = append(counts, fmt.Sprintf("{%s %d}", c.Answer, c.Votes))
	}
	return fmt.Sprint(counts)
}

func TestJSONVotesByItsAnswer(t *testing.T) {
	c := worktest.NewBench(t, func(x *rig.Exchange) { x.Answer(fmt.Sprintf(`{"why":"way %d","answer":42}`, x.N)) })
	rig.Equal(t, tally(c.OK(worktest.Task{JSONSchema: "{}", Samples: 5})), "[{42 3}]")
}

func TestAVoteThatIsStoppedDoesNotPassForWhole(t *testing.T) {
	c := worktest.NewBench(t, func(x *rig.Exchange) { x.Answer(fmt.Sprint("ANSWER: ", x.N)) }, chat.Config{Budget: 10, Concurrency: 1})
	rig.Equal(t, c.Fails(worktest.Task{Samples: 9}, fault.OverBudget).Vote.Decided, false)
}

func TestWhenAVoteStops(t *testing.T) {
	for _, tc := range []struct {
		answers       string
		most, samples int
		tally         string
		decided       bool
	}{
		{"ba", 16, 5, "[{a 4} {b 1}]", true},
		{"a", 3, 2, "[{a 2}]", true},
		{"aba", 3, 3, "[{a 2} {b 1}]", true},
		{"ababab", 6, 6, "[{a 3} {b 3}]", false},
		{"abca", 32, 6, "[{a 4} {b 1} {c 1}]", true},
	} {
		var scripts []rig.Script
		for _, answer := range tc.answers {
			scripts = append(scripts, rig.Says("ANSWER: "+string(answer)))
		}
		got := worktest.NewBench(t, rig.BySeed(scripts...)).OK(worktest.Task{Samples: tc.most, Request: rig.Seeded(0)})
		rig.Equal(t, got.Vote.Samples, tc.samples)
		rig.Equal(t, tally(got), tc.tally)
		rig.Equal(t, got.Vote.Decided, tc.decided)
		rig.Equal(t, got.Text, "ANSWER: a")
	}
}

// simulatedVotes asks questions of a model that is right 80% of the time and
// spreads its errors over four answers. It returns the mean number of samples,
// the accuracy, and the accuracy of counting all 16 of the same samples.
func simulatedVotes(t testing.TB, questions int) (samples, accuracy, accuracyOf16 float64) {
	answer := func(seed int) int { // 0 is right.
		return max(0, rand.New(rand.NewPCG(uint64(seed), 2)).IntN(20)-15)
	}
	c := worktest.NewBench(t, func(x *rig.Exchange) { x.Answer(fmt.Sprint("ANSWER: ", answer(x.Body.Seed))) })
	c.Forget = true
	for q := range questions {
		got := c.OK(worktest.Task{Samples: 16, Request: rig.Seeded(q * 16)})
		samples += float64(got.Vote.Samples)
		if got.Vote.Answer == "0" {
			accuracy++
		}
		var counts [5]int
		for i := range 16 {
			counts[answer(q*16+i)]++
		}
		if counts[0] == slices.Max(counts[:]) { // A tie is given to the rival method.
			accuracyOf16++
		}
	}
	n := float64(questions)
	return samples / n, 100 * accuracy / n, 100 * accuracyOf16 / n
}

func TestStoppingEarlyCostsLittleAccuracy(t *testing.T) {
	samples, accuracy, of16 := simulatedVotes(t, 600)
	if samples >= 5 || of16-accuracy > 0.5 {
		t.Errorf("%.2f samples for %.2f%%, against %.2f%% with 16", samples, accuracy, of16)
	}
}

func BenchmarkVote(b *testing.B) {
	for b.Loop() {
		samples, accuracy, of16 := simulatedVotes(b, 20_000)
		b.ReportMetric(samples, "samples")
		b.ReportMetric(accuracy, "%right")
		b.ReportMetric(of16, "%right-with-16")
	}
}

func TestAVotesAnswerIsAPieceOfASampleButForItsMarks(t *testing.T) {
	bits := strings.Split("ANSWER:|Answer：|**|*|_|`|```|\n|\n|$|$$|\\[|\\]|\\boxed{|}|(|)|.|。| | |x|2|1,000|.00|é", "|")
	sample := func(seed int) (text string) {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		for i := range 2 + rng.IntN(14) {
			if text += bits[rng.IntN(len(bits))]; i == seed%3 {
				text += "ANSWER:"
			}
		}
		return text
	}
	bare := strings.NewReplacer("*", "", "_", "", "`", "", "$", "", "}", "", `\]`, "", "\n", "").Replace
	c, votes := worktest.NewBench(t, func(x *rig.Exchange) { x.Answer(sample(x.Body.Seed)) }), 0
	for seed := 0; seed < 1500; seed += 3 {
		got := c.Run(worktest.Task{Samples: 3, Request: rig.Seeded(seed)})
		if got.Vote == nil {
			continue
		}
		rig.Mentions(t, bare(got.Text), bare(got.Vote.Answer))
		for _, count := range got.Vote.Tally {
			rig.Mentions(t, bare(sample(seed)+"\x00"+sample(seed+1)+"\x00"+sample(seed+2)), bare(count.Answer))
			votes++
		}
	}
	rig.True(t, votes > 500)
}
