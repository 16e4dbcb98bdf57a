package chat

// The pacer decides when a request may go out. It owns the concurrency limit,
// fairness among calls, and holding back for a rate limit or an outage. A turn
// lasts for one HTTP attempt and never across a wait, so work that nests cannot deadlock.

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
	maxOutage     = 2 * time.Minute        // How long a call waits for a provider that is out.
	maxProbePause = 5 * time.Second        // Between the requests that try it meanwhile.
)

// advice is what to do about an attempt that failed.
type advice int

const (
	giveUp advice = iota
	countAttempt
	queueAgain // The fault was not this request's, so it only has to wait its turn.
)

type pacer struct {
	limit int

	mu          sync.Mutex
	line        []*queue // Those with a request waiting. The first is served, and goes to the back.
	open        map[*turn]bool
	brake       brake
	outage      outage
	alarm       *time.Timer
	successes   int
	lastSuccess time.Time
}

// A queue is the waiting requests of one call.
type queue struct {
	waiting   []*turn
	succeeded bool
	successes int       // The pacer's count when the call began.
	outSince  time.Time // When the call began to wait for a provider that is out.
}

// A ticket stands for one request, through all its attempts.
type ticket struct {
	queue   *queue
	patient bool
}

// A turn is one attempt.
type turn struct {
	*ticket
	ready chan struct{} // Closed when it may go, or has been refused.
	fault *fault.Fault
	pass  pass
}

// An outage is the failures since a request last got through.
type outage struct {
	began time.Time
	first *ticket   // While only this request fails, the fault may be its own.
	until time.Time // Up to then, the provider counts as out,
	probe *turn     // and only this request tries it.
	next  time.Time // When the next one may.
}

func newPacer(limit int) *pacer { return &pacer{limit: limit, open: map[*turn]bool{}} }

func (p *pacer) newQueue() *queue {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &queue{successes: p.successes}
}

// enter waits for a turn. The caller must leave it, unless there is a fault.
func (p *pacer) enter(ctx context.Context, ticket *ticket) (*turn, *fault.Fault) {
	if ctx.Err() != nil {
		return nil, fault.Ended(ctx)
	}
	t := &turn{ticket: ticket, ready: make(chan struct{})}
	q := t.queue
	p.mu.Lock()
	if len(q.waiting) == 0 {
		p.line = append(p.line, q)
	}
	q.waiting = append(q.waiting, t)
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
	q.waiting = slices.DeleteFunc(q.waiting, func(other *turn) bool { return other == t })
	if len(q.waiting) == 0 {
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
		pass, wait := p.admit()
		if wait > 0 {
			p.alarm = time.AfterFunc(wait, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.dispatch()
			})
			return
		}
		q := p.line[0]
		p.line = p.line[1:]
		t := q.waiting[0]
		q.waiting = q.waiting[1:]
		if len(q.waiting) > 0 {
			p.line = append(p.line, q)
		}
		t.pass = pass
		p.open[t] = true
		if !p.outage.until.IsZero() {
			p.outage.probe = t
		}
		close(t.ready)
	}
}

// admit lets one request out, or says how long to wait before asking again.
func (p *pacer) admit() (pass, time.Duration) {
	if left := time.Until(p.outage.until); left > 0 {
		if p.open[p.outage.probe] {
			return pass{}, left
		}
		if pause := time.Until(p.outage.next); pause > 0 {
			return pass{}, pause
		}
	}
	return p.brake.admit(len(p.open))
}

// leave ends a turn, and learns from how it went.
func (p *pacer) leave(ctx context.Context, t *turn, f *fault.Fault) advice {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.dispatch()
	delete(p.open, t)
	if f == nil {
		p.succeeded(t)
		return giveUp
	}
	mayBeOut := f.Cause.Passing() || f.Cause == fault.Unreachable || f.Cause == fault.Silence
	switch {
	case f.Cause == fault.RateLimited:
		return p.limited(ctx, t, f)
	case f.Cause == fault.Loading, mayBeOut && t.patient && t.queue.succeeded:
		return p.failed(t, f)
	case f.Cause.Passing():
		return countAttempt
	}
	return giveUp
}

func (p *pacer) succeeded(t *turn) {
	p.successes++
	p.lastSuccess = time.Now()
	t.queue.succeeded = true
	if !t.pass.at.Before(p.outage.began) { // An earlier request only shows how things were.
		p.outage = outage{}
		t.queue.outSince = time.Time{}
	}
}

// limited takes in a 429.
func (p *pacer) limited(ctx context.Context, t *turn, f *fault.Fault) advice {
	asked := retryAfter(f)
	moving := p.moving(t)
	patience := maxRetryAfter
	if moving && t.queue.succeeded {
		patience = maxMidWork
	}
	if asked > patience || pastDeadline(ctx, asked) {
		p.brake.refused(t.pass, len(p.open), 0, false)
		p.turnAway(t.queue, f)
		return giveUp
	}
	p.brake.refused(t.pass, len(p.open), asked, moving)
	if moving {
		return queueAgain
	}
	return countAttempt
}

// failed takes in a failure that may be an outage. It is one when a second request
// fails too, or when the cause can have nothing to do with the request.
func (p *pacer) failed(t *turn, f *fault.Fault) advice {
	now := time.Now()
	if p.outage.first == nil {
		p.outage = outage{began: now, first: t.ticket}
	}
	surelyOut := f.Cause == fault.Loading || f.Cause == fault.Unreachable
	if !surelyOut && p.outage.first == t.ticket && p.outage.until.IsZero() {
		return countAttempt
	}

	q := t.queue
	if q.outSince.IsZero() {
		q.outSince = now
	}
	waited := now.Sub(q.outSince)
	if waited+retryAfter(f) >= maxOutage {
		p.turnAway(q, f)
		return giveUp
	}
	pause := min(max(waited/4, firstPause), maxProbePause)
	p.outage.until = q.outSince.Add(maxOutage + maxProbePause) // The last probe must go alone too.
	p.outage.next = now.Add(max(pause, retryAfter(f)))
	return queueAgain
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

// turnAway fails the waiting requests of a call, which would all be told the same.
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
