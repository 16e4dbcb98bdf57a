package work_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestAPlanPassesAnswersAlong(t *testing.T) {
	c := Setup{Script: func(x *Exchange) { x.Answer(fmt.Sprint("answer\n\n", x.Body.Seed)) }, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
	got := c.OK(Args{"context": "facts", "mood": 1, "tasks": string(wire.Encode([]Args{
		{"id": "sum", "input_text": "add", "seed": 1, "needs": []any{"left", 3, "3"}},
		{"id": "left", "input_text": "x", "seed": 2},
		{"input_text": "x", "seed": 3, "keep": "true"},
		{"input_text": "x", "seed": 4},
	}))})
	var results []string
	for _, r := range got.Results {
		results = append(results, r.ID+"="+r.Content)
	}
	Equal(t, results, []string{"sum=answer\n\n1", "left=", "3=answer\n\n3", "4=answer\n\n4"})
	Mentions(t, got.Notes, "mood")
	sum := c.Requests()[slices.IndexFunc(c.Requests(), func(x *Exchange) bool { return x.Body.Seed == 1 })]
	Equal(t, sum.Prompt(), "facts\n\nAnswer of task \"left\":\n```\nanswer\n\n2\n```\n\nAnswer of task \"3\":\n```\nanswer\n\n3\n```\n\nadd")
}

func TestAPlanIsCheckedBeforeAnythingIsSent(t *testing.T) {
	c := Start(t, nil)
	task := func(more Args) Args { more["input_text"] = "x"; return more }
	for words, tasks := range map[string]any{
		"1 to 128":        []Args{},
		"128 tasks":       slices.Repeat([]Args{task(Args{})}, 129),
		"be an object":    []int{7},
		`"2": top_p`:      []Args{task(Args{}), task(Args{"top_p": 9})},
		"depends_on":      []Args{task(Args{"depends_on": "1"})},
		`the id "2"`:      []Args{task(Args{"id": 2}), task(Args{})},
		"ghost":           []Args{task(Args{"needs": "ghost"})},
		"2 → 3 → 2":       []Args{task(Args{"needs": 2}), task(Args{"needs": 3}), task(Args{"needs": 2})},
		"1 → 1":           []Args{task(Args{"needs": 1})},
		"limit of 512":    slices.Repeat([]Args{task(Args{"samples": 20, "max_rounds": 10})}, 3),
		"without -root":   []Args{task(Args{"files": "a"})},
		"true or false":   []Args{task(Args{"keep": "perhaps"})},
		"tasks is requir": nil,
	} {
		c.Fails(Args{"tasks": tasks}, "validation/fix_input", words)
	}
	c.Fails(Args{"context": strings.Repeat("x", MiB), "tasks": slices.Repeat([]Args{task(Args{})}, 64)}, "validation/fix_input", "64 MiB")
	Equal(t, len(c.Requests()), 0)
}

func TestAnswersCanOverfillAPrompt(t *testing.T) {
	got := Start(t, Says(strings.Repeat("x", MiB))).Fails(Args{"tasks": []Args{
		{"input_text": "x"}, {"input_text": strings.Repeat("y", 15*MiB), "needs": 1},
	}}, "validation/fix_input", "16 MiB")
	Equal(t, len(got.Results[0].Content), MiB)

	// Only the tasks that would take the plan over its limit fail.
	tasks := append(slices.Repeat([]Args{{"input_text": "x", "seed": 1, "needs": "big"}}, 5), Args{"id": "big", "input_text": "x"},
		Args{"id": "small", "input_text": "x", "seed": 1, "needs": 1}, Args{"input_text": "x", "seed": 1, "needs": "small"})
	got = Start(t, BySeed(Says(strings.Repeat("x", 13*MiB)), Says("ok"))).Fails(Args{"tasks": tasks}, "validation/fix_input", "64 MiB")
	for i, r := range got.Results {
		Equal(t, r.Success, i != 4)
	}
	Lacks(t, got.Error, "Nothing was sent")
}

func TestAPlansDefaults(t *testing.T) {
	c := Start(t, nil)
	for _, tc := range []struct{ task, sent Args }{
		{Args{}, Args{"max_tokens": 20, "temperature": 0, "messages": []Message{{Role: "system", Content: "role"}, {Role: "user", Content: "x"}}}},
		{Args{"max_tokens": 9, "system_prompt": "own"}, Args{"max_tokens": 9, "messages": []Message{{Role: "system", Content: "own"}, {Role: "user", Content: "x"}}}},
		{Args{"mode": "diverge"}, Args{"temperature": 1.2}},
	} {
		tc.task["input_text"] = "x"
		c.OK(Args{"max_tokens": 20, "temperature": 0, "system_prompt": "role", "tasks": []Args{tc.task}})
		c.Sent(tc.sent)
	}
	Equal(t, len(c.Fails(Args{"max_tokens": 0, "tasks": slices.Repeat([]Args{{"input_text": "x"}}, 3)}, "validation/fix_input", "max_tokens").Errors), 1)
}

func TestAPlanSaysWhatWasCutAndWhatToSendAgain(t *testing.T) {
	got := Start(t, BySeed(Cut("half"), Says("ok"), Refuses(400, "no"))).Call(Args{"tasks": []Args{
		{"id": "a", "input_text": "x", "seed": 0}, {"id": "b", "input_text": "x", "seed": 1, "needs": "a"},
		{"id": "c", "input_text": "x", "seed": 2}, {"id": "d", "input_text": "x", "needs": "c"},
	}})
	Mentions(t, got.Results[1].Notes, `cut answer, by task "a"`)
	Mentions(t, got.Notes, `: "c", "d".`)
}
