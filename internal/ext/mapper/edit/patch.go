package edit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/edit/check"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// returns "patch": the worker copies some declarations with a change made, and its copies become one diff.

// patch is the kind that has the worker change some parts of the files.
type patch struct {
	editor
	splitter *splitter
	files    []filePatch // Set by findEdits.
}

// NewPatch returns a map of "patch".
func NewPatch(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.KeepLines = true
	spec.Records.NoTables = true
	splitter := &splitter{}
	if strings.TrimSpace(spec.Records.Record) == "" {
		spec.Records.Split = splitter.split
	} else if strings.HasPrefix(spec.Records.Record, "^") {
		spec.Records.Split = splitAtPattern
	}
	if slices.ContainsFunc(spec.Imports, func(line string) bool { return strings.ContainsAny(line, "\r\n") }) {
		return nil, fault.List{`imports must have one line in each entry, such as "import os"`}
	}
	e, problems := newEditor(spec, files)
	if problems != nil {
		return nil, problems
	}
	p := &patch{editor: e, splitter: splitter}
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
		request += " Start your reply with three backticks." // A small model often leaves out the block.
	}
	first := p.Set.Records[piece.IDs[0]]
	heading := fmt.Sprintf("A part of the file %q", p.Set.Name(first))
	if class := p.splitter.ownerOf(first); class != "" {
		heading += fmt.Sprintf(", from inside %q", fault.Excerpt(class, 120))
	}
	return p.prompt(piece, heading, request)
}

// Parse takes the new version from a reply, and checks it.
func (p *patch) Parse(piece mapper.Piece, reply chat.Reply) mapper.Reading {
	v, isBlock := p.parse(piece, reply)
	if !isBlock || reply.Unfinished() {
		return mapper.Reading{}
	}
	return mapper.Reading{Verdicts: []mapper.Verdict{v}, Damaged: p.isRefused(v)}
}

// judge grades the new version of a piece.
func (p *patch) judge(v mapper.Verdict) (grade check.Grade, why string) {
	return check.Code{Text: p.oldText(v), Line: int(p.Set.Records[v.First].Line), Match: p.Set.Match()}.Judge(v.Text)
}

func (p *patch) refuses(grade check.Grade) bool {
	return grade == check.NotCode || grade >= check.Damaged && !p.Spec.NewShape
}

func (p *patch) isRefused(v mapper.Verdict) bool {
	grade, _ := p.judge(v)
	return p.refuses(grade)
}

// Resume leaves out the verdicts from a journal that this call would refuse, so that they are asked for again.
func (p *patch) Resume(earlier iter.Seq[mapper.Verdict]) int {
	p.editor.Resume(earlier)
	p.Verdicts = slices.DeleteFunc(p.Verdicts, p.isRefused)
	return len(p.Verdicts)
}

// refusalNotes has the note for each grade that is refused.
var refusalNotes = map[check.Grade]string{
	check.NotCode: "At some places in missed, the worker's reply was not the new code, so those stay as they are.",
	check.GainedImport: "At some places in missed, the worker put an import into the code, so those stay as they are. " +
		"Give such lines in imports, and say in input_text that they are there already.",
	check.Damaged: "At some places in missed, the worker left out or damaged code, so those stay as they are. " +
		"If you want what unsure says of them, the same call with keep_shape: false accepts it.",
}

// Finish leaves out the pieces that are refused, and makes the edits of the others.
func (p *patch) Finish(_ context.Context, e mapper.Ending) mapper.Result {
	p.Sort()
	var doubts, refusals []string
	var taken []mapper.Verdict
	for _, v := range p.Verdicts {
		grade, why := p.judge(v)
		if p.refuses(grade) {
			refusals = append(refusals, p.Place(v)+": "+why)
			e.Note("%s", refusalNotes[grade])
			continue
		}
		taken = append(taken, v)
		if why != "" {
			doubts = append(doubts, p.Place(v)+": "+why)
		}
	}
	p.Verdicts = taken
	r := p.Result(e)
	if refusals != nil && taken == nil {
		r.Err = cmp.Or(r.Err, fault.New(cause.LostCode, "The worker damaged every piece, as at %s.", refusals[0]))
	}

	unchanged := p.findEdits()
	p.listUnsure(&r, slices.Concat(doubts, refusals, unchanged)) // What is in the patch matters most.
	r.Changed = summarize(p.files)
	r.Content = p.content()
	if p.files == nil && r.Err == nil && taken != nil && refusals == nil {
		r.Note("Nothing was changed. Give one example of before and after in input_text, " +
			"and keep_shape: false if only white space is to change.")
	}
	return r
}

// findUnchanged names those records of a verdict that have a match which none of its edits touches.
func (p *patch) findUnchanged(v mapper.Verdict, edits []diff.Edit) (entries []string) {
	isTouched := func(start, end int) bool {
		i := sort.Search(len(edits), func(i int) bool { return edits[i].End > start || edits[i].Touches(start, end) })
		return i < len(edits) && edits[i].Touches(start, end)
	}
	for _, r := range p.Set.Records[v.First : v.First+v.Count] {
		code := check.Code{Text: p.Set.Text(r), Match: p.Set.Match()}
		above := int(r.Line) - 1
		for start, end := range code.Matches {
			if isTouched(above+start, above+end) {
				continue
			}
			what := "unchanged"
			if isTouched(above, above+1+strings.Count(code.Text, "\n")) {
				what = fmt.Sprintf("line %d has a match, but is unchanged", above+start+1)
			}
			entries = append(entries, p.Set.Range(r, r)+": "+what)
			break
		}
	}
	return entries
}
