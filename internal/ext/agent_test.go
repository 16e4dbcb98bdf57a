package ext_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestThreeSamplesThatAgreeRunSideBySide(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	c := rig.Start(t, func(x *rig.Exchange) { together.Done(); together.Wait(); x.Answer("So.\n\nANSWER: Paris") })
	got := c.OK(rig.Args{"samples": 16, "seed": 10})
	rig.Mentions(t, got.Text, `"vote":{"answer":"Paris","decided":true,"samples":3,"tally":[{"answer":"Paris","count":3}]}`, `"total_tokens":15`)
	var seeds []int
	for _, x := range c.Requests() {
		seeds = append(seeds, x.Body.Seed)
	}
	rig.Equal(t, slices.Sorted(slices.Values(seeds)), []int{10, 11, 12})
	rig.Mentions(t, c.Last().Prompt(), "task", "ANSWER:")
}

func TestSamplesThatCastNoVote(t *testing.T) {
	got := rig.Start(t, rig.BySeed(rig.Says("no line"), rig.Refuses(400, "flaky"), rig.Cut("ANSWER: 12"), rig.Says("ANSWER: 125"))).OK(rig.Args{"samples": 16, "seed": 0, "temperature": 0.2})
	rig.Equal(t, fmt.Sprint(got.Vote.Tally), "[{125 3}]")
	rig.Equal(t, got.Vote.Samples, 6)
	rig.Equal(t, got.Usage.Total, 25)
	rig.Mentions(t, got.Notes, "1 of 6 samples failed", "flaky", "2 of 6 samples had no ANSWER", "temperature")

	rig.Equal(t, rig.Start(t, rig.Says("no line")).Fails(rig.Args{"samples": 3}, "api/fix_input", "ANSWER").Content, "no line")
	rig.Start(t, func(x *rig.Exchange) { x.Answer(x.Prompt()) }).Fails(rig.Args{"samples": 3}, "api/fix_input", "ANSWER") // An echo is no vote.
	c := rig.Start(t, rig.Refuses(401, "Invalid token"))
	c.Fails(rig.Args{"samples": 32}, "api/report", "Invalid token")
	rig.Equal(t, len(c.Requests()), 3)
}

func TestReadingFilesObeysTheDeadline(t *testing.T) {
	c := rig.Setup{Args: []string{"-root", rig.Folder(t, "a", "a")}, Env: rig.Env{"THINKING_AGENT_TIMEOUT": "1ns"}}.Start(t)
	c.Fails(rig.Args{"files": []string{"**", "gone"}}, "network/retry", "THINKING_AGENT_TIMEOUT")
	rig.Equal(t, len(c.Requests()), 0)
}

func TestFilesGoWholeBeforeTheTask(t *testing.T) {
	first := rig.Folder(t, "src/a b.go", "// 注释 ````\n", "[x].md", rig.BOM+"key "+rig.Key+"\r\n", "empty", "")
	second := rig.Folder(t, "c.txt", "second", "empty", "hidden by the first root")
	c := rig.Setup{Args: []string{"-root", first, "-root", second}}.Start(t)
	c.OK(rig.Args{"files": []string{"src/../src/a b.go", "[x].md", filepath.Join(second, "c.txt"), "c.txt", "empty"}})
	rig.Equal(t, c.Last().Prompt(), "File \"src/../src/a b.go\":\n`````\n// 注释 ````\n`````\n\n"+
		"File \"[x].md\":\n```\nkey {{REDACTED_1}}\r\n```\n\n"+
		"File "+string(wire.Encode(filepath.Join(second, "c.txt")))+":\n```\nsecond\n```\n\n"+
		"File \"empty\":\n```\n\n```\n\ntask")
}

func TestWhatIsSaved(t *testing.T) {
	for answer, want := range map[string]string{
		"a\n\nb":                        "a\n\nb",
		"\n````go\na\n```\n````\n":      "a\n```\n",
		"```\na\n```\nand\n```\nb\n```": "```\na\n```\nand\n```\nb\n```",
		"Here:\n```\na\n```":            "Here:\n```\na\n```",
		"key " + rig.Key:                "key [redacted]",
	} {
		t.Run("", func(t *testing.T) {
			out := rig.Folder(t)
			got := rig.Setup{Script: rig.Says(answer), Args: []string{"-out", out}}.Start(t).OK(rig.Args{"save_to": "new/f"})
			rig.Equal(t, rig.ReadFile(t, filepath.Join(out, "new/f")), want)
			rig.Equal(t, got.Saved.Path, filepath.Join(out, "new/f"))
			rig.Equal(t, got.Saved.Bytes, len(want))
			rig.Equal(t, got.Saved.Lines, len(slices.Collect(strings.Lines(want))))
			rig.Equal(t, got.Saved.Begins, want)
			rig.Equal(t, got.Content, "")
		})
	}
	rig.Start(t, nil).Fails(rig.Args{"save_to": "f"}, "validation/fix_input", "-out")
}

func TestOnlyAWholeAnswerIsSaved(t *testing.T) {
	out := rig.Folder(t)
	race := func(x *rig.Exchange) {
		os.WriteFile(filepath.Join(out, "late"), []byte("mine"), 0o644)
		x.Answer("whole")
	}
	c := rig.Setup{Script: rig.InTurn(rig.Cut("half"), race, rig.Says("1: a\n2: ?"), rig.Says("no")), Args: []string{"-out", out, "-root", rig.Folder(t, "f", "x\ny\n")}}.Start(t)
	rig.Equal(t, c.Fails(rig.Args{"save_to": "cut"}, "api/fix_input", "not whole").Content, "half")
	rig.Equal(t, c.Fails(rig.Args{"save_to": "late"}, "validation/fix_input", "exists").Content, "whole")
	rig.Equal(t, c.Fails(rig.Args{"save_to": "gap", "files": "f", "labels": "a,b", "returns": "labels", "review": 0}, "api/fix_input", "not whole").Content, "f:1:a\n")
	rig.Equal(t, rig.Visible(t, out), map[string]string{"late": "mine"})
}

func TestTheSchemaIsSentTwiceAndInItsOwnOrder(t *testing.T) {
	const schema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`
	c := rig.Start(t, rig.Says("{}"))
	for _, given := range []any{schema, json.RawMessage(schema)} {
		rig.Equal(t, c.OK(rig.Args{"json_schema": given}).Content, "{}")
		rig.Equal(t, string(c.Last().Fields["response_format"]), `{"type":"json_schema","json_schema":{"name":"answer","schema":`+schema+`}}`)
		rig.Mentions(t, c.Last().Prompt(), schema)
	}
}

func TestPagesEndWithALine(t *testing.T) {
	c := rig.Setup{Script: rig.Says(strings.Repeat("one line of text\n", 999)), Env: rig.Env{"THINKING_AGENT_PAGE": "2000"}}.Start(t)
	pages := c.Follow(c.OK(nil))
	for _, page := range pages {
		rig.True(t, strings.HasSuffix(page.Content, "text\n"))
	}
	rig.Equal(t, c.OK(rig.Args{"next": pages[0].Next}).Content, pages[1].Content)
	for _, bad := range []string{"gone", pages[0].Next[:9] + "999-1", pages[0].Next[:9] + "-1"} {
		c.Fails(rig.Args{"next": bad}, "validation/fix_input", bad)
	}
}

func TestModes(t *testing.T) {
	c := rig.Setup{Env: rig.Env{"THINKING_AGENT_STOP": `["\n\n"]`}}.Start(t)
	for _, tc := range []struct{ given, sent rig.Args }{
		{rig.Args{"mode": "verify"}, rig.Args{"temperature": 0.1, "top_p": 0.1, "max_tokens": 2048, "seed": 42, "stop": nil}},
		{rig.Args{"mode": "DIVERGE"}, rig.Args{"temperature": 1.2, "top_p": 0.95, "max_tokens": 4096, "seed": nil}},
		{rig.Args{"mode": "balanced", "temperature": 0}, rig.Args{"temperature": 0, "top_p": 0.8}},
		{rig.Args{"mode": ""}, rig.Args{"temperature": 0.7, "stop": []string{"\n\n"}}},
	} {
		c.OK(tc.given)
		c.Sent(tc.sent)
	}
}

func TestEveryProblemWithTheExtensionsArgumentsIsListed(t *testing.T) {
	c := rig.Start(t, nil)
	bad := rig.Args{"top_p": 9, "mode": "wild", "max_rounds": 33, "samples": true, "json_schema": "[]", "files": "a", "brief": 1}
	got := c.Fails(bad, "validation/fix_input", slices.Collect(maps.Keys(bad))...)
	rig.Equal(t, len(got.Errors), len(bad))
	c.Fails(rig.Args{"samples": 32, "max_rounds": 17}, "validation/fix_input", "512")
	c.Fails(rig.Args{"brief": true, "json_schema": "{}"}, "validation/fix_input", "brief")
	c.Begin("chat_agent", rig.Args{"input_text": "How many?", "labels": worktest.Kinds})
	rig.Mentions(t, c.Outcome().Error, "chat_agent_map")
	rig.Equal(t, len(c.Requests()), 0)
}

func TestBrief(t *testing.T) {
	const working = "First add.\n\nANSWER: not yet\n\nThen check.\n\n**ANSWER: 14.90**, with tax."
	t.Run("returns the conclusion, and keeps the working", func(t *testing.T) {
		c := rig.Start(t, rig.Says(working+" "+rig.Key))
		got := c.OK(rig.Args{"brief": true})
		rig.Equal(t, got.Content, "14.90, with tax. [redacted]")
		rig.Equal(t, c.OK(rig.Args{"next": got.Working}).Content, working+" [redacted]")
	})
	t.Run("never invents a conclusion", func(t *testing.T) {
		for text, script := range map[string]rig.Script{"A thought.": rig.Says("A thought."), "ANSWER: 14": rig.Cut("ANSWER: 14")} {
			got := rig.Start(t, script).OK(rig.Args{"brief": true})
			rig.Equal(t, got.Content, text)
			rig.Mentions(t, got.Notes, "brief")
		}
	})
	t.Run("saves the whole text", func(t *testing.T) {
		out := rig.Folder(t)
		got := rig.Setup{Script: rig.Says(working), Args: []string{"-out", out}}.Start(t).OK(rig.Args{"brief": true, "save_to": "a.md"})
		rig.Equal(t, got.Content, "14.90, with tax.")
		rig.Equal(t, rig.Visible(t, out)["a.md"], working)
	})
	t.Run("quotes an earlier answer", func(t *testing.T) {
		rig.Mentions(t, rig.Start(t, rig.Says(working)).OK(rig.Args{"brief": true}).Notes, "“not yet”")
	})
}

func TestCodeIsSavedWithoutTheWordsAroundIt(t *testing.T) {
	out := rig.Folder(t)
	const docstring = "\"\"\"Use it so:\n```\nf()\n```\n\"\"\"\ndef f(): pass\n"
	c := rig.Setup{Script: rig.InTurn(rig.Says("Here:\n```go\npackage a\n```\nEnjoy."), rig.Says(docstring)), Args: []string{"-out", out}}.Start(t)
	rig.Mentions(t, c.OK(rig.Args{"save_to": "a.go"}).Notes, "Here: Enjoy.")
	c.OK(rig.Args{"save_to": "a.py"})
	rig.Equal(t, rig.Visible(t, out), map[string]string{"a.go": "package a\n", "a.py": docstring})
}

func TestOneSideOfATieIsNotSaved(t *testing.T) {
	c := rig.Setup{Script: rig.BySeed(rig.Says("ANSWER: 1"), rig.Says("ANSWER: 2")), Args: []string{"-out", rig.Folder(t)}}.Start(t)
	rig.Equal(t, c.Fails(rig.Args{"samples": 2, "seed": 0, "save_to": "a"}, "api/fix_input", "not whole").Content, "ANSWER: 1")
}

func TestTheCallCommandPrintsJustTheFinalContent(t *testing.T) {
	for flag, tc := range map[string]struct {
		script rig.Script
		want   string
	}{
		"-max_rounds=2":   {rig.InTurn(rig.Cut("it was cut in the very mid"), rig.Says("was cut in the very middle")), "it was cut in the very middle\n"},
		"-samples=5":      {rig.Says("ANSWER: 7"), "ANSWER: 7\n"},
		"-json_schema={}": {rig.Says("```json\n{}\n```"), "{}\n"},
		"-brief":          {rig.Says("So.\nANSWER: 7"), "7\n"},
	} {
		t.Run(flag, func(t *testing.T) {
			_, out, _, _ := rig.Setup{Script: tc.script}.Command(t, "", "call", flag, "x")
			rig.Equal(t, out, tc.want)
		})
	}
}

func TestAStepThatCannotBeTakenSendsNothing(t *testing.T) {
	c := rig.Setup{Env: rig.Env{"THINKING_AGENT_BUDGET": "1000"}}.Start(t)
	half := strings.Repeat("x", 3000)
	working := c.OK(rig.Args{"input_text": half, "brief": true}).Working
	unknown := "x" + working
	c.Fails(rig.Args{"needs": unknown}, "validation/fix_input", unknown, "expired")
	c.Fails(rig.Args{"tasks": []rig.Args{{"input_text": "x", "needs": unknown}}}, "validation/fix_input", unknown)
	c.Fails(rig.Args{"input_text": half, "needs": working}, "validation/fix_input", "THINKING_AGENT_BUDGET")
	rig.Equal(t, len(c.Requests()), 1)
}

func TestAFailedPlanGoesOnByHandle(t *testing.T) {
	c := rig.Start(t, rig.InTurn(rig.Says("harbour"), rig.Refuses(400, "no"), rig.Says("ok")))
	got := c.Fails(rig.Args{"tasks": []rig.Args{{"input_text": "x"}, {"input_text": "y", "needs": 1}}}, "api/fix_input")
	rig.Mentions(t, got.Notes, "working", `"2"`)
	c.OK(rig.Args{"needs": got.Results[0].Working})
	rig.Mentions(t, c.Last().Prompt(), "harbour")
}
