package main

// The tool chat_agent_batch: a whole plan of tasks in one call.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	maxTasks       = 128
	maxBatchPrompt = 64 * mib // All of a plan's prompts together.
)

type plan struct {
	context string
	tasks   []json.RawMessage
	steps   []*step
	size    atomic.Int64 // Of all the prompts. It grows as answers are passed along.
}

// A step is a task with its place in a plan.
type step struct {
	task
	id      string
	needIDs []string
	keep    bool

	needs  []*step
	done   chan struct{} // Closed once result is set.
	result result
}

func (p *plan) arguments(cfg *config) arguments {
	// Tool lists cost the caller tokens on every turn, so help is not given twice.
	var s step
	item := s.task.arguments().listed(cfg)
	for i := range item {
		item[i].schema.Description = ""
	}
	itemSchema := append(item, s.placeArguments()...).schema()
	return arguments{
		textArg(&p.context, "context", "Facts put before every task's input_text."),
		{name: "tasks", required: true, schema: schema{Type: "array", Items: &itemSchema}, set: func(value json.RawMessage) error {
			p.tasks = items(value)
			return must(len(p.tasks) >= 1 && len(p.tasks) <= maxTasks, "be a list of 1 to %d tasks", maxTasks)
		}},
	}
}

func (s *step) placeArguments() arguments {
	return arguments{
		{name: "id", schema: schema{Type: "string", Description: `Default: its position, from "1".`}, set: func(value json.RawMessage) error {
			var ok bool
			s.id, ok = taskID(value)
			return must(ok, "be a string that is not blank")
		}},
		listArg(&s.needIDs, "needs", taskID, "Ids of the tasks whose answers this one waits for and sees."),
		boolArg(&s.keep, "keep", "Return this answer even though another task uses it."),
	}
}

// taskID takes a whole number too, since ids are positions by default.
func taskID(value json.RawMessage) (string, bool) {
	if id, ok := decode[string](value); ok {
		return strings.TrimSpace(id), strings.TrimSpace(id) != ""
	}
	n, ok := integer(value)
	return strconv.FormatInt(n, 10), ok
}

// batch is one call of chat_agent_batch.
func (a *agent) batch(ctx context.Context, values object, w watcher) result {
	return a.admit(ctx, func(ctx context.Context) (r result) {
		var p plan
		declared := p.arguments(a.cfg)
		_, faults := declared.parse(values)
		if faults == nil {
			faults = p.prepare(a.cfg)
		}
		if faults != nil {
			r.failure = invalid(faults...)
		} else {
			r = a.runPlan(ctx, &p, w)
		}
		r.noteIgnored(declared.unknown(values))
		return r
	})
}

// prepare makes the steps, and checks the whole plan before any of it is paid for.
func (p *plan) prepare(cfg *config) (faults []string) {
	var requests int64
	for i, raw := range p.tasks {
		s := &step{id: strconv.Itoa(i + 1), done: make(chan struct{})}
		p.steps = append(p.steps, s)
		if p.context != "" {
			s.material = []string{p.context}
		}
		own := []string{"must be an object with input_text"}
		if values, ok := decode[object]([]byte(unquoted(raw))); ok {
			declared := append(s.task.arguments(), s.placeArguments()...)
			own = s.prepare(declared, values, cfg)
			for _, name := range declared.unknown(values) { // A misspelt "needs" would change the plan.
				own = append(own, fmt.Sprintf("%q is no argument of a task", name))
			}
		}
		for _, fault := range own {
			faults = append(faults, fmt.Sprintf("task %q: %s", s.id, fault))
		}
		requests += s.samples * s.maxRounds
		if over := p.grow(s.size()); over != nil {
			return append(faults, over...) // At once, before more files are read.
		}
	}
	return slices.Concat(faults, checkRequests(requests), link(p.steps))
}

func (p *plan) grow(bytes int) (faults []string) {
	if p.size.Add(int64(bytes)) > maxBatchPrompt {
		faults = append(faults, fmt.Sprintf("the tasks' prompts are over the limit of %d MiB together: split the plan", maxBatchPrompt/mib))
	}
	return faults
}

// link turns each step's needIDs into needs, and checks that all can run.
func link(steps []*step) (faults []string) {
	byID := map[string]*step{}
	for _, s := range steps {
		if byID[s.id] != nil {
			faults = append(faults, fmt.Sprintf("two tasks have the id %q: give each its own", s.id))
		}
		byID[s.id] = s
	}
	for _, s := range steps {
		for _, id := range s.needIDs {
			if need := byID[id]; need == nil {
				faults = append(faults, fmt.Sprintf("task %q needs %q, but no task has that id", s.id, id))
			} else if !slices.Contains(s.needs, need) {
				s.needs = append(s.needs, need)
			}
		}
	}

	visited := map[*step]bool{}
	var visit func(s *step, path []string)
	visit = func(s *step, path []string) {
		switch i := slices.Index(path, s.id); {
		case faults != nil: // With an id in doubt, or one cycle found, more would only confuse.
		case i >= 0:
			faults = append(faults, fmt.Sprintf("needs form a cycle, %s → %s: remove one of them", strings.Join(path[i:], " → "), s.id))
		case !visited[s]:
			visited[s] = true
			for _, need := range s.needs {
				visit(need, append(path, s.id))
			}
		}
	}
	for _, s := range steps {
		visit(s, nil)
	}
	return faults
}

// runPlan gives each step a goroutine that waits for just what the step needs.
func (a *agent) runPlan(ctx context.Context, p *plan, w watcher) (r result) {
	steps, finished := p.steps, make(chan struct{})
	for _, s := range steps {
		go func() {
			s.result = a.runStep(ctx, p, s, w.inner())
			close(s.done)
			finished <- struct{}{}
		}()
	}
	for done := range steps {
		w.stage("%d of %d tasks", done, len(steps))
		<-finished
	}

	// An answer that has been used need not be read, unless its user failed.
	used, wanted := map[*step]bool{}, map[*step]bool{}
	for _, s := range steps {
		for _, need := range s.needs {
			used[need], wanted[need] = true, wanted[need] || s.result.failure != nil
		}
	}
	for _, s := range steps {
		part := s.result
		if part.ID = s.id; used[s] && !wanted[s] && !s.keep {
			part.Content = ""
		}
		if r.failure == nil {
			r.failure = part.failure
		}
		r.Usage, r.Results = r.Usage.plus(part.Usage), append(r.Results, part)
	}
	return r
}

func (a *agent) runStep(ctx context.Context, p *plan, s *step, w watcher) result {
	t := s.task
	for _, need := range s.needs {
		<-need.done
		if f := need.result.failure; f != nil {
			skipped := fail(f.cause, "Not run, because it needs task %q, which failed. See that task's error.", need.id)
			skipped.Status, skipped.RetryAfter = f.Status, f.RetryAfter
			return result{failure: skipped}
		}
		block := quoteBlock("Answer of task", need.id, need.result.Content)
		t.material = append(t.material, block)
		if faults := append(t.checkSize(), p.grow(len(block))...); faults != nil {
			return result{failure: invalid(faults...)}
		}
	}
	return a.run(ctx, t, w)
}
