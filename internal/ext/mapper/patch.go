package mapper

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/diff"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/outline"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// returns "patch": the worker copies some declarations with a change made, and its copies become one diff.

// patch is the kind that has the worker change some parts of the files.
type patch struct {
	pieceVerdicts
	spec  Spec
	files []filePatch // Once it has been reviewed.
}

// checkSources refuses files whose changes no patch could express exactly.
func (p *patch) checkSources() (problems fault.List) {
	for id, r := range p.set.Records {
		if id > 0 && r.Source == p.set.Records[id-1].Source {
			continue
		}
		source := p.set.Sources[r.Source]
		first := p.set.Sources[p.set.Records[0].Source]
		switch {
		case source.Root != first.Root:
			const text = "files: “%s” and “%s” are in different roots, and a patch is applied in one; make a patch for each"
			problems.Add(text, first.Name, source.Name)
			return problems
		case source.InvalidLine > 0:
			problems.Add("files: line %d of “%s” is not UTF-8 text; convert the file", source.InvalidLine, source.Name)
		case source.CROnly:
			problems.Add("files: the lines of “%s” end in CR alone, which git cannot patch; convert the file", source.Name)
		case source.First > 0 && (source.Top == "" || strings.Contains(source.Top, "\ufffd")):
			problems.Add("files: around its range, “%s” is too large or not UTF-8 text; leave it out", source.Name)
		}
	}
	return problems
}

// oldText returns the lines that a verdict replaces, without the ending of the last.
func (p *patch) oldText(v verdict) string {
	first := p.set.Records[v.first]
	return p.set.Sources[first.Source].Text[first.Start:p.set.Records[v.first+v.count-1].End]
}

// prompt has the wording that a small model followed best. Offered a way to say that nothing changes,
// it mostly takes that, and unless it is told that it has only a part, it adds a package and imports.
// Asked to copy the part with the change made, it often gives the old version and then the new.
func (p *patch) prompt(piece piece) work.Task {
	t := p.spec.Task
	heading := fmt.Sprintf("A part of the file %q", p.set.Name(p.set.Records[piece.ids[0]]))
	t.Material = fence.Block(heading, p.oldText(pieceVerdict(piece.ids, "")))
	t.Input += "\n\nEdit that part of the file in place, and reply with only its new version, in one code block. " +
		"Change nothing else, and add nothing before or after it."
	if piece.isRetry { // At temperature 0, the same prompt would get the same reply.
		t.Input += " Keep every other line, with its comments, and shorten nothing."
	}
	return t
}

func (p *patch) parse(piece piece, reply chat.Reply) parsedReply {
	v := pieceVerdict(piece.ids, "")
	old := p.oldText(v)
	text, isBlock := fence.Unwrap(reply.Text, old)
	source := p.set.Sources[p.set.Records[v.first].Source]
	// Such a reply has several blocks, such as one with the change and one with a command. Only a long fence tells.
	isAmbiguous := strings.Count(text, "\n```") > strings.Count(old, "\n```") && !strings.Contains(reply.Text, "````")
	if !isBlock || reply.Unfinished() || isAmbiguous {
		return parsedReply{}
	}
	if text := trimBlankLines(text); text != "" {
		lines := withTrailingSpace(withIndentation(bareLines(text), bareLines(old)), bareLines(old))
		// With a new shape, white space may be just what is to change, if nothing else does.
		if !p.spec.NewShape || !slices.Equal(strings.Fields(text), strings.Fields(old)) {
			text = strings.Join(lines, "\n")
		}
		v.text = withLineEndings(text, old, source.Text)
	}
	return parsedReply{verdicts: []verdict{v}, damaged: p.isRefused(v)}
}

// loss says what has happened to a piece that the caller may not have meant, or returns "".
func (p *patch) loss(v verdict) string {
	return outline.CheckCopy(p.oldText(v), v.text, int(p.set.Records[v.first].Line))
}

func (p *patch) isRefused(v verdict) bool { return !p.spec.NewShape && p.loss(v) != "" }

// resume leaves out the verdicts from a journal that this call would refuse, so that they are asked for again.
func (p *patch) resume(earlier iter.Seq[verdict]) int {
	p.verdicts = slices.DeleteFunc(slices.Collect(earlier), p.isRefused)
	return len(p.verdicts)
}

// review leaves out the pieces that have lost code, and makes the edits of the others.
func (p *patch) review(run *run) {
	r := run.result
	p.sort()
	var doubts []string
	var sound []verdict
	for _, v := range p.verdicts {
		if loss := p.loss(v); loss != "" {
			doubts = append(doubts, v.lines(p.set)+": "+loss)
		} else {
			sound = append(sound, v)
		}
	}
	if doubts != nil && !p.spec.NewShape {
		p.verdicts = sound
		r.Note("At some places in missed, the worker left out or damaged code, so those stay as they are. " +
			"If you want what unsure says of them, the same call with keep_shape: false accepts it.")
		if len(p.verdicts) == 0 {
			r.Err = cmp.Or(r.Err, fault.New(cause.LostCode, "The worker damaged every piece, as at %s.", doubts[0]))
		}
	}
	r.Missed = ranges(p.set, p.pending(firstPass))

	p.files = p.findEdits()
	if p.spec.Records.Match != "" {
		doubts = append(doubts, p.findUnchanged()...)
	}
	r.listUnsure(len(doubts), p.spec.Review, func(i int) string { return doubts[i] })
	r.Changed = summarize(p.files)
	if len(p.files) > 0 {
		r.Root = p.files[0].source.Root
	} else if r.Err == nil && len(p.verdicts) > 0 {
		r.Note("The worker changed nothing. Give one example of before and after in input_text.")
	}
}

// findUnchanged names the records that came back as they were. The fragments of a long one count together.
func (p *patch) findUnchanged() (entries []string) {
	all := p.set.Records
	isUnchanged := make([]bool, len(all))
	for _, v := range p.verdicts {
		edits := p.editsOf(v)
		for id := v.first; id < v.first+v.count; id++ {
			start := int(all[id].Line) - 1
			end := start + 1 + strings.Count(p.set.Text(all[id]), "\n")
			isUnchanged[id] = !slices.ContainsFunc(edits, func(e diff.Edit) bool { return e.Touches(start, end) })
		}
	}
	for first := 0; first < len(all); {
		end := first + 1
		for end < len(all) && all[end].Boundary != records.BetweenRecords {
			end++
		}
		if !slices.Contains(isUnchanged[first:end], false) {
			entries = append(entries, p.set.Range(all[first], all[end-1])+": unchanged")
		}
		first = end
	}
	return entries
}
