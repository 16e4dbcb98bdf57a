package console

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	backlog      = 1024                   // Lines that may wait to be written.
	flushTimeout = 200 * time.Millisecond // How long the last of them may delay the exit.
)

// A queue is a writer that never blocks, since a client is free never to read
// stderr. When it is full it drops lines, and later says how many.
type queue struct {
	lines   chan []byte // Nil asks for the end.
	dropped atomic.Int64
}

// NewLog returns a log of JSON lines, and a function to call before the exit.
func NewLog(out io.Writer, level slog.Level) (log *slog.Logger, flush func()) {
	q := &queue{lines: make(chan []byte, backlog)}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for line := <-q.lines; line != nil; line = <-q.lines {
			out.Write(line)
			n := q.dropped.Swap(0)
			if n > 0 {
				direct := slog.New(slog.NewJSONHandler(out, nil))
				direct.Warn("log lines were dropped while stderr was not read", "lines", n)
			}
		}
	}()
	return slog.New(slog.NewJSONHandler(q, &slog.HandlerOptions{Level: level})), func() {
		go func() { q.lines <- nil }()
		select {
		case <-drained:
		case <-time.After(flushTimeout):
		}
	}
}

// Write queues one line, or drops it.
func (q *queue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}
