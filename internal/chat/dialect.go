package chat

// What each provider takes, and what the server has learnt of this one.

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"thinking-agent-mcp/internal/wire"
)

// A way is how a provider is told to write on from the middle of an answer.
type way int

const (
	cannot           way = iota
	prefixField          // The text so far is the field "prefix".
	lastMessage          // It is a last message from the assistant,
	partialMessage       // which is marked "partial",
	prefixMessage        // or marked "prefix",
	continuedMessage     // or which two fields of the body say to continue.
)

type field struct{ name, value string } // The value is JSON.

type provider struct {
	thinkingOff []field // Today's models think unless they are told not to.
	writeOn     way
}

// Ollama reads the first of these, and llama-server and vLLM the second.
var genericSwitch = []field{{"reasoning_effort", `"none"`}, {"chat_template_kwargs", `{"enable_thinking":false}`}}

var providers = map[string]provider{
	"siliconflow": {[]field{{"enable_thinking", `false`}}, prefixField},
	"dashscope":   {[]field{{"enable_thinking", `false`}}, partialMessage},
	"deepseek":    {[]field{{"thinking", `{"type":"disabled"}`}}, prefixMessage},
	"openrouter":  {[]field{{"reasoning", `{"effort":"none"}`}}, cannot},
	"openai":      {[]field{{"reasoning_effort", `"none"`}}, cannot},
	"generic":     {genericSwitch, cannot},
	"ollama":      {genericSwitch, lastMessage},
	"llamacpp":    {genericSwitch, lastMessage},
	"vllm":        {genericSwitch, continuedMessage},
	"none":        {},
}

// Providers lists the dialects by name.
func Providers() []string { return slices.Sorted(maps.Keys(providers)) }

// refusals are the fields that a provider will not take, each with the value
// that it refused, or with none if it refuses them all.
type refusals map[field]bool

var (
	anyMaxTokens = field{name: "max_tokens"}
	anyFormat    = field{name: "response_format"}
	withOdds     = field{"logprobs", "true"}

	// These are guesses, and so hold for one request only.
	thisFormat = field{"response_format", "for now"}
	theseOdds  = field{"logprobs", "for now"}
)

// A dialect is all that the server learns of its provider from one call to the next.
type dialect struct {
	model string
	extra wire.Object
	beta  bool // The base URL ends in /beta, where alone DeepSeek writes on.

	mu            sync.Mutex
	name          string // Of the provider.
	refused       refusals
	longestPrompt int64 // In tokens.
}

func newDialect(cfg Config) *dialect {
	beta := strings.HasSuffix(cfg.Endpoint.Path, "/beta/chat/completions")
	return &dialect{model: cfg.Model, extra: cfg.Extra, beta: beta, name: cfg.Provider, refused: refusals{}}
}

// learn takes the name of the software that a reply gave away, if any.
func (d *dialect) learn(software string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.name == "generic" && software != "" {
		d.name = software
	}
}

func (d *dialect) writingOn() way {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.name == "deepseek" && !d.beta {
		return cannot
	}
	return providers[d.name].writeOn
}

func (d *dialect) remember(refused refusals) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.Copy(d.refused, refused)
	delete(d.refused, thisFormat)
	delete(d.refused, theseOdds)
}
