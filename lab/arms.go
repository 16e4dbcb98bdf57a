package main

// The arms of a comparison: the ways in which one task is tried.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"thinking-agent-mcp/internal/ext/answer"
)

var allArms = []string{"without-tool", "with-tool", "worker", "vote", "map", "brief", "chain"}

const (
	right  = "right"
	wrong  = "wrong"
	failed = "failed" // A request failed, which says nothing of the model.

	contextFull = "context_full" // The finish reason of a model that could not hold its input.
)

func (c *compareCommand) try(ctx context.Context, l *lab, a attempt) attempt {
	t := c.tasks[a.Task-1]
	if a.Arm == "without-tool" || a.Arm == "with-tool" {
		withTools := a.Arm == "with-tool"
		a.turn = l.newConversation(withTools).take(ctx, t.prompt(withTools)+"\n\n"+answer.Request, observer{})
		a.Question = t.Question // Pasted files would swell the saved results.
		last := &a.Steps[len(a.Steps)-1]
		if namesTheContext(a.Error) {
			last.Finish, a.Error = contextFull, ""
		}
		a.Stated = statedAnswer(last.Text, last.Finish == "length" || last.Finish == "tool_round_limit")
	} else {
		a.turn, a.Stated = c.askWorker(ctx, l, t, a.Arm)
	}
	if a.Verdict = wrong; a.Error != "" {
		a.Verdict = failed
	} else if isRight(a.Stated, t.Answer) {
		a.Verdict = right
	}
	return a.excused()
}

// namesTheContext reports whether an error says that the input was too long for
// the model. That is a wrong answer: to set it aside would flatter the arm.
func namesTheContext(text string) bool {
	return regexp.MustCompile(`(?is)HTTP 4(00|13|22).*(context.(length|size|window|is full)|max_seq_len)`).MatchString(text)
}

func (a attempt) overfilled() bool {
	return len(a.Steps) > 0 && a.Steps[len(a.Steps)-1].Finish == contextFull
}

// excused marks as failed an attempt that went wrong while its tools were down.
func (a attempt) excused() attempt {
	for _, s := range a.Steps {
		if i := slices.IndexFunc(s.Calls, call.outage); i >= 0 && a.Verdict == wrong {
			a.Verdict, a.Error = failed, cmp.Or(s.Calls[i].parsed().Error, s.Calls[i].Result)
		}
	}
	return a
}

// askWorker makes tool calls with no thinking model: one or, in the arm chain, one for each of the task's steps.
func (c *compareCommand) askWorker(ctx context.Context, l *lab, of task, arm string) (t turn, stated string) {
	inputs := []string{of.Question}
	if arm == "chain" {
		inputs = of.Steps
	}
	t.Question = of.Question
	began := time.Now()
	var made call
	var r toolResult
	for _, input := range inputs {
		made = l.callTool(ctx, c.request(of, arm, input, r.Working), 1, observer{})
		r = made.parsed()
		t.Steps = append(t.Steps, step{Text: r.Content, Finish: r.Finish, Calls: []call{made}})
		t.Worker.add(r.Usage)
		if made.Failed {
			break
		}
	}
	t.Seconds = time.Since(began).Round(time.Millisecond).Seconds()

	switch {
	case namesTheContext(r.Error):
		t.Steps[len(t.Steps)-1].Finish = contextFull
	case made.Failed && !(r.Type == "api" && r.Action == "fix_input" && r.Status == 0): // An empty answer, or a vote without votes, is the model's doing.
		t.Error = cmp.Or(r.Error, made.Result)
	case arm == "map":
		return t, fmt.Sprint(r.Counts[of.Count])
	}
	return t, cmp.Or(r.Vote.Answer, statedAnswer(r.Content, r.Finish == "length"))
}

// request returns an arm's call for one input. If working is not "", the call builds on that step.
func (c *compareCommand) request(of task, arm, input, working string) function {
	tool, arguments := "chat_agent", members{"input_text": input + "\n\n" + answer.Request}
	switch arm {
	case "vote":
		arguments["input_text"], arguments["samples"] = input, c.samples // The server asks for the ANSWER line.
	case "brief", "chain":
		arguments["input_text"], arguments["brief"] = input, true
	case "map":
		tool, arguments = "chat_agent_map", members{"input_text": "What is each line about?", "labels": of.Labels}
	}
	if working != "" {
		arguments["needs"] = []string{working}
	}
	if of.Files != nil {
		arguments["files"] = of.Files
	}
	if c.workerMaxTokens > 0 {
		arguments["max_tokens"] = c.workerMaxTokens
	}
	text, _ := json.Marshal(arguments)
	return function{tool, string(text)}
}
