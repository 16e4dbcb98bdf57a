package main

// The tools from end to end, through the protocol. The details of each feature are tested beside its package.

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestPlainCall(t *testing.T) {
	c := Start(t, Says("四十二 <b>&"))
	got := c.OK(Args{"input_text": " 6×7?\n", "stop": []string{}})
	Equal(t, got.Text, `{"success":true,"finish_reason":"stop","model":"served",`+
		`"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5},"content":"四十二 <b>&"}`)
	Equal(t, c.Last().Request.URL.Path, "/v1/chat/completions")
	Equal(t, c.Last().Request.Header.Get("Authorization"), "Bearer "+Key)
	c.Sent(Args{"model": "asked", "messages": []Message{{Role: "user", Content: " 6×7?\n"}}, "temperature": 0.7, "top_p": 0.9, "max_tokens": 4096,
		"stop": nil, "seed": nil, "stream": true, "stream_options": Args{"include_usage": true}})
}

func TestCallsShareNothing(t *testing.T) {
	c := Start(t, nil)
	c.OK(Args{"input_text": "first", "system_prompt": "role", "seed": 1})
	c.Sent(Args{"messages": []Message{{Role: "system", Content: "role"}, {Role: "user", Content: "first"}}})
	c.OK(Args{"input_text": "second"})
	c.Sent(Args{"messages": []Message{{Role: "user", Content: "second"}}, "seed": nil})
}

func TestArgumentsThatAreTaken(t *testing.T) {
	c := Start(t, nil)
	for _, tc := range []struct{ given, sent Args }{
		{Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}, Args{"temperature": 0, "top_p": 0, "seed": 0, "max_tokens": 384000}},
		{Args{"temperature": " 0.5", "max_tokens": "1e2", "seed": "42.0"}, Args{"temperature": 0.5, "max_tokens": 100, "seed": 42}},
		{Args{"seed": 1<<53 + 1, "stop": `["a","b"]`}, Args{"seed": 1<<53 + 1, "stop": []string{"a", "b"}}},
		{Args{"stop": "\n"}, Args{"stop": []string{"\n"}}},
		{Args{"stop": "[END]"}, Args{"stop": []string{"[END]"}}},
		{Args{"temperature": "", "seed": "null", "stop": nil, "system_prompt": "", "input_text": "null"},
			Args{"temperature": 0.7, "seed": nil, "stop": []string{"\n\n"}, "messages": []Message{{Role: "user", Content: "null"}}}},
		{Args{"mode": "verify"}, Args{"temperature": 0.1, "top_p": 0.1, "max_tokens": 2048, "seed": 42, "stop": nil}},
		{Args{"mode": "DIVERGE"}, Args{"temperature": 1.2, "top_p": 0.95, "max_tokens": 4096, "seed": nil}},
		{Args{"mode": "balanced", "temperature": 0}, Args{"temperature": 0, "top_p": 0.8}},
	} {
		c.OK(tc.given)
		c.Sent(tc.sent)
	}
}

func TestEveryFaultIsListedAndNothingSent(t *testing.T) {
	c := Start(t, nil)
	for _, bad := range []Args{
		{"input_text": " \n", "temperature": 2.1, "top_p": "NaN", "max_tokens": 0, "seed": 1.5, "stop": []int{1}},
		{"input_text": nil, "system_prompt": 7, "mode": "wild", "max_rounds": 33, "samples": true, "json_schema": "{oops"},
		{"input_text": []string{"x"}, "seed": "9007199254740993.0", "stop": []any{nil}, "json_schema": "[]", "files": "a"},
	} {
		got := c.Fails(bad, "validation/fix_input")
		Equal(t, len(got.Errors), len(bad))
		for name := range bad {
			Mentions(t, got.Error, name)
		}
	}
	c.Fails(Args{"samples": 32, "max_rounds": 17}, "validation/fix_input", "512")
	c.Fails(Args{"input_text": strings.Repeat("x", (16 * MiB)), "system_prompt": "x"}, "validation/fix_input", "16 MiB")
	Equal(t, len(c.Requests()), 0)
}

func TestUnknownArgumentsAreNoted(t *testing.T) {
	c := Start(t, nil)
	Mentions(t, c.OK(Args{"Temperature": 1}).Notes, "Temperature")
	c.Sent(Args{"temperature": 0.7})
}

func TestDefaultStop(t *testing.T) {
	c := Start(t, Says("one\n\ntwo"))
	got := c.OK(nil)
	Equal(t, got.Content, "one")
	Mentions(t, got.Notes, "stop: []")
	for _, lifted := range []Args{{"stop": []string{}}, {"mode": "balanced"}, {"max_rounds": 2}, {"samples": 1}} {
		got := c.OK(lifted)
		Equal(t, got.Content, "one\n\ntwo")
		Equal(t, got.Notes, nil)
	}
	Equal(t, c.OK(Args{"stop": "\n\n"}).Notes, nil)
	Equal(t, Setup{Env: Env{"THINKING_AGENT_EXTRA_BODY": `{"stop":null}`}}.Start(t).OK(nil).Notes, nil)
}

func TestACutAnswerSucceedsWithANote(t *testing.T) {
	got := Start(t, Cut("cut sho")).OK(nil)
	Equal(t, got.Finish, "length")
	Mentions(t, got.Notes, "max_tokens", "max_rounds")
}

func TestAnEmptyAnswerNamesItsCause(t *testing.T) {
	for cause, s := range map[string]Script{
		"stop: []": Says("\n\nstarts blank"),
		"filter":   func(x *Exchange) { x.End("content_filter") },
		"thinking": func(x *Exchange) { x.Say("<think>hmm"); x.End("length") },
	} {
		Equal(t, Start(t, s).Fails(nil, "api/fix_input", cause).Usage.Total, 5)
	}
}

func TestTheKeyIsInNoResultOrLog(t *testing.T) {
	for _, s := range []Script{
		Refuses(401, "Incorrect key: "+Key),
		Refuses(401, strings.Repeat("x", 480)+Key), // Across the end of the excerpt.
		Says("ANSWER: " + Key),
		Streams("data: " + Key + "\n\n"),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := Setup{Script: s, Env: Env{"THINKING_AGENT_LOG_LEVEL": "debug"}}.Start(t)
			text := c.Call(Args{Key: 1}).Text + c.Call(Args{"top_p": strings.Repeat("x", 25) + Key}).Text +
				c.Call(Args{"tasks": []Args{{"id": Key, "input_text": "x", "samples": 3}}}).Text
			c.Quiet()
			Lacks(t, text+c.Log.String(), Key[:12])
		})
	}
}

func TestLimitOnCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Start(t, (*Exchange).Hang)
		for range 1024 {
			c.Send("tools/call", Args{"name": "chat_agent", "arguments": Args{"input_text": "x"}})
		}
		synctest.Wait()
		Equal(t, c.StillOpen(), 16)
		c.Fails(nil, "api/backoff", "1024")
	})
}

func TestHowRoundsEnd(t *testing.T) {
	const first = "the first part of the answer"
	breaks := func(x *Exchange) { x.Say(first); x.Reset() }
	for name, tc := range map[string]struct {
		script        Script
		success       bool
		content, note string
		requests      int
	}{
		"they run out":      {func(x *Exchange) { Cut(fmt.Sprint(x.N))(x) }, true, "012", "max_rounds", 3},
		"one repeats all":   {Cut(first), true, first, "added nothing", 2},
		"one is empty":      {InTurn(Cut(first), Says("")), true, first, "added nothing", 2},
		"one breaks off":    {InTurn(breaks, Says("!")), true, first + "!", "resumed", 2},
		"one is refused":    {InTurn(Cut(first), Refuses(400, "context full")), false, first, "", 2},
		"the provider dies": {InTurn(Cut(first), Refuses(503, "down")), false, first, "", 4},
		"one times out":     {Stalls, false, "so far", "", 1},
	} {
		Bubble(t, name, func(t *testing.T) {
			c := Start(t, tc.script)
			got := c.Call(Args{"max_rounds": 3})
			Equal(t, []any{got.Success, got.Content, len(c.Requests())}, []any{tc.success, tc.content, tc.requests})
			Mentions(t, got.Notes, tc.note)
		})
	}
}

func TestProgressSaysWhereACallStands(t *testing.T) {
	for stage, a := range map[string]Args{
		"round 2 of 3, 11 characters": {"max_rounds": 3},
		"2 of up to 9 samples":        {"samples": 9, "max_rounds": 2},
		"1 of 2 tasks":                {"tasks": []Args{{"input_text": "x"}, {"input_text": "x", "max_rounds": 2}}},
	} {
		Bubble(t, stage, func(t *testing.T) {
			c := Start(t, func(x *Exchange) {
				time.Sleep(time.Duration(x.N+1) * time.Second)
				Cut(fmt.Sprintf("ANSWER: %d\n ", x.N))(x)
			})
			c.OK(a)
			Mentions(t, c.Stages(), stage)
			Equal(t, strings.Contains(fmt.Sprint(c.Stages()), "round"), strings.Contains(stage, "round"))
		})
	}
}

func TestThreeThatAgreeRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Start(t, func(x *Exchange) { time.Sleep(time.Second); x.Answer("So.\n\nANSWER: Paris") })
		began := time.Now()
		got := c.OK(Args{"samples": 16, "seed": 10})
		Equal(t, time.Since(began), time.Second)
		Mentions(t, got.Text, `"vote":{"answer":"Paris","decided":true,"samples":3,"tally":[{"answer":"Paris","count":3}]}`, `"total_tokens":15`)
		var seeds []int
		for _, x := range c.Requests() {
			seeds = append(seeds, x.Body.Seed)
		}
		slices.Sort(seeds)
		Equal(t, seeds, []int{10, 11, 12})
		Mentions(t, c.Last().Prompt(), "task", "ANSWER:")
	})
}

func TestSamplesThatCastNoVote(t *testing.T) {
	got := Start(t, BySeed(Says("no line"), Refuses(400, "flaky"), Cut("ANSWER: 12"), Says("ANSWER: 125"))).OK(Args{"samples": 16, "seed": 0, "temperature": 0.2})
	Equal(t, []any{fmt.Sprint(got.Vote.Tally), got.Vote.Samples, got.Usage.Total}, []any{"[{125 3}]", 6, 25})
	Mentions(t, got.Notes, "1 of 6 samples failed", "flaky", "2 of 6 samples had no ANSWER", "temperature")

	Equal(t, Start(t, Says("no line")).Fails(Args{"samples": 3}, "api/fix_input", "ANSWER").Content, "no line")
	Start(t, func(x *Exchange) { x.Answer(x.Prompt()) }).Fails(Args{"samples": 3}, "api/fix_input", "ANSWER") // An echo is no vote.
	c := Start(t, Refuses(401, "Invalid token"))
	c.Fails(Args{"samples": 32}, "api/report", "Invalid token")
	Equal(t, len(c.Requests()), 3)

	Bubble(t, "votes outlive the deadline", func(t *testing.T) {
		got := Setup{Script: BySeed(Says("ANSWER: 1"), Stalls), Env: Env{timeoutSetting: "5"}}.Start(t).OK(Args{"samples": 9, "seed": 0})
		Equal(t, []any{got.Vote.Answer, got.Vote.Samples}, []any{"1", 3})
		Mentions(t, got.Notes, timeoutSetting)
	})
}

func TestAPlanThatIsInterrupted(t *testing.T) {
	plan := Args{"tasks": []Args{{"input_text": "x", "seed": 0}, {"input_text": "x", "seed": 1, "samples": 5}, {"input_text": "x", "seed": 1, "needs": 2}}}
	Bubble(t, "by its deadline keeps what it has", func(t *testing.T) {
		got := Setup{Script: BySeed(Says("done"), Stalls), Env: Env{timeoutSetting: "9"}}.Start(t).Fails(plan, "network/retry", timeoutSetting)
		Equal(t, []string{got.Results[0].Content, got.Results[1].Content}, []string{"done", "so far"})
	})
	Bubble(t, "by a cancel sends no more", func(t *testing.T) {
		c := Setup{Script: Stalls, Env: Env{"THINKING_AGENT_CONCURRENCY": "2"}}.Start(t)
		id := c.Begin("chat_agent_batch", plan)
		synctest.Wait()
		c.Cancel(id)
		c.Quiet()
		Equal(t, []int{len(c.Requests()), c.StillOpen()}, []int{2, 0})
	})
}

// On the fake clock a plan that hangs is a deadlock, which fails the test.
func TestRandomPlansWithRandomFailures(t *testing.T) {
	for seed := range uint64(150) {
		Bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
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
			specs, tasks, order := make([]spec, n), make([]Args, n), rng.Perm(n)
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
				tasks[i] = Args{"input_text": "x", "seed": i, "needs": needs, "keep": s.keep}
			}

			var mu sync.Mutex
			reported, width := 0, []int{1, 3, 32}[rng.IntN(3)]
			began := time.Now()
			got := Setup{Env: Env{"THINKING_AGENT_CONCURRENCY": fmt.Sprint(width)}, Script: func(x *Exchange) {
				s := &specs[x.Body.Seed]
				time.Sleep(s.takes)
				mu.Lock()
				defer mu.Unlock()
				s.began, s.ended, s.runs = x.At, time.Now(), s.runs+1
				Equal(t, strings.Count(x.Prompt(), "<"), len(s.needs))
				for _, need := range s.needs {
					Mentions(t, x.Prompt(), fmt.Sprint("<", need, ">"))
				}
				if s.fate == 0 {
					Refuses(400, "no")(x)
					return
				}
				tokens := 1 + x.Body.Seed*s.fate
				reported += tokens
				x.Raw(fmt.Sprintf(`data: {"choices":[{"delta":{"content":"<%d>"}}],"usage":{"total_tokens":%d}}`+"\n\n", x.Body.Seed, tokens))
				if s.fate > 1 {
					x.Raw(Event(Args{}, "stop"))
				} else {
					x.Raw(`data: {"error":{"code":"data_inspection_failed"}}` + "\n\n")
				}
			}}.Start(t).Call(Args{"tasks": tasks})

			firstError := ""
			for i, r := range got.Results {
				s, ready := specs[i], began
				Equal(t, []any{r.ID, r.Success, s.runs == 0, s.runs <= 1}, []any{fmt.Sprint(i + 1), !s.blocked && s.fate > 1, s.blocked, true})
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
				Equal(t, r.Content != "", !s.blocked && s.fate > 0 && (s.keep || !used || !usedWell))
				if firstError == "" {
					firstError = r.Error
				}
			}
			Equal(t, []any{len(got.Results), got.Error, got.Usage == nil}, []any{n, firstError, reported == 0})
			if got.Usage != nil {
				Equal(t, got.Usage.Total, reported)
			}
		})
	}
}

func TestADeeplyNestedSchemaIsNoCrash(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
	Bubble(t, "it is sent, and the provider chokes", func(t *testing.T) {
		Equal(t, Start(t, nil).Call(Args{"json_schema": deep}).Success, false)
	})
}

func TestLimitOnBytesInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Setup{Script: InTurn((*Exchange).Hang, Says("ok")), Args: []string{"-root", Folder(t, "big", strings.Repeat("x", 15*MiB))}, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
		big := Args{"name": "chat_agent", "arguments": Args{"input_text": "x", "files": "big"}}
		for range 17 {
			c.Send("tools/call", big)
		}
		synctest.Wait()
		c.Fails(Args{"files": "big"}, "api/backoff", "256 MiB")
		for id := 17; id > 0; id-- {
			c.Cancel(id)
		}
		synctest.Wait()
		c.OK(Args{"files": "big"})
	})
}

func TestARefusalStaysInProportion(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t)}}.Start(t)
	task := Args{"id": strings.Repeat("i ", 5000), "input_text": "x", "files": strings.Fields("a b c d e f g h"), strings.Repeat("n ", 5000): 1}
	got := c.Fails(Args{"tasks": slices.Repeat([]Args{task}, 128)}, "validation/fix_input", " more")
	Equal(t, []any{len(got.Errors), len(got.Text) < 30_000}, []any{21, true})
}

func TestReadingFilesObeysTheDeadline(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, "a", "a")}, Env: Env{timeoutSetting: "1ns"}}.Start(t)
	c.Fails(Args{"files": []string{"**", "gone"}}, "network/retry", timeoutSetting)
	Equal(t, len(c.Requests()), 0)
}

type panickyOrder struct{ chatOrder }

func (*panickyOrder) run(context.Context, *call) result { panic("oops") }

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	a := &agent{cfg: &config{}, provider: Connect(t, nil).Client}
	c, _ := a.newCall(time.Minute)
	r := c.perform(t.Context(), new(panickyOrder), wire.Object{"input_text": []byte(`"x"`)})
	Mentions(t, r.Error, "oops", "bug")
}

func TestJobs(t *testing.T) {
	after := func(wait time.Duration) Script {
		return func(x *Exchange) {
			x.Say("so far")
			select {
			case <-time.After(wait):
				x.Answer(", at last")
			case <-x.Request.Context().Done():
			}
		}
	}
	waiting := func(s Script) Setup {
		return Setup{Script: s, Env: Env{"THINKING_AGENT_WAIT": "50", idleTimeoutSetting: "2h"}}
	}

	Bubble(t, "outlive the call, with a new handle each time", func(t *testing.T) {
		c, began := waiting(after(20*time.Minute+time.Second)).Start(t), time.Now()
		all, handles := c.Follow(c.OK(nil)), map[string]bool{}
		for _, r := range all[:len(all)-1] {
			Equal(t, []any{r.State, r.Progress, handles[r.Next]}, []any{"running", "answering, 6 characters", false})
			Mentions(t, r.Notes, "chat_agent_wait")
			handles[r.Next] = true
		}
		Equal(t, []any{len(all), all[24].Content, time.Since(began), len(c.Requests())}, []any{25, "so far, at last", 20*time.Minute + time.Second, 1})

		time.Sleep(59 * time.Minute)
		Equal(t, c.OK(Args{"next": all[0].Next}).Content, "so far, at last")
		time.Sleep(2 * time.Minute)
		c.Fails(Args{"next": all[0].Next}, "validation/fix_input", all[0].Next, "expired")
	})
	Bubble(t, "have an hour", func(t *testing.T) {
		c, began := waiting(Stalls).Start(t), time.Now()
		all := c.Follow(c.OK(nil))
		Mentions(t, all[len(all)-1].Error, timeoutSetting)
		Equal(t, time.Since(began), time.Hour)
	})
	Bubble(t, "run on when a wait is cancelled, and stop when they are", func(t *testing.T) {
		c := waiting(Stalls).Start(t)
		next := c.OK(nil).Next
		c.Cancel(c.Begin("chat_agent_wait", Args{"next": next}))
		c.Quiet()
		Equal(t, c.StillOpen(), 1)
		Equal(t, c.Fails(Args{"next": next, "cancel": true}, "network/retry", "cancelled").Content, "so far")
		synctest.Wait()
		Equal(t, c.StillOpen(), 0)
	})
	Bubble(t, "end with a call that is cancelled before it has a handle", func(t *testing.T) {
		c := waiting(Stalls).Start(t)
		id := c.Begin("chat_agent", Args{"input_text": "x"})
		synctest.Wait()
		c.Cancel(id)
		c.Quiet()
		Equal(t, c.StillOpen(), 0)
	})
	Bubble(t, "give a wait their text at shutdown", func(t *testing.T) {
		c := waiting(Stalls).Start(t)
		c.Begin("chat_agent_wait", Args{"next": c.OK(nil).Next})
		c.Stdin.Close()
		got := c.Outcome()
		Equal(t, []any{got.Content, got.Next, <-c.Exited}, []any{"so far", "", 0})
	})
	Bubble(t, "count as in flight", func(t *testing.T) {
		c := waiting(Stalls).Start(t)
		for range 1024 {
			c.Send("tools/call", Args{"name": "chat_agent", "arguments": Args{"input_text": "x"}})
		}
		for range 1023 {
			c.Outcome()
		}
		next := c.Outcome().Next
		c.Fails(nil, "api/backoff", "1024")
		c.Call(Args{"next": next, "cancel": true})
		synctest.Wait()
		c.OK(nil)
	})
	Bubble(t, "are what a map becomes, with no setting", func(t *testing.T) {
		c := Setup{Args: []string{"-root", Folder(t, "log", strings.Repeat("a line\n", 1000))}, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"},
			Script: Worker(func(*Exchange) string { time.Sleep(10 * time.Second); return "NONE" })}.Start(t)
		first := c.OK(Args{"files": "log", "returns": "answers", "piece_size": 700})
		Mentions(t, first.Progress, "4 of 10 pieces", "tokens spent")
		all := c.Follow(first)
		Equal(t, []any{len(all), all[2].Pieces}, []any{3, 10})
	})
}

func TestAMapStopsWhenNothingGetsThrough(t *testing.T) {
	for kind, s := range map[string]Script{"api/report": Refuses(401, "no"), "api/retry": Refuses(503, "no"), "api/backoff": Refuses(429, "no")} {
		Bubble(t, kind, func(t *testing.T) {
			c := Setup{Script: s, Args: []string{"-root", Folder(t, "log", strings.Repeat("a line\n", 50_000))}}.Start(t)
			all := c.Follow(c.Call(Args{"files": "log", "labels": "a,b"}))
			got := all[len(all)-1]
			Equal(t, []any{got.Type + "/" + got.Action, got.Missed, len(c.Requests()) < 100}, []any{kind, []string{"log:1-50000"}, true})
		})
	}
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
		c := Start(t, Refuses(401, "no"))
		got := c.Call(Args{"tasks": []json.RawMessage{data}})
		if got.Type == "validation" {
			Equal(t, len(c.Requests()), 0)
			return
		}
		x := c.Last()
		within := func(name string, least, most float64) bool {
			n, ok := wire.Decode[float64](x.Fields[name])
			return ok && least <= n && n <= most
		}
		Equal(t, got.Results[0].ID != "" && strings.TrimSpace(x.Prompt()) != "" && len(c.Requests()) <= 3 &&
			within("temperature", 0, 2) && within("top_p", 0, 1) && within("max_tokens", 1, 384_000), true)
	})
}

func TestAPlanPassesAnswersAlong(t *testing.T) {
	c := Setup{Script: func(x *Exchange) { x.Answer(fmt.Sprint("answer\n\n", x.Body.Seed)) }, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
	got := c.OK(Args{"context": "facts", "mood": 1, "tasks": string(wire.Encode([]Args{
		{"id": "sum", "input_text": "add", "seed": 1, "needs": []any{"left", 3, "3"}},
		{"id": "left", "input_text": "x", "seed": 2},
		{"input_text": "x", "seed": 3, "keep": "true"},
		{"input_text": "x", "seed": 4},
	}))})
	var results []string
	for _, r := range got.Results {
		results = append(results, r.ID+"="+r.Content)
	}
	Equal(t, results, []string{"sum=answer\n\n1", "left=", "3=answer\n\n3", "4=answer\n\n4"})
	Mentions(t, got.Notes, "mood")
	sum := c.Requests()[slices.IndexFunc(c.Requests(), func(x *Exchange) bool { return x.Body.Seed == 1 })]
	Equal(t, sum.Prompt(), "facts\n\nAnswer of task \"left\":\n```\nanswer\n\n2\n```\n\nAnswer of task \"3\":\n```\nanswer\n\n3\n```\n\nadd")
}

func TestAPlanIsCheckedBeforeAnythingIsSent(t *testing.T) {
	c := Start(t, nil)
	task := func(more Args) Args { more["input_text"] = "x"; return more }
	for words, tasks := range map[string]any{
		"1 to 128":        []Args{},
		"128 tasks":       slices.Repeat([]Args{task(Args{})}, 129),
		"be an object":    []int{7},
		`"2": top_p`:      []Args{task(Args{}), task(Args{"top_p": 9})},
		"depends_on":      []Args{task(Args{"depends_on": "1"})},
		`the id "2"`:      []Args{task(Args{"id": 2}), task(Args{})},
		"ghost":           []Args{task(Args{"needs": "ghost"})},
		"2 → 3 → 2":       []Args{task(Args{"needs": 2}), task(Args{"needs": 3}), task(Args{"needs": 2})},
		"1 → 1":           []Args{task(Args{"needs": 1})},
		"limit of 512":    slices.Repeat([]Args{task(Args{"samples": 20, "max_rounds": 10})}, 3),
		"without -root":   []Args{task(Args{"files": "a"})},
		"true or false":   []Args{task(Args{"keep": "perhaps"})},
		"tasks is requir": nil,
	} {
		c.Fails(Args{"tasks": tasks}, "validation/fix_input", words)
	}
	c.Fails(Args{"context": strings.Repeat("x", MiB), "tasks": slices.Repeat([]Args{task(Args{})}, 64)}, "validation/fix_input", "64 MiB")
	Equal(t, len(c.Requests()), 0)
}

func TestAPlansDefaults(t *testing.T) {
	c := Start(t, nil)
	for _, tc := range []struct{ task, sent Args }{
		{Args{}, Args{"max_tokens": 20, "temperature": 0, "messages": []Message{{Role: "system", Content: "role"}, {Role: "user", Content: "x"}}}},
		{Args{"max_tokens": 9, "system_prompt": "own"}, Args{"max_tokens": 9, "messages": []Message{{Role: "system", Content: "own"}, {Role: "user", Content: "x"}}}},
		{Args{"mode": "diverge"}, Args{"temperature": 1.2}},
	} {
		tc.task["input_text"] = "x"
		c.OK(Args{"max_tokens": 20, "temperature": 0, "system_prompt": "role", "tasks": []Args{tc.task}})
		c.Sent(tc.sent)
	}
	Equal(t, len(c.Fails(Args{"max_tokens": 0, "tasks": slices.Repeat([]Args{{"input_text": "x"}}, 3)}, "validation/fix_input", "max_tokens").Errors), 1)
}

func TestAPlanSaysWhatWasCutAndWhatToSendAgain(t *testing.T) {
	got := Start(t, BySeed(Cut("half"), Says("ok"), Refuses(400, "no"))).Call(Args{"tasks": []Args{
		{"id": "a", "input_text": "x", "seed": 0}, {"id": "b", "input_text": "x", "seed": 1, "needs": "a"},
		{"id": "c", "input_text": "x", "seed": 2}, {"id": "d", "input_text": "x", "needs": "c"},
	}})
	Mentions(t, got.Results[1].Notes, `cut answer, by task "a"`)
	Mentions(t, got.Notes, `: "c", "d".`)
}

func TestFilesGoWholeBeforeTheTask(t *testing.T) {
	first := Folder(t, "src/a b.go", "// 注释 ````\n", "[x].md", BOM+"key "+Key+"\r\n", "empty", "")
	second := Folder(t, "c.txt", "second", "empty", "hidden by the first root")
	c := Setup{Args: []string{"-root", first, "-root", second}}.Start(t)
	c.OK(Args{"files": []string{"src/../src/a b.go", "[x].md", filepath.Join(second, "c.txt"), "c.txt", "empty"}})
	Equal(t, c.Last().Prompt(), "File \"src/../src/a b.go\":\n`````\n// 注释 ````\n`````\n\n"+
		"File \"[x].md\":\n```\nkey [redacted]\r\n```\n\n"+
		"File "+string(wire.Encode(filepath.Join(second, "c.txt")))+":\n```\nsecond\n```\n\n"+
		"File \"empty\":\n```\n\n```\n\ntask")
}

func TestWhatIsSaved(t *testing.T) {
	for answer, want := range map[string]string{
		"a\n\nb":                        "a\n\nb",
		"\n````go\na\n```\n````\n":      "a\n```\n",
		"```\na\n```\nand\n```\nb\n```": "```\na\n```\nand\n```\nb\n```",
		"key " + Key:                    "key [redacted]",
	} {
		out := Folder(t)
		got := Setup{Script: Says(answer), Args: []string{"-out", out}}.Start(t).OK(Args{"save_to": "new/f"})
		Equal(t, []any{ReadFile(t, filepath.Join(out, "new/f")), got.Saved.Path, got.Saved.Bytes, got.Saved.Lines, got.Saved.Begins, got.Content},
			[]any{want, filepath.Join(out, "new/f"), len(want), len(slices.Collect(strings.Lines(want))), want, ""})
	}
	Start(t, nil).Fails(Args{"save_to": "f"}, "validation/fix_input", "-out")
}

func TestOnlyAWholeAnswerIsSaved(t *testing.T) {
	out := Folder(t)
	race := func(x *Exchange) { os.WriteFile(filepath.Join(out, "late"), []byte("mine"), 0o644); x.Answer("whole") }
	c := Setup{Script: InTurn(Cut("half"), race, Says("1: a"), Says("no")), Args: []string{"-out", out, "-root", Folder(t, "f", "x\ny\n")}}.Start(t)
	Equal(t, c.Fails(Args{"save_to": "cut"}, "api/fix_input", "not whole").Content, "half")
	Equal(t, c.Fails(Args{"save_to": "late"}, "validation/fix_input", "exists").Content, "whole")
	Equal(t, c.Fails(Args{"save_to": "gap", "files": "f", "labels": "a,b", "returns": "labels"}, "api/fix_input", "not whole").Content, "f:1:a\n")
	Equal(t, Visible(t, out), map[string]string{"late": "mine"})
}

func TestSavingInAPlan(t *testing.T) {
	c := Setup{Script: Says("draft"), Args: []string{"-out", Folder(t)}}.Start(t)
	c.Fails(Args{"tasks": []Args{{"input_text": "x", "save_to": "twin"}, {"input_text": "x", "save_to": "a/../Twin"}}}, "validation/fix_input", "another task's")
	got := c.OK(Args{"tasks": []Args{{"input_text": "x", "save_to": "a"}, {"input_text": "x", "needs": 1}}})
	Mentions(t, c.Last().Prompt(), "draft")
	Equal(t, []int{got.Results[0].Saved.Bytes, len(c.Requests())}, []int{5, 2})
}

func TestPagesEndWithALine(t *testing.T) {
	c := Setup{Script: Says(strings.Repeat("one line of text\n", 999)), Env: Env{"THINKING_AGENT_PAGE": "2000"}}.Start(t)
	pages := c.Follow(c.OK(nil))
	for _, page := range pages {
		Equal(t, strings.HasSuffix(page.Content, "text\n"), true)
	}
	Equal(t, c.OK(Args{"next": pages[0].Next}).Content, pages[1].Content)
	for _, bad := range []string{"gone", pages[0].Next[:9] + "999-1", pages[0].Next[:9] + "-1"} {
		c.Fails(Args{"next": bad}, "validation/fix_input", bad)
	}
}

func TestLabelsThatAreGivenToChatAgentLeadToTheMap(t *testing.T) {
	c := Setup{Script: Says("0"), Args: []string{"-root", Folder(t, "f", "hay\n")}}.Start(t)
	c.Begin("chat_agent", Args{"files": "f", "input_text": "How many?", "labels": Kinds})
	Mentions(t, c.Outcome().Notes, "Ignored", "chat_agent_map")
}

func TestTheSchemaIsSentTwiceAndInItsOwnOrder(t *testing.T) {
	const schema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`
	c := Start(t, Says("{}"))
	for _, given := range []any{schema, json.RawMessage(schema)} {
		Equal(t, c.OK(Args{"json_schema": given}).Content, "{}")
		Equal(t, string(c.Last().Fields["response_format"]), `{"type":"json_schema","json_schema":{"name":"answer","schema":`+schema+`}}`)
		Mentions(t, c.Last().Prompt(), schema)
	}
}

// obliging gives a map whatever it asks for.
func obliging(x *Exchange) {
	var asked struct {
		Schema struct {
			Schema struct {
				Defs struct {
					V struct {
						Required   []string
						Properties struct{ Label struct{ Enum []string } }
					}
				} `json:"$defs"`
			}
		} `json:"json_schema"`
	}
	json.Unmarshal(x.Fields["response_format"], &asked)
	shape := asked.Schema.Schema.Defs.V
	labels := shape.Properties.Label.Enum
	switch {
	case labels != nil:
		Doubter(func(text string) (string, float64) {
			return labels[len(text)%len(labels)], float64(50+len(text)%50) / 100
		})(x)
	case shape.Required != nil:
		verdicts := map[int]Args{}
		for _, line := range x.Lines() {
			verdicts[line.N] = Args{}
			for _, name := range shape.Required {
				verdicts[line.N][name] = ""
			}
		}
		Worker(func(*Exchange) string { return string(wire.Encode(verdicts)) })(x)
	case x.Lines() != nil:
		Worker(func(x *Exchange) string { return fmt.Sprint(x.Lines()[0].N) })(x)
	default:
		Worker(func(x *Exchange) string { return strings.ReplaceAll(x.Piece(), "ou", "OU") })(x)
	}
}

func TestTheRecipes(t *testing.T) {
	examples, _ := filepath.Abs("docs/examples")
	out := Folder(t)
	c := Setup{Script: obliging, Args: []string{"-root", examples, "-root", out, "-out", out}}.Start(t)
	blocks := strings.Split(ReadFile(t, "docs/recipes.md"), "```json\n")[1:]
	for _, block := range blocks {
		call, _, _ := strings.Cut(block, "```")
		a, _ := wire.Decode[Args]([]byte(call))
		c.Begin("chat_agent_map", a)
		got := c.Outcome()
		Equal(t, []any{call, got.Error, got.Missed, got.Saved != nil || got.Content != ""}, []any{call, "", []string(nil), true})
		Lacks(t, got.Text, "Ignored")
	}
	Equal(t, []int{len(blocks), len(Visible(t, out))}, []int{7, 6})
}

func TestTheSameCallAgainFinishesAMap(t *testing.T) {
	root, a := Folder(t, "log", Haystack(50, 7)), Args{"files": "log", "labels": Kinds}
	noCredit := func(x *Exchange) {
		if x.N == 4 {
			Refuses(402, "no credit")(x)
		} else {
			x.Answer(Labeller(x))
		}
	}
	Bubble(t, "from memory, and only once", func(t *testing.T) {
		c := Setup{Script: noCredit, Args: []string{"-root", root}, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
		Mentions(t, c.Fails(a, "api/report").Notes, "same call")
		got := c.OK(a)
		Equal(t, []int{got.Counts["sharp"], got.Counts["soft"]}, []int{7, 43})
		Equal(t, got.Pieces <= 6, true)
		Equal(t, c.OK(a).Pieces, 10)
	})
	Bubble(t, "after its file could not be saved", func(t *testing.T) {
		out := Folder(t)
		c := Setup{Args: []string{"-root", root, "-out", out}, Script: func(x *Exchange) {
			os.WriteFile(filepath.Join(out, "taken"), nil, 0o644)
			x.Answer(Labeller(x))
		}}.Start(t)
		c.Fails(Args{"files": "log", "labels": Kinds, "save_to": "taken"}, "validation/fix_input", "exists")
		Equal(t, c.OK(Args{"files": "log", "labels": Kinds, "save_to": "free"}).Pieces, 0)
		left, _ := os.ReadDir(out)
		Equal(t, len(left), 2)
	})
	Bubble(t, "but not with another model", func(t *testing.T) {
		words := []string{"-root", root, "-out", Folder(t)}
		Setup{Script: noCredit, Args: words, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t).Fails(a, "api/report")
		Equal(t, Setup{Script: Worker(Labeller), Args: words, Env: Env{"SILICONFLOW_MODEL": "other"}}.Start(t).OK(a).Pieces, 10)
	})
	Bubble(t, "but not one whose JSON broke", func(t *testing.T) {
		c := Setup{Script: InTurn(Says("{"), Says("{}")), Args: []string{"-root", Folder(t, "a.json", "[]"), "-out", Folder(t)}}.Start(t)
		rewrite := Args{"files": "a.json", "returns": "text", "save_to": "b.json"}
		Equal(t, c.Fails(rewrite, "api/fix_input", "JSON").Content, "{")
		Equal(t, c.OK(rewrite).Saved.Begins, "{}")
	})
}

// The files in testdata/journal1 were left by release 1.2.0, and must never be changed.
func TestJournalsOfFormat1StillOpen(t *testing.T) {
	out := Folder(t)
	Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS("testdata/journal1/kept")), nil)
	root, _ := filepath.Abs("testdata/journal1")
	c := Setup{Script: Refuses(401, "no"), Args: []string{"-root", root, "-out", out}}.Start(t)
	got := c.OK(Args{"files": "t.csv", "labels": Kinds, "fields": "first", "returns": "table"})
	Equal(t, got.Content, "id,what,first,label,confidence,source\n1,a needle,a,sharp,61,t.csv:2\n2,hay,hay,soft,,t.csv:3\n")
	Equal(t, c.OK(Args{"files": "a.md", "returns": "text"}).Content, "Eins.\n\nZwei.\n")
}

func TestWhatWouldFailAtTheEndIsRefusedAtTheStart(t *testing.T) {
	Bubble(t, "a budget", func(t *testing.T) {
		c := Setup{Script: Worker(Labeller), Args: []string{"-root", Folder(t, "log", Haystack(2000, 7))}, Env: Env{budgetSetting: "9000"}}.Start(t)
		c.Fails(Args{"files": "log", "labels": Kinds}, "validation/fix_input", budgetSetting, "sample")
		c.Fails(Args{"files": "log"}, "validation/fix_input", budgetSetting)
		Equal(t, len(c.Requests()), 0)
		Equal(t, len(c.OK(Args{"files": "log", "labels": Kinds, "sample": 20}).Estimate), 2)
	})
	Bubble(t, "a path that a running job will take", func(t *testing.T) {
		out := Folder(t)
		c := Setup{Script: BySeed(Says("ANSWER: 1"), Stalls), Args: []string{"-out", out}, Env: Env{"THINKING_AGENT_WAIT": "1"}}.Start(t)
		next := c.OK(Args{"samples": 9, "seed": 0, "save_to": "a"}).Next
		c.Fails(Args{"save_to": "a/b"}, "validation/fix_input", "running call")
		c.Fails(Args{"next": next, "cancel": true}, "network/retry", "cancelled")
		Equal(t, len(Visible(t, out)), 0)
		c.OK(Args{"save_to": "a"})
	})
	Bubble(t, "memory for a rewrite's answer", func(t *testing.T) {
		root := Folder(t, "f", strings.Repeat(strings.Repeat("x", 199)+"\n", 250_000))
		c := Setup{Script: (*Exchange).Hang, Args: []string{"-root", root}}.Start(t)
		rewrite := Args{"files": "f", "returns": "text"}
		c.OK(rewrite)
		c.OK(rewrite)
		before := len(c.Requests())
		got := c.Fails(rewrite, "api/backoff", "256 MiB")
		Equal(t, []any{len(c.Requests()), got.Content}, []any{before, ""})
	})
}

func TestACancelledPlanSavesNothingAndLosesNothing(t *testing.T) {
	Bubble(t, "", func(t *testing.T) {
		out := Folder(t)
		c := Setup{Script: BySeed(Says("paid for"), Stalls), Args: []string{"-out", out}, Env: Env{"THINKING_AGENT_WAIT": "1"}}.Start(t)
		next := c.OK(Args{"tasks": []Args{{"input_text": "x", "save_to": "a"}, {"input_text": "x", "needs": 1}, {"input_text": "x", "seed": 1}}}).Next
		got := c.Fails(Args{"next": next, "cancel": true}, "network/retry", "cancelled")
		Equal(t, []any{got.Results[0].Content, len(Visible(t, out))}, []any{"paid for", 0})
	})
}

func TestAMapTakesNoJSONSchema(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, "f", "a\n")}}.Start(t)
	c.Fails(Args{"files": "f", "returns": "answers", "json_schema": "{}"}, "validation/fix_input", "fields")
	c.Fails(Args{"files": []string{}, "returns": "answers"}, "validation/fix_input", "at least one")
	c.Fails(Args{"returns": "answers"}, "validation/fix_input", "files is required")
	c.OK(Args{"files": "f", "returns": "answers", "labels": []string{}, "columns": "[]", "review": 10})
	c.Sent(Args{"temperature": 0, "stop": nil})
}
