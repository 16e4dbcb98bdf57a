package work

// Joining the text of one round to that of the rounds before it.

import (
	"slices"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/fence"
)

const (
	minRepeat = 16  // Characters at a join that count as a repeat. A shorter match is likely chance.
	maxLead   = 200 // Bytes that a model is asked to repeat.
	maxRemark = 200 // Bytes that it may put before them.
)

// A join is what a round's reply does for the text so far.
type join struct {
	added     string
	doubtful  bool // The join may be wrong.
	restarted bool // The reply began the answer again, and never reached the cut.
}

// joinPrefilled joins a part that the model wrote from the middle of its own answer.
// gap is the white space that was removed from the part's start, with a block of thinking.
func joinPrefilled(text, gap, part string) join {
	rest, echoed := strings.CutPrefix(part, text) // Newer llama-servers send the prefix back.
	if echoed && isLong(text) {
		if _, ambiguous := overlap(text, part); ambiguous {
			return join{added: part, doubtful: true}
		}
		return join{added: rest}
	}
	if restarts(text, part) {
		return join{restarted: true}
	}
	// llama-server may repeat its template's empty block of thinking, with one line break or two.
	// The rest of the gap belongs to the answer, and a second line break could be either's.
	gap = strings.TrimPrefix(gap, "\n")
	return join{added: gap + part, doubtful: strings.HasPrefix(gap, "\n")}
}

// chooseLead returns what a model is to start its next part with. Told only to continue, a model
// starts again, or drops the space or half word at the cut. So it is asked to repeat its
// unfinished sentence, up to room bytes, which joinRepeated then removes.
func chooseLead(text string, room int) (lead string) {
	for i := len(text) - 1; i > 0 && len(text)-i <= min(room, maxLead); i-- {
		repeat, _ := overlap(text, text[i:])
		if repeat == 0 || !utf8.RuneStart(text[i]) || text[i] <= ' ' {
			continue
		}
		if startsSentence(text[:i]) {
			lead = text[i:]
			break
		}
		if lead == "" || text[i-1] == ' ' { // With no start of a sentence in reach, a word's will do.
			lead = text[i:]
		}
	}
	return lead
}

func continuePrompt(lead string) string {
	if lead == "" {
		return "Go on from exactly where you stopped. Do not start again, and add no remark."
	}
	return `Your answer was cut off. Start your reply with "` + lead + `", and then write all the rest.`
}

var sentenceEnds = []string{"\n", ". ", "! ", "? ", ": ", "。", "！", "？"}

// startsSentence reports whether what comes after before would start one.
func startsSentence(before string) bool {
	for _, end := range sentenceEnds {
		if strings.HasSuffix(before, end) {
			return true
		}
	}
	return false
}

// joinRepeated joins a part that should start by repeating lead, which is the end of text.
func joinRepeated(text, lead, part string) join {
	starts := possibleStarts(text, part)
	for _, s := range starts {
		switch repeat, ambiguous := overlap(text, s.rest); {
		case ambiguous: // Doubled text is cheaper than lost text.
			return join{added: part, doubtful: true}
		case repeat > 0:
			// Sentences before the one that the model was asked to repeat may be a passage that the text has twice.
			passage := strings.TrimSpace(s.rest[:repeat])
			hasEnd := func(end string) bool { return strings.Contains(passage, end) }
			isMore := len(passage) > len(lead) && repeat < len(text) && slices.ContainsFunc(sentenceEnds, hasEnd)
			return join{added: s.rest[repeat:], doubtful: s.doubtful || isMore}
		}
	}
	for _, s := range starts {
		if restarts(text, s.rest) { // In other words than before, or overlap would have found it.
			_, added, reached := strings.Cut(s.rest, lastCharacters(text, 2*minRepeat))
			return join{added: added, doubtful: true, restarted: !reached}
		}
	}
	return join{added: part, doubtful: true}
}

// A start is a part, without something that models put before their repeat.
type start struct {
	rest     string
	doubtful bool // What was left out may have mattered.
}

func possibleStarts(text, part string) []start {
	starts := []start{{part, false}}
	s := starts[0]
	skip := func(rest string, doubtful bool) {
		s = start{strings.TrimLeft(rest, "\r\n"), s.doubtful || doubtful}
		starts = append(starts, s)
	}
	line, below, _ := strings.Cut(strings.TrimLeft(part, "\r\n"), "\n")
	line = strings.TrimSpace(line)
	short := len(line) <= maxRemark
	if short && (strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")) {
		skip(below, false) // "Here is the rest:"
	} else if short && strings.HasPrefix(below, "\n") && !fence.IsOpen(line) {
		skip(below, true) // "Sure."
	} else {
		skip(part, false)
	}
	line, below, _ = strings.Cut(s.rest, "\n")
	if fence.IsOpen(line) {
		skip(below, !fence.IsOpen(text))
	}
	head := strings.SplitAfterN(s.rest, "\n", 3)
	if len(head) == 3 && strings.Contains(head[1], "--") && strings.Contains(text, head[0]+head[1]) {
		skip(head[2], false) // A table's.
	}
	for _, opener := range []string{" ", "...", "…", `"`} {
		if rest, opened := strings.CutPrefix(s.rest, opener); opened {
			skip(rest, opener == `"`) // The closing quote may still be there.
		}
	}
	return starts
}

// restarts reports whether part opens as text did, and as nothing else in text does.
func restarts(text, part string) bool {
	text = strings.TrimSpace(text)
	if !isLong(text) {
		return false
	}
	end := 0
	for range minRepeat {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return strings.HasPrefix(strings.TrimSpace(part), text[:end]) && !strings.Contains(text[1:], text[:end])
}

func isLong(text string) bool { return utf8.RuneCountInString(text) >= minRepeat }

func lastCharacters(text string, n int) string {
	from := len(text)
	for range n {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		from -= size
	}
	return text[from:]
}

// overlap returns how many bytes at the start of part only repeat the end of text.
//
// Text can repeat itself on purpose, as a rule of dashes or equal rows do. So
// if there would still be a repeat at the join after one was dropped, it is ambiguous.
func overlap(text, part string) (repeat int, ambiguous bool) {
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
	if !isLong(part[:n]) {
		return 0, false
	}

	// Is the overlap itself a repeat, or does one more copy of it lie around it?
	var before, after int
	for before < n && n+before < len(text) && text[len(text)-1-before] == text[len(text)-1-before-n] {
		before++
	}
	for after < n && n+after < len(part) && part[after] == part[n+after] {
		after++
	}
	// A refrain shows in the same ways, though more of the text lies between its copies.
	isRefrain := isLong(part[:border[n]]) || isLong(text[len(text)-before:]+part[:after])
	if 2*int(border[n]) >= n || before+after >= n || isRefrain {
		return 0, true
	}
	return n, false
}
