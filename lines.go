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
	line     []byte
	skipping bool // The rest of a refused line is still to come.
}

// next returns a line without its BOM or line ending, valid until the next
// call. It returns errLineTooLong as soon as the limit is passed.
func (r *lineReader) next() ([]byte, error) {
	if r.line = r.line[:0]; cap(r.line) > mib {
		r.line = nil // One huge line does not keep its memory for good.
	}
	for {
		part, err := r.in.ReadSlice('\n')
		more := err == bufio.ErrBufferFull
		if err != nil && !more && (err != io.EOF || len(r.line)+len(part) == 0) {
			return nil, err
		}
		if r.skipping {
			r.skipping = more
			continue
		}
		r.line = append(r.line, part...)
		line := bytes.TrimSuffix(bytes.TrimSuffix(r.line, []byte("\n")), []byte("\r"))
		if len(line) > r.limit {
			r.skipping = more
			return nil, errLineTooLong
		}
		if !more {
			return bytes.TrimPrefix(line, []byte(bom)), nil
		}
	}
}
