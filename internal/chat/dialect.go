package chat

// The request body, in the words that this provider takes.

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"thinking-agent-mcp/internal/wire"
)

// A way is how a provider is told to write on from the middle of an answer.
type way int

const (
	cannot way = iota
	prefixField
	lastMessage
	partialMessage
	prefixMessage
	continuedMessage
)

type field struct{ name, value string } // The value is JSON.

type provider struct {
	thinkingOff []field
	writeOn     way
}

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
	thisFormat   = field{"response_format", "this schema"} // Never remembered.
)

// A dialect is all that the server learns of its provider from one call to the next.
type dialect struct {
	cfg Config

	mu            sync.Mutex
	name          string // Of the provider.
	refused       refusals
	longestPrompt int64 // In tokens.
}

func newDialect(cfg Config) *dialect {
	return &dialect{cfg: cfg, name: cfg.Provider, refused: refusals{}}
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
	if d.name == "deepseek" && !strings.HasSuffix(d.cfg.Endpoint.Path, "/beta/chat/completions") {
		return cannot
	}
	return providers[d.name].writeOn
}

func (d *dialect) remember(refused refusals) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.Copy(d.refused, refused)
	delete(d.refused, thisFormat)
}

type body struct {
	fields   wire.Object
	messages []Message
	mark     string // More members for the last message.

	switches []field // Of ours, those that turn thinking off.
	ours     []field // What the server chose itself, in the order in which to give it up.
	dropped  []string
}

func (b *body) has(name string) bool { return b.fields[name] != nil }

// body writes req without the refused fields, and lays the user's extra fields over it.
func (d *dialect) body(req Request, refusedNow refusals) body {
	d.mu.Lock()
	refused, thinkingOff := maps.Clone(d.refused), providers[d.name].thinkingOff
	d.mu.Unlock()
	maps.Copy(refused, refusedNow)

	b := body{messages: req.Messages, fields: wire.Object{
		"model": wire.AppendString(nil, d.cfg.Model), "max_tokens": []byte(strconv.Itoa(req.MaxTokens)), "stream": []byte("true"),
	}}
	offer := func(f field, shapesAnswer bool) {
		switch {
		case req.Given[f.name] || d.cfg.Extra[f.name] != nil:
			b.fields[f.name] = []byte(f.value)
		case !refused[f]:
			b.fields[f.name], b.ours = []byte(f.value), append(b.ours, f)
		case shapesAnswer:
			b.dropped = append(b.dropped, f.name)
		}
	}
	for _, f := range thinkingOff {
		offer(f, false)
	}
	b.switches = b.ours
	offer(field{"stream_options", `{"include_usage":true}`}, false)
	offer(field{"top_p", strconv.FormatFloat(req.TopP, 'g', -1, 64)}, true)
	offer(field{"temperature", strconv.FormatFloat(req.Temperature, 'g', -1, 64)}, true)
	if len(req.Stop) > 0 {
		offer(field{"stop", string(wire.Encode(req.Stop))}, true)
	}
	if req.Seed != nil {
		offer(field{"seed", strconv.FormatInt(*req.Seed, 10)}, true)
	}
	switch {
	case req.Schema == "" || d.cfg.Extra["response_format"] != nil:
	case refused[anyFormat] || refused[thisFormat]:
		b.dropped = append(b.dropped, "response_format")
	default:
		b.fields["response_format"] = []byte(`{"type":"json_schema","json_schema":{"name":"answer","schema":` + req.Schema + `}}`)
		b.ours = append(b.ours, anyFormat)
	}
	if req.Prefix != "" {
		b.writeOn(d.writingOn(), req.Prefix)
	}
	for name, value := range d.cfg.Extra {
		if b.fields[name] = value; wire.Absent(value) {
			delete(b.fields, name)
		}
	}
	// This one bounds the bill, so it is renamed and never dropped.
	if refused[anyMaxTokens] && b.has("max_tokens") {
		b.fields["max_completion_tokens"] = b.fields["max_tokens"]
		delete(b.fields, "max_tokens")
	}
	return b
}

func (b *body) writeOn(how way, prefix string) {
	b.switches, b.ours = nil, nil // The same fields got the prefix, so a refusal is of writing on.
	switch how {
	case prefixField:
		b.fields["prefix"] = wire.AppendString(nil, prefix)
		return
	case partialMessage:
		b.mark = `,"partial":true`
	case prefixMessage:
		b.mark = `,"prefix":true`
	case continuedMessage:
		b.fields["continue_final_message"], b.fields["add_generation_prompt"] = []byte("true"), []byte("false")
	}
	b.messages = append(slices.Clip(b.messages), Message{"assistant", []string{prefix}})
}

// blame adds to refused the one field of ours that the provider's complaint is
// most likely about, and reports whether there was one.
func (b *body) blame(complaint string, refused refusals) bool {
	complaint = strings.ToLower(complaint)
	words := strings.FieldsFunc(complaint, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	named := slices.IndexFunc(b.ours, func(f field) bool { return slices.Contains(words, f.name) })
	switch {
	case b.has("max_tokens") && slices.Contains(words, "max_completion_tokens"):
		refused[anyMaxTokens] = true
	case named >= 0:
		refused[b.ours[named]] = true
	case len(b.switches) > 0 && (strings.Contains(complaint, "thinking") || slices.Contains(words, "reasoning")):
		refused[b.switches[0]] = true
	case slices.Contains(b.ours, anyFormat): // Providers refuse single schemas, and seldom say so.
		refused[thisFormat] = true
	default:
		return false
	}
	return true
}

// encode writes the body as JSON. A prompt can be large, so it is copied just once.
func (b *body) encode() json.RawMessage {
	size := b.promptSize()
	out := append(make([]byte, 0, 512+size+size/8), '{')
	for name, value := range b.fields {
		out = append(wire.AppendString(out, name), ':')
		out = append(append(out, value...), ',')
	}
	if b.has("messages") { // The user's own.
		return append(out[:len(out)-1], '}')
	}
	out = append(out, `"messages":[`...)
	for i, m := range b.messages {
		if i > 0 {
			out = append(out, "},"...)
		}
		out = wire.AppendString(append(out, `{"role":`...), m.Role)
		out = wire.AppendString(append(out, `,"content":`...), m.Parts...)
	}
	return append(append(out, b.mark...), "}]}"...)
}

func (b *body) promptSize() (size int) {
	for _, m := range b.messages {
		for _, part := range m.Parts {
			size += len(part)
		}
	}
	return size
}
