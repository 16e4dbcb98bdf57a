package jobs_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/jobs"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestMain(m *testing.M) { Main(m) }

func randomText(seed int) string {
	rng := rand.New(rand.NewPCG(uint64(seed), 12))
	bits := []string{"word ", "\n", `"`, `\`, `\n`, "字", "😀", "\x01", "\u2028", "\t"}
	var text strings.Builder
	for range 1 + rng.IntN([]int{9, 300, 6000}[rng.IntN(3)]) {
		text.WriteString(bits[rng.IntN(len(bits))])
	}
	return "a" + text.String()
}

func TestPagesJoinIntoTheWhole(t *testing.T) {
	script := func(x *Exchange) {
		if x.Say(randomText(x.Body.Seed)); x.Body.Seed%7 == 0 {
			x.Raw(`data: {"error":{"message":"` + strings.Repeat("很长 ", 400) + `"}}` + "\n\n")
		} else {
			x.End("length")
		}
	}
	for seed := range 60 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 13))
			size, a := 2000+rng.IntN(6000), Args{"seed": seed}
			if seed%2 == 0 {
				var tasks []Args
				for range 1 + rng.IntN(40) {
					tasks = append(tasks, Args{"input_text": "x", "seed": rng.IntN(1000)})
				}
				a = Args{"tasks": tasks}
			}
			whole := Start(t, script).Call(a)
			c := Setup{Script: script, Env: Env{"THINKING_AGENT_PAGE": fmt.Sprint(size)}}.Start(t)
			pages := c.Follow(c.Call(a))
			for _, page := range pages {
				Equal(t, []bool{len(page.Text) <= size, page.Success}, []bool{true, whole.Success})
			}
			Equal(t, texts(pages...), texts(whole))
			Equal(t, len(pages) <= 2+3*len(whole.Text)/size, true)
		})
	}
}

// texts joins the long fields of results, by id.
func texts(results ...Outcome) map[string]string {
	all := map[string]string{}
	for _, r := range results {
		for _, part := range append(r.Results, r) {
			all[part.ID+" content"] += part.Content
			all[part.ID+" error"] += part.Error
			all[part.ID+" notes"] += strings.Join(part.Notes, "")
		}
	}
	return all
}

func TestPagesEndWithALine(t *testing.T) {
	c := Setup{Script: Says(strings.Repeat("one line of text\n", 999)), Env: Env{"THINKING_AGENT_PAGE": "2000"}}.Start(t)
	pages := c.Follow(c.OK(nil))
	for _, page := range pages {
		Equal(t, strings.HasSuffix(page.Content, "text\n"), true)
	}
	Equal(t, c.OK(Args{"next": pages[0].Next}).Content, pages[1].Content)
	for _, bad := range []string{"gone", pages[0].Next[:7] + "999-1", pages[0].Next[:7] + "-1"} {
		c.Fails(Args{"next": bad}, "validation/fix_input", bad)
	}
}

func TestTheOldestJobsMakeRoom(t *testing.T) {
	var store jobs.Store
	text, limits := `{"content":"`+strings.Repeat("x", 60*MiB)+`"}`, jobs.Limits{Wait: time.Nanosecond}
	var known []bool
	var handles []string
	wait := func(handle string) bool {
		_, ok := store.Wait(context.Background(), jobs.Wait{Handle: handle, Limits: jobs.Limits{Page: len(text)}, Follow: func(fmt.Stringer) {}})
		return ok
	}
	synctest.Test(t, func(t *testing.T) {
		for range 6 {
			r, _ := store.Start(t.Context(), limits, jobs.Work{Progress: time.Second, Release: func() {},
				Run: func(context.Context) jobs.Reply { time.Sleep(time.Second); return jobs.Reply{Text: text} }})
			running, _ := wire.Decode[Outcome]([]byte(r.Text))
			handles = append(handles, running.Next)
			time.Sleep(time.Minute)
		}
		for _, handle := range handles {
			known = append(known, wait(handle))
		}
	})
	Equal(t, known, []bool{false, false, true, true, true, true})
}
