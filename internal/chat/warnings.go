package chat

// Explaining a reply that is empty, or may not be what it seems.

import (
	"fmt"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// CheckEmpty sets Err, with the likely cause, if the reply has neither an error nor any text.
func (r *Reply) CheckEmpty() {
	const empty = "The answer is empty."
	switch {
	case r.Err != nil || strings.TrimSpace(r.Text) != "":
	case r.refusal != "":
		r.Err = fault.New(fault.NoAnswer, "The model declined: %s.", fault.Quote(r.refusal))
	case r.Filtered():
		r.Err = fault.New(fault.Filtered, empty+" The provider's content filter withheld it.")
	case r.Cut() && r.Thought:
		r.Err = fault.New(fault.TokensUsedUp, empty+" The model spent all of max_tokens on thinking.")
	case r.Cut() && r.ContextFull():
		r.Err = fault.New(fault.ContextFull, empty)
	case r.Cut():
		r.Err = fault.New(fault.TokensUsedUp, empty+" It reached max_tokens before any text.")
	case r.StopSent:
		r.Err = fault.New(fault.StoppedAtOnce, empty+" A stop sequence probably came before any text.")
	default:
		r.Err = fault.New(fault.NoAnswer, empty)
	}
}

// Warnings returns a sentence on each thing that the provider did and that the text does not show.
func (r Reply) Warnings() (notes []string) {
	for _, name := range r.Dropped {
		notes = append(notes, "The provider refused the request with "+name+", so that was left out.")
	}
	if r.Thought {
		cost := "costs tokens and time"
		if r.Usage != nil && r.Usage.ThinkingTokens > 0 {
			cost = fmt.Sprintf("cost %d tokens", r.Usage.ThinkingTokens)
		}
		notes = append(notes, "The model thought before it answered, which "+cost+
			". Another model, or the setting THINKING_AGENT_PROVIDER, may stop that.")
	}
	if r.Err != nil {
		return notes
	}
	if r.PromptTruncated {
		notes = append(notes, "The worker may not have seen the whole prompt: by its token count, its context is "+
			"too small. Send less, or raise the context (for Ollama, OLLAMA_CONTEXT_LENGTH).")
	}
	if r.Filtered() {
		return append(notes, "The provider's content filter cut the answer.")
	}
	if r.Finish != "" && r.Finish != "stop" && r.Finish != "unknown" && !r.Cut() {
		notes = append(notes, "An answer ended with finish reason "+fault.Quote(r.Finish)+", and may not be whole.")
	}
	return notes
}
