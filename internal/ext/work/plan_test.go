package work_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/work"
	. "thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	. "thinking-agent-mcp/internal/rig"
)

func step(id string, seed int, needs ...string) *work.Step {
	return &work.Step{ID: id, Needs: needs, Task: Filled(Task{Request: Seeded(seed)})}
}

func runPlan(t *testing.T, s Script, steps ...*work.Step) work.Runner {
	plan, problems := work.NewPlan(steps)
	Equal(t, problems, nil)
	runner := NewBench(t, s).NewRunner()
	runner.RunPlan(t.Context(), plan)
	return runner
}

func TestAPlanThatCannotBeLinked(t *testing.T) {
	for words, steps := range map[string][]*work.Step{
		`the id "a"`: {step("a", 0), step("a", 0)},
		"ghost":      {step("a", 0, "ghost")},
		"b → c → b":  {step("a", 0, "b"), step("b", 0, "c"), step("c", 0, "b")},
	} {
		t.Run(words, func(t *testing.T) {
			_, problems := work.NewPlan(steps)
			Mentions(t, []string(problems), words)
		})
	}
}

func TestATaskIsToldOfDoubtsAboutItsInput(t *testing.T) {
	tie := step("tie", 2)
	tie.Samples = 2
	last := step("last", 5, "cut", "full", "tie")
	skipped := step("skipped", 5, "bad")
	script := BySeed(Cut("half"), Counted("ok", "stop", 4096, 1), Says("1"), Says("2"), Refuses(401, "no"), Says("ok"))
	runner := runPlan(t, script, step("cut", 0), step("full", 1), tie, last, step("bad", 4), skipped)
	Mentions(t, last.Outcome.Notes, `cut answer, by task "cut"`, `context, by task "full"`, `not decided, by task "tie"`)
	Equal(t, *skipped.Outcome.Err, fault.Error{Cause: fault.BadKey, Status: 401, Text: `Not run, because it needs task "bad", which failed.`})
	Mentions(t, runner.Progress.String(), "6 of 6 tasks")
}

func TestAnswersCanOverfillAPrompt(t *testing.T) {
	long := step("long", 0, "a")
	long.Input = strings.Repeat("y", 15*MiB)
	runPlan(t, Says(strings.Repeat("x", MiB)), step("a", 0), long)
	Mentions(t, long.Outcome.Err.Text, "16 MiB")

	// Only the task that would take the plan over its limit fails.
	steps := []*work.Step{step("big", 0), step("small", 1, "1")}
	for _, id := range strings.Fields("1 2 3 4 5") {
		steps = append(steps, step(id, 1, "big"))
	}
	runPlan(t, BySeed(Says(strings.Repeat("x", 13*MiB)), Says("ok")), steps...)
	for _, s := range steps {
		Equal(t, s.Outcome.Err.Has(cause.PlanTooLarge), s.ID == "5")
	}
}

func TestWhyAnAnswerIsEmpty(t *testing.T) {
	for finish, want := range map[string]fault.Cause{
		"stop": fault.NoAnswer, "sensitive": fault.Filtered, "max_tokens": fault.TokensUsedUp, "model_length": fault.ContextFull,
	} {
		t.Run(finish, func(t *testing.T) {
			NewBench(t, func(x *Exchange) { x.End(finish) }).Fails(Task{}, want, "empty")
		})
	}
}

func TestNotesOnAnAnswer(t *testing.T) {
	const thinking = `data: {"usage":{"total_tokens":9,"completion_tokens_details":{"reasoning_tokens":7}}}` + "\n\n"
	for words, s := range map[string]Script{
		"cost 7 tokens": Streams(Event(Args{"content": "ok"}, "stop") + thinking),
		"“sunset”":      Counted("ok", "sunset", 3, 2),
		"filter":        Counted("ok", "sensitive", 3, 2),
		"max_rounds":    Counted("ok", "model_length", 3, 2),
	} {
		t.Run(words, func(t *testing.T) {
			Mentions(t, NewBench(t, s).OK(Task{}).Notes, words)
		})
	}
}
