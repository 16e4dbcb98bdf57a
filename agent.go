package main

// The tools: the words that the calling model reads, arguments → work, and
// outcome → result.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/files"
	"thinking-agent-mcp/internal/jobs"
	"thinking-agent-mcp/internal/wire"
	"thinking-agent-mcp/internal/work"
)

// ── The words ──
//
// They are the product's user interface, for a reader that has seen nothing else.
// Some clients never show the instructions, so each description stands alone.

const instructions = `This server gives you a worker: a second language model, fast and cheap. It understands plain words, but does not think. You give it orders by calling these tools.

Delegating pays when the worker reads or writes much and you little. You need not see a file: put its path in files, and the server opens it. Never paste or retype one.
- Judge every line or row of big files (count by kind, label, search by meaning), or review, sum up or translate more than you want to read: chat_agent_map.
- A long draft: chat_agent with max_rounds, and with save_to if it belongs in a file.
- Several tasks, or steps that feed each other: one chat_agent_batch.
- A second opinion on one short answer: chat_agent with samples. If vote.tally is split, work it out yourself.
(files, chat_agent_map and save_to are there only if the user has allowed folders.)

Do not delegate what grep or a script can do exactly, which is cheaper; nor subtle reasoning, nor what takes longer to explain than to do.

The worker sees only what you send: not this conversation, not earlier calls, no tools. Give it every fact, one goal and the form of the answer. It can be confidently wrong, so check what matters.

Results are JSON; read the notes. If a result has next, call chat_agent_wait with it, until one has none. After a failure, action says what to do, and content keeps any text that arrived.`

const (
	chatWords = `Hand one self-contained task to a fast, cheap worker model that does not think. Pays when it writes or reads much and you little; ` +
		`not for subtle reasoning or one-liners. It sees only what you pass and remembers nothing. ` +
		`Returns JSON with content and notes. On failure, action says what to do: fix_input, retry, backoff, or report to the user.`
	batchWords = `Run up to 128 worker tasks in one call, side by side. A task takes chat_agent's arguments, with no default stop. ` +
		`It sees only context, its own arguments, and the answers of the tasks in its needs. ` +
		`Returns results in order; an answer that another task used is left out unless keep is true. A failure stops only the tasks that need it.`
	mapWords = `Have a cheap worker model read files of any size for you, piece by piece. Put the paths in files, and one instruction in input_text. ` +
		`To count lines or CSV rows by kind, give labels for every kind, not just the one you want: ` +
		`the worker labels each line by its meaning, and the server counts exactly. Also searches by meaning, reviews, sums up and translates. ` +
		`Where grep would find it, grep is cheaper. Example: {"files":["mail.txt"],"input_text":"What is each line about?","labels":["sport","work","other"]}. ` +
		`Lines with no result are in missed, which files takes.`
	waitWords = `Get the rest of a result that has next: waits for a running job, or returns the following page. Call again with each new next, until there is none.`
)

// ── The tools ──

// An order is one call of a tool that gives the worker something to do.
type order interface {
	arguments(*config) args.Set
	check(context.Context, *call, args.Parsed) (faults []string) // Before anything is sent.
	run(context.Context, *call) result
}

// An agent hands orders to the worker model.
type agent struct {
	cfg      *config
	provider *chat.Client
	ledger   jobs.Ledger
	jobs     jobs.Store
}

// A call is what one order works with.
type call struct {
	work.Call
	cfg    *config
	reader files.Reader
	saving map[string]bool // The paths that its answers are to take.
}

const (
	waitTool    = "chat_agent_wait"
	callTimeout = 10 * time.Minute
	jobTimeout  = time.Hour
)

func (a *agent) tools() []tool {
	cfg, chatWords := a.cfg, chatWords
	if len(cfg.stop) > 0 {
		chatWords += fmt.Sprintf(" A plain call ENDS at the first of %s: pass stop: [] for more than a paragraph.", wire.Encode(cfg.stop))
	}
	if cfg.roots != nil {
		var paths []string
		for _, root := range cfg.roots {
			paths = append(paths, root.Path)
		}
		chatWords += " Files are read under " + fault.Quote(strings.Join(paths, ", ")) + ". It miscounts: to count lines, use chat_agent_map."
	}
	// Programs count on one whole reply from the first two, unless the user says
	// otherwise. The others fit the least patient client that we know of.
	cautious := jobs.Limits{Wait: cmp.Or(cfg.limits.Wait, 45*time.Second), Page: cmp.Or(cfg.limits.Page, 8000)}
	tools := []tool{
		a.offer("chat_agent", chatWords, cfg.limits, func() order { return new(chatOrder) }),
		a.offer("chat_agent_batch", batchWords, cfg.limits, func() order { return new(batchOrder) }),
	}
	if cfg.roots != nil {
		tools = append(tools, a.offer("chat_agent_map", mapWords, cautious, func() order { return new(mapOrder) }))
	}
	if cfg.roots != nil || cfg.limits != (jobs.Limits{}) {
		tools = append(tools, a.offerWait(cautious))
	}
	return tools
}

// offer makes a tool of a kind of order. Jobs and pages wrap it here.
func (a *agent) offer(name, words string, limits jobs.Limits, newOrder func() order) tool {
	timeout := callTimeout
	if limits.Wait > 0 {
		timeout = jobTimeout
	}
	return tool{
		Name:        name,
		Description: words,
		InputSchema: newOrder().arguments(a.cfg).Schema(),
		Annotations: annotations{ReadOnlyHint: a.cfg.out == nil},
		call: func(ctx context.Context, in toolCall) toolOutput {
			account, busy := a.ledger.Open()
			if busy != nil {
				return output(a.seal(failure(busy)), account.Close)
			}
			c := a.newCall()
			in.follow(c.Progress)
			return output(a.jobs.Start(ctx, limits, jobs.Work{
				Run: func(ctx context.Context) jobs.Reply {
					return a.seal(c.perform(ctx, newOrder(), in.arguments, account, timeout))
				},
				Progress: c.Progress,
				Release:  account.Close,
			}))
		},
	}
}

// offerWait makes the tool that follows "next".
func (a *agent) offerWait(limits jobs.Limits) tool {
	declare := func(w *jobs.Wait) args.Set {
		return args.Set{
			args.RequiredText(&w.Handle, "next", "From the latest result."),
			args.Bool(&w.Cancel, "cancel", "Stop the job, and return what it has."),
		}
	}
	return tool{
		Name:        waitTool,
		Description: waitWords,
		InputSchema: declare(new(jobs.Wait)).Schema(),
		Annotations: annotations{ReadOnlyHint: true},
		call: func(ctx context.Context, in toolCall) toolOutput {
			w := jobs.Wait{Limits: limits, Follow: in.follow, Leave: errCancelled}
			faults := declare(&w).Parse(in.arguments).Faults
			if faults == nil {
				if reply, known := a.jobs.Wait(ctx, w); known {
					return output(reply, nil)
				}
				faults = []string{"next " + fault.Quote(w.Handle) + " is unknown, or has expired: copy it exactly from the latest result, or start the work again"}
			}
			return output(a.seal(invalid(faults...)), nil)
		},
	}
}

func (a *agent) newCall() *call {
	return &call{cfg: a.cfg, saving: map[string]bool{}, Call: work.Call{Chat: a.provider.NewCaller(), Progress: new(work.Progress)}}
}

// perform is the way through for every order: its deadline, its share of the
// memory, its arguments and checks, and at last the work.
func (c *call) perform(ctx context.Context, o order, values wire.Object, account *jobs.Account, timeout time.Duration) (r result) {
	if c.cfg.faults != nil {
		return failure(fault.New(fault.BadSettings, "%s", strings.Join(c.cfg.faults, " ")))
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	timeout = cmp.Or(c.cfg.timeout, timeout)
	ctx, stopTimer := context.WithTimeoutCause(ctx, timeout, fault.New(fault.OutOfTime, "The call ran out of time after %v (%s).", timeout, timeoutSetting))
	defer stopTimer()
	c.Hold = func(bytes int) {
		if busy := account.Hold(bytes); busy != nil {
			end(busy)
		}
	}
	c.reader = files.Reader{Roots: c.cfg.roots, Clean: c.cfg.blank, Hold: c.Hold}
	for _, value := range values {
		c.Hold(len(value))
	}

	parsed := o.arguments(c.cfg).Parse(values)
	bug := fault.Catch(func() {
		faults := append(parsed.Faults, o.check(ctx, c, parsed)...)
		switch {
		case ctx.Err() != nil:
			r = failure(fault.Ended(ctx))
		case faults != nil:
			r = invalid(faults...)
		default:
			r = o.run(ctx, c)
		}
	})
	if bug != nil {
		r.fail(bug)
	}
	if ctx.Err() != nil && r.Success && fault.Ended(ctx).Cause == fault.Cancelled {
		r.fail(fault.Ended(ctx)) // A vote, for one, would pass for whole.
	}
	if parsed.Unknown != nil {
		r.note("Ignored, as this tool has no such argument: %s.", strings.Join(fault.Few(parsed.Unknown, maxFaults), ", "))
	}
	if slices.Contains(parsed.Unknown, "labels") && c.cfg.roots != nil { // A small caller mixes the tools up, and believes the worker's count.
		r.note("So no line was labelled, and a count in content is a guess. Call chat_agent_map with the same files and labels.")
	}
	return r
}

// ── chat_agent ──

type chatOrder struct {
	work.Task
	mode      string
	paths     []string
	saveTo    string
	filesNote string
}

// modes are presets of other arguments.
var modes = map[string]wire.Object{
	"verify":   {"temperature": []byte("0.1"), "top_p": []byte("0.1"), "max_tokens": []byte("2048"), "seed": []byte("42")},
	"diverge":  {"temperature": []byte("1.2"), "top_p": []byte("0.95"), "max_tokens": []byte("4096")},
	"balanced": {"temperature": []byte("0.5"), "top_p": []byte("0.8"), "max_tokens": []byte("4096")},
}

// liftStop are stop itself, and the arguments that the TypeScript server
// lacked. Whoever uses one is not relying on its default stop.
var liftStop = []string{"stop", "mode", "max_rounds", "samples", "files", "json_schema", "save_to"}

func (o *chatOrder) arguments(cfg *config) args.Set {
	return append(o.common(0.7),
		args.RequiredText(&o.Input, "input_text", "The whole task, with every fact it needs and the form of answer you want."),
		args.Number(&o.TopP, "top_p", 0.9, 0, 1, ""),
		args.Texts(&o.Stop, "stop", "The answer ends before the first of these. [] for none."),
		args.Integer(&o.Seed, "seed", ""),
		args.Choice(&o.mode, "mode", []string{"verify", "diverge", "balanced"}, "Sampling preset: verify to check, diverge for ideas."),
		args.Count(&o.MaxRounds, "max_rounds", 1, 1, 32, "For a long answer: continue it past max_tokens, in up to this many requests."),
		args.Count(&o.Samples, "samples", 1, 1, 32, "For a question with one short answer: vote among up to this many tries."),
		args.JSON(&o.JSONSchema, "json_schema", "A JSON Schema, as JSON text. content will be JSON that fits it."),
		args.Texts(&o.paths, "files", "Paths, globs (src/**/*.go) or ranges (a.log:10-90), put whole before input_text.").ListedIf(cfg.roots != nil),
		o.saveArgument(cfg),
	)
}

// common are the arguments that a plan and a map have too.
func (o *chatOrder) common(temperature float64) args.Set {
	return args.Set{
		args.Text(&o.System, "system_prompt", "The worker's role or standing rules."),
		args.Number(&o.Temperature, "temperature", temperature, 0, 2, "Low for checking and extracting, high for ideas."),
		args.Count(&o.MaxTokens, "max_tokens", 4096, 1, 384_000, "Output limit of each request."),
	}
}

func (o *chatOrder) saveArgument(cfg *config) args.Arg {
	return args.Text(&o.saveTo, "save_to", "A new file to write the answer to, so that you need not read or retype it.").ListedIf(cfg.out != nil)
}

func (o *chatOrder) check(ctx context.Context, c *call, parsed args.Parsed) []string {
	parsed.Preset(modes[o.mode])
	o.Given = parsed.Given
	if !slices.ContainsFunc(liftStop, func(name string) bool { return o.Given[name] }) {
		o.Stop, o.DefaultStop = c.cfg.stop, true
	}
	return append(o.checkPaths(ctx, c, work.MaxPrompt), o.Check()...)
}

// checkPaths reads the order's files, up to limit bytes, and claims the path of its answer.
func (o *chatOrder) checkPaths(ctx context.Context, c *call, limit int) (faults []string) {
	o.Files, o.filesNote, faults = c.reader.Read(ctx, o.paths, limit-o.Size(), limit)
	if o.saveTo == "" {
		return faults
	}
	if c.cfg.out == nil {
		return append(faults, "save_to is off, because the server was started without -out DIR: leave it out, and save content yourself")
	}
	path, err := c.cfg.out.Vacant(o.saveTo)
	path = strings.ToLower(path) // Some disks ignore letter case.
	if err != nil {
		faults = append(faults, fmt.Sprintf("save_to: “%s” %v", fault.Shorten(o.saveTo, 250), err))
	} else if c.saving[path] {
		faults = append(faults, fmt.Sprintf("save_to: “%s” is another task's too; give each its own", o.saveTo))
	}
	c.saving[path] = true
	return faults
}

func (o *chatOrder) run(ctx context.Context, c *call) result {
	if o.saveTo != "" {
		c.Echo = nil // The answer is for the file.
	}
	return o.deliver(c, c.Run(ctx, o.Task), nil)
}

// deliver turns an outcome into a result, and saves its answer if that is asked for and whole.
func (o *chatOrder) deliver(c *call, outcome work.Outcome, missed []string) result {
	outcome.Note("%s", o.filesNote)
	r := newResult(outcome)
	r.Missed = missed
	switch {
	case o.saveTo == "" || !r.Success:
	case outcome.Cut() || missed != nil:
		r.fail(fault.New(fault.NotWhole, "Nothing was saved, because the answer is not whole."))
	default:
		text := c.cfg.blank(work.Unfence(r.Content))
		if path, err := c.cfg.out.Save(o.saveTo, text); err != nil {
			r.fail(fault.New(fault.NotWritten, "Nothing was saved: “%s” %v.", o.saveTo, err))
		} else {
			lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + min(len(text), 1)
			r.Content, r.Saved = "", &saved{path, len(text), lines, fault.Shorten(text, 120)}
		}
	}
	return r
}

// ── chat_agent_batch ──

const maxTasks = 128

type batchOrder struct {
	defaults chatOrder // Takes the arguments that stand beside tasks, for all of them.
	raw      []json.RawMessage
	tasks    []*batchTask
	plan     work.Plan
}

// A batchTask is a chat_agent order with its place in a plan.
type batchTask struct {
	chatOrder
	step work.Step
	keep bool
}

func (t *batchTask) placeArguments() args.Set {
	return args.Set{
		args.ID(&t.step.ID, "id", `Default: its position, from "1".`),
		args.IDs(&t.step.Needs, "needs", "Ids of the tasks whose answers this one waits for and sees."),
		args.Bool(&t.keep, "keep", "Return this answer even though another task uses it."),
	}
}

func (o *batchOrder) arguments(cfg *config) args.Set {
	var t batchTask
	return append(o.defaults.common(0.7).Terse("For every task."),
		args.Text(&o.defaults.Context, "context", "Facts put before every task's input_text."),
		args.Objects(&o.raw, "tasks", append(t.arguments(cfg).Terse(""), t.placeArguments()...).Schema(), maxTasks).Required(),
	)
}

func (o *batchOrder) check(ctx context.Context, c *call, parsed args.Parsed) (faults []string) {
	if parsed.Faults != nil {
		return nil // Without a sound list of tasks, there is nothing to check.
	}
	for i, raw := range o.raw {
		t := &batchTask{step: work.Step{ID: strconv.Itoa(i + 1)}}
		for _, f := range t.prepare(ctx, c, raw, &o.defaults, parsed.Given) {
			faults = append(faults, fmt.Sprintf("task %s: %s", t.step.Name(), f))
		}
		t.step.Task = t.Task
		o.tasks = append(o.tasks, t)
		if fits := o.plan.Add(&t.step); !fits {
			break // Before more files are read.
		}
	}
	return append(faults, o.plan.Check()...)
}

// prepare fills t from its own arguments, then its mode, then the plan's defaults.
func (t *batchTask) prepare(ctx context.Context, c *call, raw json.RawMessage, defaults *chatOrder, givenForAll map[string]bool) []string {
	values, ok := args.Object(raw)
	if !ok {
		return []string{"must be an object with input_text"}
	}
	declared := append(t.arguments(c.cfg), t.placeArguments()...)
	t.Context, t.System, t.Temperature, t.MaxTokens = defaults.Context, defaults.System, defaults.Temperature, defaults.MaxTokens
	parsed := declared.Parse(values)
	parsed.Preset(modes[t.mode])
	t.Given = parsed.Given
	if givenForAll["temperature"] && t.mode == "" {
		t.Given["temperature"] = true
	}
	faults := parsed.Faults
	for _, name := range parsed.Unknown { // A misspelt "needs" would change the plan.
		faults = append(faults, fmt.Sprintf("%q is no argument of a task", name))
	}
	return slices.Concat(faults, t.checkPaths(ctx, c, work.MaxPrompt), t.CheckSize())
}

func (o *batchOrder) run(ctx context.Context, c *call) result {
	c.RunPlan(ctx, &o.plan)
	r := result{Success: true}
	var failed []string
	used, usedInVain := map[string]bool{}, map[string]bool{} // By id.
	for _, t := range o.tasks {
		part := t.deliver(c, t.step.Outcome, nil)
		for _, id := range t.step.Needs {
			used[id] = true
			usedInVain[id] = usedInVain[id] || !part.Success
		}
		if !part.Success {
			if failed == nil {
				r.failAs(part)
			}
			failed = append(failed, t.step.Name())
		}
		part.ID = t.step.ID
		r.Usage = r.Usage.Plus(part.Usage)
		r.Results = append(r.Results, part)
	}
	for i, t := range o.tasks {
		if used[t.step.ID] && !usedInVain[t.step.ID] && !t.keep {
			r.Results[i].Content = "" // It has done its work, and the caller need not pay to read it.
		}
	}
	if failed != nil {
		r.note("Send again only these tasks, with any finished answers that they need pasted in: %s.", strings.Join(failed, ", "))
	}
	return r
}

// ── chat_agent_map ──

type mapOrder struct {
	base chatOrder
	work.Map
}

func (o *mapOrder) arguments(cfg *config) args.Set {
	return append(o.base.common(0).Terse(""),
		args.Texts(&o.base.paths, "files", "Paths, globs (docs/**/*.md) or ranges (a.log:10-90).").Required(),
		args.RequiredText(&o.base.Input, "input_text", "In plain words, what to do with each piece, or a question about each line. The worker sees one piece, so ask for no totals."),
		args.Texts(&o.Labels, "labels", "Every kind that a line can be, 2 or more, in words that need no explaining. Each line gets one."),
		args.Choice(&o.Returns, "returns", work.Returns, "answers (default): one for each piece. lines: the lines that match, copied. "+
			"counts (default with labels): how many lines have each label. labels: each line's. text: the files, rewritten."),
		args.Text(&o.Combine, "combine", "An instruction that merges the answers into one. Not with labels."),
		args.Count(&o.PieceSize, "piece_size", 12_000, work.MinPiece, work.MaxPrompt, "Bytes. Shrinks by itself if need be."),
		o.base.saveArgument(cfg),
	)
}

func (o *mapOrder) check(ctx context.Context, c *call, parsed args.Parsed) []string {
	o.base.Given, o.base.TopP = parsed.Given, 0.9
	faults := o.base.checkPaths(ctx, c, work.MaxInput)
	if parsed.Given["files"] && o.base.paths == nil {
		faults = append(faults, "files must name at least one file")
	}
	o.Task = o.base.Task
	return append(faults, o.Check()...)
}

func (o *mapOrder) run(ctx context.Context, c *call) result {
	mapped := c.RunMap(ctx, o.Map)
	r := o.base.deliver(c, mapped.Outcome, mapped.Missed)
	names := map[string]bool{} // Two ranges of one file are one file.
	for _, f := range o.Files {
		names[f.Name] = true
	}
	r.Files, r.Pieces, r.Counts = len(names), mapped.Pieces, mapped.Counts
	r.Model = "" // A map's result has none.
	return r
}

// ── The result ──

// A result is the JSON object that the caller reads. The short fields come
// first, because clients cut long output.
type result struct {
	ID      string `json:"id,omitempty"` // Of a task in a batch.
	Success bool   `json:"success"`

	// Of a failure; see errors.go.
	Type       string   `json:"type,omitempty"`
	Action     string   `json:"action,omitempty"`
	Error      string   `json:"error,omitempty"`
	Message    string   `json:"message,omitempty"` // Repeats Error, as callers read either.
	Errors     []string `json:"errors,omitempty"`
	Status     *int     `json:"status_code,omitempty"`
	RetryAfter float64  `json:"retry_after,omitempty"` // In seconds.

	FinishReason string         `json:"finish_reason,omitempty"`
	Model        string         `json:"model,omitempty"`
	Usage        *chat.Usage    `json:"usage"`
	Rounds       int            `json:"rounds,omitempty"`
	Vote         *vote          `json:"vote,omitempty"`
	Files        int            `json:"files,omitempty"`
	Pieces       int            `json:"pieces,omitempty"`
	Counts       map[string]int `json:"counts,omitempty"`
	Missed       []string       `json:"missed,omitempty"`
	Saved        *saved         `json:"saved,omitempty"`
	Notes        []string       `json:"notes,omitempty"`
	Results      []result       `json:"results,omitempty"` // Of a batch's tasks.
	Content      string         `json:"content,omitempty"` // After a failure, the text that had arrived.
}

type vote struct {
	Answer  string  `json:"answer"`
	Decided bool    `json:"decided"`
	Samples int     `json:"samples"`
	Tally   []count `json:"tally"`
}

type count struct {
	Answer string `json:"answer"`
	Count  int    `json:"count"`
}

type saved struct {
	Path   string `json:"path"`
	Bytes  int    `json:"bytes"`
	Lines  int    `json:"lines"`
	Begins string `json:"begins"`
}

func newResult(o work.Outcome) result {
	r := result{Success: true, FinishReason: o.Finish, Model: o.Model, Usage: o.Usage, Rounds: o.Rounds, Notes: o.Notes, Content: o.Text}
	if o.Fault != nil {
		r.fail(o.Fault)
	}
	if v := o.Vote; v != nil {
		r.Vote = &vote{fault.Shorten(v.Answer, 1000), v.Decided, v.Samples, nil}
		for _, c := range v.Tally {
			r.Vote.Tally = append(r.Vote.Tally, count{fault.Shorten(c.Answer, 200), c.Votes})
		}
	}
	return r
}

func (r *result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// seal returns r as it may leave the server: as JSON, without the key. The log
// gets no text, not even an error's, since providers quote the prompt in those.
func (a *agent) seal(r result) jobs.Reply {
	log := []slog.Attr{slog.Bool("success", r.Success)}
	if !r.Success {
		log = append(log, slog.String("type", r.Type), slog.String("action", r.Action), slog.Int("status", *r.Status))
	}
	if u := r.Usage; u != nil {
		log = append(log, slog.Int64("prompt_tokens", u.PromptTokens), slog.Int64("completion_tokens", u.CompletionTokens), slog.Int64("total_tokens", u.TotalTokens))
	}
	return jobs.Reply{Text: a.cfg.blank(string(wire.Encode(r))), Failed: !r.Success, Log: log}
}

func output(r jobs.Reply, sent func()) toolOutput { return toolOutput{r.Text, r.Failed, r.Log, sent} }
