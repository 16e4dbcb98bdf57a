package tool

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"unicode/utf8"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/settings"
)

// MaxPrompt is the most bytes in one prompt.
const MaxPrompt = 16 << 20

// A Worker is one call's access to the worker model.
type Worker struct {
	*chat.Caller
	Progress *Progress
	Echo     func(text string) // See Call.Echo.
}

// Ask gets one completion, and counts it in the call's progress and memory.
// If echo is not nil, it receives the text as it arrives.
func (w *Worker) Ask(ctx context.Context, req chat.Request, echo func(string)) chat.Reply {
	return w.Complete(ctx, req, func(text string) {
		memory.Hold(ctx, len(text))
		w.Progress.addText(text)
		if echo != nil {
			echo(text)
		}
	})
}

// CheckSize holds the size of a call's largest prompt to MaxPrompt, and the size of all
// its prompts to the budget. The advice says how to send less.
func (w *Worker) CheckSize(largest, total int, advice string) (problems fault.List) {
	budget := w.Config().Budget
	tokens := total / chat.BytesPerToken
	if largest > MaxPrompt {
		problems.Add("a prompt has %d bytes, over the limit of %d MiB: split the task", largest, MaxPrompt>>20)
	} else if budget > 0 && tokens > budget {
		const text = "the input alone is about %d tokens, and %s allows %d: %s, or raise that setting"
		problems.Add(text, tokens, settings.Budget, budget, advice)
	}
	return problems
}

// Progress says how far a call has come. It is safe for concurrent use.
type Progress struct {
	mu         sync.Mutex
	stage      string
	characters int
}

// SetStage says which part of the work is under way, such as "round 3 of 8".
func (p *Progress) SetStage(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage = fmt.Sprintf(format, args...)
}

func (p *Progress) addText(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.characters += utf8.RuneCountInString(text)
}

// String returns the progress as one line.
func (p *Progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.characters == 0 {
		return cmp.Or(p.stage, "waiting")
	}
	return fmt.Sprintf("%s, %d characters", cmp.Or(p.stage, "answering"), p.characters)
}
