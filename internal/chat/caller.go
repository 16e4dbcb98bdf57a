package chat

// One completion, in as many attempts as could help.

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
)

const (
	maxAttempts  = 3
	firstBackoff = 500 * time.Millisecond
)

// A Caller makes the requests of one tool call. Callers share the provider's slots fairly.
type Caller struct {
	client *Client
	queue  *queue
	spent  atomic.Int64
}

// NewCaller returns a caller that has spent nothing of its budget.
func (c *Client) NewCaller() *Caller { return &Caller{client: c, queue: &queue{}} }

// Provider returns the name of the provider's dialect, as far as it is known by now.
func (c *Caller) Provider() string {
	d := c.client.dialect
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.name
}

// Config returns the client's configuration.
func (c *Caller) Config() Config { return c.client.cfg }

// Spent returns the tokens used so far, by the provider's count or else by our estimate.
func (c *Caller) Spent() int { return int(c.spent.Load()) }

// Complete gets one answer, and passes its text to onText as it arrives. Unless
// the request is Bulk, it is tried again only before text has arrived.
func (c *Caller) Complete(ctx context.Context, req Request, onText func(string)) Reply {
	client := c.client
	ticket := &ticket{queue: c.queue, bulk: req.Bulk}
	refused := refusedFields{}
	var last Reply
	for attempts := 0; ; {
		body := client.dialect.newBody(req, refused)
		r, next := c.pacedAttempt(ctx, ticket, body, onText)
		answered := r.Err == nil || r.Text != ""
		if answered {
			client.dialect.remember(body, refused) // Only now is it certain that they were to blame.
		}
		r.Usage = last.Usage.Plus(r.Usage)
		if r.Err != nil && len(last.Text) > len(r.Text) {
			r.Text = last.Text // It was paid for.
		}
		last = r

		isEmpty := r.Err == nil && r.Finish == "stop" && r.refusal == "" && strings.TrimSpace(r.Text) == ""
		switch {
		case isEmpty && len(body.optional) > 0 && body.optional[0].Name == "response_format":
			refused[body.optional[0].key()] = false // Under a schema, LM Studio can take the answer for thinking.
			continue
		case r.Err == nil || answered && !req.Bulk:
			return r
		case r.Refused() && !req.Exact && body.blame(r, refused):
			client.cfg.Log.Debug("sending again without a refused field")
			continue
		case next == giveUp:
			return r
		case next == requeue:
			continue
		}
		attempts++
		wait := max(backoff(attempts), retryAfter(r.Err))
		if attempts == maxAttempts || wait > maxRetryAfter || pastDeadline(ctx, wait) {
			return r
		}
		client.cfg.Log.Debug("trying again", "status", r.Err.Status, "wait_ms", wait.Milliseconds())
		select {
		case <-time.After(wait):
		case <-ctx.Done(): // The pacer will say why.
		}
	}
}

// backoff doubles with each attempt, and varies so that requests which failed together spread out.
func backoff(attempts int) time.Duration {
	wait := firstBackoff << (attempts - 1)
	return wait*4/5 + rand.N(wait*2/5)
}

func pastDeadline(ctx context.Context, wait time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return limited && wait >= time.Until(deadline)
}

// pacedAttempt makes one attempt, when the pacer lets it and if the budget does.
func (c *Caller) pacedAttempt(
	ctx context.Context, t *ticket, b body, onText func(string),
) (r Reply, next retryDecision) {
	slot, err := c.client.pacer.acquire(ctx, t)
	if err != nil {
		return Reply{Err: err}, giveUp
	}
	defer func() { next = c.client.pacer.release(ctx, slot, r.Err) }() // Even after a panic.

	budget := c.client.cfg.Budget
	if budget > 0 && c.Spent() >= budget {
		return Reply{Err: fault.New(fault.OverBudget, "The call has spent its budget of %d tokens.", budget)}, giveUp
	}
	r = c.client.attempt(ctx, b, onText)
	r.Dropped = b.dropped
	r.StopSent = b.has("stop")
	if r.Err.Has(fault.WrongURL) || r.Err.Has(fault.Unreachable) || r.Err.Has(fault.NotHTTPS) {
		r.Err.Text += " The URL was " + c.client.cfg.URL() + "."
	}
	if r.Usage != nil && r.Usage.TotalTokens > 0 {
		c.spent.Add(r.Usage.TotalTokens)
	} else if r.Err == nil || r.generatedBytes > 0 {
		c.spent.Add(int64(b.promptSize()+r.generatedBytes) / BytesPerToken)
	}
	return r, next
}
