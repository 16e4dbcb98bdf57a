package diff

import (
	"fmt"
	"iter"
	"strings"
)

// Writing edits as a unified diff, which git apply and patch take.

// context is how many unchanged lines stand before and after a change.
const context = 3

// Header returns the lines that name a file, by its path with slashes.
//
// It has no line "diff --git". With one, git would take the path from the top of
// the repository, and pass over the file in silence if it is run in a folder below that.
func Header(path string) string {
	return "--- " + quote("a/"+path) + "\n+++ " + quote("b/"+path) + "\n"
}

// quote returns a path as git reads it: a tab ends one that has spaces, and odder ones are quoted as in C.
func quote(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	switch {
	case escaped.String() != path:
		return `"` + escaped.String() + `"`
	case strings.Contains(path, " "):
		return path + "\t"
	}
	return path
}

// Hunks yields the hunks for some edits of text. Lines include their endings, here and in the edits.
func Hunks(text string, edits []Edit) iter.Seq[string] {
	return func(yield func(string) bool) {
		c := cursor{rest: text}
		for len(edits) > 0 {
			n := 1
			for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*context {
				n++
			}
			if !yield(c.hunk(edits[:n])) {
				return
			}
			edits = edits[n:]
		}
	}
}

// A cursor goes through the old text once.
type cursor struct {
	rest string
	line int // The lines that it has passed.
	lost int // How many fewer lines the new text has, so far.
}

// take passes the lines up to end, and returns them.
func (c *cursor) take(end int) string {
	start := c.rest
	for ; c.line < end && c.rest != ""; c.line++ {
		_, c.rest, _ = strings.Cut(c.rest, "\n")
	}
	return start[:len(start)-len(c.rest)]
}

// hunk returns one hunk, for edits that are close together.
func (c *cursor) hunk(edits []Edit) string {
	c.take(edits[0].Start - context)
	oldStart := c.line
	newStart := c.line - c.lost
	var body strings.Builder
	for _, e := range edits {
		writeLines(&body, " ", c.take(e.Start))
		writeLines(&body, "-", c.take(e.End))
		writeLines(&body, "+", strings.Join(e.New, ""))
		c.lost += e.Lost()
	}
	writeLines(&body, " ", c.take(c.line+context))
	return fmt.Sprintf("@@ -%s +%s @@\n%s", span(oldStart, c.line), span(newStart, c.line-c.lost), body.String())
}

func writeLines(body *strings.Builder, sign, text string) {
	for line := range strings.Lines(text) {
		body.WriteString(sign)
		body.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			body.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

// span names the lines from start up to end by the first and their number. No lines are named by the line before.
func span(start, end int) string { return fmt.Sprintf("%d,%d", min(start+1, end), end-start) }
