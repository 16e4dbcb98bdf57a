package ext

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/wire"
)

// The calls that a saved table leads on to. A note prints each, and it must work as printed.

// A tableCall is a call of chat_agent_map on a saved table.
type tableCall struct {
	Files       []string `json:"files"`
	Columns     []string `json:"columns,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	LabelColumn string   `json:"label_column,omitempty"`
	Known       []string `json:"known,omitempty"`
	SaveTo      string   `json:"save_to,omitempty"`
}

// nextCalls returns the notes for a table that has just been saved at path.
func (e *extension) nextCalls(path string, table table.Reference, counts map[string]int) []string {
	if table.Place == "" {
		return nil
	}
	if !e.outReadable {
		return []string{"A saved table can be corrected and counted at no cost, if the -out folder is inside a -root."}
	}
	call := tableCall{Files: []string{e.nameOfSaved(path)}, Columns: table.Columns, LabelColumn: table.LabelColumn}
	if slices.Contains(slices.Collect(maps.Values(counts)), 0) { // The table may not have every label.
		call.Labels = slices.Sorted(maps.Keys(counts))
	}
	call.Known = []string{table.Place + ": LABEL"}
	call.SaveTo = e.nextVersion(path)
	return []string{"To correct rows at no cost, put your label for LABEL in " + e.printCall(call) +
		" Without known and save_to, that call counts: add by or where, or returns lines."}
}

// nameOfSaved returns the name by which the argument files finds a saved file, and not one of a root's.
func (e *extension) nameOfSaved(path string) string {
	shadows := func(root files.Folder) bool { return root.Has(path) && !root.Is(e.out.Path) }
	if slices.ContainsFunc(e.roots, shadows) {
		return e.out.Locate(path)
	}
	return path
}

// nextVersion returns a free name for the next version of a file: a-2.csv for a.csv, and then a-3.csv.
func (e *extension) nextVersion(path string) string {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	if base, numbered := strings.CutSuffix(strings.TrimRight(stem, "0123456789"), "-"); numbered {
		if first := base + extension; e.out.Has(first) {
			stem = base
		}
	}
	for n := 2; ; n++ {
		if name := fmt.Sprintf("%s-%d%s", stem, n, extension); !e.out.Has(name) {
			return name
		}
	}
}

// printCall returns a call as a model sends it, or as a person types it.
func (e *extension) printCall(call tableCall) string {
	object := wire.Encode(call)
	if e.host.Console == nil {
		return string(object)
	}
	words := []string{"thinking-agent-mcp"}
	for _, root := range e.rootFlags {
		words = append(words, "-root", shellQuote(root))
	}
	words = append(words, "-out", shellQuote(e.outFlag), "map")
	for member := range wire.Elements(object) {
		for _, item := range args.Items(member.Value) {
			words = append(words, "-"+member.Name, shellQuote(wire.Text(item)))
		}
	}
	return "this command:\n  " + strings.Join(words, " ") + "\n "
}

func shellQuote(word string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./", r)
	}
	if !strings.ContainsFunc(word, isSpecial) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
