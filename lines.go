package main

// Reading lines, from the client and from the provider, up to a limit.

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const mib = 1 << 20

var errLineTooLong = errors.New("line too long")

// A lineReader reads lines of up to limit bytes. Unlike a bufio.Scanner, it
// can carry on after a longer one.
type lineReader struct {
	in       *bufio.Reader
	limit    int
	skipping bool // The rest of a refused line is still to come.
}

// next returns a line without its BOM or line ending, valid until the next
// call. It returns errLineTooLong as soon as the limit is passed.
func (r *lineReader) next() ([]byte, error) {
	var parts [][]byte // Of a line that is longer than the buffer.
	size := 0
	for {
		part, err := r.in.ReadSlice('\n')
		more := err == bufio.ErrBufferFull
		size += len(part)
		switch {
		case err != nil && !more && (err != io.EOF || size == 0):
			return nil, err
		case r.skipping:
			r.skipping, size = more, 0
		case more && size > r.limit+len("\r"):
			r.skipping = true
			return nil, errLineTooLong
		case more:
			parts = append(parts, bytes.Clone(part))
		default:
			if parts != nil {
				part = bytes.Join(append(parts, part), nil)
			}
			line := bytes.TrimSuffix(bytes.TrimSuffix(part, []byte("\n")), []byte("\r"))
			if len(line) > r.limit {
				return nil, errLineTooLong
			}
			return bytes.TrimPrefix(line, []byte(bom)), nil
		}
	}
}
