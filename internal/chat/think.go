package chat

// Keeping a model's thinking out of its answer.

import "strings"

const whiteSpace = " \t\r\n"

// thinkTags has the tag that ends a block of thinking, by the tag that opens it.
var thinkTags = map[string]string{
	"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>",
	"<mm:think>": "</mm:think>", "[THINK]": "[/THINK]", "<|channel>thought": "<channel|>",
}

// A thinkFilter removes a leading block of thinking from text that arrives in
// parts, which may be cut in the middle of a tag.
type thinkFilter struct {
	state   thinkState
	lead    strings.Builder // The white space that the text began with.
	held    string          // What may turn out to be a tag.
	endTag  string          // Of the block, once it has opened.
	thought bool            // The block was not empty.
	gap     strings.Builder // The white space that was removed after it.
}

type thinkState int

const (
	beforeBlock thinkState = iota
	inBlock
	afterBlock
	inAnswer
)

// write takes the next part, and returns what is now known to be answer.
func (f *thinkFilter) write(part string) string {
	text := f.held + part
	f.held = ""
	switch f.state {
	case beforeBlock:
		f.held = strings.TrimLeft(text, whiteSpace)
		f.lead.WriteString(text[:len(text)-len(f.held)])
		for tag, endTag := range thinkTags {
			if inside, opened := strings.CutPrefix(f.held, tag); opened {
				f.state = inBlock
				f.held = ""
				f.endTag = endTag
				return f.write(inside)
			}
			if strings.HasPrefix(tag, f.held) {
				return ""
			}
		}
		return f.flush()
	case inBlock:
		thinking, answer, _ := strings.Cut(text, f.endTag)
		for strings.HasSuffix(thinking, "`") && strings.HasPrefix(answer, "`") { // The model only talks about the tag.
			f.thought = true
			text = answer[1:]
			thinking, answer, _ = strings.Cut(text, f.endTag)
		}
		if answer == "" { // What comes next will show whether these bytes are a tag, and in backticks.
			sure := max(len(text)-len(f.endTag)-1, 0)
			f.held = text[sure:]
			f.discard(text[:sure])
			return ""
		}
		f.discard(thinking)
		f.state = afterBlock
		return f.write(answer)
	case afterBlock:
		answer := strings.TrimLeft(text, whiteSpace)
		f.gap.WriteString(text[:len(text)-len(answer)])
		text = answer
		if text != "" {
			f.state = inAnswer
		}
	}
	return text
}

func (f *thinkFilter) discard(thinking string) {
	f.thought = f.thought || strings.Trim(thinking, whiteSpace) != ""
}

// flush returns what was held back for a block that never opened.
func (f *thinkFilter) flush() string {
	if f.state != beforeBlock {
		f.discard(strings.TrimSuffix(f.held, f.endTag))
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
		line = strings.Trim(line, whiteSpace)
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced
		case line == "</think>" && !fenced:
			f.thought = strings.Trim(text[:start], whiteSpace) != ""
			return strings.TrimLeft(text[end:], whiteSpace)
		}
	}
	return text
}
