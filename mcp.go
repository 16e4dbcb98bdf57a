package main

// The Model Context Protocol, from the bottom up: JSON-RPC 2.0, one message a
// line, and then MCP's methods on it. This file is handed a list of tools, and
// knows nothing of what they do.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/wire"
)

// ── JSON-RPC ──

const (
	maxLine     = 32 << 20
	maxRPCBatch = 4096            // Messages in one JSON-RPC batch.
	maxUnread   = 4096            // Lines that may wait for the client to read them.
	grace       = 2 * time.Second // For running requests, once the input has ended.
)

const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
)

// errCancelled ends the context of a request that the client has cancelled.
var errCancelled = errors.New("cancelled by the client")

// A request is a message from the client. One without an id is a notification.
type request struct {
	id        json.RawMessage // As it was sent, to be echoed exactly.
	method    string
	reply     reply
	stop      context.CancelCauseFunc
	cancelled atomic.Bool // The client wants to hear no more of it.
}

// A reply is one of three: a result, an error, or slow work that will make the
// reply while the loop reads on.
type reply struct {
	result any
	err    *rpcError
	slow   func(context.Context) reply
	sent   func() // If set, called once the reply has been written or dropped.
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func refuse(code int, format string, args ...any) reply {
	return reply{err: &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// A message is a response or a notification, as it goes on the wire.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

// A conn is the connection to one client. One goroutine reads and another
// writes, so a client that has stopped reading can still cancel and leave.
type conn struct {
	handle    func(r *request, params wire.Object) reply // Called for each message in turn, so it must not block.
	unknownID json.RawMessage                            // Stands in for an id that cannot be read; nil leaves it out.
	shutDown  context.CancelFunc

	receiving sync.Mutex // Held while a line is taken in.
	running   sync.WaitGroup
	inFlight  sync.Map // From idKey to *request.

	out       io.Writer
	outbox    chan func()               // Each writes one line.
	waitingAt atomic.Pointer[time.Time] // Since when a write has been waiting for the client, if one is.
}

// serve answers messages until in ends or ctx is done, and then until every
// running request has had its reply.
func (c *conn) serve(ctx context.Context, in io.Reader) {
	ctx, c.shutDown = context.WithCancel(ctx)
	defer c.shutDown()
	c.outbox = make(chan func(), maxUnread)
	allRead, allWritten := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(allRead)
		c.read(ctx, in)
	}()
	go func() {
		defer close(allWritten)
		for write := range c.outbox {
			write()
		}
	}()

	// Serve until it is time to stop.
	select {
	case <-allRead:
		defer time.AfterFunc(grace, c.shutDown).Stop()
	case <-ctx.Done(): // Nothing can wake a Read of stdin, so the reader is left behind.
	}

	// Take in no more, and close the outbox behind the last reply.
	go func() {
		c.receiving.Lock()
		defer c.receiving.Unlock()
		c.running.Wait()
		c.shutDown()
		close(c.outbox)
	}()

	// Leave once that is written, or the client has stopped reading.
	for {
		select {
		case <-allWritten:
			return
		case <-time.After(grace):
			if c.unreadFor(grace) {
				return
			}
		}
	}
}

// read takes in one line after another. A bad line gets an error, and only a broken stream ends the loop.
func (c *conn) read(ctx context.Context, in io.Reader) {
	lines := wire.Lines{In: bufio.NewReaderSize(in, 64<<10), Limit: maxLine}
	for {
		line, err := lines.Next()
		c.receiving.Lock()
		ended := ctx.Err() != nil || err != nil && err != wire.ErrTooLong
		switch line = bytes.TrimSpace(line); {
		case ended:
		case err != nil:
			c.reject(codeInvalidRequest, "A message may be at most %d MiB. Send less at once.", maxLine>>20)
		case len(line) == 0:
		case !utf8.Valid(line):
			c.reject(codeParseError, "The line is not UTF-8. Send JSON as UTF-8.")
		case !json.Valid(line):
			c.reject(codeParseError, "The line is not JSON. Send one whole message a line.")
		default:
			c.receive(ctx, bytes.Clone(line)) // A request outlives the reader's buffer.
		}
		c.receiving.Unlock()
		if ended {
			return
		}
	}
}

// receive takes one line: a message, or a batch of them, which gets one array back.
func (c *conn) receive(ctx context.Context, line []byte) {
	messages, isBatch := []json.RawMessage{line}, line[0] == '['
	if isBatch {
		if messages, _ = wire.Decode[[]json.RawMessage](line); len(messages) == 0 || len(messages) > maxRPCBatch {
			c.reject(codeInvalidRequest, "A batch must hold from 1 to %d messages.", maxRPCBatch)
			return
		}
	}
	var requests []*request
	var slow sync.WaitGroup
	anySlow := false
	for _, m := range messages {
		r := c.dispatch(wire.Members(m))
		if r == nil {
			continue
		}
		requests = append(requests, r)
		if r.reply.slow != nil {
			anySlow = true
			c.start(ctx, r, &slow)
		}
	}
	if anySlow {
		c.running.Go(func() {
			slow.Wait()
			c.respond(requests, isBatch)
		})
	} else if requests != nil {
		c.respond(requests, isBatch)
	}
}

// dispatch checks a message and hands it to the handler. It returns nil if no response is due.
func (c *conn) dispatch(members wire.Object) *request {
	id, params := members["id"], wire.Members(members["params"])
	version, _ := wire.String(members["jsonrpc"])
	method, hasMethod := wire.String(members["method"])
	r, key := &request{id: c.unknownID, method: method}, idKey(id)
	if key != "" {
		r.id = id
	}
	switch _, taken := c.inFlight.Load(key); {
	case members["method"] == nil && (members["result"] != nil || members["error"] != nil):
		return nil // A response, though this server asks nothing.
	case version != "2.0" || !hasMethod:
		r.reply = refuse(codeInvalidRequest, `A request must be an object with "jsonrpc":"2.0" and a string as its "method".`)
	case id == nil:
		c.handle(&request{method: method}, params)
		return nil
	case key == "":
		r.reply = refuse(codeInvalidRequest, "An id must be a string or an integer.")
	case taken:
		r.reply = refuse(codeInvalidRequest, "A request with this id is still running. Give each request its own id.")
	case params == nil && !wire.Absent(members["params"]):
		r.reply = refuse(codeInvalidParams, `"params" must be an object.`)
	default:
		r.reply = c.handle(r, params)
	}
	return r
}

// idKey returns one spelling for equal ids, or "" for anything that is not a string or an integer.
func idKey(id json.RawMessage) string {
	if text, ok := wire.String(id); ok {
		return `"` + text
	}
	if len(bytes.Trim(id, "-0123456789")) > 0 {
		return ""
	}
	return string(id)
}

// start runs a slow request, and holds its id until it is answered or cancelled.
func (c *conn) start(ctx context.Context, r *request, group *sync.WaitGroup) {
	ctx, r.stop = context.WithCancelCause(ctx)
	c.inFlight.Store(idKey(r.id), r)
	group.Go(func() {
		r.reply = r.reply.slow(ctx)
		r.stop(nil)
	})
}

// cancel interrupts the request with this id, if it is still in flight, and silences it.
func (c *conn) cancel(id json.RawMessage) {
	if found, ok := c.inFlight.LoadAndDelete(idKey(id)); ok {
		r := found.(*request)
		r.cancelled.Store(true)
		r.stop(errCancelled)
	}
}

// reject answers a line in which no request could be found.
func (c *conn) reject(code int, format string, args ...any) {
	c.respond([]*request{{id: c.unknownID, reply: refuse(code, format, args...)}}, false)
}

// respond sends the responses to the requests of one line.
func (c *conn) respond(requests []*request, isBatch bool) {
	c.post(func() {
		var responses []message
		for _, r := range requests {
			// The id is freed first, as the client may use it again the moment it
			// reads this. After a cancel, it may be a later request's already.
			c.inFlight.CompareAndDelete(idKey(r.id), r)
			if !r.cancelled.Load() {
				responses = append(responses, message{JSONRPC: "2.0", ID: r.id, Result: r.reply.result, Error: r.reply.err})
			}
			if r.reply.sent != nil {
				defer r.reply.sent()
			}
		}
		switch {
		case responses == nil:
		case isBatch:
			c.write(wire.Encode(responses))
		default:
			c.write(wire.Encode(responses[0]))
		}
	})
}

// notify sends a notification about r, unless r has been cancelled by then.
func (c *conn) notify(r *request, method string, params any) {
	c.post(func() {
		if !r.cancelled.Load() {
			c.write(wire.Encode(message{JSONRPC: "2.0", Method: method, Params: params}))
		}
	})
}

// post hands a line to the writer. A client that leaves a full outbox unread is taken for gone.
func (c *conn) post(write func()) {
	for {
		select {
		case c.outbox <- write:
			return
		case <-time.After(grace):
			if c.unreadFor(5 * grace) {
				c.shutDown()
				return
			}
		}
	}
}

// write sends one line, a part at a time, so that a slow reader can be told from none.
func (c *conn) write(line []byte) {
	defer c.waitingAt.Store(nil)
	for part := range slices.Chunk(append(line, '\n'), 16<<10) {
		now := time.Now()
		c.waitingAt.Store(&now)
		if _, err := c.out.Write(part); err != nil {
			c.shutDown() // The client is gone, and nobody is left to pay for.
			return
		}
	}
}

func (c *conn) unreadFor(long time.Duration) bool {
	since := c.waitingAt.Load()
	return since != nil && time.Since(*since) >= long
}

// ── MCP ──

const (
	statelessRevision = "2026-07-28" // Every request names it in _meta.
	latestHandshake   = "2025-11-25" // This and the older ones open with initialize.

	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"

	codeUnsupportedRevision = -32022

	progressTick      = 125 * time.Millisecond // News goes out no faster than this.
	progressHeartbeat = 3 * time.Second        // Even without news, for clients that time out on silence.
)

var revisions = []string{statelessRevision, latestHandshake, "2025-06-18", "2025-03-26", "2024-11-05"}

// A tool is something that the client's model can call.
type tool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	InputSchema args.Schema `json:"inputSchema"`
	Annotations annotations `json:"annotations"`

	// call may pass follow a function that says where the work stands.
	call func(ctx context.Context, arguments wire.Object, follow func(progress func() string)) toolOutput
}

type annotations struct {
	ReadOnlyHint    bool `json:"readOnlyHint"`
	DestructiveHint bool `json:"destructiveHint"` // Left out, it would mean true.
}

// toolOutput is what a call gives back. A tool that fails says so here, where
// the model can read why; JSON-RPC errors are for the client's program.
type toolOutput struct {
	text   string
	failed bool
	log    []slog.Attr // For the call's line in the log.
	sent   func()
}

// mcpResult has the members of every method's result; each method fills a few.
type mcpResult struct {
	ProtocolVersion   string        `json:"protocolVersion,omitzero"`
	SupportedVersions []string      `json:"supportedVersions,omitzero"`
	Capabilities      *capabilities `json:"capabilities,omitzero"`
	ServerInfo        serverInfo    `json:"serverInfo,omitzero"`
	Instructions      string        `json:"instructions,omitzero"`
	Tools             []tool        `json:"tools,omitzero"`
	Prompts           []struct{}    `json:"prompts,omitzero"`
	Resources         []struct{}    `json:"resources,omitzero"`
	ResourceTemplates []struct{}    `json:"resourceTemplates,omitzero"`
	Content           []textBlock   `json:"content,omitzero"`
	IsError           bool          `json:"isError,omitzero"`

	// The stateless revision adds these.
	ResultType string  `json:"resultType,omitzero"`
	TTLMs      int64   `json:"ttlMs,omitzero"`
	CacheScope string  `json:"cacheScope,omitzero"`
	Meta       mcpMeta `json:"_meta,omitzero"`
}

type capabilities struct {
	Tools struct{} `json:"tools"`
}

type serverInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type mcpMeta struct {
	ServerInfo     serverInfo      `json:"io.modelcontextprotocol/serverInfo,omitzero"`
	SubscriptionID json.RawMessage `json:"io.modelcontextprotocol/subscriptionId,omitzero"`
}

type progressParams struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress int             `json:"progress"` // Must rise, so it counts the notifications.
	Message  string          `json:"message"`
}

// A server speaks MCP to one client.
type server struct {
	info         serverInfo
	instructions string
	tools        []tool
	log          *slog.Logger
	conn         *conn
}

func (s *server) serve(ctx context.Context, in io.Reader, out io.Writer) {
	s.conn = &conn{handle: s.handle, out: out}
	s.conn.serve(ctx, in)
}

// handle is where every message from the client arrives.
func (s *server) handle(r *request, params wire.Object) reply {
	if r.id == nil {
		if r.method == "notifications/cancelled" {
			s.conn.cancel(params["requestId"])
		}
		return reply{}
	}
	meta := wire.Members(params["_meta"])
	stamp := func(result mcpResult) mcpResult { return result }
	if meta[metaRevision] != nil || r.method == "server/discover" || r.method == "subscriptions/listen" {
		if refusal := checkStateless(meta); refusal.err != nil {
			return refusal
		}
		stamp = func(result mcpResult) mcpResult { return s.stampStateless(r.method, result) }
	}

	var result mcpResult
	switch r.method {
	case "initialize":
		result = s.initialize(params)
	case "server/discover":
		result = mcpResult{SupportedVersions: revisions, Capabilities: &capabilities{}, Instructions: s.instructions}
	case "ping":
	case "tools/list":
		result.Tools = s.tools
	case "tools/call":
		return s.callTool(r, params, meta["progressToken"], stamp)
	case "subscriptions/listen":
		result = s.listen(r)

	// We offer none of these, but some clients drop a server that refuses to list them.
	case "prompts/list":
		result.Prompts = []struct{}{}
	case "resources/list":
		result.Resources = []struct{}{}
	case "resources/templates/list":
		result.ResourceTemplates = []struct{}{}
	default:
		return refuse(codeMethodNotFound, "There is no method %.100q. This server offers tools: see tools/list.", r.method)
	}
	return reply{result: stamp(result)}
}

// initialize agrees to the client's revision, or offers the latest that has a handshake.
func (s *server) initialize(params wire.Object) mcpResult {
	revision, _ := wire.String(params["protocolVersion"])
	if revision == statelessRevision || !slices.Contains(revisions, revision) {
		revision = latestHandshake
	}
	s.conn.unknownID = nil
	if revision < latestHandshake { // Before it, every response had to have an id.
		s.conn.unknownID = json.RawMessage("null")
	}
	return mcpResult{ProtocolVersion: revision, Capabilities: &capabilities{}, ServerInfo: s.info, Instructions: s.instructions}
}

// checkStateless looks for what a request must carry in place of a handshake.
func checkStateless(meta wire.Object) reply {
	revision, named := wire.String(meta[metaRevision])
	if named && !slices.Contains(revisions, revision) {
		refusal := refuse(codeUnsupportedRevision, "Unsupported protocol version. Use one of those in data.supported.")
		refusal.err.Data = wire.Object{"requested": meta[metaRevision], "supported": wire.Encode(revisions)}
		return refusal
	}
	if !named || wire.Members(meta[metaCapabilities]) == nil {
		return refuse(codeInvalidParams, "_meta must hold the string %s and the object %s.", metaRevision, metaCapabilities)
	}
	return reply{}
}

// stampStateless adds all that the stateless revision asks of a result.
func (s *server) stampStateless(method string, result mcpResult) mcpResult {
	result.ResultType, result.Meta.ServerInfo = "complete", s.info
	switch method {
	case "server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		// These change only with the user's settings, at a restart.
		result.TTLMs, result.CacheScope = time.Minute.Milliseconds(), "private"
	}
	return result
}

// listen acknowledges a subscription to nothing and ends it, as our lists never change.
func (s *server) listen(r *request) mcpResult {
	meta := mcpMeta{SubscriptionID: r.id}
	s.conn.notify(r, "notifications/subscriptions/acknowledged", struct {
		Meta          mcpMeta  `json:"_meta"`
		Notifications struct{} `json:"notifications"`
	}{Meta: meta})
	return mcpResult{Meta: meta}
}

// callTool finds the tool, and replies with the slow work of running it.
func (s *server) callTool(r *request, params wire.Object, progressToken json.RawMessage, stamp func(mcpResult) mcpResult) reply {
	name, _ := wire.String(params["name"])
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return refuse(codeInvalidParams, `There is no tool %.100q. Give a "name" from tools/list.`, name)
	}
	arguments := wire.Members(params["arguments"])
	if arguments == nil && !wire.Absent(params["arguments"]) {
		return refuse(codeInvalidParams, `"arguments" must be an object.`)
	}
	return reply{slow: func(ctx context.Context) reply {
		began, stopProgress := time.Now(), func() {}
		output := s.tools[i].call(ctx, arguments, func(progress func() string) {
			if idKey(progressToken) != "" {
				stopProgress = s.publish(r, progressToken, progress)
			}
		})
		stopProgress() // Progress after the reply makes some clients drop the connection.
		s.log.LogAttrs(ctx, slog.LevelInfo, "call", append([]slog.Attr{
			slog.Any("id", r.id), slog.String("tool", name), slog.Int64("ms", time.Since(began).Milliseconds()),
			slog.Bool("cancelled", r.cancelled.Load()),
		}, output.log...)...)
		return reply{result: stamp(mcpResult{Content: []textBlock{{"text", output.text}}, IsError: output.failed}), sent: output.sent}
	}}
}

// publish tells the client of progress at a steady pace, and never once stop has returned.
func (s *server) publish(r *request, token json.RawMessage, progress func() string) (stop func()) {
	quit := make(chan struct{})
	go func() {
		last, sentAt := progressParams{Token: token}, time.Now()
		for {
			select {
			case <-quit:
				return
			case now := <-time.After(progressTick):
				text := progress()
				if (text != last.Message || now.Sub(sentAt) >= progressHeartbeat) && !s.conn.unreadFor(progressTick) {
					last.Progress, last.Message, sentAt = last.Progress+1, text, now
					s.conn.notify(r, "notifications/progress", last)
				}
			}
		}
	}()
	return func() { quit <- struct{}{} }
}
