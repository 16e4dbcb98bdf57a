package main

// A task: its arguments, and the prompt that they make.

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxPrompt   = 16 * mib
	maxRequests = 512 // That one call may make, not counting retries.
)

// A task is one fresh conversation with the worker.
type task struct {
	chatRequest
	input     string
	system    string
	mode      string
	maxRounds int64
	samples   int64
	files     []string
	schema    []byte

	material    []string // Goes before input: a plan's context, files, other tasks' answers.
	defaultStop bool     // Its stop sequences are the server's, not the caller's.
}

// modes are presets of other arguments.
var modes = map[string]object{
	"verify":   {"temperature": []byte("0.1"), "top_p": []byte("0.1"), "max_tokens": []byte("2048"), "seed": []byte("42")},
	"diverge":  {"temperature": []byte("1.2"), "top_p": []byte("0.95"), "max_tokens": []byte("4096")},
	"balanced": {"temperature": []byte("0.5"), "top_p": []byte("0.8"), "max_tokens": []byte("4096")},
}

// liftStop are the arguments that the TypeScript server lacked. Whoever uses
// one is not relying on its default stop.
var liftStop = []string{"mode", "max_rounds", "samples", "files", "json_schema"}

func (t *task) arguments() arguments {
	return arguments{
		requiredTextArg(&t.input, "input_text", "The whole task, with every fact it needs and the form of answer you want."),
		textArg(&t.system, "system_prompt", "The worker's role or standing rules."),
		numberArg(&t.temperature, "temperature", 0.7, 0, 2, "Low for checking and extracting, high for ideas."),
		numberArg(&t.topP, "top_p", 0.9, 0, 1, "Nucleus sampling."),
		countArg(&t.maxTokens, "max_tokens", 4096, 384_000, "Output limit of each request."),
		listArg(&t.stop, "stop", decode[string], "The answer ends before the first of these. [] for none."),
		integerArg(&t.seed, "seed", "Makes the answer repeatable, where the provider can."),
		choiceArg(&t.mode, "mode", modes, "Sampling preset: verify to check, diverge for ideas. Arguments you give win."),
		countArg(&t.maxRounds, "max_rounds", 1, 32, "For a long answer: continue it past max_tokens, in up to this many requests."),
		countArg(&t.samples, "samples", 1, 32, "For a question with one short answer: vote among up to this many tries. Stops early, at 3 if they agree."),
		listArg(&t.files, "files", decode[string], "Paths or globs (src/*.go) of text files to put before input_text. Far cheaper than pasting."),
		objectArg(&t.schema, "json_schema", "A JSON Schema, as JSON text. content will be JSON."),
	}
}

// listed leaves out the argument that cannot work without a -root.
func (all arguments) listed(cfg *config) arguments {
	return slices.DeleteFunc(all, func(a argument) bool { return a.name == "files" && cfg.roots == nil })
}

// prepare fills t through its declared arguments, reads its files, and returns every fault.
func (t *task) prepare(declared arguments, values object, cfg *config) (faults []string) {
	t.given, faults = declared.parse(values)
	for _, a := range declared {
		if preset := modes[t.mode][a.name]; preset != nil && !t.given[a.name] {
			a.set(preset)
		}
	}
	return slices.Concat(faults, t.attachFiles(cfg), t.checkSize())
}

// applyDefaultStop gives stop to a task that the TypeScript server would have given it to.
func (t *task) applyDefaultStop(stop []string) {
	if !t.given["stop"] && !slices.ContainsFunc(liftStop, func(name string) bool { return t.given[name] }) {
		t.stop, t.defaultStop = stop, true
	}
}

func (t *task) size() int {
	size := len(t.system) + len(t.input) + len(t.schema)
	for _, part := range t.material {
		size += len(part)
	}
	return size
}

func (t *task) checkSize() (faults []string) {
	if size := t.size(); size > maxPrompt {
		faults = append(faults, fmt.Sprintf("input_text and all that goes with it come to %d bytes, over the limit of %d MiB: split the task", size, maxPrompt/mib))
	}
	return faults
}

func checkRequests(n int64) (faults []string) {
	if n > maxRequests {
		faults = append(faults, fmt.Sprintf("samples × max_rounds comes to %d requests, over the limit of %d for a call: lower one of them", n, maxRequests))
	}
	return faults
}

// prompt returns the task's messages. With no material and no form of answer
// to ask for, the user message is input_text, byte for byte.
func (t *task) prompt() (messages []message) {
	parts := append(slices.Clip(t.material), t.input)
	if t.schema != nil {
		parts = append(parts, schemaPrompt+string(t.schema))
	} else if t.samples > 1 {
		parts = append(parts, votePrompt)
	}
	if t.system != "" {
		messages = []message{{"system", t.system}}
	}
	return append(messages, message{"user", strings.Join(parts, "\n\n")})
}

// quoteBlock sets text under a heading, in a fence that nothing in it can close.
func quoteBlock(kind, name, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fmt.Sprintf("%s %q:\n%s\n%s\n%s", kind, name, fence, strings.TrimSuffix(text, "\n"), fence)
}
