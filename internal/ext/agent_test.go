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

	. "thinking-agent-mcp/internal/ext/worktest"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func TestThreeSamplesThatAgreeRunSideBySide(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	c := Start(t, func(x *Exchange) { together.Done(); together.Wait(); x.Answer("So.\n\nANSWER: Paris") })
	got := c.OK(Args{"samples": 16, "seed": 10})
	Mentions(t, got.Text, `"vote":{"answer":"Paris","decided":true,"samples":3,"tally":[{"answer":"Paris","count":3}]}`, `"total_tokens":15`)
	var seeds []int
	for _, x := range c.Requests() {
		seeds = append(seeds, x.Body.Seed)
	}
	Equal(t, slices.Sorted(slices.Values(seeds)), []int{10, 11, 12})
	Mentions(t, c.Last().Prompt(), "task", "ANSWER:")
}

func TestSamplesThatCastNoVote(t *testing.T) {
	got := Start(t, BySeed(Says("no line"), Refuses(400, "flaky"), Cut("ANSWER: 12"), Says("ANSWER: 125"))).OK(Args{"samples": 16, "seed": 0, "temperature": 0.2})
	Equal(t, fmt.Sprint(got.Vote.Tally), "[{125 3}]")
	Equal(t, got.Vote.Samples, 6)
	Equal(t, got.Usage.Total, 25)
	Mentions(t, got.Notes, "1 of 6 samples failed", "flaky", "2 of 6 samples had no ANSWER", "temperature")

	Equal(t, Start(t, Says("no line")).Fails(Args{"samples": 3}, "api/fix_input", "ANSWER").Content, "no line")
	Start(t, func(x *Exchange) { x.Answer(x.Prompt()) }).Fails(Args{"samples": 3}, "api/fix_input", "ANSWER") // An echo is no vote.
	c := Start(t, Refuses(401, "Invalid token"))
	c.Fails(Args{"samples": 32}, "api/report", "Invalid token")
	Equal(t, len(c.Requests()), 3)
}

func TestReadingFilesObeysTheDeadline(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, "a", "a")}, Env: Env{"THINKING_AGENT_TIMEOUT": "1ns"}}.Start(t)
	c.Fails(Args{"files": []string{"**", "gone"}}, "network/retry", "THINKING_AGENT_TIMEOUT")
	Equal(t, len(c.Requests()), 0)
}

func TestFilesGoWholeBeforeTheTask(t *testing.T) {
	first := Folder(t, "src/a b.go", "// 注释 ````\n", "[x].md", BOM+"key "+Key+"\r\n", "empty", "")
	second := Folder(t, "c.txt", "second", "empty", "hidden by the first root")
	c := Setup{Args: []string{"-root", first, "-root", second}}.Start(t)
	c.OK(Args{"files": []string{"src/../src/a b.go", "[x].md", filepath.Join(second, "c.txt"), "c.txt", "empty"}})
	Equal(t, c.Last().Prompt(), "File \"src/../src/a b.go\":\n`````\n// 注释 ````\n`````\n\n"+
		"File \"[x].md\":\n```\nkey [redacted]\r\n```\n\n"+
		"File "+string(wire.Encode(filepath.Join(second, "c.txt")))+":\n```\nsecond\n```\n\n"+
		"File \"empty\":\n```\n\n```\n\ntask")
}

func TestWhatIsSaved(t *testing.T) {
	for answer, want := range map[string]string{
		"a\n\nb":                        "a\n\nb",
		"\n````go\na\n```\n````\n":      "a\n```\n",
		"```\na\n```\nand\n```\nb\n```": "```\na\n```\nand\n```\nb\n```",
		"Here:\n```\na\n```":            "Here:\n```\na\n```",
		"key " + Key:                    "key [redacted]",
	} {
		t.Run("", func(t *testing.T) {
			out := Folder(t)
			got := Setup{Script: Says(answer), Args: []string{"-out", out}}.Start(t).OK(Args{"save_to": "new/f"})
			Equal(t, ReadFile(t, filepath.Join(out, "new/f")), want)
			Equal(t, got.Saved.Path, filepath.Join(out, "new/f"))
			Equal(t, got.Saved.Bytes, len(want))
			Equal(t, got.Saved.Lines, len(slices.Collect(strings.Lines(want))))
			Equal(t, got.Saved.Begins, want)
			Equal(t, got.Content, "")
		})
	}
	Start(t, nil).Fails(Args{"save_to": "f"}, "validation/fix_input", "-out")
}

func TestOnlyAWholeAnswerIsSaved(t *testing.T) {
	out := Folder(t)
	race := func(x *Exchange) { os.WriteFile(filepath.Join(out, "late"), []byte("mine"), 0o644); x.Answer("whole") }
	c := Setup{Script: InTurn(Cut("half"), race, Says("1: a\n2: ?"), Says("no")), Args: []string{"-out", out, "-root", Folder(t, "f", "x\ny\n")}}.Start(t)
	Equal(t, c.Fails(Args{"save_to": "cut"}, "api/fix_input", "not whole").Content, "half")
	Equal(t, c.Fails(Args{"save_to": "late"}, "validation/fix_input", "exists").Content, "whole")
	Equal(t, c.Fails(Args{"save_to": "gap", "files": "f", "labels": "a,b", "returns": "labels", "review": 0}, "api/fix_input", "not whole").Content, "f:1:a\n")
	Equal(t, Visible(t, out), map[string]string{"late": "mine"})
}

func TestTheSchemaIsSentTwiceAndInItsOwnOrder(t *testing.T) {
	const schema = `{"type":"object","properties":{"why":{"type":"string"},"count":{"type":"integer"}}}`
	c := Start(t, Says("{}"))
	for _, given := range []any{schema, json.RawMessage(schema)} {
		Equal(t, c.OK(Args{"json_schema": given}).Content, "{}")
		Equal(t, string(c.Last().Fields["response_format"]), `{"type":"json_schema","json_schema":{"name":"answer","schema":`+schema+`}}`)
		Mentions(t, c.Last().Prompt(), schema)
	}
}

func TestPagesEndWithALine(t *testing.T) {
	c := Setup{Script: Says(strings.Repeat("one line of text\n", 999)), Env: Env{"THINKING_AGENT_PAGE": "2000"}}.Start(t)
	pages := c.Follow(c.OK(nil))
	for _, page := range pages {
		True(t, strings.HasSuffix(page.Content, "text\n"))
	}
	Equal(t, c.OK(Args{"next": pages[0].Next}).Content, pages[1].Content)
	for _, bad := range []string{"gone", pages[0].Next[:9] + "999-1", pages[0].Next[:9] + "-1"} {
		c.Fails(Args{"next": bad}, "validation/fix_input", bad)
	}
}

func TestModes(t *testing.T) {
	c := Setup{Env: Env{"THINKING_AGENT_STOP": `["\n\n"]`}}.Start(t)
	for _, tc := range []struct{ given, sent Args }{
		{Args{"mode": "verify"}, Args{"temperature": 0.1, "top_p": 0.1, "max_tokens": 2048, "seed": 42, "stop": nil}},
		{Args{"mode": "DIVERGE"}, Args{"temperature": 1.2, "top_p": 0.95, "max_tokens": 4096, "seed": nil}},
		{Args{"mode": "balanced", "temperature": 0}, Args{"temperature": 0, "top_p": 0.8}},
		{Args{"mode": ""}, Args{"temperature": 0.7, "stop": []string{"\n\n"}}},
	} {
		c.OK(tc.given)
		c.Sent(tc.sent)
	}
}

func TestEveryProblemWithTheExtensionsArgumentsIsListed(t *testing.T) {
	c := Start(t, nil)
	bad := Args{"top_p": 9, "mode": "wild", "max_rounds": 33, "samples": true, "json_schema": "[]", "files": "a", "brief": 1}
	got := c.Fails(bad, "validation/fix_input", slices.Collect(maps.Keys(bad))...)
	Equal(t, len(got.Errors), len(bad))
	c.Fails(Args{"samples": 32, "max_rounds": 17}, "validation/fix_input", "512")
	c.Fails(Args{"brief": true, "json_schema": "{}"}, "validation/fix_input", "brief")
	c.Begin("chat_agent", Args{"input_text": "How many?", "labels": Kinds})
	Mentions(t, c.Outcome().Error, "chat_agent_map")
	Equal(t, len(c.Requests()), 0)
}

func TestBrief(t *testing.T) {
	const working = "First add.\n\nANSWER: not yet\n\nThen check.\n\n**ANSWER: 14.90**, with tax."
	t.Run("returns the conclusion, and keeps the working", func(t *testing.T) {
		c := Start(t, Says(working+" "+Key))
		got := c.OK(Args{"brief": true})
		Equal(t, got.Content, "14.90, with tax. [redacted]")
		Equal(t, c.OK(Args{"next": got.Working}).Content, working+" [redacted]")
	})
	t.Run("never invents a conclusion", func(t *testing.T) {
		for text, script := range map[string]Script{"A thought.": Says("A thought."), "ANSWER: 14": Cut("ANSWER: 14")} {
			got := Start(t, script).OK(Args{"brief": true})
			Equal(t, got.Content, text)
			Mentions(t, got.Notes, "brief")
		}
	})
	t.Run("saves the whole text", func(t *testing.T) {
		out := Folder(t)
		got := Setup{Script: Says(working), Args: []string{"-out", out}}.Start(t).OK(Args{"brief": true, "save_to": "a.md"})
		Equal(t, got.Content, "14.90, with tax.")
		Equal(t, Visible(t, out)["a.md"], working)
	})
	t.Run("passes only the conclusion to the next task", func(t *testing.T) {
		c := Start(t, Says(working))
		got := c.OK(Args{"tasks": []Args{{"input_text": "x", "brief": true}, {"input_text": "y", "needs": 1}}})
		Lacks(t, c.Last().Prompt(), "First add")
		Mentions(t, c.Last().Prompt(), "14.90")
		Equal(t, c.OK(Args{"next": got.Results[0].Working}).Content, working)
	})
}

func TestCodeIsSavedWithoutTheWordsAroundIt(t *testing.T) {
	out := Folder(t)
	const docstring = "\"\"\"Use it so:\n```\nf()\n```\n\"\"\"\ndef f(): pass\n"
	c := Setup{Script: InTurn(Says("Here:\n```go\npackage a\n```\nEnjoy."), Says(docstring)), Args: []string{"-out", out}}.Start(t)
	Mentions(t, c.OK(Args{"save_to": "a.go"}).Notes, "Here: Enjoy.")
	c.OK(Args{"save_to": "a.py"})
	Equal(t, Visible(t, out), map[string]string{"a.go": "package a\n", "a.py": docstring})
}

func TestOneSideOfATieIsNotSaved(t *testing.T) {
	c := Setup{Script: BySeed(Says("ANSWER: 1"), Says("ANSWER: 2")), Args: []string{"-out", Folder(t)}}.Start(t)
	Equal(t, c.Fails(Args{"samples": 2, "seed": 0, "save_to": "a"}, "api/fix_input", "not whole").Content, "ANSWER: 1")
}

func TestTheCallCommandPrintsJustTheFinalContent(t *testing.T) {
	for flag, tc := range map[string]struct {
		script Script
		want   string
	}{
		"-max_rounds=2":   {InTurn(Cut("it was cut in the very mid"), Says("was cut in the very middle")), "it was cut in the very middle\n"},
		"-samples=5":      {Says("ANSWER: 7"), "ANSWER: 7\n"},
		"-json_schema={}": {Says("```json\n{}\n```"), "{}\n"},
		"-brief":          {Says("So.\nANSWER: 7"), "7\n"},
	} {
		t.Run(flag, func(t *testing.T) {
			_, out, _, _ := Setup{Script: tc.script}.Command(t, "", "call", flag, "x")
			Equal(t, out, tc.want)
		})
	}
}
