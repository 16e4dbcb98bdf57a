package trials

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

var live = flag.Bool("live", false, "run TestLive against the provider in your settings; it spends about 3,000 tokens")

// TestLive tries the whole tool on a real model. It checks what the server
// does, not how clever the model is; -v shows the answers.
//
//	go test -run Live -v ./trials -live
func TestLive(t *testing.T) {
	if !*live {
		t.Skip("needs -live and a provider")
	}
	mine := rig.Env{rig.KeyVar: "", rig.ModelVar: "", rig.URLVar: ""}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		mine[name] = value
	}
	root := rig.Folder(t, "ann.txt", "Ann keeps bees on her roof in Lisbon.", "bo.txt", "Bo repairs violins in a shop in Oslo.")
	try := func(name string, test func(*testing.T, func(rig.Args) rig.Outcome, *rig.Client)) {
		t.Run(name, func(t *testing.T) {
			c := rig.Setup{Sockets: true, Env: mine, WorkDir: "..", Args: []string{"-root", root}}.Start(t)
			test(t, func(a rig.Args) rig.Outcome {
				got := c.OK(a)
				t.Log(got.Text)
				return got
			}, c)
		})
	}
	const essay = "Explain in detail how bread is made, from the wheat field to the oven."

	try("an answer, without thinking", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		got := ask(rig.Args{"input_text": "What is the capital of France?", "system_prompt": "Answer briefly.", "temperature": 0, "max_tokens": 64})
		rig.Mentions(t, got.Content, "Paris")
		rig.True(t, got.Usage != nil && got.Usage.Total > 0)
		rig.Lacks(t, got.Text, "thought")
	})
	try("stop", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		got := ask(rig.Args{"input_text": essay, "stop": []string{"e"}, "temperature": 0, "max_tokens": 64, "system_prompt": "Begin with the word Bread."})
		rig.Lacks(t, got.Content, "e")
		rig.Equal(t, got.Finish, "stop")
	})
	try("seed", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		a := rig.Args{"input_text": "Invent a name for a boat.", "seed": 7, "temperature": 1, "max_tokens": 16}
		if first := ask(a); ask(a).Content != first.Content {
			t.Skip("this provider does not repeat an answer for a seed, which few promise")
		}
	})
	try("max_tokens and max_rounds", func(t *testing.T, ask func(rig.Args) rig.Outcome, c *rig.Client) {
		short := ask(rig.Args{"input_text": essay, "max_tokens": 64, "mode": "verify"})
		rig.Equal(t, short.Finish, "length")
		long := ask(rig.Args{"input_text": essay, "max_tokens": 64, "mode": "verify", "max_rounds": 3})
		rig.True(t, long.Rounds > 1 && len(long.Content) > len(short.Content))
		rig.Mentions(t, c.Stages(), "round")
	})
	try("samples", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		got := ask(rig.Args{"input_text": "What is the capital of Japan?", "samples": 9, "seed": 1, "max_tokens": 128})
		rig.Mentions(t, strings.ToLower(got.Vote.Answer), "tokyo")
	})
	try("json_schema and files", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		got := ask(rig.Args{"input_text": "In which city does Bo work?", "files": "bo.txt", "mode": "verify", "max_tokens": 64,
			"json_schema": `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`})
		var answer struct{ City string }
		rig.Equal(t, json.Unmarshal([]byte(got.Content), &answer), nil)
		rig.Mentions(t, answer.City, "Oslo")
	})
	try("a plan", func(t *testing.T, ask func(rig.Args) rig.Outcome, _ *rig.Client) {
		task := func(text string, more rig.Args) rig.Args {
			more["input_text"], more["mode"], more["max_tokens"] = text, "verify", 64
			return more
		}
		got := ask(rig.Args{"tasks": []rig.Args{
			task("In one sentence: who does what, and where?", rig.Args{"files": "ann.txt", "keep": true}),
			task("In one sentence: who does what, and where?", rig.Args{"files": "bo.txt"}),
			task("Which cities are named above?", rig.Args{"needs": []int{1, 2}}),
		}})
		rig.Equal(t, got.Results[1].Content, "")
		rig.Mentions(t, got.Results[2].Content, "Lisbon", "Oslo")
	})
	try("cancel", func(t *testing.T, ask func(rig.Args) rig.Outcome, c *rig.Client) {
		id := c.Begin("chat_agent", rig.Args{"input_text": essay, "max_tokens": 1000})
		for line := ""; !strings.Contains(line, "characters"); {
			if line = c.Next(); strings.Contains(line, `"result"`) {
				t.Fatalf("it ended before it could be cancelled: %s", line)
			}
		}
		c.Cancel(id)
		rig.Equal(t, ask(rig.Args{"input_text": "Say hello.", "max_tokens": 8}).Call, id+1)
	})
}
