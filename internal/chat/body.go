package chat

// The request body, and which of its fields a complaint is about.

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/wire"
)

type body struct {
	fields   wire.Object
	messages []Message
	mark     string // A member of the last message that is to be true.

	switches []field // Of ours, those that turn thinking off.
	ours     []field // What the server chose itself, in the order in which to give it up.
	dropped  []string
}

func (b *body) has(name string) bool { return b.fields[name] != nil }

type responseFormat struct {
	Type       string      `json:"type"`
	JSONSchema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict,omitzero"`
	Schema json.RawMessage `json:"schema"`
}

// body writes req without the refused fields, and lays the user's extra fields over it.
func (d *dialect) body(req Request, refusedNow refusals) body {
	d.mu.Lock()
	refused := maps.Clone(d.refused)
	thinkingOff := providers[d.name].thinkingOff
	d.mu.Unlock()
	maps.Copy(refused, refusedNow)

	sampling := req.Sampling()
	b := body{messages: req.Messages, fields: wire.Object{
		"model":      wire.AppendString(nil, d.model),
		"max_tokens": wire.Encode(sampling.MaxTokens),
		"stream":     []byte("true"),
	}}
	// offer adds a field, and reports whether the provider has not refused it.
	offer := func(f field, given bool) bool {
		if !given && d.extra[f.name] == nil {
			if refused[f] {
				return false
			}
			b.ours = append(b.ours, f)
		}
		b.fields[f.name] = []byte(f.value)
		return true
	}
	shape := func(name string, value json.RawMessage, given bool) {
		if !wire.Absent(value) && !offer(field{name, string(value)}, given) {
			b.dropped = append(b.dropped, name)
		}
	}

	for _, f := range thinkingOff {
		offer(f, false)
	}
	b.switches = b.ours
	offer(field{"stream_options", `{"include_usage":true}`}, false)
	// Claude refuses top_p together with temperature, and the second matters more.
	shape("top_p", wire.Encode(sampling.TopP), req.Given.TopP != nil)
	shape("temperature", wire.Encode(sampling.Temperature), req.Given.Temperature != nil)
	if len(sampling.Stop) > 0 {
		shape("stop", wire.Encode(sampling.Stop), req.Given.Stop != nil)
	}
	if sampling.Seed != nil {
		shape("seed", wire.Encode(sampling.Seed), req.Given.Seed != nil)
	}
	if req.Odds && (refused[theseOdds] || !offer(withOdds, false)) {
		b.dropped = append(b.dropped, "logprobs")
	}
	switch {
	case req.Schema == "" || d.extra["response_format"] != nil:
	case refused[anyFormat] || refused[thisFormat]:
		b.dropped = append(b.dropped, "response_format")
	default:
		schema := namedSchema{Name: "answer", Strict: req.Strict, Schema: []byte(req.Schema)}
		b.fields["response_format"] = wire.Encode(responseFormat{"json_schema", schema})
		b.ours = append(b.ours, anyFormat)
	}
	if req.Prefix != "" {
		b.writeOn(d.writingOn(), req.Prefix)
	}

	maps.Copy(b.fields, d.extra)
	maps.DeleteFunc(b.fields, func(_ string, value json.RawMessage) bool { return wire.Absent(value) })
	// This one bounds the bill, so it is renamed and never dropped.
	if refused[anyMaxTokens] && b.has("max_tokens") {
		b.fields["max_completion_tokens"] = b.fields["max_tokens"]
		delete(b.fields, "max_tokens")
	}
	return b
}

func (b *body) writeOn(how way, prefix string) {
	// The same fields got the prefix, so a refusal is of writing on.
	b.switches = nil
	b.ours = nil
	switch how {
	case prefixField:
		b.fields["prefix"] = wire.AppendString(nil, prefix)
		return
	case partialMessage:
		b.mark = "partial"
	case prefixMessage:
		b.mark = "prefix"
	case continuedMessage:
		b.fields["continue_final_message"] = []byte("true")
		b.fields["add_generation_prompt"] = []byte("false")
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
	suspects := b.ours
	aboutFormat := slices.Contains(words, "response_format")
	if aboutFormat { // Any other name is quoted from the schema.
		suspects = nil
	}
	named := slices.IndexFunc(suspects, func(f field) bool { return slices.Contains(words, f.name) })
	aboutThinking := strings.Contains(complaint, "thinking") || slices.Contains(words, "reasoning")
	hasFormat := slices.Contains(b.ours, anyFormat)

	switch {
	case b.has("max_tokens") && slices.Contains(words, "max_completion_tokens"):
		refused[anyMaxTokens] = true
	case named >= 0:
		refused[suspects[named]] = true
	case aboutThinking && !aboutFormat && len(b.switches) > 0:
		refused[b.switches[0]] = true
	case hasFormat:
		// What was blamed so far may only have been a word in the schema.
		clear(refused)
		// Providers refuse single schemas, and seldom say so. OpenAI says "Invalid schema".
		refused[thisFormat] = true
		if aboutFormat && !strings.Contains(complaint, "invalid schema") {
			refused[anyFormat] = true
		}
	case slices.Contains(suspects, withOdds):
		refused[theseOdds] = true
	default:
		return false
	}
	return true
}

// encode writes the body as JSON. A prompt can be large, and encoding/json would
// copy it three times. This copies it once.
func (b *body) encode() json.RawMessage {
	if b.has("messages") { // The user's own.
		return wire.Encode(b.fields)
	}
	size := b.promptSize()
	out := make([]byte, 0, 512+size+size/8)
	out = append(out, '{')
	for name, value := range b.fields {
		out = wire.AppendString(out, name)
		out = append(out, ':')
		out = append(out, value...)
		out = append(out, ',')
	}
	out = append(out, `"messages":[`...)
	for i, m := range b.messages {
		if i > 0 {
			out = append(out, "},"...)
		}
		out = append(out, `{"role":"`+m.Role+`","content":`...)
		out = wire.AppendString(out, m.Parts...)
	}
	if b.mark != "" {
		out = append(out, `,"`+b.mark+`":true`...)
	}
	return append(out, "}]}"...)
}

func (b *body) promptSize() (size int) {
	for _, m := range b.messages {
		for _, part := range m.Parts {
			size += len(part)
		}
	}
	return size
}
