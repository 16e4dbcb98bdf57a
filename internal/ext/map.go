package ext

// chat_agent_map: one instruction, over the records of some files.

import (
	"context"
	"math"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
)

const mapDescription = `Have a cheap model read big files for you, and judge each line or row by meaning.
Where is X: {"files":["src/**"],"input_text":"Which lines retry a request?","returns":"lines"}
Count: {"files":["a.csv"],"input_text":"What is each row about?","labels":["bug","billing","other"]}
Add a column: the same with "returns":"table"
If the user has labelled rows, always add them, for far fewer errors: "examples":"old.csv","label_column":"kind"
To finish a half-labelled sheet, give it as files and as examples, with "where":["kind="]
Extract: {"files":["mail/*"],"record":"file","input_text":"Who ordered what?","fields":["name","item"]}
Translate: {"files":["a.md"],"input_text":"Translate into German.","returns":"text"}
A saved table needs no input_text, and answers for free: {"files":["sorted.csv"],"by":"plan"}
How right is it? {"files":["sorted.csv"],"audit":100}
Check what is in unsure yourself. missed has what got no result. After a failure, the same call finishes the job.`

const (
	defaultReview    = 10
	defaultPieceSize = 12_000
)

// chatAgentMap returns chat_agent_map.
func (e *extension) chatAgentMap() tool.Tool {
	t := e.newTool(mapTool, "Label, search or rewrite files", mapDescription, e.newMapHandler)
	run := t.Run
	t.Run = func(ctx context.Context, call tool.Call) tool.Output {
		call.Timeout = jobs.Timeout
		return run(ctx, call)
	}
	return t
}

// A mapHandler serves a call of chat_agent_map.
type mapHandler struct {
	ext   *extension
	files *fileAccess

	core                                  tool.Task
	spec                                  mapper.Spec
	known                                 []string
	paths                                 []string
	sample, review, pieceSize, perRequest *int
	keepShape                             bool
	audit                                 *int
	by, examples                          string

	fileNotes   []string
	hasSecrets  bool
	isForPerson bool // The content goes to stdout, and may well become a file.
	prepared    *mapper.Map
	journal     *mapper.Journal
	store       *journalStore
	look        *table.Look // In place of the three above, if the worker is not needed.
}

func (e *extension) newMapHandler() tool.Handler {
	return &mapHandler{ext: e, files: e.newFileAccess(), keepShape: true}
}

// Args declares the map's arguments.
func (h *mapHandler) Args() args.Set {
	const returnsHelp = "answers (default): one for each piece. lines: those that match. counts (default with labels). " +
		"labels, fields: each record's. table: CSV with new columns. text: the files, rewritten."
	const recordHelp = "line (default; a CSV row, a JSON item), paragraph, file, or a ^regex for a record's first line."
	s := &h.spec
	o := &s.Records
	core := func(names ...string) args.Set { return pick(h.ext.host.TaskArgs(&h.core), names...) }
	return append(terse(core("system_prompt", "max_tokens"), "For each request."),
		terse(core("temperature"), "Default 0.")[0],
		required(args.Strings(&h.paths, "files", "Paths, globs (docs/**/*.md), ranges (a.log:10-90); !*.tmp leaves out.")),
		args.String(&h.core.Input, "input_text", "What to do with each piece, or ask of each record. No totals."),
		namesArg(&s.Labels, "labels", "Every kind that a record can be, in plain words."),
		namesArg(&s.Fields, "fields", "What to extract from each record."),
		enumArg(&s.Returns, "returns", mapper.Returns(), returnsHelp),
		args.String(&o.Record, "record", recordHelp),
		unbounded(args.Int(&o.Header, "header", 0, math.MaxInt32, "A CSV header's line; 0 for none.")),
		args.List(&o.Columns, "columns", "The only CSV columns that the worker sees.", parseID),
		args.Strings(&o.Where, "where", "Only the CSV rows with, say, label=bug or confidence<80."),
		args.Strings(&h.known, "known", "Corrections to a saved table, as in a.csv:30: bug."),
		idArg(&h.by, "by", "Count a saved table's labels for each value of this column."),
		args.Int(&h.audit, "audit", table.MinAudit, table.MaxAudit, "Rows of a saved table for you to label blind."),
		args.String(&h.examples, "examples", "A CSV of labelled rows. Its labels are the default."),
		idArg(&s.LabelColumn, "label_column", "Where examples, or a saved table, has its labels."),
		unbounded(args.Int(&h.sample, "sample", 1, math.MaxInt32, "Try so many records; estimates counts and cost.")),
		args.Int(&h.review, "review", 0, 200, "The most entries in unsure.").Default(defaultReview),
		args.String(&s.Combine, "combine", "An instruction that merges the answers."),
		boolArg(&h.keepShape, "keep_shape", "false lets text change its layout. Default true."),
		unbounded(args.Int(&h.pieceSize, "piece_size", 1, tool.MaxPrompt, "Bytes in a request.")).Default(defaultPieceSize),
		unbounded(args.Int(&h.perRequest, "per_request", 1, 50, "Records in a request: 5, or with examples 1. Up to 50.")),
		listedIf(h.ext.out != nil, args.String(&s.SaveTo, "save_to", "A new file for content; for text, also a folder/.")),
	)
}

// Validate reads the files, finds their records and any earlier results, and checks what is left to send.
func (h *mapHandler) Validate(ctx context.Context, worker *tool.Worker) fault.List {
	h.completeSpec()
	s := h.spec
	if h.paths != nil && len(h.paths) == 0 {
		return fault.List{"files must name at least one file"}
	}
	topLines := valueOr(s.Records.Header, 1) + records.TopLines
	read, notes, problems := h.files.read(ctx, files.Request{Paths: h.paths, Limit: work.MaxInput, TopLines: topLines})
	h.fileNotes = notes
	if problems != nil || read == nil {
		return problems
	}
	h.hasSecrets = slices.ContainsFunc(read, func(f textfile.File) bool { return !f.Secrets.IsEmpty() })
	if !h.hasTask() {
		return h.prepareLook(ctx, read)
	}
	if h.known != nil {
		return fault.List{h.refuseCorrections()}
	}
	if h.by != "" || h.audit != nil {
		return fault.List{"by and audit are for a saved table: save one first, and then call without input_text"}
	}
	if h.examples != "" {
		s.Examples, problems = h.readExamples(ctx, read)
	}
	if problems != nil || ctx.Err() != nil {
		return problems
	}

	h.prepared, problems = mapper.New(s, read)
	if problems != nil {
		return problems
	}
	memory.Reserve(ctx, h.prepared.Memory())
	if ctx.Err() != nil {
		return nil
	}
	h.store = h.ext.newJournalStore()
	h.journal = h.prepared.OpenJournal(h.store, worker.Config(), h.paths)
	if s.SaveTo != "" {
		h.files.resuming = files.IsFolder(s.SaveTo) && h.prepared.IsFinished()
		problems = h.files.claim(h.prepared.Paths()...)
	}
	return append(problems, h.prepared.CheckSize(worker)...)
}

// readExamples reads the table of examples, within what the files have left of the limit on input.
func (h *mapHandler) readExamples(ctx context.Context, others []textfile.File) (*textfile.File, fault.List) {
	req := files.Request{Paths: []string{h.examples}, Limit: work.MaxInput, TopLines: records.TopLines}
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

// completeSpec puts the other arguments, and the defaults, into the spec.
func (h *mapHandler) completeSpec() {
	s := &h.spec
	s.Task.System = h.core.System
	s.Task.Input = h.core.Input
	s.Task.Explicit = h.core.Sampling
	s.Task.Defaults = chat.Sampling{Temperature: ptr(0.0)}.Or(h.ext.host.Defaults)
	s.Records.Sample = valueOr(h.sample, 0)
	s.Review = valueOr(h.review, defaultReview)
	s.PieceSize = valueOr(h.pieceSize, defaultPieceSize)
	s.PerRequest = valueOr(h.perRequest, 0)
	s.NewShape = !h.keepShape
	for _, list := range []*[]string{&s.Labels, &s.Fields, &h.known, &s.Records.Columns, &s.Records.Where} {
		if len(*list) == 0 { // Some models fill in every argument.
			*list = nil
		}
	}
}

// mapDetails are the members that a map adds to its result.
type mapDetails struct {
	Files  int `json:"files,omitempty"`
	Pieces int `json:"pieces,omitempty"`
	table.Summary
	Saved  *saved   `json:"saved,omitempty"`
	Missed []string `json:"missed,omitempty"`
}

// Run carries out the map, and saves its result if that is asked for.
func (h *mapHandler) Run(ctx context.Context, worker *tool.Worker) tool.Result {
	h.isForPerson = worker.Echo != nil
	if h.look != nil {
		return h.runLook(ctx)
	}
	if h.ext.host.ForPerson {
		h.ext.watched.Store(h.prepared)
	}
	m := h.prepared.Run(ctx, work.Runner{Worker: worker}, h.journal)
	saved := h.save(ctx, m)
	if m.Whole() {
		h.journal.Delete()
	} else {
		m.Note("%s", h.store.howToFinish())
	}
	return h.result(m, saved, h.store.hasKeptAll())
}

// save saves the outputs of m, if that is asked for, and sets its error if it cannot.
func (h *mapHandler) save(ctx context.Context, m *mapper.Result) (s *saved) {
	if h.spec.SaveTo == "" {
		return nil
	}
	toSave := m.Outcome
	if m.IsTable { // Its gaps show, as empty cells.
		toSave.Missed = nil
	}
	s, m.Err = h.files.save(ctx, toSave, h.spec.SaveTo, m.Content.Outputs...)
	if s != nil && h.hasSecrets { // The file has them back, and the caller must not see them.
		var marked files.Receipt
		m.Content.Write(&marked, false)
		s.start = marked.Start
		s.Begins = fault.Shorten(s.start, beginsLength)
	}
	if s != nil && m.IsTable { // Its rows may have columns that the caller is not to see.
		header, _, _ := strings.Cut(strings.TrimPrefix(s.start, textfile.BOM), "\n")
		s.Begins = fault.Excerpt(header, beginsLength)
		m.Notes = append(m.Notes, h.ext.nextCalls(h.spec.SaveTo, s.Lines, m)...)
	}
	return s
}

// result returns what the caller gets. With isKept, the same call again would make the content for nothing.
func (h *mapHandler) result(m *mapper.Result, saved *saved, isKept bool) tool.Result {
	details := mapDetails{m.Files, m.Pieces, m.Summary, saved, m.Missed}
	var content strings.Builder
	// A table that was to be saved is mostly the user's own rows, which the caller must not pay to read.
	if saved == nil && !(h.spec.SaveTo != "" && m.IsTable && isKept) {
		m.Content.Write(&content, h.isForPerson)
	}
	return tool.Result{
		Err:          m.Err,
		FinishReason: m.Finish,
		Usage:        m.Usage,
		Notes:        slices.Concat(m.Notes, h.fileNotes),
		Details:      details,
		Content:      content.String(),
	}
}

// Close frees the paths that the map meant to save to.
func (h *mapHandler) Close() { h.files.close() }
