// Package textfile has the types in which text passes between the package that
// touches the disk and those that must not.
package textfile

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/ext/secret"
)

// BOM is the byte order mark, by which Excel knows UTF-8.
const BOM = "\ufeff"

// A File is the text of a file, or of a range of its lines.
type File struct {
	Name        string // As the caller can name it again.
	Path        string // From its root, with slashes.
	Root        string // The folder that it was found in.
	RealPath    string // From there, with links followed.
	Text        string
	First, Last int    // The range, from 1; or both 0, for the whole file.
	Top         string // For a range: the file's first lines, if they were asked for.
	Whole       string // For a range: all of the file, if that was asked for, and is UTF-8.
	QuoteLine   int    // For a range of a table that starts inside a quoted cell: the line on which that row starts.

	// How Text differs from what is on the disk.
	BOM          bool // The file starts with a BOM, which Text lacks.
	CROnly       bool // Its lines end in CR alone, and those of Text in LF.
	InvalidLine  int  // The first line in which invalid UTF-8 was replaced, or 0.
	RedactedLine int  // The first line in which a credential was redacted, or 0.

	Access  Access
	Secrets *secret.Vault // What the marks in all of the call's files stand for. It may be nil.
}

// An Access says what may be done with a file.
type Access struct {
	Private    bool // Not everyone can read it.
	Executable bool
}

// Place names the file or range, in the form that the argument files takes.
func (f File) Place() string {
	if f.First == 0 {
		return f.Name
	}
	return fmt.Sprintf("%s:%d-%d", f.Name, f.First, f.Last)
}

// An Output is a file to be saved. Its text may be large, so it is written on demand.
type Output struct {
	Path  string
	Write func(io.Writer)

	// Access is that of the one file that it is made from. If it is nil, the output may have text from any that was read.
	Access *Access
}

// HasExt reports whether path has one of the extensions, in any letter case. "" stands for none.
func HasExt(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// LineEnding returns the ending of the first line of text, or "" if it has only one line.
func LineEnding(text string) string {
	end := strings.IndexByte(text, '\n')
	switch {
	case end < 0:
		return ""
	case strings.HasSuffix(text[:end], "\r"):
		return "\r\n"
	}
	return "\n"
}

// Indentation returns the spaces and tabs that text starts with.
func Indentation(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

// IsSyllable reports whether r is of a script in which one character is a syllable.
func IsSyllable(r rune) bool {
	return r >= 0x1100 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}
