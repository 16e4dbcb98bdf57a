// Package edit has the maps in which the worker writes each piece anew: "text" joins the new pieces, and "patch"
// turns them into a diff. Nobody reads a piece before it is saved, so package check looks for damage in each.
package edit

import (
	"fmt"
	"io"
	"sort"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

const (
	maxLines       = 2_000_000 // Each takes memory, however short it is.
	shortParagraph = 500       // Bytes.
)

// memory returns the bytes that the new text of some records will take. It is often a little longer.
func memory(set *records.Set) (size int) {
	for _, r := range set.Records {
		size += (len(set.Text(r)) + 1) * 5 / 4
	}
	return size
}

// rewrite is the kind that has the worker write each piece anew.
type rewrite struct {
	mapper.Pieces
	formats []check.Format // By source.
}

// NewRewrite returns a map of "text".
func NewRewrite(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.Limit = maxLines
	spec.Records.Fragments = true
	spec.Records.RawRows = true
	spec.Records.Split = blocks
	pieces, problems := mapper.NewPieces(spec, files)
	if problems != nil {
		return nil, problems
	}
	rw := &rewrite{Pieces: pieces}
	for _, source := range rw.Set.Sources {
		format := check.Format{Syntax: check.SyntaxOf(source.Name, source.Text)}
		if source.Table != nil {
			format = check.Format{Syntax: check.CSV, Table: source.Table}
		}
		rw.formats = append(rw.formats, format)
	}
	m := rw.Map(rw, func(a, b records.Record) bool { return a.Source == b.Source })
	m.KeepsCut = true
	m.Memory = memory(rw.Set)
	m.Paths = rw.paths()
	m.SendLess = "name fewer files"
	return m, rw.checkSources()
}

// savesFolder reports whether each file is saved by itself.
func (rw *rewrite) savesFolder() bool { return strings.HasSuffix(rw.Spec.SaveTo, "/") }

// paths returns where each source is saved, or nil if they go into one file.
func (rw *rewrite) paths() (all []string) {
	if !rw.savesFolder() {
		return nil
	}
	for _, source := range rw.Set.Sources {
		all = append(all, rw.Spec.SaveTo+source.Path)
	}
	return all
}

// checkSources refuses files that would be saved in a damaged form.
func (rw *rewrite) checkSources() (problems fault.List) {
	for _, source := range rw.Set.Sources {
		switch {
		case source.InvalidLine > 0:
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		case source.First > 0 && rw.savesFolder():
			problems.Add("save_to names a folder, which takes whole files, but “%s” is a range", source.Place())
		}
	}
	return problems
}

// extent returns where the text of a verdict's records is in their source, without the white space after it.
func (rw *rewrite) extent(v mapper.Verdict) (source records.Source, start, end int) {
	first := rw.Set.Records[v.First]
	source = rw.Set.Sources[first.Source]
	upToEnd := source.Text[:rw.Set.Records[v.First+v.Count-1].End]
	return source, int(first.Start), len(strings.TrimRight(upToEnd, " \t\r"))
}

// oldText returns the text that a verdict replaces.
func (rw *rewrite) oldText(v mapper.Verdict) string {
	source, start, end := rw.extent(v)
	return source.Text[start:end]
}

// Prompt asks for the new text of a piece.
func (rw *rewrite) Prompt(p mapper.Piece) work.Task {
	t := rw.Spec.Task
	heading := fmt.Sprintf("From the file %q", rw.Set.Name(rw.Set.Records[p.IDs[0]]))
	t.Material = fence.Block(heading, rw.oldText(p.Verdict("")))
	t.Input += "\n\nDo that to the whole text above, and reply with the new text in one code block. "
	if rw.Spec.NewShape {
		t.Input += "Add no remark."
	} else {
		t.Input += "Keep its layout, and add no remark."
	}
	if p.IsRetry && !rw.Spec.NewShape { // At temperature 0, the same prompt would get the same reply.
		t.Input += " Leave nothing out, and copy its keys, links and placeholders exactly."
	}
	return t
}

// Parse takes the new text from a reply, and checks it.
func (rw *rewrite) Parse(p mapper.Piece, reply chat.Reply) mapper.Reading {
	v := p.Verdict("")
	source, _, _ := rw.extent(v)
	old := rw.oldText(v)
	text, _ := fence.Unwrap(reply.Text, old)
	text = strings.TrimSpace(text)
	if text == "" {
		return mapper.Reading{}
	}

	v.Text = withLineEndings(textfile.Indentation(old)+text, old, source.Text) // Models drop the first indentation.
	damaged := !rw.Spec.NewShape && rw.compare(v).Faults != nil
	worstCut := records.InsideFence
	if rw.Set.Size(p.IDs) <= shortParagraph { // Its length was not the trouble.
		worstCut = records.BetweenParagraphs
	}
	return mapper.Reading{Verdicts: []mapper.Verdict{v}, Damaged: damaged, WorstCut: worstCut}
}

// content is one text or, for a folder, a file for each source.
func (rw *rewrite) content() report.Content {
	content := report.OneFile(rw.Spec.SaveTo, rw.write)
	content.IsLong = true
	paths := rw.paths()
	if paths == nil && len(rw.Set.Sources) > 1 {
		return content
	}
	if paths == nil {
		paths = []string{rw.Spec.SaveTo}
	}
	content.Outputs = nil
	for i, path := range paths {
		access := rw.Set.Sources[i].Access
		write := func(w io.Writer) { rw.writeFile(w, i, true) }
		content.Outputs = append(content.Outputs, textfile.Output{Path: path, Write: write, Access: &access})
	}
	return content
}

// write writes the new text of one file as it is, and that of several each under its name.
func (rw *rewrite) write(w io.Writer, restore bool) {
	if len(rw.Set.Sources) == 1 {
		rw.writeFile(w, 0, restore)
		return
	}
	for i, source := range rw.Set.Sources {
		if i > 0 {
			io.WriteString(w, "\n")
		}
		fmt.Fprintf(w, "## %s\n", source.Name)
		rw.writeNewText(w, i, restore)
	}
}

// writeFile writes the new text of source i, with the BOM and line endings that reading it took away.
func (rw *rewrite) writeFile(w io.Writer, i int, restore bool) {
	source := rw.Set.Sources[i]
	if source.BOM {
		io.WriteString(w, textfile.BOM)
	}
	if !source.CROnly {
		rw.writeNewText(w, i, restore)
		return
	}
	var text strings.Builder
	rw.writeNewText(&text, i, restore)
	io.WriteString(w, strings.ReplaceAll(text.String(), "\n", "\r"))
}

// indexFrom returns the index of the first verdict that starts at a record, or after it. The verdicts must be in order.
func (rw *rewrite) indexFrom(id int32) int {
	return sort.Search(len(rw.Verdicts), func(n int) bool { return rw.Verdicts[n].First >= id })
}

// verdictsOf returns the ids of the records of source i, from first up to end, and their verdicts.
func (rw *rewrite) verdictsOf(i int) (first, end int32, verdicts []mapper.Verdict) {
	start := func(source int) (id int32, index int) {
		all := rw.Set.Records
		id = int32(sort.Search(len(all), func(id int) bool { return int(all[id].Source) >= source }))
		return id, rw.indexFrom(id)
	}
	first, from := start(i)
	end, to := start(i + 1)
	return first, end, rw.Verdicts[from:to]
}

// writeNewText writes the new text of source i. What lay between its pieces is copied.
func (rw *rewrite) writeNewText(w io.Writer, i int, restore bool) {
	id, end, verdicts := rw.verdictsOf(i)
	text := rw.Set.Sources[i].Text
	copied := 0
	for id < end {
		v := mapper.Verdict{First: id, Count: end - id, Partial: true}
		if len(verdicts) > 0 && verdicts[0].First == id {
			v = verdicts[0]
			verdicts = verdicts[1:]
		} else if len(verdicts) > 0 {
			v.Count = verdicts[0].First - id
		}
		_, start, stop := rw.extent(v)
		io.WriteString(w, text[copied:start])
		if restore {
			v.Text = rw.Set.Sources[i].Secrets.Restore(v.Text)
		}
		io.WriteString(w, v.Text)
		if v.Partial {
			fmt.Fprintf(w, "[missed: %s]", rw.Place(v))
		}
		copied = stop
		id += v.Count
	}
	io.WriteString(w, text[copied:])
}
