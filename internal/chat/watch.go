package chat

// Hanging up on a provider that has gone silent.

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
)

const (
	errorTime  = 10 * time.Second       // For the body of an error.
	lingerTime = 2 * time.Second        // For the usage and [DONE] of a finished answer.
	drainTime  = 100 * time.Millisecond // For the end of a body, which frees its connection for reuse.
)

// A watch reads one response, and runs a timer whenever it is waiting for the provider.
type watch struct {
	client   *Client
	body     io.Reader
	timer    *time.Timer
	begun    atomic.Bool               // The provider has started on this request.
	deadline atomic.Pointer[time.Time] // If set, more bytes buy no more time.
}

func (c *Client) newWatch(hangUp context.CancelCauseFunc) *watch {
	w := &watch{client: c}
	c.unbegun.Add(1)
	w.timer = time.AfterFunc(time.Hour, func() {
		if more := w.patience(); more > 0 {
			w.timer.Reset(more)
		} else {
			hangUp(fault.New(fault.Silence, "The provider said nothing for %v.", c.cfg.Idle))
		}
	})
	w.timer.Reset(c.cfg.Idle) // Only now, as the timer's function uses w.timer.
	return w
}

// patience says how much longer to wait. A local provider may be loading a model, or
// reading a long prompt, and then pauses its other answers too. Any provider may be
// serving our other requests first.
func (w *watch) patience() time.Duration {
	switch heard := w.client.heard.Load(); {
	case w.deadline.Load() != nil:
		return 0
	case w.client.cfg.SlowStart && w.client.unbegun.Load() > 0:
		return w.client.cfg.Idle
	case !w.begun.Load() && heard != nil:
		return w.client.cfg.Idle - time.Since(*heard)
	}
	return 0
}

func (w *watch) begin() {
	if !w.begun.Swap(true) {
		w.client.unbegun.Add(-1)
	}
}

func (w *watch) endWithin(limit time.Duration) {
	deadline := time.Now().Add(limit)
	w.deadline.Store(&deadline)
}

func (w *watch) stop() {
	w.timer.Stop()
	w.begin() // Nobody waits for it any more.
}

// Read reads the body, and gives the provider only so long to send something.
func (w *watch) Read(b []byte) (int, error) {
	defer w.timer.Stop()
	if deadline := w.deadline.Load(); deadline != nil {
		w.timer.Reset(time.Until(*deadline))
		return w.body.Read(b)
	}
	w.timer.Reset(w.client.cfg.Idle)
	n, err := w.body.Read(b)
	if n > 0 {
		now := time.Now()
		w.begin()
		w.client.heard.Store(&now)
	}
	return n, err
}
