package chat

// Building the request body, and finding which of its fields the provider refused.

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// A body is the body of one HTTP request.
type body struct {
	fields   wire.Object
	messages []Message

	droppable []Field // The fields that the server chose itself, in the order in which to drop them.
	switches  []Field // Those of them that turn thinking off.
	optional  []Field // Those of them that came from Request.Optional.

	switchesWork bool
	dropped      []string // The names of fields that were left out, and would have shaped the answer.
}

func (b *body) has(name string) bool { return b.fields[name] != nil }

// newBody builds the body for req without the refused fields, and applies the user's extra fields.
func (d *dialect) newBody(req Request, refusedNow refusedFields) body {
	d.mu.Lock()
	defer d.mu.Unlock()
	isRefused := func(key fieldKey) bool {
		_, now := refusedNow[key]
		return now || d.refused[key]
	}

	sampling := req.Sampling()
	b := body{messages: req.Messages, fields: wire.Object{
		"model":      wire.AppendString(nil, d.model),
		"max_tokens": wire.Encode(sampling.MaxTokens),
		"stream":     []byte("true"),
	}}
	// add adds a field and reports true, unless the server chose it and the provider has refused it.
	add := func(f Field, explicit bool) bool {
		if !explicit && d.extra[f.Name] == nil {
			if isRefused(f.key()) {
				return false
			}
			b.droppable = append(b.droppable, f)
		}
		b.fields[f.Name] = []byte(f.Value)
		return true
	}
	// addParameter is add for a field whose absence the caller must be told of.
	addParameter := func(name string, value json.RawMessage, explicit bool) {
		if !wire.Absent(value) && !add(Field{name, string(value)}, explicit) {
			b.dropped = append(b.dropped, name)
		}
	}

	for _, f := range thinkingOff[d.name] {
		for _, effort := range efforts { // Left out, the effort would be the model's default, which is not its least.
			if isRefused(anySwitch) || add(f.withEffort(effort), false) {
				break
			}
		}
	}
	b.switches = b.droppable
	b.switchesWork = d.switchesWork
	add(Field{"stream_options", `{"include_usage":true}`}, false)
	// Claude refuses top_p together with temperature, and the second matters more.
	addParameter("top_p", wire.Encode(sampling.TopP), req.Explicit.TopP != nil)
	addParameter("temperature", wire.Encode(sampling.Temperature), req.Explicit.Temperature != nil)
	addParameter("seed", wire.Encode(sampling.Seed), req.Explicit.Seed != nil)
	if len(sampling.Stop) > 0 {
		addParameter("stop", wire.Encode(sampling.Stop), req.Explicit.Stop != nil)
	}
	for _, f := range req.Required {
		add(f, true)
	}
	firstOptional := len(b.droppable)
	for _, f := range req.Optional {
		if refusedNow[anySwitch] { // If this request is answered, they were not to blame, and so are not reported.
			add(f, false)
		} else {
			addParameter(f.Name, []byte(f.Value), false)
		}
	}
	b.optional = b.droppable[firstOptional:]

	maps.Copy(b.fields, d.extra)
	maps.DeleteFunc(b.fields, func(_ string, value json.RawMessage) bool { return wire.Absent(value) })
	// This one bounds the bill, so it is renamed and never dropped.
	if isRefused(anyMaxTokens) && b.has("max_tokens") {
		b.fields["max_completion_tokens"] = b.fields["max_tokens"]
		delete(b.fields, "max_tokens")
	}
	return b
}

// blame adds to refused the droppable field that the provider's message is
// most likely about, and reports whether there was one.
func (b *body) blame(r Reply, refused refusedFields) bool {
	message := strings.ToLower(r.providerMessage)
	words := strings.FieldsFunc(message, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	// Optional fields come first, since a message about one may quote any name from its value.
	suspects := slices.Concat(b.optional, b.droppable)
	named := slices.IndexFunc(suspects, func(f Field) bool { return slices.Contains(words, f.Name) })
	aboutThinking := strings.Contains(message, "thinking") || slices.Contains(words, "reasoning")
	isEffort := func(word string) bool { return word == "reasoning" || slices.Contains(efforts, word) }

	refuse := func(f Field) {
		// The efforts that the message lists are left to try or, if it refuses the effort and lists none, the two least.
		isUnlisted := func(effort string) bool { return !slices.Contains(words, effort) || f.withEffort(effort) == f }
		left := slices.DeleteFunc(slices.Clone(efforts), isUnlisted)
		if len(left) == 0 && slices.ContainsFunc(words, isEffort) {
			left = efforts[1:3]
		}
		for _, effort := range efforts {
			if !slices.Contains(left, effort) {
				refused[f.withEffort(effort).key()] = true
			}
		}
		refused[f.key()] = true
	}
	namesAField := slices.ContainsFunc(words, func(word string) bool { return word != "model" && b.has(word) })

	switch {
	case b.has("max_tokens") && slices.Contains(words, "max_completion_tokens"):
		refused[anyMaxTokens] = true
	case named >= 0:
		refuse(suspects[named])
	case aboutThinking && len(b.switches) > 0:
		refuse(b.switches[0])
	case len(b.optional) > 0:
		// The names blamed so far may only have been words in this field's value.
		maps.DeleteFunc(refused, func(_ fieldKey, named bool) bool { return named })
		refused[b.optional[0].key()] = false
	case len(b.switches) > 0 && !b.switchesWork && !namesAField && r.Err.Has(fault.Refused):
		refused[anySwitch] = true // Gemini says only that an argument is invalid.
	default:
		return false
	}
	return true
}

// encode returns the body as JSON. A prompt can be large, and encoding/json would
// copy it three times. This copies it once.
func (b *body) encode() json.RawMessage {
	if b.has("messages") { // From the user's extra fields.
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
		if m.Flag != "" {
			out = append(out, `,"`+m.Flag+`":true`...)
		}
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
