package console

// Writing text that is safe on a terminal.

import (
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsTerminal reports whether stream, a reader or a writer, is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// Printable replaces the control characters that a terminal would obey.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Print writes text as it is, unless a terminal could take it for commands.
func Print(w io.Writer, text string) error {
	if IsTerminal(w) {
		text = Printable(text)
	}
	_, err := io.WriteString(w, text)
	return err
}
