// Package cause names the kinds of error that only the extension has, and their remedies.
package cause

import (
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// The extension's causes.
const (
	Cancelled      fault.Cause = "job cancelled"
	NoVotes        fault.Cause = "no votes"
	CutJSON        fault.Cause = "JSON cut"
	SchemaMismatch fault.Cause = "schema mismatch"
	PlanTooLarge   fault.Cause = "plan too large"
	Unreadable     fault.Cause = "unreadable replies"
	Damaged        fault.Cause = "damaged rewrite"
	NoCodeBlock    fault.Cause = "no code block"
	LostCode       fault.Cause = "lost code"
	BrokenFile     fault.Cause = "broken file"
	Incomplete     fault.Cause = "incomplete answer"
	SeveralBlocks  fault.Cause = "several blocks"
	NotWritten     fault.Cause = "not written"
)

// CutAdvice says what to do about an answer that was cut.
const CutAdvice = "Raise max_tokens, or give max_rounds to have it continued."

// Remedies returns what to do about each cause. It adds to the table in the server's errors.go.
func Remedies() map[fault.Cause]tool.Remedy {
	return map[fault.Cause]tool.Remedy{
		fault.TokensUsedUp: remedy("api", "fix_input", CutAdvice),

		Cancelled:      remedy("network", "retry", "Call again only for what you still need."),
		PlanTooLarge:   remedy("validation", "fix_input", "Split the work over several calls."),
		NoVotes:        remedy("api", "fix_input", "Ask for one short answer, raise max_tokens, or give json_schema."),
		CutJSON:        remedy("api", "retry", CutAdvice),
		SchemaMismatch: remedy("api", "retry", "Call again, with a lower temperature or a simpler schema."),
		Unreadable:     remedy("api", "fix_input", "Reword input_text as a plain question about each record."),
		Incomplete:     remedy("api", "fix_input", "The text is in content or working. The notes say how to get the rest."),
		SeveralBlocks:  remedy("api", "fix_input", "Nothing was saved. Ask for one code block."),
		NotWritten:     remedy("validation", "fix_input", "Nothing is lost: see content or working, and the notes."),
		NoCodeBlock: remedy("api", "fix_input",
			"A reply must have just one whole code block. Name the change plainly, with one example of before and after."),
		LostCode: remedy("api", "retry", "Call again, or do as the notes say."),
		BrokenFile: remedy("api", "fix_input",
			"Nothing was saved. Fix the text yourself, or call again with another piece_size."),
		Damaged: remedy("api", "retry", "Nothing was saved. The same call asks again about only those places. "+
			`If you want or accept another shape, add keep_shape: false. To change code, give returns "patch".`),
	}
}

func remedy(kind, action, caller string) tool.Remedy {
	return tool.Remedy{Type: kind, Action: action, Caller: caller}
}
