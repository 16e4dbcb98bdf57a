package main

// Where two rounds meet: asking a model for an overlap, and removing it.

import (
	"strings"
	"unicode/utf8"
)

const (
	minRepeat = 16  // Characters at a seam that count as a repeat. A shorter match is likely chance.
	maxLead   = 200 // Bytes that a model is asked to repeat.
)

// goOnPrompt asks for the next part. Told only to continue, a model starts
// again, or drops the space or half word at the cut. So it is asked to repeat
// its unfinished sentence, up to room bytes, which seam then removes.
func goOnPrompt(text string, room int) string {
	lead := ""
	for i := len(text) - 1; i > 0 && len(text)-i <= min(room, maxLead); i-- {
		previous, _ := utf8.DecodeLastRuneInString(text[:i])
		if repeat, _ := seam(text, text[i:]); repeat == 0 || !utf8.RuneStart(text[i]) || text[i] <= ' ' {
			continue
		}
		if strings.ContainsRune("\n。！？", previous) || previous == ' ' && i > 1 && strings.ContainsRune(".!?:", rune(text[i-2])) {
			lead = text[i:]
			break
		}
		if lead == "" || previous == ' ' { // With no start of a sentence in reach, a word's will do.
			lead = text[i:]
		}
	}
	if lead == "" {
		return "Go on from exactly where you stopped. Do not start again, and add no remark."
	}
	return `Go on. Start your reply with "` + lead + `"`
}

// fresh returns what part adds to text. Small models often put an ellipsis or
// a quote before their repeat, and that goes with it.
func fresh(text, part string) (added string, ambiguous bool) {
	for _, opener := range []string{"", "...", "…", `"`} {
		if rest, opened := strings.CutPrefix(part, opener); opened {
			repeat, ambiguous := seam(text, rest)
			if ambiguous {
				return part, true
			} else if repeat > 0 {
				return rest[repeat:], false
			}
		}
	}
	return part, false
}

// seam returns how many bytes at the start of part only repeat the end of text.
//
// Text can repeat itself in earnest, as a rule of dashes or equal rows do. So
// if there would still be a repeat at the seam after one was dropped, it is
// ambiguous, and nothing is dropped: doubled text is cheaper than lost text.
func seam(text, part string) (repeat int, ambiguous bool) {
	// For each prefix of part, border has the longest shorter prefix that it
	// ends with. This is Knuth, Morris and Pratt's table; it keeps the work linear.
	limit := min(len(text), len(part))
	border := make([]int32, limit+1)
	extend := func(n int, next byte) int {
		for n > 0 && part[n] != next {
			n = int(border[n])
		}
		if part[n] == next {
			n++
		}
		return n
	}
	for i := 1; i < limit; i++ {
		border[i+1] = int32(extend(int(border[i]), part[i]))
	}
	n := 0
	for i := len(text) - limit; i < len(text); i++ {
		n = extend(n, text[i])
	}
	if utf8.RuneCountInString(part[:n]) < minRepeat {
		return 0, false
	}

	// Is the overlap itself a repeat, or does one more copy of it lie round it?
	before, after := 0, 0
	for before < n && n+before < len(text) && text[len(text)-1-before] == text[len(text)-1-before-n] {
		before++
	}
	for after < n && n+after < len(part) && part[after] == part[n+after] {
		after++
	}
	if 2*int(border[n]) >= n || before+after >= n {
		return 0, true
	}
	return n, false
}
