// Package cause names the kinds of error that only the extension has.
package cause

import "thinking-agent-mcp/internal/fault"

// The extension's causes. Package ext has the remedy for each.
const (
	Cancelled      fault.Cause = "job cancelled"
	NoVotes        fault.Cause = "no votes"
	CutJSON        fault.Cause = "JSON cut"
	SchemaMismatch fault.Cause = "schema mismatch"
	PlanTooLarge   fault.Cause = "plan too large"
	Unreadable     fault.Cause = "unreadable replies"
	Damaged        fault.Cause = "damaged rewrite"
	BrokenJSON     fault.Cause = "broken JSON"
	Incomplete     fault.Cause = "incomplete answer"
	NotWritten     fault.Cause = "not written"
)
