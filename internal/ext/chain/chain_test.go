package chain_test

import (
	"fmt"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/rig"
)

func TestMain(m *testing.M) { maptest.Main(m) }

const problem = "A roll costs 3 dollars. How many are on 12 trays of 18?"

func counting(x *rig.Exchange) { x.Answer(fmt.Sprintf("Working %03d.\nANSWER: %03[1]d", x.N)) }

func TestALateStepSeesTheProblemAndTheStepBefore(t *testing.T) {
	c := rig.Start(t, counting)
	working := c.OK(rig.Args{"input_text": problem, "brief": true}).Working
	sizes := map[int]bool{}
	for n := 1; n < 20; n++ {
		working = c.OK(rig.Args{"input_text": fmt.Sprintf("Step %03d.", n), "needs": []string{working, working}, "brief": true}).Working
		prompt := c.Last().Prompt()
		rig.Equal(t, strings.Count(prompt, problem), 1)
		rig.Equal(t, strings.Count(prompt, "Working"), 1)
		rig.Mentions(t, prompt, fmt.Sprintf("Working %03d.", n-1))
		sizes[len(prompt)] = true
	}
	rig.Equal(t, len(sizes), 2) // The second step's, and that of all the rest.
	rig.Equal(t, c.OK(rig.Args{"next": working}).Content, "Working 019.\nANSWER: 019")
}

func TestAnIDPassesWhatAHandleDoes(t *testing.T) {
	c := rig.Start(t, rig.Says("Some working.\nANSWER: 1"))
	got := c.OK(rig.Args{"context": "Tax is 15%.", "tasks": []rig.Args{
		{"input_text": problem, "brief": true}, {"input_text": "Check that.", "needs": 1, "brief": true}, {"input_text": "Go on.", "needs": 2},
	}})
	byID := c.Last().Prompt()
	rig.Mentions(t, byID, problem, "Check that.", "Some working.")
	c.OK(rig.Args{"context": "Tax is 15%.", "tasks": []rig.Args{{"input_text": "Go on.", "needs": got.Results[1].Working}}})
	rig.Equal(t, c.Last().Prompt(), byID)
	c.OK(rig.Args{"needs": got.Results[2].Working})
	rig.Equal(t, strings.Count(c.Last().Prompt(), "Tax is 15%."), 1)
}

func TestEveryStepCanBeBuiltOn(t *testing.T) {
	c := rig.Setup{Script: rig.Says(`{"a":"harbour"}`), Args: []string{"-out", rig.Folder(t)}}.Start(t)
	for _, first := range []rig.Args{{"json_schema": "{}"}, {"save_to": "one.md"}, {"max_rounds": 2}, {"brief": true}} {
		c.OK(rig.Args{"needs": c.OK(first).Working})
		rig.Mentions(t, c.Last().Prompt(), "harbour")
	}
}

func TestAMergeLeavesOutTheLongestTasks(t *testing.T) {
	c := rig.Start(t, counting)
	long := strings.Repeat("words ", 3000)
	got := c.OK(rig.Args{"tasks": []rig.Args{
		{"input_text": "first " + long}, {"input_text": "second, longer " + long}, {"input_text": "third"},
		{"input_text": "Merge.", "needs": []int{1, 2, 3}},
	}})
	rig.Mentions(t, c.Last().Prompt(), "first", "third", "Working 000", "Working 001", "Working 002")
	rig.Lacks(t, c.Last().Prompt(), "second")
	rig.Mentions(t, got.Results[3].Notes, `only the answers of "2".`)
}

func TestFilesThatStayBehindAreNamed(t *testing.T) {
	c := rig.Setup{Script: counting, Args: []string{"-root", rig.Folder(t, "a.txt", "The fee is 75.\n", "b.txt", "b\n")}}.Start(t)
	working := c.OK(rig.Args{"files": []string{"a.txt", "b.txt"}}).Working
	notes := fmt.Sprint(c.OK(rig.Args{"needs": working, "files": "./b.txt"}).Notes)
	rig.Mentions(t, notes, "a.txt")
	rig.Lacks(t, notes, "b.txt")
	rig.Lacks(t, c.Last().Prompt(), "75")
}

func TestAStepThatLacksAFact(t *testing.T) {
	lacks := func(x *rig.Exchange) { x.Answer(fmt.Sprint("No price.\nANSWER: UNKNOWN, price ", x.N)) }
	begin := func(t *testing.T, then ...rig.Script) (*rig.Client, string) {
		script := rig.InTurn(append([]rig.Script{rig.Says("ANSWER: 216")}, then...)...)
		c := rig.Setup{Script: script, Args: []string{"-out", rig.Folder(t)}}.Start(t)
		return c, c.OK(rig.Args{"brief": true}).Working
	}
	t.Run("comes back whole, and the doubt follows its chain", func(t *testing.T) {
		c, working := begin(t, lacks, rig.Says("ANSWER: 5"))
		rig.Lacks(t, c.Last().Prompt(), "UNKNOWN")
		unknown := c.OK(rig.Args{"needs": working, "brief": true})
		rig.Mentions(t, c.Last().Prompt(), "UNKNOWN")
		rig.Mentions(t, unknown.Content, "No price.")
		rig.Mentions(t, unknown.Notes, "lacks a fact", "needs")
		got := unknown
		for range 3 {
			got = c.OK(rig.Args{"needs": got.Working, "brief": true})
			rig.Equal(t, len(got.Notes), 1)
			rig.Mentions(t, got.Notes, unknown.Working, "lacked a fact")
		}
	})
	t.Run("is not hidden by a plan", func(t *testing.T) {
		c, working := begin(t, lacks, rig.Says("ANSWER: 5"))
		got := c.OK(rig.Args{"tasks": []rig.Args{{"input_text": "x", "brief": true, "needs": working}, {"input_text": "y", "needs": 1}}})
		rig.Mentions(t, got.Results[0].Content, "No price.")
		rig.Mentions(t, got.Results[1].Notes, `"1", which lacked a fact`)
	})
	t.Run("is one answer in a vote, and is not saved", func(t *testing.T) {
		c, working := begin(t, lacks)
		got := c.Fails(rig.Args{"needs": working, "samples": 9, "save_to": "a"}, "api/fix_input", "not whole")
		rig.Equal(t, fmt.Sprint(got.Vote.Tally), "[{UNKNOWN 3}]")
	})
}

func TestChainsThatMergeKeepBothProblems(t *testing.T) {
	c := rig.Setup{Script: counting, Args: []string{"-root", rig.Folder(t, "vans.txt", "A van is red.\n")}}.Start(t)
	c.OK(rig.Args{"tasks": []rig.Args{
		{"input_text": "Van A costs 90."}, {"input_text": "Van B costs 150."},
		{"input_text": "Add tax.", "needs": 1}, {"input_text": "Add tax.", "needs": 2},
		{"input_text": "Compare.", "needs": []int{3, 4}, "files": "vans.txt"}, {"input_text": "Check.", "needs": 5},
	}})
	for _, x := range c.Requests()[4:] {
		rig.Equal(t, strings.Count(x.Prompt(), "Van A costs"), 1)
		rig.Equal(t, strings.Count(x.Prompt(), "Van B costs"), 1)
	}
	rig.Mentions(t, c.Last().Prompt(), "vans.txt")
}
