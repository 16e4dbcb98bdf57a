package main

// The two ends that every test needs: an MCP client, and a scripted provider.
// The program between them is the real one, entered through run.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const testKey = "sk-test-0123456789abcdef"

type (
	args map[string]any    // A JSON object that a test writes.
	env  map[string]string // Laid over working settings; "" unsets one.
)

// bubble runs a subtest on a fake clock, where waiting takes no time.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// An exchange is one request to the provider, and the ways to answer it.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	n       int // Its place among the requests, from 0.
	at      time.Time
	fields  object
	body    struct {
		Messages []message
		Stop     []string
		Seed     int
	}
}

type script func(*exchange)

func (x *exchange) prompt() string { return x.body.Messages[len(x.body.Messages)-1].Content }

func (x *exchange) raw(text string) {
	if x.Header().Get("Content-Type") == "" {
		x.Header().Set("Content-Type", "text/event-stream")
	}
	io.WriteString(x, text)
	x.ResponseWriter.(http.Flusher).Flush()
}

func event(delta args, finish string) string {
	return fmt.Sprintf("data: {\"model\":\"served\",\"choices\":[{\"delta\":%s,\"finish_reason\":%q}]}\n\n", encode(delta), finish)
}

const usageEvent = `data: {"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5}}` + "\n\n"

func (x *exchange) say(text string) { x.raw(event(args{"content": text}, "")) }
func (x *exchange) end(why string)  { x.raw(event(args{}, why) + usageEvent + "data: [DONE]\n\n") }
func (x *exchange) hang()           { <-x.request.Context().Done() }
func (x *exchange) reset()          { panic(http.ErrAbortHandler) }

// answer replies as a provider does, up to the first stop sequence.
func (x *exchange) answer(text string) {
	for _, stop := range x.body.Stop {
		text, _, _ = strings.Cut(text, stop)
	}
	x.say(text)
	x.end("stop")
}

func (x *exchange) status(code int, body string, header ...string) {
	x.Header().Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		x.Header().Set(pair[0], pair[1])
	}
	x.WriteHeader(code)
	x.raw(body)
}

func says(text string) script   { return func(x *exchange) { x.answer(text) } }
func cut(text string) script    { return func(x *exchange) { x.say(text); x.end("length") } }
func streams(raw string) script { return func(x *exchange) { x.raw(raw) } }
func stalls(x *exchange)        { x.say("so far"); x.hang() }

func refuses(code int, words string, header ...string) script {
	return func(x *exchange) { x.status(code, string(encode(args{"error": args{"message": words}})), header...) }
}

// inTurn gives the nth request the nth script, and any later one the last.
func inTurn(scripts ...script) script {
	return func(x *exchange) { scripts[min(x.n, len(scripts)-1)](x) }
}

// A fakeProvider is both an http.Handler, for real sockets, and a
// RoundTripper, for the fake clock.
type fakeProvider struct {
	script script
	forget bool // Keeps no record, for tests that measure memory.

	mu   sync.Mutex
	seen []*exchange
	open int
}

func (p *fakeProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w, request: r, at: time.Now()}
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &x.fields) != nil || json.Unmarshal(body, &x.body) != nil {
		return // The server hung up while it was sending.
	}
	p.mu.Lock()
	if x.n, p.open = len(p.seen), p.open+1; !p.forget {
		p.seen = append(p.seen, x)
	}
	p.mu.Unlock()
	defer func() { p.mu.Lock(); p.open--; p.mu.Unlock() }()
	p.script(x)
}

func (p *fakeProvider) requests() []*exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

func (p *fakeProvider) stillOpen() int {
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

func (p *fakeProvider) RoundTrip(r *http.Request) (*http.Response, error) {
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

// A setup is how the program is started. Its zero value works.
type setup struct {
	script          script
	env             env
	args            []string
	workDir, exeDir string
	stderr          io.Writer
	transport       **http.Transport // If set, receives the real transport.
	sockets         bool             // Use the real transport; env must then name a server on loopback.
}

func (s setup) process(t testing.TB) (process, *fakeProvider) {
	settings := env{keySetting: testKey, modelSetting: "asked", baseURLSetting: "http://127.0.0.1:1/v1"}
	maps.Copy(settings, s.env)
	provider := &fakeProvider{script: s.script}
	if s.script == nil {
		provider.script = says("ok")
	}
	nowhere := filepath.Join("testdata", "no such folder")
	return process{
		args: s.args, getenv: func(name string) string { return settings[name] }, stderr: s.stderr,
		workDir: cmp.Or(s.workDir, nowhere), exeDir: cmp.Or(s.exeDir, nowhere),
		transport: func(connections int) http.RoundTripper {
			if !s.sockets {
				return provider
			}
			transport := newTransport(connections).(*http.Transport)
			t.Cleanup(transport.CloseIdleConnections)
			if s.transport != nil {
				*s.transport = transport
			}
			return transport
		},
	}, provider
}

// command runs the program to its end.
func (s setup) command(t testing.TB, stdin string, words ...string) (status int, stdout, stderr string, provider *fakeProvider) {
	p, provider := s.process(t)
	var out, errs lockedBuffer
	p.args, p.stdin, p.stdout, p.stderr = words, strings.NewReader(stdin), &out, &errs
	status = run(t.Context(), p)
	return status, out.String(), errs.String(), provider
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A client is a running server, seen from the other end of its pipes.
type client struct {
	*fakeProvider
	t        testing.TB
	stdin    io.WriteCloser
	lines    chan string
	log      *lockedBuffer
	signal   context.CancelFunc
	exited   chan int
	lastID   int
	progress []progressParams
}

func start(t testing.TB, s script) *client { return setup{script: s}.start(t) }

func (s setup) start(t testing.TB) *client {
	p, provider := s.process(t)
	ctx, signal := context.WithCancel(context.Background())
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	c := &client{fakeProvider: provider, t: t, stdin: toServer, lines: make(chan string, 4096), log: &lockedBuffer{}, signal: signal, exited: make(chan int, 1)}
	p.stdin, p.stdout, p.stderr = stdin, stdout, cmp.Or(s.stderr, io.Writer(c.log))
	go func() {
		c.exited <- run(ctx, p)
		close(c.exited)
		stdout.Close()
	}()
	go func() {
		defer close(c.lines)
		for in := bufio.NewReader(fromServer); ; {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			}
			c.lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	t.Cleanup(func() {
		signal()
		toServer.Close()
		for range c.lines {
		}
	})
	return c
}

func (c *client) write(line string) { io.WriteString(c.stdin, line+"\n") }

func (c *client) next() string {
	c.t.Helper()
	line, ok := <-c.lines
	if !ok {
		c.t.Fatalf("the server closed stdout; its log: %s", c.log)
	}
	return line
}

// quiet checks, on the fake clock, that the server has no more to say.
func (c *client) quiet() {
	c.t.Helper()
	time.Sleep(time.Minute)
	if len(c.lines) > 0 {
		c.t.Fatalf("unexpected output: %.300s", <-c.lines)
	}
}

func (c *client) send(method string, params args) int {
	c.lastID++
	c.write(string(encode(args{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params})))
	return c.lastID
}

func (c *client) begin(tool string, a args) int {
	return c.send("tools/call", args{"name": tool, "arguments": a, "_meta": args{"progressToken": "p"}})
}

func (c *client) cancel(id int) {
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
}

// An outcome is a result as a caller reads it, declared apart from the
// server's own types so that a renamed field fails a test.
type outcome struct {
	ID, Type, Action, Error, Message, Model, Content string

	Success       bool
	Errors, Notes []string
	Status        int     `json:"status_code"`
	RetryAfter    float64 `json:"retry_after"`
	Finish        string  `json:"finish_reason"`
	Rounds        int
	Results       []outcome
	Usage         *struct {
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	}
	Vote struct {
		Answer  string
		Decided bool
		Samples int
		Tally   []struct {
			Answer string
			Count  int
		}
	}

	call int    // The id of the request.
	text string // The whole of it, as sent.
}

// outcome reads up to the next tool result.
func (c *client) outcome() (o outcome) {
	c.t.Helper()
	for {
		var m struct {
			ID     int
			Params *progressParams
			Result struct {
				Content []textBlock
				IsError bool
			}
		}
		line := c.next()
		if json.Unmarshal([]byte(line), &m); m.Params != nil {
			c.progress = append(c.progress, *m.Params)
			continue
		}
		if len(m.Result.Content) != 1 || json.Unmarshal([]byte(m.Result.Content[0].Text), &o) != nil || o.Success == m.Result.IsError {
			c.t.Fatalf("not a tool result: %.300s", line)
		}
		o.call, o.text = m.ID, m.Result.Content[0].Text
		return o
	}
}

// call makes a call of the tool that a is meant for; input_text may be left out.
func (c *client) call(a args) outcome {
	c.t.Helper()
	if _, isPlan := a["tasks"]; isPlan {
		c.begin("chat_agent_batch", a)
	} else {
		whole := args{"input_text": "task"}
		maps.Copy(whole, a)
		c.begin("chat_agent", whole)
	}
	return c.outcome()
}

func (c *client) ok(a args) outcome {
	c.t.Helper()
	o := c.call(a)
	if !o.Success {
		c.t.Fatalf("the call failed: %.600s", o.text)
	}
	return o
}

// fails wants a failure such as "api/retry", whose error has all the words.
func (c *client) fails(a args, kind string, words ...string) outcome {
	c.t.Helper()
	o := c.call(a)
	if o.Type+"/"+o.Action != kind || o.Message != o.Error {
		c.t.Fatalf("want %s, got %.600s", kind, o.text)
	}
	mentions(c.t, o.Error, words...)
	return o
}

// sent checks fields of the latest request; nil means that one is absent.
func (c *client) sent(want args) {
	c.t.Helper()
	got := c.last().fields
	for name, value := range want {
		if value == nil && got[name] != nil || value != nil && !bytes.Equal(got[name], encode(value)) {
			c.t.Errorf("%s was sent as %.300s, want %.300s", name, got[name], encode(value))
		}
	}
}

func (p *fakeProvider) last() *exchange {
	seen := p.requests()
	return seen[len(seen)-1]
}

func (c *client) stages() (messages []string) {
	for _, p := range c.progress {
		messages = append(messages, p.Message)
	}
	return messages
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.500s, want %.500s", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func mentions[T string | []string](t testing.TB, text T, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(text), word) {
			t.Errorf("%q is missing from %.600q", word, text)
		}
	}
}

func lacks(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q should not be in %.600q", word, text)
		}
	}
}

// folder makes a temporary folder from pairs of a name and a content.
func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
