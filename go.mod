module thinking-agent-mcp

go 1.25.0
