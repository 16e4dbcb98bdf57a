package main

// The log: JSON lines on stderr, which a client is free never to read.

import (
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	logBacklog = mib                    // Bytes that may wait for stderr.
	logDelay   = 20 * time.Millisecond  // Lines this close together share one write.
	logLinger  = 200 * time.Millisecond // How long the last lines may delay the exit.
)

// A logQueue is a writer that never blocks. When it is full it drops lines,
// and later says how many.
type logQueue struct {
	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	waiting []byte
	dropped int
}

func newLog(stderr io.Writer, level slog.Level) (log *slog.Logger, atExit func()) {
	q := &logQueue{out: stderr}
	return slog.New(slog.NewJSONHandler(q, &slog.HandlerOptions{Level: level})), func() {
		flushed := make(chan struct{})
		go func() { q.flush(); close(flushed) }()
		select {
		case <-flushed:
		case <-time.After(logLinger):
		}
	}
}

func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		time.AfterFunc(logDelay, q.flush)
	}
	if len(q.waiting) < logBacklog {
		q.waiting = append(q.waiting, line...)
	} else {
		q.dropped++
	}
	return len(line), nil
}

func (q *logQueue) flush() {
	q.writing.Lock()
	defer q.writing.Unlock()
	q.mu.Lock()
	lines, dropped := q.waiting, q.dropped
	q.waiting, q.dropped = nil, 0
	q.mu.Unlock()

	if lines != nil {
		q.out.Write(lines)
	}
	if dropped > 0 {
		slog.New(slog.NewJSONHandler(q.out, nil)).Warn("log lines were dropped while stderr was not read", "lines", dropped)
	}
}
