package answer

// Finding the labels in a text, and taking off what was wrapped around them.

import (
	"regexp"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/ext/fence"
)

// askedLabel is the label as the request spells it. It may stand anywhere.
// Its groups are the words, and any marks that close before the colon.
var askedLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`((?:(?i:final) )?ANSWER)([*_}]*) *[:：]`)
})

// usualLabel is a label or a heading that models write out of habit. It must start a line that is not indented.
var usualLabel = sync.OnceValue(func() *regexp.Regexp {
	const words = `(?i:(?:(?:so,? )?(?:the )?(?:final|corrected|revised) )?answer)|(?:最终|最終)?答案[是为]?|答え?|정답`
	return regexp.MustCompile(`^(?:[>#*-]+ +)*(?:[*_$]|\\[a-z]+\{)*(` + words + `)([*_}]*) *(?:[:：]|\n)`)
})

// A label is where a model says that its answer follows.
type label struct {
	start, end int    // Of its words and its colon.
	closers    string // The marks between those two.
	fence      string // The code fence that is open there, or "".
	isHeading  bool   // It is a usual label that has its line to itself.
}

// findLabels returns the labels of text. Code may have a field named "answer", so a label in
// a code block counts only if there is none outside, and it is spelled as was asked.
func findLabels(text string) []label {
	var outside, inCode []label
	var openFence string
	// What follows a label that has its line to itself is the answer, even if it is a quiz.
	// So after "Final answer:" a mere "Answer:" is no label, and after the asked one, no usual one is.
	shortest := 0
	offset := 0
	for line := range strings.Lines(text) {
		matches := askedLabel().FindAllStringSubmatchIndex(line, -1)
		isAsked := matches != nil
		if !isAsked && openFence == "" {
			matches = usualLabel().FindAllStringSubmatchIndex(line, 1)
		}
		rest := line
		for _, m := range matches {
			words := m[3] - m[2]
			if isAsked {
				words = len(text)
			}
			if words < shortest {
				break
			}
			rest = strings.TrimLeft(line[m[1]:], "*_ \t\n")
			l := label{offset + m[2], offset + m[1], line[m[4]:m[5]], openFence, rest == "" && !isAsked}
			if strings.HasPrefix(rest, placeholder) { // The model has copied the request.
				continue
			}
			if openFence != "" {
				inCode = append(inCode, l)
				break
			}
			outside = append(outside, l)
			shortest = 0
			if rest == "" {
				shortest = words
			}
			break // Another on this line is a part of the answer.
		}
		openFence = fence.After(openFence, rest) // A block may open on the label's own line.
		offset += len(line)
	}
	if outside == nil {
		return inCode
	}
	return outside
}

// textOf returns what follows label i up to the next, less the ends of the marks that opened before the label.
func textOf(text string, labels []label, i int) string {
	l := labels[i]
	before := text[:l.start]
	after := text[l.end:]
	if i > 0 {
		before = text[labels[i-1].end:l.start]
	}
	if i+1 < len(labels) {
		after = strings.TrimRight(text[l.end:labels[i+1].start], "*_#> ")
	}
	after = l.closers + after
	for range deepest {
		w, rest, found := cutOpener(before)
		if !found {
			break
		}
		before = rest
		after = withoutCloser(after, w.end)
	}
	if l.fence != "" {
		after = strings.Replace(after, "\n"+l.fence, "", 1)
	}
	// If the answer starts on a line of its own, it may be code, whose indentation matters.
	after = strings.TrimLeft(strings.TrimLeft(after, " \t"), "\n")
	return strings.TrimRight(after, " \t\n")
}

// cutOpener returns the wrapper that opens at the very end of text, and the text before it.
func cutOpener(text string) (w wrapper, before string, found bool) {
	for _, w := range wrappers {
		end := text
		if !strings.ContainsAny(w.open, "*`") { // Unlike Markdown, LaTeX allows white space after an opener.
			end = strings.TrimRight(text, " \n")
		}
		before, found := strings.CutSuffix(end, w.open)
		closesAnother := w.open[0] == '$' && strings.Count(before, "$")%(2*len(w.open)) != 0
		if found && !closesAnother {
			return w, before, true
		}
	}
	before, found = strings.CutSuffix(text, "_")
	return wrapper{"_", "_"}, before, found
}

// withoutCloser removes the end of a wrapper that opened before text: from its start, from the end
// of its first line, or else from where it first stands.
func withoutCloser(text, closer string) string {
	line, _, _ := strings.Cut(text, "\n")
	at := strings.LastIndex(line, closer)
	switch {
	case closer == "}":
		at = closingBrace(text)
	case at < 0 || strings.HasPrefix(text, closer):
		at = strings.Index(text, closer)
	}
	if at < 0 {
		return text
	}
	rest := text[at+len(closer):]
	if at > 0 && rest != "" && isDigit(text[at-1]) && isDigit(rest[0]) {
		return text // 2*3 is not 23.
	}
	return text[:at] + rest
}
