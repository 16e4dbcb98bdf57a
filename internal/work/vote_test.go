package work_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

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
		var scripts []Script
		for _, answer := range tc.answers {
			scripts = append(scripts, Says("ANSWER: "+string(answer)))
		}
		got := Start(t, BySeed(scripts...)).OK(Args{"samples": tc.most, "seed": 0})
		Equal(t, []any{got.Vote.Samples, fmt.Sprint(got.Vote.Tally), got.Vote.Decided, got.Content}, []any{tc.samples, tc.tally, tc.decided, "ANSWER: a"})
	}
}

func TestWhichAnswersAreTheSame(t *testing.T) {
	same := func(a, b string) bool {
		got := Start(t, BySeed(Says(a), Says(b))).OK(Args{"samples": 2, "seed": 0})
		Equal(t, got.Notes, nil)
		return len(got.Vote.Tally) == 1
	}
	for _, other := range []string{
		"answer:x=5 KG.", "**Answer:** `x = 5 kg`", "## Final answer: **x = 5 kg**\n", "ANSWER：ｘ ＝ ５ kg。",
		"ANSWER: 6? No.\r\n> _ANSWER: x = 5 kg._\r\n", "So my ANSWER: x = 5 kg", "**ANSWER:**\nx = 5 kg\nThe answer: is above.",
	} {
		if !same("ANSWER: x = 5 kg", other) {
			t.Errorf("%q was counted apart", other)
		}
	}
	Equal(t, same("ANSWER: 4,500", "ANSWER: 4500.00"), true)
	for _, pair := range [][2]string{{"-1.5", "15"}, {".5", "5"}, {"2*3", "23"}, {"1 1/2", "11/2"}, {"C#", "C"}, {"a_b", "ab"}, {"3.10", "3.1"}, {"1,23", "123"}, {"2**3**2", "232"}} {
		if same("ANSWER: "+pair[0], "ANSWER: "+pair[1]) {
			t.Errorf("%q were counted together", pair)
		}
	}
}

// simulatedVotes asks questions of a model that is right 80% of the time and
// spreads its errors over four answers. It returns the mean number of samples,
// the accuracy, and the accuracy of counting all 16 of the same samples.
func simulatedVotes(t testing.TB, questions int) (samples, accuracy, accuracyOf16 float64) {
	answer := func(seed int) int { // 0 is right.
		return max(0, rand.New(rand.NewPCG(uint64(seed), 2)).IntN(20)-15)
	}
	c := Start(t, func(x *Exchange) { x.Answer(fmt.Sprint("ANSWER: ", answer(x.Body.Seed))) })
	c.Forget = true
	for q := range questions {
		got := c.OK(Args{"samples": 16, "seed": q * 16})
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

func TestAVoteChangesNoAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"ANSWER: x**2 + y**2": "x**2 + y**2", "ANSWER: A*": "A*", "ANSWER: *p": "*p", "ANSWER: __init__": "__init__", "ANSWER: `*a*`": "*a*",
		"**ANSWER: 2*3**": "2*3", "* **Answer**: $a$ or $b$": "$a$ or $b$", "ANSWER: (1, 2)": "(1, 2)", "ANSWER: and so on...": "and so on...",
		"ANSWER:\n\\[\n\\frac{1}{2}\n\\]": `\frac{1}{2}`, "ANSWER:\n```go\na()\nb()\n```": "a()\nb()", `So $\boxed{\frac{1}{2}}$.`: `\frac{1}{2}`,
		`ANSWER: $\boxed{\text{(C)}}$`: "C", `ANSWER: \text{a} + \text{b}`: `\text{a} + \text{b}`,
	} {
		Equal(t, Start(t, Says(text)).OK(Args{"samples": 2}).Vote.Answer, want)
	}
}

func TestAVotesAnswerIsAlwaysAPieceOfASample(t *testing.T) {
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
	c, votes := Start(t, func(x *Exchange) { x.Answer(sample(x.Body.Seed)) }), 0
	for seed := 0; seed < 1500; seed += 3 {
		got := c.Call(Args{"samples": 3, "seed": seed})
		Mentions(t, got.Content, got.Vote.Answer)
		for _, count := range got.Vote.Tally {
			Mentions(t, sample(seed)+"\x00"+sample(seed+1)+"\x00"+sample(seed+2), count.Answer)
			votes++
		}
	}
	Equal(t, votes > 500, true)
}
