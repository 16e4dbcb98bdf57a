package chat

// The pacer decides when a request may go out. It owns the concurrency limit,
// fairness among calls, and slowing down after a 429. A turn lasts for one HTTP
// attempt and never across a wait, so work that nests cannot deadlock.

import (
	"context"
	"slices"
	"sync"
	"time"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxRetryAfter = 30 * time.Second       // A longer wait is for the caller to decide on,
	maxMidWork    = 60 * time.Second       // unless its work is under way and the limit is one a minute.
	recently      = 90 * time.Second       // A success this recent shows that a 429 means "later", not "never".
	servedAfter   = 400 * time.Millisecond // A request that has outlived a refused one by this much is being served.
)

// advice is what to do about an attempt that failed.
type advice int

const (
	countAttempt advice = iota
	queueAgain          // Others are getting through, so this one only has to wait its turn.
	giveUp
)

type pacer struct {
	limit int

	mu          sync.Mutex
	line        []*queue // Those with a request waiting. The first is served, and goes to the back.
	open        map[*turn]bool
	brake       brake
	alarm       *time.Timer
	successes   int
	lastSuccess time.Time
}

// A queue is the waiting requests of one call.
type queue struct {
	waiting   []*turn
	succeeded bool
	successes int // The pacer's count when the call began.
}

type turn struct {
	queue *queue
	ready chan struct{} // Closed when it may go, or has been refused.
	fault *fault.Fault
	pass  pass
}

func newPacer(limit int) *pacer { return &pacer{limit: limit, open: map[*turn]bool{}} }

func (p *pacer) newQueue() *queue {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &queue{successes: p.successes}
}

// enter waits for a turn. The caller must leave it, unless there is a fault.
func (p *pacer) enter(ctx context.Context, q *queue) (*turn, *fault.Fault) {
	if ctx.Err() != nil {
		return nil, fault.Ended(ctx)
	}
	t := &turn{queue: q, ready: make(chan struct{})}
	p.mu.Lock()
	if q.waiting = append(q.waiting, t); len(q.waiting) == 1 {
		p.line = append(p.line, q)
	}
	p.dispatch()
	p.mu.Unlock()

	select {
	case <-t.ready:
		return t, t.fault
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, t) // It may have been let in at this very moment.
	if q.waiting = slices.DeleteFunc(q.waiting, func(other *turn) bool { return other == t }); len(q.waiting) == 0 {
		p.drop(q)
	}
	p.dispatch()
	return nil, fault.Ended(ctx)
}

func (p *pacer) drop(q *queue) {
	p.line = slices.DeleteFunc(p.line, func(other *queue) bool { return other == q })
}

// dispatch lets out as many waiting requests as may go now. Its caller holds p.mu.
func (p *pacer) dispatch() {
	if p.alarm != nil {
		p.alarm.Stop()
	}
	for len(p.line) > 0 && len(p.open) < p.limit {
		pass, wait := p.brake.admit(len(p.open))
		if wait > 0 {
			p.alarm = time.AfterFunc(wait, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.dispatch()
			})
			return
		}
		q := p.line[0]
		t := q.waiting[0]
		if p.line, q.waiting = p.line[1:], q.waiting[1:]; len(q.waiting) > 0 {
			p.line = append(p.line, q)
		}
		t.pass, p.open[t] = pass, true
		close(t.ready)
	}
}

// leave ends a turn, and learns from how it went.
func (p *pacer) leave(ctx context.Context, t *turn, f *fault.Fault) advice {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.dispatch()
	delete(p.open, t)
	q := t.queue
	if f == nil {
		p.successes, p.lastSuccess, q.succeeded = p.successes+1, time.Now(), true
	}
	if !f.Has(fault.RateLimited) {
		return countAttempt
	}

	asked, moving := retryAfter(f), p.moving(t)
	if asked > maxMidWork || asked > maxRetryAfter && !(moving && q.succeeded) || pastDeadline(ctx, asked) {
		p.brake.refused(t.pass, len(p.open), 0, false)
		p.turnAway(q, f)
		return giveUp
	}
	p.brake.refused(t.pass, len(p.open), asked, moving)
	if moving {
		return queueAgain
	}
	return countAttempt
}

// moving reports whether the provider, which has refused t, is serving others.
func (p *pacer) moving(t *turn) bool {
	for other := range p.open {
		if t.pass.at.Sub(other.pass.at) >= servedAfter {
			return true
		}
	}
	return p.successes > t.queue.successes && time.Since(p.lastSuccess) < recently
}

// turnAway fails the waiting requests of a call, which would all be told to wait too.
func (p *pacer) turnAway(q *queue, f *fault.Fault) {
	for _, t := range q.waiting {
		t.fault = f
		close(t.ready)
	}
	q.waiting = nil
	p.drop(q)
}

func retryAfter(f *fault.Fault) time.Duration {
	return time.Duration(min(f.RetryAfter, 1e6) * float64(time.Second))
}
