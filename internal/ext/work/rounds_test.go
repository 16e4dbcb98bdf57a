package work_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func TestRoundsJoinIntoOneAnswer(t *testing.T) {
	c := worktest.NewBench(t, rig.InTurn(rig.Cut("One.\n\nTwo is cut in the very mid"), rig.Cut("is cut in the very middle. no no"), rig.Says(" no, done.")))
	got := c.OK(worktest.Task{System: "role", MaxRounds: 5})
	rig.Equal(t, got.Text, "One.\n\nTwo is cut in the very middle. no no no, done.")
	rig.Equal(t, got.Rounds, 3)
	rig.Equal(t, got.Finish, "stop")
	rig.Equal(t, int(got.Usage.TotalTokens), 15)
	rig.Equal(t, len(got.Notes), 1)
	rig.Mentions(t, got.Notes, "between rounds 2 and 3 (line 3).")
	messages := c.Last().Body.Messages
	rig.Equal(t, messages[:3], []rig.Message{{Role: "system", Content: "role"}, {Role: "user", Content: "task"}, {Role: "assistant", Content: "One.\n\nTwo is cut in the very middle. no no"}})
	rig.Equal(t, len(messages), 4)
	rig.Equal(t, messages[3].Role, "user")
}

// joined has the server put parts together, one a round.
func joined(t *testing.T, parts []string) (got work.Outcome) {
	var scripts []rig.Script
	for _, part := range parts[:len(parts)-1] {
		scripts = append(scripts, rig.Cut(part))
	}
	return worktest.NewBench(t, rig.InTurn(append(scripts, rig.Says(parts[len(parts)-1]))...)).OK(worktest.Task{MaxRounds: 32})
}

// prose draws sentences from a small vocabulary, so that words and phrases recur.
func prose(rng *rand.Rand, words int) []rune {
	scripts := [][]string{
		strings.Fields("the a of and to in river stone said quietly went bread under over every morning never light house long"),
		strings.Fields("и в не на река камень сказал тихо пошёл хлеб под над каждое утро никогда свет дом долго"),
		strings.Fields("في من على نهر حجر قال بهدوء ذهب خبز تحت فوق كل صباح أبدا ضوء بيت"),
		strings.Fields("और में से नदी पत्थर कहा धीरे गया रोटी नीचे ऊपर हर सुबह कभी रोशनी घर"),
		strings.Fields("的 了 在 是 河流 石头 说 轻轻 走 面包 下面 每天 早晨 从不 光 房子 👩‍🔬 𠮷"),
	}
	i := rng.IntN(len(scripts))
	var text strings.Builder
	for range words {
		text.WriteString(scripts[i][rng.IntN(len(scripts[i]))])
		if n := rng.IntN(20); n < 3 {
			text.WriteString([]string{". ", ", ", ".\n\n"}[n])
		} else if i < len(scripts)-1 {
			text.WriteString(" ")
		}
	}
	return []rune(text.String())
}

func TestProseCutAnywhereIsJoinedExactly(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		text := prose(rng, 150)
		var parts []string
		for at := 0; at < len(text); {
			from, to := at, min(len(text), at+1+rng.IntN(len(text)/3))
			if at >= 16 && rng.IntN(2) == 0 {
				from = rng.IntN(at - 16 + 1)
			}
			parts, at = append(parts, string(text[from:to])), to
		}
		if got := joined(t, parts).Text; got != string(text) {
			t.Fatalf("seed %d: %q\n got %q", seed, parts, got)
		}
	}
}

// obedient writes text size characters at a time, and begins each reply as it is told to.
func obedient(text string, size int) rig.Script {
	return func(x *rig.Exchange) {
		rest := text
		if len(x.Body.Messages) > 1 {
			_, lead, _ := strings.Cut(strings.TrimSuffix(x.Prompt(), `", and then write all the rest.`), `Start your reply with "`)
			rest = lead + strings.TrimPrefix(text, x.Body.Messages[1].Content)
		}
		if runes := []rune(rest); len(runes) > size {
			rig.Cut(string(runes[:size]))(x)
		} else {
			rig.Says(rest)(x)
		}
	}
}

func TestAModelIsAskedToRepeatItsUnfinishedSentence(t *testing.T) {
	c := worktest.NewBench(t, rig.InTurn(rig.Cut("This is the first sentence, which is whole. And this is half of a sec"), rig.Says("ond.")))
	c.OK(worktest.Task{MaxRounds: 2})
	rig.Equal(t, c.Last().Prompt(), `Your answer was cut off. Start your reply with "And this is half of a sec", and then write all the rest.`)

	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 5))
			text := string(prose(rng, 20)) + strings.Repeat("-", rng.IntN(40)) + string(prose(rng, 20))
			rig.Equal(t, worktest.NewBench(t, obedient(text, 20+rng.IntN(80))).OK(worktest.Task{MaxRounds: 32}).Text, text)
		})
	}
}

func TestTextThatRepeatsItselfIsNeverLost(t *testing.T) {
	for _, run := range []string{
		strings.Repeat("-", 60), strings.Repeat("─═", 30), strings.Repeat("| --- ", 9),
		strings.Repeat("| none | 0 | 0 | n/a |\n", 3), strings.Repeat("\tcounter.Add(step)\n", 5),
	} {
		text := []rune("Before it:\n" + run + "and after.")
		for at := 1; at < len(text); at++ {
			rig.Equal(t, joined(t, []string{string(text[:at]), string(text[at:])}).Text, string(text))
		}
	}
	rig.Equal(t, joined(t, []string{"It was a dark and stormy", "...a dark and stormy night", "... or not."}).Text, "It was a dark and stormy night... or not.")
	dashes := strings.Repeat("-", 20)
	rig.Mentions(t, joined(t, []string{dashes, dashes}).Notes, "doubled")
	rig.Equal(t, joined(t, []string{"A title\n" + dashes, "A title\n" + dashes + "--"}).Text, "A title\n"+dashes+"--")
}

func withPrefill(t *testing.T, s rig.Script) *worktest.Bench {
	return worktest.NewBench(t, s, chat.Config{Provider: "vllm"})
}

func TestPrefillJoinsExactly(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			text := string(prose(rng, 30)) + strings.Repeat("| 0 | 0 | same row |\n", rng.IntN(5)) + string(prose(rng, 30))
			size, echoes := 20+rng.IntN(60), seed%2 == 0
			got := withPrefill(t, func(x *rig.Exchange) {
				soFar, finish := "", "stop"
				if len(x.Body.Messages) > 1 {
					soFar = x.Prompt()
				}
				part := []rune(text[len(soFar):])
				if len(part) > size {
					part, finish = part[:size], "length"
				}
				if echoes { // As newer llama-servers do.
					part = append([]rune(soFar), part...)
				}
				rig.Counted(string(part), finish, 9+len(soFar), 2)(x)
			}).OK(worktest.Task{MaxRounds: 32})
			rig.Equal(t, got.Text, text)
			rig.Equal(t, got.Notes, nil)
		})
	}
}

func TestAnEmptyBlockOfThinkingTakesNoSpaceFromAJoin(t *testing.T) {
	for _, tc := range []struct {
		name, rest string
		notes      int
	}{
		{"half a word", "er dog.", 0},
		{"a space", " dog.", 0},
		{"a line break, which may be the template's", "\n\tdog.", 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			script := rig.InTurn(rig.Counted("A quick", "length", 9, 2), rig.Counted("<think>\n\n</think>\n"+tc.rest, "stop", 11, 2))
			got := withPrefill(t, script).OK(worktest.Task{MaxRounds: 2})
			rig.Equal(t, got.Text, "A quick"+tc.rest)
			rig.Equal(t, len(got.Notes), tc.notes)
		})
	}
}

func TestAModelWithoutPrefillIsAskedToContinue(t *testing.T) {
	const first = "Rinse the rice twice, and then let it"
	for _, second := range []rig.Script{rig.Refuses(400, "no prefix"), rig.Counted("Something else.", "stop", 9, 2), rig.Counted("Rinse the rice twice, or", "length", 30, 2)} {
		c := withPrefill(t, rig.InTurn(rig.Counted(first, "length", 9, 2), second, rig.Counted("twice, and then let it soak.", "stop", 40, 2)))
		got := c.OK(worktest.Task{MaxRounds: 2})
		rig.Equal(t, got.Text, first+" soak.")
		rig.Equal(t, got.Rounds, 2)
		rig.Equal(t, got.Notes, nil)
		c.Sent(rig.Args{"continue_final_message": nil})
	}
}

func TestWhatModelsPutBeforeTheirRepeat(t *testing.T) {
	const code, head = "```go\nfunc f() int {\n\treturn first + second +", "| Town | Size |\n|---|---|\n"
	for _, tc := range []struct {
		first, second, added string
		noted                bool
	}{
		{code, "```go\n\treturn first + second + third\n}\n```", " third\n}\n```", false},
		{code, "Here is the rest:\n\n```go\nfunc f() int {\n\treturn first + second + third", " third", false},
		{head + "| Aberystwyth | sm", head + "| Aberystwyth | small |", "all |", false},
		{head + "| Ayr | big |\n| Aberystwyth | sm", head + "| Aberystwyth | small |", "all |", false},
		{"First, wash it. Then let it dry in the", "Sure.\n\nThen let it dry in the sun.", " sun.", true},
		{"First, wash it. Then let it dry in the", `"Then let it dry in the" sun.`, `" sun.`, true},
		{"First of all, wash it well. Then let it dry for an hour or two in the", "First of all, wash it. Then let it dry for an hour or two in the sun.", " sun.", true},
		{"1. apples from the north", "2. pears from the south", "2. pears from the south", true},
	} {
		t.Run(tc.first, func(t *testing.T) {
			got := joined(t, []string{tc.first, tc.second})
			rig.Equal(t, got.Text, tc.first+tc.added)
			rig.Equal(t, strings.Contains(fmt.Sprint(got.Notes), "rounds 1 and 2"), tc.noted)
		})
	}
}

func TestRoundsThatWouldMakeThingsWorseAreDropped(t *testing.T) {
	const first = "1. Find the hole in the tube.\n2. Take the wheel off, if it is a fixed"
	for note, second := range map[string]rig.Script{
		"started again": rig.Counted("1. Find the hole in the tube.\n2. Remove the", "length", 90, 2),
		"context":       rig.Counted("Go on with what?", "stop", 12, 2),
	} {
		t.Run(note, func(t *testing.T) {
			c := worktest.NewBench(t, rig.InTurn(rig.Counted(first, "length", 50, 2), second))
			got := c.OK(worktest.Task{MaxRounds: 9})
			rig.Equal(t, got.Text, first)
			rig.Equal(t, got.Finish, "length")
			rig.Equal(t, len(c.Requests()), 2)
			rig.Mentions(t, got.Notes, note)
			rig.Lacks(t, fmt.Sprint(got.Notes), "max_rounds")
		})
	}
}

func TestTheLimitOnAnAnswerHoldsAcrossRounds(t *testing.T) {
	c := worktest.NewBench(t, func(x *rig.Exchange) { rig.Cut(strings.Repeat(fmt.Sprint(x.N), 6*rig.MiB))(x) })
	got := c.Fails(worktest.Task{MaxRounds: 4}, fault.AnswerTooLarge, "16 MiB")
	rig.Equal(t, len(got.Text), 18*rig.MiB)
	rig.Equal(t, len(c.Requests()), 3)
}

func TestHowRoundsEnd(t *testing.T) {
	const first = "the first part of the answer"
	breaks := func(x *rig.Exchange) { x.Say(first); x.Reset() }
	for name, tc := range map[string]struct {
		script        rig.Script
		success       bool
		content, note string
		requests      int
	}{
		"they run out":      {func(x *rig.Exchange) { rig.Cut(fmt.Sprint(x.N))(x) }, true, "012", "max_rounds", 3},
		"one repeats all":   {rig.Cut(first), true, first, "added nothing", 2},
		"one is empty":      {rig.InTurn(rig.Cut(first), rig.Says("")), true, first, "added nothing", 2},
		"one breaks off":    {rig.InTurn(breaks, rig.Says("!")), true, first + "!", "resumed", 2},
		"one is refused":    {rig.InTurn(rig.Cut(first), rig.Refuses(400, "context full")), false, first, "", 2},
		"the provider dies": {rig.InTurn(rig.Cut(first), rig.Refuses(503, "down")), false, first, "", 4},
		"one times out":     {rig.Stalls, false, "so far", "", 1},
	} {
		rig.Bubble(t, name, func(t *testing.T) {
			c := worktest.NewBench(t, tc.script)
			got := c.Run(worktest.Task{MaxRounds: 3})
			rig.Equal(t, got.Err == nil, tc.success)
			rig.Equal(t, got.Text, tc.content)
			rig.Equal(t, len(c.Requests()), tc.requests)
			rig.Mentions(t, got.Notes, tc.note)
		})
	}
}

func TestARefrainIsNeverDroppedInSilence(t *testing.T) {
	const refrain, verse = "Row the boat, and row it home.\nThe tide is on the turn.\n", "We pulled the nets at dawn.\n"
	for _, text := range []string{"A song.\n" + refrain + refrain + "End.", "A song.\n" + strings.Repeat(refrain+verse, 2) + refrain + "End."} {
		for at := 8; at < len(text); at++ {
			// The model goes straight on, or repeats the line that it was in.
			lineStart := strings.LastIndexByte(text[:at-1], '\n') + 1
			for _, from := range []int{at, lineStart} {
				if from < at && at-from < 16 {
					continue // So short a repeat is never asked for.
				}
				got := joined(t, []string{text[:at], text[from:]})
				rig.True(t, got.Text == text || got.Notes != nil, at, " ", got.Text)
				rig.True(t, len(got.Text) >= len(text) || !strings.Contains(text, verse), at, " ", got.Text)
			}
		}
	}
}
