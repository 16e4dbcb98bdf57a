// Package chat gets one completion from an OpenAI-compatible API: it words the
// request for the provider, waits its turn, reads the stream, and tries again
// when that could help. It is the server's only user of the network.
package chat

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const (
	maxAttempts  = 3
	firstBackoff = 500 * time.Millisecond
	maxErrorBody = 64 << 10
)

// A Transport carries requests. Tests supply their own.
type Transport = http.RoundTripper

type Config struct {
	Endpoint    *url.URL
	Key, Model  string
	Provider    string      // One of Providers.
	Extra       wire.Object // Laid over every request body.
	Concurrency int
	Idle        time.Duration // How long the provider may be silent.
	SlowStart   bool          // It may take any time over its first byte.
	UserAgent   string
	Transport   Transport
	Log         *slog.Logger
}

// A Message's content is its parts, joined. Many messages can then share one copy of a file.
type Message struct {
	Role  string
	Parts []string
}

type Request struct {
	Messages    []Message
	Prefix      string // The start of the answer, for the model to write on from. See CanWriteOn.
	Temperature float64
	TopP        float64
	MaxTokens   int
	Stop        []string
	Seed        *int64
	Schema      string          // A JSON Schema, for response_format.
	Given       map[string]bool // The fields that the caller chose, which are never dropped.
}

// A Reply has whatever text arrived, and what it cost, even beside a Fault.
type Reply struct {
	Text   string
	Finish string
	Model  string
	Usage  *Usage // Of all attempts; nil if the provider reported none.
	Fault  *fault.Fault

	PromptTokens int64    // Of the last attempt, or 0.
	Overfull     bool     // The provider seems to have dropped a part of the prompt.
	Thought      bool     // The model thought, though it was told not to.
	Declined     string   // The model's reason for giving no answer.
	StopSent     bool     // The request had stop sequences.
	Dropped      []string // Refused fields that would have shaped the answer.

	complaint string // The provider's own words on a Fault, in full.
}

// Refused reports whether the provider objected to what the request said.
func (r Reply) Refused() bool {
	return r.Text == "" && (r.Fault.Has(fault.Refused) || r.Fault.Has(fault.ContextFull)) && r.Fault.Status != http.StatusRequestEntityTooLarge
}

type Usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
}

// Plus adds two usages, either of which may be nil.
func (u *Usage) Plus(v *Usage) *Usage {
	if u == nil || v == nil {
		return cmp.Or(u, v)
	}
	return &Usage{u.PromptTokens + v.PromptTokens, u.CompletionTokens + v.CompletionTokens, u.TotalTokens + v.TotalTokens}
}

// A Client is the process's one way to the provider.
type Client struct {
	cfg     Config
	http    *http.Client
	pacer   *pacer
	dialect *dialect
	heard   atomic.Pointer[time.Time] // When a part of any answer last arrived.
	unbegun atomic.Int64              // Open requests of whose answer nothing has.
}

func New(cfg Config) *Client {
	client := &http.Client{
		Transport: cfg.Transport,
		// The key and the prompts go where the user said, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{cfg: cfg, http: client, pacer: newPacer(cfg.Concurrency), dialect: newDialect(cfg)}
}

// NewTransport is Go's default, with its proxy and CA settings, but keeps a
// connection for each request that may be open.
func NewTransport(connections int) Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = connections, connections
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second} // Finds a connection that died while a laptop slept.
	return t
}

// A Caller makes the requests of one tool call. Callers take turns at the provider.
type Caller struct {
	client *Client
	queue  *queue
}

func (c *Client) NewCaller() Caller { return Caller{c, c.pacer.newQueue()} }

// Width is how many requests may be open at once.
func (c Caller) Width() int { return c.client.cfg.Concurrency }

// CanWriteOn reports whether the provider is known to take a Request's Prefix.
func (c Caller) CanWriteOn() bool { return c.client.dialect.writingOn() != cannot }

// Complete gets one answer, and passes its text to onText as it arrives.
// A request is tried again only before text has arrived, so none is paid for twice.
func (c Caller) Complete(ctx context.Context, req Request, onText func(string)) Reply {
	client := c.client
	var spent *Usage
	refused := refusals{}
	for attempts := 0; ; {
		body := client.dialect.body(req, refused)
		r, next := c.inTurn(ctx, body, onText)
		spent = spent.Plus(r.Usage)
		r.Usage = spent

		switch {
		case r.Fault == nil || r.Text != "":
			client.dialect.remember(refused) // Only now is it certain that they were at fault.
			return r
		case r.Refused() && body.blame(r.complaint, refused):
			client.cfg.Log.Debug("sending again without a refused field")
			continue
		case !r.Fault.Cause.Passing() || next == giveUp:
			return r
		case next == queueAgain:
			continue
		}
		attempts++
		wait := firstBackoff << (attempts - 1)
		wait = max(wait*4/5+rand.N(wait*2/5), retryAfter(r.Fault))
		if attempts == maxAttempts || wait > maxRetryAfter || pastDeadline(ctx, wait) {
			return r
		}
		client.cfg.Log.Debug("trying again", "status", r.Fault.Status, "wait_ms", wait.Milliseconds())
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			r.Fault = fault.Ended(ctx)
			return r
		}
	}
}

func pastDeadline(ctx context.Context, wait time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return limited && wait >= time.Until(deadline)
}

// inTurn makes one attempt, when the pacer lets it.
func (c Caller) inTurn(ctx context.Context, body body, onText func(string)) (r Reply, next advice) {
	t, f := c.client.pacer.enter(ctx, c.queue)
	if f != nil {
		return Reply{Fault: f}, giveUp
	}
	defer func() { next = c.client.pacer.leave(ctx, t, r.Fault) }()
	r = c.client.attempt(ctx, body, onText)
	r.Dropped, r.StopSent = body.dropped, body.has("stop")
	return r, next
}

// attempt makes one HTTP request.
func (c *Client) attempt(ctx context.Context, body body, onText func(string)) Reply {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.cfg.Endpoint.String(), bytes.NewReader(body.encode()))
	if err != nil {
		return Reply{Fault: networkFault(ctx, err)}
	}
	req.Header.Set("Authorization", "Bearer "+c.cfg.Key)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", c.cfg.UserAgent)

	watch := c.newWatch(hangUp)
	defer watch.stop()
	resp, err := c.http.Do(req)
	if err != nil {
		return Reply{Fault: networkFault(ctx, err)}
	}
	defer resp.Body.Close()
	watch.body = resp.Body

	s := &stream{resp: resp, provider: c.cfg.Provider, onText: onText, onFinish: func() { watch.endWithin(lingerTime) }}
	if resp.StatusCode/100 != 2 {
		watch.endWithin(min(c.cfg.Idle, errorTime))
		text, _ := io.ReadAll(io.LimitReader(watch, maxErrorBody)) // The status says enough if this breaks off.
		s.fail(text)
		return s.Reply
	}
	s.read(ctx, watch)
	c.dialect.learn(s.software)
	if s.Fault == nil {
		s.Model = cmp.Or(s.Model, c.cfg.Model)
		watch.endWithin(drainTime)
		io.Copy(io.Discard, watch)
	}
	c.dialect.audit(&s.Reply, body)
	return s.Reply
}
