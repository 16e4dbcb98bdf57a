package main

// The Model Context Protocol, from the top down:
//
//  1. MCP's methods, which are all that a client can ask for;
//  2. the JSON-RPC 2.0 loop under them, which reads one message a line;
//  3. the outbox, which writes them.
//
// This file is handed a list of tools, and knows nothing of what they do.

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
	tools        []tool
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
	s.conn.onNotification = s.notice
	s.conn.serve(ctx, in, out)
}

// handle answers a request. Every method of the server is here.
func (s *server) handle(r *request) reply {
	stamp, refusal := s.stampFor(r)
	if refusal != nil {
		return reply{err: refusal}
	}
	none := []struct{}{}
	switch r.method {
	case "initialize":
		return reply{result: s.initialize(r, stamp)}
	case "server/discover":
		return reply{result: discoverResult{revisions, capabilities{}, s.instructions, stamp.cacheable()}}
	case "ping":
		return reply{result: emptyResult{stamp}}
	case "tools/list":
		return reply{result: toolsResult{s.tools, stamp.cacheable()}}
	case "tools/call":
		return s.callTool(r, stamp)
	case "subscriptions/listen":
		return reply{result: s.listen(r, stamp)}

	// We offer none of these, but some clients drop a server that refuses to list them.
	case "prompts/list":
		return reply{result: promptsResult{none, stamp.cacheable()}}
	case "resources/list":
		return reply{result: resourcesResult{none, stamp.cacheable()}}
	case "resources/templates/list":
		return reply{result: templatesResult{none, stamp.cacheable()}}
	}
	return refuse(codeMethodNotFound, "There is no method %.100q. This server offers tools: see tools/list.", r.method)
}

// notice takes a notification, which never gets a reply. Only one needs any action.
func (s *server) notice(method string, params wire.Object) {
	if method == "notifications/cancelled" {
		s.conn.cancel(params["requestId"])
	}
}

// The result of each method. The stamp is empty but in the stateless revision.
type (
	initializeResult struct {
		ProtocolVersion string       `json:"protocolVersion"`
		Capabilities    capabilities `json:"capabilities"`
		ServerInfo      serverInfo   `json:"serverInfo"`
		Instructions    string       `json:"instructions"`
		stamp
	}
	discoverResult struct {
		SupportedVersions []string     `json:"supportedVersions"`
		Capabilities      capabilities `json:"capabilities"`
		Instructions      string       `json:"instructions"`
		stamp
	}
	toolsResult struct {
		Tools []tool `json:"tools"`
		stamp
	}
	callResult struct {
		Content []textBlock `json:"content"`
		IsError bool        `json:"isError,omitzero"`
		stamp
	}
	promptsResult struct {
		Prompts []struct{} `json:"prompts"`
		stamp
	}
	resourcesResult struct {
		Resources []struct{} `json:"resources"`
		stamp
	}
	templatesResult struct {
		Templates []struct{} `json:"resourceTemplates"`
		stamp
	}
	emptyResult struct{ stamp }
)

// capabilities are what a server offers. Ours has tools, with no options.
type capabilities struct {
	Tools struct{} `json:"tools"`
}

// initialize agrees to the client's revision, or offers the latest that has a handshake.
func (s *server) initialize(r *request, stamp stamp) initializeResult {
	revision, _ := wire.String(r.params["protocolVersion"])
	if revision == statelessRevision || !slices.Contains(revisions, revision) {
		revision = latestHandshake
	}
	s.conn.unknownID = nil
	if revision < latestHandshake { // Before it, every response had to have an id.
		s.conn.unknownID = json.RawMessage("null")
	}
	return initializeResult{revision, capabilities{}, s.info, s.instructions, stamp}
}

// A tool is something that the client's model can call. The exported fields
// are all that the model will ever know of it.
type tool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	InputSchema args.Schema `json:"inputSchema"`
	Annotations annotations `json:"annotations"`

	call func(context.Context, toolCall) toolOutput
}

// annotations help a client to decide whether to ask its user before a call.
type annotations struct {
	ReadOnlyHint    bool `json:"readOnlyHint"`
	DestructiveHint bool `json:"destructiveHint"` // Left out, it would mean true.
}

// A toolCall is what a tool is given.
type toolCall struct {
	arguments wire.Object
	follow    func(progress fmt.Stringer) // A slow tool passes it something that says where the work stands.
}

// A toolOutput is what a tool gives back. One that fails says so here, where the
// model can read why. JSON-RPC errors are for the client's program.
type toolOutput struct {
	text   string
	failed bool
	log    []slog.Attr // For the call's line in the log.
	sent   func()      // If set, called once the reply has been written or dropped.
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// callTool finds the tool, and replies with the slow work of running it.
func (s *server) callTool(r *request, stamp stamp) reply {
	name, _ := wire.String(r.params["name"])
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return refuse(codeInvalidParams, `There is no tool %.100q. Give a "name" from tools/list.`, name)
	}
	arguments := wire.Members(r.params["arguments"])
	if arguments == nil && !wire.Absent(r.params["arguments"]) {
		return refuse(codeInvalidParams, `"arguments" must be an object.`)
	}
	return reply{slow: func(ctx context.Context) reply {
		output := s.runTool(ctx, r, s.tools[i], arguments)
		content := []textBlock{{Type: "text", Text: output.text}}
		return reply{result: callResult{content, output.failed, stamp}, sent: output.sent}
	}}
}

// runTool makes one call, reports its progress meanwhile, and logs it.
func (s *server) runTool(ctx context.Context, r *request, t tool, arguments wire.Object) toolOutput {
	began := time.Now()
	stopProgress := func() {}
	follow := func(progress fmt.Stringer) { stopProgress = s.publish(r, progress) }
	output := t.call(ctx, toolCall{arguments, follow})
	stopProgress() // Progress after the reply makes some clients drop the connection.

	line := []slog.Attr{
		slog.Any("id", r.id),
		slog.String("tool", t.Name),
		slog.Int64("ms", time.Since(began).Milliseconds()),
		slog.Bool("cancelled", r.cancelled.Load()),
	}
	s.log.LogAttrs(ctx, slog.LevelInfo, "call", append(line, output.log...)...)
	return output
}

const (
	progressTick      = 125 * time.Millisecond // News goes out no faster than this.
	progressHeartbeat = 3 * time.Second        // Even without news, for clients that time out on silence.
)

type progressParams struct {
	Token    json.RawMessage `json:"progressToken"`
	Progress int             `json:"progress"` // Must rise, so it counts the notifications.
	Message  string          `json:"message"`
}

// publish tells the client of progress, if it gave a token to ask for that.
// Once stop has returned, no more goes out.
func (s *server) publish(r *request, progress fmt.Stringer) (stop func()) {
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
			if due && !s.conn.out.unreadFor(progressTick) {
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

// A stamp is what that revision asks of every result.
type stamp struct {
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

// stampFor returns the stamp for a request's result. A stateless request must
// carry what a handshake would have told us.
func (s *server) stampFor(r *request) (stamp, *rpcError) {
	given := r.meta()
	stateless := given[metaRevision] != nil || r.method == "server/discover" || r.method == "subscriptions/listen"
	if !stateless {
		return stamp{}, nil
	}
	revision, named := wire.String(given[metaRevision])
	if named && !slices.Contains(revisions, revision) {
		const message = "Unsupported protocol version. Use one of those in data.supported."
		return stamp{}, &rpcError{codeUnsupportedRevision, message, revisionChoice{revision, revisions}}
	}
	if !named || wire.Members(given[metaCapabilities]) == nil {
		const message = "_meta must hold the string " + metaRevision + " and the object " + metaCapabilities + "."
		return stamp{}, &rpcError{Code: codeInvalidParams, Message: message}
	}
	return stamp{ResultType: "complete", Meta: meta{ServerInfo: s.info}}, nil
}

// cacheable lets a stateless client keep a result for a while. Our lists change
// only with the user's settings, at a restart.
func (s stamp) cacheable() stamp {
	if s.ResultType != "" {
		s.TTLMs = time.Minute.Milliseconds()
		s.CacheScope = "private"
	}
	return s
}

type acknowledgedParams struct {
	Meta          meta     `json:"_meta"`
	Notifications struct{} `json:"notifications"` // The kinds that the server agrees to send.
}

// listen acknowledges a subscription to nothing and ends it, as our lists never change.
func (s *server) listen(r *request, stamp stamp) emptyResult {
	s.conn.notify(r, "notifications/subscriptions/acknowledged", acknowledgedParams{Meta: meta{SubscriptionID: r.id}})
	stamp.Meta.SubscriptionID = r.id
	return emptyResult{stamp}
}

// ── 2. The JSON-RPC loop ──

const (
	maxLine     = 32 << 20
	maxRPCBatch = 4096            // Messages in one JSON-RPC batch.
	grace       = 2 * time.Second // For running requests, once the input has ended.
)

// JSON-RPC's own error codes.
const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
)

// errCancelled ends the context of a request that the client has cancelled.
var errCancelled = errors.New("cancelled by the client")

// A request is a message from the client that has an id, and so is due one response.
type request struct {
	id     json.RawMessage // As it was sent, to be echoed exactly.
	method string
	params wire.Object

	reply     reply
	stop      context.CancelCauseFunc // Ends its slow work.
	cancelled atomic.Bool             // The client wants to hear no more of it.
}

// A reply is one of three: a result, an error, or slow work that will make the
// reply while the loop reads on.
type reply struct {
	result any // One of the methods' results.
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

// A conn is the connection to one client.
type conn struct {
	// These are called for each message in turn, so they must not block.
	onRequest      func(*request) reply
	onNotification func(method string, params wire.Object)

	unknownID json.RawMessage // Stands in for an id that cannot be read; nil leaves it out.
	out       *outbox
	receiving sync.Mutex     // Held while a line is taken in.
	running   sync.WaitGroup // Counts the lines whose slow work is not done.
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
		timer := time.AfterFunc(grace, shutDown)
		defer timer.Stop()
	case <-ctx.Done(): // Nothing can wake a Read of stdin, so the reader is left behind.
	}

	// Take in no more, and close the outbox behind the last reply.
	go func() {
		c.receiving.Lock()
		defer c.receiving.Unlock()
		c.running.Wait()
		shutDown()
		c.out.close()
	}()
	c.out.wait()
}

// read takes in one line after another. A bad line gets an error, and only a
// broken stream ends the loop.
func (c *conn) read(ctx context.Context, in io.Reader) {
	lines := wire.Lines{In: bufio.NewReaderSize(in, 64<<10), Limit: maxLine}
	for ctx.Err() == nil {
		line, err := lines.Next()
		tooLong := err == wire.ErrTooLong
		if err != nil && !tooLong {
			return
		}
		c.receive(ctx, bytes.TrimSpace(line), tooLong)
	}
}

// receive takes one line: a message, or a batch of them.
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
		r.reply = refuse(codeInvalidRequest,
			`A request must be an object with "jsonrpc":"2.0" and a string as its "method".`)
	case r.id == nil:
		c.onNotification(method, r.params)
		return nil
	case key == "":
		r.reply = refuse(codeInvalidRequest, "An id must be a string or an integer.")
	case taken:
		r.reply = refuse(codeInvalidRequest, "A request with this id is still running. Give each request its own id.")
	case r.params == nil && !wire.Absent(members["params"]):
		r.reply = refuse(codeInvalidParams, `"params" must be an object.`)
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
	found, inFlight := c.inFlight.LoadAndDelete(idKey(id))
	if inFlight {
		r := found.(*request)
		r.cancelled.Store(true)
		r.stop(errCancelled)
	}
}

// reject answers a line in which no request could be found.
func (c *conn) reject(code int, format string, args ...any) {
	r := &request{id: c.unknownID, reply: refuse(code, format, args...)}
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
			if r.reply.sent != nil {
				defer r.reply.sent()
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
	to     io.Writer
	onGone func() // Called when the client no longer takes what is written.

	turns        chan func()
	done         chan struct{}             // Closed after the last turn.
	blockedSince atomic.Pointer[time.Time] // Set while a write waits for the client.
}

func newOutbox(to io.Writer, onGone func()) *outbox {
	o := &outbox{to: to, onGone: onGone, turns: make(chan func(), maxUnread), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		for turn := range o.turns {
			turn()
		}
	}()
	return o
}

// post queues a turn to write. A turn is a function, so that it can decide at
// the last moment what to say. A client that leaves a full outbox unread is taken for gone.
func (o *outbox) post(turn func()) {
	for {
		select {
		case o.turns <- turn:
			return
		case <-time.After(grace):
		}
		if o.unreadFor(5 * grace) {
			o.onGone()
			return
		}
	}
}

// write sends one line, during a turn. It goes a part at a time, so that a slow
// reader can be told from none.
func (o *outbox) write(line []byte) {
	defer o.blockedSince.Store(nil)
	for part := range slices.Chunk(append(line, '\n'), 16<<10) {
		now := time.Now()
		o.blockedSince.Store(&now)
		if _, err := o.to.Write(part); err != nil {
			o.onGone()
			return
		}
	}
}

// unreadFor reports whether a write has been waiting that long for the client.
func (o *outbox) unreadFor(long time.Duration) bool {
	since := o.blockedSince.Load()
	return since != nil && time.Since(*since) >= long
}

func (o *outbox) close() { close(o.turns) }

// wait returns once the outbox is closed and empty, or the client has stopped reading.
func (o *outbox) wait() {
	for {
		select {
		case <-o.done:
			return
		case <-time.After(grace):
		}
		if o.unreadFor(grace) {
			return
		}
	}
}
