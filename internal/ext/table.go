package ext

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
)

// chat_agent_map without input_text: counting, listing, correcting and auditing a table. The worker is not asked.

// A tableHandler serves a call of chat_agent_map that has no question.
type tableHandler struct {
	mapCall

	// The answer. It costs nothing, so Validate works it out.
	found   table.Report
	content report.Content
}

func (e *extension) newTableHandler() tool.Handler {
	return &tableHandler{mapCall: e.newMapCall()}
}

// Args declares the arguments, and refuses those that are for the worker.
func (h *tableHandler) Args() args.Set {
	all := h.commonArgs()
	for _, a := range (&mapHandler{mapCall: h.mapCall}).workerArgs() {
		all = append(all, refusedArg(a.Name, "given with input_text, or left out: without that, the worker is not asked"))
	}
	return all
}

// Validate opens the table, and works out the answer.
func (h *tableHandler) Validate(ctx context.Context, _ *tool.Worker) fault.List {
	if h.returns == "" && h.saveTo != "" {
		h.returns = "table"
	}
	h.returns = cmp.Or(h.returns, "counts")
	problems := h.check()
	if problems != nil {
		return problems
	}
	read, problems := h.read(ctx)
	if problems != nil || read == nil {
		return problems
	}
	t, problems := table.Open(read, table.Options{
		Records:     h.options,
		Labels:      h.labels,
		LabelColumn: h.labelColumn,
		Known:       h.known,
		OnlyReads:   h.known == nil && h.audit == nil && h.returns != "table",
		OnlyRows:    h.returns == "lines" && h.known == nil && h.by == "" && h.audit == nil,
		HideLabels:  h.audit != nil,
	})
	if problems != nil {
		return problems
	}
	memory.Hold(ctx, t.Memory())
	if h.audit != nil && h.known == nil {
		return h.beginAudit(t)
	}
	problems = h.answer(t)
	if problems == nil && h.saveTo != "" {
		problems = h.files.claim(h.saveTo)
	}
	return problems
}

// check refuses the arguments that would be ignored.
func (h *tableHandler) check() (problems fault.List) {
	lists := h.returns == "lines" || h.returns == "labels"
	switch {
	case !lists && h.returns != "counts" && h.returns != "table":
		problems.Add("input_text is required: without it, a call only counts, lists, corrects or audits a saved table")
	case h.sample != nil && (!lists || h.audit != nil):
		problems.Add(`sample on a saved table is for the rows that returns "lines" lists: leave it out`)
	case h.audit != nil && h.known == nil && h.saveTo != "":
		problems.Add("save_to is for an audit's second call, which has known: leave it out of the first")
	}
	return problems
}

// beginAudit lists the rows for the caller to label.
func (h *tableHandler) beginAudit(t *table.Table) fault.List {
	draw, problems := t.Audit(*h.audit)
	if problems != nil {
		return problems
	}
	found, problems := t.Count(h.by, 0)
	drawn := fmt.Sprintf("These are %d of the %d rows that the worker labelled.", len(draw.Rows), draw.Of)
	found.Notes = slices.Concat(t.Notes, []string{drawn, h.finishAudit(t.Name(), draw.Places(), found)})
	h.found = found
	h.content.Write = func(w io.Writer, _ bool) { t.WriteTexts(w, draw.Rows) }
	return problems
}

// answer corrects the table, counts it, and scores an audit, as far as each is asked for.
func (h *tableHandler) answer(t *table.Table) fault.List {
	corrected, problems := t.Correct(h.known)
	if problems != nil {
		return problems
	}
	h.found, problems = corrected.Count(h.by, valueOr(h.review, defaultReview))
	if problems != nil {
		return problems
	}
	h.found.Notes = slices.Concat(corrected.Notes, h.found.Notes)
	if h.audit != nil {
		draw, problems := t.Audit(*h.audit)
		if problems == nil {
			h.found.Audit, h.found.Estimate, problems = draw.Score(corrected)
		}
		if problems != nil {
			return problems
		}
	}
	return h.chooseContent(corrected)
}

// chooseContent sets the content that returns asks for.
func (h *tableHandler) chooseContent(t *table.Table) (problems fault.List) {
	sample := valueOr(h.sample, 0)
	var write func(w io.Writer, restore bool)
	switch h.returns {
	case "counts":
		write = func(w io.Writer, _ bool) { t.WriteSome(w, slices.Sorted(maps.Keys(h.found.Counts))) }
	case "lines":
		write = func(w io.Writer, _ bool) { t.WriteTexts(w, t.Sample(sample)) }
	case "labels":
		write = func(w io.Writer, _ bool) { t.WriteLabels(w, t.Sample(sample)) }
	case "table":
		write, problems = t.Write(h.saveTo)
	}
	h.content = report.OneFile(h.saveTo, write)
	h.content.HasOwnRows = h.returns == "table"

	notes := &h.found.Notes
	if h.content.HasOwnRows && h.saveTo == "" && h.options.Columns != nil {
		*notes = append(*notes, "content has only the columns that were named. Give save_to for the whole table.")
	}
	if !h.content.HasOwnRows && h.known != nil {
		*notes = append(*notes, "The corrections are not saved. Give save_to for a corrected table.")
	}
	return problems
}

// Run returns the answer, or saves it.
func (h *tableHandler) Run(ctx context.Context, worker *tool.Worker) (result tool.Result) {
	if h.files.refusal != nil {
		return tool.Result{Err: h.files.refusal}
	}
	details := h.found.Summary
	var next []string
	if h.saveTo == "" {
		result.Content = textOf(h.content, worker)
	} else {
		details.Saved, result.Err = h.save(ctx, work.Outcome{}, h.content)
	}
	if details.Saved != nil && h.content.HasOwnRows {
		next = h.nextCalls(details.Saved, h.found.Summary, h.found.Reference)
	}
	result.Notes = slices.Concat(h.found.Notes, next, h.fileNotes)
	result.Details = details
	return result
}
