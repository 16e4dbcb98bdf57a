package files

// Reading one file. This is the only code that opens one below a -root, and
// no text leaves it before its credentials have been redacted.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
)

const (
	sniffSize  = 8 << 10 // Bytes at the start of a file that decide whether it is text.
	bufferSize = 1 << 20
	maxPassed  = 4 << 20 // Bytes of credentials to remember from outside a range, as a log may have no end of them.
)

var (
	errNotText    = errors.New("is not UTF-8 text; convert it (save a spreadsheet as “CSV UTF-8”), or leave it out")
	errNotRegular = errors.New("is not a regular file; for the files of a folder, give a glob such as src/**")
	errTooLarge   = errors.New("is too large")
)

// An errPastEnd is the error for a range that starts after a file's last line.
type errPastEnd struct{ lines, first int }

// Error implements error.
func (e errPastEnd) Error() string {
	return fmt.Sprintf("has %d lines, so a range from line %d starts past its end", e.lines, e.first)
}

// countLines returns how many lines a file has, by asking for a range that no file has.
func (f Folder) countLines(ctx context.Context, rel string) (int, error) {
	_, err := f.read(ctx, rel, []span{{math.MaxInt, math.MaxInt}}, 0, nil)
	if pastEnd, ok := err.(errPastEnd); ok {
		return pastEnd.lines, nil
	}
	return 0, err
}

// open opens a regular file inside f, and returns its size.
func (f Folder) open(rel string) (file *os.File, size int64, err error) {
	dir, err := os.OpenRoot(f.real) // This holds even if a link has changed since it was resolved.
	if err != nil {
		return nil, 0, fmt.Errorf("cannot be opened (%v)", err)
	}
	defer dir.Close()
	file, err = dir.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO would otherwise hang.
	if err != nil {
		return nil, 0, fmt.Errorf("cannot be opened (%v)", err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0, errNotRegular
	}
	return file, info.Size(), nil
}

// read returns a File for each of spans, in one pass, if they come to at most limit
// bytes. The spans must be in order and not overlap. Without a vault, the text is only for the server's own use.
func (f Folder) read(
	ctx context.Context, rel string, spans []span, limit int, vault *secret.Vault,
) ([]textfile.File, error) {
	file, size, err := f.open(rel)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readText(ctx, file, size, rel, spans, limit, vault)
}

// ReadPiped is Read for text that was piped in, which it takes for a file of this name.
func (r *Reader) ReadPiped(
	ctx context.Context, name string, text []byte,
) (all []textfile.File, notes []string, problems fault.List) {
	all, err := readText(ctx, bytes.NewReader(text), int64(len(text)), name, []span{whole}, math.MaxInt, r.Vault)
	if err != nil {
		problems.Add("stdin %v", err)
		return nil, nil, problems
	}
	all[0].Name = name
	all[0].Path = name
	HideKnown(all)
	return all, noteChanges(all), nil
}

func readText(
	ctx context.Context, from io.ReaderAt, size int64, name string, spans []span, limit int, vault *secret.Vault,
) ([]textfile.File, error) {
	start := make([]byte, min(size, sniffSize))
	from.ReadAt(start, 0) // An error will come up again below.
	if !isText(start) {
		return nil, errNotText
	}
	if len(start) == sniffSize {
		start = bytes.TrimSuffix(start, []byte("\r")) // It may be half of a CRLF.
	}
	c := collector{ctx: ctx, spans: spans, line: 1, room: limit}
	c.template.Secrets = vault
	c.template.BOM = bytes.HasPrefix(start, []byte(textfile.BOM))
	// In a file that has LF, a lone CR is more likely from a progress bar.
	c.template.CROnly = bytes.Contains(start, []byte("\r")) && !bytes.Contains(start, []byte("\n"))
	if csv.IsName(name) {
		c.delimiter, c.template.CROnly = csv.Sniff(name, string(start))
	}
	if spans[0] == whole {
		if size > int64(limit) {
			return nil, errTooLarge
		}
		c.reserve(int(size))
	}

	find := func([]byte) []secret.Span { return nil }
	if vault != nil {
		find = secret.Finder{Keys: vault.Keys, Delimiter: c.delimiter, IsProgram: secret.IsProgram(name)}.Find
	}
	err := c.scan(io.NewSectionReader(from, 0, math.MaxInt64), size, find)
	if err != nil {
		return nil, err
	}
	for len(c.spans) > 0 {
		s := c.spans[0]
		if s != whole && c.lastLine < s.first {
			return nil, errPastEnd{c.lastLine, s.first}
		}
		c.finishSpan()
	}
	return c.files, nil
}

// isText tells a file with a little invalid UTF-8, as real logs have, from one that
// is binary, UTF-16 or in another encoding throughout.
func isText(start []byte) bool {
	invalid := len(start) - len(bytes.ToValidUTF8(start, nil))
	return bytes.IndexByte(start, 0) < 0 && (invalid == 0 || 10*invalid < len(start))
}

// A collector receives a file's bytes in order, and keeps those that lie in its spans.
type collector struct {
	ctx       context.Context
	spans     []span // Those that are not finished.
	template  textfile.File
	files     []textfile.File
	room      int    // Bytes that may still be kept.
	delimiter string // Of a table, or "".

	line         int // The line that the next byte belongs to.
	lastLine     int // The last line that had any byte.
	text         strings.Builder
	held         int // Bytes of text that the call's memory account already counts.
	redactedLine int
	passed       int // Bytes of the credentials outside the spans.

	// For ranges of a table, which cannot tell by themselves whether they start inside a cell.
	partOfLine []byte
	openRow    int // The line of the row whose quoted cell is still open, or 0.
	quoteLine  int // What openRow was at the start of the current span.
}

func (c *collector) reserve(size int) {
	memory.Hold(c.ctx, size)
	c.held = size
	if c.ctx.Err() == nil {
		c.text.Grow(size)
	}
}

// scan reads the file until the last span is finished. It looks at the lines outside
// the spans too, since a span may start or end in the middle of a private key.
func (c *collector) scan(file io.Reader, size int64, find func([]byte) []secret.Span) error {
	buffer := make([]byte, 0, min(size+1, bufferSize))
	done := 0 // The bytes at the start of buffer that have been collected.
	for len(c.spans) > 0 {
		n, err := io.ReadFull(file, buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		atEnd := err == io.EOF || err == io.ErrUnexpectedEOF || cap(buffer) < bufferSize
		if err != nil && !atEnd {
			return fmt.Errorf("cannot be read (%v)", err)
		}
		if c.template.CROnly {
			copy(buffer, bytes.ReplaceAll(buffer, []byte("\r"), []byte("\n")))
		}

		end := len(buffer)
		if !atEnd {
			end -= secret.MaxSize // A credential that starts later may end in the next part.
		}
		start := done // What has its sign before this was dealt with in the last part.
		for _, s := range find(buffer) {
			if start <= s.Sign && s.Sign < max(end, done) && done < s.End {
				c.write(buffer[done:max(s.Start, done)])
				c.writeRedacted(buffer[max(s.Start, done):s.End])
				done = s.End
			}
		}
		end = max(end, done)
		c.write(buffer[done:end])

		if c.room < 0 {
			return errTooLarge
		}
		if atEnd || c.ctx.Err() != nil {
			break
		}
		done = secret.Lookbehind
		buffer = append(buffer[:0], buffer[end-done:]...)
	}
	return c.ctx.Err()
}

// writeRedacted writes marks in place of a credential. Its lines keep their numbers.
func (c *collector) writeRedacted(credential []byte) {
	lastLine := c.line + bytes.Count(credential, []byte("\n"))
	isWanted := len(c.spans) > 0 && lastLine >= c.spans[0].first
	vault := c.template.Secrets
	if !isWanted {
		c.passed += len(credential)
		if c.passed < maxPassed {
			vault.Learn(credential)
		}
		c.write(credential) // For its lines and quotes, as none of it is kept.
		return
	}
	memory.Hold(c.ctx, 2*len(credential))
	c.redactedLine = cmp.Or(c.redactedLine, max(c.line, c.spans[0].first))
	vault.Learn(credential)
	c.write(vault.Hide(credential))
}

func (c *collector) write(text []byte) {
	for line := range bytes.Lines(text) {
		if len(c.spans) == 0 {
			return
		}
		if c.line == c.spans[0].first && c.lastLine < c.line {
			c.quoteLine = c.openRow
		}
		if c.delimiter != "" && c.spans[0] != whole {
			c.followQuotes(line)
		}
		c.lastLine = c.line
		if c.line >= c.spans[0].first {
			c.text.Write(line)
			c.room -= len(line)
		}
		if line[len(line)-1] == '\n' {
			c.line++
		}
		if c.line > c.spans[0].last {
			c.finishSpan()
		}
	}
}

// followQuotes takes the next part of a line. Of a very long line, it looks only at the start.
func (c *collector) followQuotes(part []byte) {
	if len(c.partOfLine) < bufferSize {
		c.partOfLine = append(c.partOfLine, part...)
	}
	if part[len(part)-1] != '\n' {
		return
	}
	if csv.StaysOpen(string(c.partOfLine), c.delimiter, c.openRow > 0) {
		c.openRow = cmp.Or(c.openRow, c.line)
	} else {
		c.openRow = 0
	}
	c.partOfLine = c.partOfLine[:0]
}

// finishSpan turns the text that was kept for the first span into a File.
func (c *collector) finishSpan() {
	s := c.spans[0]
	f := c.template
	if s != whole {
		f.First = s.first
		f.Last = min(s.last, c.lastLine)
	}
	memory.Hold(c.ctx, max(0, c.text.Len()-c.held))
	f.Text, f.InvalidLine = toValidUTF8(strings.TrimPrefix(c.text.String(), textfile.BOM), s.first)
	f.RedactedLine = c.redactedLine
	f.QuoteLine = c.quoteLine
	c.files = append(c.files, f)

	c.spans = c.spans[1:]
	c.text.Reset()
	c.redactedLine = 0
}

// toValidUTF8 replaces invalid UTF-8 and NUL, and returns the number of the first line that had any, or 0.
func toValidUTF8(text string, firstLine int) (valid string, invalidLine int) {
	isInvalid := func(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }
	if !isInvalid(text) {
		return text, 0
	}
	invalidLine = firstLine
	for line := range strings.Lines(text) {
		if isInvalid(line) {
			break
		}
		invalidLine++
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd"), invalidLine
}
