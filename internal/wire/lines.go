package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ErrTooLong is returned for a line that is over a LineReader's limit.
var ErrTooLong = errors.New("line too long")

// A LineReader reads lines of up to Limit bytes. Unlike a bufio.Scanner, it can carry
// on after a longer one.
type LineReader struct {
	In    *bufio.Reader
	Limit int

	skipping bool // The rest of a refused line is still to come.
}

// Next returns a line without its BOM or line ending, valid until the next
// call. It returns ErrTooLong as soon as the limit is passed.
func (r *LineReader) Next() ([]byte, error) {
	var parts [][]byte // Of a line that is longer than the buffer.
	size := 0
	for {
		part, err := r.In.ReadSlice('\n')
		more := err == bufio.ErrBufferFull
		size += len(part)
		switch {
		case err != nil && !more && (err != io.EOF || size == 0):
			return nil, err
		case r.skipping:
			r.skipping = more
			size = 0
		case more && size > r.Limit+len("\r"):
			r.skipping = true
			return nil, ErrTooLong
		case more:
			parts = append(parts, bytes.Clone(part))
		default:
			if parts != nil {
				part = bytes.Join(append(parts, part), nil)
			}
			line := bytes.TrimSuffix(bytes.TrimSuffix(part, []byte("\n")), []byte("\r"))
			if len(line) > r.Limit {
				return nil, ErrTooLong
			}
			return bytes.TrimPrefix(line, []byte("\ufeff")), nil
		}
	}
}
