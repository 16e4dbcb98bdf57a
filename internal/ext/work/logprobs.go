package work

// How likely the model thought each part of its answer.

import (
	"math"
	"slices"
	"sort"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/wire"
)

// LogprobsField asks the provider for the probability of each token.
var LogprobsField = chat.Field{Name: "logprobs", Value: "true"}

// Tokens are the tokens of a reply, in order.
type Tokens []token

type token struct {
	start, end int // In the reply's Text.
	logprob    float64
}

// ParseLogprobs returns the tokens of a reply, or nil if it has no usable probabilities.
func ParseLogprobs(reply chat.Reply) (all Tokens) {
	thinking := reply.ContentBytes - len(reply.Text) // It was removed from Text, and only ever comes first.
	carried := 0.0                                   // From tokens that ended inside a character, and so had no text.
	for _, chunk := range reply.Logprobs {
		start := chunk.Offset - thinking
		end := start + chunk.Size
		tokens := parseChunk(chunk.JSON, start)
		sum := carried
		for _, t := range tokens {
			sum += t.logprob
		}
		switch {
		case tokens == nil:
		case chunk.Size == 0:
			carried = sum
		case tokens[len(tokens)-1].end == end && carried == 0:
			all = append(all, tokens...)
		default: // They do not spell the chunk, so they can only stand for all of it.
			all = append(all, token{start, end, sum})
			carried = 0
		}
	}
	// DeepSeek gives only 0 and -9999, and llama-server only 0 under speculative decoding.
	informative := func(t token) bool { return -9999 < t.logprob && t.logprob < 0 }
	if !slices.ContainsFunc(all, informative) {
		return nil
	}
	return all
}

// parseChunk returns the tokens of one chunk, whose content starts at start.
// Logprobs that cannot be read fail no answer.
func parseChunk(raw []byte, start int) (tokens Tokens) {
	add := func(size int, logprob float64) {
		tokens = append(tokens, token{start, start + size, logprob})
		start += size
	}
	if logprob, isNumber := wire.Decode[float64](raw); isNumber { // Together's form in a stream.
		add(0, logprob)
		return tokens
	}
	given, _ := wire.Decode[struct {
		Content []struct { // OpenAI's form.
			Token   string
			Bytes   []byte // A token may be part of a character, which only these can show.
			Logprob float64
		}
		Tokens        []string  // Together's form in a whole reply.
		TokenLogprobs []float64 `json:"token_logprobs"`
	}](raw)
	for _, t := range given.Content {
		if len(t.Bytes) > 0 {
			add(len(t.Bytes), t.Logprob)
		} else {
			add(len(t.Token), t.Logprob)
		}
	}
	if tokens == nil && len(given.Tokens) == len(given.TokenLogprobs) {
		for i, text := range given.Tokens {
			add(len(text), given.TokenLogprobs[i])
		}
	}
	return tokens
}

// Probability returns the product of the probabilities of the tokens that spell
// Text[start:end], and whether there are any.
func (all Tokens) Probability(start, end int) (p float64, known bool) {
	sum := 0.0
	i := sort.Search(len(all), func(i int) bool { return all[i].end > start })
	for ; i < len(all) && all[i].start < end; i++ {
		sum += all[i].logprob
		known = true
	}
	return math.Exp(min(sum, 0)), known
}
