package work

// A plan: many steps, each of which may build on others.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/chain"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// A Step is a task with its place in a plan. A single call is a plan of one step, which has no id.
type Step struct {
	Task
	ID      string
	Needs   []string    // Ids of the plan's steps, and handles of earlier ones.
	Working *chain.Step // The step, as later ones see it.
	Outcome Outcome

	needs         []chain.Need
	waitsFor      []*Step  // Those of the needs that are in the plan.
	notes         []string // On what it was given.
	started, done bool
}

// Name is the step's id, quoted for a message.
func (s *Step) Name() string { return quote(s.ID) }

func quote(name string) string { return fmt.Sprintf("%q", fault.Shorten(name, 200)) }

// A Plan is steps that have been linked to those that they need.
type Plan struct {
	steps []*Step
	size  int // Of all the prompts. It grows as answers are passed along.
}

// NewPlan links the steps, or says why that cannot be done. The function kept returns the step of a handle, or nil.
func NewPlan(steps []*Step, kept func(handle string) *chain.Step) (p *Plan, problems fault.List) {
	p = &Plan{steps: steps}
	byID := map[string]*Step{}
	for _, s := range steps {
		if byID[s.ID] != nil {
			problems.Add("two tasks have the id %s: give each its own", s.Name())
		}
		byID[s.ID] = s
		s.Working.ID = s.ID
		s.Working.Task = &chain.Task{Context: s.Context, Input: s.Input}
	}
	for _, s := range steps {
		problems = append(problems, s.findNeeds(byID, kept)...)
		if s.waitsFor == nil { // Its prompt is known, and so can be held to the limits before anything is sent.
			s.Earlier, s.notes = s.Working.Follow(s.needs)
		}
		p.size += s.Size()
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

// findNeeds looks up the steps that s needs, each once.
func (s *Step) findNeeds(byID map[string]*Step, kept func(string) *chain.Step) (problems fault.List) {
	found := map[*chain.Step]bool{}
	for _, name := range s.Needs {
		need := chain.Need{Name: quote(name)}
		if sibling := byID[name]; sibling != nil {
			s.waitsFor = append(s.waitsFor, sibling)
			need.Step = sibling.Working
		} else {
			need.Step = kept(name)
		}
		if need.Step == nil {
			const text = "needs has %s, which is no id in this call, nor a working that is still kept: " +
				"copy it exactly from that step's result or, if it has expired, take the step again"
			problems.Add(text, need.Name)
		} else if !found[need.Step] {
			found[need.Step] = true
			s.needs = append(s.needs, need)
		}
	}
	return problems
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
		cycle := findCycle(s.waitsFor, append(path, s.ID), cleared)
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
		s.nested = true
		s.Bulk = true
		err := p.passAnswers(s)
		return &Unit{
			Run: func() (o Outcome) {
				if err != nil {
					o.Err = err
					return o
				}
				return r.RunStep(ctx, s)
			},
			Done: func(o Outcome) {
				s.Outcome = o
				s.done = true
				done++
			},
		}
	})
}

// RunStep carries out a step whose needs are done, and leaves its answer for those that build on it.
func (r Runner) RunStep(ctx context.Context, s *Step) Outcome {
	o := r.Run(ctx, s.Task)
	o.Notes = append(o.Notes, s.notes...)
	s.Working.Answer = o.Text
	s.Working.Doubts = o.doubts()
	return o
}

func (s *Step) ready() bool {
	return !s.started && !slices.ContainsFunc(s.waitsFor, func(need *Step) bool { return !need.done })
}

// passAnswers gives a step what it has waited for, or returns why it cannot run.
func (p *Plan) passAnswers(s *Step) *fault.Error {
	for _, need := range s.waitsFor {
		if need.Outcome.Err != nil {
			skipped := *need.Outcome.Err
			skipped.Text = fmt.Sprintf("Not run, because it needs task %s, which failed.", need.Name())
			return &skipped
		}
	}
	others := p.size - s.Size()
	s.Earlier, s.notes = s.Working.Follow(s.needs)
	const tooLarge = "Not run, because with the steps that it needs, %s over the limit of %d MiB."
	if s.Size() > tool.MaxPrompt {
		return fault.New(cause.PlanTooLarge, tooLarge, "its prompt is", tool.MaxPrompt>>20)
	}
	if others+s.Size() > MaxInput {
		return fault.New(cause.PlanTooLarge, tooLarge, "the plan's prompts together are", MaxInput>>20)
	}
	p.size = others + s.Size()
	return nil
}
