package mapper

// returns "text": the files, rewritten piece by piece and joined as they were cut.

import (
	"context"
	"fmt"
	"io"
	"sort"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/outline"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// rewrite is the kind that has the worker write each piece anew.
type rewrite struct {
	pieceVerdicts
	spec     Spec
	formats  []outline.Format // By source.
	rejected []verdict        // Damaged texts whose pieces were asked about again.
}

func newRewrite(spec Spec, set *records.Set) *rewrite {
	rw := &rewrite{pieceVerdicts: pieceVerdicts{set: set}, spec: spec}
	for _, source := range set.Sources {
		format := outline.Format{Syntax: outline.SyntaxOf(source.Name, source.Text)}
		if source.Table != nil {
			format = outline.Format{Syntax: outline.CSV, Table: source.Table}
		}
		rw.formats = append(rw.formats, format)
	}
	return rw
}

// checkSources refuses files that would be saved in a damaged form.
func (rw *rewrite) checkSources() (problems fault.List) {
	for _, source := range rw.set.Sources {
		switch {
		case source.InvalidLine > 0:
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		case source.First > 0 && rw.spec.savesFolder():
			problems.Add("save_to names a folder, which takes whole files, but “%s” is a range", source.Place())
		}
	}
	return problems
}

// extent returns where the text of a verdict's records is in their source, without the white space after it.
func (rw *rewrite) extent(v verdict) (source records.Source, start, end int) {
	first := rw.set.Records[v.first]
	source = rw.set.Sources[first.Source]
	upToEnd := source.Text[:rw.set.Records[v.first+v.count-1].End]
	return source, int(first.Start), len(strings.TrimRight(upToEnd, " \t\r"))
}

// oldText returns the text that a verdict replaces.
func (rw *rewrite) oldText(v verdict) string {
	source, start, end := rw.extent(v)
	return source.Text[start:end]
}

func (rw *rewrite) prompt(p piece) work.Task {
	t := rw.spec.Task
	heading := fmt.Sprintf("From the file %q", rw.set.Name(rw.set.Records[p.ids[0]]))
	t.Material = fence.Block(heading, rw.oldText(pieceVerdict(p.ids, "")))
	t.Input += "\n\nDo that to the whole text above, and reply with the new text in one code block. "
	if rw.spec.NewShape {
		t.Input += "Add no remark."
	} else {
		t.Input += "Keep its layout, and add no remark."
	}
	if p.isRetry && !rw.spec.NewShape { // At temperature 0, the same prompt would get the same reply.
		t.Input += " Leave nothing out, and copy its keys, links and placeholders exactly."
	}
	return t
}

func (rw *rewrite) parse(p piece, reply chat.Reply) parsedReply {
	v := pieceVerdict(p.ids, "")
	source, _, _ := rw.extent(v)
	old := rw.oldText(v)
	text, _ := fence.Unwrap(reply.Text, old)
	text = strings.TrimSpace(text)
	if text == "" {
		return parsedReply{}
	}

	v.text = withLineEndings(textfile.Indentation(old)+text, old, source.Text) // Models drop the first indentation.
	damaged := !rw.spec.NewShape && rw.compare(v).Faults != nil
	if damaged && !p.isRetry && !reply.Unfinished() {
		rw.rejected = append(rw.rejected, v)
	}
	return parsedReply{verdicts: []verdict{v}, damaged: damaged}
}

// content is one text or, for a folder, a file for each source.
func (rw *rewrite) content(_ context.Context, r *run) Content {
	content := Content{Write: rw.write, IsLong: true}
	if !rw.spec.savesFolder() && len(rw.set.Sources) > 1 {
		content.Outputs = OneFile(rw.spec.SaveTo, rw.write).Outputs
		return content
	}
	for i, path := range r.m.Paths() {
		access := rw.set.Sources[i].Access
		write := func(w io.Writer) { rw.writeFile(w, i, true) }
		content.Outputs = append(content.Outputs, textfile.Output{Path: path, Write: write, Access: &access})
	}
	return content
}

// write writes the new text of one file as it is, and that of several each under its name.
func (rw *rewrite) write(w io.Writer, restore bool) {
	if len(rw.set.Sources) == 1 {
		rw.writeFile(w, 0, restore)
		return
	}
	for i, source := range rw.set.Sources {
		if i > 0 {
			io.WriteString(w, "\n")
		}
		fmt.Fprintf(w, "## %s\n", source.Name)
		rw.writeNewText(w, i, restore)
	}
}

// writeFile writes the new text of source i, with the BOM and line endings that reading it took away.
func (rw *rewrite) writeFile(w io.Writer, i int, restore bool) {
	source := rw.set.Sources[i]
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
	return sort.Search(len(rw.verdicts), func(n int) bool { return rw.verdicts[n].first >= id })
}

// verdictsOf returns the ids of the records of source i, from first up to end, and their verdicts.
func (rw *rewrite) verdictsOf(i int) (first, end int32, verdicts []verdict) {
	start := func(source int) (id int32, index int) {
		all := rw.set.Records
		id = int32(sort.Search(len(all), func(id int) bool { return int(all[id].Source) >= source }))
		return id, rw.indexFrom(id)
	}
	first, from := start(i)
	end, to := start(i + 1)
	return first, end, rw.verdicts[from:to]
}

// writeNewText writes the new text of source i. What lay between its pieces is copied.
func (rw *rewrite) writeNewText(w io.Writer, i int, restore bool) {
	id, end, verdicts := rw.verdictsOf(i)
	text := rw.set.Sources[i].Text
	copied := 0
	for id < end {
		v := verdict{first: id, count: end - id, partial: true}
		if len(verdicts) > 0 && verdicts[0].first == id {
			v = verdicts[0]
			verdicts = verdicts[1:]
		} else if len(verdicts) > 0 {
			v.count = verdicts[0].first - id
		}
		_, start, stop := rw.extent(v)
		io.WriteString(w, text[copied:start])
		if restore {
			v.text = rw.set.Sources[i].Secrets.Restore(v.text)
		}
		io.WriteString(w, v.text)
		if v.partial {
			fmt.Fprintf(w, "[missed: %s]", v.lines(rw.set))
		}
		copied = stop
		id += v.count
	}
	io.WriteString(w, text[copied:])
}
