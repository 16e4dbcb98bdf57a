package ext

// chat_agent_wait: the rest of a slow call or a long result.

import (
	"context"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

const waitDescription = `Get the rest of a result that has next: waits for a running job, or returns the following page.
Call again with each new next, until there is none.`

func waitArgs(w *jobs.Wait) args.Set {
	return args.Set{
		args.RequiredString(&w.Handle, "next", "A result's next, or its working."),
		boolArg(&w.Cancel, "cancel", "Stop the job, and return what it has."),
	}
}

// chatAgentWait returns the tool that follows a handle. It asks the worker nothing, so it needs no Handler.
func (e *extension) chatAgentWait(limits jobs.Limits, reserved map[string]string) tool.Tool {
	run := func(ctx context.Context, call tool.Call) tool.Output {
		w := jobs.Wait{Limits: limits, ReportProgress: call.ReportProgress}
		problems, _ := waitArgs(&w).Parse(call.Arguments, reserved)
		if problems == nil {
			if step := e.jobs.Step(w.Handle); step != nil {
				w.Handle = e.jobs.Keep(e.host.EncodeResult(tool.Result{Content: step.Answer}))
			}
			output, known := e.jobs.Wait(ctx, w)
			if known {
				return output
			}
			problems.Add("next %s is unknown, or has expired: "+
				"copy it exactly from the latest result, or start the work again", fault.Quote(w.Handle))
		}
		return tool.Output{Text: e.host.EncodeResult(tool.Result{Err: problems.Err()}), Failed: true}
	}
	return tool.Tool{
		Name:        waitTool,
		Title:       "Wait for a result",
		Description: waitDescription,
		InputSchema: waitArgs(&jobs.Wait{}).Schema(),
		Annotations: tool.Annotations{ReadOnlyHint: true},
		Run:         run,
	}
}
