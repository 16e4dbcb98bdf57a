package ext

// chat_agent_batch: a plan of tasks in one call.

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

const batchDescription = `Run up to 128 worker tasks in one call, side by side. A task takes chat_agent's arguments.
It sees only context, its own arguments, and what needs gives it.
Returns results in order; an answer that another task used is left out unless keep is true.`

const maxTasks = 128

// A batchTask is a task with its place in a plan.
type batchTask struct {
	task task
	keep bool
}

func (e *extension) newBatchTask() *batchTask { return &batchTask{task: e.newTask()} }

func (t *batchTask) args() args.Set {
	return append(terse(without(t.task.args(), "needs"), ""),
		idArg(&t.task.step.ID, "id", `Default: its position, from "1".`),
		args.List(&t.task.step.Needs, "needs", "As in chat_agent; ids of tasks to wait for will do too.", parseID),
		boolArg(&t.keep, "keep", ""),
	)
}

// A batchHandler serves a call of chat_agent_batch.
type batchHandler struct {
	ext   *extension
	files *fileAccess

	context  string
	defaults tool.Task // What the caller gave beside tasks, for all of them.
	raw      []json.RawMessage
	tasks    []*batchTask
	plan     *work.Plan
}

func (e *extension) newBatchHandler() tool.Handler {
	return &batchHandler{ext: e, files: e.newFileAccess(&e.marks)}
}

// Args declares the tasks, and the defaults for them.
func (h *batchHandler) Args() args.Set {
	defaults := pick(h.ext.host.TaskArgs(&h.defaults), "system_prompt", "temperature", "max_tokens")
	return append(terse(defaults, "For every task."),
		args.String(&h.context, "context", "Facts put before every task's input_text."),
		objectsArg(&h.raw, "tasks", h.ext.newBatchTask().args().Schema(), maxTasks),
	)
}

// Validate checks the whole plan, and reads its files.
func (h *batchHandler) Validate(ctx context.Context, worker *tool.Worker) (problems fault.List) {
	var steps []*work.Step
	size := 0
	for i, raw := range h.raw {
		t := h.ext.newBatchTask()
		step := &t.task.step
		step.ID = strconv.Itoa(i + 1)
		for _, problem := range h.prepareTask(ctx, t, raw) {
			problems.Add("task %s: %s", step.Name(), problem)
		}
		h.tasks = append(h.tasks, t)
		steps = append(steps, step)
		size += step.Size()
		if size > work.MaxInput { // Read no more files for a plan that is sure to be refused.
			return append(problems, checkLimits(worker, steps...)...)
		}
	}
	for _, t := range h.tasks { // A later task's files may have shown that some text in this one's is a credential.
		if problems == nil {
			problems = t.task.readFiles(ctx, h.files)
		}
	}
	plan, badLinks := work.NewPlan(steps, h.ext.jobs.Step)
	h.plan = plan
	problems = append(problems, badLinks...)
	return append(problems, checkLimits(worker, steps...)...)
}

// prepareTask fills t from its own arguments, then its mode, then the plan's.
func (h *batchHandler) prepareTask(ctx context.Context, t *batchTask, raw json.RawMessage) fault.List {
	values, isObject := parseObject(raw)
	if !isObject {
		return fault.List{"must be an object with input_text"}
	}
	core := &t.task.core
	core.System = h.defaults.System
	t.task.step.Context = h.context
	problems, unknown := t.args().Parse(values, nil)
	if t.task.mode == "" {
		core.Sampling = core.Sampling.Or(h.defaults.Sampling)
	}
	for _, name := range unknown { // A misspelt "needs" would change the plan.
		problems.Add("%q is no argument of a task", name)
	}
	return append(problems, t.task.prepare(ctx, h.files)...)
}

// Run carries out the plan. The batch has the error of its first failed task.
func (h *batchHandler) Run(ctx context.Context, worker *tool.Worker) (batch tool.Result) {
	if h.files.refusal != nil {
		return tool.Result{Err: h.files.refusal}
	}
	work.Runner{Worker: worker}.RunPlan(ctx, h.plan)
	results := make([]tool.Result, len(h.tasks))
	details := make([]*taskDetails, len(h.tasks))
	var failed []string
	used := map[string]bool{}
	neededAgain := map[string]bool{}
	for i, t := range h.tasks {
		results[i], details[i] = t.task.finish(ctx, h.files)
		batch.Err = cmp.Or(batch.Err, results[i].Err)
		batch.Usage = batch.Usage.Plus(results[i].Usage)
		for _, id := range t.task.step.Needs {
			used[id] = true
			neededAgain[id] = neededAgain[id] || results[i].Err != nil
		}
		if results[i].Err != nil {
			failed = append(failed, t.task.step.Name())
		}
	}

	var all struct {
		Results []json.RawMessage `json:"results"`
	}
	for i, t := range h.tasks {
		id := t.task.step.ID
		needed := t.task.needed()
		if used[id] && !neededAgain[id] && !t.keep && t.task.step.Working.Doubts == nil {
			needed = "" // It has done its work, and the caller need not pay to read it.
		}
		t.task.shorten(&results[i], details[i], needed)
		name := wire.Encode(map[string]string{"id": id})
		all.Results = append(all.Results, wire.Merge(name, []byte(h.ext.host.EncodeResult(results[i]))))
	}
	batch.Details = all
	if failed != nil {
		const again = "In needs, replace each finished task's id with its working. Keep the context and defaults, " +
			"and send again only these tasks, each with its id, since positions will change: "
		batch.Notes = []string{again + strings.Join(failed, ", ") + "."}
	}
	return batch
}

// Close frees the paths that the tasks meant to save to.
func (h *batchHandler) Close() { h.files.close() }
