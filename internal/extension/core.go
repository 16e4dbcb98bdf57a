//go:build core

// Package extension picks the server's extension at build time. With -tags core there is none.
package extension

import (
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

// New returns an extension that adds nothing. It only reserves the full build's
// arguments, since a call that ignored one would look like a success.
func New(settings.Dirs) (tool.Extension, console.Additions) {
	reserved := map[string]string{}
	for _, name := range []string{"mode", "max_rounds", "samples", "files", "json_schema", "save_to", "brief", "needs"} {
		reserved[name] = "leave it out, as only the server's full build has it"
	}
	start := func(host tool.Host) tool.Service {
		return tool.Service{Tools: []tool.Tool{host.ChatAgent}, Reserved: reserved}
	}
	return tool.Extension{Start: start}, console.Additions{Build: "core"}
}
