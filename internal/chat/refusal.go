package chat

// Finding the cause of a failed request, in Go's errors and the provider's words.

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

	"thinking-agent-mcp/internal/fault"
)

// networkFault explains an error from sending a request or reading its answer.
func networkFault(ctx context.Context, err error) *fault.Fault {
	if ctx.Err() != nil {
		return fault.Ended(ctx)
	}
	if wrapper, ok := err.(*url.Error); ok {
		err = wrapper.Err // The URL's query may hold a secret.
	}
	var certificate *tls.CertificateVerificationError
	var op *net.OpError
	switch {
	case errors.As(err, &certificate):
		return fault.New(fault.Untrusted, "The provider's certificate is not trusted (%v).", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.New(fault.NotHTTPS, "The provider does not speak HTTPS.")
	case errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect"):
		return fault.New(fault.Unreachable, "The provider cannot be reached (%v).", err)
	}
	return fault.New(fault.ConnectionLost, "The connection to the provider was lost before the answer ended (%v).", err)
}

// fail takes an error that the provider reported, by its status or inside a 200.
func (s *stream) fail(body []byte) {
	status, header := s.resp.StatusCode, s.resp.Header
	words, code := providerWords(body)
	lead := fmt.Sprintf("The provider answered HTTP %d", status)
	if status/100 == 2 {
		lead, status = "The provider reported an error", code
	}
	f := fault.New(causeOf(status, words, s.provider), "%s: %s.", lead, fault.Quote(words))
	f.Status, f.RetryAfter = status, RetryAfter(header)
	if f.Cause == fault.Redirected {
		f.Text += " It points to " + fault.Quote(header.Get("Location")) + "."
	}
	if id := cmp.Or(header.Get("X-Siliconcloud-Trace-Id"), header.Get("X-Request-Id"), header.Get("X-Generation-Id")); id != "" {
		f.Text += " Its id for the request is " + fault.Quote(id) + "."
	}
	s.Fault, s.complaint = f, words
}

// causeOf goes by the words first, since providers report some causes under any status.
func causeOf(status int, words, provider string) fault.Cause {
	says := func(phrases ...string) bool {
		return regexp.MustCompile("(?i)" + strings.Join(phrases, "|")).MatchString(words)
	}
	badRequest := status == 400 || status == 422
	switch {
	case status == 429 && provider == "dashscope": // It calls a rate limit insufficient_quota.
		return fault.RateLimited
	case status == 402 || says("insufficient_quota", "arrearage", `\bcode 30001\b`, "insufficient balance", "balance is insufficient"):
		return fault.NoCredit
	case says("model_not_found", `\bmodel (\S+ )?((does )?not exist|not found)`, "not a valid model", "invalid model name"):
		return fault.NoModel
	case status == 401 || status == 403 || says("api.key (not valid|invalid|expired)", "(invalid|incorrect).api.key"):
		return fault.BadKey
	case status/100 == 3:
		return fault.Redirected
	case status == 429:
		return fault.RateLimited
	case status == 413, badRequest && says("context.(length|size|window|is full)", "max_seq_len", "max_prompt_tokens",
		"(prompt|input).{0,20}(too long|length|token count)", "too many tokens"):
		return fault.ContextFull
	case badRequest:
		return fault.Refused
	case status == 0 || status == 408 || status >= 500:
		return fault.ProviderFailed
	}
	return fault.WrongURL
}

// providerWords finds the message in an error body, and a 4xx code if it has
// one. No two providers agree on its shape, so this looks at any depth.
func providerWords(body []byte) (text string, code int) {
	var words []string
	var gather func(label string, value any)
	gather = func(label string, value any) {
		switch value := value.(type) {
		case string, float64:
			word := fmt.Sprint(value)
			if n, _ := strconv.Atoi(word); n/100 == 4 && (label == "code " || label == "status ") {
				code = n
			}
			if word != "" && len(words) < 50 && !slices.Contains(words, label+word) {
				words = append(words, label+word)
			}
		case []any:
			for _, item := range value {
				gather(label, item)
			}
		case map[string]any:
			for _, name := range []string{"error", "message", "detail", "msg", "metadata", "raw"} {
				gather("", value[name])
			}
			for _, name := range []string{"loc", "param", "code", "status", "type"} {
				gather(name+" ", value[name])
			}
		}
	}
	var value any
	if json.Unmarshal(body, &value) == nil {
		gather("", value)
	}
	return cmp.Or(strings.Join(words, "; "), string(body)), code
}

// RetryAfter returns the seconds that a provider asks us to wait, or 0.
func RetryAfter(header http.Header) float64 {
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
