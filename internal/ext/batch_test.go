package ext_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestRandomPlansWithRandomFailures(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			n := 1 + rng.IntN(24)
			type spec struct {
				needs         []int
				takes         time.Duration
				fate          int // 0 is refused, 1 is filtered midway, and the others succeed.
				began, ended  time.Time
				runs          int
				blocked, keep bool
			}
			specs, tasks, order := make([]spec, n), make([]rig.Args, n), rng.Perm(n)
			for rank, i := range order {
				s := &specs[i]
				s.takes, s.fate, s.keep = time.Duration(1+rng.IntN(4))*time.Millisecond, rng.IntN(12), rng.IntN(4) == 0
				var needs []int
				for _, earlier := range order[:rank] {
					if rng.IntN(n) < 3 {
						s.needs, needs = append(s.needs, earlier), append(needs, earlier+1)
						s.blocked = s.blocked || specs[earlier].blocked || specs[earlier].fate < 2
					}
				}
				tasks[i] = rig.Args{"input_text": "x", "seed": i, "needs": needs, "keep": s.keep}
			}

			var mu sync.Mutex
			reported, width := 0, []int{1, 3, 32}[rng.IntN(3)]
			began := time.Now()
			got := rig.Setup{Env: rig.Env{"THINKING_AGENT_CONCURRENCY": fmt.Sprint(width)}, Script: func(x *rig.Exchange) {
				s := &specs[x.Body.Seed]
				time.Sleep(s.takes)
				mu.Lock()
				defer mu.Unlock()
				s.began, s.ended, s.runs = x.At, time.Now(), s.runs+1
				rig.Equal(t, strings.Count(x.Prompt(), "<"), len(s.needs))
				for _, need := range s.needs {
					rig.Mentions(t, x.Prompt(), fmt.Sprint("<", need, ">"))
				}
				if s.fate == 0 {
					rig.Refuses(400, "The seed is wrong.")(x)
					return
				}
				tokens := 1 + x.Body.Seed*s.fate
				reported += tokens
				x.Raw(fmt.Sprintf(`data: {"choices":[{"delta":{"content":"<%d>"}}],"usage":{"total_tokens":%d}}`+"\n\n", x.Body.Seed, tokens))
				if s.fate > 1 {
					x.Raw(rig.Event(rig.Args{}, "stop"))
				} else {
					x.Raw(`data: {"error":{"code":"data_inspection_failed"}}` + "\n\n")
				}
			}}.Start(t).Call(rig.Args{"tasks": tasks})

			firstError := ""
			for i, r := range got.Results {
				s, ready := specs[i], began
				rig.Equal(t, r.ID, fmt.Sprint(i+1))
				rig.Equal(t, r.Success, !s.blocked && s.fate > 1)
				rig.Equal(t, s.runs == 0, s.blocked)
				rig.True(t, s.runs <= 1)
				for _, need := range s.needs {
					if specs[need].ended.After(ready) {
						ready = specs[need].ended
					}
				}
				if !s.blocked && s.began.Before(ready) {
					t.Errorf("task %d began %v from when it was ready", i+1, s.began.Sub(ready))
				}
				used, usedWell := false, true
				for j, user := range specs {
					if slices.Contains(user.needs, i) {
						used, usedWell = true, usedWell && got.Results[j].Success
					}
				}
				rig.Equal(t, r.Content != "", !s.blocked && s.fate > 0 && (s.keep || !used || !usedWell))
				if firstError == "" {
					firstError = r.Error
				}
			}
			rig.Equal(t, len(got.Results), n)
			rig.Equal(t, got.Error, firstError)
			rig.Equal(t, got.Usage == nil, reported == 0)
			if got.Usage != nil {
				rig.Equal(t, got.Usage.Total, reported)
			}
		})
	}
}

func TestARefusalStaysInProportion(t *testing.T) {
	c := rig.Setup{Args: []string{"-root", rig.Folder(t)}}.Start(t)
	task := rig.Args{"id": strings.Repeat("i ", 5000), "input_text": "x", "files": strings.Fields("a b c d e f g h"), strings.Repeat("n ", 5000): 1}
	got := c.Fails(rig.Args{"tasks": slices.Repeat([]rig.Args{task}, 128)}, "validation/fix_input", " more")
	rig.Equal(t, len(got.Errors), 21)
	rig.True(t, len(got.Text) < 30_000)
}

// Arguments are refused, or else in range and fit to send.
func FuzzArguments(f *testing.F) {
	f.Add([]byte(`{"input_text":"x","temperature":"0.5","max_tokens":3.0,"stop":"[\"a\"]","seed":-1e3,"mode":"verify"}`))
	f.Add([]byte(`{"input_text":"x","top_p":"NaN","samples":1e99,"json_schema":{"a":[]},"needs":[2,"3"],"id":1,"keep":"TRUE"}`))
	f.Add([]byte(`{"input_text":"x","json_schema":" {\"a\":1}","max_rounds":"32","needs":"1"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !utf8.Valid(data) || !json.Valid(data) {
			t.Skip()
		}
		c := rig.Start(t, rig.Refuses(401, "no"))
		got := c.Call(rig.Args{"tasks": []json.RawMessage{data}})
		if got.Type == "validation" {
			rig.Equal(t, len(c.Requests()), 0)
			return
		}
		x := c.Last()
		within := func(name string, least, most float64) bool {
			n, ok := wire.Decode[float64](x.Fields[name])
			return ok && least <= n && n <= most
		}
		rig.True(t, got.Results[0].ID != "" && strings.TrimSpace(x.Prompt()) != "" && len(c.Requests()) <= 3 &&
			within("temperature", 0, 2) && within("top_p", 0, 1) && within("max_tokens", 1, 384_000))
	})
}

func TestAPlanPassesAnswersAlong(t *testing.T) {
	c := rig.Setup{Script: func(x *rig.Exchange) { x.Answer(fmt.Sprint("answer\n\n", x.Body.Seed)) }, Env: rig.Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
	got := c.OK(rig.Args{"context": "facts", "mood": 1, "tasks": string(wire.Encode([]rig.Args{
		{"id": "sum", "input_text": "add", "seed": 1, "needs": []any{"left", 3, "3"}},
		{"id": "left", "input_text": "x", "seed": 2},
		{"input_text": "x", "seed": 3, "keep": "true"},
		{"input_text": "x", "seed": 4},
	}))})
	var results []string
	for _, r := range got.Results {
		results = append(results, r.ID+"="+r.Content)
	}
	rig.Equal(t, results, []string{"sum=answer\n\n1", "left=", "3=answer\n\n3", "4=answer\n\n4"})
	rig.Mentions(t, got.Notes, "mood")
	sum := c.Requests()[slices.IndexFunc(c.Requests(), func(x *rig.Exchange) bool { return x.Body.Seed == 1 })]
	rig.Mentions(t, sum.Prompt(), "facts\n\nEarlier task \"left\":", "answer\n\n2", `task "3"`, "answer\n\n3", "\nadd")
	rig.Equal(t, strings.Count(sum.Prompt(), "facts"), 1)
}

func TestAPlanIsCheckedBeforeAnythingIsSent(t *testing.T) {
	c := rig.Start(t, nil)
	task := func(more rig.Args) rig.Args { more["input_text"] = "x"; return more }
	for words, tasks := range map[string]any{
		"1 to 128":        []rig.Args{},
		"128 tasks":       slices.Repeat([]rig.Args{task(rig.Args{})}, 129),
		"be an object":    []int{7},
		`"2": top_p`:      []rig.Args{task(rig.Args{}), task(rig.Args{"top_p": 9})},
		"depends_on":      []rig.Args{task(rig.Args{"depends_on": "1"})},
		`the id "2"`:      []rig.Args{task(rig.Args{"id": 2}), task(rig.Args{})},
		"ghost":           []rig.Args{task(rig.Args{"needs": "ghost"})},
		"2 → 3 → 2":       []rig.Args{task(rig.Args{"needs": 2}), task(rig.Args{"needs": 3}), task(rig.Args{"needs": 2})},
		"1 → 1":           []rig.Args{task(rig.Args{"needs": 1})},
		"limit of 512":    slices.Repeat([]rig.Args{task(rig.Args{"samples": 20, "max_rounds": 10})}, 3),
		"without -root":   []rig.Args{task(rig.Args{"files": "a"})},
		"true or false":   []rig.Args{task(rig.Args{"keep": "perhaps"})},
		"tasks is requir": nil,
	} {
		c.Fails(rig.Args{"tasks": tasks}, "validation/fix_input", words)
	}
	c.Fails(rig.Args{"context": strings.Repeat("x", rig.MiB), "tasks": slices.Repeat([]rig.Args{task(rig.Args{})}, 64)}, "validation/fix_input", "64 MiB")
	rig.Equal(t, len(c.Requests()), 0)
}

func TestAPlansDefaults(t *testing.T) {
	c := rig.Start(t, nil)
	for _, tc := range []struct{ task, sent rig.Args }{
		{rig.Args{}, rig.Args{"max_tokens": 20, "temperature": 0, "messages": []rig.Message{{Role: "system", Content: "role"}, {Role: "user", Content: "x"}}}},
		{rig.Args{"max_tokens": 9, "system_prompt": "own"}, rig.Args{"max_tokens": 9, "messages": []rig.Message{{Role: "system", Content: "own"}, {Role: "user", Content: "x"}}}},
		{rig.Args{"mode": "diverge"}, rig.Args{"temperature": 1.2}},
	} {
		tc.task["input_text"] = "x"
		c.OK(rig.Args{"max_tokens": 20, "temperature": 0, "system_prompt": "role", "tasks": []rig.Args{tc.task}})
		c.Sent(tc.sent)
	}
	rig.Equal(t, len(c.Fails(rig.Args{"max_tokens": 0, "tasks": slices.Repeat([]rig.Args{{"input_text": "x"}}, 3)}, "validation/fix_input", "max_tokens").Errors), 1)
}

func TestAPlanSaysWhatWasCutAndWhatToSendAgain(t *testing.T) {
	got := rig.Start(t, rig.BySeed(rig.Cut("half"), rig.Says("ok"), rig.Refuses(400, "no"))).Call(rig.Args{"tasks": []rig.Args{
		{"id": "a", "input_text": "x", "seed": 0}, {"id": "b", "input_text": "x", "seed": 1, "needs": "a"},
		{"id": "c", "input_text": "x", "seed": 2}, {"id": "d", "input_text": "x", "needs": "c"},
	}})
	rig.Mentions(t, got.Results[1].Notes, `"a", which was cut`)
	rig.Mentions(t, got.Notes, `: "c", "d".`)
}

func TestSavingInAPlan(t *testing.T) {
	c := rig.Setup{Script: rig.Says("draft"), Args: []string{"-out", rig.Folder(t)}}.Start(t)
	c.Fails(rig.Args{"tasks": []rig.Args{{"input_text": "x", "save_to": "twin"}, {"input_text": "x", "save_to": "a/../Twin"}}}, "validation/fix_input", "another task's")
	got := c.OK(rig.Args{"tasks": []rig.Args{{"input_text": "x", "save_to": "a"}, {"input_text": "x", "needs": 1}}})
	rig.Mentions(t, c.Last().Prompt(), "draft")
	rig.Equal(t, got.Results[0].Saved.Bytes, 5)
	rig.Equal(t, len(c.Requests()), 2)
}

func TestACancelledPlanSavesNothingAndLosesNothing(t *testing.T) {
	t.Run("", func(t *testing.T) {
		out := rig.Folder(t)
		c := rig.Setup{Script: rig.BySeed(rig.Says("paid for"), rig.Stalls), Args: []string{"-out", out}, Env: rig.Env{"THINKING_AGENT_WAIT": "1s"}}.Start(t)
		next := c.OK(rig.Args{"tasks": []rig.Args{{"input_text": "x", "save_to": "a"}, {"input_text": "x", "needs": 1}, {"input_text": "x", "seed": 1}}}).Next
		got := c.Fails(rig.Args{"next": next, "cancel": true}, "network/retry", "cancelled")
		rig.Equal(t, got.Results[0].Content, "paid for")
		rig.Equal(t, len(rig.Visible(t, out)), 0)
	})
}
