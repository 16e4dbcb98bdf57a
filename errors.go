package main

// What the caller should do about each thing that can go wrong. The layers
// below only say what happened, and name its cause.

import (
	"fmt"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
)

const maxFaults = 20 // That one refusal lists.

// A remedy says where a failure lies, and what to do next. Its cure starts with
// what the calling model can do, since that cannot change a setting.
type remedy struct{ kind, action, cure string }

const tellTheUser = "Tell the user to "

var remedies = [fault.Causes]remedy{
	fault.BadArguments: {"validation", "fix_input", ""}, // Each fault has its own cure,
	fault.BadSettings:  {"config", "report", ""},        // as has each setting.
	fault.Outgrown:     {"validation", "fix_input", "Split the work over several calls."},
	fault.ServerBusy:   {"api", "backoff", "Wait for other calls to finish, and call again."},
	fault.Bug:          {"api", "report", tellTheUser + "report this as a bug in " + programName + "."},

	fault.OutOfTime:      {"network", "retry", "Ask for less at once, or have the user raise that setting."},
	fault.Silence:        {"network", "retry", "Call again, or have the user raise " + idleTimeoutSetting + "."},
	fault.Interrupted:    {"network", "retry", "Call again."},
	fault.Cancelled:      {"network", "retry", "Call again only for what you still need."},
	fault.ConnectionLost: {"network", "retry", "Call again."},
	fault.Unreachable:    {"network", "retry", "Call again shortly. If that fails too, have the user check that it is running, and check " + settings.BaseURL + " and HTTPS_PROXY."},
	fault.Untrusted:      {"network", "report", tellTheUser + "check " + settings.BaseURL + " or, for a private CA, to set SSL_CERT_FILE or add it to the system's store."},
	fault.NotHTTPS:       {"network", "report", tellTheUser + "start " + settings.BaseURL + " with http://, if it is a local server."},

	fault.RateLimited:    {"api", "backoff", "Wait before calling again."},
	fault.ProviderFailed: {"api", "retry", "The fault is the provider's: call again shortly."},
	fault.Refused:        {"api", "fix_input", "Change what it names."},
	fault.ContextFull:    {"api", "fix_input", "The worker's context is full: shorten the input, lower max_tokens, or use chat_agent_map."},
	fault.BadKey:         {"api", "report", tellTheUser + "check that " + settings.Key + " is a key for this provider, and may use this model."},
	fault.NoCredit:       {"api", "report", tellTheUser + "top up the account, which is out of credit."},
	fault.NoModel:        {"api", "report", tellTheUser + "set " + settings.Model + " to a model that this provider serves."},
	fault.Redirected:     {"api", "report", "Redirects are not followed. " + tellTheUser + "set " + settings.BaseURL + " to that place, if they trust it."},
	fault.WrongURL:       {"api", "report", tellTheUser + "check " + settings.BaseURL + ", which usually ends in /v1, and " + settings.Model + "."},

	fault.StoppedAtOnce:  {"api", "fix_input", "Pass stop: []."},
	fault.TokensUsedUp:   {"api", "fix_input", "Raise max_tokens."},
	fault.NoAnswer:       {"api", "fix_input", "Reword the task."},
	fault.NoVotes:        {"api", "fix_input", "Ask for one short answer, raise max_tokens, or vote with json_schema."},
	fault.CutJSON:        {"api", "retry", "Raise max_tokens or max_rounds."},
	fault.Misfit:         {"api", "retry", "Call again, with a lower temperature or a simpler schema."},
	fault.AnswerTooLarge: {"api", "report", "Ask for less, or tell the user that the model may be stuck in a loop."},
	fault.NotWhole:       {"api", "fix_input", "The text is in content, and the notes say how to get the rest."},
	fault.NotWritten:     {"validation", "fix_input", "The whole text is in content: save it yourself."},
}

// fail makes r a failure. What it has of an answer stays.
func (r *result) fail(f *fault.Fault) {
	remedy := remedies[f.Cause]
	r.Success, r.Type, r.Action = false, remedy.kind, remedy.action
	r.Error = strings.TrimSpace(f.Text + " " + remedy.cure)
	r.Message, r.Errors, r.Status, r.RetryAfter = r.Error, f.Details, &f.Status, f.RetryAfter
}

func failure(f *fault.Fault) (r result) {
	r.fail(f)
	return r
}

// invalid refuses a call for the faults in its arguments.
func invalid(faults ...string) result {
	faults = fault.Few(faults, maxFaults)
	return failure(&fault.Fault{Cause: fault.BadArguments, Text: fmt.Sprintf("Nothing was sent: %s.", strings.Join(faults, "; ")), Details: faults})
}

// failAs gives r the failure of one of its parts.
func (r *result) failAs(part result) {
	r.Success, r.Type, r.Action, r.Status, r.RetryAfter = false, part.Type, part.Action, part.Status, part.RetryAfter
	r.Error, r.Message = part.Error, part.Error
}
