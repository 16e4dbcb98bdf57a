package main

// The log: JSON lines on stderr, which a client is free never to read.

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	logBacklog = 1024                   // Lines that may wait for stderr.
	logFlush   = 200 * time.Millisecond // How long they may delay the exit.
)

// A logQueue is a writer that never blocks. When it is full it counts the
// lines that it drops.
type logQueue struct {
	lines   chan []byte
	dropped atomic.Int64
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// newLog returns the logger, and a function to call before the process exits.
func newLog(stderr io.Writer, level slog.Level) (log *slog.Logger, flush func()) {
	q := &logQueue{lines: make(chan []byte, logBacklog)}
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		for line := <-q.lines; line != nil; line = <-q.lines {
			stderr.Write(line)
			if n := q.dropped.Swap(0); n > 0 {
				slog.New(slog.NewJSONHandler(stderr, nil)).Warn("log lines were dropped while stderr was not read", "lines", n)
			}
		}
	}()
	return slog.New(slog.NewJSONHandler(q, &slog.HandlerOptions{Level: level})), func() {
		go func() { q.lines <- nil }()
		select {
		case <-flushed:
		case <-time.After(logFlush):
		}
	}
}
