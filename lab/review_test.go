package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

var numberedRow = regexp.MustCompile(`(?m)^(\d+)\| (\d+);`)

// Of 20 rows, the even ones are sharp. The worker is wrong on rows 1 to 3, and
// unsure of rows 2 to 5. The strong model is wrong on rows 5 and 20.
func reviewRig(t *testing.T, strongIsDown *atomic.Bool) *rig {
	label := func(id string, wrong ...string) string {
		flip := strings.Contains(fmt.Sprint(" ", strings.Join(wrong, " "), " "), " "+id+" ")
		return map[bool]string{true: "sharp", false: "soft"}[(id[len(id)-1]%2 == 0) != flip]
	}
	r := newRig(t, func(x *exchange) {
		if strongIsDown.Load() && strings.Contains(x.last().Content, "| 20;") {
			x.WriteHeader(401)
			return
		}
		reply := ""
		for _, m := range numberedRow.FindAllStringSubmatch(x.last().Content, -1) {
			reply += fmt.Sprintf("**%s**: %s\n", m[1], strings.ToUpper(label(m[2], "5", "20")))
		}
		x.say(reply)
	}, func(x *exchange) {
		for _, m := range numberedRow.FindAllStringSubmatch(x.last().Content, -1) {
			chance := map[bool]float64{true: 0.5, false: 0.9}[len(m[2]) == 1 && strings.Contains("2345", m[2])]
			fmt.Fprintf(x, `data: {"choices":[{"delta":{"content":"%s: %s\n"},"logprobs":{"content":[{"token":"x","logprob":%v}]}}]}`+"\n\n",
				m[1], label(m[2], "1", "2", "3"), math.Log(chance))
		}
		x.end("stop")
	})
	data, key := bom+"id;text\r\n", "id,kind\n"
	for id := 1; id <= 20; id++ {
		data += fmt.Sprint(id, ";<b>row</b>\r\n")
		key += fmt.Sprint(21-id, ", ", label(fmt.Sprint(21-id)), "\n")
	}
	r.write("data.csv", data)
	r.write("key.csv", key)
	return r
}

func TestReviewScoresThreeWaysAndResumes(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	r := reviewRig(t, &down)
	words := strings.Fields("review -rows 10 -price 1000,2000 -worker-price 100,100 data.csv key.csv")
	has(t, r.run(1, "", words...), "the same command resumes")
	down.Store(false)
	has(t, r.run(0, "", words...), "strong  20", "both    4", "a caller types")
	strong, worker := r.seen()
	equal(t, len(strong), 4)
	equal(t, len(worker), 8) // Only the request that failed went twice.

	var got []string
	for _, s := range parse[reviewReport](t, r.saved("results/*/review.json")).Arms {
		got = append(got, fmt.Sprintf("%s %d %v %v %.3f", s.Arm, s.Right, s.Strong.In, s.Worker.In, *s.Cost))
	}
	equal(t, got, []string{"strong 18 300 0 0.360", "worker 17 0 56 0.008", "both 18 100 56 0.128"})
	has(t, r.saved("results/*/corrected.csv"), "2;<b>row</b>;sharp;100;data.csv:3")
	has(t, r.saved("results/*/review.html"), "share of rows reviewed", `d="M60 62L`, "&lt;b&gt;row", "!<b>row")
}

func TestTheKeyCanStandInForTheStrongModel(t *testing.T) {
	r := reviewRig(t, new(atomic.Bool))
	has(t, r.run(0, "", "review", "-upper-bound", "data.csv", "key.csv"), "upper bound", "both    4         19")
	strong, _ := r.seen()
	equal(t, len(strong), 0)
}

func TestABadKeyIsNamedBeforeAnythingIsSpent(t *testing.T) {
	r := reviewRig(t, new(atomic.Bool))
	for key, words := range map[string]string{"id,kind\n1,a\n": `no row for the id "2"`, "id,kind\n1,a\n1,b\n": "one label", "kind\na\n": "first column"} {
		r.write("key.csv", key)
		has(t, r.run(2, "", "review", "data.csv", "key.csv"), words)
	}
}

func TestReviewWithExamplesAndAnAudit(t *testing.T) {
	r := reviewRig(t, new(atomic.Bool))
	r.write("old.csv", "id,text,kind\n101,a row,sharp\n102,one more row,odd\n")
	has(t, r.run(0, "", strings.Fields("review -upper-bound -examples old.csv -audit 20 data.csv key.csv")...),
		"agreed with 15 of 16 rows", "93–94%. By the key, the whole table's is 95%")
	_, worker := r.seen()
	equal(t, len(worker), 20)
	equal(t, parse[reviewReport](t, r.saved("results/*/review.json")).Audit.Confusions, []string{"soft, taken for sharp: 1"})
	has(t, r.run(2, "", "review", "-audit", "5", "data.csv", "key.csv"), "from 20 to 500")
}
