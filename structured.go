package main

// json_schema: asking for JSON, and checking that JSON came. Only the provider
// can hold the model to the schema; this server does not validate against it.

import (
	"context"
	"encoding/json"
	"strings"
)

const schemaPrompt = "Answer with one JSON value and nothing else. It must fit this JSON Schema:\n"

// structured gets one answer, which is JSON if the task has a schema.
func (a *agent) structured(ctx context.Context, t task, w watcher) result {
	if t.schema == nil {
		return a.continued(ctx, t, w)
	}
	w.echo = nil // A fence may have to come off first.
	t.format = &responseFormat{Type: "json_schema"}
	t.format.JSONSchema.Name, t.format.JSONSchema.Schema = "answer", t.schema
	r := a.continued(ctx, t, w)

	// Providers refuse single schemas, and seldom say that this is what they refuse.
	if r.failure.refusedAsSent() && r.Content == "" {
		t.format = nil
		r = a.continued(ctx, t, w)
		r.note("The request was refused with response_format and sent again without, so only the prompt asked for the schema.")
	}
	if r.failure != nil {
		return r
	}

	value, outside := unfence(r.Content)
	switch {
	case json.Valid([]byte(value)):
		if r.Content = value; outside != "" {
			r.note("Beside the JSON, the model wrote: %s", excerpt(blankKey(outside, a.cfg.key)))
		}
	case r.FinishReason == "length":
		r.failure = fail(badAnswer, "The answer is not JSON, because it was cut. Raise max_tokens or max_rounds.")
	default:
		r.failure = fail(badAnswer, "The answer is not JSON. Call again, with a lower temperature or a simpler schema.")
	}
	return r
}

// unfence returns what is inside text's code fence, and what is outside it.
func unfence(text string) (inside, outside string) {
	start, end := strings.Index(text, "```"), strings.LastIndex(text, "```")
	if start < 0 || json.Valid([]byte(text)) {
		return strings.TrimSpace(text), ""
	}
	if end < start+3 { // Never closed.
		end = len(text)
	}
	inside = strings.Trim(text[start:end], "`")
	for _, language := range []string{"json", "JSON"} {
		inside = strings.TrimPrefix(inside, language)
	}
	return strings.TrimSpace(inside), strings.TrimSpace(text[:start] + strings.TrimLeft(text[end:], "`"))
}

// canonicalJSON spells equal JSON values alike. The text must be valid.
func canonicalJSON(text string) string {
	var tidy func(any) any
	tidy = func(value any) any {
		switch value := value.(type) {
		case json.Number: // 1.0 is 1, but a long integer keeps all its digits.
			if f, err := value.Float64(); err == nil && strings.ContainsAny(string(value), ".eE") {
				return f
			}
		case []any:
			for i, item := range value {
				value[i] = tidy(item)
			}
		case map[string]any:
			for name, member := range value {
				value[name] = tidy(member)
			}
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	decoder.Decode(&value)
	return string(encode(tidy(value)))
}
