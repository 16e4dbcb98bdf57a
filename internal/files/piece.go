package files

// Cutting a file into pieces.

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// A Piece is a stretch of a file's text.
type Piece struct {
	Name   string // Of the file.
	Header string // Of the table, if it is one.
	Text   string
	Line   int // The number of its first line.
	Offset int // Where it starts in the File.

	isTable bool
	fence   string // That of the code block in which it starts.
}

// A Row is a line or, in a table, the lines that a quoted field holds together.
type Row struct {
	Lines  Range
	Text   string // Without its line ending.
	Offset int
	Blank  bool

	size int
}

// Whole returns all of a file as one piece.
func (f File) Whole() Piece {
	return Piece{Name: f.Name, Text: f.Text, Line: f.Lines.First, isTable: f.isTable()}
}

func (p Piece) Lines() Range {
	return Range{p.Line, p.Line + strings.Count(strings.TrimSuffix(p.Text, "\n"), "\n")}
}

func (p Piece) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for at, line := 0, p.Line; at < len(p.Text); {
			rest := p.Text[at:]
			size, filler := lineEnd(rest, 0), " \t"
			if p.isTable {
				size, filler = rowEnd(rest), delimiters+"\"` " // A table copied from a chat may end with its fence.
			}
			text := strings.TrimSuffix(strings.TrimSuffix(rest[:size], "\n"), "\r")
			last := line + strings.Count(text, "\n")
			if !yield(Row{Range{line, last}, text, p.Offset + at, strings.TrimSpace(strings.TrimLeft(text, filler)) == "", size}) {
				return
			}
			at, line = at+size, last+1
		}
	}
}

// lineEnd returns where the line that has text[i] ends, past its line break.
func lineEnd(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(text)
}

// A Cut says how large a piece may be, and where it may end.
type Cut struct {
	Size       int
	Rows       int  // The most that are not blank, or 0 for any number.
	LongLines  bool // A line that is over Size is cut. Otherwise it makes a piece by itself.
	Paragraphs bool // End between paragraphs and outside code blocks, if that can be done.
}

// Cut splits off the first piece of p.
func (p Piece) Cut(c Cut) (first, rest Piece) {
	window := p
	if c.LongLines { // Looking for the end of a huge line, for each piece of it, would not be linear.
		window.Text = p.Text[:min(len(p.Text), 2*c.Size+1)]
	}
	end, rows, fence := 0, 0, p.fence
	afterLine, afterParagraph := 0, 0 // The last such ends outside a code block.
	for row := range window.Rows() {
		if end+row.size > c.Size && (end > 0 || c.LongLines) || !row.Blank && rows == c.Rows && rows > 0 {
			break
		}
		if end += row.size; !row.Blank {
			rows++
		}
		if fence = FenceAfter(fence, row.Text); fence == "" && rows > 0 {
			if afterLine = end; row.Blank {
				afterParagraph = end
			}
		}
	}
	switch {
	case end == 0:
		end = wordEnd(p.Text, c.Size)
	case !c.Paragraphs || end == len(p.Text):
	case afterParagraph > 0:
		end, fence = afterParagraph, ""
	case afterLine > 0:
		end, fence = afterLine, ""
	}
	first, rest = p.split(end)
	rest.fence = fence
	return first, rest
}

func (p Piece) split(at int) (first, rest Piece) {
	first, rest = p, p
	first.Text, rest.Text = p.Text[:at], p.Text[at:]
	rest.Line, rest.Offset = p.Line+strings.Count(first.Text, "\n"), p.Offset+at
	return first, rest
}

// wordEnd returns a place at or before size, after a space if one is near.
func wordEnd(text string, size int) int {
	if size >= len(text) {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:size], ' '); i > size/2 {
		return i + 1
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return size
}

// FenceAfter returns the fence of the Markdown code block that is open after
// line, given the one that was open before it.
func FenceAfter(open, line string) string {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	language := strings.TrimLeft(line, line[:1])
	switch fence := line[:len(line)-len(language)]; {
	case open == "" && !strings.Contains(language, "`"):
		return fence
	case language == "" && strings.HasPrefix(fence, open):
		return ""
	}
	return open
}
