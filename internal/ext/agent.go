package ext

// chat_agent with the extension's arguments, and a task of a batch, which has the same.

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/chain"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
)

// modes are presets of sampling.
var modes = map[string]chat.Sampling{
	"verify":   {Temperature: ptr(0.1), TopP: ptr(0.1), MaxTokens: ptr(2048), Seed: ptr[int64](42)},
	"diverge":  {Temperature: ptr(1.2), TopP: ptr(0.95)},
	"balanced": {Temperature: ptr(0.5), TopP: ptr(0.8)},
}

// chatAgent returns chat_agent. A call that gives none of the extension's arguments
// goes to the core's tool, so that both builds serve it with the same code.
func (e *extension) chatAgent() tool.Tool {
	core := e.host.ChatAgent
	description := core.Description
	var paths []string
	for _, root := range e.roots {
		paths = append(paths, root.Path)
	}
	if paths != nil {
		description += "\nFiles are read under " + fault.Quote(strings.Join(paths, ", ")) + "."
		description += " It miscounts: to count or find lines, use chat_agent_map."
	}

	t := e.newTool(agentTool, core.Title, description, e.newAgentHandler)
	runExtended := t.Run
	extra := (&task{ext: e}).extraArgs()
	t.Run = func(ctx context.Context, call tool.Call) tool.Output {
		if slices.ContainsFunc(extra, func(a args.Arg) bool { return !args.Omitted(call.Arguments[a.Name]) }) {
			return runExtended(ctx, call)
		}
		return core.Run(ctx, call)
	}
	return t
}

// A task is one conversation with the worker, as a caller describes it.
type task struct {
	ext  *extension
	core tool.Task
	step work.Step

	mode            string
	rounds, samples *int
	paths           []string
	saveTo          string
	fileNotes       []string
}

func (e *extension) newTask() task { return task{ext: e, step: work.Step{Working: &chain.Step{}}} }

func (t *task) args() args.Set { return append(t.ext.host.TaskArgs(&t.core), t.extraArgs()...) }

func (t *task) extraArgs() args.Set {
	const filesHelp = "Paths, globs (src/**/*.go) or ranges (a.log:10-90), put whole before input_text."
	const needsHelp = "Earlier results' working handles. The worker sees those steps' input_text and whole answers, " +
		"and the chain's first input_text; no other step, and no file: name files again."
	const saveHelp = "A new file for the answer, so that you need not read or retype it."
	return args.Set{
		boolArg(&t.step.Brief, "brief", "Work step by step; return only the conclusion, and a handle."),
		args.List(&t.step.Needs, "needs", needsHelp, parseID),
		enumArg(&t.mode, "mode", []string{"verify", "diverge", "balanced"}, "Sampling preset."),
		args.Int(&t.rounds, "max_rounds", 1, 32, "Continue past max_tokens, in up to this many requests."),
		args.Int(&t.samples, "samples", 1, 32, "For one short answer: vote among up to so many tries."),
		jsonArg(&t.step.JSONSchema, "json_schema", "A JSON Schema, as JSON text. content will fit it."),
		listedIf(t.ext.roots != nil, args.Strings(&t.paths, "files", filesHelp)),
		listedIf(t.ext.out != nil, args.String(&t.saveTo, "save_to", saveHelp)),
	}
}

// prepare fills in what the caller left out, reads the task's files, and claims its path.
func (t *task) prepare(ctx context.Context, access *fileAccess) fault.List {
	s := &t.step
	s.System = t.core.System
	s.Input = t.core.Input
	s.Explicit = t.core.Sampling
	s.Defaults = modes[t.mode].Or(t.ext.host.Defaults)
	s.MaxRounds = valueOr(t.rounds, 1)
	s.Samples = valueOr(t.samples, 1)

	problems := t.readFiles(ctx, access)
	if s.Brief && s.JSONSchema != "" {
		problems.Add("brief does not go with json_schema, whose answer has no working: leave one out")
	}
	if t.saveTo != "" {
		problems = append(problems, access.claim(t.saveTo)...)
	}
	return problems
}

// readFiles puts the task's files into its prompt, in place of any that were there.
func (t *task) readFiles(ctx context.Context, access *fileAccess) fault.List {
	read, notes, problems := access.read(ctx, files.Request{Paths: t.paths, Limit: tool.MaxPrompt})
	t.fileNotes = notes
	s := &t.step
	s.Material = nil
	s.Working.Files = nil
	for _, f := range read {
		s.Material = append(s.Material, fence.Block(fmt.Sprintf("File %q", f.Place()), f.Text)...)
		s.Working.Files = append(s.Working.Files, chain.File{Place: f.Place(), Path: filepath.Join(f.Root, f.RealPath)})
		s.Working.Private = s.Working.Private || f.Access.Private
	}
	return problems
}

// checkLimits holds the tasks of a call to the limits on size and on requests.
func checkLimits(worker *tool.Worker, steps ...*work.Step) fault.List {
	const maxRequests = 512 // Not counting retries.
	var size, largest, requests int
	for _, s := range steps {
		size += s.Size()
		largest = max(largest, s.Size())
		requests += s.Requests()
	}
	problems := worker.CheckSize(largest, size, "send less")
	if size > work.MaxInput {
		problems.Add("the tasks' prompts are over the limit of %d MiB together: split the plan", work.MaxInput>>20)
	}
	if requests > maxRequests {
		const text = "samples × max_rounds comes to %d requests, over the limit of %d for a call: lower one of them"
		problems.Add(text, requests, maxRequests)
	}
	return problems
}

// taskDetails are the members that the extension adds to a task's result.
type taskDetails struct {
	Rounds int        `json:"rounds,omitempty"`
	Vote   *work.Vote `json:"vote,omitempty"`
	report.Summary
}

// finish saves the task's answer, if that is asked for, and returns its result with the whole text.
func (t *task) finish(ctx context.Context, access *fileAccess) (tool.Result, *taskDetails) {
	o := t.step.Outcome
	details := &taskDetails{Rounds: o.Rounds, Vote: o.Vote}
	if t.saveTo != "" {
		text := o.Text
		if o.Whole() {
			text = o.FileText(t.saveTo, text)
		}
		write := func(w io.Writer) { io.WriteString(w, t.ext.host.Secrets.Redact(text)) }
		output := textfile.Output{Path: t.saveTo, Write: write, Access: &textfile.Access{Private: t.step.Working.Private}}
		details.Saved, o.Err = access.save(ctx, o, t.saveTo, output)
	}
	if details.Saved != nil && secret.HasMark(o.Text) {
		o.Note(`The saved file has marks in place of credentials. A map that returns "text" puts them back.`)
	}
	r := tool.Result{
		Err:          o.Err,
		FinishReason: o.Finish,
		Model:        o.Model,
		Usage:        o.Usage,
		Notes:        slices.Concat(o.Notes, t.fileNotes),
		Details:      details,
		Content:      o.Text,
	}
	return r, details
}

// shorten replaces the content of a result with what the caller needs of it. The whole text stays within reach.
func (t *task) shorten(r *tool.Result, details *taskDetails, needed string) {
	if r.Err != nil {
		return
	}
	if !t.ext.host.ForPerson {
		details.Working = t.ext.jobs.KeepStep(t.step.Working)
	} else if details.Saved == nil && needed != r.Content {
		details.Working = r.Content
	}
	r.Content = needed
}

// needed returns the part of the task's answer that its caller asked to read.
func (t *task) needed() string {
	if t.saveTo != "" {
		return t.step.Outcome.Conclusion
	}
	return t.step.Outcome.Answer()
}

// An agentHandler serves a call of chat_agent that uses the extension.
type agentHandler struct {
	task  task
	files *fileAccess
}

func (e *extension) newAgentHandler() tool.Handler {
	return &agentHandler{task: e.newTask(), files: e.newFileAccess(&e.marks)}
}

// Args declares the core's arguments and the extension's.
func (h *agentHandler) Args() args.Set { return h.task.args() }

// Validate reads the task's files, finds the steps that it needs, and checks its size.
func (h *agentHandler) Validate(ctx context.Context, worker *tool.Worker) fault.List {
	problems := h.task.prepare(ctx, h.files)
	_, badLinks := work.NewPlan([]*work.Step{&h.task.step}, h.task.ext.jobs.Step)
	return slices.Concat(problems, badLinks, checkLimits(worker, &h.task.step))
}

// Run carries out the task.
func (h *agentHandler) Run(ctx context.Context, worker *tool.Worker) tool.Result {
	if h.files.refusal != nil {
		return tool.Result{Err: h.files.refusal}
	}
	t := &h.task
	if t.saveTo != "" {
		worker.Echo = nil // The answer is for the file.
	}
	t.step.Outcome = work.Runner{Worker: worker}.RunStep(ctx, &t.step)
	r, details := t.finish(ctx, h.files)
	t.shorten(&r, details, t.needed())
	return r
}

// Close frees the path that the call meant to save to.
func (h *agentHandler) Close() { h.files.close() }
