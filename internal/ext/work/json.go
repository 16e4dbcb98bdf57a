package work

// json_schema: an answer that is JSON, and fits.

import (
	"context"
	"slices"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/schema"
	"thinking-agent-mcp/internal/fault"
)

// runJSON gets one answer. If that does not fit the task's schema, the model is told why, once.
func (r Runner) runJSON(ctx context.Context, t Task) Outcome {
	if t.JSONSchema == "" {
		return r.runRounds(ctx, t)
	}
	t.Optional = []chat.Field{ResponseFormat([]byte(t.JSONSchema), false)}
	first := r.runRounds(ctx, t)
	problem := first.extractJSON(t.JSONSchema)
	if problem == "" {
		return first
	}
	if first.Cut() {
		first.Err = fault.New(cause.CutJSON, "The answer was cut, and %s.", problem)
		return first
	}

	t.Messages = append(slices.Clip(t.Messages), message("assistant", first.Text),
		message("user", "That answer "+problem+". Give the whole answer again, corrected, as JSON alone."))
	second := r.runRounds(ctx, t)
	second.AddCost(first.Reply)
	if second.Text == "" {
		second.Text = first.Text
	}
	still := second.extractJSON(t.JSONSchema)
	if still != "" {
		second.Err = fault.New(cause.SchemaMismatch, "Asked twice, the model gave an answer that %s.", still)
	} else if second.Err == nil {
		second.Note("The model's first answer %s. This is its second.", problem)
	}
	return second
}

// extractJSON replaces a successful outcome's text with the JSON in it that fits, or says why none does.
func (o *Outcome) extractJSON(jsonSchema string) (problem string) {
	if o.Err != nil {
		return ""
	}
	found := schema.Find(jsonSchema, o.Text)
	if found.Value == "" {
		return found.Problem
	}
	o.Text = found.Value
	if found.Beside != "" {
		o.Note("Beside the JSON, the model wrote: %s", fault.Quote(found.Beside))
	}
	if found.Unchecked != nil {
		o.Note("The server could not check this of the schema: %s.", fault.JoinFirst(found.Unchecked, 10))
	}
	return ""
}
