package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestRoundsJoinIntoOneAnswer(t *testing.T) {
	c := start(t, inTurn(cut("One.\n\nTwo is cut in the very mid"), cut("is cut in the very middle. no no"), says(" no, done.")))
	got := c.ok(args{"system_prompt": "role", "max_rounds": 5})
	equal(t, []any{got.Content, got.Rounds, got.Finish, got.Usage.Total, got.Notes},
		[]any{"One.\n\nTwo is cut in the very middle. no no no, done.", 3, "stop", 15, []string(nil)})
	messages := c.last().body.Messages
	equal(t, messages[:3], []message{{"system", "role"}, {"user", "task"}, {"assistant", "One.\n\nTwo is cut in the very middle. no no"}})
	equal(t, []any{len(messages), messages[3].Role}, []any{4, "user"})
}

func TestHowRoundsEnd(t *testing.T) {
	const first = "the first part of the answer"
	breaks := func(x *exchange) { x.say(first); x.reset() }
	for name, tc := range map[string]struct {
		script        script
		success       bool
		content, note string
		requests      int
	}{
		"they run out":      {func(x *exchange) { cut(fmt.Sprint(x.n))(x) }, true, "012", "max_rounds", 3},
		"one repeats all":   {cut(first), true, first, "added nothing", 2},
		"one is empty":      {inTurn(cut(first), says("")), true, first, "added nothing", 2},
		"one breaks off":    {inTurn(breaks, says("!")), true, first + "!", "resumed", 2},
		"one is refused":    {inTurn(cut(first), refuses(400, "context full")), false, first, "", 2},
		"the provider dies": {inTurn(cut(first), refuses(503, "down")), false, first, "", 4},
		"one times out":     {stalls, false, "so far", "", 1},
	} {
		bubble(t, name, func(t *testing.T) {
			c := start(t, tc.script)
			got := c.call(args{"max_rounds": 3})
			equal(t, []any{got.Success, got.Content, len(c.requests())}, []any{tc.success, tc.content, tc.requests})
			mentions(t, got.Notes, tc.note)
		})
	}
}

func TestProgressSaysWhereACallStands(t *testing.T) {
	for stage, a := range map[string]args{
		"round 2 of 3, 11 characters": {"max_rounds": 3},
		"2 of up to 9 samples":        {"samples": 9, "max_rounds": 2},
		"1 of 2 tasks":                {"tasks": []args{{"input_text": "x"}, {"input_text": "x", "max_rounds": 2}}},
	} {
		bubble(t, stage, func(t *testing.T) {
			c := start(t, func(x *exchange) {
				time.Sleep(time.Duration(x.n+1) * time.Second)
				cut(fmt.Sprintf("ANSWER: %d\n ", x.n))(x)
			})
			c.ok(a)
			mentions(t, c.stages(), stage)
			equal(t, strings.Contains(fmt.Sprint(c.stages()), "round"), strings.Contains(stage, "round"))
		})
	}
}

// joined has the server put parts together, one a round.
func joined(t *testing.T, parts []string) outcome {
	var scripts []script
	for _, part := range parts[:len(parts)-1] {
		scripts = append(scripts, cut(part))
	}
	return start(t, inTurn(append(scripts, says(parts[len(parts)-1]))...)).ok(args{"max_rounds": 32})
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
			if at >= minRepeat && rng.IntN(2) == 0 {
				from = rng.IntN(at - minRepeat + 1)
			}
			parts, at = append(parts, string(text[from:to])), to
		}
		if got := joined(t, parts).Content; got != string(text) {
			t.Fatalf("seed %d: %q\n got %q", seed, parts, got)
		}
	}
}

// obedient writes text size characters at a time, and begins each reply as it is told to.
func obedient(text string, size int) script {
	return func(x *exchange) {
		rest := text
		if len(x.body.Messages) > 1 {
			_, lead, _ := strings.Cut(strings.TrimSuffix(x.prompt(), `"`), `Start your reply with "`)
			rest = lead + strings.TrimPrefix(text, x.body.Messages[1].Content)
		}
		if runes := []rune(rest); len(runes) > size {
			cut(string(runes[:size]))(x)
		} else {
			says(rest)(x)
		}
	}
}

func TestAModelIsAskedToRepeatItsUnfinishedSentence(t *testing.T) {
	c := start(t, inTurn(cut("This is the first sentence, which is whole. And this is half of a sec"), says("ond.")))
	c.ok(args{"max_rounds": 2})
	equal(t, c.last().prompt(), `Go on. Start your reply with "And this is half of a sec"`)

	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 5))
		text := string(prose(rng, 20)) + strings.Repeat("-", rng.IntN(40)) + string(prose(rng, 20))
		equal(t, start(t, obedient(text, 20+rng.IntN(80))).ok(args{"max_rounds": 32}).Content, text)
	}
}

func TestTextThatRepeatsItselfIsNeverLost(t *testing.T) {
	for _, run := range []string{
		strings.Repeat("-", 60), strings.Repeat("─═", 30), strings.Repeat("| --- ", 9),
		strings.Repeat("| none | 0 | 0 | n/a |\n", 3), strings.Repeat("\tcounter.Add(step)\n", 5),
	} {
		text := []rune("Before it:\n" + run + "and after.")
		for at := 1; at < len(text); at++ {
			equal(t, joined(t, []string{string(text[:at]), string(text[at:])}).Content, string(text))
		}
	}
	equal(t, joined(t, []string{"It was a dark and stormy", "...a dark and stormy night", "... or not."}).Content, "It was a dark and stormy night... or not.")
	dashes := strings.Repeat("-", 20)
	mentions(t, joined(t, []string{dashes, dashes}).Notes, "doubled")
	equal(t, joined(t, []string{"A title\n" + dashes, "A title\n" + dashes + "--"}).Content, "A title\n"+dashes+"--")
}
