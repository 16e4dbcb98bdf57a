package console_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// echo is a tool that answers with its arguments, unless its task is "fail".
func echo(_ context.Context, call tool.Call) tool.Output {
	call.ReportProgress(&tool.Progress{})
	if wire.Text(call.Arguments["input_text"]) == "fail" {
		return tool.Output{Text: `{"error":"it failed","notes":["a note"],"content":"so far"}`, Failed: true}
	}
	return tool.Output{Text: string(wire.Encode(rig.Args{"model": "m", "content": string(wire.Encode(call.Arguments))}))}
}

// run runs a command line against that tool.
func run(t *testing.T, stdin io.Reader, words ...string) (status int, stdout, stderr string) {
	var out, errs rig.Buffer
	c := console.Console{Stdin: stdin, Stdout: &out, Stderr: &errs, Name: "program", Version: "1"}
	c.TaskArgs = func(task *tool.Task) args.Set {
		return args.Set{args.String(&task.Input, "input_text", "The task."), args.Strings(&task.Sampling.Stop, "stop_at", "")}
	}
	line, status := c.Parse(words)
	if line != nil {
		encode := func(r tool.Result) string { return string(wire.Encode(rig.Args{"error": r.Err})) }
		tools := []tool.Tool{{Name: "chat_agent", Run: echo}}
		status = c.Run(t.Context(), line, console.Server{Tools: tools, Settings: "the settings\n", EncodeResult: encode})
	}
	return status, out.String(), errs.String()
}

func TestWhatACommandLineDoes(t *testing.T) {
	for _, tc := range []struct {
		words, piped   string
		status         int
		stdout, stderr string
	}{
		{"call two words", "", 0, `{"input_text":"two words"}`, ""},
		{"call sum -stop-at a --stop_at=b", rig.BOM + "piped\n", 0, `{"input_text":"piped\n\nsum","stop_at":["a","b"]}`, ""},
		{"index.js call -- -stop_at -5", "", 0, `{"input_text":"-stop_at -5"}`, ""},
		{"call fail", "", 1, "so far\n", "note: a note\nerror: it failed\n"},
		{"call -json fail", "", 1, `{"error":"it failed"`, ""},
		{"check", "", 0, "the settings\nOK: m answered", ""},
		{"version", "", 0, "program 1\n", ""},
		{"help call", "", 0, "The task.", ""},
		{"call -h", "", 0, "-json", ""},
		{"call -json false x", "", 0, `{"input_text":"x"}`, ""},
		{"call -json False x", "", 0, `{"input_text":"x"}`, ""},
		{"call -input_text a -input_text b", "", 2, "", "only one value"},
		{"call x -stop_at a b", "", 2, "", `unexpected "b"`},
		{"cal", "", 2, "", `unknown command "cal"`},
		{"call -top x", "", 2, "", "no flag -top"},
		{"call x -stop_at", "", 2, "", "needs a value"},
		{"check x", "", 2, "", `unexpected "x"`},
	} {
		t.Run(tc.words, func(t *testing.T) {
			status, stdout, stderr := run(t, strings.NewReader(tc.piped), strings.Fields(tc.words)...)
			rig.Equal(t, status, tc.status)
			rig.Mentions(t, stdout, tc.stdout)
			rig.Mentions(t, stderr, tc.stderr)
			rig.Equal(t, stderr == "", tc.stderr == "", stderr)
		})
	}
}

func TestNothingIsSentIfStdinCannotBeTaken(t *testing.T) {
	for want, stdin := range map[string]io.Reader{
		"cannot be read": iotest.ErrReader(io.ErrUnexpectedEOF),
		"over the limit": strings.NewReader(strings.Repeat("a", tool.MaxPrompt+1)),
		"not UTF-8":      strings.NewReader("\xff"),
	} {
		status, stdout, _ := run(t, stdin, "call", "-json")
		rig.Equal(t, status, console.ExitFailed)
		rig.Mentions(t, stdout, want)
	}
}
