package chat

// How likely the model thought each part of its answer.

import (
	"math"
	"sort"
)

// logprobs are the tokens of one chunk, as the provider gives them.
type logprobs struct {
	Content []struct {
		Token   string  `json:"token"`
		Bytes   []byte  `json:"bytes"` // A token may be part of a character, which only these can show.
		Logprob float64 `json:"logprob"`
	} `json:"content"`
}

// odds are the tokens of an answer, each by its place in all the content that arrived.
type odds struct {
	tokens  []token
	size    int     // Of that content.
	carried float64 // From chunks whose token ended inside a character, and so had no text.
}

type token struct {
	from, to int
	logprob  float64
}

// add takes a chunk that had size bytes of content.
func (o *odds) add(size int, given logprobs) {
	start := o.size
	o.size += size
	var tokens []token
	end := start
	sum := o.carried
	for _, t := range given.Content {
		length := len(t.Bytes)
		if length == 0 {
			length = len(t.Token)
		}
		tokens = append(tokens, token{end, end + length, t.Logprob})
		end += length
		sum += t.Logprob
	}
	switch {
	case tokens == nil:
	case size == 0:
		o.carried = sum
	case end == o.size && o.carried == 0:
		o.tokens = append(o.tokens, tokens...)
	default: // They do not spell the chunk, so they can only stand for all of it.
		o.tokens = append(o.tokens, token{start, o.size, sum})
		o.carried = 0
	}
}

// Chance returns the product of the probabilities of the tokens that spell
// Text[from:to], and whether the provider gave any.
func (r Reply) Chance(from, to int) (chance float64, known bool) {
	thinking := r.odds.size - len(r.Text) // It was left out of Text, and only ever comes first.
	from += thinking
	to += thinking
	tokens := r.odds.tokens
	sum := 0.0
	i := sort.Search(len(tokens), func(i int) bool { return tokens[i].to > from })
	for ; i < len(tokens) && tokens[i].from < to; i++ {
		sum += tokens[i].logprob
		known = true
	}
	return math.Exp(min(sum, 0)), known
}
