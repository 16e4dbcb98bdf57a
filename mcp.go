package main

// The Model Context Protocol: its revisions and methods. This file is handed a
// list of tools, and knows nothing of what they do.

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"time"
)

const (
	statelessRevision = "2026-07-28" // Every request names it in _meta.
	latestHandshake   = "2025-11-25" // This and the older ones open with initialize.

	metaRevision     = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"

	codeUnsupportedRevision = -32022
)

var revisions = []string{statelessRevision, latestHandshake, "2025-06-18", "2025-03-26", "2024-11-05"}

// A tool is something that the client's model can call.
type tool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	InputSchema schema      `json:"inputSchema"`
	Annotations annotations `json:"annotations"`

	call func(ctx context.Context, arguments object, p *progress) toolOutput
}

type annotations struct {
	ReadOnlyHint bool `json:"readOnlyHint"`
}

// A schema is the part of JSON Schema that every client's model accepts.
// Gemini and OpenAI refuse unions, lists of types and additionalProperties.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Default     float64           `json:"default,omitempty"`
	Minimum     *float64          `json:"minimum,omitempty"`
	Maximum     *float64          `json:"maximum,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

// toolOutput is what a call gives back. A tool that fails says so here, where
// the model can read why; JSON-RPC errors are for the client's program.
type toolOutput struct {
	text   string
	failed bool
	log    []slog.Attr // For the call's line in the log.
}

// mcpResult has the members of every method's result; each method fills a few.
type mcpResult struct {
	ProtocolVersion   string        `json:"protocolVersion,omitzero"`
	SupportedVersions []string      `json:"supportedVersions,omitzero"`
	Capabilities      *capabilities `json:"capabilities,omitzero"`
	ServerInfo        serverInfo    `json:"serverInfo,omitzero"`
	Instructions      string        `json:"instructions,omitzero"`
	Tools             []tool        `json:"tools,omitzero"`
	Prompts           []object      `json:"prompts,omitzero"`
	Resources         []object      `json:"resources,omitzero"`
	ResourceTemplates []object      `json:"resourceTemplates,omitzero"`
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
func (s *server) handle(r *request) reply {
	if r.id == nil {
		if r.method == "notifications/cancelled" {
			s.conn.cancel(r.params.members["requestId"])
		}
		return reply{}
	}
	meta := r.params.children["_meta"].members
	stateless := meta[metaRevision] != nil || r.method == "server/discover" || r.method == "subscriptions/listen"
	if stateless {
		if refusal := checkStateless(meta); refusal.err != nil {
			return refusal
		}
	}
	stamp := func(result mcpResult) mcpResult {
		if stateless {
			return s.stampStateless(r.method, result)
		}
		return result
	}

	var result mcpResult
	switch r.method {
	case "initialize":
		result = s.initialize(r)
	case "server/discover":
		result = mcpResult{SupportedVersions: revisions, Capabilities: &capabilities{}, Instructions: s.instructions}
	case "ping":
	case "tools/list":
		result.Tools = s.tools
	case "tools/call":
		return s.callTool(r, meta["progressToken"], stamp)
	case "subscriptions/listen":
		result = s.listen(r)

	// We offer none of these, but some clients drop a server that refuses to list them.
	case "prompts/list":
		result.Prompts = []object{}
	case "resources/list":
		result.Resources = []object{}
	case "resources/templates/list":
		result.ResourceTemplates = []object{}
	default:
		return refuse(codeMethodNotFound, "There is no method %.100q. This server offers tools: see tools/list.", r.method)
	}
	return reply{result: stamp(result)}
}

// initialize agrees to the client's revision, or offers the latest that has a handshake.
func (s *server) initialize(r *request) mcpResult {
	revision, _ := decode[string](r.params.members["protocolVersion"])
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
func checkStateless(meta object) reply {
	revision, named := decode[string](meta[metaRevision])
	if named && !slices.Contains(revisions, revision) {
		refusal := refuse(codeUnsupportedRevision, "Unsupported protocol version. Use one of those in data.supported.")
		refusal.err.Data = object{"requested": meta[metaRevision], "supported": encode(revisions)}
		return refusal
	}
	if _, ok := decode[object](meta[metaCapabilities]); !ok || !named {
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

// callTool finds the tool, and replies with the job of running it.
func (s *server) callTool(r *request, progressToken json.RawMessage, stamp func(mcpResult) mcpResult) reply {
	name, _ := decode[string](r.params.members["name"])
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return refuse(codeInvalidParams, `There is no tool %.100q. Give a "name" from tools/list.`, name)
	}
	arguments := r.params.children["arguments"].members
	if arguments == nil && !absent(r.params.members["arguments"]) {
		return refuse(codeInvalidParams, `"arguments" must be an object.`)
	}
	return reply{job: func(ctx context.Context) any {
		began := time.Now()
		var p progress
		if idKey(progressToken) != "" {
			// Progress after the reply makes some clients drop the connection.
			stop := p.publish(progressToken, func(params progressParams) { s.conn.notify(r, "notifications/progress", params) })
			defer stop()
		}
		output := s.tools[i].call(ctx, arguments, &p)
		s.log.LogAttrs(ctx, slog.LevelInfo, "call", append([]slog.Attr{
			slog.Any("id", r.id), slog.String("tool", name), slog.Int64("ms", time.Since(began).Milliseconds()),
			slog.Bool("cancelled", r.cancelled.Load()),
		}, output.log...)...)
		return stamp(mcpResult{Content: []textBlock{{"text", output.text}}, IsError: output.failed})
	}}
}
