package ext

import (
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// remedies adds to the table in the server's errors.go.
var remedies = map[fault.Cause]tool.Remedy{
	fault.TokensUsedUp: remedy("api", "fix_input", work.CutAdvice),

	cause.Cancelled:      remedy("network", "retry", "Call again only for what you still need."),
	cause.PlanTooLarge:   remedy("validation", "fix_input", "Split the work over several calls."),
	cause.NoVotes:        remedy("api", "fix_input", "Ask for one short answer, raise max_tokens, or give json_schema."),
	cause.CutJSON:        remedy("api", "retry", work.CutAdvice),
	cause.SchemaMismatch: remedy("api", "retry", "Call again, with a lower temperature or a simpler schema."),
	cause.Unreadable:     remedy("api", "fix_input", "Reword input_text as a plain question about each record."),
	cause.Incomplete:     remedy("api", "fix_input", "The text is in content, and the notes say how to get the rest."),
	cause.NotWritten:     remedy("validation", "fix_input", "Nothing is lost: see content and the notes."),
	cause.BrokenJSON: remedy("api", "fix_input",
		"Nothing was saved. Fix the text in content, or call again with another piece_size."),
	cause.Damaged: remedy("api", "retry", "Nothing was saved. The same call asks again about only those places. "+
		"If you want or accept another shape, add keep_shape: false."),
}

func remedy(kind, action, caller string) tool.Remedy {
	return tool.Remedy{Type: kind, Action: action, Caller: caller}
}
