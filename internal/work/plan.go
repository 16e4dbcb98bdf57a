package work

// A plan: many tasks, each of which may use the answers of others.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
)

// A Step is a task with its place in a plan.
type Step struct {
	Task
	ID      string
	Needs   []string
	Outcome Outcome

	needs         []*Step
	started, done bool
}

// Name is the step's id, fit for a message.
func (s *Step) Name() string { return fmt.Sprintf("%q", fault.Shorten(s.ID, 200)) }

// A Plan is steps that have been linked to those that they need.
type Plan struct {
	steps []*Step
	size  int // Of all the prompts. It grows as answers are passed along.
}

// NewPlan links the steps, or says why that cannot be done.
func NewPlan(steps []*Step) (p *Plan, faults fault.List) {
	p = &Plan{steps: steps}
	byID := map[string]*Step{}
	for _, s := range steps {
		if byID[s.ID] != nil {
			faults.Add("two tasks have the id %s: give each its own", s.Name())
		}
		byID[s.ID] = s
		p.size += s.Size()
	}
	for _, s := range steps {
		for _, id := range s.Needs {
			need := byID[id]
			if need == nil {
				faults.Add("task %s needs %q, but no task has that id", s.Name(), fault.Shorten(id, 200))
			} else if !slices.Contains(s.needs, need) {
				s.needs = append(s.needs, need)
			}
		}
	}
	if faults != nil {
		return nil, faults // With an id in doubt, a cycle would only confuse.
	}
	cycle := findCycle(steps, nil, map[*Step]bool{})
	if cycle != nil {
		faults.Add("needs form a cycle, %s: remove one of them", strings.Join(cycle, " → "))
	}
	return p, faults
}

// findCycle returns the ids round a cycle that can be reached from steps, to which path has led.
func findCycle(steps []*Step, path []string, cleared map[*Step]bool) []string {
	for _, s := range steps {
		if cleared[s] {
			continue
		}
		if i := slices.Index(path, s.ID); i >= 0 {
			return append(path[i:], s.ID)
		}
		cycle := findCycle(s.needs, append(path, s.ID), cleared)
		if cycle != nil {
			return cycle
		}
		cleared[s] = true
	}
	return nil
}

// RunPlan starts each step as soon as those that it needs are done, and sets its Outcome.
func (c *Call) RunPlan(ctx context.Context, p *Plan) {
	done := 0
	Schedule(len(p.steps), func() *Errand {
		c.Progress.SetStage("%d of %d tasks", done, len(p.steps))
		i := slices.IndexFunc(p.steps, (*Step).ready)
		if i < 0 {
			return nil
		}
		s := p.steps[i]
		s.started = true
		t, refusal := p.passAnswers(s)
		return &Errand{
			Run: func() (o Outcome) {
				if refusal != nil {
					o.Fault = refusal
					return o
				}
				o = c.Run(ctx, t)
				s.noteWhatItWasGiven(&o)
				return o
			},
			Done: func(o Outcome) {
				s.Outcome = o
				s.done = true
				done++
			},
		}
	})
}

func (s *Step) ready() bool {
	return !s.started && !slices.ContainsFunc(s.needs, func(need *Step) bool { return !need.done })
}

// passAnswers returns a step's task with the answers that it needs, or why it cannot run.
func (p *Plan) passAnswers(s *Step) (Task, *fault.Fault) {
	t := s.Task
	t.inner = true
	t.Patient = true
	for _, need := range s.needs {
		if need.Outcome.Fault != nil {
			skipped := *need.Outcome.Fault
			skipped.Text = fmt.Sprintf("Not run, because it needs task %s, which failed.", need.Name())
			return t, &skipped
		}
		t.Material = append(t.Material, fence.Block(fmt.Sprintf("Answer of task %q", need.ID), need.Outcome.Text)...)
	}
	const outgrown = "Not run, because with the answers that it needs, %s over the limit of %d MiB."
	grown := p.size + t.Size() - s.Size()
	if t.Size() > MaxPrompt {
		return t, fault.New(fault.Outgrown, outgrown, "its prompt is", MaxPrompt>>20)
	}
	if grown > MaxInput {
		return t, fault.New(fault.Outgrown, outgrown, "the plan's prompts together are", MaxInput>>20)
	}
	p.size = grown
	return t, nil
}

// noteWhatItWasGiven passes on the doubts about a step's input, whose own notes the caller may never read.
func (s *Step) noteWhatItWasGiven(o *Outcome) {
	note := func(what string, applies func(Outcome) bool) {
		var names []string
		for _, need := range s.needs {
			if applies(need.Outcome) {
				names = append(names, need.Name())
			}
		}
		if names != nil {
			o.Note("It was given %s, by task %s.", what, fault.Some(names, 10))
		}
	}
	note("a cut answer", Outcome.Unfinished)
	note("the answer to a prompt that may have overfilled the context", func(o Outcome) bool { return o.Overfull })
	note("the answer of a vote that was not decided", func(o Outcome) bool { return o.Vote != nil && !o.Vote.Decided })
}
