package edit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/edit/diff"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/textfile"
)

// From the worker's copies to a unified diff, which changes no byte but the worker's.

// A filePatch is the edits of one file, in order.
type filePatch struct {
	source records.Source // The file, or its first range.
	edits  []diff.Edit
}

// editsOf returns the edits that a verdict makes, by the lines of its whole file, as those are on the disk.
func (p *patch) editsOf(v mapper.Verdict) []diff.Edit {
	first := p.Set.Records[v.First]
	source, _, end := p.extent(v)
	ending := textfile.LineEnding(source.Text[end:])
	start := ""
	if source.BOM && first.Line == 1 {
		start = textfile.BOM
	}
	oldText := start + p.oldText(v) + ending
	newText := start + v.Text + ending
	if v.Text == "" && start == "" {
		newText = ""
	}
	edits := diff.Lines(slices.Collect(strings.Lines(oldText)), slices.Collect(strings.Lines(newText)))
	for i := range edits {
		edits[i].Start += int(first.Line) - 1
		edits[i].End += int(first.Line) - 1
	}
	return edits
}

// findEdits finds the edits of each file that has any, and names the matches that have none.
// The verdicts must be in order.
func (p *patch) findEdits() (unchanged []string) {
	for _, v := range p.Verdicts {
		edits := p.editsOf(v)
		unchanged = append(unchanged, p.findUnchanged(v, edits)...)
		if edits == nil {
			continue
		}
		source, _, _ := p.extent(v)
		if p.files == nil || p.files[len(p.files)-1].source.Name != source.Name {
			p.files = append(p.files, filePatch{source: source})
		}
		last := &p.files[len(p.files)-1]
		last.edits = append(last.edits, edits...)
	}
	for i := 0; i < len(p.files) && p.Spec.Imports != nil; i++ {
		p.files[i].addImports(p.Spec.Imports)
	}
	return unchanged
}

// text returns all of the file, as it is on the disk but for the marks of its credentials.
func (f filePatch) text() string {
	text := cmp.Or(f.source.Whole, f.source.Text)
	if f.source.BOM {
		return textfile.BOM + text
	}
	return text
}

// addImports adds the edits for those imports which the file still lacks once it has been edited.
func (f *filePatch) addImports(imports []string) {
	oldLines := slices.Collect(strings.Lines(f.text()))
	edited, hasBOM := strings.CutPrefix(strings.Join(diff.Apply(oldLines, f.edits), ""), textfile.BOM)
	for _, line := range imports {
		edited = withImport(edited, line)
	}
	if hasBOM {
		edited = textfile.BOM + edited
	}
	f.edits = diff.Lines(oldLines, slices.Collect(strings.Lines(edited)))
}

// summarize returns the lines that are added to and removed from each of the first files, and then from all.
func summarize(files []filePatch) []string {
	const maxListed = 30
	entries := []string{}
	var allAdded, allRemoved int
	for _, f := range files {
		var added, removed int
		for _, e := range f.edits {
			added += len(e.New)
			removed += e.End - e.Start
		}
		if len(entries) < maxListed {
			entries = append(entries, fmt.Sprintf("%s: +%d -%d", f.source.Name, added, removed))
		}
		allAdded += added
		allRemoved += removed
	}
	if len(files) > maxListed {
		entries = append(entries, fmt.Sprintf("in all, %d files: +%d -%d", len(files), allAdded, allRemoved))
	}
	return entries
}

func (p *patch) content() report.Content {
	content := report.OneFile(p.Spec.SaveTo, p.write)
	content.AllowsGaps = true // They stay as they are.
	content.IsLong = true
	if p.files == nil {
		content.Outputs = nil
	} else {
		content.Advise = p.howToApply
	}
	return content
}

// howToApply returns the note for the patch. Unless file is nil, it has been saved.
func (p *patch) howToApply(file *report.Saved, hasMarks bool) string {
	root := p.files[0].source.Root
	const lead = "The worker can be wrong, so read the diff. "
	switch {
	case file != nil: // Without -p1, git guesses wrongly in a folder such as pkg that has another of that name.
		return fmt.Sprintf(lead+"Apply it in %s with: git apply -p1 %s", root, report.ShellQuote(file.Path))
	case hasMarks:
		return lead + "It has marks in place of credentials, so it will not apply. With save_to, it gets them back."
	}
	return fmt.Sprintf(lead+"Apply it in %s with git apply -p1.", root)
}

func (p *patch) write(w io.Writer, restore bool) {
	for _, f := range p.files {
		io.WriteString(w, diff.Header(f.source.RealPath))
		for hunk := range diff.Hunks(f.text(), f.edits) {
			if restore {
				hunk = f.source.Secrets.Restore(hunk)
			}
			io.WriteString(w, hunk)
		}
	}
}
