package work

// json_schema: an answer that is JSON, and fits.

import (
	"context"
	"slices"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/schema"
)

// structured gets one answer. If that does not fit the task's schema, the model is told why, once.
func (c *Call) structured(ctx context.Context, t Task) Outcome {
	if t.JSONSchema == "" {
		return c.continued(ctx, t)
	}
	t.Schema = t.JSONSchema
	first := c.continued(ctx, t)
	wrong := first.keepTheValue(t.JSONSchema)
	if wrong == "" {
		return first
	}
	if first.Cut() {
		first.Fault = fault.New(fault.CutJSON, "The answer was cut, and %s.", wrong)
		return first
	}

	t.Messages = append(slices.Clip(t.Messages), message("assistant", first.Text),
		message("user", "That answer "+wrong+". Give the whole answer again, corrected, as JSON alone."))
	second := c.continued(ctx, t)
	second.Absorb(first)
	if second.Text == "" {
		second.Text = first.Text
	}
	still := second.keepTheValue(t.JSONSchema)
	if still != "" {
		second.Fault = fault.New(fault.Misfit, "Asked twice, the model gave an answer that %s.", still)
	} else if second.Fault == nil {
		second.Note("The model's first answer %s. This is its second.", wrong)
	}
	return second
}

// keepTheValue narrows a good outcome's text to the JSON that fits, or says why none does.
func (o *Outcome) keepTheValue(jsonSchema string) (wrong string) {
	if o.Fault != nil {
		return ""
	}
	found := schema.Find(jsonSchema, o.Text)
	if found.Value == "" {
		return found.Wrong
	}
	o.Text = found.Value
	if found.Beside != "" {
		o.Note("Beside the JSON, the model wrote: %s", fault.Quote(found.Beside))
	}
	if found.Unchecked != nil {
		o.Note("The server could not check this of the schema: %s.", fault.Some(found.Unchecked, 10))
	}
	return ""
}
