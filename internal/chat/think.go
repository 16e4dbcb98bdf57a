package chat

// Keeping a model's thinking out of its answer.

import "strings"

const blanks = " \t\r\n"

var thinkTags = []string{"<think>", "<thinking>", "<thought>"}

// A thinkFilter removes a leading block of thinking from text that arrives in
// pieces, which may be cut in the middle of a tag.
type thinkFilter struct {
	state   thinkState
	lead    strings.Builder // The white space that the text began with.
	held    string          // What may turn out to be a tag.
	endTag  string          // Of the block, once it has opened.
	thought bool            // The block was not empty.
}

type thinkState int

const (
	beforeBlock thinkState = iota
	inBlock
	afterBlock
	inAnswer
)

// pass takes the next piece, and returns what is now known to be answer.
func (f *thinkFilter) pass(piece string) string {
	text := f.held + piece
	f.held = ""
	switch f.state {
	case beforeBlock:
		f.held = strings.TrimLeft(text, blanks)
		f.lead.WriteString(text[:len(text)-len(f.held)])
		for _, tag := range thinkTags {
			if inside, opened := strings.CutPrefix(f.held, tag); opened {
				f.state = inBlock
				f.held = ""
				f.endTag = "</" + tag[1:]
				return f.pass(inside)
			}
			if strings.HasPrefix(tag, f.held) {
				return ""
			}
		}
		return f.flush()
	case inBlock:
		thinking, answer, closed := strings.Cut(text, f.endTag)
		i := strings.LastIndexByte(text, '<')
		if !closed && i >= 0 && strings.HasPrefix(f.endTag, text[i:]) {
			thinking = text[:i]
			f.held = text[i:]
		}
		f.thought = f.thought || strings.Trim(thinking, blanks) != ""
		if !closed {
			return ""
		}
		f.state = afterBlock
		return f.pass(answer)
	case afterBlock:
		text = strings.TrimLeft(text, blanks)
		if text != "" {
			f.state = inAnswer
		}
	}
	return text
}

// flush returns what was held back for a block that never opened.
func (f *thinkFilter) flush() string {
	if f.state != beforeBlock {
		return ""
	}
	text := f.lead.String() + f.held
	f.state = inAnswer
	f.held = ""
	return text
}

// withoutUnopenedBlock removes thinking whose opening tag was in the prompt,
// where some chat templates put it. Tags that an answer only talks about stay.
func (f *thinkFilter) withoutUnopenedBlock(text string) string {
	before, _, _ := strings.Cut(text, "<think>")
	if f.endTag != "" || !strings.Contains(before, "</think>") {
		return text
	}
	fenced := false
	end := 0
	for line := range strings.Lines(before) {
		start := end
		end += len(line)
		line = strings.Trim(line, blanks)
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced
		case line == "</think>" && !fenced:
			f.thought = strings.Trim(text[:start], blanks) != ""
			return strings.TrimLeft(text[end:], blanks)
		}
	}
	return text
}
