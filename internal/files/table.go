package files

// Tables, as spreadsheets save them. Only rows matter here, not cells, so any
// of the usual delimiters will do.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

const (
	delimiters = ",;\t"
	topRows    = 20 // The header is looked for among these.
)

func (f File) isTable() bool {
	ext := strings.ToLower(filepath.Ext(f.Name))
	return ext == ".csv" || ext == ".tsv"
}

// Data returns a file as one piece, but for a table's header and what is above
// that. The note says what was taken for those.
func (f File) Data() (data Piece, note string) {
	data = f.Whole()
	if !data.isTable {
		return data, ""
	}
	var top []Row
	for row := range (Piece{Text: cmp.Or(f.top, f.Text), Line: 1, isTable: true}).Rows() {
		if row.Lines.First > topRows && top != nil {
			break
		}
		if !row.Blank {
			top = append(top, row)
		}
	}
	if top == nil {
		return data, ""
	}
	titles := countTitles(top)
	header := top[titles]
	note = fmt.Sprintf("Line %d of %s was taken for its header, and not judged: %s.", header.Lines.First, f.Name, fault.Quote(fault.Shorten(header.Text, 100)))
	if titles > 0 {
		note += " What is above it was taken for a title."
	}
	data.Header = header.Text
	for data.Line <= header.Lines.Last && data.Text != "" {
		_, data = data.split(lineEnd(data.Text, 0))
	}
	return data, note
}

// countTitles returns how many rows at the top fill only their first cell, in a
// table where most rows fill more.
func countTitles(top []Row) (titles int) {
	delimiter, most := "", 0
	for _, candidate := range strings.Split(delimiters, "") {
		wide := 0
		for _, row := range top {
			if fillsMore(row.Text, candidate) {
				wide++
			}
		}
		if wide > most {
			delimiter, most = candidate, wide
		}
	}
	for 2*most > len(top) && (!fillsMore(top[titles].Text, delimiter) || strings.HasPrefix(top[titles].Text, "sep=")) && titles < len(top)-1 {
		titles++
	}
	return titles
}

// fillsMore reports whether a row has anything after its first cell.
func fillsMore(row, delimiter string) bool {
	if strings.HasPrefix(row, `"`) {
		row = row[closingQuote(row, 0):]
	}
	_, others, _ := strings.Cut(row, delimiter)
	return strings.Trim(others, delimiter+`" `) != ""
}

// rowEnd returns where the first row of text ends, past its line break.
func rowEnd(text string) int {
	atField := true
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\n':
			return i + 1
		case b == '"' && atField:
			i, atField = closingQuote(text, i), false
		case b != ' ':
			atField = strings.IndexByte(delimiters, b) >= 0
		}
	}
	return len(text)
}

// closingQuote returns the place of the quote that ends the field which opens
// at text[open]. If there is none it returns open: that quote is only a
// character, and must not swallow the rows below it.
func closingQuote(text string, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch {
		case text[i] != '"':
		case i+1 == len(text) || strings.IndexByte(delimiters+" \r\n", text[i+1]) >= 0:
			return i
		case text[i+1] == '"':
			i++
		default:
			return open
		}
	}
	return open
}
