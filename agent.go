package main

// The tools, in four parts: the words that the calling model reads; the way
// that every call takes; what each tool does on that way; and the result.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
	"thinking-agent-mcp/internal/files"
	"thinking-agent-mcp/internal/jobs"
	"thinking-agent-mcp/internal/maps"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/wire"
	"thinking-agent-mcp/internal/work"
)

// ── 1. The words ──
//
// They are the product's user interface, for a reader that has seen nothing else.
// Some clients never show the instructions, so each description stands alone.

const instructions = `This server gives you a worker: a second language model, fast and cheap.
It understands plain words, but does not think. You give it orders by calling these tools.

Delegating pays when the worker reads or writes much and you little.
You need not see a file: put its path in files, and the server opens it. Never paste or retype one.
- Label, count, search or extract from every record of big files, or sum up or translate them: chat_agent_map.
  Then judge what is in unsure yourself. Before a very large job, try sample.
- A long draft: chat_agent with max_rounds, and with save_to if it belongs in a file.
- Several tasks, or steps that feed each other: one chat_agent_batch.
- A second opinion on one short answer: chat_agent with samples. If vote.tally is split, work it out yourself.
(files, chat_agent_map and save_to are there only if the user has allowed folders.)

Do not delegate what grep or a script can do exactly, which is cheaper;
nor subtle reasoning, nor what takes longer to explain than to do.

The worker sees only what you send: not this conversation, not earlier calls, no tools.
Give it every fact, one goal and the form of the answer. It can be confidently wrong, so check what matters.

Results are JSON; read the notes. If a result has next, call chat_agent_wait with it, until one has none.
After a failure, action says what to do, and content keeps any text that arrived.`

const chatWords = `Hand one self-contained task to a fast, cheap worker model that does not think.
Pays when it writes or reads much and you little; not for subtle reasoning or one-liners.
It sees only what you pass and remembers nothing. Returns JSON with content and notes.
On failure, action says what to do: fix_input, retry, backoff, or report to the user.`

const batchWords = `Run up to 128 worker tasks in one call, side by side.
A task takes chat_agent's arguments, with no default stop.
It sees only context, its own arguments, and the answers of the tasks in its needs.
Returns results in order; an answer that another task used is left out unless keep is true.
A failure stops only the tasks that need it.`

const mapWords = `Have a cheap worker model read files of any size for you, and judge each line or row by its meaning.
Count: {"files":["a.csv"],"input_text":"What is each row about?","labels":["bug","billing","other"]}
Add a column: the same with "returns":"table","save_to":"new.csv"
Extract: {"files":["mail/*"],"record":"file","input_text":"Who ordered what?","fields":["name","item"]}
Translate: {"files":["docs/*.md"],"input_text":"Translate into German.","returns":"text","save_to":"de/"}
It also searches, reviews and sums up. Where grep would do, grep is cheaper.
Check what is in unsure yourself. missed has what got no result. After a failure, the same call finishes the job.`

const waitWords = `Get the rest of a result that has next: waits for a running job, or returns the following page.
Call again with each new next, until there is none.`

// ── 2. The way of every call ──

// An order is one call of a tool that gives the worker something to do.
type order interface {
	// arguments binds them to the order's own fields.
	arguments(*config) args.Set
	// prepare reads files and finds every fault, before anything is paid for.
	prepare(context.Context, *call) fault.List
	// run does the work.
	run(context.Context, *call) result
}

// An agent hands orders to the worker model.
type agent struct {
	cfg      *config
	provider *chat.Client
	ledger   memory.Ledger
	jobs     jobs.Store
	oneCall  bool // The process ends with its first call, and so keeps nothing in memory for a second.
}

const (
	waitTool    = "chat_agent_wait"
	callTimeout = 10 * time.Minute
	jobTimeout  = time.Hour
)

// tools returns those that the user's settings allow.
func (a *agent) tools() []tool {
	cfg := a.cfg
	// Programs count on one whole reply from the first two, unless the user says
	// otherwise. The others fit the least patient client that we know of.
	cautious := jobs.Limits{Wait: cmp.Or(cfg.limits.Wait, 45*time.Second), Page: cmp.Or(cfg.limits.Page, 8000)}
	tools := []tool{
		a.offer("chat_agent", chatWords+localWords(cfg), cfg.limits, func() order { return new(chatOrder) }),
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

// localWords tell the calling model of the settings that bear on it.
func localWords(cfg *config) (words string) {
	if len(cfg.stop) > 0 {
		const warning = "\nA plain call ENDS at the first of %s: pass stop: [] for more than a paragraph."
		words = fmt.Sprintf(warning, wire.Encode(cfg.stop))
	}
	var paths []string
	for _, root := range cfg.roots {
		paths = append(paths, root.Path)
	}
	if paths != nil {
		words += "\nFiles are read under " + fault.Quote(strings.Join(paths, ", ")) + "."
		words += " It miscounts: to count lines, use chat_agent_map."
	}
	return words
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
			c, busy := a.newCall(timeout)
			if busy != nil {
				return output(a.seal(failure(busy)), nil)
			}
			in.follow(&c.Progress)
			run := func(ctx context.Context) jobs.Reply { return a.seal(c.perform(ctx, newOrder(), in.arguments)) }
			job := jobs.Work{Run: run, Progress: &c.Progress, Release: c.account.Close}
			return output(a.jobs.Start(ctx, limits, job))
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
				reply, known := a.jobs.Wait(ctx, w)
				if known {
					return output(reply, nil)
				}
				faults.Add("next %s is unknown, or has expired: "+
					"copy it exactly from the latest result, or start the work again", fault.Quote(w.Handle))
			}
			return output(a.seal(failure(invalid(faults))), nil)
		},
	}
}

// A call is what one order works with.
type call struct {
	*agent
	work.Call
	account *memory.Account // Whoever made the call closes it, once the reply is out.
	timeout time.Duration
	reader  files.Reader
	notes   []string // On the arguments.
	claims  []func() // Each releases paths that the call meant to save to.
}

// newCall returns a call, unless the server has too many already.
func (a *agent) newCall(timeout time.Duration) (*call, *fault.Fault) {
	account, busy := a.ledger.Open()
	if busy != nil {
		return nil, busy
	}
	return &call{
		agent:   a,
		Call:    work.Call{Chat: a.provider.NewCaller()},
		account: account,
		timeout: cmp.Or(a.cfg.timeout, timeout),
		reader:  files.Reader{Roots: a.cfg.roots, Clean: a.cfg.blank},
	}, nil
}

// perform takes any order through its deadline, its arguments, its checks and at last its work.
func (c *call) perform(ctx context.Context, o order, values wire.Object) (r result) {
	if c.cfg.faults != nil {
		return failure(fault.New(fault.BadSettings, "%s", strings.Join(c.cfg.faults, " ")))
	}
	late := fault.New(fault.OutOfTime, "The call ran out of time after %v (%s).", c.timeout, timeoutSetting)
	ctx, stopTimer := context.WithTimeoutCause(c.account.Bind(ctx), c.timeout, late)
	defer stopTimer()
	defer c.release()
	for _, value := range values {
		memory.Hold(ctx, len(value))
	}

	parsed := o.arguments(c.cfg).Parse(values)
	if parsed.Unknown != nil {
		ignored := "Ignored, as this tool has no such argument: " + fault.Some(parsed.Unknown, maxFaults) + "."
		c.notes = append([]string{ignored}, parsed.Notes...)
	}
	bug := fault.Catch(func() {
		faults := slices.Concat(parsed.Faults, o.prepare(ctx, c))
		refusal := cmp.Or(fault.Ended(ctx), invalid(faults))
		if refusal != nil {
			r = failure(refusal, c.notes...)
		} else {
			r = o.run(ctx, c)
		}
	})
	if bug != nil {
		return failure(bug)
	}
	return r
}

// checkLimits holds a call's tasks, and so many more bytes of input, to the limits on any call.
func (c *call) checkLimits(tasks []*work.Task, moreInput int) (faults fault.List) {
	const maxRequests = 512 // Not counting retries.
	var size, largest, requests int
	for _, t := range tasks {
		size += t.Size()
		largest = max(largest, t.Size())
		requests += t.Requests()
	}
	if largest > work.MaxPrompt {
		faults.Add("an input_text and all that goes with it come to %d bytes, over the limit of %d MiB: split the task",
			largest, work.MaxPrompt>>20)
	}
	if size > work.MaxInput {
		faults.Add("the tasks' prompts are over the limit of %d MiB together: split the plan", work.MaxInput>>20)
	}
	if requests > maxRequests {
		faults.Add("samples × max_rounds comes to %d requests, over the limit of %d for a call: lower one of them",
			requests, maxRequests)
	}
	budget := c.cfg.provider.Budget
	tokens := (size + moreInput) / chat.BytesPerToken
	if budget > 0 && tokens > budget {
		faults.Add("the input alone is about %d tokens, over the %d of %s: "+
			"send less, give a map sample, or have the user raise that setting", tokens, budget, budgetSetting)
	}
	return faults
}

// claim keeps paths for the call's answers, until it ends.
func (c *call) claim(paths ...string) fault.List {
	if c.cfg.out == nil {
		return fault.List{"save_to is off, because the server was started without -out DIR: " +
			"leave it out, and save content yourself"}
	}
	release, faults := c.cfg.out.Claim(paths)
	c.claims = append(c.claims, release)
	return faults
}

func (c *call) release() {
	for _, release := range c.claims {
		release()
	}
}

// save writes a whole answer, which save_to called path, and says what it wrote.
func (c *call) save(ctx context.Context, path string, documents ...files.Document) (*saved, *fault.Fault) {
	ended := fault.Ended(ctx)
	if ended != nil && ended.Cause != fault.OutOfTime { // Whoever stopped the call expects no file.
		return nil, ended
	}
	receipt, err := c.cfg.out.Save(documents)
	if err != nil {
		return nil, fault.New(fault.NotWritten, "Nothing was saved: %v.", err)
	}
	s := &saved{Path: c.cfg.out.Locate(path), Bytes: receipt.Bytes, Lines: receipt.Lines}
	s.Begins = fault.Shorten(receipt.Start, 120)
	if files.IsFolder(path) {
		s.Files = len(documents)
	}
	return s, nil
}

// ── 3. The tools ──

// These are what the server chooses where the caller does not.
var (
	defaults    = chat.Sampling{Temperature: ptr(0.7), TopP: ptr(0.9), MaxTokens: ptr(4096)}
	mapDefaults = chat.Sampling{Temperature: ptr(0.0)}.Or(defaults)
	modes       = map[string]chat.Sampling{
		"verify":   {Temperature: ptr(0.1), TopP: ptr(0.1), MaxTokens: ptr(2048), Seed: ptr[int64](42)},
		"diverge":  {Temperature: ptr(1.2), TopP: ptr(0.95)},
		"balanced": {Temperature: ptr(0.5), TopP: ptr(0.8)},
	}
)

func ptr[T any](value T) *T { return &value }

// common are the arguments that every order has.
func common(t *work.Task) args.Set {
	return args.Set{
		args.Text(&t.System, "system_prompt", "The worker's role or standing rules."),
		args.Number(&t.Given.Temperature, "temperature", 0, 2, "Low to check or extract, high for ideas.").
			Default(*defaults.Temperature),
		args.Count(&t.Given.MaxTokens, "max_tokens", 1, 384_000, "Output limit of each request.").
			Default(float64(*defaults.MaxTokens)),
	}
}

func saveArgument(to *string, cfg *config, help string) args.Arg {
	return args.Text(to, "save_to", help).ListedIf(cfg.out != nil)
}

// A task is one conversation with the worker, as a caller describes it: all of
// a chat_agent call, or one part of a batch.
type task struct {
	work.Step
	mode            string
	rounds, samples *int
	paths           []string
	saveTo          string
	notes           []string // On its files.
}

func (t *task) arguments(cfg *config) args.Set {
	const filesHelp = "Paths, globs (src/**/*.go) or ranges (a.log:10-90), put whole before input_text."
	return append(common(&t.Task),
		args.RequiredText(&t.Input, "input_text", "The whole task, with every fact and the form of answer you want."),
		args.Number(&t.Given.TopP, "top_p", 0, 1, "").Default(*defaults.TopP),
		args.Texts(&t.Given.Stop, "stop", "The answer ends before the first of these. [] for none."),
		args.Integer(&t.Given.Seed, "seed", ""),
		args.Choice(&t.mode, "mode", []string{"verify", "diverge", "balanced"},
			"Sampling preset: verify to check, diverge for ideas."),
		args.Count(&t.rounds, "max_rounds", 1, 32, "Continue an answer past max_tokens, in up to this many requests."),
		args.Count(&t.samples, "samples", 1, 32, "For one short answer: vote among up to so many tries."),
		args.JSON(&t.JSONSchema, "json_schema", "A JSON Schema, as JSON text. content will be JSON that fits it."),
		args.Texts(&t.paths, "files", filesHelp).ListedIf(cfg.roots != nil),
		saveArgument(&t.saveTo, cfg, "A new file to write the answer to, so that you need not read or retype it."),
	)
}

// prepare fills in what the caller left out, reads the task's files, and claims its path.
func (t *task) prepare(ctx context.Context, c *call) fault.List {
	t.Preset = modes[t.mode].Or(defaults)
	t.MaxRounds = args.Or(t.rounds, 1)
	t.Samples = args.Or(t.samples, 1)
	read, notes, faults := c.reader.Read(ctx, files.Request{Paths: t.paths, Limit: work.MaxPrompt})
	t.notes = notes
	for _, f := range read {
		t.Material = append(t.Material, fence.Block(fmt.Sprintf("File %q", f.Place()), f.Text)...)
	}
	if t.saveTo != "" {
		faults = append(faults, c.claim(t.saveTo)...)
	}
	return faults
}

// deliver turns the task's outcome into a result, and saves its answer if that is asked for and whole.
func (t *task) deliver(ctx context.Context, c *call, notes []string) result {
	o := t.Outcome
	var receipt *saved
	switch {
	case t.saveTo == "" || o.Fault != nil:
	case o.Unfinished():
		o.Fault = fault.New(fault.NotWhole, "Nothing was saved, because the answer is not whole.")
	default:
		write := func(w io.Writer) { io.WriteString(w, c.cfg.blank(fence.Strip(o.Text))) }
		receipt, o.Fault = c.save(ctx, t.saveTo, files.Document{Path: t.saveTo, Write: write})
	}
	if receipt != nil {
		o.Text = ""
	}
	return result{
		verdict:      verdictOn(o.Fault),
		FinishReason: o.Finish,
		Model:        o.Model,
		Usage:        o.Usage,
		Rounds:       o.Rounds,
		Vote:         o.Vote,
		Saved:        receipt,
		Notes:        slices.Concat(o.Notes, t.notes, notes),
		Content:      o.Text,
	}
}

// A chatOrder is a call of chat_agent: one task.
type chatOrder struct{ task task }

func (o *chatOrder) arguments(cfg *config) args.Set {
	all := o.task.arguments(cfg)
	if cfg.roots != nil { // A small caller mixes the tools up, and believes the worker's count.
		all = append(all, args.Misplaced("labels", "So no line was labelled, and a count in content is a guess. "+
			"Call chat_agent_map with the same files and labels."))
	}
	return all
}

func (o *chatOrder) prepare(ctx context.Context, c *call) fault.List {
	t := &o.task
	faults := t.prepare(ctx, c)
	// The TypeScript server had a default stop. Whoever uses an argument that it lacked is not relying on that.
	usesNew := t.mode != "" || t.rounds != nil || t.samples != nil ||
		t.paths != nil || t.JSONSchema != "" || t.saveTo != ""
	if !usesNew {
		t.Preset.Stop = c.cfg.stop
	}
	return append(faults, c.checkLimits([]*work.Task{&t.Task}, 0)...)
}

func (o *chatOrder) run(ctx context.Context, c *call) result {
	if o.task.saveTo != "" {
		c.Echo = nil // The answer is for the file.
	}
	o.task.Outcome = c.Run(ctx, o.task.Task)
	return o.task.deliver(ctx, c, c.notes)
}

// A batchOrder is a call of chat_agent_batch: a plan of tasks.
type batchOrder struct {
	shared work.Task // What the caller gave beside tasks, for all of them.
	raw    []json.RawMessage
	tasks  []*batchTask
	plan   *work.Plan
}

type batchTask struct {
	task
	keep bool
}

func (t *batchTask) arguments(cfg *config) args.Set {
	return append(t.task.arguments(cfg).Terse(""),
		args.ID(&t.ID, "id", `Default: its position, from "1".`),
		args.IDs(&t.Needs, "needs", "Ids of the tasks whose answers this one waits for and sees."),
		args.Bool(&t.keep, "keep", "Return this answer even though another task uses it."),
	)
}

func (o *batchOrder) arguments(cfg *config) args.Set {
	const maxTasks = 128
	return append(common(&o.shared).Terse("For every task."),
		args.Text(&o.shared.Context, "context", "Facts put before every task's input_text."),
		args.Objects(&o.raw, "tasks", new(batchTask).arguments(cfg).Schema(), maxTasks).Required(),
	)
}

func (o *batchOrder) prepare(ctx context.Context, c *call) (faults fault.List) {
	var steps []*work.Step
	var tasks []*work.Task
	size := 0
	for i, raw := range o.raw {
		t := &batchTask{}
		t.ID = strconv.Itoa(i + 1)
		for _, f := range o.prepareTask(ctx, c, t, raw) {
			faults.Add("task %s: %s", t.Name(), f)
		}
		o.tasks = append(o.tasks, t)
		steps = append(steps, &t.Step)
		tasks = append(tasks, &t.Task)
		size += t.Size()
		if size > work.MaxInput { // Read no more files for a plan that is sure to be refused.
			return append(faults, c.checkLimits(tasks, 0)...)
		}
	}
	plan, unlinked := work.NewPlan(steps)
	o.plan = plan
	return slices.Concat(faults, unlinked, c.checkLimits(tasks, 0))
}

// prepareTask fills t from its own arguments, then its mode, then the plan's.
func (o *batchOrder) prepareTask(ctx context.Context, c *call, t *batchTask, raw json.RawMessage) fault.List {
	values, isObject := args.Object(raw)
	if !isObject {
		return fault.List{"must be an object with input_text"}
	}
	t.Context = o.shared.Context
	t.System = o.shared.System
	parsed := t.arguments(c.cfg).Parse(values)
	if t.mode == "" {
		t.Given = t.Given.Or(o.shared.Given)
	}
	for _, name := range parsed.Unknown { // A misspelt "needs" would change the plan.
		parsed.Faults.Add("%q is no argument of a task", name)
	}
	return append(parsed.Faults, t.prepare(ctx, c)...)
}

func (o *batchOrder) run(ctx context.Context, c *call) result {
	c.RunPlan(ctx, o.plan)
	r := result{verdict: verdictOn(nil), Notes: c.notes}
	var failed []string
	used := map[string]bool{}
	usedInVain := map[string]bool{}
	for _, t := range o.tasks {
		part := t.deliver(ctx, c, nil)
		part.ID = t.ID
		r.Results = append(r.Results, part)
		r.Usage = r.Usage.Plus(part.Usage)
		for _, id := range t.Needs {
			used[id] = true
			usedInVain[id] = usedInVain[id] || !part.Success
		}
		if r.Success {
			r.verdict = part.verdict // That of the first failure stands.
		}
		if !part.Success {
			failed = append(failed, t.Name())
		}
	}
	for i, t := range o.tasks {
		if r.Results[i].Success && used[t.ID] && !usedInVain[t.ID] && !t.keep {
			r.Results[i].Content = "" // It has done its work, and the caller need not pay to read it.
		}
	}
	if failed != nil {
		const again = "Send again only these tasks, with any finished answers that they need pasted in: "
		r.Notes = append(r.Notes, again+strings.Join(failed, ", ")+".")
	}
	return r
}

// A mapOrder is a call of chat_agent_map: one instruction, over the records of some files.
type mapOrder struct {
	spec                      maps.Spec
	paths                     []string
	sample, review, pieceSize *int
	notes                     []string // On its files.
	prepared                  *maps.Map
}

func (o *mapOrder) arguments(cfg *config) args.Set {
	const returnsHelp = "answers (default): one for each piece. lines: those that match, copied. " +
		"counts (default with labels). labels or fields: each record's. table: CSV, with them as new columns. " +
		"text: the files, rewritten."
	const recordHelp = "line (default; a CSV's row, a JSON array's item), paragraph, file, " +
		"or a ^regex for each record's first line."
	s := &o.spec
	return append(common(&s.Task).Terse(""),
		args.Texts(&o.paths, "files", "Paths, globs (docs/**/*.md), ranges (a.log:10-90); !*.tmp leaves out.").Required(),
		args.RequiredText(&s.Task.Input, "input_text",
			"In plain words, what to do with each piece, or a question about each record. Ask for no totals."),
		args.Names(&s.Labels, "labels", "Every kind that a record can be, 2 or more, in plain words. Each gets one."),
		args.Names(&s.Fields, "fields", "What to extract from each record."),
		args.Choice(&s.Returns, "returns", maps.Returns(), returnsHelp),
		args.Text(&s.Records.Record, "record", recordHelp),
		args.Count(&s.Records.Header, "header", 0, math.MaxInt32, "A CSV header's line; 0 for none.").Unbounded(),
		args.Names(&s.Records.Columns, "columns", "The only CSV columns that the worker sees."),
		args.Texts(&s.Records.Where, "where", "Only the CSV rows with, say, label=bug or confidence<80."),
		args.Count(&o.sample, "sample", 1, math.MaxInt32, "Try so many records; estimates counts and cost.").Unbounded(),
		args.Count(&o.review, "review", 0, 200, "The most entries in unsure.").Default(defaultReview),
		args.Text(&s.Combine, "combine", "An instruction that merges the answers into one. Not with labels."),
		args.Count(&o.pieceSize, "piece_size", 1, work.MaxPrompt, "Bytes. 1 labels each record alone.").Unbounded(),
		saveArgument(&s.SaveTo, cfg, "A new file for content; for text, also a folder/."),
		args.Refused("json_schema", "is not for a map: name what to extract in fields"),
	)
}

const (
	defaultReview    = 10
	defaultPieceSize = 12_000
)

func (o *mapOrder) prepare(ctx context.Context, c *call) fault.List {
	s := &o.spec
	s.Task.Preset = mapDefaults
	s.Records.Sample = args.Or(o.sample, 0)
	s.Review = args.Or(o.review, defaultReview)
	s.PieceSize = args.Or(o.pieceSize, defaultPieceSize)
	s.Clean = c.cfg.blank
	if o.paths != nil && len(o.paths) == 0 {
		return fault.List{"files must name at least one file"}
	}

	topLines := args.Or(s.Records.Header, 0) + records.TopLines
	read, notes, faults := c.reader.Read(ctx, files.Request{Paths: o.paths, Limit: work.MaxInput, TopLines: topLines})
	o.notes = notes
	if faults != nil || read == nil {
		return faults
	}
	var input []records.File
	for _, f := range read {
		input = append(input, records.File(f))
	}
	o.prepared, faults = maps.New(*s, input)
	if faults != nil {
		return faults
	}
	if s.SaveTo != "" {
		faults = c.claim(o.prepared.Paths()...)
	}
	memory.Reserve(ctx, o.prepared.Room())
	instruction := s.Task
	instruction.Context = s.Combine
	return append(faults, c.checkLimits([]*work.Task{&instruction}, o.prepared.Size())...)
}

func (o *mapOrder) run(ctx context.Context, c *call) result {
	worker := c.cfg.provider.Model + " " + string(wire.Encode(c.cfg.provider.Extra))
	journal, howToFinish := c.openJournal(o.prepared.JournalName(worker, o.paths))
	unfinished := true
	defer func() { journal.Close(unfinished) }()

	m := o.prepared.Run(ctx, &c.Call, journal)
	var receipt *saved
	if o.spec.SaveTo != "" && m.Fault == nil {
		var documents []files.Document
		for _, d := range m.Documents {
			documents = append(documents, files.Document(d))
		}
		receipt, m.Fault = c.save(ctx, o.spec.SaveTo, documents...)
	}
	var content strings.Builder
	if receipt == nil {
		m.Content(&content)
	}
	unfinished = m.Fault != nil && m.Fault.Cause != fault.BrokenJSON // The same pieces would break it again.
	if unfinished {
		m.Note("%s", howToFinish)
	}
	return result{
		verdict:      verdictOn(m.Fault),
		FinishReason: m.Finish,
		Usage:        m.Usage,
		Files:        m.Files,
		Pieces:       m.Pieces,
		Counts:       m.Counts,
		Estimate:     m.Estimate,
		Missed:       m.Missed,
		Unsure:       m.Unsure,
		Saved:        receipt,
		Notes:        slices.Concat(m.Notes, o.notes, c.notes),
		Content:      content.String(),
		isData:       o.spec.Returns == "table" || o.spec.Fields != nil,
	}
}

// openJournal returns where a map keeps its results as they arrive, and what to tell the caller if it fails.
func (c *call) openJournal(name string) (journal maps.Journal, howToFinish string) {
	const again = "the same call again to finish it. That asks only for what is lacking, and returns the whole."
	if c.cfg.out != nil {
		onDisk, err := c.cfg.out.Journal(name)
		if err == nil {
			return onDisk, "Send " + again
		}
		c.notes = append(c.notes, fmt.Sprintf("Results cannot be kept in the -out folder as they arrive (%v).", err))
	}
	if c.oneCall {
		return c.jobs.Journal(name), "Nothing was kept. With -out DIR, the same command would pay only for the rest."
	}
	return c.jobs.Journal(name), "Within an hour, send " + again
}

// ── 4. The result ──

// A result is the JSON object that the caller reads. The short fields come
// first, because clients cut long output.
type result struct {
	ID string `json:"id,omitempty"` // Of a task in a batch.
	verdict

	FinishReason string            `json:"finish_reason,omitempty"`
	Model        string            `json:"model,omitempty"`
	Usage        *chat.Usage       `json:"usage"`
	Rounds       int               `json:"rounds,omitempty"`
	Vote         *work.Vote        `json:"vote,omitempty"`
	Files        int               `json:"files,omitempty"`
	Pieces       int               `json:"pieces,omitempty"`
	Counts       map[string]int    `json:"counts,omitempty"`
	Estimate     map[string][2]int `json:"estimate,omitempty"`
	Saved        *saved            `json:"saved,omitempty"`
	Notes        []string          `json:"notes,omitempty"`
	Missed       []string          `json:"missed,omitempty"`
	Unsure       []string          `json:"unsure,omitempty"`
	Results      []result          `json:"results,omitempty"` // Of a batch's tasks.
	Content      string            `json:"content,omitempty"` // After a failure, the text that had arrived.

	isData bool // Content is for a program to read, so the command line prints nothing beside it.
}

// saved stands in for the content of an answer that went to the disk.
type saved struct {
	Path   string `json:"path"`
	Files  int    `json:"files,omitempty"` // In a folder.
	Bytes  int    `json:"bytes"`
	Lines  int    `json:"lines"`
	Begins string `json:"begins"`
}

// seal returns r as it may leave the server: as JSON, without the key. The log
// gets no text, not even an error's, since providers quote the prompt in those.
func (a *agent) seal(r result) jobs.Reply {
	log := []slog.Attr{slog.Bool("success", r.Success)}
	if !r.Success {
		log = append(log, slog.String("type", r.Type), slog.String("action", r.Action), slog.Int("status", *r.Status))
	}
	if r.Usage != nil {
		log = append(log,
			slog.Int64("prompt_tokens", r.Usage.PromptTokens),
			slog.Int64("completion_tokens", r.Usage.CompletionTokens),
			slog.Int64("total_tokens", r.Usage.TotalTokens))
	}
	return jobs.Reply{Text: a.cfg.blank(string(wire.Encode(r))), Failed: !r.Success, Log: log}
}

func output(r jobs.Reply, sent func()) toolOutput {
	return toolOutput{text: r.Text, failed: r.Failed, log: r.Log, sent: sent}
}
