package work

import (
	"cmp"
	"fmt"
	"sync"
	"unicode/utf8"

	"thinking-agent-mcp/internal/chat"
)

// Progress is where a call stands. Anyone may ask at any time.
type Progress struct {
	mu         sync.Mutex
	stage      string // Such as "round 3 of 8".
	characters int
	tokens     int64
}

// SetStage says which part of the work is under way.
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

func (p *Progress) addUsage(u *chat.Usage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if u != nil {
		p.tokens += u.TotalTokens
	}
}

// String is one line for the caller or a person.
func (p *Progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.characters == 0 {
		return cmp.Or(p.stage, "waiting")
	}
	text := fmt.Sprintf("%s, %d characters", cmp.Or(p.stage, "answering"), p.characters)
	if p.tokens > 0 {
		text += fmt.Sprintf(", %d tokens spent", p.tokens)
	}
	return text
}
