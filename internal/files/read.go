package files

// Reading one file. This is the only code that opens one below a -root.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"thinking-agent-mcp/internal/memory"
)

const (
	bom       = "\ufeff"
	sniffSize = 8 << 10 // Bytes at the start of a file that decide whether it is text.
)

var (
	errNotText    = errors.New("is not UTF-8 text; convert it, or leave it out")
	errNotRegular = errors.New("is not a regular file; for the files of a folder, give a glob such as src/**")
	errTooLarge   = errors.New("is too large")
)

// read returns a File for each of spans, in one pass, if they come to at most
// room bytes. The spans must be in order, and apart.
func (f Folder) read(ctx context.Context, rel string, spans []span, room int) ([]File, error) {
	dir, err := os.OpenRoot(f.real) // This holds even if a link has changed since it was resolved.
	if err != nil {
		return nil, fmt.Errorf("cannot be opened (%v)", err)
	}
	defer dir.Close()
	file, err := dir.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO would otherwise hang.
	if err != nil {
		return nil, fmt.Errorf("cannot be opened (%v)", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errNotRegular
	}

	in := lineReader{in: bufio.NewReaderSize(file, sniffSize), line: 1}
	start, _ := in.in.Peek(sniffSize)
	if !isText(start) {
		return nil, errNotText
	}
	hasBOM := bytes.HasPrefix(start, []byte(bom))
	var files []File
	for _, s := range spans {
		expected := 0
		if s == whole {
			expected = int(info.Size())
		}
		text, err := in.take(ctx, s, expected, room)
		if err != nil {
			return nil, err
		}
		room -= len(text)
		taken := File{BOM: hasBOM}
		if s != whole {
			taken.First = s.first
			taken.Last = s.last
		}
		taken.Text, taken.Stray = mend(strings.TrimPrefix(text, bom), s.first)
		files = append(files, taken)
	}
	return files, nil
}

// A lineReader goes through a file once.
type lineReader struct {
	in   *bufio.Reader
	line int // The one that the next byte belongs to.
	seen int // The last that had any.
}

// take returns the lines of s, which are expected to have so many bytes.
func (r *lineReader) take(ctx context.Context, s span, expected, room int) (string, error) {
	if expected > room {
		return "", errTooLarge
	}
	var text strings.Builder
	memory.Hold(ctx, expected)
	if ctx.Err() == nil {
		text.Grow(expected)
	}
	for r.line <= s.last {
		part, err := r.in.ReadSlice('\n')
		if len(part) > 0 {
			r.seen = r.line
		}
		if r.line >= s.first {
			text.Write(part)
		}
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case text.Len() > room:
			return "", errTooLarge
		case err == nil:
			r.line++
		case err != io.EOF && err != bufio.ErrBufferFull:
			return "", fmt.Errorf("cannot be read (%v)", err)
		}
		if err == io.EOF {
			break
		}
	}
	if s != whole && r.seen < s.first {
		return "", fmt.Errorf("has %d lines, so the range %d-%d starts past its end", r.seen, s.first, s.last)
	}
	memory.Hold(ctx, max(0, text.Len()-expected))
	return text.String(), nil
}

// isText tells a file with a few stray bytes, as real logs have, from one that
// is binary, UTF-16 or in another encoding throughout.
func isText(start []byte) bool {
	stray := len(start) - len(bytes.ToValidUTF8(start, nil))
	return bytes.IndexByte(start, 0) < 0 && (stray == 0 || 10*stray < len(start))
}

// mend replaces stray bytes, and returns the number of the first line that had one, or 0.
func mend(text string, firstLine int) (mended string, strayLine int) {
	isStray := func(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }
	if !isStray(text) {
		return text, 0
	}
	strayLine = firstLine
	for line := range strings.Lines(text) {
		if isStray(line) {
			break
		}
		strayLine++
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd"), strayLine
}
