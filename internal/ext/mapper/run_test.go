package mapper_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

const ollamaEvent = `data: {"system_fingerprint":"fp_ollama"}` + "\n\n"

// randomRecords writes some files of one kind of record, and says what starts on which line.
func randomRecords(rng *rand.Rand, kind string) (files []string, record string, texts map[string]string) {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	texts = map[string]string{}
	count := 1 + rng.IntN(3)
	if kind == "file" {
		count *= 20
	}
	for f := range count {
		name := fmt.Sprint("f", f, map[string]string{"row": ".csv", "item": ".json"}[kind])
		text := map[string]string{"row": "id,what\n", "item": "[\n"}[kind]
		n := 1 + rng.IntN(80)
		if kind == "file" {
			n = 1
		}
		for i := range n {
			words := pick("hay", "a needle", "7| hay ```", "草 12", "needle"+strings.Repeat(" long", rng.IntN(200)))
			more := pick("", "\nand "+pick("hay", "needle"))
			one := words + more
			after := "\n" + pick("", "", "\n", " \n")
			switch kind {
			case "line":
				one = words
			case "paragraph":
				after += "\n"
			case "^":
				one = "#" + one
			case "row":
				one = fmt.Sprintf(`%d,"%s"`, i, one)
			case "item":
				one = "{\n" + `"a": ` + string(wire.Encode(one)) + "}"
				after = map[bool]string{true: "\n]", false: ",\n"}[i == n-1]
			}
			texts[fmt.Sprint(name, ":", 1+strings.Count(text, "\n"))] = one
			text += one + after
		}
		files = append(files, name, strings.ReplaceAll(text, "\n", pick("\n", "\r\n")))
	}
	return files, map[string]string{"paragraph": kind, "file": kind, "^": "^#"}[kind], texts
}

// Whatever the records, the size of a piece, the worker's context and its failures,
// each record is judged once or is missed, and what is quoted is the file's.
func TestEachRecordIsJudgedOnceOrMissed(t *testing.T) {
	for seed := range 240 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 9))
			kind := []string{"line", "paragraph", "file", "^", "row", "item"}[seed%6]
			files, record, texts := randomRecords(rng, kind)
			spec := mapper.Spec{Returns: "labels", Labels: worktest.Kinds, PieceSize: 1 + rng.IntN(3000)}
			honest := worktest.Labeller
			if kind != "item" && rng.IntN(2) == 0 {
				spec = mapper.Spec{Returns: "lines", PieceSize: 200 + rng.IntN(5000)}
				honest = worktest.Finder
			}
			spec.Records.Record = record
			context, silent, flaky := 900+rng.IntN(4000), rng.IntN(2) == 0, rng.IntN(3)
			var fixed atomic.Bool
			b := maptest.New(t, func(x *rig.Exchange) {
				switch fate := crc32.ChecksumIEEE([]byte(x.Prompt())) % 24; {
				case fixed.Load():
					worktest.Worker(honest)(x)
				case len(x.Prompt()) > context && silent:
					x.Raw(ollamaEvent)
					rig.Counted("NONE", "stop", 2048, 1)(x)
				case len(x.Prompt()) > context:
					maptest.TooLong(x)
				case flaky > 0 && fate < 4:
					[]rig.Script{rig.Refuses(400, "no"), maptest.Filter, rig.Says("Hmm."), rig.Says("")}[fate](x)
				case flaky > 1 && fate < 7:
					rig.Cut(honest(x)[:len(honest(x))/2])(x)
				default:
					worktest.Worker(honest)(x)
				}
			}, files...)

			got := b.Run(spec)
			content := got.Text
			fixed.Store(true)
			if got.Missed != nil {
				again := b.OK(spec, got.Missed...)
				content += again.Text
				rig.Equal(t, again.Missed, nil)
			}
			var want []string
			for place, text := range texts {
				name, number, _ := strings.Cut(place, ":")
				var first int
				fmt.Sscan(number, &first)
				for i, line := range strings.Split(text, "\n") {
					if spec.Labels != nil && i == 0 {
						want = append(want, place+":"+worktest.Kind(text)+"\n")
					} else if spec.Labels == nil && worktest.Kind(text) == "sharp" {
						want = append(want, fmt.Sprintf("%s:%d:%s\n", name, first+i, line))
					}
				}
			}
			slices.Sort(want)
			rig.Equal(t, slices.Sorted(strings.Lines(content)), want)
		})
	}
}

func TestALongRecordIsSpreadOverPieces(t *testing.T) {
	text := strings.Repeat("слово ", 500) + "\n" + strings.Repeat("字", 900)
	b := maptest.New(t, rig.Says("NONE"), "f", text).Narrow()
	b.OK(mapper.Spec{PieceSize: 500})
	size := 0
	for _, x := range b.Requests() {
		rig.True(t, len(worktest.Piece(x)) < 520)
		for _, line := range worktest.Shown(x) {
			size += len(line.Text)
		}
	}
	rig.Equal(t, size, len(text)-len("\n"))
}

func TestARecordTooLargeForOnePromptIsNotSent(t *testing.T) {
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "f", "hay\n"+strings.Repeat("x", 17*rig.MiB)+"\nstraw\n")
	got := b.OK(maptest.Counting)
	rig.Equal(t, got.Missed, []string{"f:2-2"})
	rig.Equal(t, got.Counts["soft"], 2)
	rig.Equal(t, len(b.Requests()), 2)
	rig.Mentions(t, got.Notes, "too long")
}

func TestLaterPiecesStartSmaller(t *testing.T) {
	b := maptest.New(t, maptest.Unless(maptest.Longer(5000), maptest.TooLong, worktest.Worker(worktest.Finder)), "f", worktest.Haystack(40_000, 1000))
	got := b.OK(mapper.Spec{})
	rig.Equal(t, strings.Count(got.Text, "##"), 40)
	rig.True(t, got.Pieces > 300)
	rig.True(t, len(b.Requests())-got.Pieces < 80)
}

func TestAContextThatCountsMaxTokensToo(t *testing.T) {
	vllm := maptest.Unless(func(x *rig.Exchange) bool {
		maxTokens, _ := wire.Decode[int](x.Fields["max_tokens"])
		return len(x.Prompt())/4+maxTokens > 4096
	}, maptest.TooLong, worktest.Worker(worktest.Finder))
	b := maptest.New(t, vllm, "f", worktest.Haystack(20_000, 500))
	rig.Equal(t, b.OK(mapper.Spec{}, "f:1-1000").Missed, nil)
	rig.Equal(t, b.OK(mapper.Spec{}, "f:1-1").Missed, nil)

	before := len(b.Requests())
	got := b.Run(mapper.Spec{Task: worktest.Task{Request: rig.Giving(chat.Sampling{MaxTokens: rig.Ptr(4096)})}}) // The caller's is never changed.
	rig.Equal(t, got.Err.Cause, fault.ContextFull)
	rig.True(t, len(b.Requests())-before < 80)
	rig.Mentions(t, got.Notes, "max_tokens")
}

func TestAWorkerThatNeverStopsDoesNotMultiplyTheBill(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		b := maptest.New(t, maptest.Slowly(rig.Counted("words and words", "length", 0, 2)), "f", worktest.Haystack(3500, 9))
		b.Journal = &maptest.Store{}
		got := b.OK(mapper.Spec{})
		rig.True(t, len(b.Requests()) < 60)
		rig.Equal(t, got.Finish, "length")
		rig.Equal(t, got.Missed, nil)
		rig.Equal(t, len(b.Journal.Text), 0)
		rig.Mentions(t, got.Notes, "halving was stopped", "max_tokens")
	})
}

func TestOneOddPieceDoesNotShrinkTheRestFar(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		b := maptest.New(t, maptest.Slowly(maptest.Unless(maptest.Shows("entry 2000 "), maptest.TooLong, worktest.Worker(worktest.Finder))), "f", worktest.Haystack(20_000, 9)).Narrow()
		got := b.OK(maptest.Searching)
		rig.Equal(t, got.Missed, []string{"f:2000-2000"})
		rig.True(t, len(b.Requests()) < 200)
	})
}

func TestAFewLongRecordsAreMissedAndStopNothing(t *testing.T) {
	text := strings.Repeat(strings.Repeat("long ", 3000)+"\n", 40) + worktest.Haystack(10, 9)
	got := maptest.New(t, maptest.Unless(maptest.Longer(4000), maptest.TooLong, worktest.Worker(worktest.Labeller)), "f", text).Narrow().OK(maptest.Counting)
	rig.Equal(t, got.Missed, []string{"f:1-40"})
	rig.Equal(t, got.Counts["soft"], 9)
}

func TestAnAnswerToAPromptThatOllamaCutIsNotShown(t *testing.T) {
	suspicious := rig.Counted("a guess", "stop", 2048, 2)
	got := maptest.New(t, func(x *rig.Exchange) { x.Raw(ollamaEvent); suspicious(x) }, "f", "a\n").Run(mapper.Spec{})
	rig.Equal(t, got.Text, "")
	rig.WantError(t, got.Err, fault.ContextFull)

	got = maptest.New(t, suspicious, "f", "a\n").OK(mapper.Spec{}) // Elsewhere it may be chance.
	rig.Equal(t, got.Text, "## f:1-1\na guess")
	rig.Mentions(t, got.Notes, "context")
}

func TestWhenAMapStopsEarly(t *testing.T) {
	rig.Bubble(t, "not for failures with successes between them", func(t *testing.T) {
		b := maptest.New(t, maptest.Slowly(maptest.Unless(maptest.Shows("needle"), rig.Refuses(400, "no"), worktest.Worker(worktest.Labeller))), "f", worktest.Haystack(1000, 20)).Narrow()
		rig.Equal(t, b.Run(maptest.Counting).Counts["soft"], 750)
	})
	rig.Bubble(t, "at once for a wait that is too long", func(t *testing.T) {
		b := maptest.New(t, maptest.Slowly(rig.Refuses(429, "tomorrow", "Retry-After", "3600")), "f", worktest.Haystack(1000, 20)).Narrow()
		rig.Equal(t, b.Run(maptest.Counting).Err.RetryAfter, 3600.0)
		rig.Equal(t, len(b.Requests()), 1)
	})
}

func TestMissedHasNoRecordThatWasNotAskedFor(t *testing.T) {
	b := maptest.New(t, rig.Says("Hmm."), "t.csv", "id,kind\n1,a\n\n2,a\n3,b\n4,a\n")
	rig.Equal(t, b.Run(mapper.Spec{Labels: worktest.Kinds, Records: records.Options{Where: []string{"kind=a"}}}).Missed, []string{"t.csv:2-4", "t.csv:6-6"})
}

func TestAReplyThatIsEndedBeforeItsUsageIsNotBelieved(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		b := maptest.New(t, func(x *rig.Exchange) {
			switch lines := worktest.Shown(x); {
			case len(lines) < 250:
				worktest.Worker(worktest.Finder)(x)
			case lines[0].N == 1: // This piece proves too large while the other still waits for its usage.
				time.Sleep(time.Second)
				rig.Counted("NONE", "stop", 2048, 1)(x)
			default:
				x.Raw(rig.Event(rig.Args{"content": "NONE"}, "stop"))
				x.Hang()
			}
		}, "f", worktest.Haystack(650, 50))
		got := b.OK(maptest.Searching)
		rig.Equal(t, strings.Count(got.Text, "needle"), 13)
		rig.Equal(t, got.Missed, nil)
	})
}

func TestAFilterCostsOneRecord(t *testing.T) {
	b := maptest.New(t, maptest.Unless(maptest.Shows("entry 123 "), maptest.Filter, worktest.Worker(worktest.Finder)), "f", worktest.Haystack(2000, 100))
	got := b.OK(maptest.Searching)
	rig.Equal(t, got.Missed, []string{"f:123-123"})
	rig.Equal(t, strings.Count(got.Text, "needle"), 20)
	rig.True(t, len(b.Requests()) < 30)
	rig.Mentions(t, got.Notes, "filter")

	b = maptest.New(t, maptest.Filter, "f", worktest.Haystack(2000, 100))
	rig.Equal(t, b.Run(maptest.Counting).Err.Cause, fault.Filtered)
	rig.True(t, len(b.Requests()) < 220)
	b = maptest.New(t, maptest.Unless(maptest.Shows("needle"), maptest.Filter, worktest.Worker(worktest.Labeller)), "f", worktest.Haystack(2000, 5)) // Some pass, so it goes on.
	rig.Equal(t, len(b.OK(maptest.Counting).Missed), 400)
}

func TestARefusedSchemaIsNotSentWithEveryPiece(t *testing.T) {
	hasSchema := func(x *rig.Exchange) bool { return x.Fields["response_format"] != nil }
	b := maptest.New(t, maptest.Unless(hasSchema, rig.Refuses(400, "Failed to initialize samplers"), worktest.Worker(worktest.Labeller)), "f", worktest.Haystack(500, 9))
	rig.Mentions(t, b.Narrow().OK(maptest.Counting).Notes, "response_format")
	refused := slices.DeleteFunc(b.Requests(), func(x *rig.Exchange) bool { return !hasSchema(x) })
	rig.Equal(t, len(refused), 2) // A map has two pieces under way at least.
	rig.Equal(t, len(b.Requests()), 100+2)
}

func TestTheStartOfAnAnswerIsKeptAndStillMissed(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		b := maptest.New(t, func(x *rig.Exchange) { x.Say("paid for"); x.Reset() }, "f", "a\n")
		for want, spec := range map[string]mapper.Spec{"## f:1-1\npaid for": {}, "paid for[missed: f:1-1]\n": maptest.Rewriting} {
			got := b.Run(spec)
			rig.Equal(t, got.Text, want)
			rig.Equal(t, got.Missed, []string{"f:1-1"})
			rig.Equal(t, got.Err.Cause, fault.ConnectionLost)
		}
	})
}

func TestPastTheBudgetRunningRequestsStillCount(t *testing.T) {
	rig.Bubble(t, "", func(t *testing.T) {
		b := maptest.New(t, nil, "f", worktest.Haystack(500, 9))
		b.Bench = worktest.NewBench(t, func(x *rig.Exchange) {
			time.Sleep(time.Duration(x.N) * time.Second)
			x.Answer(worktest.Labeller(x))
		}, chat.Config{Budget: 10})
		got := b.Run(maptest.Counting)
		rig.Equal(t, got.Err.Cause, fault.OverBudget)
		rig.Equal(t, got.Counts["sharp"]+got.Counts["soft"], 5*len(b.Requests()))
	})
}

func TestAWorkerThatIsNeverUnderstoodFailsTheMapEarly(t *testing.T) {
	for _, lines := range []int{3, 2500} {
		b := maptest.New(t, rig.Says("I'm sorry, I can't help with that."), "f", worktest.Haystack(lines, 9))
		rig.WantError(t, b.Run(maptest.Counting).Err, cause.Unreadable, "I'm sorry")
		rig.True(t, len(b.Requests()) < 100)
	}
}

func TestNoRecordGetsItsNeighboursLabel(t *testing.T) {
	for name, reply := range map[string]string{"numbered from 0": "0: soft\n1: sharp\n2: soft", "one skipped": "1: soft\n2: soft"} {
		t.Run(name, func(t *testing.T) {
			isShared := func(x *rig.Exchange) bool { return len(worktest.Shown(x)) > 1 }
			b := maptest.New(t, maptest.Unless(isShared, rig.Says(reply), worktest.Worker(worktest.Labeller)), "f", "hay\nneedle\nstraw\n")
			rig.Equal(t, b.OK(maptest.Labelling).Text, "f:1:soft\nf:2:sharp\nf:3:soft\n", name)
			rig.Equal(t, len(b.Requests()), 4)
		})
	}
}

func TestMaxTokensIsWhatTheReplyNeeds(t *testing.T) {
	maxTokens := func(x *rig.Exchange) int {
		n, _ := wire.Decode[int](x.Fields["max_tokens"])
		return n
	}
	b := maptest.New(t, worktest.Worker(worktest.Labeller), "f", worktest.Haystack(50, 9))
	b.OK(maptest.Counting)
	rig.True(t, maxTokens(b.Last()) < 300)

	wordy := maptest.Unless(func(x *rig.Exchange) bool { return maxTokens(x) < 1000 }, rig.Cut("Let me see"), worktest.Worker(worktest.Labeller))
	b = maptest.New(t, wordy, "f", worktest.Haystack(50, 9)).Narrow()
	rig.Equal(t, b.OK(maptest.Counting).Missed, nil)
	rig.True(t, len(b.Requests()) <= 12)
}

func TestAMapMakesRoomForThinking(t *testing.T) {
	thinks := func(x *rig.Exchange) { x.Raw(`data: {"choices":[{"delta":{"reasoning":"Hm."}}]}` + "\n\n") }
	for name, runsOut := range map[string]rig.Script{
		"by its finish":  func(x *rig.Exchange) { thinks(x); x.End("length") },
		"as OpenAI says": rig.Refuses(400, "Could not finish the message because max_tokens or model output limit was reached."),
		"as Groq says": func(x *rig.Exchange) {
			thinks(x)
			x.Raw(`data: {"error":{"message":"Failed.","code":"json_validate_failed","status_code":400}}` + "\n\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			isSmall := func(x *rig.Exchange) bool { n, _ := strconv.Atoi(string(x.Fields["max_tokens"])); return n < 5000 }
			b := maptest.New(t, maptest.Unless(isSmall, runsOut, worktest.Worker(worktest.Labeller)), "f", worktest.Haystack(50, 10)).Narrow()
			rig.Equal(t, b.OK(maptest.Counting).Counts["sharp"], 5)
			rig.True(t, len(b.Requests()) <= 10+4, len(b.Requests()))
			b = maptest.New(t, runsOut, "f", "hay\n")
			rig.True(t, b.Run(maptest.Counting).Err != nil && len(b.Requests()) <= 6, len(b.Requests()))
		})
	}
}

func TestARecordThatNeverStopsThinkingCostsOnlyItself(t *testing.T) {
	b := maptest.New(t, func(x *rig.Exchange) {
		limit, _ := wire.Decode[int](x.Fields["max_tokens"])
		switch {
		case limit > 8192:
			rig.Refuses(400, "Range of max_tokens should be [1, 8192]")(x)
		case maptest.Shows("entry 7 ")(x):
			x.Raw(rig.Event(rig.Args{"reasoning_content": "hm"}, ""))
			x.End("length")
		default:
			worktest.Worker(worktest.Labeller)(x)
		}
	}, "f", worktest.Haystack(200, 9)).Narrow()
	got := b.OK(maptest.Counting)
	rig.Equal(t, got.Missed, []string{"f:7-7"})
	rig.Mentions(t, got.Notes, "thought until")
}

func TestRecordsWithoutAVerdictAreAskedAboutOnceMore(t *testing.T) {
	b := maptest.New(t, rig.InTurn(rig.Says("1: sharp\n2: blunt\n4: blunt"), rig.Says(`{"1":"soft","3":"soft"}`)), "f", "a\nb\nc\nd\n")
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Returns: "labels", Review: maptest.NoReview})
	rig.Equal(t, got.Text, "f:1:sharp\nf:2:soft\nf:4:soft\n")
	rig.Equal(t, got.Missed, []string{"f:3-3"})
	rig.Equal(t, len(b.Requests()), 2)
	rig.Equal(t, worktest.Shown(b.Last()), []worktest.Line{{N: 1, Text: "b"}, {N: 2, Text: "c"}, {N: 3, Text: "d"}})
}

func TestASampleGivesARangeAndAPrice(t *testing.T) {
	b := maptest.New(t, func(x *rig.Exchange) { rig.Counted(worktest.Labeller(x), "stop", 90, 10)(x) }, "f", worktest.Haystack(5000, 4))
	got := b.OK(mapper.Spec{Labels: worktest.Kinds, Records: records.Options{Sample: 100}, Review: maptest.NoReview})
	rig.True(t, got.Estimate["sharp"][0] < 1250)
	rig.True(t, got.Estimate["sharp"][1] > 1250)
	rig.True(t, got.Missed == nil)
	rig.Mentions(t, got.Notes, "100 of the 5000", "about 100000 tokens")
	rig.Equal(t, b.OK(mapper.Spec{Labels: worktest.Kinds, Records: records.Options{Sample: 99}}, "f:1-40").Estimate["sharp"], [2]int{10, 10})
}
