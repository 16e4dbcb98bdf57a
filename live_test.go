package main

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
)

var live = flag.Bool("live", false, "run TestLive against the provider in your settings; it spends about 3,000 tokens")

// TestLive tries the whole tool on a real model. It checks what the server
// does, not how clever the model is; -v shows the answers.
//
//	go test -run Live -v . -live
func TestLive(t *testing.T) {
	if !*live {
		t.Skip("needs -live and a provider")
	}
	settings := env{}
	for _, s := range new(config).settings() {
		settings[s.name] = os.Getenv(s.name)
	}
	root := folder(t, "ann.txt", "Ann keeps bees on her roof in Lisbon.", "bo.txt", "Bo repairs violins in a shop in Oslo.")
	try := func(name string, test func(*testing.T, func(args) outcome, *client)) {
		t.Run(name, func(t *testing.T) {
			c := setup{sockets: true, env: settings, workDir: ".", exeDir: ".", args: []string{"-root", root}}.start(t)
			test(t, func(a args) outcome {
				got := c.ok(a)
				t.Log(got.text)
				return got
			}, c)
		})
	}
	const essay = "Explain in detail how bread is made, from the wheat field to the oven."

	try("an answer, without thinking", func(t *testing.T, ask func(args) outcome, _ *client) {
		got := ask(args{"input_text": "What is the capital of France?", "system_prompt": "Answer briefly.", "temperature": 0, "max_tokens": 64})
		mentions(t, got.Content, "Paris")
		equal(t, got.Usage != nil && got.Usage.Total > 0, true)
		lacks(t, got.text, "thought")
	})
	try("stop", func(t *testing.T, ask func(args) outcome, _ *client) {
		got := ask(args{"input_text": essay, "stop": []string{"e"}, "temperature": 0, "max_tokens": 64, "system_prompt": "Begin with the word Bread."})
		lacks(t, got.Content, "e")
		equal(t, got.Finish, "stop")
	})
	try("seed", func(t *testing.T, ask func(args) outcome, _ *client) {
		a := args{"input_text": "Invent a name for a boat.", "seed": 7, "temperature": 1, "max_tokens": 16, "stop": []string{}}
		if first := ask(a); ask(a).Content != first.Content {
			t.Skip("this provider does not repeat an answer for a seed, which few promise")
		}
	})
	try("max_tokens and max_rounds", func(t *testing.T, ask func(args) outcome, c *client) {
		short := ask(args{"input_text": essay, "max_tokens": 64, "mode": "verify"})
		equal(t, short.Finish, "length")
		long := ask(args{"input_text": essay, "max_tokens": 64, "mode": "verify", "max_rounds": 3})
		equal(t, long.Rounds > 1 && len(long.Content) > len(short.Content), true)
		mentions(t, c.stages(), "round")
	})
	try("samples", func(t *testing.T, ask func(args) outcome, _ *client) {
		got := ask(args{"input_text": "What is the capital of Japan?", "samples": 9, "seed": 1, "max_tokens": 128})
		mentions(t, strings.ToLower(got.Vote.Answer), "tokyo")
	})
	try("json_schema and files", func(t *testing.T, ask func(args) outcome, _ *client) {
		got := ask(args{"input_text": "In which city does Bo work?", "files": "bo.txt", "mode": "verify", "max_tokens": 64,
			"json_schema": `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`})
		var answer struct{ City string }
		equal(t, json.Unmarshal([]byte(got.Content), &answer), nil)
		mentions(t, answer.City, "Oslo")
	})
	try("a plan", func(t *testing.T, ask func(args) outcome, _ *client) {
		task := func(text string, more args) args {
			more["input_text"], more["mode"], more["max_tokens"] = text, "verify", 64
			return more
		}
		got := ask(args{"tasks": []args{
			task("In one sentence: who does what, and where?", args{"files": "ann.txt", "keep": true}),
			task("In one sentence: who does what, and where?", args{"files": "bo.txt"}),
			task("Which cities are named above?", args{"needs": []int{1, 2}}),
		}})
		equal(t, got.Results[1].Content, "")
		mentions(t, got.Results[2].Content, "Lisbon", "Oslo")
	})
	try("cancel", func(t *testing.T, ask func(args) outcome, c *client) {
		id := c.begin("chat_agent", args{"input_text": essay, "max_tokens": 1000, "stop": []string{}})
		for line := ""; !strings.Contains(line, "characters"); {
			if line = c.next(); strings.Contains(line, `"result"`) {
				t.Fatalf("it ended before it could be cancelled: %s", line)
			}
		}
		c.cancel(id)
		equal(t, ask(args{"input_text": "Say hello.", "max_tokens": 8, "stop": []string{}}).call, id+1)
	})
}
