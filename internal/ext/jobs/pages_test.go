package jobs_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/ext/jobs"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func randomText(seed int) string {
	rng := rand.New(rand.NewPCG(uint64(seed), 12))
	bits := []string{"word ", "\n", `"`, `\`, `\n`, "字", "😀", "\x01", "\u2028", "\t"}
	var text strings.Builder
	for range 1 + rng.IntN([]int{9, 300, 6000}[rng.IntN(3)]) {
		text.WriteString(bits[rng.IntN(len(bits))])
	}
	return "a" + text.String()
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

func TestTheOldestJobsMakeRoom(t *testing.T) {
	store := newStore(io.Discard)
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

func newStore(log io.Writer) *jobs.Store {
	return &jobs.Store{WaitTool: "wait", Log: slog.New(slog.NewJSONHandler(log, nil))}
}

func read(r jobs.Reply) Outcome {
	o, _ := wire.Decode[Outcome]([]byte(r.Text))
	o.Text = r.Text
	return o
}

func start(t *testing.T, s *jobs.Store, limits jobs.Limits, run func(context.Context) jobs.Reply) Outcome {
	r, sent := s.Start(t.Context(), limits, jobs.Work{Run: run, Progress: time.Second, Release: func() {}})
	sent()
	return read(r)
}

func follow(ctx context.Context, s *jobs.Store, w jobs.Wait) Outcome {
	w.Follow = func(fmt.Stringer) {}
	r, _ := s.Wait(ctx, w)
	return read(r)
}

func TestPagesJoinIntoTheWhole(t *testing.T) {
	part := func(id string, seed int) wire.Ordered[any] {
		return wire.Ordered[any]{{Name: "id", Value: id}, {Name: "success", Value: true}, {Name: "error", Value: randomText(seed + 1)},
			{Name: "notes", Value: []string{"one", randomText(seed + 2)}}, {Name: "content", Value: randomText(seed)}}
	}
	for seed := range 60 {
		rng := rand.New(rand.NewPCG(uint64(seed), 13))
		var results []wire.Ordered[any]
		for i := range rng.IntN(20) * (seed % 2) {
			results = append(results, part(fmt.Sprint(i), rng.IntN(1000)))
		}
		whole := jobs.Reply{Text: string(wire.Encode(append(part("", seed), wire.Member[any]{Name: "results", Value: results})))}
		store := newStore(io.Discard)
		limits := jobs.Limits{Page: 2000 + rng.IntN(6000)}
		pages := []Outcome{start(t, store, limits, func(context.Context) jobs.Reply { return whole })}
		for next := pages[0].Next; next != ""; next = pages[len(pages)-1].Next {
			pages = append(pages, follow(t.Context(), store, jobs.Wait{Limits: limits, Handle: next}))
		}
		for _, page := range pages {
			Equal(t, []bool{len(page.Text) <= limits.Page, page.Success}, []bool{true, true})
		}
		Equal(t, texts(pages...), texts(read(whole)))
		Equal(t, len(pages) <= 2+3*len(whole.Text)/limits.Page, true)
	}
}

func TestHowAJobEnds(t *testing.T) {
	limits := jobs.Limits{Wait: time.Second}
	for name, end := range map[string]func(*testing.T, *jobs.Store, string){
		"cancelled": func(t *testing.T, s *jobs.Store, next string) {
			Equal(t, follow(t.Context(), s, jobs.Wait{Limits: limits, Handle: next, Cancel: true}).Content, "so far")
		},
		"waited for at shutdown": func(t *testing.T, s *jobs.Store, next string) {
			ctx, shutDown := context.WithCancel(t.Context())
			shutDown()
			Equal(t, follow(ctx, s, jobs.Wait{Limits: limits, Handle: next}).Content, "so far")
		},
		"abandoned": func(*testing.T, *jobs.Store, string) {},
	} {
		Bubble(t, name, func(t *testing.T) {
			var log Buffer
			store := newStore(&log)
			first := start(t, store, limits, func(ctx context.Context) jobs.Reply {
				<-ctx.Done()
				return jobs.Reply{Text: `{"content":"so far"}`, Log: []slog.Attr{slog.Int("total_tokens", 7)}}
			})
			Equal(t, follow(t.Context(), store, jobs.Wait{Limits: limits, Handle: first.Next}).State, "running")
			end(t, store, first.Next)
			store.Close()
			Mentions(t, log.String(), "job ended", `"total_tokens":7`)
		})
	}
}

func TestAJournalInMemoryIsKeptForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(io.Discard)
		reopen := func(keep bool) string {
			j := store.Journal("name")
			defer j.Close(keep)
			earlier, _ := io.ReadAll(j.Earlier())
			j.Add([]byte("x"))
			return string(earlier)
		}
		Equal(t, []string{reopen(true), reopen(true), reopen(false), reopen(true)}, []string{"", "x", "xx", ""})
		time.Sleep(59 * time.Minute)
		Equal(t, reopen(true), "x")
		time.Sleep(61 * time.Minute)
		Equal(t, reopen(false), "")
	})
}
