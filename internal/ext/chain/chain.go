// Package chain decides what a step of reasoning sees of the steps before it: the problem that
// began its chain, and the tasks and whole answers of the steps that it needs. It sees nothing
// of the steps between, so a chain can have any length while its prompts do not grow.
package chain

import (
	"fmt"
	"slices"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/fault"
)

// maxRepeated is the most bytes of their tasks that several needed steps may bring into a prompt.
// A step that merges the summaries of long texts must not be sent those texts again.
const maxRepeated = 32 << 10

// maxMerged is the most problems that a chain keeps of others that have merged into it.
const maxMerged = 3

// problemHeading says in full that a problem's facts may be out of date. Under a bare "The problem",
// a small worker often went back to the first figures, and passed over the latest answer.
const problemHeading = "The first task. Other tasks have followed it, and its facts hold unless they were changed"

// A Task is what the caller typed for one step.
type Task struct {
	Context string // Shared by the tasks of a plan.
	Input   string
}

// Size returns the size of the task, in bytes.
func (t *Task) Size() int { return len(t.Context) + len(t.Input) }

// A File is one that was sent with a step.
type File struct {
	Place string // As the caller can name it again.
	Path  string // The same for every name of the file, and for every range of it.
}

// A Step is all that later steps may need of one. It refers to no other step, so it keeps no chain in memory.
type Step struct {
	ID      string // Its id in a plan, or "".
	Task    *Task
	Problem *Task   // The task of the step that began the chain, which all of its steps share.
	merged  []*Task // The problems of other chains that have merged into this one.
	Files   []File
	Private bool // It may have text from a file that not everyone can read.
	Answer  string

	Doubts    []string // Why its answer should not be relied on. Each completes the words "a step that …".
	inherited []doubt  // The doubts about the steps that it rests on: the first for each reason.
}

// A doubt is a reason not to rely on a step, and the name by which the caller knows that step.
type doubt struct{ reason, name string }

// A Need is a finished step that another builds on, and the id or handle by which it was asked for.
type Need struct {
	*Step
	Name string
}

// Size returns about how many bytes the step holds, apart from the problem.
func (s *Step) Size() int {
	size := len(s.ID) + len(s.Answer)
	if s.Task != s.Problem {
		size += s.Task.Size()
	}
	for _, t := range s.merged {
		size += t.Size()
	}
	for _, f := range s.Files {
		size += len(f.Place) + len(f.Path)
	}
	return size
}

// Follow joins s to the chain of its first need or, if it has none, begins a chain. It returns what
// the worker is to see before the step's own task, and notes on what it will lack or should not trust.
func (s *Step) Follow(needs []Need) (material, notes []string) {
	s.Problem = s.Task
	if len(needs) == 0 {
		return nil, nil
	}
	s.Problem = needs[0].Problem
	others := s.otherProblems(needs)
	var tasks []*Task
	for _, need := range needs {
		tasks = append(tasks, need.Task)
	}
	repeated := s.shortestTasks(append(tasks, others...))
	s.merged = slices.DeleteFunc(others, func(t *Task) bool { return !repeated[t] })
	material, leftOut := s.show(needs, repeated)
	if leftOut != nil {
		const text = "The needed steps' tasks are over %d KB together, so the worker saw only the answers of %s."
		notes = append(notes, fmt.Sprintf(text, maxRepeated>>10, fault.JoinFirst(leftOut, 10)))
	}
	if lacking := s.lackingFiles(needs); lacking != nil {
		const text = "The worker did not see %s, which an earlier step had. If this step needs that, name it in files."
		notes = append(notes, fmt.Sprintf(text, fault.JoinFirst(lacking, 10)))
	}
	for _, need := range needs {
		s.inherit(need)
	}
	for _, d := range s.inherited {
		notes = append(notes, fmt.Sprintf("This rests on step %s, which %s.", d.name, d.reason))
	}
	return material, notes
}

// otherProblems returns the first problems that the needs have beside that of s.
func (s *Step) otherProblems(needs []Need) (others []*Task) {
	for _, need := range needs {
		for _, t := range append([]*Task{need.Problem}, need.merged...) {
			if t != s.Problem && len(others) < maxMerged && !slices.Contains(others, t) {
				others = append(others, t)
			}
		}
	}
	return others
}

// show returns the problems and the needed steps, each once, and the names of those whose tasks are left out.
func (s *Step) show(needs []Need, repeated map[*Task]bool) (material, leftOut []string) {
	contexts := []string{"", s.Task.Context} // Those that the prompt has already.
	addTask := func(heading string, t *Task) {
		if !slices.Contains(contexts, t.Context) {
			contexts = append(contexts, t.Context)
			material = append(material, fence.Block("Background", t.Context)...)
		}
		material = append(material, fence.Block(heading, t.Input)...)
	}
	for _, problem := range append([]*Task{s.Problem}, s.merged...) {
		if !slices.ContainsFunc(needs, func(need Need) bool { return need.Task == problem }) {
			addTask(problemHeading, problem)
		}
	}
	when := "Earlier "
	if len(needs) == 1 && needs[0].Task != s.Problem {
		when = "The latest "
	}
	for i, need := range needs {
		title := "task"
		if need.ID != "" {
			title = fmt.Sprintf("task %q", need.ID)
		} else if len(needs) > 1 {
			title = fmt.Sprintf("task %d", i+1)
		}
		if len(need.Files) == 1 { // The same task for several files differs in nothing else.
			title += fmt.Sprintf(", about the file %q", need.Files[0].Place)
		}
		if len(needs) == 1 || need.Task == s.Problem || repeated[need.Task] {
			addTask(when+title, need.Task)
			material = append(material, fence.Block("Its answer", need.Answer)...)
		} else {
			leftOut = append(leftOut, need.Name)
			material = append(material, fence.Block("The answer of earlier "+title, need.Answer)...)
		}
	}
	return material, leftOut
}

// shortestTasks chooses as many of some tasks as maxRepeated allows. It sorts them.
func (s *Step) shortestTasks(tasks []*Task) map[*Task]bool {
	slices.SortStableFunc(tasks, func(a, b *Task) int { return len(a.Input) - len(b.Input) })
	chosen := map[*Task]bool{}
	counted := map[string]bool{s.Task.Context: true, s.Problem.Context: true}
	size := 0
	for _, t := range tasks {
		if chosen[t] {
			continue
		}
		if !counted[t.Context] {
			counted[t.Context] = true
			size += len(t.Context)
		}
		size += len(t.Input)
		chosen[t] = size <= maxRepeated
	}
	return chosen
}

// lackingFiles returns the places of the files that the needs had, and s has not.
func (s *Step) lackingFiles(needs []Need) (places []string) {
	seen := map[string]bool{}
	for _, f := range s.Files {
		seen[f.Path] = true
	}
	for _, need := range needs {
		for _, f := range need.Files {
			if !seen[f.Path] {
				seen[f.Path] = true
				places = append(places, f.Place)
			}
		}
	}
	return places
}

// inherit takes over what holds for all that is built on a step: that it is private, and the doubts about it.
func (s *Step) inherit(need Need) {
	s.Private = s.Private || need.Private
	doubts := slices.Clone(need.inherited)
	for _, reason := range need.Doubts {
		doubts = append(doubts, doubt{reason, need.Name})
	}
	for _, d := range doubts {
		if !slices.ContainsFunc(s.inherited, func(known doubt) bool { return known.reason == d.reason }) {
			s.inherited = append(s.inherited, d)
		}
	}
}
