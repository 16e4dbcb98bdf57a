package maps

// returns "text": the files, rewritten piece by piece and joined as they were cut.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"sort"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/fence"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/work"
)

type rewrite struct{ plain }

func newRewrite(p plain) form { return rewrite{p} }

func (t rewrite) prepare(options *records.Options) fault.List {
	options.Prose = true
	return nil
}

func (t rewrite) checkSources() fault.List {
	faults := t.refuseStrayBytes()
	for _, source := range t.set.Sources {
		if t.fillsFolder() && source.First > 0 {
			faults.Add("save_to names a folder, which takes whole files, but “%s” is given by a range", source.Name)
			break
		}
	}
	return faults
}

// fillsFolder reports whether each file is saved by itself.
func (m *Map) fillsFolder() bool { return m.name == "text" && strings.HasSuffix(m.SaveTo, "/") }

// stretch returns where the text of a finding's records is in their source, without the white space after it.
func (m *Map) stretch(f finding) (source records.Source, start, end int) {
	first := m.set.Records[f.first]
	source = m.set.Sources[first.Source]
	upToEnd := source.Text[:m.set.Records[f.first+f.count-1].End]
	return source, int(first.Start), len(strings.TrimRight(upToEnd, " \t\r"))
}

// old returns the text that a finding replaces.
func (m *Map) old(f finding) string {
	source, start, end := m.stretch(f)
	return source.Text[start:end]
}

func (t rewrite) ask(p records.Piece) work.Task {
	task := t.Task
	heading := fmt.Sprintf("From the file %q", t.set.Name(t.set.Records[p[0]]))
	task.Material = fence.Block(heading, t.old(covering(p, "")))
	task.Input += "\n\nDo that to the whole text above, and reply with the new text alone. " +
		"Keep its layout, and add no remark."
	return task
}

func (t rewrite) read(p records.Piece, reply chat.Reply) reading {
	f := covering(p, "")
	source, _, _ := t.stretch(f)
	old := t.old(f)
	text := strings.TrimSpace(withoutOurFence(reply.Text, old))
	if text == "" {
		return reading{}
	}

	// Models drop the first line's indentation, and write LF whatever they are shown.
	indentation := old[:len(old)-len(strings.TrimLeft(old, " \t"))]
	mixed := strings.Contains(old, "\r\n") && strings.Count(old, "\r\n") < strings.Count(old, "\n")
	if !mixed {
		ending := cmp.Or(records.LineEnding(old), records.LineEnding(source.Text), "\n")
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
	}
	f.text = indentation + text
	return reading{findings: []finding{f}, damaged: differences(old, f.text) != nil}
}

// withoutOurFence removes the fence of the prompt from a reply that copied it.
func withoutOurFence(reply, old string) string {
	opening, rest, _ := strings.Cut(strings.TrimSpace(reply), "\n")
	ours := strings.HasPrefix(opening, "````") && !strings.HasPrefix(strings.TrimSpace(old), opening)
	if ours || fence.Strip(old) == old {
		reply = fence.Strip(reply)
	}
	// Round a piece with fences of its own ours is longer, and a model may close it with the usual three.
	inner, closedShort := strings.CutSuffix(rest, "\n```")
	if ours && closedShort && fence.IsOpen(reply) && !fence.IsOpen(inner) {
		return inner
	}
	return reply
}

func (t rewrite) assess(r *Result, findings []finding) {
	var doubts []string
	for i, source := range t.set.Sources {
		if !source.IsJSON() || r.Missed != nil || !json.Valid([]byte(source.Text)) {
			continue
		}
		var text strings.Builder
		t.writeSource(&text, i, findings)
		if json.Valid([]byte(text.String())) {
			continue
		}
		first := max(source.First, 1)
		last := first + strings.Count(strings.TrimSpace(source.Text), "\n")
		doubts = append(doubts, fmt.Sprintf("%s:%d-%d: it no longer parses as JSON", source.Name, first, last))
		if r.Fault == nil && (t.fillsFolder() || records.File{Name: t.SaveTo}.IsJSON()) {
			r.Fault = fault.New(fault.BrokenJSON, "Nothing was saved: the new text of %s is not JSON.", source.Name)
		}
	}
	for _, f := range findings {
		found := differences(t.old(f), f.text)
		if f.text == t.old(f) {
			found = []string{"unchanged"}
		}
		if found != nil && !f.broken {
			doubts = append(doubts, t.rangeOf(f)+": "+strings.Join(fault.Few(found, 3), "; "))
		}
	}
	r.listUnsure(len(doubts), t.Review, func(i int) string { return doubts[i] })
}

func (t rewrite) write(w io.Writer, findings []finding) {
	for i, source := range t.set.Sources {
		if i > 0 {
			io.WriteString(w, "\n")
		}
		if len(t.set.Sources) > 1 {
			fmt.Fprintf(w, "## %s\n", source.Name)
		}
		t.writeSource(w, i, findings)
	}
}

// writeSource writes the new text of the ith source. What lay between its pieces is copied.
func (m *Map) writeSource(w io.Writer, i int, findings []finding) {
	all := m.set.Records
	firstOf := func(source int) int32 {
		return int32(sort.Search(len(all), func(id int) bool { return int(all[id].Source) >= source }))
	}
	id := firstOf(i)
	end := firstOf(i + 1)
	findings = findings[sort.Search(len(findings), func(n int) bool { return findings[n].first >= id }):]

	text := m.set.Sources[i].Text
	copied := 0
	for id < end {
		f := finding{first: id, count: end - id, broken: true}
		if len(findings) > 0 && findings[0].first == id {
			f = findings[0]
			findings = findings[1:]
		} else if len(findings) > 0 {
			f.count = min(end, findings[0].first) - id
		}
		_, start, stop := m.stretch(f)
		io.WriteString(w, text[copied:start])
		io.WriteString(w, f.text)
		if f.broken {
			fmt.Fprintf(w, "[missed: %s]", m.rangeOf(f))
		}
		copied = stop
		id += f.count
	}
	io.WriteString(w, text[copied:])
}
