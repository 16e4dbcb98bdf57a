package tool

import (
	"flag"
	"io"
	"log/slog"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
)

// An Extension adds tools to the server. Only Start must be set.
type Extension struct {
	Build    string // If set, is printed after the version.
	Usage    string // More lines for -h.
	Settings []settings.Setting
	Remedies map[fault.Cause]Remedy // For its own causes, and to replace the server's.

	// Flags declares its flags, and returns its subcommands.
	Flags func(flags *flag.FlagSet, taskArgs func(*Task) args.Set) map[string]Command
	// Start is called once the flags and settings have their values.
	Start func(Host) Service
}

// A Command is a subcommand that makes one call of a tool.
type Command struct {
	Tool      string
	Args      args.Set                                 // Each becomes a flag.
	CheckText func(words []string) error               // If not nil, checks the words after the flags.
	Hide      func(piped string) (hidden, note string) // If not nil, hides the credentials in piped text.
}

// A Host is what the server lends to an Extension.
type Host struct {
	ChatAgent Tool                 // The server's own tool.
	TaskArgs  func(*Task) args.Set // Declares its arguments.
	Defaults  chat.Sampling        // Its defaults.
	Provider  chat.Config
	Log       *slog.Logger
	Console   io.Writer // On the command line, stderr. It is nil when serving MCP.

	NewTool      func(name, description string, newHandler func() Handler) Tool
	EncodeResult func(Result) string // As JSON, without the API key.
}

// A Service is what the server offers once it has started.
type Service struct {
	Tools        []Tool
	Instructions string            // More lines for the client's model.
	Summary      []string          // More lines for the command check.
	Problems     []string          // With the flags. While there is one, every call fails.
	Reserved     map[string]string // Arguments that no tool may ignore, with advice on each.
	Stop         func()            // If not nil, is called before the program exits.
}
