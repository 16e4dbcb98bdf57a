package secret

import (
	"bytes"
	"strings"
)

// The cells of a table, as far as they matter here. Files are read before anything is known of their tables.

// Delimiters returns the bytes that may end the cells of a table which starts so: those that most lines could have.
func Delimiters(start []byte) (delimiters string) {
	lines := bytes.Count(start, []byte("\n"))
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		if 2*bytes.Count(start, []byte(delimiter)) > lines {
			delimiters += delimiter
		}
	}
	return delimiters
}

// A cellFinder finds the ends of cells. It is asked about places in rising order, and reads each byte once.
type cellFinder struct {
	text       []byte
	delimiters string
	cellEnd    int // Of the cell that it was last asked about.
}

// end returns where the cell that holds text[at] ends. No cell goes past its line, so that a stray quote costs little.
func (c *cellFinder) end(at int) int {
	if c.delimiters == "" {
		return len(c.text)
	}
	if at < c.cellEnd {
		return c.cellEnd
	}
	i := c.cellEnd + bytes.LastIndexByte(c.text[c.cellEnd:at], '\n') + 1 // The start of its line, or a later cell's.
	for quoted := false; i < len(c.text); i++ {
		b := c.text[i]
		if b == '"' && (quoted || c.mayOpenQuote(i)) {
			quoted = !quoted
		}
		if i >= at && (b == '\n' || !quoted && strings.IndexByte(c.delimiters, b) >= 0) {
			break
		}
	}
	c.cellEnd = i
	return i
}

// mayOpenQuote reports whether text[i] starts a cell, or is the second of two quotes that stand for one.
func (c *cellFinder) mayOpenQuote(i int) bool {
	return i == 0 || strings.IndexByte(c.delimiters+"\"\n", c.text[i-1]) >= 0
}
