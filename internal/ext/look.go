package ext

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/memory"
	"thinking-agent-mcp/internal/tool"
)

// chat_agent_map on a saved table, where the worker is not needed.

// onlyLooks reports whether the call can be answered from its files alone. A caller
// may well repeat the whole call that made a table, and add its corrections.
func (h *mapHandler) onlyLooks(read []textfile.File) bool {
	s := h.spec
	onlyCorrects := s.Known != nil && s.Records.Where == nil && s.Fields == nil
	return !h.hasTask() || onlyCorrects && table.HasLabels(read, s.Records)
}

func (h *mapHandler) hasTask() bool { return strings.TrimSpace(h.core.Input) != "" }

// prepareLook checks the arguments of a look, and works out its answer.
func (h *mapHandler) prepareLook(ctx context.Context, read []textfile.File) (problems fault.List) {
	s := &h.spec
	if s.Returns == "" && s.SaveTo != "" {
		s.Returns = "table"
	}
	s.Returns = cmp.Or(s.Returns, "counts")
	if s.Fields != nil || s.Combine != "" || !slices.Contains([]string{"counts", "lines", "labels", "table"}, s.Returns) {
		return fault.List{"input_text is required: without it, a call only counts, lists or corrects a saved table"}
	}
	h.look, problems = table.NewLook(table.Query{
		Records:     s.Records,
		Returns:     s.Returns,
		Labels:      s.Labels,
		LabelColumn: s.LabelColumn,
		Known:       s.Known,
		By:          h.by,
		Review:      s.Review,
		SaveTo:      s.SaveTo,
		OnlyShown:   !h.hasTask(),
	}, read)
	if problems != nil {
		return problems
	}
	memory.Hold(ctx, h.look.Memory())
	if h.sample != nil && s.Returns != "lines" && s.Returns != "labels" {
		problems.Add(`sample on a saved table is for the rows that returns "lines" lists: leave it out, as counts are exact`)
	}
	if s.SaveTo != "" {
		problems = append(problems, h.files.claim(s.SaveTo)...)
	}
	return problems
}

func (h *mapHandler) runLook(ctx context.Context) tool.Result {
	m := &mapper.Result{
		Summary:      h.look.Summary,
		IsTable:      h.spec.Returns == "table",
		Reference:    h.look.Reference,
		WriteContent: h.look.Write,
		Outputs:      []textfile.Output{{Path: h.spec.SaveTo, Write: h.look.Write}},
	}
	m.Notes = h.look.Notes
	if h.spec.Known != nil && !m.IsTable {
		m.Note("The corrections are not saved. Give save_to for a corrected table.")
	}
	return h.result(m, h.save(ctx, m), true)
}
