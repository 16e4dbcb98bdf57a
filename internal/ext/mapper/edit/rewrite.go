package edit

// returns "text": the files, rewritten piece by piece and joined as they were cut.

import (
	"fmt"
	"io"
	"iter"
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

// rewrite is the kind that has the worker write all of the files anew.
type rewrite struct {
	editor
	formats []check.Format // By source.
	paths   []string       // By source, if each is saved by itself.
}

// NewRewrite returns a map of "text".
func NewRewrite(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.RawRows = true
	if spec.Records.Unit() == "line" || spec.Records.Unit() == "paragraph" {
		spec.Records.Split = blocks
	}
	e, problems := newEditor(spec, files)
	if problems != nil {
		return nil, problems
	}
	rw := &rewrite{editor: e}
	for _, source := range rw.Set.Sources {
		rw.formats = append(rw.formats, check.FormatOf(source.Name, source.Text, source.Table))
		if !strings.HasSuffix(spec.SaveTo, "/") {
			continue
		}
		rw.paths = append(rw.paths, spec.SaveTo+source.Path)
		if source.First > 0 {
			problems.Add("save_to names a folder, which takes whole files, but “%s” is a range", source.Place())
		}
	}
	m := rw.Map(rw, func(a, b records.Record) bool { return a.Source == b.Source })
	m.KeepsCut = true
	m.Memory = rw.memory()
	m.Paths = rw.paths
	m.SendLess = "name fewer files"
	return m, problems
}

// blocks groups lines into paragraphs, but never ends one inside a code block.
func blocks(files *records.Files, lines iter.Seq[records.Record]) iter.Seq[records.Record] {
	open := ""
	return records.Group(lines, func(line records.Record, afterBlank bool) bool {
		outside := open == ""
		open = fence.After(open, files.Text(line))
		return afterBlank && outside
	})
}

// Prompt asks for the new text of a piece.
func (rw *rewrite) Prompt(p mapper.Piece) work.Task {
	request := "Do that to the whole text above, and reply with the new text in one code block. "
	if rw.Spec.NewShape {
		request += "Add no remark."
	} else {
		request += "Keep its layout, and add no remark."
	}
	if p.IsRetry && !rw.Spec.NewShape { // At temperature 0, the same prompt would get the same reply.
		request += " Leave nothing out, and copy its keys, links and placeholders exactly."
	}
	return rw.prompt(p, fmt.Sprintf("From the file %q", rw.Set.Name(rw.Set.Records[p.IDs[0]])), request)
}

// Parse takes the new text from a reply, and checks it.
func (rw *rewrite) Parse(p mapper.Piece, reply chat.Reply) (r mapper.Reading) {
	v, _ := rw.parse(p, reply)
	if v.Text == "" {
		return r
	}
	r.Verdicts = []mapper.Verdict{v}
	r.Damaged = !rw.Spec.NewShape && rw.compare(v).Faults != nil
	r.WorstCut = records.InsideFence
	const shortParagraph = 500 // Bytes. Its length was not the trouble.
	if rw.Set.Size(p.IDs) <= shortParagraph {
		r.WorstCut = records.BetweenParagraphs
	}
	return r
}

// content is one text or, for a folder, a file for each source.
func (rw *rewrite) content() report.Content {
	content := report.OneFile(rw.Spec.SaveTo, rw.write)
	content.IsLong = true
	if len(rw.Set.Sources) == 1 {
		content.Outputs[0].Access = &rw.Set.Sources[0].Access
	}
	if rw.paths != nil {
		content.Outputs = nil
	}
	for i, path := range rw.paths {
		write := func(w io.Writer) { rw.writeFile(w, i, true) }
		output := textfile.Output{Path: path, Write: write, Access: &rw.Set.Sources[i].Access}
		content.Outputs = append(content.Outputs, output)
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
			v.Text = rw.Set.Sources[i].Secrets.RestoreCopy(v.Text, text[start:stop])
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
