// Package chat gets one completion from an OpenAI-compatible API: it builds the
// request for the provider, waits for a slot, reads the stream, and tries again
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
	Provider    string            // One of Providers.
	Extra       wire.Object       // Overrides members of every request body.
	Headers     map[string]string // Are added to every request, or replace ours.
	Concurrency int
	Budget      int           // The most tokens that one Caller may spend, or 0.
	IdleTimeout time.Duration // How long the provider may be silent.
	SlowStart   bool          // The idle timeout does not apply before the first byte.
	UserAgent   string
	Transport   Transport
	Log         *slog.Logger
}

// URL returns the endpoint without its user name, password and query, which may be secret.
func (c Config) URL() string { return c.Endpoint.Scheme + "://" + c.Endpoint.Host + c.Endpoint.Path }

// A Client sends all of the process's requests to the provider.
type Client struct {
	cfg               Config
	http              *http.Client
	pacer             *pacer
	dialect           *dialect
	lastRead          atomic.Pointer[time.Time] // When a part of any answer last arrived.
	awaitingFirstByte atomic.Int64              // Open requests that have received nothing yet.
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	payload := bytes.NewReader(body.encode())
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.cfg.Endpoint.String(), payload)
	if err != nil {
		return Reply{Err: networkError(ctx, err)}
	}
	req.Header.Set("Authorization", "Bearer "+c.cfg.Key)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", c.cfg.UserAgent)
	for name, value := range c.cfg.Headers {
		req.Header.Set(name, value)
	}

	reader := c.newIdleReader(cancel)
	defer reader.stop()
	resp, err := c.http.Do(req)
	if err != nil {
		return Reply{Err: networkError(ctx, err)}
	}
	defer resp.Body.Close()
	reader.body = resp.Body

	s := &stream{
		status:   resp.StatusCode,
		header:   resp.Header.Get,
		provider: c.cfg.Provider,
		onText:   onText,
		onFinish: func() { reader.setDeadline(usageTimeout) },
	}
	if resp.StatusCode/100 != 2 {
		reader.setDeadline(min(c.cfg.IdleTimeout, errorBodyTimeout))
		text, _ := io.ReadAll(io.LimitReader(reader, maxErrorBody)) // The status says enough if this breaks off.
		s.fail(text)
		return s.Reply
	}
	s.read(ctx, reader)
	c.dialect.learn(s.software)
	if s.Err == nil {
		s.Model = cmp.Or(s.Model, c.cfg.Model)
		reader.setDeadline(drainTimeout)
		io.Copy(io.Discard, reader)
	}
	c.dialect.detectTruncation(&s.Reply, body)
	return s.Reply
}

// networkError explains an error from sending a request or reading its answer.
func networkError(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil {
		return fault.FromContext(ctx)
	}
	if wrapper, ok := err.(*url.Error); ok {
		err = wrapper.Err // The URL's query may hold a secret.
	}
	var certificate *tls.CertificateVerificationError
	var op *net.OpError
	switch {
	case errors.As(err, &certificate):
		return fault.New(fault.BadCertificate, "The provider's certificate is not trusted (%v).", err)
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
