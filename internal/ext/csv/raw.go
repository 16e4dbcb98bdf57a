package csv

// What can be said of a table's text while it is being read, before anything is known of its header.

import "strings"

// Sniff returns the delimiter of a table that starts so, and whether its rows end in CR alone,
// as those of Excel's "CSV (Macintosh)" do. Such a file has LF only inside cells.
func Sniff(name, start string) (delimiter string, isCROnly bool) {
	text := strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(start)
	delimiter = findShapes(name, text, 1)[0].delimiter
	_, size := scanRow(text, delimiter, MaxColumns)
	return delimiter, strings.HasPrefix(start[size:], "\r") && !strings.Contains(start, "\r\n")
}

// StaysOpen reports whether a quoted cell is open after a line, given whether one was open before it.
func StaysOpen(line, delimiter string, wasOpen bool) bool {
	if !strings.Contains(line, `"`) {
		return wasOpen
	}
	if wasOpen {
		line = `"` + line
	}
	line = FirstLine(line) + "\n\"" // That quote closes an open cell, and only then belongs to the row.
	_, size := scanRow(line, delimiter, MaxColumns)
	return size == len(line)
}

// CellEnds returns a function that tells where the cell which holds text[at] ends. It must be asked about places in
// rising order, and reads each byte once.
func CellEnds(text, delimiter string) func(at int) int {
	end := -1
	return func(at int) int {
		for end < at {
			_, rest := cutCell(text[end+1:], delimiter)
			end = len(text) - len(rest)
		}
		return end
	}
}
