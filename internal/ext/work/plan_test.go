package work_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/chain"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

func step(id string, seed int, needs ...string) *work.Step {
	return &work.Step{ID: id, Needs: needs, Working: &chain.Step{}, Task: worktest.Filled(worktest.Task{Request: rig.Seeded(seed)})}
}

func runPlan(t *testing.T, s rig.Script, steps ...*work.Step) work.Runner {
	plan, problems := work.NewPlan(steps, func(string) *chain.Step { return nil })
	rig.Equal(t, problems, nil)
	runner := worktest.NewBench(t, s).NewRunner()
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
			_, problems := work.NewPlan(steps, func(string) *chain.Step { return nil })
			rig.Mentions(t, []string(problems), words)
		})
	}
}

func TestATaskIsToldOfDoubtsAboutItsInput(t *testing.T) {
	tie := step("tie", 2)
	tie.Samples = 2
	last := step("last", 5, "cut", "full", "tie")
	skipped := step("skipped", 5, "bad")
	script := rig.BySeed(rig.Cut("half"), rig.Counted("ok", "stop", 4096, 1), rig.Says("1"), rig.Says("2"), rig.Refuses(401, "no"), rig.Says("ok"))
	runner := runPlan(t, script, step("cut", 0), step("full", 1), tie, last, step("bad", 4), skipped)
	rig.Mentions(t, last.Outcome.Notes, `"cut", which was cut`, `"full", which may have overfilled`, `"tie", which is one side of a tied vote`)
	rig.Equal(t, *skipped.Outcome.Err, fault.Error{Cause: fault.BadKey, Status: 401, Text: `Not run, because it needs task "bad", which failed.`})
	rig.Mentions(t, runner.Progress.String(), "6 of 6 tasks")
}

func TestAnswersCanOverfillAPrompt(t *testing.T) {
	long := step("long", 0, "a")
	long.Input = strings.Repeat("y", 15*rig.MiB)
	runPlan(t, rig.Says(strings.Repeat("x", rig.MiB)), step("a", 0), long)
	rig.Mentions(t, long.Outcome.Err.Text, "16 MiB")

	// Only the task that would take the plan over its limit fails.
	steps := []*work.Step{step("big", 0), step("small", 1, "1")}
	for _, id := range strings.Fields("1 2 3 4 5") {
		steps = append(steps, step(id, 1, "big"))
	}
	runPlan(t, rig.BySeed(rig.Says(strings.Repeat("x", 13*rig.MiB)), rig.Says("ok")), steps...)
	for _, s := range steps {
		rig.Equal(t, s.Outcome.Err.Has(cause.PlanTooLarge), s.ID == "5")
	}
}

func TestWhyAnAnswerIsEmpty(t *testing.T) {
	for finish, want := range map[string]fault.Cause{
		"stop": fault.NoAnswer, "sensitive": fault.Filtered, "max_tokens": fault.TokensUsedUp, "model_length": fault.ContextFull,
	} {
		t.Run(finish, func(t *testing.T) {
			worktest.NewBench(t, func(x *rig.Exchange) { x.End(finish) }).Fails(worktest.Task{}, want, "empty")
		})
	}
}

func TestNotesOnAnAnswer(t *testing.T) {
	const thinking = `data: {"usage":{"total_tokens":9,"completion_tokens_details":{"reasoning_tokens":7}}}` + "\n\n"
	for words, s := range map[string]rig.Script{
		"cost 7 tokens": rig.Streams(rig.Event(rig.Args{"content": "ok"}, "stop") + thinking),
		"“sunset”":      rig.Counted("ok", "sunset", 3, 2),
		"filter":        rig.Counted("ok", "sensitive", 3, 2),
		"max_rounds":    rig.Counted("ok", "model_length", 3, 2),
	} {
		t.Run(words, func(t *testing.T) {
			rig.Mentions(t, worktest.NewBench(t, s).OK(worktest.Task{}).Notes, words)
		})
	}
}
