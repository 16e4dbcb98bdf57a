package maptest

// The extension's tools in the test's own process, so that a test which calls them counts toward its package's coverage.
// What stands in for the core here is tested at the top level, and the two together in package ext.

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

// Main runs a package's tests with serve in place of the binary.
func Main(m *testing.M) {
	rig.InProcess(serve)
	m.Run()
}

// serve answers calls of tools, one at a time, until its input ends.
func serve(ctx context.Context, p rig.Process) (status int) {
	extension, additions := ext.New(settings.Dirs{})
	flags := flag.NewFlagSet("", flag.PanicOnError)
	additions.Declare(flags, taskArgs)
	flags.Parse(p.Args)
	provider := rig.NewClient(p.Provider, chat.Config{})
	newTool := func(name, _, _ string, newHandler func() tool.Handler) tool.Tool {
		return tool.Tool{Name: name, Run: func(ctx context.Context, call tool.Call) tool.Output {
			r := handle(ctx, newHandler(), call, &tool.Worker{Caller: provider.NewCaller(), Progress: &tool.Progress{}})
			return tool.Output{Text: encode(r), Failed: r.Err != nil}
		}}
	}
	service := extension.Start(tool.Host{
		Secrets:  settings.NewSecrets(rig.Key, nil),
		TaskArgs: taskArgs, Defaults: rig.Defaults, Provider: provider.NewCaller().Config(),
		Log: slog.New(slog.DiscardHandler), NewTool: newTool, EncodeResult: encode,
	})
	defer service.Stop()
	for requests := json.NewDecoder(p.Stdin); ; {
		var request struct {
			ID     int
			Params struct {
				Name      string
				Arguments wire.Object
			}
		}
		if requests.Decode(&request) != nil {
			return 0
		}
		i := slices.IndexFunc(service.Tools, func(t tool.Tool) bool { return t.Name == request.Params.Name })
		out := service.Tools[i].Run(ctx, tool.Call{Arguments: request.Params.Arguments, ReportProgress: func(fmt.Stringer) {}})
		result := rig.Args{"content": []rig.Args{{"text": out.Text}}, "isError": out.Failed}
		fmt.Fprintf(p.Stdout, "%s\n", wire.Encode(rig.Args{"id": request.ID, "result": result}))
	}
}

func taskArgs(t *tool.Task) args.Set {
	return args.Set{
		args.String(&t.Input, "input_text", ""),
		args.String(&t.System, "system_prompt", ""),
		args.Float(&t.Sampling.Temperature, "temperature", 0, 2, ""),
		args.Int(&t.Sampling.MaxTokens, "max_tokens", 1, 384_000, ""),
	}
}

func handle(ctx context.Context, h tool.Handler, call tool.Call, worker *tool.Worker) tool.Result {
	defer h.Close()
	problems, _ := h.Args().Parse(call.Arguments, nil)
	if problems = append(problems, h.Validate(ctx, worker)...); problems != nil {
		return tool.Result{Err: problems.Err()}
	}
	return h.Run(ctx, worker)
}

func encode(r tool.Result) string {
	object := rig.Args{"success": r.Err == nil, "notes": r.Notes, "content": r.Content}
	if r.Err != nil {
		remedies := cause.Remedies()
		remedies[fault.BadArguments] = tool.Remedy{Type: "validation", Action: "fix_input"}
		remedy := remedies[r.Err.Cause]
		text := r.Err.Text + " " + remedy.Caller
		maps.Copy(object, rig.Args{"type": remedy.Type, "action": remedy.Action, "error": text, "message": text})
	}
	return string(wire.Merge(wire.Encode(object), wire.Encode(r.Details)))
}
