package chat

// Reading an answer: server-sent events, or the plain JSON of a provider that
// does not stream.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// MaxAnswer limits an answer, and one event of its stream.
const MaxAnswer = 16 << 20

// TooLarge returns the error for an answer that is over MaxAnswer.
func TooLarge() *fault.Error {
	return fault.New(fault.AnswerTooLarge, "The answer passed the limit of %d MiB.", MaxAnswer>>20)
}

// A chunk is one event of a stream, or a whole plain answer. What providers
// send in more than one type is left raw.
type chunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Index        int             `json:"index"`
		Delta        delta           `json:"delta"`
		Message      delta           `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Logprobs     json.RawMessage `json:"logprobs"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage       json.RawMessage `json:"usage"`
	Error       json.RawMessage `json:"error"`
	Code        json.RawMessage `json:"code"` // SiliconFlow's errors have this in place of "error".
	Fingerprint json.RawMessage `json:"system_fingerprint"`
	Timings     json.RawMessage `json:"timings"`
	BaseResp    struct {
		Code int `json:"status_code"` // MiniMax's is not 0 after an error.
	} `json:"base_resp"`
}

type delta struct {
	Content          content `json:"content"`
	ReasoningContent content `json:"reasoning_content"`
	Reasoning        content `json:"reasoning"`
	Refusal          content `json:"refusal"`
}

// content arrives as a string, a number, or a list of parts.
type content struct {
	text    string
	thought bool // It had a part that was thinking.
}

// UnmarshalJSON accepts each of those forms.
func (c *content) UnmarshalJSON(raw []byte) error {
	switch first := raw[0]; {
	case first == '"':
		c.text, _ = wire.String(raw)
	case first == '-' || '0' <= first && first <= '9':
		c.text = string(raw)
	case first == '[':
		var parts []struct{ Type, Text string }
		if err := json.Unmarshal(raw, &parts); err != nil {
			return err
		}
		var text strings.Builder
		for _, part := range parts {
			if part.Type == "thinking" || part.Type == "reasoning" {
				c.thought = true
			} else {
				text.WriteString(part.Text)
			}
		}
		c.text = text.String()
	case first != 'n':
		return json.Unmarshal(raw, &c.text) // For its error.
	}
	return nil
}

// A stream gathers one response into a Reply.
type stream struct {
	Reply
	status   int
	header   func(name string) string
	provider string
	onText   func(string)
	onFinish func()

	chunk     chunk // Reused, as there is an event for each token.
	text      strings.Builder
	filter    thinkFilter
	software  string // The provider's, if it shows.
	sawChoice bool
	sawDelta  bool
}

// failureReasons are the finish reasons with which OpenRouter, vLLM, DeepSeek and Z.ai report a failure.
var failureReasons = []string{"error", "abort", "aborted", "insufficient_system_resource", "network_error"}

// read reads the whole body, and sets either Err or a finish reason.
func (s *stream) read(ctx context.Context, body io.Reader) {
	plain, err := s.readEvents(body)
	isStream := strings.HasPrefix(s.header("Content-Type"), "text/event-stream")
	if err == io.EOF && !s.sawChoice && (len(plain) > 0 || !isStream) {
		s.addChunk(plain)
		err = nil
	}
	s.emit(s.filter.flush())
	s.Text = s.filter.withoutUnopenedBlock(s.text.String())
	s.Gap = s.filter.gap.String()
	s.Thought = s.Thought || s.filter.thought || s.Usage != nil && s.Usage.ThinkingTokens > 0

	switch {
	case s.Err != nil:
	case err == wire.ErrTooLong:
		s.Err = TooLarge()
	case slices.Contains(failureReasons, s.Finish):
		s.Err = fault.New(fault.ProviderFailed, "The provider gave up on the answer, with finish reason %q.", s.Finish)
	case err != nil && s.Finish == "": // With a finish reason, at most the usage is missing.
		s.Err = networkError(ctx, err)
	case !s.sawChoice:
		reply := fault.Quote(string(plain))
		s.Err = fault.New(fault.WrongURL, "The provider's reply is not a chat completion: %s.", reply)
	default:
		s.Finish = cmp.Or(s.Finish, "unknown")
	}
}

// readEvents reads events until [DONE] or an error event, when err is nil, or until
// the body ends. It returns the lines that were no part of an event stream.
func (s *stream) readEvents(body io.Reader) (plain []byte, err error) {
	lines := wire.LineReader{In: bufio.NewReader(body), Limit: MaxAnswer}
	var pending []byte // An event whose first line was not JSON by itself.
	inError := false   // The event is named "error", whatever its data looks like.
	for s.Err == nil {
		line, err := lines.Next()
		if err != nil {
			s.addChunk(pending)
			return plain, err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch string(field) {
		case "data":
			if string(value) == "[DONE]" && pending == nil {
				return nil, nil
			}
			if inError {
				s.fail(value)
				continue
			}
			if pending == nil {
				ok := len(value) == 0 || s.addChunk(value) // Some providers send no blank line after an event.
				if ok {
					continue
				}
			}
			pending = append(pending, value...)
			pending = append(pending, '\n')
		case "": // A comment, or the blank line that ends an event.
			if len(line) == 0 && pending != nil {
				ok := s.addChunk(pending)
				if !ok {
					event := fault.Quote(string(pending))
					s.Err = fault.New(fault.ProviderFailed, "The provider sent a garbled event: %s.", event)
				}
				pending = nil
			}
		case "event":
			inError = string(value) == "error"
		case "id", "retry":
		default:
			plain = append(plain, line...)
			plain = append(plain, '\n')
		}
		if len(pending)+len(plain) > MaxAnswer {
			return nil, wire.ErrTooLong
		}
	}
	return nil, nil
}

// addChunk adds data to the answer, and reports whether it was a chunk.
func (s *stream) addChunk(data []byte) bool {
	c := &s.chunk
	clear(c.Choices[:cap(c.Choices)])
	*c = chunk{Choices: c.Choices[:0]}
	if json.Unmarshal(data, c) != nil {
		return false
	}
	s.Model = cmp.Or(c.Model, s.Model)
	s.Usage = cmp.Or(readUsage(c.Usage), s.Usage) // Where every chunk has it, it is the total so far.
	if string(c.Fingerprint) == `"fp_ollama"` {
		s.software = "ollama"
	} else if !wire.Absent(c.Timings) {
		s.software = "llamacpp"
	}
	if len(c.Choices) > 0 && c.Choices[0].Index == 0 {
		choice := &c.Choices[0]
		s.sawChoice = true
		s.sawDelta = s.sawDelta || choice.Delta.Content.text != ""
		d := choice.Delta
		if !s.sawDelta && choice.Message != (delta{}) { // After deltas, a message only repeats them.
			d = choice.Message
		}
		s.addDelta(d)
		if !wire.Absent(choice.Logprobs) {
			s.Logprobs = append(s.Logprobs, Logprobs{s.ContentBytes, len(d.Content.text), choice.Logprobs})
		}
		s.ContentBytes += len(d.Content.text)
		if choice.FinishReason != "" || s.Finish != "" && d.Content.text != "" {
			s.Finish = cmp.Or(choice.FinishReason, s.Finish)
			s.onFinish()
		}
		if !wire.Absent(choice.Error) {
			s.fail(choice.Error)
		}
	}
	isBareCode := len(c.Choices) == 0 && wire.Absent(c.Usage) && !wire.Absent(c.Code)
	if !wire.Absent(c.Error) || c.BaseResp.Code != 0 || isBareCode {
		s.fail(data)
	}
	return true
}

func (s *stream) addDelta(d delta) {
	thinking := cmp.Or(d.ReasoningContent.text, d.Reasoning.text)
	s.Thought = s.Thought || d.Content.thought || strings.TrimSpace(thinking) != ""
	if len(s.refusal) < 2000 { // More than is ever quoted.
		s.refusal += d.Refusal.text
	}
	s.emit(s.filter.write(d.Content.text))
	s.generatedBytes += len(d.Content.text) + len(thinking)
	if s.generatedBytes > MaxAnswer {
		s.Err = TooLarge()
	}
}

func (s *stream) emit(text string) {
	if text != "" {
		s.text.WriteString(text)
		s.onText(text)
	}
}

// readUsage accepts 3.0 and "3" for 3. It returns nil if there is no count to be read.
func readUsage(raw json.RawMessage) *Usage {
	if wire.Absent(raw) {
		return nil
	}
	members := wire.Members(raw)
	found := false
	count := func(members wire.Object, name string) int64 {
		n, err := strconv.ParseFloat(strings.Trim(string(members[name]), `"`), 64)
		if err != nil || !(0 <= n && n < 1e12) {
			return 0
		}
		found = true
		return int64(n)
	}
	u := Usage{
		PromptTokens:     count(members, "prompt_tokens"),
		CompletionTokens: count(members, "completion_tokens"),
		TotalTokens:      count(members, "total_tokens"),
		CachedTokens:     count(wire.Members(members["prompt_tokens_details"]), "cached_tokens"),
		ThinkingTokens:   count(wire.Members(members["completion_tokens_details"]), "reasoning_tokens"),
	}
	u.TotalTokens = cmp.Or(u.TotalTokens, u.PromptTokens+u.CompletionTokens)
	if u.PromptTokens > 0 { // Gemini's thinking shows only in the total.
		u.ThinkingTokens = max(u.ThinkingTokens, u.TotalTokens-u.PromptTokens-u.CompletionTokens)
	}
	if !found {
		return nil
	}
	return &u
}
