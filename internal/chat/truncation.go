package chat

// Some providers report a truncated prompt or answer as whole. Their token counts show otherwise.

import (
	"cmp"
	"math/bits"
	"strconv"

	"thinking-agent-mcp/internal/fault"
)

const (
	smallestContext = 2048
	ollamaContext   = 4096 // Its default on a small machine.
	maxPerToken     = 8    // Characters. Prose has four or five.
)

// detectTruncation corrects a reply according to its usage.
func (d *dialect) detectTruncation(r *Reply, sent body) {
	if r.Usage == nil || r.Err != nil {
		return
	}
	prompt := r.Usage.PromptTokens
	completion := r.Usage.CompletionTokens
	r.PromptTokens = prompt

	// Far more than the limit would mean that the provider does not count as we do.
	sentLimit := cmp.Or(string(sent.fields["max_tokens"]), string(sent.fields["max_completion_tokens"]))
	limit, err := strconv.ParseInt(sentLimit, 10, 64)
	if err == nil && (completion == limit || completion == limit+1) && !r.Filtered() {
		r.Finish = "length"
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.longestPrompt = max(d.longestPrompt, prompt)
	if d.name != "ollama" && d.name != "generic" {
		return // The others refuse a prompt that is too long.
	}
	r.PromptTruncated = fillsAContext(prompt) || tooFew(prompt, sent)
	if d.name != "ollama" {
		return // It may or may not be Ollama behind a gateway.
	}
	if r.PromptTruncated {
		r.Err = fault.New(fault.ContextFull, "Ollama read only %d tokens of the prompt, and dropped the rest.", prompt)
	}
	// Ollama also drops the start of a prompt to make room for the answer. Its context may be larger, though.
	if prompt+completion > ollamaContext && d.longestPrompt <= ollamaContext {
		r.PromptTruncated = true
	}
}

// fillsAContext reports whether tokens is just what a context of a usual size holds.
func fillsAContext(tokens int64) bool {
	if tokens < smallestContext {
		return false
	}
	powerOfTwo := int64(1) << (bits.Len64(uint64(tokens)) - 1)
	return tokens-powerOfTwo <= 3
}

// tooFew reports whether tokens is too few for the whole prompt. A run of
// one character, such as spaces or dashes, may well be one token.
func tooFew(tokens int64, sent body) bool {
	most := max(tokens*maxPerToken, 2*smallestContext) // A shorter text fits any context.
	if tokens <= 0 || int64(sent.promptSize()) <= most {
		return false
	}
	var previous rune
	for _, m := range sent.messages {
		for _, part := range m.Parts {
			for _, r := range part {
				if r != previous {
					most--
				}
				previous = r
				if most < 0 {
					return true
				}
			}
		}
	}
	return false
}
