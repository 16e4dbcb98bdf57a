package chat

// The pacer decides when a request may be sent. It owns the concurrency limit,
// fairness among calls, and backing off for a rate limit or an outage. A slot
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
	maxQuotaWait  = 60 * time.Second       // unless the provider is serving us, and its quota is by the minute.
	recentSuccess = 90 * time.Second       // A success this recent shows that a 429 means "later", not "never".
	servedAfter   = 400 * time.Millisecond // A request that has outlived a refused one by this much is being served.
	maxOutage     = 2 * time.Minute        // How long a call waits for a provider that is out.
	maxProbePause = 5 * time.Second        // Between the requests that try it meanwhile.
)

// A retryDecision says what to do about an attempt that failed.
type retryDecision int

const (
	giveUp retryDecision = iota
	countAttempt
	requeue // The request was not to blame, so it waits for another slot and uses up no attempt.
)

type pacer struct {
	limit int

	mu          sync.Mutex
	queues      []*queue // Those with a request waiting. The first is served, and goes to the back.
	open        map[*slot]bool
	throttle    throttle
	outage      outage
	timer       *time.Timer
	lastSuccess time.Time
}

// A queue is the waiting requests of one call.
type queue struct {
	waiting     []*slot
	succeeded   bool
	outageSince time.Time // When the call began to wait for a provider that is out.
}

// A ticket identifies one request across its attempts.
type ticket struct {
	queue *queue
	bulk  bool
}

// A slot is permission to make one attempt.
type slot struct {
	*ticket
	ready     chan struct{} // Closed when it may go, or has been refused.
	err       *fault.Error
	admission admission
}

// An outage tracks the failures since a request last got through.
type outage struct {
	began time.Time
	first *ticket   // While only this request fails, it may be to blame itself.
	until time.Time // Up to then, the provider counts as out,
	probe *slot     // and only this request tries it.
	next  time.Time // When the next one may.
}

func newPacer(limit int) *pacer { return &pacer{limit: limit, open: map[*slot]bool{}} }

// acquire waits for a slot. Unless there is an error, the caller must release it.
func (p *pacer) acquire(ctx context.Context, ticket *ticket) (*slot, *fault.Error) {
	if ctx.Err() != nil {
		return nil, fault.FromContext(ctx)
	}
	s := &slot{ticket: ticket, ready: make(chan struct{})}
	q := s.queue
	p.mu.Lock()
	if len(q.waiting) == 0 {
		p.queues = append(p.queues, q)
	}
	q.waiting = append(q.waiting, s)
	p.dispatch()
	p.mu.Unlock()

	select {
	case <-s.ready:
		return s, s.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, s) // It may have been let in at this very moment.
	q.waiting = slices.DeleteFunc(q.waiting, func(other *slot) bool { return other == s })
	if len(q.waiting) == 0 {
		p.drop(q)
	}
	p.dispatch()
	return nil, fault.FromContext(ctx)
}

func (p *pacer) drop(q *queue) {
	p.queues = slices.DeleteFunc(p.queues, func(other *queue) bool { return other == q })
}

// dispatch lets out as many waiting requests as may go now. Its caller holds p.mu.
func (p *pacer) dispatch() {
	if p.timer != nil {
		p.timer.Stop()
	}
	for len(p.queues) > 0 && len(p.open) < p.limit {
		admission, wait := p.admit()
		if wait > 0 {
			p.timer = time.AfterFunc(wait, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.dispatch()
			})
			return
		}
		q := p.queues[0]
		p.queues = p.queues[1:]
		s := q.waiting[0]
		q.waiting = q.waiting[1:]
		if len(q.waiting) > 0 {
			p.queues = append(p.queues, q)
		}
		s.admission = admission
		p.open[s] = true
		if !p.outage.until.IsZero() {
			p.outage.probe = s
		}
		close(s.ready)
	}
}

// admit lets one request out, or says how long to wait before asking again.
func (p *pacer) admit() (admission, time.Duration) {
	if left := time.Until(p.outage.until); left > 0 {
		if p.open[p.outage.probe] {
			return admission{}, left
		}
		if pause := time.Until(p.outage.next); pause > 0 {
			return admission{}, pause
		}
	}
	return p.throttle.admit(len(p.open))
}

// release frees a slot, and updates the pacer with the attempt's error, which may be nil.
func (p *pacer) release(ctx context.Context, s *slot, err *fault.Error) retryDecision {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.dispatch()
	delete(p.open, s)
	if err == nil {
		p.succeeded(s)
		return giveUp
	}
	mayBeOut := err.Cause.Temporary() || err.Cause == fault.Unreachable || err.Cause == fault.IdleTimeout
	switch {
	case err.Cause == fault.RateLimited:
		return p.rateLimited(ctx, s, err)
	case err.Cause == fault.Loading, mayBeOut && s.bulk && s.queue.succeeded:
		return p.failed(s, err)
	case err.Cause.Temporary():
		return countAttempt
	}
	return giveUp
}

func (p *pacer) succeeded(s *slot) {
	p.lastSuccess = time.Now()
	s.queue.succeeded = true
	if !s.admission.at.Before(p.outage.began) { // An earlier request only shows how things were.
		p.outage = outage{}
		s.queue.outageSince = time.Time{}
	}
}

// rateLimited handles a 429.
func (p *pacer) rateLimited(ctx context.Context, s *slot, err *fault.Error) retryDecision {
	asked := retryAfter(err)
	providerServing := p.providerServing(s)
	maxWait := maxRetryAfter
	if providerServing {
		maxWait = maxQuotaWait
	}
	if asked > maxWait || pastDeadline(ctx, asked) {
		p.throttle.refused(s.admission, len(p.open), 0, false)
		p.failWaiting(s.queue, err)
		return giveUp
	}
	p.throttle.refused(s.admission, len(p.open), asked, providerServing)
	if providerServing {
		return requeue
	}
	return countAttempt
}

// failed handles a failure that may be an outage. It is one when a second request
// fails too, or when the cause can have nothing to do with the request.
func (p *pacer) failed(s *slot, err *fault.Error) retryDecision {
	now := time.Now()
	if p.outage.first == nil {
		p.outage = outage{began: now, first: s.ticket}
	}
	surelyOut := err.Cause == fault.Loading || err.Cause == fault.Unreachable
	if !surelyOut && p.outage.first == s.ticket && p.outage.until.IsZero() {
		return countAttempt
	}

	q := s.queue
	if q.outageSince.IsZero() {
		q.outageSince = now
	}
	waited := now.Sub(q.outageSince)
	if waited+retryAfter(err) >= maxOutage {
		p.failWaiting(q, err)
		return giveUp
	}
	pause := min(max(waited/4, firstPause), maxProbePause)
	p.outage.until = q.outageSince.Add(maxOutage + maxProbePause) // The last probe must go alone too.
	p.outage.next = now.Add(max(pause, retryAfter(err)))
	return requeue
}

// providerServing reports whether the provider, which has refused s, is serving other requests or
// lately did. A call that starts just after another used up a quota must wait, not fail.
func (p *pacer) providerServing(s *slot) bool {
	for other := range p.open {
		if s.admission.at.Sub(other.admission.at) >= servedAfter {
			return true
		}
	}
	return time.Since(p.lastSuccess) < recentSuccess
}

// failWaiting fails the waiting requests of a call, which would all be told the same.
func (p *pacer) failWaiting(q *queue, err *fault.Error) {
	for _, s := range q.waiting {
		s.err = err
		close(s.ready)
	}
	q.waiting = nil
	p.drop(q)
}

func retryAfter(err *fault.Error) time.Duration {
	return time.Duration(min(err.RetryAfter, 1e6) * float64(time.Second))
}
