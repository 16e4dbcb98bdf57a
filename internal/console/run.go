package console

// Running a command.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// A Server is what commands need of the server, once it has started.
type Server struct {
	Tools        []tool.Tool
	Secrets      settings.Secrets // They are never printed.
	Settings     string           // Each setting and where it came from, for the command check.
	EncodeResult func(tool.Result) string
}

// A result has the members that every tool's result has.
type result struct {
	Error, Model, Content string
	Notes                 []string
}

func (s Server) call(ctx context.Context, name string, call tool.Call) tool.Output {
	i := slices.IndexFunc(s.Tools, func(t tool.Tool) bool { return t.Name == name })
	return s.Tools[i].Run(ctx, call)
}

// Run runs the command of a line, and returns the exit status. It prints the answer on stdout, and all else on stderr.
func (c Console) Run(ctx context.Context, line *Line, server Server) int {
	if line.CommandName == "check" {
		return c.check(ctx, server)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := line.commands[line.CommandName]
	typed := &line.typed
	typed.StdinIsTerminal = IsTerminal(c.Stdin)
	typed.ReadStdin = func(limit int) ([]byte, error) { return c.readStdin(ctx, limit) }
	err := command.Prepare(typed)
	if errors.Is(err, ErrUsage) {
		return c.wrongUsage(err)
	}
	values, problems := typed.Arguments.Values()
	if err != nil {
		problems = fault.List{err.Error()}
	}

	answer := Answer{Out: c.Stdout, Secrets: server.Secrets, OnError: cancel}
	stopWatching := func() {}
	call := tool.Call{Arguments: values, ReportProgress: func(progress fmt.Stringer) {
		if command.Watch != nil && IsTerminal(c.Stderr) {
			stopWatching = command.Watch(progress, c.Stderr)
		}
	}}
	if !line.asJSON {
		call.Echo = answer.Add
	}
	output := tool.Output{Text: server.EncodeResult(tool.Result{Err: problems.Err()}), Failed: true}
	if problems == nil {
		output = server.call(ctx, command.Tool, call)
	}
	stopWatching()

	var details Description
	if command.Describe != nil {
		details = command.Describe([]byte(output.Text), typed.Arguments)
	}
	r, _ := wire.Decode[result]([]byte(output.Text))
	if line.asJSON {
		answer.Finish(output.Text)
		r = result{}
		details.Remarks = nil
	} else if exact := answer.Finish(details.Heading + r.Content); !exact {
		r.Notes = append(r.Notes, "What was printed as it arrived turned out not to be the answer, which follows it.")
	}
	if errors.Is(answer.Err, syscall.EPIPE) { // Whoever reads the answer, such as head, has had enough.
		return ExitOK
	}
	r.Notes = append(r.Notes, typed.Notes...)
	c.printRemarks(details.Remarks, r)
	if answer.Err != nil {
		fmt.Fprintln(c.Stderr, "error: the answer could not be written:", answer.Err)
	}
	if answer.Err != nil || output.Failed || details.Incomplete {
		return ExitFailed
	}
	return ExitOK
}

// check shows the settings, and tries them.
func (c Console) check(ctx context.Context, server Server) int {
	Print(c.Stdout, server.Settings)
	began := time.Now()
	output := server.call(ctx, "chat_agent", tool.Call{
		Arguments:      wire.Members([]byte(`{"input_text":"Reply with the one word: ready"}`)),
		ReportProgress: func(fmt.Stringer) {},
	})
	r, _ := wire.Decode[result]([]byte(output.Text))
	c.printRemarks(nil, r)
	if output.Failed {
		return ExitFailed
	}
	took := time.Since(began).Round(time.Millisecond)
	Print(c.Stdout, fmt.Sprintf("OK: %s answered %s in %v.\n", r.Model, fault.Quote(r.Content), took))
	return ExitOK
}

// printRemarks prints some lines, and then a result's notes and error.
func (c Console) printRemarks(lines []string, r result) {
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note)
	}
	if r.Error != "" {
		lines = append(lines, "error: "+r.Error)
	}
	for _, line := range lines {
		Print(c.Stderr, line+"\n")
	}
}
