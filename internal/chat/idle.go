package chat

// The idle timeout.

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
)

const (
	errorBodyTimeout = 10 * time.Second       // For the body of an error.
	usageTimeout     = 2 * time.Second        // For the usage and [DONE] of a finished answer.
	drainTimeout     = 100 * time.Millisecond // For the end of a body, which frees its connection for reuse.
)

// An idleReader reads one response, and cancels its request if the provider stays silent for too long.
type idleReader struct {
	client   *Client
	body     io.Reader
	timer    *time.Timer
	started  atomic.Bool               // The provider has started on this request.
	deadline atomic.Pointer[time.Time] // If set, more bytes buy no more time.
}

func (c *Client) newIdleReader(cancel context.CancelCauseFunc) *idleReader {
	r := &idleReader{client: c}
	c.awaitingFirstByte.Add(1)
	r.timer = time.AfterFunc(time.Hour, func() {
		if more := r.extraTime(); more > 0 {
			r.timer.Reset(more)
		} else {
			cancel(fault.New(fault.IdleTimeout, "The provider said nothing for %v.", c.cfg.IdleTimeout))
		}
	})
	r.timer.Reset(c.cfg.IdleTimeout) // Only now, as the timer's function uses r.timer.
	return r
}

// extraTime returns how much longer to wait once the timer has fired. A local provider may be
// loading a model or reading a long prompt, which pauses its other answers too. Any
// provider may be serving our other requests first.
func (r *idleReader) extraTime() time.Duration {
	switch lastRead := r.client.lastRead.Load(); {
	case r.deadline.Load() != nil:
		return 0
	case r.client.cfg.SlowStart && r.client.awaitingFirstByte.Load() > 0:
		return r.client.cfg.IdleTimeout
	case !r.started.Load() && lastRead != nil:
		return r.client.cfg.IdleTimeout - time.Since(*lastRead)
	}
	return 0
}

func (r *idleReader) markStarted() {
	if !r.started.Swap(true) {
		r.client.awaitingFirstByte.Add(-1)
	}
}

func (r *idleReader) setDeadline(limit time.Duration) {
	deadline := time.Now().Add(limit)
	r.deadline.Store(&deadline)
}

func (r *idleReader) stop() {
	r.timer.Stop()
	r.markStarted() // Nobody waits for it any more.
}

// Read reads the body, with the timer running while it waits.
func (r *idleReader) Read(b []byte) (int, error) {
	defer r.timer.Stop()
	if deadline := r.deadline.Load(); deadline != nil {
		r.timer.Reset(time.Until(*deadline))
		return r.body.Read(b)
	}
	r.timer.Reset(r.client.cfg.IdleTimeout)
	n, err := r.body.Read(b)
	if n > 0 {
		now := time.Now()
		r.markStarted()
		r.client.lastRead.Store(&now)
	}
	return n, err
}
