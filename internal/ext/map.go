package ext

// chat_agent_map: one instruction, over the records of some files.

import (
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/kinds"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
)

const mapDescription = `Have a cheap model read many or big files for you: search by meaning, summarize, classify or
categorize the rows of a spreadsheet (CSV), extract, translate, or refactor code.
Where is X: {"files":["src/**"],"input_text":"Which lines retry a request?","returns":"lines"}
Sum up: {"files":["ci.log:-500"],"input_text":"What failed?","combine":"Name the first cause."}
Count: {"files":["a.csv"],"input_text":"What is each row about?","labels":["bug","billing","other"]}
Add a column: the same with "returns":"table"
If the user has labelled rows, add them to show what the labels mean: "examples":"old.csv","label_column":"kind"
To finish a half-labelled sheet, give it as files and as examples, with "where":["kind="]
Extract: {"files":["mail/*"],"record":"file","input_text":"Who ordered what?","fields":["name","item"]}
Change code: {"files":["**/*.go"],"match":"Errorf.*%v","input_text":"Wrap errors: … becomes …","returns":"patch"}
Always give match, one real example of before and after, and any new imports. Read the diff before you apply it.
Translate: {"files":["a.md"],"input_text":"Translate into German.","returns":"text"}
A saved table needs no input_text, and answers for free: {"files":["sorted.csv"],"by":"plan"}
How right is it? {"files":["sorted.csv"],"audit":100}
Check what is in unsure yourself. missed has what got no result. After a failure, the same call finishes the job.`

const defaultPieceSize = 12_000

// chatAgentMap returns chat_agent_map. A call without input_text is about a saved table, and has its own handler.
func (e *extension) chatAgentMap() tool.Tool {
	t := e.newTool(mapTool, "Label, search or rewrite files", mapDescription, e.newMapHandler)
	runMap := t.Run
	runOnTable := e.newTool(mapTool, "", "", e.newTableHandler).Run
	t.Run = func(ctx context.Context, call tool.Call) tool.Output {
		call.Timeout = jobs.Timeout
		task := call.Arguments["input_text"]
		if args.Omitted(task) || args.Unquote(task) == "" {
			call.Offline = e.hasItsFolders
			return runOnTable(ctx, call)
		}
		return runMap(ctx, call)
	}
	return t
}

// A mapHandler serves a call of chat_agent_map that has a question for the worker.
type mapHandler struct {
	mapCall

	// The arguments that only such a call has.
	core                  tool.Task
	fields, imports       []string
	combine, examples     string
	pieceSize, perRequest *int
	keepShape             bool

	prepared *mapper.Map
	journal  *mapper.Journal
	store    *journalStore
}

func (e *extension) newMapHandler() tool.Handler {
	return &mapHandler{mapCall: e.newMapCall(), keepShape: true}
}

// Args declares all the arguments of chat_agent_map.
func (h *mapHandler) Args() args.Set { return append(h.commonArgs(), h.workerArgs()...) }

// workerArgs declares the arguments that say what to ask the worker, and how.
func (h *mapHandler) workerArgs() args.Set {
	const recordHelp = "line (default; a CSV row, a JSON item), paragraph, file, or a ^regex for a record's first line."
	core := func(names ...string) args.Set { return pick(h.ext.host.TaskArgs(&h.core), names...) }
	return append(terse(core("system_prompt", "max_tokens"), "For each request."),
		terse(core("temperature"), "Default 0.")[0],
		args.String(&h.core.Input, "input_text", "What to do with each piece, or ask of each record. No totals."),
		namesArg(&h.fields, "fields", "What to extract from each record."),
		args.String(&h.options.Record, "record", recordHelp),
		args.String(&h.options.Match, "match", "A regex. Only records that have it are sent."),
		args.String(&h.examples, "examples", "A CSV of labelled rows. Its labels are the default."),
		args.String(&h.combine, "combine", "An instruction that merges the answers."),
		listArg(&h.imports, "imports", "Whole lines for a patch to add to each file that it changes.", parseID),
		boolArg(&h.keepShape, "keep_shape", "false lets text change its layout, or a patch delete much or respace."),
		unbounded(args.Int(&h.pieceSize, "piece_size", 1, tool.MaxPrompt, "Bytes in a request.")).Default(defaultPieceSize),
		unbounded(args.Int(&h.perRequest, "per_request", 1, 50, "Records in a request: 5, or with examples 1. Up to 50.")),
	)
}

// Validate reads the files, finds their records and any earlier results, and checks what is left to send.
func (h *mapHandler) Validate(ctx context.Context, worker *tool.Worker) fault.List {
	if h.known != nil {
		return fault.List{h.refuseCorrections()}
	}
	if h.by != "" || h.audit != nil {
		return fault.List{"by and audit are for a saved table: save one first, and then call without input_text"}
	}
	read, problems := h.read(ctx)
	if problems != nil || read == nil {
		return problems
	}
	s := h.spec()
	if h.examples != "" {
		s.Examples, problems = h.readExamples(ctx, read)
		files.HideKnown(read)
	}
	if problems != nil || ctx.Err() != nil {
		return problems
	}

	h.prepared, problems = kinds.New(s, read)
	if problems != nil {
		return problems
	}
	memory.Reserve(ctx, h.prepared.Memory+h.prepared.Set.Memory())
	if ctx.Err() != nil {
		return nil
	}
	h.store = &journalStore{ext: h.ext}
	h.journal = h.prepared.OpenJournal(h.store, worker.Config(), h.paths)
	if s.SaveTo != "" {
		h.files.resuming = files.IsFolder(s.SaveTo) && h.prepared.IsFinished()
		paths := h.prepared.Paths
		if paths == nil {
			paths = []string{s.SaveTo}
		}
		problems = h.files.claim(paths...)
	}
	return append(problems, h.prepared.CheckSize(worker)...)
}

// readExamples reads the table of examples, within what the files have left of the limit on input.
func (h *mapHandler) readExamples(ctx context.Context, others []textfile.File) (*textfile.File, fault.List) {
	req := files.Request{Paths: []string{h.examples}, Limit: work.MaxInput, TopLines: csv.TopLines}
	read, notes, problems := h.files.read(ctx, req)
	for i, problem := range problems {
		problems[i] = strings.Replace(problem, "files:", "examples:", 1)
	}
	if problems != nil || read == nil {
		return nil, problems
	}
	size := 0
	for _, f := range slices.Concat(others, read) {
		size += len(f.Text)
	}
	switch {
	case len(read) > 1:
		return nil, fault.List{"examples must be one table"}
	case size > work.MaxInput:
		problems.Add("files and examples are over the limit of %d MiB together: give fewer", work.MaxInput>>20)
	case !slices.Equal(notes, h.fileNotes):
		h.fileNotes = append(h.fileNotes, notes...)
	}
	return &read[0], problems
}

// spec returns what the caller asks for, with the defaults filled in.
func (h *mapHandler) spec() mapper.Spec {
	s := mapper.Spec{
		Task:        work.Task{System: h.core.System, Input: h.core.Input},
		Records:     h.options,
		Returns:     h.returns,
		Labels:      h.labels,
		Fields:      h.fields,
		LabelColumn: h.labelColumn,
		Combine:     h.combine,
		Imports:     h.imports,
		PieceSize:   valueOr(h.pieceSize, defaultPieceSize),
		PerRequest:  valueOr(h.perRequest, 0),
		Review:      valueOr(h.review, defaultReview),
		NewShape:    !h.keepShape,
		SaveTo:      h.saveTo,
	}
	s.Task.Explicit = h.core.Sampling
	s.Task.Defaults = chat.Sampling{Temperature: ptr(0.0)}.Or(h.ext.host.Defaults)
	s.Records.Sample = valueOr(h.sample, 0)
	return s
}

// mapDetails are the members that a map adds to its result.
type mapDetails struct {
	report.Summary
	Missed []string `json:"missed,omitempty"`
}

// Run carries out the map, and saves its result if that is asked for.
func (h *mapHandler) Run(ctx context.Context, worker *tool.Worker) tool.Result {
	if h.files.refusal != nil {
		return tool.Result{Err: h.files.refusal}
	}
	if h.ext.host.ForPerson {
		h.ext.watched.Store(h.prepared)
	}
	m := h.prepared.Run(ctx, work.Runner{Worker: worker}, h.journal)
	details := mapDetails{Summary: m.Summary, Missed: m.Missed}
	if h.saveTo != "" && m.Content.Outputs != nil {
		details.Saved, m.Err = h.save(ctx, m.Outcome, m.Content)
	}
	content := ""
	switch {
	case details.Saved != nil:
	case h.saveTo != "" && m.Content.HasOwnRows && h.store.hasKeptAll():
		// The caller must not pay to read it. The same call makes it again.
	case h.saveTo != "" && m.Content.IsLong && m.Content.Outputs != nil && !h.ext.host.ForPerson:
		whole := h.ext.host.EncodeResult(tool.Result{Content: textOf(m.Content, worker)})
		details.Working = h.ext.jobs.Keep(whole)
	default:
		content = textOf(m.Content, worker)
	}

	if details.Saved != nil {
		m.Notes = append(m.Notes, h.nextCalls(details.Saved, m.Summary, m.Reference)...)
	}
	if m.Content.Advise != nil && m.Err == nil {
		m.Note("%s", m.Content.Advise(details.Saved, h.files.hasSecrets() && worker.Echo == nil && secret.HasMark(content)))
	}
	if m.Whole() {
		h.journal.Delete()
	} else {
		m.Note("%s", h.store.howToFinish())
	}
	return tool.Result{
		Err:          m.Err,
		FinishReason: m.Finish,
		Usage:        m.Usage,
		Notes:        slices.Concat(m.Notes, h.fileNotes),
		Details:      details,
		Content:      content,
	}
}
