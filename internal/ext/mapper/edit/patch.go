package edit

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// returns "patch": the worker copies some declarations with a change made, and its copies become one diff.

// patch is the kind that has the worker change some parts of the files.
type patch struct {
	editor
	files []filePatch // Once it has been reviewed.
}

// NewPatch returns a map of "patch".
func NewPatch(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.KeepLines = true
	spec.Records.NoTables = true
	if strings.TrimSpace(spec.Records.Record) == "" {
		spec.Records.Split = declarations
	}
	e, problems := newEditor(spec, files)
	if problems != nil {
		return nil, problems
	}
	p := &patch{editor: e}
	m := p.Map(p, p.Set.Adjacent) // The worker copies the text from one record to the other.
	m.Memory = p.memory()
	m.SendLess = "give a narrower match, name fewer files"
	m.Unreadable = cause.NoCodeBlock
	return m, p.checkSources()
}

// checkSources refuses files whose changes no patch could express exactly.
func (p *patch) checkSources() (problems fault.List) {
	for source := range p.sourcesInUse {
		first := p.Set.Sources[p.Set.Records[0].Source]
		switch {
		case source.Root != first.Root:
			const text = "files: “%s” and “%s” are in different roots, and a patch is applied in one; make a patch for each"
			problems.Add(text, first.Name, source.Name)
			return problems
		case source.CROnly:
			problems.Add("files: the lines of “%s” end in CR alone, which git cannot patch; convert the file", source.Name)
		case source.First > 0 && source.Whole == "":
			problems.Add("files: around its range, “%s” is too large or not UTF-8 text; leave it out", source.Name)
		}
	}
	return problems
}

// Prompt has the wording that a small model followed best. Offered a way to say that nothing changes,
// it mostly takes that, and unless it is told that it has only a part, it adds a package and imports.
// Asked to copy the part with the change made, it often gives the old version and then the new.
func (p *patch) Prompt(piece mapper.Piece) work.Task {
	request := "Edit that part of the file in place, and reply with only its new version, in one code block. " +
		"Change nothing else, and add nothing before or after it."
	if piece.IsRetry { // At temperature 0, the same prompt would get the same reply.
		request += " Keep every other line, with its comments, and shorten nothing."
	}
	return p.prompt(piece, "A part of the file %q", request)
}

// Parse takes the new version from a reply, and checks it.
func (p *patch) Parse(piece mapper.Piece, reply chat.Reply) mapper.Reading {
	v, isBlock := p.parse(piece, reply)
	if !isBlock || reply.Unfinished() {
		return mapper.Reading{}
	}
	return mapper.Reading{Verdicts: []mapper.Verdict{v}, Damaged: p.isRefused(v)}
}

// loss says what has happened to a piece that the caller may not have meant, or returns "".
func (p *patch) loss(v mapper.Verdict) string {
	return check.CheckCopy(p.oldText(v), v.Text, int(p.Set.Records[v.First].Line))
}

func (p *patch) isRefused(v mapper.Verdict) bool { return !p.Spec.NewShape && p.loss(v) != "" }

// Resume leaves out the verdicts from a journal that this call would refuse, so that they are asked for again.
func (p *patch) Resume(earlier iter.Seq[mapper.Verdict]) int {
	p.Verdicts = slices.DeleteFunc(slices.Collect(earlier), p.isRefused)
	return len(p.Verdicts)
}

// Finish leaves out the pieces that have lost code, and makes the edits of the others.
func (p *patch) Finish(_ context.Context, e mapper.Ending) mapper.Result {
	r := mapper.Result{Outcome: e.Outcome}
	p.Sort()
	var doubts []string
	var sound []mapper.Verdict
	for _, v := range p.Verdicts {
		if loss := p.loss(v); loss != "" {
			doubts = append(doubts, p.Place(v)+": "+loss)
		} else {
			sound = append(sound, v)
		}
	}
	if doubts != nil && !p.Spec.NewShape {
		p.Verdicts = sound
		r.Note("At some places in missed, the worker left out or damaged code, so those stay as they are. " +
			"If you want what unsure says of them, the same call with keep_shape: false accepts it.")
		if len(p.Verdicts) == 0 {
			r.Err = cmp.Or(r.Err, fault.New(cause.LostCode, "The worker damaged every piece, as at %s.", doubts[0]))
		}
	}
	r.Missed = mapper.Ranges(p.Set, p.Pending())

	p.files = p.findEdits()
	if p.Spec.Records.Match != "" {
		doubts = append(doubts, p.findUnchanged()...)
	}
	p.listUnsure(&r, doubts)
	r.Changed = summarize(p.files)
	r.Content = p.content()
	if p.files == nil && r.Err == nil && len(p.Verdicts) > 0 {
		r.Note("The worker changed nothing. Give one example of before and after in input_text.")
	}
	return r
}

// findUnchanged names the records that came back as they were. The fragments of a long one count together.
func (p *patch) findUnchanged() (entries []string) {
	all := p.Set.Records
	isUnchanged := make([]bool, len(all))
	for _, v := range p.Verdicts {
		edits := p.editsOf(v)
		for id := v.First; id < v.First+v.Count; id++ {
			start := int(all[id].Line) - 1
			end := start + 1 + strings.Count(p.Set.Text(all[id]), "\n")
			isUnchanged[id] = !slices.ContainsFunc(edits, func(e diff.Edit) bool { return e.Touches(start, end) })
		}
	}
	for first := 0; first < len(all); {
		end := first + 1
		for end < len(all) && all[end].Boundary != records.BetweenRecords {
			end++
		}
		if !slices.Contains(isUnchanged[first:end], false) {
			entries = append(entries, p.Set.Range(all[first], all[end-1])+": unchanged")
		}
		first = end
	}
	return entries
}
