package jobs

// Results and steps that are kept behind a handle, in place of being returned.

import (
	"fmt"

	"thinking-agent-mcp/internal/ext/chain"
)

// Keep stores a JSON object as the result of a finished job, and returns a handle to it.
func (s *Store) Keep(object string) (handle string) {
	j := newJob(func(error) {})
	j.output.Text = object
	close(j.done)
	s.finished.Put(j.id, j, len(object))
	return s.handle(j, 0)
}

// KeepStep stores a step for as long as a finished job, and returns a handle to it.
func (s *Store) KeepStep(step *chain.Step) (handle string) {
	j := &job{id: newID(), step: step}
	s.finished.Put(j.id, j, step.Size())
	s.countProblem(step)
	return s.handle(j, 0)
}

// Step returns the step that a handle leads to, or nil.
func (s *Store) Step(handle string) *chain.Step {
	j, _ := s.find(handle)
	if j == nil || j.step == nil {
		return nil
	}
	s.countProblem(j.step)
	return j.step
}

// countProblem counts a chain's problem toward the limit once, however many steps share it.
// Its entry is renewed after each use of one of those steps, and so outlasts them all.
func (s *Store) countProblem(step *chain.Step) {
	s.finished.Put(fmt.Sprintf("%p", step.Problem), nil, step.Problem.Size())
}
