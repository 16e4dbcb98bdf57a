package mapper_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/kinds"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/wire"
)

var entryNumber = regexp.MustCompile(`entry (\d+) `)

// asked returns the entries of a haystack that some requests show.
func asked(requests []*rig.Exchange) map[string]bool {
	all := map[string]bool{}
	for _, x := range requests {
		for _, entry := range entryNumber.FindAllString(x.Prompt(), -1) {
			all[entry] = true
		}
	}
	return all
}

// Through outages, broken streams, filters, cancellations and torn journals, the same call
// again ends with what an undisturbed one gives, and never asks about what it had kept.
func TestTheSameCallAgainFinishesAnyMap(t *testing.T) {
	for seed := range 70 {
		returns := kinds.Taking("")[seed%7]
		rig.Bubble(t, fmt.Sprint(returns, seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 18))
			spec := mapper.Spec{Returns: returns, PieceSize: 200 + rng.IntN(400)}
			honest := map[string]rig.Script{"answers": worktest.Worker(worktest.Finder), "lines": worktest.Worker(worktest.Finder), "text": worktest.Worker(worktest.Shouter)}[returns]
			if honest == nil {
				spec.Labels = worktest.Kinds
				honest = worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), 0.8 + float64(len(text))/400 })
			}
			if returns == "fields" {
				spec.Fields = []string{"first"}
				honest = worktest.Worker(worktest.Clerk)
			}
			honest = maptest.Unless(maptest.Shows(fmt.Sprintf("entry %d ", rng.IntN(300))), maptest.Filter, honest)
			text := strings.ReplaceAll(worktest.Haystack(200, 7), "needle", "needle in hay")
			want := maptest.New(t, honest, "f", text).OK(spec)

			var mu sync.Mutex
			var outUntil time.Time
			b := maptest.New(t, func(x *rig.Exchange) {
				mu.Lock()
				fate, takes := rng.IntN(60), time.Duration(rng.IntN(2000))*time.Millisecond
				if fate == 0 && time.Now().After(outUntil) {
					outUntil = time.Now().Add(time.Duration(rng.IntN(200)) * time.Second)
				}
				out := time.Now().Before(outUntil)
				mu.Unlock()
				time.Sleep(takes)
				switch {
				case out:
					rig.Refuses(503, "overloaded")(x)
				case fate < 5:
					x.Say("half")
					x.Reset()
				default:
					honest(x)
				}
			}, "f", text)
			b.Bench = worktest.NewBench(t, b.Script, chat.Config{Concurrency: 4})
			b.Journal = &maptest.Store{}
			caller := rand.New(rand.NewPCG(uint64(seed), 19))

			for calls := 1; ; calls++ {
				// An undisturbed run on a copy shows what the journal lacks.
				lacking := maptest.New(t, honest, "f", text)
				lacking.Journal = &maptest.Store{Name: b.Journal.Name, Text: bytes.Clone(b.Journal.Text)}
				lacking.Run(spec)
				open := asked(lacking.Requests())
				kept := 0
				for line := range bytes.Lines(b.Journal.Text) {
					if e, _ := wire.Decode[struct {
						Key     string
						Records int
					}](line); e.Key != "" {
						kept += max(e.Records, 1)
					}
				}
				rig.Equal(t, len(open), 200-kept)

				ctx, stop := context.WithTimeout(t.Context(), time.Duration(caller.IntN(10*calls*calls)+1)*time.Second)
				b.Ctx = ctx
				before := len(b.Requests())
				got := b.Run(spec)
				stop()
				time.Sleep(3 * time.Second) // For requests that were on their way.
				for entry := range asked(b.Requests()[before:]) {
					rig.True(t, open[entry], entry)
				}
				if got.Err == nil {
					got.Text = strings.ReplaceAll(got.Text, "half[", "[") // Paid for, before the filter came.
					if returns == "answers" {                             // Where its pieces end may differ, and with that its headings.
						got.Text, want.Text = withoutHeadings(got.Result), withoutHeadings(want.Result)
					}
					rig.Equal(t, got.Text, want.Text)
					rig.Equal(t, got.Counts, want.Counts)
					rig.Equal(t, got.Missed, want.Missed)
					rig.Equal(t, got.Unsure, want.Unsure)
					return
				}
				b.Journal.Text = b.Journal.Text[:len(b.Journal.Text)-caller.IntN(min(len(b.Journal.Text), 300)+1)]
			}
		})
	}
}

func withoutHeadings(r *mapper.Result) string {
	var text strings.Builder
	r.Content.Write(&text, false)
	return fmt.Sprint(strings.Fields(regexp.MustCompile(`##.*|,|half|NONE`).ReplaceAllString(text.String(), " ")))
}

func TestWhatWasKeptHoldsOnlyForTheSameText(t *testing.T) {
	for spec, want := range map[*mapper.Spec]int{&maptest.Labelling: 1, &maptest.Searching: 30} {
		b := maptest.New(t, maptest.Unless(maptest.Shows("labels"), worktest.Worker(worktest.Labeller), worktest.Worker(worktest.Finder)), "f", worktest.Haystack(30, 9))
		b.Journal = &maptest.Store{}
		b.OK(*spec)
		changed := maptest.New(t, b.Script, "f", strings.Replace(worktest.Haystack(30, 9), "entry 5 is only hay", "entry 5 is a needle", 1))
		changed.Journal = b.Journal
		got := changed.OK(*spec)
		rig.Equal(t, len(asked(changed.Requests())), want)
		rig.Equal(t, got.Text, maptest.New(t, b.Script, "f", rig.Visible(t, changed.Root.Path)["f"]).OK(*spec).Text)
	}
}

func TestWhatWasKeptHoldsAtAnySizeOfPiece(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Shouter), "f", strings.ReplaceAll(worktest.Haystack(100, 9), "\n", " "))
	b.Journal = &maptest.Store{}
	first := b.OK(mapper.Spec{Returns: "text", PieceSize: 700})
	before := len(b.Requests())
	again := b.OK(mapper.Spec{Returns: "text", PieceSize: 300})
	rig.Equal(t, again.Text, first.Text)
	rig.Equal(t, len(b.Requests()), before)
	rig.Mentions(t, again.Notes, fmt.Sprintf("again: %d results", before))
}

func TestTheJournalHoldsNoKey(t *testing.T) {
	b := maptest.New(t, rig.Says("it is "+rig.Key), "f", "a\n")
	b.Journal = &maptest.Store{}
	b.OK(mapper.Spec{})
	rig.Mentions(t, string(b.Journal.Text), "it is [redacted]")
	rig.Lacks(t, string(b.Journal.Text), rig.Key)
}

func TestAJournalOfALaterFormatIsPassedOver(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "f", "a\n")
	b.Journal = &maptest.Store{}
	b.OK(maptest.Counting)
	b.Journal.Text = bytes.Replace(b.Journal.Text, []byte(`"format":1`), []byte(`"format":2`), 1)
	b.OK(maptest.Counting)
	b.OK(maptest.Counting)
	rig.Equal(t, len(b.Requests()), 2)
}

func TestWhichCallsAreTheSame(t *testing.T) {
	name := func(s mapper.Spec, cfg ...chat.Config) string {
		b := maptest.New(t, nil, "t.csv", "id,what\n1,a\n")
		b.Bench = worktest.NewBench(t, maptest.Unless(maptest.Shows("numbered record"), rig.Says(`{"1":{"sharp":"","soft":"","label":"soft"}}`), rig.Says("1")), cfg...)
		b.Journal = &maptest.Store{}
		b.OK(s)
		return b.Journal.Name
	}
	same := mapper.Spec{SaveTo: "x", Review: 3, Combine: "x", PieceSize: 999, Task: worktest.Task{Request: rig.Giving(chat.Sampling{MaxTokens: rig.Ptr(9)})}}
	rig.Equal(t, name(same), name(mapper.Spec{}))

	elsewhere, _ := settings.Endpoint("http://127.0.0.1:2/v1")
	names := map[string]bool{name(mapper.Spec{}, chat.Config{Endpoint: elsewhere}): true}
	others := []mapper.Spec{{}, maptest.Searching, maptest.Counting, {Labels: []string{"soft", "b"}}, {Fields: worktest.Kinds}, {Fields: worktest.Kinds[:1]},
		{Task: worktest.Task{Input: "other"}}, {Task: worktest.Task{System: "role"}}, {Task: worktest.Task{Request: rig.Giving(chat.Sampling{Temperature: rig.Ptr(1.0)})}},
		{Records: records.Options{Record: "file"}}, {Records: records.Options{Header: rig.Ptr(0)}}, {Records: records.Options{Columns: []string{"id"}}},
		{Records: records.Options{Where: []string{"id=1"}}}, {Records: records.Options{Sample: 1}}}
	for _, s := range others {
		names[name(s)] = true
	}
	rig.Equal(t, len(names), 1+len(others))
}

func TestAVerdictFromATruncatedPromptIsNotKept(t *testing.T) {
	b := maptest.New(t, rig.Counted("1: soft", "stop", 2048, 2), "f", "hay\n")
	b.Journal = &maptest.Store{}
	rig.Equal(t, b.OK(maptest.Labelling).Text, "f:1:soft\n")
	rig.Lacks(t, string(b.Journal.Text), "soft")
}
