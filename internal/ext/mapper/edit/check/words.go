package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// What can be said of the words, in any language.

var refusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((I['’]m |I am )?[Ss]orry,? (but )?)?I (can['’]t|cannot|am unable to) ` +
		`(help|assist|comply|translate|fulfill?) ?(you )?(with )?(that|this)[^\n]{0,100}$`)
})

// isRefusal knows the usual English refusal, which has the shape of any one paragraph.
func isRefusal(text string) bool { return len(text) < 200 && refusal().MatchString(text) }

// compareLengths reports whether a text has kept a plausible length, and adds a fault if not.
func (r *Report) compareLengths(p pair, harm int) bool {
	// People's translations run from 0.45 to 1.8 times their source. A few words may shrink or grow by more.
	before := width(p.old)
	after := width(p.new)
	if 0.4*before-10 <= after && after <= 4*before+200 {
		return true
	}
	r.add(harm, "“%s” became %.2g times as long", fault.Excerpt(p.old, 40), after/max(before, 1))
	return false
}

// width returns the length of text, in a measure that is fair to scripts in which one character is a syllable.
func width(text string) (total float64) {
	for _, r := range text {
		switch {
		case textfile.IsSyllable(r):
			total += 2.5
		case r != '\r':
			total++
		}
	}
	return total
}

// compareWords finds words that are cut short, that stand beside their source, or that are one stock sentence.
func (r *Report) compareWords(pairs []pair, syntax Syntax) {
	var sentences, withSource int
	sources := map[string]map[string]bool{} // For each new sentence, the old ones that it stands for.
	for _, p := range pairs {
		r.compareLengths(p, lostPart)
		if p.new == "" && p.old != "" {
			r.add(lostPart, "%s has become empty", fault.Quote(fault.Excerpt(p.old, 40)))
		}
		if !isSentence(p.old) {
			continue
		}
		sentences++
		if syntax != Lines && strings.Contains(p.new, p.old) && width(p.new) > 1.4*width(p.old) { // Code may gain a comment.
			withSource++
		}
		if sources[p.new] == nil {
			sources[p.new] = map[string]bool{}
		}
		if old := strings.ToLower(p.old); !sources[p.new][old] && p.new != p.old {
			sources[p.new][old] = true
			if len(sources[p.new]) == 3 {
				r.add(lostPart, "%s stands for three different texts", fault.Quote(p.new))
			}
		}
	}
	if withSource > 0 && withSource >= min(sentences, 3) {
		r.add(lostPart, "it has the old text beside the new")
	}
}

// isSentence tells words from a name or a short label, which may well stay, or be translated like another.
func isSentence(text string) bool {
	return width(text) >= 20 && (strings.Count(text, " ") >= 3 || width(text) > 2*float64(utf8.RuneCountInString(text)))
}

// findPreamble returns a first line that was added and ends in a colon, or "".
func findPreamble(oldText, newText string) string {
	before := filledLines(oldText)
	after := filledLines(newText)
	if before == nil || after == nil || !endsInColon(after[0]) || after[0] == before[0] || isComment(after[0]) {
		return ""
	}
	// The text may start with such a line of its own, as "en:" is, or its first paragraph may have become one.
	now := paragraphs(newText)
	hasItsOwn := endsInColon(before[0]) || strings.TrimSpace(now[0]) == after[0] && len(now) <= len(paragraphs(oldText))
	leading := func(lines []string) int {
		return slices.IndexFunc(append(lines, ""), func(line string) bool { return !endsInColon(line) })
	}
	if !hasItsOwn || slices.Contains(after, before[0]) || leading(after) > max(leading(before), 1) {
		return after[0]
	}
	return ""
}

func endsInColon(text string) bool {
	text = strings.TrimRight(text, "* \t\r\n")
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

// gainsElision reports whether a text has a line such as "// ... as before" or "[…]" in place of its own.
func gainsElision(oldText, newText string) bool {
	count := func(text string) (n int) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			words := strings.TrimLeft(line, " /*#-<![(")
			isAside := words != line && strings.Trim(line[:len(line)-len(words)], "-* ") != ""
			if line == "..." || isAside && (strings.HasPrefix(words, "…") || strings.HasPrefix(words, "...")) {
				n++
			}
		}
		return n
	}
	hasAny := strings.Contains(newText, "...") || strings.Contains(newText, "…")
	hasGrown := strings.Count(newText, "\n") > strings.Count(oldText, "\n")
	return hasAny && !hasGrown && count(newText) > count(oldText)
}
