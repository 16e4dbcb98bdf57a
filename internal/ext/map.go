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
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
	"thinking-agent-mcp/internal/wire"
)

const mapDescription = `Have a cheap model read big files for you, and judge each line or row by meaning.
Where is X: {"files":["src/**"],"input_text":"Which lines retry a request?","returns":"lines"}
Count: {"files":["a.csv"],"input_text":"What is each row about?","labels":["bug","billing","other"]}
Add a column: the same with "returns":"table"
Extract: {"files":["mail/*"],"record":"file","input_text":"Who ordered what?","fields":["name","item"]}
Translate: {"files":["a.md"],"input_text":"Translate into German.","returns":"text"}
Check what is in unsure yourself. missed has what got no result. After a failure, the same call finishes the job.`

const (
	defaultReview    = 10
	defaultPieceSize = 12_000
)

// chatAgentMap returns chat_agent_map.
func (e *extension) chatAgentMap() tool.Tool {
	t := e.newTool(mapTool, mapDescription, e.newMapHandler)
	run := t.Run
	t.Run = func(ctx context.Context, call tool.Call) tool.Output {
		call.Timeout = jobs.Timeout
		if e.host.Console != nil {
			progress := progressLine{out: e.host.Console}
			call.ReportProgress = progress.start
			defer progress.stop()
		}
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
	paths                                 []string
	sample, review, pieceSize, perRequest *int
	keepShape                             bool

	fileNotes []string
	prepared  *mapper.Map
	journal   *mapper.Journal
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
	core := pick(h.ext.host.TaskArgs(&h.core), "system_prompt", "temperature", "max_tokens")
	return append(terse(core, "For each request."),
		required(args.Strings(&h.paths, "files", "Paths, globs (docs/**/*.md), ranges (a.log:10-90); !*.tmp leaves out.")),
		args.RequiredString(&h.core.Input, "input_text", "What to do with each piece, or ask of each record. No totals."),
		namesArg(&s.Labels, "labels", "Every kind that a record can be, in plain words."),
		namesArg(&s.Fields, "fields", "What to extract from each record."),
		enumArg(&s.Returns, "returns", mapper.Returns(), returnsHelp),
		args.String(&o.Record, "record", recordHelp),
		unbounded(args.Int(&o.Header, "header", 0, math.MaxInt32, "A CSV header's line; 0 for none.")),
		args.List(&o.Columns, "columns", "The only CSV columns that the worker sees.", parseID),
		args.Strings(&o.Where, "where", "Only the CSV rows with, say, label=bug or confidence<80."),
		args.Strings(&s.Known, "known", "Your corrections, as in a.csv:30: bug. Free on a saved table."),
		unbounded(args.Int(&h.sample, "sample", 1, math.MaxInt32, "Try so many records; estimates counts and cost.")),
		args.Int(&h.review, "review", 0, 200, "The most entries in unsure.").Default(defaultReview),
		args.String(&s.Combine, "combine", "An instruction that merges the answers."),
		boolArg(&h.keepShape, "keep_shape", "false lets text change its layout."),
		unbounded(args.Int(&h.pieceSize, "piece_size", 1, tool.MaxPrompt, "Bytes in a request.")),
		unbounded(args.Int(&h.perRequest, "per_request", 1, 50, "Records in a request, up to 50.")),
		listedIf(h.ext.out != nil, args.String(&s.SaveTo, "save_to", "A new file for content; for text, also a folder/.")),
	)
}

// Validate reads the files, finds their records and any earlier results, and checks what is left to send.
func (h *mapHandler) Validate(ctx context.Context, worker *tool.Worker) fault.List {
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
	if h.paths != nil && len(h.paths) == 0 {
		return fault.List{"files must name at least one file"}
	}

	topLines := valueOr(s.Records.Header, 1) + records.TopLines
	read, notes, problems := h.files.read(ctx, files.Request{Paths: h.paths, Limit: work.MaxInput, TopLines: topLines})
	h.fileNotes = notes
	if problems != nil || read == nil {
		return problems
	}
	h.prepared, problems = mapper.New(*s, read)
	if problems != nil {
		return problems
	}
	if s.SaveTo != "" {
		problems = h.files.claim(h.prepared.Paths()...)
	}
	memory.Reserve(ctx, h.prepared.Memory())
	if store, _ := h.ext.journalStore(); store != nil {
		h.journal = h.prepared.OpenJournal(store, worker.Config(), h.paths)
	}
	return append(problems, h.prepared.CheckSize(worker)...)
}

// journalStore returns where maps keep their results, if anywhere, and how to finish a map from there.
func (e *extension) journalStore() (store mapper.Store, howToFinish string) {
	const again = "the same call again asks only for what is lacking, and returns the whole."
	switch {
	case e.out != nil:
		return files.Journals{Out: e.out}, "The results so far are kept: " + again
	case e.host.Console != nil:
		return nil, "Nothing was kept. With -out DIR, the same command would pay only for the rest."
	}
	return &e.journals, "The results so far are kept for an hour: " + again
}

// mapDetails are the members that a map adds to its result.
type mapDetails struct {
	Files    int               `json:"files,omitempty"`
	Pieces   int               `json:"pieces,omitempty"`
	Counts   map[string]int    `json:"counts,omitempty"`
	Estimate map[string][2]int `json:"estimate,omitempty"`
	Saved    *saved            `json:"saved,omitempty"`
	Missed   []string          `json:"missed,omitempty"`
	Unsure   []string          `json:"unsure,omitempty"`
}

// Run carries out the map, and saves its result if that is asked for.
func (h *mapHandler) Run(ctx context.Context, worker *tool.Worker) tool.Result {
	m := h.prepared.Run(ctx, work.Runner{Worker: worker}, h.journal)
	details := mapDetails{m.Files, m.Pieces, m.Counts, m.Estimate, nil, m.Missed, m.Unsure}
	saves := h.spec.SaveTo != ""
	if saves {
		toSave := m.Outcome
		if m.IsTable { // Its gaps show, as empty cells.
			toSave.Missed = nil
		}
		details.Saved, m.Err = h.files.save(ctx, toSave, h.spec.SaveTo, m.Outputs...)
	}
	if m.Whole() {
		h.journal.Delete()
	} else {
		_, howToFinish := h.ext.journalStore()
		m.Note("%s", howToFinish)
	}
	if details.Saved != nil && m.IsTable && m.DoubtfulRow != "" {
		m.Note("%s", h.howToCorrect(m.DoubtfulRow))
	}

	var content strings.Builder
	// A table that was to be saved is mostly the user's own rows, which the caller must not pay to read.
	if details.Saved == nil && !(saves && m.IsTable) {
		m.WriteContent(&content)
	}
	r := tool.Result{
		Err:          m.Err,
		FinishReason: m.Finish,
		Usage:        m.Usage,
		Notes:        slices.Concat(m.Notes, h.fileNotes),
		Details:      details,
		Content:      content.String(),
		Incomplete:   !m.Whole(),
	}
	if h.ext.host.Console != nil {
		details.describe(&r, m.IsTable || h.spec.Fields != nil)
	}
	return r
}

// howToCorrect returns the note that shows a call with known, for the table that was just saved.
func (h *mapHandler) howToCorrect(place string) string {
	type call struct {
		Files  []string `json:"files"`
		Known  []string `json:"known"`
		SaveTo string   `json:"save_to"`
	}
	example := call{[]string{h.spec.SaveTo}, []string{place + ": LABEL"}, "NEW.csv"}
	text := "To correct rows at no cost, call again with " + string(wire.Encode(example))
	if h.ext.host.Console != nil {
		text = "To correct rows at no cost, run it again with -files " + h.spec.SaveTo +
			` -known "` + example.Known[0] + `" -save_to ` + example.SaveTo
	}
	if h.spec.Records.Where != nil || h.spec.Records.Header != nil || h.sample != nil {
		text += ", and without where, header or sample"
	}
	if !h.ext.outReadable {
		text += ". That needs the -out folder to be a -root, or inside one"
	}
	return text + "."
}

// Close frees the paths that the map meant to save to.
func (h *mapHandler) Close() { h.files.close() }
