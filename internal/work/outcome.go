package work

// How some work went, and what the caller must be told of that.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
)

// An Outcome is how some work went. Beside a Fault it still has the text that was paid for.
type Outcome struct {
	chat.Reply
	Rounds int
	Vote   *Vote
	Notes  []string
}

// Note tells the caller, once, something that it could not otherwise know.
func (o *Outcome) Note(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if line != "" && !slices.Contains(o.Notes, line) {
		o.Notes = append(o.Notes, line)
	}
}

// Absorb takes in the cost of another request, and what it showed of the provider.
func (o *Outcome) Absorb(other Outcome) {
	o.Usage = o.Usage.Plus(other.Usage)
	o.Model = cmp.Or(o.Model, other.Model)
	o.Thought = o.Thought || other.Thought
	if other.Fault != nil {
		return // A field that was dropped in vain was not at fault.
	}
	for _, name := range other.Dropped {
		if !slices.Contains(o.Dropped, name) {
			o.Dropped = append(o.Dropped, name)
		}
	}
}

// NoteTheProvider notes the fields that it refused, and a model that thought.
func (o *Outcome) NoteTheProvider() {
	for _, name := range o.Dropped {
		switch name {
		case "logprobs": // A map says what that means.
		case "response_format":
			o.Note("The provider refused the request with response_format, " +
				"so only the prompt asked for the form of the answer.")
		default:
			o.Note("The provider refuses %s, so it was left out.", name)
		}
	}
	if !o.Thought {
		return
	}
	cost := "costs tokens and time"
	if o.Usage != nil && o.Usage.ThinkingTokens > 0 {
		cost = fmt.Sprintf("cost %d tokens", o.Usage.ThinkingTokens)
	}
	o.Note("The model thought before it answered, which %s. "+
		"The user can check THINKING_AGENT_PROVIDER, or choose a model that need not think.", cost)
}

// OddEnding returns a note on a finish reason that nothing else explains, or "".
func (o *Outcome) OddEnding() string {
	switch {
	case o.Fault != nil || o.Cut() || o.Finish == "stop" || o.Finish == "unknown":
		return ""
	case o.Filtered():
		return "The provider's content filter cut the answer."
	}
	return fmt.Sprintf("An answer ended with finish reason %s, and may not be whole.", fault.Quote(o.Finish))
}

// explainEmpty gives a fault to an outcome that has neither that nor any text.
func (o *Outcome) explainEmpty() {
	const empty = "The answer is empty."
	switch {
	case o.Fault != nil || strings.TrimSpace(o.Text) != "":
	case o.Declined != "":
		o.Fault = fault.New(fault.NoAnswer, "The model declined: %s.", fault.Quote(o.Declined))
	case o.Filtered():
		o.Fault = fault.New(fault.Filtered, empty+" The provider's content filter withheld it.")
	case o.Cut() && o.Thought:
		o.Fault = fault.New(fault.TokensUsedUp, empty+" The model spent all of max_tokens on thinking.")
	case o.Cut() && o.OutOfRoom():
		o.Fault = fault.New(fault.ContextFull, empty)
	case o.Cut():
		o.Fault = fault.New(fault.TokensUsedUp, empty+" It reached max_tokens before any text.")
	case o.StopSent:
		o.Fault = fault.New(fault.StoppedAtOnce, empty+" A stop sequence probably came before any text.")
	default:
		o.Fault = fault.New(fault.NoAnswer, empty)
	}
}
