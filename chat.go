package main

// One completion: the HTTP request, and trying again when that could help.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	maxAttempts   = 3
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = 30 * time.Second // A longer wait is for the caller to decide on.
	maxErrorBody  = 64 << 10
	drainTime     = 100 * time.Millisecond // For the end of a body, which frees its connection for reuse.
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A chatRequest asks for one completion.
type chatRequest struct {
	messages    []message
	temperature float64
	topP        float64
	maxTokens   int64
	stop        []string
	seed        *int64
	format      *responseFormat
	given       map[string]bool // Which of these the caller chose, by their names on the wire.
}

type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Name   string          `json:"name"`
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

// A provider is the OpenAI-compatible API.
type provider struct {
	cfg     *config
	client  *http.Client
	log     *slog.Logger
	gate    *gate
	dialect *dialect
}

func newProvider(cfg *config, transport http.RoundTripper, log *slog.Logger) *provider {
	client := &http.Client{
		Transport: transport,
		// The key and the prompts go where the user said, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &provider{cfg, client, log, newGate(cfg.concurrency), newDialect(cfg)}
}

// newTransport is Go's default, with its proxy and CA settings, but keeps a
// connection for each request that may be open.
func newTransport(connections int) http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = connections, connections
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second} // Finds a connection that died while a laptop slept.
	return t
}

// complete gets one answer, and passes its text to onText as it arrives.
func (p *provider) complete(ctx context.Context, req chatRequest, onText func(string)) result {
	refused := p.dialect.refusedSoFar()
	var spent *usage
	var lastFailure time.Time
	for attempts := 0; ; {
		body := p.dialect.body(req, refused)
		r := p.attempt(ctx, body, onText)
		spent = spent.plus(r.Usage)
		r.Usage, r.Notes, r.stopSent = spent, body.notes, body.has("stop")

		if r.failure.refusedAsSent() {
			if body.blame(r.words, refused) {
				p.log.Debug("sending again without refused fields", "fields", listKeys(refused))
				continue
			}
		} else if r.failure == nil || r.Content != "" {
			p.dialect.remember(refused) // Only now is it certain that they were at fault.
		}
		if r.failure == nil || !r.transient || r.Content != "" {
			return r
		}

		// A 429 among requests that get through means "wait your turn", not "go away".
		if r.cause != rateLimited || attempts == 0 || !p.gate.movingSince(lastFailure) {
			attempts++
		}
		lastFailure = time.Now()
		wait, worthIt := backoff(ctx, attempts, r.RetryAfter)
		if !worthIt {
			return r
		}
		p.log.Debug("trying again", "type", r.Type, "status", r.Status, "wait_ms", wait.Milliseconds())
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			r.failure = interrupted(ctx)
			return r
		}
	}
}

// backoff says how long to wait after so many attempts, and whether to.
func backoff(ctx context.Context, attempts int, askedSeconds float64) (wait time.Duration, worthIt bool) {
	if attempts >= maxAttempts || askedSeconds > maxRetryAfter.Seconds() {
		return 0, false
	}
	wait = firstBackoff << (attempts - 1)
	wait = max(wait*4/5+rand.N(wait*2/5), time.Duration(askedSeconds*float64(time.Second)))
	deadline, limited := ctx.Deadline()
	return wait, !limited || wait < time.Until(deadline)
}

// attempt makes one HTTP request. It is the server's only use of the network.
func (p *provider) attempt(ctx context.Context, body requestBody, onText func(string)) (r result) {
	leave, admitted := p.gate.enter(ctx)
	if !admitted {
		return result{failure: interrupted(ctx)}
	}
	defer func() { leave(r.failure == nil) }()

	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.cfg.endpoint.String(), bytes.NewReader(encode(body.fields)))
	if err != nil {
		return result{failure: networkFailure(ctx, err)}
	}
	req.Header.Set("Authorization", "Bearer "+p.cfg.key)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", programName+"/"+version)

	idle := time.AfterFunc(p.cfg.idleTimeout, func() {
		hangUp(fail(unreachable, "The provider said nothing for %v. Call again, or raise %s.", p.cfg.idleTimeout, idleTimeoutSetting))
	})
	defer idle.Stop()
	resp, err := p.client.Do(req)
	if err != nil {
		return result{failure: networkFailure(ctx, err)}
	}
	defer resp.Body.Close()
	in := idleReader{resp.Body, idle, p.cfg.idleTimeout}

	if resp.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(in, maxErrorBody)) // The status says enough if this breaks off.
		return result{failure: providerFailure(resp, text, p.cfg.key)}
	}
	r = readAnswer(ctx, resp, in, p.cfg.key, onText)
	if r.failure == nil {
		r.Model = cmp.Or(r.Model, p.cfg.model)
		idle.Reset(drainTime)
		io.Copy(io.Discard, resp.Body)
	}
	return r
}

// An idleReader runs a timer whenever it is waiting for the provider.
type idleReader struct {
	io.Reader
	timer *time.Timer
	limit time.Duration
}

func (r idleReader) Read(b []byte) (int, error) {
	r.timer.Reset(r.limit)
	defer r.timer.Stop()
	return r.Reader.Read(b)
}
