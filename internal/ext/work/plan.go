package work

// A plan: many tasks, each of which may use the answers of others.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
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

// Name is the step's id, quoted for a message.
func (s *Step) Name() string { return fmt.Sprintf("%q", fault.Shorten(s.ID, 200)) }

// A Plan is steps that have been linked to those that they need.
type Plan struct {
	steps []*Step
	size  int // Of all the prompts. It grows as answers are passed along.
}

// NewPlan links the steps, or says why that cannot be done.
func NewPlan(steps []*Step) (p *Plan, problems fault.List) {
	p = &Plan{steps: steps}
	byID := map[string]*Step{}
	for _, s := range steps {
		if byID[s.ID] != nil {
			problems.Add("two tasks have the id %s: give each its own", s.Name())
		}
		byID[s.ID] = s
		p.size += s.Size()
	}
	for _, s := range steps {
		for _, id := range s.Needs {
			need := byID[id]
			if need == nil {
				const text = "task %s needs %q, but no task has that id, and it is not a working that is still kept"
				problems.Add(text, s.Name(), fault.Shorten(id, 200))
			} else if !slices.Contains(s.needs, need) {
				s.needs = append(s.needs, need)
			}
		}
	}
	if problems != nil {
		return nil, problems // With an id in doubt, a cycle would only confuse.
	}
	cycle := findCycle(steps, nil, map[*Step]bool{})
	if cycle != nil {
		problems.Add("needs form a cycle, %s: remove one of them", strings.Join(cycle, " → "))
	}
	return p, problems
}

// findCycle returns the ids along a cycle that can be reached from steps, to which path has led.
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
func (r Runner) RunPlan(ctx context.Context, p *Plan) {
	done := 0
	Schedule(len(p.steps), func() *Unit {
		r.Progress.SetStage("%d of %d tasks", done, len(p.steps))
		i := slices.IndexFunc(p.steps, (*Step).ready)
		if i < 0 {
			return nil
		}
		s := p.steps[i]
		s.started = true
		t, err := p.passAnswers(s)
		return &Unit{
			Run: func() (o Outcome) {
				if err != nil {
					o.Err = err
					return o
				}
				o = r.Run(ctx, t)
				s.noteDoubtfulInput(&o)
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
func (p *Plan) passAnswers(s *Step) (Task, *fault.Error) {
	t := s.Task
	t.nested = true
	t.Bulk = true
	for _, need := range s.needs {
		if need.Outcome.Err != nil {
			skipped := *need.Outcome.Err
			skipped.Text = fmt.Sprintf("Not run, because it needs task %s, which failed.", need.Name())
			return t, &skipped
		}
		t.Material = append(t.Material, fence.Block(fmt.Sprintf("Answer of task %q", need.ID), need.Outcome.Answer())...)
	}
	const tooLarge = "Not run, because with the answers that it needs, %s over the limit of %d MiB."
	grown := p.size + t.Size() - s.Size()
	if t.Size() > tool.MaxPrompt {
		return t, fault.New(cause.PlanTooLarge, tooLarge, "its prompt is", tool.MaxPrompt>>20)
	}
	if grown > MaxInput {
		return t, fault.New(cause.PlanTooLarge, tooLarge, "the plan's prompts together are", MaxInput>>20)
	}
	p.size = grown
	return t, nil
}

// noteDoubtfulInput passes on the doubts about a step's input, whose own notes the caller may never read.
func (s *Step) noteDoubtfulInput(o *Outcome) {
	note := func(what string, applies func(Outcome) bool) {
		var names []string
		for _, need := range s.needs {
			if applies(need.Outcome) {
				names = append(names, need.Name())
			}
		}
		if names != nil {
			o.Note("It was given %s, by task %s.", what, fault.JoinFirst(names, 10))
		}
	}
	note("a cut answer", Outcome.Unfinished)
	note("the answer to a prompt that may have overfilled the context", func(o Outcome) bool { return o.PromptTruncated })
	note("the answer of a vote that was not decided", func(o Outcome) bool { return o.Vote != nil && !o.Vote.Decided })
}
