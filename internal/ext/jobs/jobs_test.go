package jobs_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/ext/chain"
	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

func newStore(log io.Writer) *jobs.Store {
	return &jobs.Store{WaitTool: "wait", Log: slog.New(slog.NewJSONHandler(log, nil))}
}

func read(output tool.Output) rig.Outcome {
	o, _ := wire.Decode[rig.Outcome]([]byte(output.Text))
	o.Text = output.Text
	return o
}

func start(ctx context.Context, s *jobs.Store, limits jobs.Limits, run func(context.Context, tool.Call) tool.Output) rig.Outcome {
	return read(s.Wrap(tool.Tool{Run: run}, limits).Run(ctx, tool.Call{ReportProgress: func(fmt.Stringer) {}}))
}

// follow returns what a handle leads to, or an empty Outcome if it is unknown.
func follow(ctx context.Context, s *jobs.Store, w jobs.Wait) rig.Outcome {
	w.ReportProgress = func(fmt.Stringer) {}
	output, _ := s.Wait(ctx, w)
	return read(output)
}

var limits = jobs.Limits{Wait: 50 * time.Second}

func TestAJobOutlivesItsCallAndIsKeptForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(io.Discard)
		released := 0
		first := start(t.Context(), store, limits, func(_ context.Context, call tool.Call) tool.Output {
			rig.Equal(t, call.Timeout, time.Hour)
			call.ReportProgress(time.Minute)
			time.Sleep(20*time.Minute + time.Second)
			return tool.Output{Text: `{"content":"at last"}`, Release: func() { released++ }}
		})
		handles := map[string]bool{}
		got := first
		for got.Next != "" {
			rig.Equal(t, got.Progress, "1m0s")
			handles[got.Next] = true
			got = follow(t.Context(), store, jobs.Wait{Limits: limits, Handle: got.Next})
		}
		rig.Equal(t, len(handles), 24)
		rig.Equal(t, got.Content, "at last")

		time.Sleep(59 * time.Minute)
		rig.Equal(t, follow(t.Context(), store, jobs.Wait{Handle: first.Next}).Content, "at last")
		time.Sleep(61 * time.Minute)
		rig.Equal(t, follow(t.Context(), store, jobs.Wait{Handle: first.Next}).Text, "")
		store.Close()
		rig.Equal(t, released, 1)
	})
}

func untilStopped(ctx context.Context, _ tool.Call) tool.Output {
	<-ctx.Done()
	return tool.Output{Text: `{"content":"so far"}`, Log: []slog.Attr{slog.Int("total_tokens", 7)}}
}

func TestHowAJobEnds(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *jobs.Store, string){
		"with cancel": func(t *testing.T, s *jobs.Store, next string) {
			rig.Equal(t, follow(t.Context(), s, jobs.Wait{Limits: limits, Handle: next, Cancel: true}).Content, "so far")
		},
		"with a wait that the user stops": func(t *testing.T, s *jobs.Store, next string) {
			ctx, stop := context.WithTimeout(t.Context(), time.Second)
			defer stop()
			rig.Equal(t, follow(ctx, s, jobs.Wait{Limits: limits, Handle: next}).Content, "so far")
		},
		"with the server": func(*testing.T, *jobs.Store, string) {},
	} {
		rig.Bubble(t, name, func(t *testing.T) {
			var log rig.Buffer
			store := newStore(&log)
			first := start(t.Context(), store, limits, untilStopped)
			rig.Equal(t, follow(t.Context(), store, jobs.Wait{Limits: limits, Handle: first.Next}).State, "running")
			end(t, store, first.Next)
			store.Close()
			rig.Mentions(t, log.String(), "job ended", `"total_tokens":7`)
		})
	}
	rig.Bubble(t, "with a call that is cancelled before it has a handle", func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		rig.Equal(t, start(ctx, newStore(io.Discard), limits, untilStopped).Content, "so far")
	})
}

func TestTheOldestResultsMakeRoom(t *testing.T) {
	store := newStore(io.Discard)
	text := `"` + strings.Repeat("x", 60*rig.MiB) + `"`
	var handles []string
	for range 6 {
		handles = append(handles, store.Keep(text))
	}
	for i, handle := range handles {
		_, known := store.Wait(t.Context(), jobs.Wait{Handle: handle, ReportProgress: func(fmt.Stringer) {}})
		rig.Equal(t, known, i >= 2, i)
	}
}

func TestAStepIsKeptForAnHourFromItsLastUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore(io.Discard)
		step := &chain.Step{Task: &chain.Task{}}
		step.Follow(nil)
		handle := store.KeepStep(step)
		for range 3 {
			time.Sleep(59 * time.Minute)
			rig.True(t, store.Step(handle) == step)
		}
		time.Sleep(61 * time.Minute)
		rig.True(t, store.Step(handle) == nil)
	})
}

func TestAProblemCountsOnceTowardTheLimit(t *testing.T) {
	store := newStore(io.Discard)
	text := strings.Repeat("x", 15*rig.MiB)
	keep := func(problem *chain.Task) string {
		return store.KeepStep(&chain.Step{Task: &chain.Task{}, Problem: problem})
	}
	shared := &chain.Task{Input: text}
	first := keep(shared)
	for range 100 {
		keep(shared)
	}
	rig.True(t, store.Step(first) != nil)
	for range 20 {
		keep(&chain.Task{Input: text})
	}
	rig.True(t, store.Step(first) == nil)
}

func TestAReplyInPagesFreesItsSlot(t *testing.T) {
	released := 0
	long := func(context.Context, tool.Call) tool.Output {
		return tool.Output{Text: `{"content":"` + strings.Repeat("hay ", 2000) + `"}`, Release: func() { released++ }}
	}
	paged := newStore(io.Discard).Wrap(tool.Tool{Run: long}, jobs.Limits{Page: 2000})
	first := paged.Run(t.Context(), tool.Call{ReportProgress: func(fmt.Stringer) {}})
	rig.True(t, read(first).Next != "")
	if first.Release != nil {
		first.Release()
	}
	rig.Equal(t, released, 1)
}
