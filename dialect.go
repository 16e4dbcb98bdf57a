package main

// The request body, in the words that this provider takes.

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// thinkingSwitches has, for each provider, the fields that turn thinking off.
var thinkingSwitches = map[string]object{
	"siliconflow": {"enable_thinking": []byte(`false`)},
	"dashscope":   {"enable_thinking": []byte(`false`)},
	"deepseek":    {"thinking": []byte(`{"type":"disabled"}`)},
	"openrouter":  {"reasoning": []byte(`{"effort":"none"}`)},
	"openai":      {"reasoning_effort": []byte(`"none"`)},
	"generic":     {"reasoning_effort": []byte(`"none"`), "chat_template_kwargs": []byte(`{"enable_thinking":false}`)},
	"none":        {},
}

// A dialect has one rule for every provider: a field that we chose, and that
// the provider refuses by name, is left out from then on. Those names are all
// that the server keeps from one call to the next.
type dialect struct {
	cfg         *config
	thinkingOff object

	mu      sync.Mutex
	refused map[string]bool
}

func newDialect(cfg *config) *dialect {
	provider := cfg.provider
	if provider == "" {
		provider = providerOf(cfg.endpoint.Hostname())
	}
	return &dialect{cfg: cfg, thinkingOff: thinkingSwitches[provider], refused: map[string]bool{}}
}

func (d *dialect) refusedSoFar() map[string]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.refused)
}

func (d *dialect) remember(refused map[string]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.Copy(d.refused, refused)
}

type requestBody struct {
	fields map[string]any // Open-ended, as the user may add any.
	ours   []string       // The fields that neither the caller nor the user asked for.
	notes  []string
}

func (b requestBody) has(name string) bool { return b.fields[name] != nil }

// body writes req without the refused fields, and lays the user's extra fields over it.
func (d *dialect) body(req chatRequest, refused map[string]bool) requestBody {
	b := requestBody{fields: map[string]any{"model": d.cfg.model, "messages": req.messages, "max_tokens": req.maxTokens, "stream": true}}
	offer := func(name string, value any, changesAnswer bool) {
		switch {
		case req.given[name] || d.cfg.extraBody[name] != nil:
			b.fields[name] = value
		case !refused[name]:
			b.fields[name], b.ours = value, append(b.ours, name)
		case changesAnswer:
			b.notes = append(b.notes, "The provider refuses "+name+", so it was left out.")
		}
	}
	offer("temperature", req.temperature, true)
	offer("top_p", req.topP, true)
	if len(req.stop) > 0 {
		offer("stop", req.stop, true)
	}
	if req.seed != nil {
		offer("seed", *req.seed, true)
	}
	offer("stream_options", object{"include_usage": []byte(`true`)}, false)
	for name, value := range d.thinkingOff {
		offer(name, value, false)
	}
	if req.format != nil {
		b.fields["response_format"] = req.format
	}
	for name, value := range d.cfg.extraBody {
		b.fields[name] = value
		if absent(value) {
			delete(b.fields, name)
		}
	}
	// This one bounds the bill, so it is renamed and never dropped.
	if refused["max_tokens"] && b.has("max_tokens") {
		b.fields["max_completion_tokens"] = b.fields["max_tokens"]
		delete(b.fields, "max_tokens")
	}
	return b
}

// blame adds to refused each of our fields that the provider's complaint
// names, and reports whether there was one.
func (b requestBody) blame(complaint string, refused map[string]bool) bool {
	words := strings.FieldsFunc(strings.ToLower(complaint), func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	before := len(refused)
	for _, name := range b.ours {
		if slices.Contains(words, name) {
			refused[name] = true
		}
	}
	if b.has("max_tokens") && slices.Contains(words, "max_completion_tokens") {
		refused["max_tokens"] = true
	}
	return len(refused) > before
}
