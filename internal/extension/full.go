//go:build !core

// Package extension picks the server's extension at build time. With -tags core there is none.
package extension

import (
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

// New returns the extension in internal/ext.
func New(dirs settings.Dirs) (tool.Extension, console.Additions) { return ext.New(dirs) }
