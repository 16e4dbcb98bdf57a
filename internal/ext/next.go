package ext

// The calls that a saved table leads on to. A note prints each, and it must work as printed.

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/wire"
)

// usualAudit is the most rows that a note proposes to check. So many give the accuracy to within about 7 points.
const usualAudit = 100

// A tableCall is a call of chat_agent_map on a saved table.
type tableCall struct {
	Files       []string `json:"files"`
	Columns     []string `json:"columns,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	LabelColumn string   `json:"label_column,omitempty"`
	Header      *int     `json:"header,omitempty"`
	Where       []string `json:"where,omitempty"`
	Audit       int      `json:"audit,omitempty"`
	Known       []string `json:"known,omitempty"`
	SaveTo      string   `json:"save_to,omitempty"`
}

// newTableCall returns a call that counts a table, of which a call has just returned a summary.
func newTableCall(paths []string, s report.Summary, ref report.Reference) tableCall {
	call := tableCall{Files: paths, Columns: ref.Columns, LabelColumn: ref.LabelColumn}
	if slices.Contains(slices.Collect(maps.Values(s.Counts)), 0) { // The table may not have every label.
		call.Labels = slices.Sorted(maps.Keys(s.Counts))
	}
	return call
}

// nextCalls returns the notes for a table that has just been saved.
func (c *mapCall) nextCalls(file *report.Saved, s report.Summary, ref report.Reference) (notes []string) {
	e := c.ext
	if ref.Place == "" {
		return nil
	}
	if !e.canReadOut() {
		return []string{"A saved table can be corrected and audited at no cost, if the -out folder is inside a -root."}
	}
	correct := newTableCall([]string{e.nameOfSaved(c.saveTo)}, s, ref)
	audit := correct
	correct.Known = []string{ref.Place + ": LABEL"}
	correct.SaveTo = nextVersion(e.out.Folder, c.saveTo)
	notes = []string{"To correct rows at no cost, put the right label for LABEL in " + e.printCall(correct)}

	audit.Audit = min(max(ref.Guesses/4, table.MinAudit), usualAudit)
	if file.Lines > table.MinAudit && ref.Guesses > 0 && s.Audit == nil {
		notes = append(notes, "Labels that are not in unsure can be wrong too. To measure how many, use "+e.printCall(audit))
	}
	return notes
}

// finishAudit returns the note that leads from an audit's first call, on the table of this name, to its second.
func (c *mapCall) finishAudit(name string, places []string, r table.Report) string {
	call := newTableCall(c.paths, r.Summary, r.Reference)
	call.Header = c.options.Header
	call.Where = c.options.Where
	call.Audit = *c.audit
	lead := "Judge every row in content yourself, and put its label for LABEL in "
	if len(places) > usualAudit { // A note must not be cut over pages.
		places = places[:2]
		lead = "Judge every row in content yourself, and give each an entry in known, as the first two have in "
	}
	for _, place := range places {
		call.Known = append(call.Known, place+": LABEL")
	}
	if e := c.ext; e.out != nil {
		call.SaveTo = nextVersion(e.out.Folder, name)
	} else if here, ok := files.Open(e.dirs.Work); ok && e.host.ForPerson {
		call.SaveTo = nextVersion(here, name)
	}
	return lead + c.ext.printCall(call)
}

// refuseCorrections returns the problem with a call that has both a question and corrections.
func (c *mapCall) refuseCorrections() string {
	call := tableCall{Files: c.paths, Columns: c.options.Columns, Known: c.known[:1], SaveTo: c.saveTo}
	return "known does not go with input_text, as only a table that a map has saved takes corrections: " +
		"give that in files, and all your entries in known, as in " + c.ext.printCall(call)
}

// nameOfSaved returns the name by which the argument files finds a saved file, and not one of a root's.
func (e *extension) nameOfSaved(path string) string {
	shadows := func(root files.Folder) bool { return root.Has(path) && !root.Is(e.out.Path) }
	isElsewhere := e.host.ForPerson && !e.out.Is(e.dirs.Work) // A person's paths start from the working directory.
	if isElsewhere || slices.ContainsFunc(e.roots, shadows) {
		return e.out.Locate(path)
	}
	return path
}

// nextVersion returns a free name for the next version of a file: a-2.csv for a.csv, and then a-3.csv.
func nextVersion(in files.Folder, path string) string {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	if base, numbered := strings.CutSuffix(strings.TrimRight(stem, "0123456789"), "-"); numbered {
		if first := base + extension; in.Has(first) {
			stem = base
		}
	}
	for n := 2; ; n++ {
		if name := fmt.Sprintf("%s-%d%s", stem, n, extension); !in.Has(name) {
			return name
		}
	}
}

// printCall returns a call as a model sends it, or as a person types it.
func (e *extension) printCall(call tableCall) string {
	object := wire.Encode(call)
	if !e.host.ForPerson {
		return string(object)
	}
	words := []string{"thinking-agent-mcp"}
	if config := e.flags.Lookup("config").Value.String(); config != "" {
		words = append(words, "-config", report.ShellQuote(config))
	}
	for _, root := range e.rootFlags {
		words = append(words, "-root", report.ShellQuote(root))
	}
	if e.outFlag != "" {
		words = append(words, "-out", report.ShellQuote(e.outFlag))
	}
	words = append(words, "map")
	for member := range wire.Elements(object) {
		for _, item := range args.Items(member.Value) {
			words = append(words, "-"+member.Name, report.ShellQuote(wire.Text(item)))
		}
	}
	return "this command:\n  " + strings.Join(words, " ")
}
