package files

import "strings"

// A quoteTracker follows the quotes of a table, since a range of its lines cannot tell whether it starts inside a cell.
type quoteTracker struct {
	delimiters string

	isQuoted bool
	inCell   bool // The cell has begun without a quote, so that one is an ordinary character.
	rowLine  int  // Where the last row began.
	inRow    bool
}

// read takes the next bytes of a line.
func (q *quoteTracker) read(text []byte, line int) {
	if !q.inRow {
		q.rowLine = line
	}
	for _, b := range text {
		if b == '"' && !q.inCell {
			q.isQuoted = !q.isQuoted
		} else if !q.isQuoted {
			q.inCell = b != '\n' && strings.IndexByte(q.delimiters, b) < 0
		}
		q.inRow = q.isQuoted || b != '\n'
	}
}

// openRow returns the line of the row whose quoted cell is still open, or 0.
func (q *quoteTracker) openRow() int {
	if q == nil || !q.isQuoted {
		return 0
	}
	return q.rowLine
}
