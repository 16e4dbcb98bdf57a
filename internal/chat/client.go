// Package chat gets one completion from an OpenAI-compatible API: it words the
// request for the provider, waits its turn, reads the stream, and tries again
// when that could help. It is the server's only user of the network, and all of
// that is in client.go.
package chat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const maxErrorBody = 64 << 10

// A Transport carries requests. Tests supply their own.
type Transport = http.RoundTripper

// Config says which provider to use, and how.
type Config struct {
	Endpoint    *url.URL
	Key, Model  string
	Provider    string      // One of Providers.
	Extra       wire.Object // Laid over every request body.
	Concurrency int
	Budget      int           // The most tokens that one Caller may spend, or 0.
	Idle        time.Duration // How long the provider may be silent.
	SlowStart   bool          // It may take any time over its first byte.
	UserAgent   string
	Transport   Transport
	Log         *slog.Logger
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

// New returns a client. It connects to nothing until a completion is asked for.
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
	t.MaxIdleConns = connections
	t.MaxIdleConnsPerHost = connections
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second} // Finds a connection that died while a laptop slept.
	return t
}

// attempt makes one HTTP request.
func (c *Client) attempt(ctx context.Context, body body, onText func(string)) Reply {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	payload := bytes.NewReader(body.encode())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.cfg.Endpoint.String(), payload)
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

	s := &stream{
		status:   resp.StatusCode,
		header:   resp.Header.Get,
		provider: c.cfg.Provider,
		onText:   onText,
		onFinish: func() { watch.endWithin(lingerTime) },
	}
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

// networkFault explains an error from sending a request or reading its answer.
func networkFault(ctx context.Context, err error) *fault.Fault {
	if ctx.Err() != nil {
		return fault.Ended(ctx)
	}
	if wrapper, ok := err.(*url.Error); ok {
		err = wrapper.Err // The URL's query may hold a secret.
	}
	var certificate *tls.CertificateVerificationError
	var op *net.OpError
	switch {
	case errors.As(err, &certificate):
		return fault.New(fault.Untrusted, "The provider's certificate is not trusted (%v).", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.New(fault.NotHTTPS, "The provider does not speak HTTPS.")
	case errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect"):
		return fault.New(fault.Unreachable, "The provider cannot be reached (%v).", err)
	}
	return fault.New(fault.ConnectionLost, "The connection to the provider was lost before the answer ended (%v).", err)
}

// RetryAfter returns the seconds that a response's headers ask us to wait, or 0.
func RetryAfter(header func(name string) string) float64 {
	value := header("Retry-After")
	seconds, _ := strconv.ParseFloat(value, 64)
	if date, err := http.ParseTime(value); err == nil {
		seconds = math.Ceil(time.Until(date).Seconds())
	}
	if ms, err := strconv.ParseFloat(header("Retry-After-Ms"), 64); err == nil { // OpenAI's is finer.
		seconds = ms / 1000
	}
	if seconds > 0 && !math.IsInf(seconds, 0) {
		return seconds
	}
	return 0
}
