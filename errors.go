package main

// The one failure type, and how everything that can go wrong becomes one.

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A cause tells the caller where a failure lies and what to do next, and tells
// this server whether another attempt could help.
type cause struct {
	Type      string `json:"type"`
	Action    string `json:"action"`
	transient bool
}

var (
	badArguments   = cause{"validation", "fix_input", false}
	badSettings    = cause{"config", "report", false}
	unreachable    = cause{"network", "retry", false} // Also out of time.
	connectionLost = cause{"network", "retry", true}
	untrusted      = cause{"network", "report", false}
	rateLimited    = cause{"api", "backoff", true}
	serverBusy     = cause{"api", "backoff", false}
	providerFault  = cause{"api", "retry", true}
	badAnswer      = cause{"api", "retry", false}
	needsTheUser   = cause{"api", "report", false}
	badRequest     = cause{"api", "fix_input", false}
)

// A failure is the error part of a result.
type failure struct {
	cause
	Text       string   `json:"error"`
	Message    string   `json:"message"` // Repeats Text, as callers read either.
	Errors     []string `json:"errors,omitempty"`
	Status     int      `json:"status_code"`
	RetryAfter float64  `json:"retry_after,omitempty"` // In seconds.

	words string // The provider's own, in full.
}

func (f *failure) Error() string { return f.Text }

// fail makes a failure. Its text should give the cause and then the cure.
func fail(c cause, format string, args ...any) *failure {
	return &failure{cause: c, Text: fmt.Sprintf(format, args...)}
}

func invalid(faults ...string) *failure {
	f := fail(badArguments, "Nothing was sent: %s.", strings.Join(faults, "; "))
	f.Errors = faults
	return f
}

func answerTooLarge() *failure {
	return fail(needsTheUser, "The answer passed the limit of %d MiB. Ask for less, or check that the model is not stuck in a loop.", maxAnswer/mib)
}

// emptyAnswer explains a result that succeeded with no text.
func emptyAnswer(r result) *failure {
	why := "Reword the task, or try another model."
	switch {
	case r.FinishReason == "content_filter":
		why = "The provider's content filter withheld it: reword the task."
	case r.FinishReason == "length" && r.thought:
		why = "The model spent all of max_tokens on thinking: raise max_tokens."
	case r.FinishReason == "length":
		why = "It reached max_tokens before any text: raise max_tokens."
	case r.stopSent:
		why = "A stop sequence probably came before any text: pass stop: []."
	}
	return fail(badRequest, "The answer is empty. %s", why)
}

// refusedAsSent reports whether the provider objected to the request's content.
func (f *failure) refusedAsSent() bool {
	return f != nil && f.cause == badRequest && (f.Status == 400 || f.Status == 422)
}

// interrupted explains why ctx is done. Our timeouts end it with their failure.
func interrupted(ctx context.Context) *failure {
	if f, ok := context.Cause(ctx).(*failure); ok {
		return f
	}
	return fail(unreachable, "The call was interrupted, because it was cancelled or the server is shutting down. Call again.")
}

// networkFailure explains an error from sending a request or reading its answer.
func networkFailure(ctx context.Context, err error) *failure {
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	if wrapper, ok := err.(*url.Error); ok {
		err = wrapper.Err // The URL's query may hold a secret.
	}
	var certificate *tls.CertificateVerificationError
	var op *net.OpError
	switch {
	case errors.As(err, &certificate):
		return fail(untrusted, "The provider's certificate is not trusted (%v). Check %s; for a private CA, set SSL_CERT_FILE or add it to the system's store.", err, baseURLSetting)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fail(untrusted, "The provider does not speak HTTPS. If it is a local server, start %s with http://.", baseURLSetting)
	case errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect"):
		return fail(unreachable, "The provider cannot be reached (%v). Check that it is running, and check %s and HTTPS_PROXY.", err, baseURLSetting)
	}
	return fail(connectionLost, "The connection to the provider was lost before the answer ended (%v). Call again.", err)
}

// Providers report these two under any status.
const (
	noCredit = `(?i)insufficient_quota|arrearage|\bcode 30001\b|insufficient balance|balance is insufficient`
	noModel  = `(?i)model_not_found|\bmodel (\S+ )?((does )?not exist|not found)|not a valid model|invalid model name`
)

// providerFailure explains an error that the provider reported, by its status
// or, inside a 200, by its body alone.
func providerFailure(resp *http.Response, body []byte, key string) *failure {
	status, words := resp.StatusCode, providerWords(body, key)
	c, cure := needsTheUser, "Check "+baseURLSetting+", which usually ends in /v1, and "+modelSetting+"."
	switch {
	case status == 402 || regexp.MustCompile(noCredit).MatchString(words):
		cure = "The account is out of credit: top it up."
	case regexp.MustCompile(noModel).MatchString(words):
		cure = "Set " + modelSetting + " to a model that this provider serves."
	case status/100 == 3:
		cure = fmt.Sprintf("Redirects are not followed. If you trust %.300q, set %s to it.", blankKey(resp.Header.Get("Location"), key), baseURLSetting)
	case status == 401 || status == 403:
		cure = "Check that " + keySetting + " is a key for this provider, and may use this model."
	case status == 429:
		c, cure = rateLimited, "Wait before calling again, or lower THINKING_AGENT_CONCURRENCY."
	case status == 400 || status == 413 || status == 422:
		c, cure = badRequest, "Change what it names. If the context is full, shorten the input or lower max_tokens."
	case status == 408 || status >= 500 || status/100 == 2:
		c, cure = providerFault, "The fault is the provider's: call again shortly."
	}
	lead := fmt.Sprintf("The provider answered HTTP %d", status)
	if status/100 == 2 {
		lead, status = "The provider reported an error", 0
	}
	f := fail(c, "%s: %s. %s", lead, excerpt(words), cure)
	f.Status, f.RetryAfter, f.words = status, retryAfter(resp.Header), words
	if id := cmp.Or(resp.Header.Get("X-Siliconcloud-Trace-Id"), resp.Header.Get("X-Request-Id"), resp.Header.Get("X-Generation-Id")); id != "" {
		f.Text += " Its id for the request is " + excerpt(blankKey(id, key)) + "."
	}
	return f
}

// providerWords finds the message in an error body. No two providers agree on
// its shape, so this gathers the telling members at any depth.
func providerWords(body []byte, key string) string {
	var words []string
	var gather func(label string, value any)
	gather = func(label string, value any) {
		switch value := value.(type) {
		case string, float64:
			if word := label + fmt.Sprint(value); value != "" && len(words) < 50 && !slices.Contains(words, word) {
				words = append(words, word)
			}
		case []any:
			for _, item := range value {
				gather(label, item)
			}
		case map[string]any:
			for _, name := range []string{"error", "message", "detail", "msg", "metadata", "raw"} {
				gather("", value[name])
			}
			for _, name := range []string{"loc", "param", "code", "type"} {
				gather(name+" ", value[name])
			}
		}
	}
	var value any
	if json.Unmarshal(body, &value) == nil {
		gather("", value)
	}
	return blankKey(cmp.Or(strings.Join(words, "; "), string(body)), key)
}

// excerpt quotes the start of text, which may be a whole web page.
func excerpt(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if start := fmt.Sprintf("%.500s", text); len(start) < len(text) {
		text = start + "…"
	}
	return "“" + text + "”"
}

// retryAfter returns the seconds that the provider asks us to wait, or 0.
func retryAfter(header http.Header) float64 {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(value, 64)
	if date, err := http.ParseTime(value); err == nil {
		seconds = math.Ceil(time.Until(date).Seconds())
	}
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	}
	if seconds > 0 && !math.IsInf(seconds, 0) {
		return seconds
	}
	return 0
}
