package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"thinking-agent-mcp/internal/wire"
)

// An Exchange is one request to the provider, and the ways to answer it.
type Exchange struct {
	http.ResponseWriter
	Request *http.Request
	N       int // Its place among the requests, from 0.
	At      time.Time
	Fields  wire.Object
	Body    struct {
		Messages []Message
		Stop     []string
		Seed     int
		Logprobs bool
	}
}

type Script func(*Exchange)

func (x *Exchange) Prompt() string { return x.Body.Messages[len(x.Body.Messages)-1].Content }

func (x *Exchange) Raw(text string) {
	if x.Header().Get("Content-Type") == "" {
		x.Header().Set("Content-Type", "text/event-stream")
	}
	io.WriteString(x, text)
	x.ResponseWriter.(http.Flusher).Flush()
}

func Event(delta Args, finish string) string {
	return fmt.Sprintf("data: {\"model\":\"served\",\"choices\":[{\"delta\":%s,\"finish_reason\":%q}]}\n\n", wire.Encode(delta), finish)
}

const UsageEvent = `data: {"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5}}` + "\n\n"

func (x *Exchange) Say(text string) { x.Raw(Event(Args{"content": text}, "")) }
func (x *Exchange) End(why string)  { x.Raw(Event(Args{}, why) + UsageEvent + "data: [DONE]\n\n") }
func (x *Exchange) Hang()           { <-x.Request.Context().Done() }
func (x *Exchange) Reset()          { panic(http.ErrAbortHandler) }

// Answer replies as a provider does, up to the first stop sequence.
func (x *Exchange) Answer(text string) {
	for _, stop := range x.Body.Stop {
		text, _, _ = strings.Cut(text, stop)
	}
	x.Say(text)
	x.End("stop")
}

func (x *Exchange) Status(code int, body string, header ...string) {
	x.Header().Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		x.Header().Set(pair[0], pair[1])
	}
	x.WriteHeader(code)
	x.Raw(body)
}

func Says(text string) Script   { return func(x *Exchange) { x.Answer(text) } }
func Cut(text string) Script    { return func(x *Exchange) { x.Say(text); x.End("length") } }
func Streams(raw string) Script { return func(x *Exchange) { x.Raw(raw) } }
func Stalls(x *Exchange)        { x.Say("so far"); x.Hang() }

func Refuses(code int, words string, header ...string) Script {
	return func(x *Exchange) {
		x.Status(code, string(wire.Encode(Args{"error": Args{"message": words}})), header...)
	}
}

// InTurn gives the nth request the nth script, and any later one the last.
func InTurn(scripts ...Script) Script {
	return func(x *Exchange) { scripts[min(x.N, len(scripts)-1)](x) }
}

// A Provider is both an http.Handler, for real sockets, and a
// RoundTripper, for the fake clock.
type Provider struct {
	Script Script
	Forget bool // Keeps no record, for tests that measure memory.

	mu   sync.Mutex
	seen []*Exchange
	open int
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &Exchange{ResponseWriter: w, Request: r, At: time.Now()}
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &x.Fields) != nil || json.Unmarshal(body, &x.Body) != nil {
		return // The server hung up while it was sending.
	}
	p.mu.Lock()
	if x.N, p.open = len(p.seen), p.open+1; !p.Forget {
		p.seen = append(p.seen, x)
	}
	p.mu.Unlock()
	defer func() { p.mu.Lock(); p.open--; p.mu.Unlock() }()
	p.Script(x)
}

func (p *Provider) Requests() []*Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

func (p *Provider) StillOpen() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open
}

type pipedResponse struct {
	*io.PipeWriter
	response *http.Response
	begun    chan struct{}
	once     sync.Once
}

func (w *pipedResponse) Header() http.Header { return w.response.Header }
func (w *pipedResponse) Flush()              {}

func (w *pipedResponse) WriteHeader(code int) {
	w.once.Do(func() { w.response.StatusCode = code; close(w.begun) })
}

func (w *pipedResponse) Write(b []byte) (int, error) {
	w.WriteHeader(200)
	return w.PipeWriter.Write(b)
}

func (p *Provider) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	body, pipe := io.Pipe()
	w := &pipedResponse{PipeWriter: pipe, response: &http.Response{Header: http.Header{}, Body: body}, begun: make(chan struct{})}
	context.AfterFunc(r.Context(), func() { pipe.CloseWithError(r.Context().Err()) })
	go func() {
		defer func() {
			if why := recover(); why == http.ErrAbortHandler {
				pipe.CloseWithError(io.ErrUnexpectedEOF)
			} else if why != nil {
				panic(why)
			}
			pipe.CloseWithError(r.Context().Err())
			w.WriteHeader(200)
		}()
		p.ServeHTTP(w, r)
	}()
	select {
	case <-w.begun:
		return w.response, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

// BySeed gives the nth sample of a call with seed 0 the nth script, and any later one the last.
func BySeed(scripts ...Script) Script {
	return func(x *Exchange) { scripts[min(x.Body.Seed, len(scripts)-1)](x) }
}

type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Counted answers with a finish reason, and with these counts of tokens.
func Counted(text, finish string, prompt, completion int) Script {
	return func(x *Exchange) {
		x.Raw(Event(Args{"content": text}, finish) + fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", prompt, completion))
	}
}

func (p *Provider) Last() *Exchange {
	seen := p.Requests()
	return seen[len(seen)-1]
}
