package check

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/wire"
)

// JSON and JSON Lines. A piece is some lines of either, and need not be a whole value.

// compareJSON compares the keys and the punctuation, and returns the strings if their keys are in the same order.
func (r *Report) compareJSON(oldText, newText string, syntax Syntax) []pair {
	before := outlineJSON(oldText)
	after := outlineJSON(newText)
	if !slices.Equal(before.punctuation, after.punctuation) {
		r.add(lostPart, "the brackets, commas or quotes of its JSON differ")
	}
	r.compareLists("a value that is no text", before.bare, after.bare)
	r.compareLists("a key", before.keys, after.keys)
	if syntax == JSONLines {
		r.compareCounts("lines", len(filledLines(oldText)), len(filledLines(newText)))
	}
	if !slices.Equal(before.keys, after.keys) {
		return nil
	}
	return pairOff(before.values, after.values)
}

type jsonOutline struct {
	keys, values []string
	bare         []string // Numbers, true, false and null.
	punctuation  []byte   // Sorted, since the order of an object's members is no part of its frame.
}

func outlineJSON(text string) (o jsonOutline) {
	const punctuation, space = "{}[],:", " \t\r\n"
	for text = strings.TrimLeft(text, space); text != ""; text = strings.TrimLeft(text, space) {
		sign := text[0]
		size := 1
		switch {
		case sign == '"':
			size = quotedLength(text)
			value, isValid := wire.Decode[string]([]byte(text[:size]))
			if !isValid {
				sign = '?'
			}
			if strings.HasPrefix(strings.TrimLeft(text[size:], space), ":") {
				o.keys = append(o.keys, value)
			} else {
				o.values = append(o.values, value)
			}
		case strings.IndexByte(punctuation, sign) < 0: // A number, true or the like, or else a word of a remark.
			sign = '0'
			size = strings.IndexAny(text, punctuation+space+`"`)
			if size < 0 {
				size = len(text)
			}
			o.bare = append(o.bare, text[:size])
		}
		o.punctuation = append(o.punctuation, sign)
		text = text[size:]
	}
	slices.Sort(o.punctuation)
	return o
}

// quotedLength returns the length of the string that text starts with, or of all of it if that is never closed.
func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return i + 1
		}
		if text[i] == '\\' {
			i++
		}
	}
	return len(text)
}
