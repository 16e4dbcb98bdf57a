package tool

import (
	"log/slog"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
)

// An Extension adds tools to the server. Only Start must be set.
type Extension struct {
	Settings []settings.Setting
	Remedies map[fault.Cause]Remedy // For its own causes, and to replace the server's.

	// Start is called once the flags and settings have their values.
	Start func(Host) Service
}

// A Host is what the server lends to an Extension.
type Host struct {
	ChatAgent Tool                 // The server's own tool.
	TaskArgs  func(*Task) args.Set // Declares its arguments.
	Defaults  chat.Sampling        // Its defaults.
	Provider  chat.Config
	Log       *slog.Logger
	ForPerson bool // The tools are called from the command line, and not over MCP.

	// ProjectFile is "", or the file in the working directory that has the key. It may be a cloned repository's.
	ProjectFile string
	Secrets     settings.Secrets // They must not reach a file, or the worker.

	NewTool      func(name, title, description string, newHandler func() Handler) Tool
	EncodeResult func(Result) string // As JSON, without the API key.
}

// A Service is what the server offers once it has started.
type Service struct {
	Tools        []Tool
	Purpose      string            // More words for the first line of the instructions.
	Instructions string            // More lines for the client's model.
	Summary      []string          // More lines for the command check.
	Problems     []string          // With the flags. While there is one, every call fails.
	Reserved     map[string]string // Arguments that no tool may ignore, with advice on each.
	Stop         func()            // If not nil, is called before the program exits.
}
