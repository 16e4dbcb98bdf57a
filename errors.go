package main

// What the caller should do about each thing that can go wrong. The layers
// below only say what happened, and name its cause.

import (
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
)

// A remedy says where a failure lies, and what to do next. Its cure starts with
// what the calling model can do, since that cannot change a setting.
type remedy struct{ kind, action, cure string }

const tellTheUser = "Tell the user to "

var remedies = [fault.Causes]remedy{
	fault.BadArguments: {"validation", "fix_input", ""}, // Each fault has its own cure,
	fault.BadSettings:  {"config", "report", ""},        // as has each setting.
	fault.Outgrown:     {"validation", "fix_input", "Split the work over several calls."},
	fault.ServerBusy:   {"api", "backoff", "Wait for other calls to finish, and call again."},
	fault.OverBudget:   {"api", "report", "Ask the user whether to go on, or to raise " + budgetSetting + "."},
	fault.Bug:          {"api", "report", tellTheUser + "report this as a bug in " + programName + "."},

	fault.OutOfTime:      {"network", "retry", "Ask for less at once, or have the user raise that setting."},
	fault.Silence:        {"network", "retry", "Call again, or have the user raise " + idleTimeoutSetting + "."},
	fault.Interrupted:    {"network", "retry", "Call again."},
	fault.Cancelled:      {"network", "retry", "Call again only for what you still need."},
	fault.ConnectionLost: {"network", "retry", "Call again."},
	fault.Unreachable: {"network", "retry", "Call again shortly. If that fails too, " +
		"have the user check that it is running, and check " + settings.BaseURL + " and HTTPS_PROXY."},
	fault.Untrusted: {"network", "report", tellTheUser + "check " + settings.BaseURL +
		" or, for a private CA, to set SSL_CERT_FILE or add it to the system's store."},
	fault.NotHTTPS: {"network", "report",
		tellTheUser + "start " + settings.BaseURL + " with http://, if it is a local server."},

	fault.RateLimited:    {"api", "backoff", "Wait before calling again."},
	fault.ProviderFailed: {"api", "retry", "The fault is the provider's: call again shortly."},
	fault.Loading:        {"api", "retry", "Call again once the model has loaded."},
	fault.Refused:        {"api", "fix_input", "Change what it names."},
	fault.Filtered:       {"api", "fix_input", "Reword the task, or leave out what the content filter objects to."},
	fault.ContextFull: {"api", "fix_input",
		"The worker's context is full: shorten the input, lower max_tokens, or use chat_agent_map."},
	fault.BadKey: {"api", "report",
		tellTheUser + "check that " + settings.Key + " is a key for this provider, and may use this model."},
	fault.NoCredit: {"api", "report", tellTheUser + "top up the account, which is out of credit."},
	fault.NoModel:  {"api", "report", tellTheUser + "set " + settings.Model + " to a model that this provider serves."},
	fault.Redirected: {"api", "report", "Redirects are not followed. " +
		tellTheUser + "set " + settings.BaseURL + " to that place, if they trust it."},
	fault.WrongURL: {"api", "report",
		tellTheUser + "check " + settings.BaseURL + ", which usually ends in /v1, and " + settings.Model + "."},

	fault.StoppedAtOnce:  {"api", "fix_input", "Pass stop: []."},
	fault.TokensUsedUp:   {"api", "fix_input", "Raise max_tokens."},
	fault.NoAnswer:       {"api", "fix_input", "Reword the task."},
	fault.NoVotes:        {"api", "fix_input", "Ask for one short answer, raise max_tokens, or vote with json_schema."},
	fault.CutJSON:        {"api", "retry", "Raise max_tokens or max_rounds."},
	fault.Misfit:         {"api", "retry", "Call again, with a lower temperature or a simpler schema."},
	fault.AnswerTooLarge: {"api", "report", "Ask for less, or tell the user that the model may be stuck in a loop."},
	fault.NotWhole:       {"api", "fix_input", "The text is in content, and the notes say how to get the rest."},
	fault.NotWritten:     {"validation", "fix_input", "The whole text is in content: save it yourself."},
	fault.BrokenJSON: {"api", "fix_input",
		"Mend the text in content, or call again with a piece_size that takes the whole file."},
}

// A verdict is the start of every result: whether the call succeeded and, if not, what to do.
type verdict struct {
	Success    bool     `json:"success"`
	Type       string   `json:"type,omitempty"`
	Action     string   `json:"action,omitempty"`
	Error      string   `json:"error,omitempty"`
	Message    string   `json:"message,omitempty"` // Repeats Error, as callers read either.
	Errors     []string `json:"errors,omitempty"`
	Status     *int     `json:"status_code,omitempty"` // A failure has it even when it is 0.
	RetryAfter float64  `json:"retry_after,omitempty"` // In seconds.
}

// verdictOn looks up a fault's remedy. Without a fault, the call has succeeded.
func verdictOn(f *fault.Fault) verdict {
	if f == nil {
		return verdict{Success: true}
	}
	remedy := remedies[f.Cause]
	text := strings.TrimSpace(f.Text + " " + remedy.cure)
	return verdict{
		Type:       remedy.kind,
		Action:     remedy.action,
		Error:      text,
		Message:    text,
		Errors:     f.Details,
		Status:     &f.Status,
		RetryAfter: f.RetryAfter,
	}
}

// failure is the result of a call that has nothing to show but its fault.
func failure(f *fault.Fault, notes ...string) result {
	return result{verdict: verdictOn(f), Notes: notes}
}

const maxFaults = 20 // That one refusal lists.

// invalid makes one fault of all those in a call's arguments, or returns nil if there are none.
func invalid(faults fault.List) *fault.Fault {
	if faults == nil {
		return nil
	}
	listed := fault.Few(faults, maxFaults)
	f := fault.New(fault.BadArguments, "Nothing was sent: %s.", strings.Join(listed, "; "))
	f.Details = listed
	return f
}
