package main

// The command chat: a conversation in the terminal.

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"strings"

	"thinking-agent-mcp/internal/console"
)

type chatCommand struct {
	withoutTool bool
	tag         string
}

func (c *chatCommand) declare(flags *flag.FlagSet) {
	flags.BoolVar(&c.withoutTool, "without-tool", false, "give the model no tools, for comparison")
	flags.StringVar(&c.tag, "tag", "", "a `NAME` to put in the transcript's file name")
}

func (c *chatCommand) prepare(_ process, words []string) error {
	if len(words) > 0 {
		return errors.New("chat takes only flags; type or pipe the questions")
	}
	if !regexp.MustCompile(`^[\pL\pN _.-]{0,60}$`).MatchString(c.tag) {
		return errors.New("-tag goes into a file name: use up to 60 letters, digits, spaces, dots, dashes and underscores")
	}
	return nil
}

func (c *chatCommand) files() map[string]string { return nil }

func (c *chatCommand) run(l *lab) error {
	s := newScreen(l)
	talk := l.newConversation(!c.withoutTool)
	record := newTranscript(l, c.tag, !c.withoutTool)
	s.line(dim, fmt.Sprintf("%s, with %d tools. Ctrl-C cancels a turn; quit leaves.", l.thinker.model, len(talk.tools)))

	var unsaved error
	for lines := readLines(l.stdin); ; {
		s.write(bold, "\n> ")
		var question string
		var more bool
		select {
		case question, more = <-lines:
		case <-l.interrupts:
			s.line(dim, "Type quit to leave.")
			continue
		}
		s.typed(question, console.IsTerminal(l.stdin))
		if !more || strings.EqualFold(question, "quit") {
			if len(record.Turns) > 0 && unsaved == nil {
				s.line(dim, "Saved as "+record.name+".json and .md")
			}
			return unsaved
		}
		if question == "" {
			continue
		}

		ctx, cancel := l.interruptible()
		t := talk.take(ctx, question, s.observer())
		cancel()
		if t.Error != "" {
			s.line(red, t.Error+" (the model will not remember this turn)")
		}
		s.line(dim, t.summary())
		record.Turns = append(record.Turns, t)
		if unsaved = record.save(l); unsaved != nil {
			s.line(red, "The transcript was not saved: "+unsaved.Error())
		}
	}
}

// readLines reads in the background, so that waiting for a line can be interrupted.
func readLines(in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				lines <- strings.TrimSpace(strings.TrimPrefix(line, bom))
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}
