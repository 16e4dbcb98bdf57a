package chat

// What is asked of the provider, and what comes back.

import (
	"cmp"
	"encoding/json"
	"slices"

	"thinking-agent-mcp/internal/fault"
)

// BytesPerToken is the estimate that stands in where no provider has counted.
const BytesPerToken = 4

// A Message is one message of a conversation.
type Message struct {
	Role  string
	Parts []string // Joined, they are its content. Many messages can so share one copy of a long text.
	Flag  string   // If set, a member of the message that is sent as true.
}

// NewMessages starts a conversation: a system message, unless that is empty, and a user message.
func NewMessages(system string, user ...string) (messages []Message) {
	if system != "" {
		messages = []Message{{Role: "system", Parts: []string{system}}}
	}
	return append(messages, Message{Role: "user", Parts: user})
}

// Sampling holds the parameters that shape an answer. A nil field is not set.
type Sampling struct {
	Temperature *float64
	TopP        *float64
	MaxTokens   *int
	Seed        *int64
	Stop        []string
}

// Or returns s, with what it does not set taken from other.
func (s Sampling) Or(other Sampling) Sampling {
	s.Temperature = cmp.Or(s.Temperature, other.Temperature)
	s.TopP = cmp.Or(s.TopP, other.TopP)
	s.MaxTokens = cmp.Or(s.MaxTokens, other.MaxTokens)
	s.Seed = cmp.Or(s.Seed, other.Seed)
	if s.Stop == nil {
		s.Stop = other.Stop
	}
	return s
}

// A Request asks for one completion.
type Request struct {
	Messages []Message
	Explicit Sampling // What the caller chose. It is never dropped.
	Defaults Sampling // What the server chose for the rest. It is dropped if the provider refuses it.

	Required []Field // More members of the body.
	Optional []Field // Members that are dropped after a refusal, even one that does not name them.
	Exact    bool    // After a refusal, return the error and drop nothing.

	// Bulk marks one of many requests of a call. It waits out an outage,
	// and is sent again from its start if its stream breaks.
	Bulk bool
}

// Sampling returns the explicit values, with the defaults for the rest.
func (r Request) Sampling() Sampling { return r.Explicit.Or(r.Defaults) }

// A Reply is the result of a Request. Even beside Err it has the text that arrived, and what that cost.
type Reply struct {
	Text   string
	Finish string // The provider's finish reason.
	Model  string
	Usage  *Usage // Of all attempts; nil if the provider reported none.
	Err    *fault.Error

	PromptTokens    int64    // Of the last attempt, or 0.
	PromptTruncated bool     // The provider seems to have dropped a part of the prompt.
	Thought         bool     // The model thought, though it was told not to.
	Gap             string   // The white space between a block of thinking and Text.
	StopSent        bool     // The request had stop sequences.
	Dropped         []string // Refused fields that would have shaped the answer.
	ContentBytes    int      // The size of Text, with any thinking that was removed from its start.
	Logprobs        []Logprobs

	generatedBytes  int    // Of the text and all thinking.
	refusal         string // The model's reason for giving no answer.
	providerMessage string // The provider's own words on Err, in full.
}

// Logprobs is the member "logprobs" of one chunk, and the place of that chunk's content.
type Logprobs struct {
	Offset, Size int
	JSON         json.RawMessage
}

// Mistral and Z.ai have finish reasons of their own for a context that has filled up.
var contextFilled = []string{"model_length", "model_context_window_exceeded"}

// Cut reports whether the answer ran out of tokens.
func (r Reply) Cut() bool {
	return r.Finish == "length" || r.Finish == "max_tokens" || slices.Contains(contextFilled, r.Finish)
}

// Filtered reports whether a content filter refused the request, or ended the answer.
func (r Reply) Filtered() bool {
	return r.Finish == "content_filter" || r.Finish == "sensitive" || r.Err.Has(fault.Filtered)
}

// Unfinished reports whether the provider ended the text before the model did.
// vLLM does that to a model that repeats itself.
func (r Reply) Unfinished() bool { return r.Cut() || r.Filtered() || r.Finish == "repetition" }

// ContextFull reports whether the model's context was too small, however that showed.
func (r Reply) ContextFull() bool {
	return r.PromptTruncated || r.Err.Has(fault.ContextFull) || slices.Contains(contextFilled, r.Finish)
}

// Refused reports whether the provider objected to a field of the request, or may have.
func (r Reply) Refused() bool {
	tooLong := r.Err.Has(fault.ContextFull) && badRequest(r.Err.Status)
	return r.Text == "" && (r.Err.Has(fault.Refused) || tooLong)
}

// Usage counts tokens, as results show them.
type Usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	CachedTokens     int64 `json:"cached_tokens,omitempty"` // Of the prompt's; they cost less.
	ThinkingTokens   int64 `json:"-"`                       // A note gives them.
}

// Plus adds two usages, either of which may be nil.
func (u *Usage) Plus(v *Usage) *Usage {
	if u == nil || v == nil {
		return cmp.Or(u, v)
	}
	return &Usage{
		PromptTokens:     u.PromptTokens + v.PromptTokens,
		CompletionTokens: u.CompletionTokens + v.CompletionTokens,
		TotalTokens:      u.TotalTokens + v.TotalTokens,
		CachedTokens:     u.CachedTokens + v.CachedTokens,
		ThinkingTokens:   u.ThinkingTokens + v.ThinkingTokens,
	}
}
