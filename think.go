package main

// Keeping a model's thinking out of its answer.

import "strings"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

// A thinkFilter removes a leading <think> block from text that arrives in
// pieces, which may be cut in the middle of a tag.
type thinkFilter struct {
	state   thinkState
	lead    strings.Builder // The white space that the text began with.
	held    string          // What may turn out to be a tag.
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
		start := strings.TrimLeft(text, blanks)
		f.lead.WriteString(text[:len(text)-len(start)])
		if inside, opened := strings.CutPrefix(start, thinkOpen); opened {
			f.state = inBlock
			return f.pass(inside)
		}
		if f.held = start; strings.HasPrefix(thinkOpen, start) {
			return ""
		}
		return f.flush()
	case inBlock:
		thinking, answer, closed := strings.Cut(text, thinkClose)
		if !closed {
			f.held = unfinished(text, thinkClose)
			thinking = strings.TrimSuffix(text, f.held)
		}
		f.thought = f.thought || strings.Trim(thinking, blanks) != ""
		if !closed {
			return ""
		}
		f.state = afterBlock
		return f.pass(answer)
	case afterBlock:
		if text = strings.TrimLeft(text, blanks); text != "" {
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
	f.state, f.held = inAnswer, ""
	return text
}

// unfinished returns the longest end of text that word starts with but is not.
func unfinished(text, word string) string {
	for n := min(len(text), len(word)-1); n > 0; n-- {
		if strings.HasSuffix(text, word[:n]) {
			return word[:n]
		}
	}
	return ""
}
