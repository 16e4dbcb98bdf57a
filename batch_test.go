package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPlanPassesAnswersAlong(t *testing.T) {
	c := setup{script: func(x *exchange) { x.answer(fmt.Sprint("answer\n\n", x.body.Seed)) }, env: env{"THINKING_AGENT_CONCURRENCY": "1"}}.start(t)
	got := c.ok(args{"context": "facts", "mood": 1, "tasks": string(encode([]args{
		{"id": "sum", "input_text": "add", "seed": 1, "needs": []any{"left", 3, "3"}},
		{"id": "left", "input_text": "x", "seed": 2},
		{"input_text": "x", "seed": 3, "keep": "true"},
		{"input_text": "x", "seed": 4},
	}))})
	var results []string
	for _, r := range got.Results {
		results = append(results, r.ID+"="+r.Content)
	}
	equal(t, results, []string{"sum=answer\n\n1", "left=", "3=answer\n\n3", "4=answer\n\n4"})
	mentions(t, got.Notes, "mood")
	sum := c.requests()[slices.IndexFunc(c.requests(), func(x *exchange) bool { return x.body.Seed == 1 })]
	equal(t, sum.prompt(), "facts\n\nAnswer of task \"left\":\n```\nanswer\n\n2\n```\n\nAnswer of task \"3\":\n```\nanswer\n\n3\n```\n\nadd")
}

func TestAPlanIsCheckedBeforeAnythingIsSent(t *testing.T) {
	c := start(t, nil)
	task := func(more args) args { more["input_text"] = "x"; return more }
	for words, tasks := range map[string]any{
		"1 to 128":        []args{},
		"128 tasks":       slices.Repeat([]args{task(args{})}, 129),
		"be an object":    []int{7},
		`"2": top_p`:      []args{task(args{}), task(args{"top_p": 9})},
		"depends_on":      []args{task(args{"depends_on": "1"})},
		`the id "2"`:      []args{task(args{"id": 2}), task(args{})},
		"ghost":           []args{task(args{"needs": "ghost"})},
		"2 → 3 → 2":       []args{task(args{"needs": 2}), task(args{"needs": 3}), task(args{"needs": 2})},
		"1 → 1":           []args{task(args{"needs": 1})},
		"limit of 512":    slices.Repeat([]args{task(args{"samples": 20, "max_rounds": 10})}, 3),
		"without -root":   []args{task(args{"files": "a"})},
		"true or false":   []args{task(args{"keep": "perhaps"})},
		"tasks is requir": nil,
	} {
		c.fails(args{"tasks": tasks}, "validation/fix_input", words)
	}
	c.fails(args{"context": strings.Repeat("x", mib), "tasks": slices.Repeat([]args{task(args{})}, 64)}, "validation/fix_input", "64 MiB")
	equal(t, len(c.requests()), 0)
}

func TestAnswersCanOverfillAPrompt(t *testing.T) {
	got := start(t, says(strings.Repeat("x", mib))).fails(args{"tasks": []args{
		{"input_text": "x"}, {"input_text": strings.Repeat("y", 15*mib), "needs": 1},
	}}, "validation/fix_input", "16 MiB")
	equal(t, len(got.Results[0].Content), mib)

	// Task 2 fails, so the many that need it hold answer 1 but send nothing.
	tasks := append([]args{{"input_text": "x", "seed": 0}, {"input_text": "x", "seed": 1}}, slices.Repeat([]args{{"input_text": "x", "needs": []int{1, 2}}}, 70)...)
	mentions(t, start(t, bySeed(says(strings.Repeat("x", mib)), refuses(400, "no"))).call(args{"tasks": tasks}).text, "64 MiB")
}

func TestAPlanThatIsInterrupted(t *testing.T) {
	plan := args{"tasks": []args{{"input_text": "x", "seed": 0}, {"input_text": "x", "seed": 1, "samples": 5}, {"input_text": "x", "seed": 1, "needs": 2}}}
	bubble(t, "by its deadline keeps what it has", func(t *testing.T) {
		got := setup{script: bySeed(says("done"), stalls), env: env{timeoutSetting: "9"}}.start(t).fails(plan, "network/retry", timeoutSetting)
		equal(t, []string{got.Results[0].Content, got.Results[1].Content}, []string{"done", "so far"})
	})
	bubble(t, "by a cancel sends no more", func(t *testing.T) {
		c := setup{script: stalls, env: env{"THINKING_AGENT_CONCURRENCY": "2"}}.start(t)
		id := c.begin("chat_agent_batch", plan)
		synctest.Wait()
		c.cancel(id)
		c.quiet()
		equal(t, []int{len(c.requests()), c.stillOpen()}, []int{2, 0})
	})
}

// On the fake clock a plan that hangs is a deadlock, which fails the test.
func TestRandomPlansWithRandomFailures(t *testing.T) {
	for seed := range uint64(150) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			n := 1 + rng.IntN(24)
			type spec struct {
				needs         []int
				takes         time.Duration
				fate          int // 0 is refused, 1 breaks off, and the others succeed.
				began, ended  time.Time
				runs          int
				blocked, keep bool
			}
			specs, tasks, order := make([]spec, n), make([]args, n), rng.Perm(n)
			for rank, i := range order {
				s := &specs[i]
				s.takes, s.fate, s.keep = time.Duration(1+rng.IntN(900))*time.Millisecond, rng.IntN(12), rng.IntN(4) == 0
				var needs []int
				for _, earlier := range order[:rank] {
					if rng.IntN(n) < 3 {
						s.needs, needs = append(s.needs, earlier), append(needs, earlier+1)
						s.blocked = s.blocked || specs[earlier].blocked || specs[earlier].fate < 2
					}
				}
				tasks[i] = args{"input_text": "x", "seed": i, "needs": needs, "keep": s.keep}
			}

			var mu sync.Mutex
			reported, width := 0, []int{1, 3, 32}[rng.IntN(3)]
			began := time.Now()
			got := setup{env: env{"THINKING_AGENT_CONCURRENCY": fmt.Sprint(width)}, script: func(x *exchange) {
				s := &specs[x.body.Seed]
				time.Sleep(s.takes)
				mu.Lock()
				defer mu.Unlock()
				s.began, s.ended, s.runs = x.at, time.Now(), s.runs+1
				equal(t, strings.Count(x.prompt(), "<"), len(s.needs))
				for _, need := range s.needs {
					mentions(t, x.prompt(), fmt.Sprint("<", need, ">"))
				}
				if s.fate == 0 {
					refuses(400, "no")(x)
					return
				}
				tokens := 1 + x.body.Seed*s.fate
				reported += tokens
				x.raw(fmt.Sprintf(`data: {"choices":[{"delta":{"content":"<%d>"}}],"usage":{"total_tokens":%d}}`+"\n\n", x.body.Seed, tokens))
				if s.fate > 1 {
					x.raw(event(args{}, "stop"))
				}
			}}.start(t).call(args{"tasks": tasks})

			firstError := ""
			for i, r := range got.Results {
				s, ready := specs[i], began
				equal(t, []any{r.ID, r.Success, s.runs == 0, s.runs <= 1}, []any{fmt.Sprint(i + 1), !s.blocked && s.fate > 1, s.blocked, true})
				for _, need := range s.needs {
					if specs[need].ended.After(ready) {
						ready = specs[need].ended
					}
				}
				if !s.blocked && (s.began.Before(ready) || width >= n && s.began.After(ready)) {
					t.Errorf("task %d began %v from when it was ready", i+1, s.began.Sub(ready))
				}
				used, usedWell := false, true
				for j, user := range specs {
					if slices.Contains(user.needs, i) {
						used, usedWell = true, usedWell && got.Results[j].Success
					}
				}
				equal(t, r.Content != "", !s.blocked && s.fate > 0 && (s.keep || !used || !usedWell))
				if firstError == "" {
					firstError = r.Error
				}
			}
			equal(t, []any{len(got.Results), got.Error, got.Usage == nil}, []any{n, firstError, reported == 0})
			if got.Usage != nil {
				equal(t, got.Usage.Total, reported)
			}
		})
	}
}
