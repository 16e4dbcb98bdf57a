package work

// A plan: many tasks, each of which may use the answers of others.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/fault"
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

type Plan struct {
	Steps []*Step
	size  int // Of all the prompts. It grows as answers are passed along.
}

// Add adds a step, and reports whether the plan is still within its size.
func (p *Plan) Add(s *Step) (fits bool) {
	p.Steps, p.size = append(p.Steps, s), p.size+s.Size()
	return p.size <= MaxInput
}

// Check returns every fault of the plan as a whole, before any of it is paid for.
func (p *Plan) Check() (faults []string) {
	if p.size > MaxInput {
		return []string{fmt.Sprintf("the tasks' prompts are over the limit of %d MiB together: split the plan", MaxInput>>20)}
	}
	byID, requests := map[string]*Step{}, 0
	for _, s := range p.Steps {
		if byID[s.ID] != nil {
			faults = append(faults, fmt.Sprintf("two tasks have the id %s: give each its own", s.Name()))
		}
		byID[s.ID], requests = s, requests+s.Samples*s.MaxRounds
	}
	for _, s := range p.Steps {
		for _, id := range s.Needs {
			if need := byID[id]; need == nil {
				faults = append(faults, fmt.Sprintf("task %s needs %q, but no task has that id", s.Name(), fault.Shorten(id, 200)))
			} else if !slices.Contains(s.needs, need) {
				s.needs = append(s.needs, need)
			}
		}
	}
	if faults == nil { // With an id in doubt, a cycle would only confuse.
		if cycle := findCycle(p.Steps, nil, map[*Step]bool{}); cycle != nil {
			faults = []string{fmt.Sprintf("needs form a cycle, %s: remove one of them", strings.Join(cycle, " → "))}
		}
	}
	return append(faults, checkRequests(requests)...)
}

// Name is the step's id, fit for a message.
func (s *Step) Name() string { return fmt.Sprintf("%q", fault.Shorten(s.ID, 200)) }

// findCycle returns the ids round a cycle that can be reached from steps, to which path has led.
func findCycle(steps []*Step, path []string, cleared map[*Step]bool) []string {
	for _, s := range steps {
		if cleared[s] {
			continue
		}
		if i := slices.Index(path, s.ID); i >= 0 {
			return append(path[i:], s.ID)
		}
		if cycle := findCycle(s.needs, append(path, s.ID), cleared); cycle != nil {
			return cycle
		}
		cleared[s] = true
	}
	return nil
}

// RunPlan starts each step as soon as those that it needs are done, and sets its Outcome.
func (c *Call) RunPlan(ctx context.Context, p *Plan) {
	done := 0
	schedule(len(p.Steps), func() *errand {
		c.Progress.setStage("%d of %d tasks", done, len(p.Steps))
		i := slices.IndexFunc(p.Steps, (*Step).ready)
		if i < 0 {
			return nil
		}
		s := p.Steps[i]
		s.started = true
		t, refusal := p.passAnswers(s)
		return &errand{
			run: func() (o Outcome) {
				if o.Fault = refusal; refusal == nil {
					o = c.Run(ctx, t)
					s.noteWhatItWasGiven(&o)
				}
				return o
			},
			done: func(o Outcome) { s.Outcome, s.done, done = o, true, done+1 },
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
	for _, need := range s.needs {
		if f := need.Outcome.Fault; f != nil {
			skipped := fault.New(f.Cause, "Not run, because it needs task %s, which failed.", need.Name())
			skipped.Status, skipped.RetryAfter = f.Status, f.RetryAfter
			return t, skipped
		}
		t.material = append(t.material, block(fmt.Sprintf("Answer of task %q", need.ID), need.Outcome.Text)...)
	}
	const lead = "Not run, because with the answers that it needs, "
	switch grown := p.size + t.Size() - s.Size(); {
	case t.Size() > MaxPrompt:
		return t, fault.New(fault.Outgrown, lead+"its prompt is over the limit of %d MiB.", MaxPrompt>>20)
	case grown > MaxInput:
		return t, fault.New(fault.Outgrown, lead+"the plan's prompts are over the limit of %d MiB together.", MaxInput>>20)
	default:
		p.size = grown
	}
	return t, nil
}

func (s *Step) noteWhatItWasGiven(o *Outcome) {
	var cut, unsure []string
	for _, need := range s.needs {
		if need.Outcome.Cut() {
			cut = append(cut, need.Name())
		} else if need.Outcome.Overfull {
			unsure = append(unsure, need.Name())
		}
	}
	if cut != nil {
		o.Note("It was given a cut answer, by task %s.", strings.Join(fault.Few(cut, 10), ", "))
	}
	if unsure != nil {
		o.Note("It was given the answer to a prompt that may have overfilled the context, by task %s.", strings.Join(fault.Few(unsure, 10), ", "))
	}
}
