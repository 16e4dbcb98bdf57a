package display

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/mapper"
)

// Watch keeps one line of a terminal up to date with a map's progress, until stop clears it.
// It shows words until m has begun.
func Watch(words fmt.Stringer, m *atomic.Pointer[mapper.Map], terminal io.Writer) (stop func()) {
	quit := make(chan struct{})
	width := 0
	var b bar
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(250 * time.Millisecond):
				line := words.String()
				if m := m.Load(); m != nil && m.Progress() != nil {
					line = b.draw(*m.Progress(), time.Now())
				}
				width = max(width, utf8.RuneCountInString(line))
				fmt.Fprintf(terminal, "\r%-*s", width, line)
			}
		}
	}()
	return func() {
		quit <- struct{}{}
		fmt.Fprintf(terminal, "\r%*s\r", width, "")
	}
}

// A bar draws progress such as "11 of 40 pieces", with the time left in the current pass.
type bar struct {
	began time.Time // When the pass did.
	done  int
}

func (b *bar) draw(p mapper.Progress, now time.Time) string {
	const length = 20
	if b.began.IsZero() || p.Done < b.done {
		b.began = now
	}
	b.done = p.Done
	filled := length * p.Done / max(p.Total, 1)
	line := "[" + strings.Repeat("#", filled) + strings.Repeat("-", length-filled) + "] " + p.String()
	if 0 < p.Done && p.Done < p.Total {
		left := now.Sub(b.began) / time.Duration(p.Done) * time.Duration(p.Total-p.Done)
		line += fmt.Sprintf(", about %v left", left.Round(time.Second))
	}
	return line
}
