package main

// The Model Context Protocol, from the top down:
//
//  1. MCP's methods, which are all that a client can ask for;
//  2. the JSON-RPC 2.0 loop under them, which reads one message a line;
//  3. the outbox, which writes them.
//
// This code is handed a list of tools, and knows nothing of what they do.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// ── 1. The methods ──

// MCP names its revisions by date. The older ones open with a handshake, the
// method initialize. The newest has none: each request names it in _meta.
const (
	statelessRevision = "2026-07-28"
	latestHandshake   = "2025-11-25"
)

var revisions = []string{statelessRevision, latestHandshake, "2025-06-18", "2025-03-26", "2024-11-05"}

// A server speaks MCP to one client.
type server struct {
	info         serverInfo
	instructions string // For the client's model; they usually land in its system prompt.
	tools        []tool.Tool
	log          *slog.Logger
	conn         conn
}

type serverInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// serve answers the client until its input ends or ctx is done.
func (s *server) serve(ctx context.Context, in io.Reader, out io.Writer) {
	s.conn.onRequest = s.handle
	s.conn.onNotification = s.handleNotification
	s.conn.serve(ctx, in, out)
}

// handle answers a request. Every method of the server is here.
func (s *server) handle(r *request) reply {
	envelope, invalid := s.envelopeFor(r)
	if invalid != nil {
		return reply{err: invalid}
	}
	none := []struct{}{}
	switch r.method {
	case "initialize":
		return reply{result: s.initialize(r, envelope)}
	case "server/discover":
		return reply{result: discoverResult{revisions, capabilities{}, s.instructions, envelope.cacheable()}}
	case "ping":
		return reply{result: emptyResult{envelope}}
	case "tools/list":
		return reply{result: toolsResult{s.tools, envelope.cacheable()}}
	case "tools/call":
		return s.callTool(r, envelope)
	case "subscriptions/listen":
		return reply{result: s.listen(r, envelope)}

	// We offer none of these, but some clients drop a server that refuses to list them.
	case "prompts/list":
		return reply{result: promptsResult{none, envelope.cacheable()}}
	case "resources/list":
		return reply{result: resourcesResult{none, envelope.cacheable()}}
	case "resources/templates/list":
		return reply{result: templatesResult{none, envelope.cacheable()}}
	}
	return errorReply(codeMethodNotFound, "There is no method %.100q. This server offers tools: see tools/list.", r.method)
}

// handleNotification handles a notification, which never gets a reply. Only one needs any action.
func (s *server) handleNotification(method string, params wire.Object) {
	if method == "notifications/cancelled" {
		s.conn.cancel(params["requestId"])
	}
}

// The result of each method. The envelope is empty except in the stateless revision.
type (
	initializeResult struct {
		ProtocolVersion string       `json:"protocolVersion"`
		Capabilities    capabilities `json:"capabilities"`
		ServerInfo      serverInfo   `json:"serverInfo"`
		Instructions    string       `json:"instructions"`
		envelope
	}
	discoverResult struct {
		SupportedVersions []string     `json:"supportedVersions"`
		Capabilities      capabilities `json:"capabilities"`
		Instructions      string       `json:"instructions"`
		envelope
	}
	toolsResult struct {
		Tools []tool.Tool `json:"tools"`
		envelope
	}
	callResult struct {
		Content []textBlock `json:"content"`
		IsError bool        `json:"isError,omitzero"`
		envelope
	}
	promptsResult struct {
		Prompts []struct{} `json:"prompts"`
		envelope
	}
	resourcesResult struct {
		Resources []struct{} `json:"resources"`
		envelope
	}
	templatesResult struct {
		Templates []struct{} `json:"resourceTemplates"`
		envelope
	}
	emptyResult struct{ envelope }
)

// capabilities are what a server offers. Ours has tools, with no options.
type capabilities struct {
	Tools struct{} `json:"tools"`
}

// initialize agrees to the client's revision, or offers the latest that has a handshake.
func (s *server) initialize(r *request, envelope envelope) initializeResult {
	revision, _ := wire.String(r.params["protocolVersion"])
	if revision == statelessRevision || !slices.Contains(revisions, revision) {
		revision = latestHandshake
	}
	s.conn.unknownID = nil
	if revision < latestHandshake { // Before it, every response had to have an id.
		s.conn.unknownID = json.RawMessage("null")
	}
	return initializeResult{revision, capabilities{}, s.info, s.instructions, envelope}
}

// A textBlock is one block of a tool's result.
type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// callTool finds the tool, and returns a reply that runs it in the background.
func (s *server) callTool(r *request, envelope envelope) reply {
	name, _ := wire.String(r.params["name"])
	i := slices.IndexFunc(s.tools, func(t tool.Tool) bool { return t.Name == name })
	if i < 0 {
		return errorReply(codeInvalidParams, `There is no tool %.100q. Give a "name" from tools/list.`, name)
	}
	arguments := wire.Members(r.params["arguments"])
	if arguments == nil && !wire.Absent(r.params["arguments"]) {
		return errorReply(codeInvalidParams, `"arguments" must be an object.`)
	}
	return reply{async: func(ctx context.Context) reply {
		output := s.runTool(ctx, r, s.tools[i], arguments)
		content := []textBlock{{Type: "text", Text: output.Text}}
		return reply{result: callResult{content, output.Failed, envelope}, release: output.Release}
	}}
}

// runTool makes one call, reports its progress meanwhile, and logs it.
func (s *server) runTool(ctx context.Context, r *request, t tool.Tool, arguments wire.Object) tool.Output {
	began := time.Now()
	stopProgress := func() {}
	reportProgress := func(progress fmt.Stringer) { stopProgress = s.publishProgress(r, progress) }
	output := t.Run(ctx, tool.Call{Arguments: arguments, ReportProgress: reportProgress})
	stopProgress() // Progress after the reply makes some clients drop the connection.

	line := []slog.Attr{
		slog.Any("id", r.id),
		slog.String("tool", t.Name),
		slog.Int64("ms", time.Since(began).Milliseconds()),
		slog.Bool("cancelled", r.cancelled.Load()),
	}
	s.log.LogAttrs(ctx, slog.LevelInfo, "call", append(line, output.Log...)...)
	return output
}

const (
	progressTick      = 125 * time.Millisecond // Changes are sent no faster than this.
	progressHeartbeat = 3 * time.Second        // Even without a change, for clients that time out on silence.
)

type progressParams struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress int             `json:"progress"` // Must rise, so it counts the notifications.
	Message  string          `json:"message"`
}

// publishProgress tells the client of progress, if it gave a token to ask for that.
// Once stop has returned, no more goes out.
func (s *server) publishProgress(r *request, progress fmt.Stringer) (stop func()) {
	last := progressParams{Token: r.meta()["progressToken"]}
	if idKey(last.Token) == "" {
		return func() {}
	}
	quit := make(chan struct{})
	go func() {
		sentAt := time.Now()
		for {
			select {
			case <-quit:
				return
			case <-time.After(progressTick):
			}
			message := progress.String()
			due := message != last.Message || time.Since(sentAt) >= progressHeartbeat
			if due && !s.conn.out.blockedFor(progressTick) {
				last.Progress++
				last.Message = message
				sentAt = time.Now()
				s.conn.notify(r, "notifications/progress", last)
			}
		}
	}()
	return func() { quit <- struct{}{} }
}

// The rest of this part is all that the stateless revision adds.

const (
	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"

	codeUnsupportedRevision = -32022
)

// An envelope has the members that the stateless revision adds to every result.
type envelope struct {
	ResultType string `json:"resultType,omitzero"`
	TTLMs      int64  `json:"ttlMs,omitzero"`
	CacheScope string `json:"cacheScope,omitzero"`
	Meta       meta   `json:"_meta,omitzero"`
}

type meta struct {
	ServerInfo     serverInfo      `json:"io.modelcontextprotocol/serverInfo,omitzero"`
	SubscriptionID json.RawMessage `json:"io.modelcontextprotocol/subscriptionId,omitzero"`
}

// revisionChoice tells a client which revisions it could have named.
type revisionChoice struct {
	Requested string   `json:"requested"`
	Supported []string `json:"supported"`
}

// meta returns what a request says of itself, beside its parameters.
func (r *request) meta() wire.Object { return wire.Members(r.params["_meta"]) }

// envelopeFor returns the envelope for a request's result. A stateless request must
// carry what a handshake would have told us.
func (s *server) envelopeFor(r *request) (envelope, *rpcError) {
	given := r.meta()
	stateless := given[metaRevision] != nil || r.method == "server/discover" || r.method == "subscriptions/listen"
	if !stateless {
		return envelope{}, nil
	}
	revision, named := wire.String(given[metaRevision])
	if named && !slices.Contains(revisions, revision) {
		const message = "Unsupported protocol version. Use one of those in data.supported."
		return envelope{}, &rpcError{codeUnsupportedRevision, message, revisionChoice{revision, revisions}}
	}
	if !named || wire.Members(given[metaCapabilities]) == nil {
		const message = "_meta must hold the string " + metaRevision + " and the object " + metaCapabilities + "."
		return envelope{}, &rpcError{Code: codeInvalidParams, Message: message}
	}
	return envelope{ResultType: "complete", Meta: meta{ServerInfo: s.info}}, nil
}

// cacheable lets a stateless client keep a result for a while. Our lists change
// only with the user's settings, at a restart.
func (e envelope) cacheable() envelope {
	if e.ResultType != "" {
		e.TTLMs = time.Minute.Milliseconds()
		e.CacheScope = "private"
	}
	return e
}

type acknowledgedParams struct {
	Meta          meta     `json:"_meta"`
	Notifications struct{} `json:"notifications"` // The kinds that the server agrees to send.
}

// listen acknowledges a subscription to nothing and ends it, as our lists never change.
func (s *server) listen(r *request, envelope envelope) emptyResult {
	s.conn.notify(r, "notifications/subscriptions/acknowledged", acknowledgedParams{Meta: meta{SubscriptionID: r.id}})
	envelope.Meta.SubscriptionID = r.id
	return emptyResult{envelope}
}

// ── 2. The JSON-RPC loop ──
//
// Each level is called by the one above it, and "go" starts a goroutine.
//
//	conn.serve
//	├─ go read                       one line after another
//	│     └─ receive                 is it JSON?
//	│        └─ answer
//	│           ├─ dispatch          is it JSON-RPC?
//	│           │  ├─ server.handle  a result, an error, or async work
//	│           │  └─ cancel         for notifications/cancelled
//	│           ├─ start
//	│           │  └─ go async       server.runTool, and notify for its progress
//	│           └─ respond           at once, or in a goroutine once the async work is done
//	│              └─ outbox.post
//	└─ newOutbox
//	   └─ go write                   the only code that touches stdout

const (
	maxLine     = 32 << 20
	maxRPCBatch = 4096            // Messages in one JSON-RPC batch.
	gracePeriod = 2 * time.Second // For running requests, once the input has ended.
)

// JSON-RPC's own error codes.
const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
)

// A request is a message from the client that has an id, and so is due one response.
type request struct {
	id     json.RawMessage // As it was sent, to be echoed exactly.
	method string
	params wire.Object

	reply     reply
	stop      context.CancelFunc // Cancels its async work.
	cancelled atomic.Bool        // The client wants to hear no more of it.
}

// A reply is one of three things: a result, an error, or a function that makes
// the reply in a goroutine of its own, while the loop goes on reading.
type reply struct {
	result  any // One of the methods' results.
	err     *rpcError
	async   func(context.Context) reply
	release func() // If set, called once the reply has been written or dropped.
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func errorReply(code int, format string, args ...any) reply {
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

// A conn is the connection to one client.
type conn struct {
	// These are called for each message in turn, so they must not block.
	onRequest      func(*request) reply
	onNotification func(method string, params wire.Object)

	unknownID json.RawMessage // Stands in for an id that cannot be read; nil leaves it out.
	out       *outbox
	receiving sync.Mutex     // Held while a line is handled.
	running   sync.WaitGroup // Counts the lines whose async work is not done.
	inFlight  sync.Map       // From idKey to *request.
}

// serve answers messages until in ends or ctx is done, and then until every
// running request has had its reply.
func (c *conn) serve(ctx context.Context, in io.Reader, out io.Writer) {
	ctx, shutDown := context.WithCancel(ctx)
	defer shutDown()
	c.out = newOutbox(out, shutDown)

	allRead := make(chan struct{})
	go func() {
		defer close(allRead)
		c.read(ctx, in)
	}()
	select {
	case <-allRead:
		timer := time.AfterFunc(gracePeriod, shutDown)
		defer timer.Stop()
	case <-ctx.Done(): // Nothing can wake a Read of stdin, so the reader is left behind.
	}

	// Accept no more lines, and close the outbox behind the last reply.
	go func() {
		c.receiving.Lock()
		defer c.receiving.Unlock()
		c.running.Wait()
		shutDown()
		c.out.close()
	}()
	c.out.wait()
}

// read handles one line after another. A bad line gets an error, and only a
// broken stream ends the loop.
func (c *conn) read(ctx context.Context, in io.Reader) {
	lines := wire.LineReader{In: bufio.NewReaderSize(in, 64<<10), Limit: maxLine}
	for ctx.Err() == nil {
		line, err := lines.Next()
		tooLong := err == wire.ErrTooLong
		if err != nil && !tooLong {
			return
		}
		c.receive(ctx, bytes.TrimSpace(line), tooLong)
	}
}

// receive handles one line: a message, or a batch of them.
func (c *conn) receive(ctx context.Context, line []byte, tooLong bool) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	switch {
	case ctx.Err() != nil: // The outbox may be closed by now.
	case tooLong:
		c.reject(codeInvalidRequest, "A message may be at most %d MiB. Send less at once.", maxLine>>20)
	case len(line) == 0:
	case !utf8.Valid(line):
		c.reject(codeParseError, "The line is not UTF-8. Send JSON as UTF-8.")
	case !json.Valid(line):
		c.reject(codeParseError, "The line is not JSON. Send one whole message a line.")
	case line[0] != '[':
		message := bytes.Clone(line) // A request outlives the reader's buffer.
		c.answer(ctx, []json.RawMessage{message}, false)
	default:
		batch, _ := wire.Decode[[]json.RawMessage](line)
		if len(batch) == 0 || len(batch) > maxRPCBatch {
			c.reject(codeInvalidRequest, "A batch must hold from 1 to %d messages.", maxRPCBatch)
			return
		}
		c.answer(ctx, batch, true)
	}
}

// answer dispatches the messages of one line, and responds once all have their reply.
func (c *conn) answer(ctx context.Context, messages []json.RawMessage, isBatch bool) {
	var requests []*request
	var pending sync.WaitGroup
	anyAsync := false
	for _, m := range messages {
		r := c.dispatch(wire.Members(m))
		if r == nil {
			continue
		}
		requests = append(requests, r)
		if r.reply.async != nil {
			anyAsync = true
			c.start(ctx, r, &pending)
		}
	}
	if anyAsync {
		c.running.Go(func() {
			pending.Wait()
			c.respond(requests, isBatch)
		})
	} else if requests != nil {
		c.respond(requests, isBatch)
	}
}

// dispatch checks that a message is JSON-RPC, and hands it on. It returns nil if no response is due.
func (c *conn) dispatch(members wire.Object) *request {
	version, _ := wire.String(members["jsonrpc"])
	method, hasMethod := wire.String(members["method"])
	r := &request{id: members["id"], method: method, params: wire.Members(members["params"])}
	key := idKey(r.id)
	_, taken := c.inFlight.Load(key)

	switch {
	case members["method"] == nil && (members["result"] != nil || members["error"] != nil):
		return nil // A response, though this server asks nothing.
	case version != "2.0" || !hasMethod:
		r.reply = errorReply(codeInvalidRequest,
			`A request must be an object with "jsonrpc":"2.0" and a string as its "method".`)
	case r.id == nil:
		c.onNotification(method, r.params)
		return nil
	case key == "":
		r.reply = errorReply(codeInvalidRequest, "An id must be a string or an integer.")
	case taken:
		r.reply = errorReply(codeInvalidRequest, "A request with this id is still running. Give each request its own id.")
	case r.params == nil && !wire.Absent(members["params"]):
		r.reply = errorReply(codeInvalidParams, `"params" must be an object.`)
	default:
		r.reply = c.onRequest(r)
	}
	if key == "" {
		r.id = c.unknownID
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

// start runs an async reply, and holds its id until it is answered or cancelled.
func (c *conn) start(ctx context.Context, r *request, group *sync.WaitGroup) {
	ctx, r.stop = context.WithCancel(ctx)
	c.inFlight.Store(idKey(r.id), r)
	group.Go(func() {
		r.reply = r.reply.async(ctx)
		r.stop()
	})
}

// cancel interrupts the request with this id, if it is still in flight, and silences it.
func (c *conn) cancel(id json.RawMessage) {
	found, inFlight := c.inFlight.LoadAndDelete(idKey(id))
	if inFlight {
		r := found.(*request)
		r.cancelled.Store(true)
		r.stop()
	}
}

// reject answers a line in which no request could be found.
func (c *conn) reject(code int, format string, args ...any) {
	r := &request{id: c.unknownID, reply: errorReply(code, format, args...)}
	c.respond([]*request{r}, false)
}

// respond sends the responses to the requests of one line. A batch gets one array back.
func (c *conn) respond(requests []*request, isBatch bool) {
	c.out.post(func() {
		var responses []message
		for _, r := range requests {
			// The id is freed first, as the client may use it again the moment it
			// reads this. After a cancel, it may be a later request's already.
			c.inFlight.CompareAndDelete(idKey(r.id), r)
			if !r.cancelled.Load() {
				response := message{JSONRPC: "2.0", ID: r.id, Result: r.reply.result, Error: r.reply.err}
				responses = append(responses, response)
			}
			if r.reply.release != nil {
				defer r.reply.release()
			}
		}
		switch {
		case responses == nil:
		case isBatch:
			c.out.write(wire.Encode(responses))
		default:
			c.out.write(wire.Encode(responses[0]))
		}
	})
}

// notify sends a notification about r, unless r has been cancelled by then.
func (c *conn) notify(r *request, method string, params any) {
	c.out.post(func() {
		if !r.cancelled.Load() {
			c.out.write(wire.Encode(message{JSONRPC: "2.0", Method: method, Params: params}))
		}
	})
}

// ── 3. The outbox ──

const maxUnread = 4096 // Lines that may wait for the client to read them.

// An outbox writes to the client from one goroutine of its own. So lines never
// mix, and a client that has stopped reading can still cancel and leave.
type outbox struct {
	to           io.Writer
	onDisconnect func() // Called when the client no longer takes what is written.

	queue        chan func()
	done         chan struct{}             // Closed once the queue is closed and empty.
	blockedSince atomic.Pointer[time.Time] // Set while a write waits for the client.
}

func newOutbox(to io.Writer, onDisconnect func()) *outbox {
	o := &outbox{to: to, onDisconnect: onDisconnect, queue: make(chan func(), maxUnread), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		for write := range o.queue {
			write()
		}
	}()
	return o
}

// post queues a function that writes. It runs at the last moment, and so can still see a
// cancellation. A client that leaves a full outbox unread counts as disconnected.
func (o *outbox) post(write func()) {
	for {
		select {
		case o.queue <- write:
			return
		case <-time.After(gracePeriod):
		}
		if o.blockedFor(5 * gracePeriod) {
			o.onDisconnect()
			return
		}
	}
}

// write sends one line, and must be called by a posted function. It writes a part at
// a time, so that a slow client can be told from one that has stopped reading.
func (o *outbox) write(line []byte) {
	defer o.blockedSince.Store(nil)
	for part := range slices.Chunk(append(line, '\n'), 16<<10) {
		now := time.Now()
		o.blockedSince.Store(&now)
		if _, err := o.to.Write(part); err != nil {
			o.onDisconnect()
			return
		}
	}
}

// blockedFor reports whether a write has been waiting for the client for at least d.
func (o *outbox) blockedFor(d time.Duration) bool {
	since := o.blockedSince.Load()
	return since != nil && time.Since(*since) >= d
}

func (o *outbox) close() { close(o.queue) }

// wait returns once the outbox is closed and empty, or the client has stopped reading.
func (o *outbox) wait() {
	for {
		select {
		case <-o.done:
			return
		case <-time.After(gracePeriod):
		}
		if o.blockedFor(gracePeriod) {
			return
		}
	}
}
