package ext

// chat_agent_map on a saved table, where the worker is not needed.

import (
	"cmp"
	"context"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
)

func (h *mapHandler) hasTask() bool { return strings.TrimSpace(h.core.Input) != "" }

// prepareLook checks the arguments of a look, and works out its answer.
func (h *mapHandler) prepareLook(ctx context.Context, read []textfile.File) (problems fault.List) {
	s := &h.spec
	if s.Returns == "" && s.SaveTo != "" {
		s.Returns = "table"
	}
	s.Returns = cmp.Or(s.Returns, "counts")
	problems = h.checkLook()
	if problems != nil {
		return problems
	}
	h.look, problems = table.NewLook(table.Query{
		Records:     s.Records,
		Returns:     s.Returns,
		Labels:      s.Labels,
		LabelColumn: s.LabelColumn,
		Known:       h.known,
		By:          h.by,
		Audit:       valueOr(h.audit, 0),
		Review:      s.Review,
		SaveTo:      s.SaveTo,
	}, read)
	if problems != nil {
		return problems
	}
	memory.Hold(ctx, h.look.Memory())
	if s.SaveTo != "" {
		problems = h.files.claim(s.SaveTo)
	}
	return problems
}

// checkLook refuses the arguments that a look would ignore.
func (h *mapHandler) checkLook() (problems fault.List) {
	s := h.spec
	lists := s.Returns == "lines" || s.Returns == "labels"
	needsWorker := s.Fields != nil || s.Combine != "" || h.examples != ""
	switch {
	case needsWorker || !lists && s.Returns != "counts" && s.Returns != "table":
		problems.Add("input_text is required: without it, a call only counts, lists, corrects or audits a saved table")
	case h.sample != nil && (!lists || h.audit != nil):
		problems.Add(`sample on a saved table is for the rows that returns "lines" lists: leave it out`)
	case h.audit != nil && h.known == nil && s.SaveTo != "":
		problems.Add("save_to is for an audit's second call, which has known: leave it out of the first")
	}
	return problems
}

func (h *mapHandler) runLook(ctx context.Context) tool.Result {
	m := &mapper.Result{
		Summary:   h.look.Summary,
		IsTable:   h.spec.Returns == "table",
		Reference: h.look.Reference,
		Content:   mapper.OneFile(h.spec.SaveTo, h.look.Write),
	}
	m.Notes = h.look.Notes
	if h.known != nil && !m.IsTable {
		m.Note("The corrections are not saved. Give save_to for a corrected table.")
	}
	if h.look.ToLabel != nil {
		m.Note("%s", h.finishAudit(m))
	}
	return h.result(m, h.save(ctx, m), true)
}
