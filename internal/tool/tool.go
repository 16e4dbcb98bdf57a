// Package tool has the types that the MCP server, its tools and an extension share.
package tool

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A Tool is something that the client's model can call. The fields that are
// encoded as JSON are all that the client will ever know of it.
type Tool struct {
	Name        string      `json:"name"`
	Title       string      `json:"title"` // For people.
	Description string      `json:"description"`
	InputSchema args.Schema `json:"inputSchema"`
	Annotations Annotations `json:"annotations"`

	Run func(context.Context, Call) Output `json:"-"`
}

// Annotations help a client to decide whether to ask its user before a call.
type Annotations struct {
	ReadOnlyHint    bool `json:"readOnlyHint"`
	DestructiveHint bool `json:"destructiveHint"` // Left out, it would mean true.
}

// A Call is the input of a Tool.
type Call struct {
	Arguments wire.Object
	Timeout   time.Duration // If not zero, replaces the default timeout.
	Offline   bool          // The call sends nothing, so it can do without a key, a model and the other settings.

	// ReportProgress publishes progress until the call ends. A slow tool calls it once.
	ReportProgress func(progress fmt.Stringer)
	// Echo, if not nil, receives the answer as it arrives, where that is possible.
	Echo func(text string)
}

// An Output is what a Tool returns. A tool that fails says so here, where the
// model can read why. JSON-RPC errors are for the client's program.
type Output struct {
	Text    string
	Failed  bool
	Log     []slog.Attr // For the call's line in the log.
	Release func()      // If not nil, must be called once Text has been written or dropped.
}

// A Handler serves one call of a tool that uses the worker model.
type Handler interface {
	// Args declares the arguments, bound to the handler's own fields.
	Args() args.Set
	// Validate finds what else is wrong with the arguments, before anything is paid for.
	Validate(context.Context, *Worker) fault.List
	// Run does the work. It is called only if there is no problem.
	Run(context.Context, *Worker) Result
	// Close frees whatever Validate reserved.
	Close()
}

// A Task holds the arguments of chat_agent.
type Task struct {
	Input, System string
	Sampling      chat.Sampling
}

// A Result is what a Handler returns. Even beside Err it has the text that arrived, and what that cost.
type Result struct {
	Err          *fault.Error
	FinishReason string
	Model        string
	Usage        *chat.Usage
	Notes        []string // What the caller could not otherwise know.
	Details      any      // If not nil, a struct with more members for the JSON object.
	Content      string
}

// A Remedy says how a failure is classified, and what to do about it.
type Remedy struct {
	Type, Action string
	Caller       string // What the calling model can do, in whole sentences.
	User         string // What only the user can do. It completes the sentence "The user can …".
}
