package main

// The thinking model: one streamed reply, with its thinking and its tool calls.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/settings"
)

const (
	maxReply   = 64 << 20         // Bytes of one stream.
	maxSilence = 15 * time.Minute // A local model may be reading a long prompt, after others.
)

// A message is one of a conversation, as the API takes it.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"reasoning_content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type tokens struct {
	In  int `json:"prompt_tokens"`
	Out int `json:"completion_tokens"`
}

func (t *tokens) add(more tokens) { t.In, t.Out = t.In+more.In, t.Out+more.Out }

func (t tokens) String() string { return fmt.Sprintf("%d in, %d out", t.In, t.Out) }

// A reply is what the model said, so far as it came.
type reply struct {
	thinking, text, finish string
	calls                  []toolCall
	usage                  tokens

	// DeepSeek refuses a conversation with tools that lacks its reasoning_content.
	// Providers that use another name for it are not sent a field that they do not know.
	wantsThinkingBack bool
}

type thinker struct {
	endpoint   *url.URL
	model, key string
	headers    map[string]string
	maxTokens  uint
	gate       *gate

	mu       sync.Mutex
	optional members // Fields that are dropped if the provider refuses them.
	renamed  bool    // The provider wants max_completion_tokens.
}

// optionalFields asks for usage, and switches thinking on.
func optionalFields(provider string) members {
	fields := members{"stream_options": members{"include_usage": true}}
	switch provider {
	case "none":
	case "siliconflow", "dashscope":
		fields["enable_thinking"] = true
	case "deepseek", "zai", "moonshot", "minimax", "volcengine":
		fields["thinking"] = members{"type": "enabled"}
	case "openrouter":
		fields["reasoning"] = members{"effort": "medium"}
	case "openai":
		fields["reasoning_effort"] = "medium"
	default:
		fields["chat_template_kwargs"] = members{"enable_thinking": true}
	}
	return fields
}

// A refusal is a request that got no reply, and so cost nothing.
type refusal struct {
	status int // 0 if the connection failed.
	words  string
	wait   time.Duration
}

func (r *refusal) Error() string {
	if r.status == 0 {
		return "the thinking model cannot be reached: " + r.words
	}
	return fmt.Sprintf("the thinking model's provider answered HTTP %d: %.500s", r.status, r.words)
}

// ask gets one reply, and tries again while the provider is busy or away. Once the
// tools are closed they are still described, but may not be called.
func (t *thinker) ask(ctx context.Context, messages []message, tools []tool, closed bool, show observer) (reply, error) {
	for attempt := 1; ; {
		if err := t.gate.wait(ctx); err != nil {
			return reply{}, err
		}
		body := t.body(messages, tools, closed)
		r, err := t.post(ctx, body, show)
		no, refused := err.(*refusal)
		if refused {
			t.gate.pause(no.wait)
		}
		switch {
		case refused && no.status >= 401 && no.status <= 404: // The key, the credit, the model or the URL.
			t.gate.close(err)
			return r, err
		case refused && (no.status == 400 || no.status == 422):
			t.adapt(no.words)
			if slices.Equal(slices.Sorted(maps.Keys(body)), slices.Sorted(maps.Keys(t.body(messages, tools, closed)))) {
				return r, err // The next request would have the same fields.
			}
		case refused && (no.status == 0 || no.status == 429 || no.status >= 500) && attempt < 3 && no.wait <= maxPause:
			select {
			case <-time.After(time.Duration(attempt) * 500 * time.Millisecond):
				attempt++
			case <-ctx.Done():
				return r, ctx.Err()
			}
		default:
			return r, err
		}
	}
}

func (t *thinker) body(messages []message, tools []tool, closed bool) members {
	t.mu.Lock()
	defer t.mu.Unlock()
	body := members{"model": t.model, "messages": messages, "stream": true}
	maps.Copy(body, t.optional)
	if t.maxTokens > 0 && t.renamed {
		body["max_completion_tokens"] = t.maxTokens
	} else if t.maxTokens > 0 {
		body["max_tokens"] = t.maxTokens
	}
	var functions []members
	for _, tool := range tools {
		functions = append(functions, members{"type": "function",
			"function": members{"name": tool.Name, "description": tool.Description, "parameters": tool.InputSchema}})
	}
	if functions != nil {
		if body["tools"] = functions; closed {
			body["tool_choice"] = "none"
		}
	}
	return body
}

// adapt gives up the fields that a complaint names.
func (t *thinker) adapt(complaint string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	words := regexp.MustCompile(`\w+`).FindAllString(complaint, -1)
	maps.DeleteFunc(t.optional, func(name string, _ any) bool { return slices.Contains(words, name) })
	t.renamed = t.renamed || slices.Contains(words, "max_completion_tokens")
}

func (t *thinker) post(ctx context.Context, body members, show observer) (r reply, err error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	silence := time.AfterFunc(maxSilence, func() { hangUp(fmt.Errorf("the thinking model said nothing for %v", maxSilence)) })
	defer silence.Stop()

	data, err := json.Marshal(body)
	if err != nil {
		return r, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.endpoint.String(), bytes.NewReader(data))
	if err != nil {
		return r, err
	}
	req.Header.Set("Authorization", "Bearer "+t.key)
	req.Header.Set("Content-Type", "application/json")
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req) // Unlike a Client, it follows no redirect.
	if err != nil {
		return r, cmp.Or(context.Cause(ctx), error(&refusal{words: err.Error()}))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		words, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
		seconds := min(chat.RetryAfter(resp.Header.Get), 1e6)
		return r, &refusal{resp.StatusCode, t.secrets().Redact(strings.TrimSpace(string(words))), time.Duration(seconds * float64(time.Second))}
	}

	s := stream{show: show, places: map[int]int{}}
	limited := &io.LimitedReader{R: resp.Body, N: maxReply}
	if err = s.read(limited, func() { silence.Reset(maxSilence) }); err != nil && limited.N == 0 {
		err = fmt.Errorf("the thinking model's reply passed the lab's limit of %d MiB; cap it with -max-tokens", maxReply>>20)
	}
	s.thinking, s.text = s.thinkingSoFar.String(), s.textSoFar.String()
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return s.reply, err
}

// A stream gathers a reply from its events.
type stream struct {
	reply
	show                     observer
	thinkingSoFar, textSoFar strings.Builder
	places                   map[int]int // From the provider's index of a call to ours.
}

func (s *stream) read(body io.Reader, alive func()) error {
	var plain []byte // The body of a provider that does not stream.
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReply)
	for lines.Scan() {
		alive()
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		switch data = bytes.TrimSpace(data); {
		case !isEvent:
			plain = append(plain, data...)
		case string(data) == "[DONE]":
			return nil
		case len(data) > 0:
			if err := s.take(data); err != nil {
				return err
			}
		}
	}
	if json.Valid(plain) {
		if err := s.take(plain); err != nil {
			return err
		}
	}
	if s.finish == "" {
		return errors.Join(errors.New("the thinking model's reply broke off, or was no chat completion"), lines.Err())
	}
	return nil
}

func (s *stream) take(data []byte) error {
	type delta struct {
		Content, Reasoning string
		ReasoningContent   string `json:"reasoning_content"`
		ToolCalls          []struct {
			Index    int
			ID       string
			Function function
		} `json:"tool_calls"`
	}
	var chunk struct {
		Choices []struct {
			Delta, Message *delta
			FinishReason   string `json:"finish_reason"`
		}
		Usage *tokens
		Error *json.RawMessage
	}
	if err := json.Unmarshal(data, &chunk); err != nil || chunk.Error != nil {
		return fmt.Errorf("the thinking model's provider sent an error or a garbled event: %s", data)
	}
	s.usage = *cmp.Or(chunk.Usage, &s.usage)
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	d := cmp.Or(choice.Delta, choice.Message, &delta{})
	thinking := cmp.Or(d.ReasoningContent, d.Reasoning)
	s.wantsThinkingBack = s.wantsThinkingBack || d.ReasoningContent != ""
	s.thinkingSoFar.WriteString(thinking)
	s.textSoFar.WriteString(d.Content)
	s.show.stream(thinking, d.Content)

	// A call comes in pieces that share an index. Only the first has its id and name.
	for _, piece := range d.ToolCalls {
		i, known := s.places[piece.Index]
		if !known || piece.ID != "" && piece.Function.Name != "" && piece.ID != s.calls[i].ID {
			i, s.places[piece.Index] = len(s.calls), len(s.calls)
			s.calls = append(s.calls, toolCall{ID: cmp.Or(piece.ID, "call_"+rand.Text()), Type: "function"})
		}
		f := &s.calls[i].Function
		f.Name, f.Arguments = cmp.Or(f.Name, piece.Function.Name), f.Arguments+piece.Function.Arguments
	}
	s.finish = cmp.Or(choice.FinishReason, s.finish)
	if slices.Contains([]string{"error", "abort", "aborted", "insufficient_system_resource"}, s.finish) {
		return fmt.Errorf("the thinking model's provider gave up, with finish reason %q", s.finish)
	}
	return nil
}

func (t *thinker) secrets() settings.Secrets { return settings.NewSecrets(t.key, t.headers) }
