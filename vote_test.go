package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// bySeed gives the nth sample of a call with seed 0 the nth script, and any later one the last.
func bySeed(scripts ...script) script {
	return func(x *exchange) { scripts[min(x.body.Seed, len(scripts)-1)](x) }
}

func TestThreeThatAgreeRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, func(x *exchange) { time.Sleep(time.Second); x.answer("So.\n\nANSWER: Paris") })
		began := time.Now()
		got := c.ok(args{"samples": 16, "seed": 10})
		equal(t, time.Since(began), time.Second)
		mentions(t, got.text, `"vote":{"answer":"Paris","decided":true,"samples":3,"tally":[{"answer":"Paris","count":3}]}`, `"total_tokens":15`)
		var seeds []int
		for _, x := range c.requests() {
			seeds = append(seeds, x.body.Seed)
		}
		slices.Sort(seeds)
		equal(t, seeds, []int{10, 11, 12})
		mentions(t, c.last().prompt(), "task", "ANSWER:")
	})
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
		var scripts []script
		for _, answer := range tc.answers {
			scripts = append(scripts, says("ANSWER: "+string(answer)))
		}
		got := start(t, bySeed(scripts...)).ok(args{"samples": tc.most, "seed": 0})
		equal(t, []any{got.Vote.Samples, fmt.Sprint(got.Vote.Tally), got.Vote.Decided, got.Content}, []any{tc.samples, tc.tally, tc.decided, "ANSWER: a"})
	}
}

func TestWhichAnswersAreTheSame(t *testing.T) {
	same := func(a, b string) bool {
		got := start(t, bySeed(says(a), says(b))).ok(args{"samples": 2, "seed": 0})
		equal(t, got.Notes, nil)
		return len(got.Vote.Tally) == 1
	}
	for _, other := range []string{
		"answer:x=5 KG.", "**Answer:** `x = 5 kg`", "## Final answer: **x = 5** kg\n", "ANSWER：ｘ ＝ ５ kg。",
		"ANSWER: 6? No.\r\n> _ANSWER: x = 5 kg._\r\n", "So my ANSWER: x = 5 kg", "**ANSWER:**\nx = 5 kg\nThe answer: is above.",
	} {
		if !same("ANSWER: x = 5 kg", other) {
			t.Errorf("%q was counted apart", other)
		}
	}
	for _, pair := range [][2]string{{"-1.5", "15"}, {".5", "5"}, {"2*3", "23"}, {"1 1/2", "11/2"}, {"C#", "C"}, {"a_b", "ab"}} {
		if same("ANSWER: "+pair[0], "ANSWER: "+pair[1]) {
			t.Errorf("%q were counted together", pair)
		}
	}
}

func TestSamplesThatCastNoVote(t *testing.T) {
	got := start(t, bySeed(says("no line"), refuses(400, "flaky"), cut("ANSWER: 12"), says("ANSWER: 125"))).ok(args{"samples": 16, "seed": 0, "temperature": 0.2})
	equal(t, []any{fmt.Sprint(got.Vote.Tally), got.Vote.Samples, got.Usage.Total}, []any{"[{125 3}]", 6, 25})
	mentions(t, got.Notes, "1 of 6 samples failed", "flaky", "2 of 6 samples had no ANSWER", "temperature")

	equal(t, start(t, says("no line")).fails(args{"samples": 3}, "api/fix_input", "ANSWER").Content, "no line")
	start(t, func(x *exchange) { x.answer(x.prompt()) }).fails(args{"samples": 3}, "api/fix_input", "ANSWER") // An echo is no vote.
	c := start(t, refuses(401, "Invalid token"))
	c.fails(args{"samples": 32}, "api/report", "Invalid token")
	equal(t, len(c.requests()), 3)

	bubble(t, "votes outlive the deadline", func(t *testing.T) {
		got := setup{script: bySeed(says("ANSWER: 1"), stalls), env: env{timeoutSetting: "5"}}.start(t).ok(args{"samples": 9, "seed": 0})
		equal(t, []any{got.Vote.Answer, got.Vote.Samples}, []any{"1", 3})
		mentions(t, got.Notes, timeoutSetting)
	})
}

// simulatedVotes asks questions of a model that is right 80% of the time and
// spreads its errors over four answers. It returns the mean number of samples,
// the accuracy, and the accuracy of counting all 16 of the same samples.
func simulatedVotes(t testing.TB, questions int) (samples, accuracy, accuracyOf16 float64) {
	answer := func(seed int) int { // 0 is right.
		return max(0, rand.New(rand.NewPCG(uint64(seed), 2)).IntN(20)-15)
	}
	c := start(t, func(x *exchange) { x.answer(fmt.Sprint("ANSWER: ", answer(x.body.Seed))) })
	c.forget = true
	for q := range questions {
		got := c.ok(args{"samples": 16, "seed": q * 16})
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
