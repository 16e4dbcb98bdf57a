package chat

// What is asked of the provider, and what comes back.

import (
	"cmp"
	"slices"

	"thinking-agent-mcp/internal/fault"
)

// BytesPerToken is the estimate that stands in where no provider has counted.
const BytesPerToken = 4

// A Message's content is its parts, joined. Many messages can then share one copy of a file.
type Message struct {
	Role  string
	Parts []string
}

// Sampling shapes an answer. A field that is nil is not set.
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
	Prefix   string // The start of the answer, for the model to write on from. See CanWriteOn.

	Given  Sampling // What the caller chose. It is never dropped.
	Preset Sampling // What the server chose for the rest. A provider may refuse it.

	Schema string // A JSON Schema, for response_format.
	Strict bool   // The schema keeps to the subset that OpenAI enforces.
	Odds   bool   // Ask how likely each token was. See Reply.Chance.

	// Patient marks one of the many requests of a map or a plan. It waits out an
	// outage, and is sent again from its start if its stream breaks.
	Patient bool
}

// Sampling is what the request comes to.
func (r Request) Sampling() Sampling { return r.Given.Or(r.Preset) }

// A Reply has whatever text arrived, and what it cost, even beside a Fault.
type Reply struct {
	Text   string
	Finish string // In the provider's words.
	Model  string
	Usage  *Usage // Of all attempts; nil if the provider reported none.
	Fault  *fault.Fault

	PromptTokens int64    // Of the last attempt, or 0.
	Overfull     bool     // The provider seems to have dropped a part of the prompt.
	Thought      bool     // The model thought, though it was told not to.
	Declined     string   // The model's reason for giving no answer.
	StopSent     bool     // The request had stop sequences.
	Dropped      []string // Refused fields that would have shaped the answer.

	odds      odds
	complaint string // The provider's own words on a Fault, in full.
}

// Mistral and Z.ai have finish reasons of their own for a context that has filled up.
var contextFilled = []string{"model_length", "model_context_window_exceeded"}

// Cut reports whether the answer ran out of tokens.
func (r Reply) Cut() bool {
	return r.Finish == "length" || r.Finish == "max_tokens" || slices.Contains(contextFilled, r.Finish)
}

// Filtered reports whether a content filter refused the request, or ended the answer.
func (r Reply) Filtered() bool {
	return r.Finish == "content_filter" || r.Finish == "sensitive" || r.Fault.Has(fault.Filtered)
}

// Unfinished reports whether the provider ended the text before the model did.
// vLLM does that to a model that repeats itself.
func (r Reply) Unfinished() bool { return r.Cut() || r.Filtered() || r.Finish == "repetition" }

// OutOfRoom reports whether the model's context was too small, however that showed.
func (r Reply) OutOfRoom() bool {
	return r.Overfull || r.Fault.Has(fault.ContextFull) || slices.Contains(contextFilled, r.Finish)
}

// Refused reports whether the provider objected to a field of the request, or may have.
func (r Reply) Refused() bool {
	tooLong := r.Fault.Has(fault.ContextFull) && badRequest(r.Fault.Status)
	return r.Text == "" && (r.Fault.Has(fault.Refused) || tooLong)
}

// Usage counts tokens, as results show them.
type Usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	CachedTokens     int64 `json:"cached_tokens,omitempty"` // Of the prompt's; they cost less.
	ThinkingTokens   int64 `json:"-"`                       // Of the completion's; a note gives them.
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
