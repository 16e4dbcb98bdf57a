package chat

// Finding the cause of a failed request in the provider's words.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// fail records an error that the provider reported, by its status or inside a 200.
func (s *stream) fail(body []byte) {
	words, code := providerMessage(body)
	status := s.status
	lead := fmt.Sprintf("The provider answered HTTP %d", status)
	if status/100 == 2 { // OpenRouter, for one, has sent its status before it learns of the error.
		lead = "The provider reported an error"
		status = code
	}
	err := fault.New(causeOf(status, words, s.provider), "%s: %s.", lead, fault.Quote(words))
	err.Status = status
	err.RetryAfter = RetryAfter(s.header)
	if delay := regexp.MustCompile(`"retryDelay": *"([\d.]+)s"`).FindSubmatch(body); delay != nil { // Gemini's.
		err.RetryAfter, _ = strconv.ParseFloat(string(delay[1]), 64)
	}
	if status == 402 && err.RetryAfter > 0 { // OpenRouter, when too much is in flight.
		err.Cause = fault.RateLimited
	}
	onlyThought := s.Thought && s.text.Len() == 0
	if err.Cause == fault.TokensUsedUp || onlyThought && strings.Contains(words, "json_validate_failed") {
		err.Cause = fault.TokensUsedUp
		s.Finish = "length"
		s.Thought = true
	}
	if err.Cause == fault.Redirected {
		err.Text += " It points to " + fault.Quote(s.header("Location")) + "."
	}
	id := cmp.Or(s.header("X-Siliconcloud-Trace-Id"), s.header("X-Request-Id"), s.header("X-Generation-Id"))
	if id != "" { // The provider's support will ask for it.
		err.Text += " Its id for the request is " + fault.Quote(id) + "."
	}
	s.Err = err
	s.providerMessage = words
}

// Patterns for causes that the HTTP status does not show.
const (
	// OpenAI, Moonshot and Z.ai (1113) say it under 429, DashScope under 400, Volcengine
	// and SiliconFlow (30001) under 403, and MiniMax (1008) under 200.
	noCreditWords = `insufficient_quota|exceeded_current_quota|arrearage|AccountOverdue|code (30001|1113|1008)\b|` +
		`insufficient balance|balance is insufficient|balance is too low|budget.(has been )?exceeded`
	// SiliconFlow, DeepSeek, Mistral, Z.ai (1211) and others say it under 400.
	noModelWords = `model_not_found|\bmodel (\S+ )?((does )?not exist|not found)|not a valid model|` +
		`invalid model\b|not supported model|supported API model names|\bcode 1211\b|ModelNotOpen|OrModel.NotFound`
	// Gemini says it under 400, and MiniMax (1004) under 200.
	badKeyWords = `api.key (not valid|invalid|expired)|(invalid|incorrect).api.key|status_code 1004\b`
	// Those of Azure, DashScope, DeepSeek, Z.ai, Volcengine and OpenRouter, whose 403 would pass for a bad key.
	filterWords = `content_filter|data_?inspection_?failed|content exists risk|\bcode 1301\b|` +
		`SensitiveContentDetected|RiskDetection|requires moderation|; reasons `
	// llama-server says it under 500, OpenAI under 429, and LM Studio inside a 200. Z.ai has the code 1261.
	contextWords = `context.(length|size|window|is full)|max_seq_len|request too large|trying to keep the first|` +
		`exceeded model token limit|\bcode 1261\b`
	// OpenAI and Groq report it as an error when thinking has used up max_tokens.
	usedUpWords = `finish the message because max_tokens|max completion tokens reached`
	// Under 429, these would be about a rate.
	tooLongWords = `max_prompt_tokens|too long|(prompt|input).{0,20}(length|token count)|too many tokens`
)

func badRequest(status int) bool { return status == 400 || status == 422 }

// causeOf classifies an error by its message first, and then by its status.
func causeOf(status int, words, provider string) fault.Cause {
	says := func(pattern string) bool { return regexp.MustCompile("(?i)" + pattern).MatchString(words) }
	switch {
	case status == 429 && provider == "dashscope": // It calls a rate limit insufficient_quota.
		return fault.RateLimited
	case status == 402 || says(noCreditWords):
		return fault.NoCredit
	case says(noModelWords):
		return fault.NoModel
	case says(usedUpWords):
		return fault.TokensUsedUp
	case says(filterWords):
		return fault.Filtered
	case status == 413 || says(contextWords) || badRequest(status) && says(tooLongWords):
		return fault.ContextFull
	case status == 403 && says("logprobs"): // OpenAI forbids them for its reasoning models.
		return fault.Refused
	case status == 405 && says("is not supported"): // DeepInfra refuses a response_format so.
		return fault.Refused
	case status == 401 || status == 403 || says(badKeyWords):
		return fault.BadKey
	case status/100 == 3:
		return fault.Redirected
	case status == 429:
		return fault.RateLimited
	case badRequest(status):
		return fault.Refused
	case status == 503 && says(`\bloading\b`):
		return fault.Loading
	case status == 0 || status == 408 || status >= 500:
		return fault.ProviderFailed
	}
	return fault.WrongURL
}

// providerMessage finds the message in an error body, and a 4xx code if it has
// one. No two providers agree on its shape, so this looks at any depth.
func providerMessage(body []byte) (text string, code int) {
	var words []string
	var gather func(label string, value any)
	gather = func(label string, value any) {
		switch value := value.(type) {
		case string, float64:
			word := fmt.Sprint(value)
			n, _ := strconv.Atoi(word)
			if n/100 == 4 && (label == "code " || strings.HasPrefix(label, "status")) {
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
			for _, name := range []string{"error", "message", "detail", "msg", "metadata", "raw", "base_resp", "status_msg"} {
				gather("", value[name])
			}
			for _, name := range []string{"loc", "param", "code", "status", "status_code", "type", "reasons"} {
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
