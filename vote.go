package main

// samples: drawing answers until one of them has clearly won.

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// winningLead settles a vote. A model that is right four times in five then
// needs four or five samples, and is almost as accurate as with sixteen.
const winningLead = 3

// Without the angle brackets, small models copy the placeholder or skip the line.
const (
	placeholder = "<the final answer alone>"
	votePrompt  = "Work it out, then end with a line in this form:\nANSWER: " + placeholder
)

type vote struct {
	Answer  string  `json:"answer"`
	Decided bool    `json:"decided"`
	Samples int     `json:"samples"`
	Tally   []count `json:"tally"` // Most votes first.
}

type count struct {
	Answer string `json:"answer"`
	Count  int    `json:"count"`

	key   string // What the answers counted here have in common.
	first int    // The first sample that gave it.
}

// A sample is one answer and, unless its key is empty, its vote.
type sample struct {
	result
	index       int
	answer, key string
}

// voted gets the answer that most samples agree on.
func (a *agent) voted(ctx context.Context, t task, w watcher) result {
	if t.samples == 1 {
		return a.structured(ctx, t, w)
	}
	most := int(t.samples)
	var samples []sample // Those still running are blank.
	arrivals := make(chan sample)
	for done, drawing := 0, true; ; done++ {
		w.stage("%d of up to %d samples", done, most)
		for drawing && len(samples)-done < toSettle(tally(samples), most-done) {
			i := len(samples)
			samples = append(samples, sample{})
			go func() { arrivals <- a.draw(ctx, t, i, w.inner()) }()
		}
		if done == len(samples) {
			return elect(samples, t)
		}
		s := <-arrivals
		samples[s.index] = s
		if ctx.Err() != nil || s.needsTheUser() {
			drawing = false
		}
	}
}

// toSettle returns the fewest further votes that could settle the matter, when
// left samples are still to come in. That is how many run side by side, so
// none is ever started in vain.
func toSettle(counts []count, left int) int {
	ahead := lead(counts)
	if ahead > left {
		return 0
	}
	return min(winningLead-ahead, (left-ahead)/2+1, left)
}

func lead(counts []count) int {
	counts = append(slices.Clip(counts), count{}, count{})
	return counts[0].Count - counts[1].Count
}

func tally(samples []sample) (counts []count) {
	for _, s := range samples {
		if i := slices.IndexFunc(counts, func(c count) bool { return c.key == s.key }); i >= 0 {
			counts[i].Count++
		} else if s.key != "" {
			counts = append(counts, count{s.answer, 1, s.key, s.index})
		}
	}
	slices.SortStableFunc(counts, func(a, b count) int { return b.Count - a.Count })
	return counts
}

func (a *agent) draw(ctx context.Context, t task, index int, w watcher) sample {
	if t.seed != nil {
		seed := *t.seed + int64(index)
		t.seed = &seed
	}
	s := sample{result: a.structured(ctx, t, w), index: index}
	switch {
	case s.failure != nil:
	case t.schema != nil:
		s.answer = canonicalJSON(s.Content)
		s.key = s.answer
	default:
		text := s.Content
		if s.FinishReason == "length" { // Its last line may say 12 for 125.
			text = text[:strings.LastIndexByte(text, '\n')+1]
		}
		s.answer = finalAnswer(text)
		s.key = answerKey(s.answer)
	}
	return s
}

func (s sample) needsTheUser() bool { return s.failure != nil && s.Action == "report" }

// elect makes the result: a winning sample or, without a vote, the longest.
func elect(samples []sample, t task) result {
	counts := tally(samples)
	chosen := slices.MaxFunc(samples, func(a, b sample) int { return len(a.Content) - len(b.Content) })
	if counts != nil {
		chosen = samples[counts[0].first]
	}
	r := chosen.result
	var worst *failure
	failed, silent := 0, 0
	for _, s := range samples {
		if s.index != chosen.index {
			r.absorb(s.result)
		}
		if s.failure != nil {
			if failed++; worst == nil || s.needsTheUser() {
				worst = s.failure
			}
		} else if s.key == "" {
			silent++
		}
	}
	if counts == nil {
		r.failure = cmp.Or(worst, fail(badRequest,
			"None of %d samples ended with an ANSWER line. Ask for one short answer, raise max_tokens, or vote with json_schema.", len(samples)))
		return r
	}

	r.Vote = &vote{counts[0].Answer, lead(counts) > 0, len(samples), counts}
	if failed > 0 {
		r.note("%d of %d samples failed and cast no vote. %s", failed, len(samples), worst.Text)
	}
	if silent > 0 {
		r.note("%d of %d samples had no ANSWER line and cast no vote.", silent, len(samples))
	}
	if t.temperature < 0.3 {
		r.note("Below temperature 0.3 samples are nearly alike, so their agreement means little.")
	}
	return r
}

const (
	answerLine = "(?m)(?:^[ \t>#*_-]*(?i:(?:final )?answer)|ANSWER)[*_ ]*[:：][*_\\s\u3000]*(.*)"
	markup     = "\\*\\*([^*\n]+)\\*\\*|`"
)

// finalAnswer returns what the last ANSWER line says, without Markdown or a full stop.
func finalAnswer(text string) string {
	text = regexp.MustCompile(markup).ReplaceAllString(text, "$1")
	lines := regexp.MustCompile(answerLine).FindAllStringSubmatch(text, -1)
	if lines == nil || strings.HasPrefix(lines[len(lines)-1][1], placeholder) {
		return ""
	}
	return strings.TrimRight(lines[len(lines)-1][1], "*_.。． \t\r\u3000")
}

// answerKey is equal for answers that differ only in letter case, spaces or
// the width of their characters. A space between digits counts: 1 1/2 is not 11/2.
func answerKey(answer string) string {
	narrow := strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			return r - '！' + '!'
		}
		return r
	}, answer)
	var key []byte
	for word := range strings.FieldsSeq(strings.ToLower(narrow)) {
		if len(key) > 0 && isDigit(key[len(key)-1]) && isDigit(word[0]) {
			key = append(key, ' ')
		}
		key = append(key, word...)
	}
	return string(key)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
