package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// solve works out a generated task from its words.
func solve(question string) (value int) {
	for _, m := range regexp.MustCompile(`(Start|Add|Subtract|Multiply|Divide)\D+(\d+)`).FindAllStringSubmatch(question, -1) {
		n, _ := strconv.Atoi(m[2])
		value = map[string]int{"Start": n, "Add": value + n, "Subtract": value - n, "Multiply": value * n, "Divide": value / n}[m[1]]
	}
	return value
}

func solves(x *exchange) { x.say(fmt.Sprint("So.\n\nANSWER: ", solve(x.last().Content))) }

// leansOnTheTool is right only when it can delegate.
func leansOnTheTool(x *exchange) {
	switch {
	case x.body.Tools == nil:
		x.say("<script>alert(1)</script>\x1b[2J ANSWER: -1")
	case x.last().Role == "user":
		x.calls(function{"chat_agent", fmt.Sprintf(`{"input_text":%q,"stop":[]}`, x.last().Content)})
	default:
		x.say(call{Result: x.last().Content}.parsed().Content)
	}
}

func TestCompareScoresFourArms(t *testing.T) {
	r := newRig(t, leansOnTheTool, solves)
	out := r.run(0, "", "compare", "-n", "8", "-length", "40", "-price", "2,10", "-worker-price", "1,1", "-out", "out")
	has(t, strings.Join(strings.Fields(out), " "), "without-tool 0% 0–32% 0 8 0 0 800/80 0/0", "with-tool 100% 68–100% 8 0 0 8 1600/160 56/24", "32 of 32, about 0s left",
		"with-tool against without-tool: with-tool is better (won 8 tasks, lost 0; p = 0.0078)", "vote against worker: within noise", "!\x1b")
	saved := parse[report](t, r.saved("out/report.json"))
	equal(t, saved.Format, 1)
	equal(t, len(saved.Attempts), 32)
	equal(t, saved.Arms[3].Worker, tokens{8 * 3 * 7, 8 * 3 * 3})
	equal(t, *saved.Arms[0].Cost, 0.0024)
	has(t, r.saved("out/report.html"), "&lt;script&gt;alert(1)", "cost of 1,000 tasks", "<circle", "let me delegate", "!<script", "!http:", "!https:", "!ZgotmplZ")
}

func TestTheArmBriefReadsOnlyTheConclusion(t *testing.T) {
	r := newRig(t, nil, solves)
	out := r.run(0, "", "compare", "-n", "3", "-arms", "worker,brief", "-out", "out")
	has(t, strings.Join(strings.Fields(out), " "), "brief 100%")
	for _, a := range parse[report](t, r.saved("out/report.json")).Attempts {
		equal(t, strings.Contains(a.Steps[0].Text, "So."), a.Arm == "worker")
	}
}

func TestTheArmChainTakesAStepAtATime(t *testing.T) {
	want := generateChains(1, 5, 1)[0]
	r := newRig(t, nil, func(x *exchange) {
		_, own, _ := strings.Cut(x.last().Content, "new task")
		if strings.Contains(own, want.Steps[4]) && strings.Contains(x.last().Content, want.Steps[0]) {
			x.say("ANSWER: " + want.Answer)
			return
		}
		x.say("ANSWER: 0")
	})
	out := strings.Join(strings.Fields(r.run(0, "", "compare", "-family", "chains", "-length", "5", "-n", "1", "-arms", "chain")), " ")
	has(t, out, "arm steps right", "chain 5 1 of 1", "the worker wrote 15 tokens")
	has(t, r.run(2, "", "compare", "-arms", "chain"), "-family chains")
}

func TestCompareResumesWithoutPayingTwice(t *testing.T) {
	var r *rig
	var n atomic.Int32
	r = newRig(t, nil, func(x *exchange) {
		switch n.Add(1) {
		case 2:
			http.Error(x, "flagged, for "+testKey, http.StatusBadRequest)
		case 4:
			r.interrupts <- os.Interrupt
			<-x.request.Context().Done()
		default:
			solves(x)
		}
	})
	command := []string{"compare", "-arms", "worker", "-n", "6", "-parallel", "1"}
	has(t, strings.Join(strings.Fields(r.run(1, "", command...)), " "), "worker 100% 34–100% 2 0 1", "unfinished", "resumes", "!"+testKey)
	has(t, r.run(0, "", command...), "4 attempts to make, and 2 saved")
	has(t, r.run(0, "", command...), "0 attempts to make, and 6 saved")
	equal(t, n.Load(), 8)

	// A torn last line loses that attempt alone, and other settings share nothing.
	ledger := r.saved("results/*/attempts.jsonl")
	r.write("torn/attempts.jsonl", ledger[:len(ledger)-20])
	command = append(command, "-out", "torn")
	has(t, r.run(0, "", command...), "1 attempts to make", "line 7, is damaged")
	has(t, r.run(0, "", command...), "0 attempts to make")
	has(t, r.run(0, "", append(command, "-worker-max-tokens", "99")...), "6 attempts to make")
	r.write("torn/attempts.jsonl", `{"format":2}`)
	has(t, r.run(1, "", command...), "newer")
}

// testdata/format1 was saved by a lab of format 1, and must open for good.
func TestSavedAttemptsOfFormat1StillOpen(t *testing.T) {
	r := newRig(t, nil, nil)
	r.write("out/attempts.jsonl", readFile(t, "testdata/format1/attempts.jsonl"))
	has(t, strings.Join(strings.Fields(r.run(0, "", "compare", "-n", "1", "-length", "2", "-out", "out")), " "),
		"0 attempts to make", "with-tool 100% 21–100% 1 0 0 1 200/20 7/3")
}

func TestAModelThatGivesNoAnswerIsWrongNotFailed(t *testing.T) {
	r := newRig(t, func(x *exchange) {
		x.delta(members{"content": fmt.Sprint("and so ", solve(x.last().Content))}, nil)
		x.end("length")
	}, func(x *exchange) { x.say("no idea") })
	has(t, r.run(0, "", "compare", "-n", "1", "-out", "out"), "never called a tool", "the output limit cut 1")
	for _, s := range parse[report](t, r.saved("out/report.json")).Arms {
		equal(t, s.Right, 0)
		equal(t, s.Wrong, 1)
		equal(t, s.Failed, 0)
	}
}

func TestTaskFiles(t *testing.T) {
	r := newRig(t, nil, func(x *exchange) { x.say("ANSWER: $1,200.00") })
	r.write("good.jsonl", bom+`{"question":"a","answer":"2*600=<<2*600=1200>>1200\n#### 1,200"}`+"\r\n\r\n"+` {"Question":"b","Answer":1200,"id":7}`)
	has(t, r.run(0, "", "compare", "-arms", "Worker, worker", "good.jsonl"), "Tasks: 2 ", "100%")

	r.write("bad.jsonl", `{"question":"a","answer":1}`+"\n\n{oops\n"+`{"question":"a","answer":null}`+"\n"+`{"question":"a","answer":[1]}`+"\n\"caf\xe9\"")
	has(t, r.run(2, "", "compare", "bad.jsonl"), "!line 1", "line 3", "line 4", "line 5", "line 6: it is not UTF-8")
	for _, bad := range [][]string{{"gone.jsonl"}, {"-n", "3", "good.jsonl"}, {"-arms", "nope"}, {"-price", "1"}, {"-samples", "1"}} {
		r.run(2, "", append([]string{"compare"}, bad...)...)
	}
	_, delegated := r.seen()
	equal(t, len(delegated), 2)
}

func TestMarking(t *testing.T) {
	for _, tc := range []struct {
		reply, want string
		right       bool
	}{
		{"**Answer:** 18 dollars.", "18", true}, {"ANSWER: 3\nNo.\nANSWER: 4", "3", false}, {"So it is 20-2 = 18.", "18", true},
		{"ANSWER: -18", "18", false}, {"ANSWER: −18", "-18", true}, {"ANSWER: 180", "18", false}, {"ANSWER: 1/2", "0.5", true},
		{"ANSWER: 1/0", "1", false}, {"ANSWER: 010", "10", true}, {"<think>ANSWER: 5</think>6", "5", false}, {"", "0", false},
		{"answer: `new  york`.", "New York", true}, {"ANSWER: York", "New York", false},
	} {
		if isRight(statedAnswer(tc.reply, false), tc.want) != tc.right {
			t.Errorf("%+v", tc)
		}
	}
}

func TestStatistics(t *testing.T) {
	near := func(got, want float64) { t.Helper(); equal(t, math.Abs(got-want) < 1e-4, true) }
	interval := wilson(50, 100)
	near(interval[0], 0.4038)
	near(interval[1], 0.5962)
	near(signTest(9, 1), 22.0/1024)
	near(signTest(0, 0), 1)
	near(signTest(3000, 3000), 1)
}

// topicOf reads a generated message as a perfect model would.
func topicOf(line string) string {
	for topic, all := range subjects {
		if slices.ContainsFunc(all, func(s string) bool { return strings.Contains(line, s) }) {
			return topic
		}
	}
	return ""
}

// smallContext counts the messages that it is shown, unless they are too many, and labels them for a map.
func smallContext(x *exchange) {
	text := x.last().Content
	_, wanted, _ := strings.Cut(text, "How many messages are about ")
	count, labels := 0, ""
	for line := range strings.Lines(text) {
		count += one(strings.HasPrefix(wanted, topicOf(line)+"?"))
		if number, _, numbered := strings.Cut(line, "| "); numbered {
			labels += number + ": " + topicOf(line) + "\n"
		}
	}
	if len(text) > 9000 {
		http.Error(x, "the request exceeds the context size", http.StatusBadRequest)
	} else {
		x.say(cmp.Or(labels, fmt.Sprint("ANSWER: ", count)))
	}
}

func TestCountingTasksOfTwoLengths(t *testing.T) {
	r := newRig(t, func(x *exchange) {
		switch question := x.body.Messages[min(1, len(x.body.Messages)-1)].Content; {
		case x.body.Tools == nil:
			smallContext(x)
		case x.last().Role == "user":
			has(t, question, "!Thanks")
			x.calls(function{"chat_agent_map", fmt.Sprintf(`{"files":%q,"input_text":"x","labels":%q,"returns":"labels"}`, strings.Split(question, `"`)[1], strings.Join(topics, ","))})
		default:
			_, wanted, _ := strings.Cut(question, "are about ")
			wanted, _, _ = strings.Cut(wanted, "?")
			has(t, x.last().Content, `!"next"`)
			x.say(fmt.Sprint("ANSWER: ", strings.Count(call{Result: x.last().Content}.parsed().Content, ":"+wanted+"\n")))
		}
	}, smallContext)
	r.environ = append(r.environ, "THINKING_AGENT_WAIT=1ms", "THINKING_AGENT_PAGE=2000") // So every result has "next".
	out := strings.Join(strings.Fields(r.run(0, "", "compare", "-family", "counting", "-length", "20,300", "-n", "2", "-out", "out")), " ")
	has(t, out, "without-tool 20 2 of 2 0 110 0", "worker 20 2 of 2", "without-tool 300 0 of 2", "with-tool 300 2 of 2 0 220", "worker 300 0 of 2",
		"map 300 2 of 2 0 0", "2 of the inputs did not fit")
	has(t, r.saved("out/report.html"), "Accuracy against the input&#39;s length", "tokens a task against", "!ZgotmplZ", "!NaN")
	has(t, r.run(2, "", "compare", "-arms", "map"), "-family counting")
}

func TestATasksOwnFiles(t *testing.T) {
	r := newRig(t, smallContext, smallContext)
	r.write("in/mail.txt", subjects["money"][0]+"\n")
	r.write("in/tasks.jsonl", `{"question":"How many messages are about money?","answer":1,"files":["mail.txt"],"labels":["money","other"],"count":"money"}`)
	command := []string{"compare", "-arms", "without-tool,worker,map", "in/tasks.jsonl"}
	equal(t, strings.Count(r.run(0, "", command...), "1 of 1"), 3)
	r.write("in/mail.txt", subjects["money"][1]+"\n")
	has(t, r.run(0, "", command...), "3 attempts to make")
	r.write("in/tasks.jsonl", `{"question":"a","answer":1,"files":["gone.txt"]}`)
	has(t, r.run(2, "", command...), "line 1", "gone.txt")
}

func TestARunStopsWhenMoreWouldBeInVain(t *testing.T) {
	badKey := func(x *exchange) { http.Error(x, "bad key", http.StatusUnauthorized) }
	tomorrow := func(x *exchange) {
		x.Header().Set("Retry-After", time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat))
		http.Error(x, "daily limit", http.StatusTooManyRequests)
	}
	for _, arm := range []string{"without-tool", "worker"} {
		for cause, script := range map[string]func(*exchange){"bad key": badKey, "asks for a wait": tomorrow} {
			r := newRig(t, script, script)
			has(t, r.run(1, "", "compare", "-arms", arm, "-parallel", "1"), "stopped", cause)
			thinkers, delegated := r.seen()
			equal(t, len(thinkers)+len(delegated), 1)
		}
	}
}

func TestRetryAfterHoldsEveryRequestBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate
		g.pause(90 * time.Second)
		g.pause(time.Second)
		began := time.Now()
		equal(t, g.wait(t.Context()), nil)
		equal(t, time.Since(began), 90*time.Second)
		equal(t, g.closed(), nil)
	})
}

func TestAnAttemptWhoseToolsWereDownIsFailedAndRedone(t *testing.T) {
	var fixed atomic.Bool
	r := newRig(t, leansOnTheTool, func(x *exchange) {
		if !fixed.Load() {
			x.delta(members{"content": "half"}, nil)
			panic(http.ErrAbortHandler)
		}
		solves(x)
	})
	command := []string{"compare", "-arms", "with-tool", "-n", "1", "-length", "2", "-out", "out"}
	has(t, r.run(1, "", command...), "with-tool, failed")
	fixed.Store(true)
	has(t, r.run(0, "", command...), "with-tool, right")

	// An older lab saved such an attempt as wrong.
	var saved attempt
	equal(t, json.Unmarshal([]byte(strings.Split(r.saved("out/attempts.jsonl"), "\n")[1]), &saved), nil)
	saved.Verdict, saved.Steps[0].Calls[0] = wrong, call{Result: "Error: the server has exited", Failed: true}
	line, _ := json.Marshal(saved)
	r.write("out/attempts.jsonl", string(line))
	has(t, r.run(0, "", command...), "1 attempts to make", "with-tool, right")
}

func TestTheLimitOnAReplyIsNamed(t *testing.T) {
	r := newRig(t, func(x *exchange) {
		for range 65 {
			fmt.Fprintf(x, ": %s\n", strings.Repeat("x", 1<<20))
		}
	}, nil)
	has(t, r.run(0, "hi", "chat"), "limit of 64 MiB")
}
