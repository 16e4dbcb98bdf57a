package chat

// One completion, in as many attempts as could help.

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxAttempts  = 3
	firstBackoff = 500 * time.Millisecond
)

// A Caller makes the requests of one tool call. Callers take turns at the provider.
type Caller struct {
	client *Client
	queue  *queue
	spent  atomic.Int64
}

// NewCaller returns a caller that has spent nothing of its budget.
func (c *Client) NewCaller() *Caller { return &Caller{client: c, queue: c.pacer.newQueue()} }

// Width is how many requests to have under way. It is at least two, since it
// takes a second one to tell an outage from a request that the provider chokes on.
func (c *Caller) Width() int { return max(c.client.cfg.Concurrency, 2) }

// CanWriteOn reports whether the provider is known to take a Request's Prefix.
func (c *Caller) CanWriteOn() bool { return c.client.dialect.writingOn() != cannot }

// Spent is the tokens so far, by the provider's count or else by our estimate.
func (c *Caller) Spent() int { return int(c.spent.Load()) }

// Complete gets one answer, and passes its text to onText as it arrives. Unless
// the request is Patient, it is tried again only before text has arrived.
func (c *Caller) Complete(ctx context.Context, req Request, onText func(string)) Reply {
	client := c.client
	ticket := &ticket{queue: c.queue, patient: req.Patient}
	refused := refusals{}
	var last Reply
	for attempts := 0; ; {
		body := client.dialect.body(req, refused)
		r, next := c.inTurn(ctx, ticket, body, onText)
		begun := r.Fault == nil || r.Text != ""
		if begun {
			client.dialect.remember(refused) // Only now is it certain that they were at fault.
		}
		r.Usage = last.Usage.Plus(r.Usage)
		if r.Fault != nil && len(last.Text) > len(r.Text) {
			r.Text = last.Text // It was paid for.
		}
		last = r

		switch {
		case r.Fault == nil || begun && !req.Patient:
			return r
		case r.Refused() && body.blame(r.complaint, refused):
			client.cfg.Log.Debug("sending again without a refused field")
			continue
		case next == giveUp:
			return r
		case next == queueAgain:
			continue
		}
		attempts++
		wait := max(backoff(attempts), retryAfter(r.Fault))
		if attempts == maxAttempts || wait > maxRetryAfter || pastDeadline(ctx, wait) {
			return r
		}
		client.cfg.Log.Debug("trying again", "status", r.Fault.Status, "wait_ms", wait.Milliseconds())
		select {
		case <-time.After(wait):
		case <-ctx.Done(): // The pacer will say why.
		}
	}
}

// backoff doubles with each attempt, and varies so that requests which failed together part.
func backoff(attempts int) time.Duration {
	wait := firstBackoff << (attempts - 1)
	return wait*4/5 + rand.N(wait*2/5)
}

func pastDeadline(ctx context.Context, wait time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return limited && wait >= time.Until(deadline)
}

// inTurn makes one attempt, when the pacer lets it and if the budget does.
func (c *Caller) inTurn(ctx context.Context, ticket *ticket, body body, onText func(string)) (r Reply, next advice) {
	turn, f := c.client.pacer.enter(ctx, ticket)
	if f != nil {
		return Reply{Fault: f}, giveUp
	}
	defer func() { next = c.client.pacer.leave(ctx, turn, r.Fault) }() // Even after a panic.

	budget := c.client.cfg.Budget
	if budget > 0 && c.Spent() >= budget {
		return Reply{Fault: fault.New(fault.OverBudget, "The call has spent its budget of %d tokens.", budget)}, giveUp
	}
	r = c.client.attempt(ctx, body, onText)
	r.Dropped = body.dropped
	r.StopSent = body.has("stop")
	if r.Usage != nil && r.Usage.TotalTokens > 0 {
		c.spent.Add(r.Usage.TotalTokens)
	} else if r.Fault == nil || r.Text != "" {
		c.spent.Add(int64(body.promptSize()+len(r.Text)) / BytesPerToken)
	}
	return r, next
}
