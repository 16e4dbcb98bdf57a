package main

// JSON-RPC 2.0, one message a line. This file is the server's only writer of
// stdout, and knows nothing of MCP.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

const (
	maxLine     = 32 * mib
	maxRPCBatch = 4096            // Messages in one JSON-RPC batch.
	grace       = 2 * time.Second // For running jobs, once the input has ended.
)

const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602

	notJSON = "The line is not JSON. Send one whole message a line."
)

// A request is a message from the client. One without an id is a notification.
type request struct {
	id        json.RawMessage // As it was sent, to be echoed exactly.
	method    string
	params    tree
	reply     reply
	stop      context.CancelFunc // Interrupts the job.
	cancelled atomic.Bool        // The client wants to hear no more of it.
}

// A reply is one of three: a result, an error, or a job that will make the
// result while the loop reads on.
type reply struct {
	result any
	err    *rpcError
	job    func(context.Context) any
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func refuse(code int, format string, args ...any) reply {
	return reply{err: &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// outgoing is a response or a notification, as it goes on the wire.
type outgoing struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

// A conn is the connection to one client.
type conn struct {
	handle    func(*request) reply // Called for each message in turn, so it must not block.
	unknownID json.RawMessage      // Stands in for an id that cannot be read; nil leaves it out.
	shutDown  context.CancelFunc
	jobs      sync.WaitGroup

	mu       sync.Mutex
	inFlight map[string]*request // By idKey.

	writing sync.Mutex
	out     io.Writer
}

// serve answers messages until in ends or ctx is done, and then until every
// running job has replied.
func (c *conn) serve(ctx context.Context, in io.Reader) {
	ctx, c.shutDown = context.WithCancel(ctx)
	defer c.shutDown()
	jobCtx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	c.inFlight = map[string]*request{}

	finished := make(chan struct{})
	go func() {
		defer close(finished)
		c.read(jobCtx, detach(ctx, in))
		defer time.AfterFunc(grace, interrupt).Stop()
		c.jobs.Wait()
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		select {
		case <-finished:
		case <-time.After(grace): // The client is not reading its replies.
		}
	}
}

// detach returns a reader of in that fails once ctx is done. Nothing else
// wakes a Read that is blocked on stdin, not even closing it.
func detach(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}

func (c *conn) read(ctx context.Context, in io.Reader) {
	lines := lineReader{in: bufio.NewReaderSize(in, 128<<10), limit: maxLine}
	for {
		switch line, err := lines.next(); {
		case err == errLineTooLong:
			c.reject(refuse(codeInvalidRequest, "A message may be at most %d MiB. Send less at once.", maxLine/mib))
		case err != nil:
			return
		case !utf8.Valid(line):
			c.reject(refuse(codeParseError, "The line is not UTF-8. Send JSON as UTF-8."))
		default:
			c.receive(ctx, bytes.Clone(bytes.TrimSpace(line))) // A job outlives the reader's buffer.
		}
	}
}

// receive takes one line: nothing, a message, or a batch of messages.
func (c *conn) receive(ctx context.Context, line []byte) {
	if len(line) == 0 {
		return
	}
	messages, isBatch := []json.RawMessage{line}, line[0] == '['
	if isBatch {
		var ok bool
		if messages, ok = decode[[]json.RawMessage](line); !ok {
			c.reject(refuse(codeParseError, notJSON))
			return
		}
		if len(messages) == 0 || len(messages) > maxRPCBatch {
			c.reject(refuse(codeInvalidRequest, "A batch must hold from 1 to %d messages.", maxRPCBatch))
			return
		}
	}
	var requests []*request
	var unfinished atomic.Int32 // This function and its jobs. The last to finish responds.
	finish := func() {
		if unfinished.Add(-1) == 0 {
			c.respond(requests, isBatch)
		}
	}
	unfinished.Add(1)
	defer finish()
	for _, message := range messages {
		if r := c.dispatch(message); r != nil {
			requests = append(requests, r)
			if r.reply.job != nil {
				unfinished.Add(1)
				c.start(ctx, r, finish)
			}
		}
	}
}

// dispatch checks a message and hands it to the handler. It returns nil if no
// response is due.
func (c *conn) dispatch(message json.RawMessage) *request {
	r := &request{id: c.unknownID}
	envelope, ok := openTree(message, 3) // The message, its params, and what is in them.
	if !ok {
		r.reply = refuse(codeParseError, notJSON)
		return r
	}
	members := envelope.members
	id, params := members["id"], members["params"]
	key := idKey(id)
	if key != "" {
		r.id = id
	}
	version, _ := decode[string](members["jsonrpc"])
	method, hasMethod := decode[string](members["method"])
	r.method, r.params = method, envelope.children["params"]

	switch {
	case members["method"] == nil && (members["result"] != nil || members["error"] != nil):
		return nil // A response, though this server asks nothing.
	case version != "2.0" || !hasMethod:
		r.reply = refuse(codeInvalidRequest, `A request must be an object with "jsonrpc":"2.0" and a string as its "method".`)
	case id == nil:
		c.handle(&request{method: r.method, params: r.params})
		return nil
	case key == "":
		r.reply = refuse(codeInvalidRequest, "An id must be a string or an integer.")
	case c.lookUp(key) != nil:
		r.reply = refuse(codeInvalidRequest, "A request with this id is still running. Give each request its own id.")
	case r.params.members == nil && !absent(params):
		r.reply = refuse(codeInvalidParams, `"params" must be an object.`)
	default:
		r.reply = c.handle(r)
	}
	return r
}

// idKey returns one spelling for equal ids, or "" for anything that is not a
// string or an integer.
func idKey(id json.RawMessage) string {
	if text, ok := decode[string](id); ok {
		return `"` + text
	}
	if len(bytes.Trim(id, "-0123456789")) > 0 {
		return ""
	}
	return string(id)
}

// start runs a request's job, and holds its id until it is answered or cancelled.
func (c *conn) start(ctx context.Context, r *request, finish func()) {
	ctx, r.stop = context.WithCancel(ctx)
	c.mu.Lock()
	c.inFlight[idKey(r.id)] = r
	c.mu.Unlock()
	c.jobs.Go(func() {
		growStack()
		r.reply.result = r.reply.job(ctx)
		r.stop()
		finish()
	})
}

// growStack gives a new goroutine its full stack while there is nothing on it
// to move. Doubling it step by step took an eighth of a short call's CPU time.
//
//go:noinline
func growStack() {
	var room [20 << 10]byte
	runtime.KeepAlive(&room)
}

func (c *conn) lookUp(key string) *request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inFlight[key]
}

func (c *conn) release(r *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key := idKey(r.id); c.inFlight[key] == r {
		delete(c.inFlight, key)
	}
}

// cancel interrupts the request with this id, if it is still running, and
// silences it.
func (c *conn) cancel(id json.RawMessage) {
	if r := c.lookUp(idKey(id)); r != nil {
		r.cancelled.Store(true)
		r.stop()
		c.release(r)
	}
}

// reject answers a line in which no request could be found.
func (c *conn) reject(why reply) {
	c.respond([]*request{{id: c.unknownID, reply: why}}, false)
}

// respond writes the responses to the requests of one line.
func (c *conn) respond(requests []*request, isBatch bool) {
	c.writing.Lock()
	defer c.writing.Unlock()
	var responses []outgoing
	for _, r := range requests {
		c.release(r) // First, as the client may use the id again the moment it reads this.
		if !r.cancelled.Load() {
			responses = append(responses, outgoing{JSONRPC: "2.0", ID: r.id, Result: r.reply.result, Error: r.reply.err})
		}
	}
	switch {
	case responses == nil:
	case isBatch:
		c.write(responses)
	default:
		c.write(responses[0])
	}
}

// notify sends a notification about r, unless r has been cancelled.
func (c *conn) notify(r *request, method string, params any) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if !r.cancelled.Load() {
		c.write(outgoing{JSONRPC: "2.0", Method: method, Params: params})
	}
}

// write sends one line. Its caller holds c.writing.
func (c *conn) write(message any) {
	if _, err := c.out.Write(append(encode(message), '\n')); err != nil {
		c.shutDown() // The client is gone, and nobody is left to pay for.
	}
}
