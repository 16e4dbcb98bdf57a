package main

// The terminal. All that goes to it is made harmless first.

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"thinking-agent-mcp/internal/console"
)

type style string // The parameter of an ANSI escape.

const (
	normal style = "0"
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	cyan   style = "36"
)

type screen struct {
	lab    *lab
	colour bool

	mu      sync.Mutex
	midLine bool
}

func newScreen(l *lab) *screen {
	return &screen{lab: l, colour: console.IsTerminal(l.stdout) && l.getenv("NO_COLOR") == "" && l.getenv("TERM") != "dumb"}
}

func (s *screen) write(look style, text string) {
	if text = console.Printable(s.lab.redact(text)); text == "" {
		return
	}
	s.midLine = !strings.HasSuffix(text, "\n")
	if s.colour && look != normal {
		text = "\x1b[" + string(look) + "m" + text + "\x1b[0m"
	}
	fmt.Fprint(s.lab.stdout, text)
}

// line writes text on a line of its own.
func (s *screen) line(look style, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		s.write(normal, "\n")
	}
	s.write(look, text+"\n")
}

// typed finishes the prompt's line, unless the terminal has echoed it.
func (s *screen) typed(text string, echoed bool) {
	if !echoed {
		s.write(bold, text+"\n")
	}
	s.midLine = false
}

// observer shows one turn.
func (s *screen) observer() observer {
	thinking := false
	var progressed sync.Map // When each call's progress was last shown.
	return observer{
		onStream: func(thought, text string) {
			if thought != "" && !thinking {
				s.line(dim, "thinking:")
				thinking = true
			}
			if s.write(dim, thought); text != "" && thinking {
				s.line(dim, "answer:")
				thinking = false
			}
			s.write(normal, text)
		},
		onCall: func(n int, event, detail string) {
			look := cyan
			switch event {
			case "progress":
				if at, ok := progressed.Load(n); ok && time.Since(at.(time.Time)) < time.Second {
					return
				}
				progressed.Store(n, time.Now())
				look = dim
			case "failed":
				look = red
			}
			s.line(look, fmt.Sprintf("[%d] %s: %s", n, event, detail))
		},
	}
}
