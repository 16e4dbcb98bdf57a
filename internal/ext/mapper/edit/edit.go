// Package edit has the maps in which the worker writes each piece anew: "text" joins the new pieces, and "patch"
// turns them into a diff. Nobody reads a piece before it is saved, so package check looks for damage in each.
package edit

import (
	"iter"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// maxLines bounds the memory of a map, as each line takes some, however short it is.
const maxLines = 2_000_000

// An editor is what a rewrite and a patch have in common. Each adds its own words, check and writer.
type editor struct {
	mapper.PieceVerdicts
}

// newEditor collects the records of some files, and refuses those that would be saved in a damaged form.
func newEditor(spec mapper.Spec, files []textfile.File) (e editor, problems fault.List) {
	spec.Records.Limit = maxLines
	spec.Records.Fragments = true
	e.PieceVerdicts, problems = mapper.NewPieceVerdicts(spec, files)
	if problems != nil {
		return e, problems
	}
	for source := range e.sourcesInUse {
		if source.InvalidLine > 0 {
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		}
	}
	return e, problems
}

// sourcesInUse yields each source that has a record.
func (e *editor) sourcesInUse(yield func(records.Source) bool) {
	for id, r := range e.Set.Records {
		if (id == 0 || r.Source != e.Set.Records[id-1].Source) && !yield(e.Set.Sources[r.Source]) {
			return
		}
	}
}

// memory returns the bytes that the new text will take. It is often a little longer than the old.
func (e *editor) memory() (size int) {
	for _, r := range e.Set.Records {
		size += (len(e.Set.Text(r)) + 1) * 5 / 4
	}
	return size
}

// extent returns where the text of a verdict's records is in their source.
// If a piece may end inside a line, the white space after it is left out, and so stays as it is.
func (e *editor) extent(v mapper.Verdict) (source records.Source, start, end int) {
	first := e.Set.Records[v.First]
	source = e.Set.Sources[first.Source]
	return source, int(first.Start), len(e.trimEnd(source.Text[:e.Set.Records[v.First+v.Count-1].End]))
}

func (e *editor) trimEnd(text string) string {
	if e.Spec.Records.KeepLines {
		return text
	}
	return strings.TrimRight(text, " \t\r")
}

// oldText returns the text that a verdict replaces.
func (e *editor) oldText(v mapper.Verdict) string {
	source, start, end := e.extent(v)
	return source.Text[start:end]
}

// prompt shows the worker a piece under a heading, and adds a request.
func (e *editor) prompt(p mapper.Piece, heading, request string) work.Task {
	t := e.Spec.Task
	t.Material = fence.Block(heading, e.oldText(p.Verdict("")))
	t.Input += "\n\n" + request
	return t
}

// parse returns the new text in a reply, with the white space that the worker has lost,
// and whether that was the reply's one code block.
func (e *editor) parse(p mapper.Piece, reply chat.Reply) (v mapper.Verdict, isBlock bool) {
	v = p.Verdict("")
	source, _, _ := e.extent(v)
	old := e.oldText(v)
	text, isBlock := fence.Unwrap(reply.Text, old)
	if !isBlock {
		text = strings.TrimSpace(text)
	}
	text = e.trimEnd(trimBlankLines(text))
	if text == "" {
		return v, isBlock
	}
	lines := bareLines(text)
	// With a new shape, white space may be just what is to change, if nothing else does.
	if !e.Spec.NewShape || !isBlock || withoutSpace(text) != withoutSpace(old) {
		lines = mend(lines, bareLines(old))
	}
	v.Text = withLineEndings(lines, old, source.Text)
	return v, isBlock
}

// Resume takes over all the verdicts, with the line endings that their files have now.
func (e *editor) Resume(earlier iter.Seq[mapper.Verdict]) int {
	for v := range earlier {
		source, _, _ := e.extent(v)
		v.Text = withLineEndings(bareLines(v.Text), e.oldText(v), source.Text)
		e.Store(v)
	}
	return len(e.Verdicts)
}

// listUnsure lists some doubts in a result.
func (e *editor) listUnsure(r *mapper.Result, doubts []string) {
	r.Notes = append(r.Notes, r.ListUnsure(len(doubts), e.Spec.Review, func(i int) string { return doubts[i] })...)
}
