package main

// What to do about each thing that can go wrong. The packages below only report
// what happened, and its cause.

import (
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

// remedies has, for each cause: the type of failure, the action to take, what
// the calling model can do, and what only the user can do. In the last, *_ stands
// for the prefix of the variables in use, such as OPENAI_.
var remedies = map[fault.Cause]tool.Remedy{
	fault.BadArguments: remedy("validation", "fix_input", "", ""), // Each problem names its own fix.
	fault.BadSettings:  remedy("config", "report", "", ""),
	fault.ServerBusy:   remedy("api", "backoff", "Wait for other calls to finish, and call again.", ""),
	fault.OverBudget:   remedy("api", "report", "", "decide whether to go on, or raise "+settings.Budget),
	fault.Bug:          remedy("api", "report", "", "report this as a bug in "+programName),

	fault.Timeout:        remedy("network", "retry", "Ask for less at once.", "raise "+timeoutSetting),
	fault.IdleTimeout:    remedy("network", "retry", "Call again.", "raise "+idleTimeoutSetting),
	fault.Interrupted:    remedy("network", "retry", "Call again.", ""),
	fault.ConnectionLost: remedy("network", "retry", "Call again.", ""),
	fault.Unreachable: remedy("network", "retry", "Call again shortly.",
		"check that the provider is running, and check *_BASE_URL and HTTPS_PROXY"),
	fault.BadCertificate: remedy("network", "report", "",
		"check *_BASE_URL or, for a private CA, set SSL_CERT_FILE or add it to the system's store"),
	fault.NotHTTPS: remedy("network", "report", "", "start *_BASE_URL with http://, if it is a local server"),

	fault.RateLimited:    remedy("api", "backoff", "Wait before calling again.", ""),
	fault.ProviderFailed: remedy("api", "retry", "The error is the provider's: call again shortly.", ""),
	fault.Loading:        remedy("api", "retry", "Call again once the model has loaded.", ""),
	fault.Refused:        remedy("api", "fix_input", "Change what it names.", ""),
	fault.Filtered:       remedy("api", "fix_input", "Reword the task, or leave out what the filter objects to.", ""),
	fault.ContextFull: remedy("api", "fix_input", "The worker's context is full: shorten the input, or lower max_tokens.",
		"raise a local model's context (for Ollama, OLLAMA_CONTEXT_LENGTH)"),
	fault.BadKey:   remedy("api", "report", "", "check that *_API_KEY is a key for this provider and this model"),
	fault.NoCredit: remedy("api", "report", "", "top up the account, which is out of credit"),
	fault.NoModel:  remedy("api", "report", "", "set *_MODEL to a model that this provider serves"),
	fault.Redirected: remedy("api", "report", "Redirects are not followed.",
		"set *_BASE_URL to that address, if it is to be trusted"),
	fault.WrongURL: remedy("api", "report", "", "check *_BASE_URL, which usually ends in /v1, and *_MODEL"),

	fault.StoppedAtOnce:  remedy("api", "fix_input", "Pass stop: [].", ""),
	fault.TokensUsedUp:   remedy("api", "fix_input", "Raise max_tokens.", ""),
	fault.NoAnswer:       remedy("api", "fix_input", "Reword the task.", ""),
	fault.AnswerTooLarge: remedy("api", "report", "Ask for less.", "check whether the model is stuck in a loop"),
}

func remedy(kind, action, caller, user string) tool.Remedy {
	return tool.Remedy{Type: kind, Action: action, Caller: caller, User: user}
}

// A status is the start of every result: whether the call succeeded and, if not, what to do.
type status struct {
	Success    bool     `json:"success"`
	Type       string   `json:"type,omitempty"`
	Action     string   `json:"action,omitempty"`
	Error      string   `json:"error,omitempty"`
	Message    string   `json:"message,omitempty"` // Repeats Error, as callers read either.
	Errors     []string `json:"errors,omitempty"`
	StatusCode *int     `json:"status_code,omitempty"` // A failure has it even when it is 0.
	RetryAfter float64  `json:"retry_after,omitempty"` // In seconds.
}

// statusOf looks up the remedy for err. If err is nil, the call has succeeded.
func (a *agent) statusOf(err *fault.Error) status {
	if err == nil {
		return status{Success: true}
	}
	r := a.remedies[err.Cause]
	text := strings.TrimSpace(err.Text + " " + r.Caller)
	if r.User != "" {
		lead := " The user can "
		if a.forPerson {
			lead = " You can "
		}
		text += lead + strings.ReplaceAll(r.User, "*_", a.cfg.family.Prefix) + "."
	}
	return status{
		Type:       r.Type,
		Action:     r.Action,
		Error:      text,
		Message:    text,
		Errors:     err.Details,
		StatusCode: &err.Status,
		RetryAfter: err.RetryAfter,
	}
}
