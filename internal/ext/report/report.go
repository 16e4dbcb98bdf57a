// Package report has what a call tells its caller, beside the members that every result has, and its content.
// Maps and saved tables fill it in, the tools encode it, and package display shows it to a person.
package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"thinking-agent-mcp/internal/ext/textfile"
)

// A Summary has the members that a call adds to its result.
type Summary struct {
	Files  int `json:"files,omitempty"`
	Pieces int `json:"pieces,omitempty"`

	Counts   map[string]int            `json:"counts,omitempty"`
	Estimate map[string][2]int         `json:"estimate,omitempty"` // For each label, the 95% range of its true count.
	By       map[string]map[string]int `json:"by,omitempty"`       // The counts for each value of a column.
	Audit    *Audit                    `json:"audit,omitempty"`

	Unsure  []string `json:"unsure,omitempty"` // What the caller should check, the most doubtful first.
	Changed []string `json:"changed,omitzero"` // The lines that each file gains and loses.
	Saved   *Saved   `json:"saved,omitempty"`
	Working string   `json:"working,omitempty"` // A handle to the whole text or, for a person, that text itself.
}

// ListUnsure lists the first limit of some doubts. If there are more, it returns a note that says so.
func (s *Summary) ListUnsure(doubts, limit int, entry func(i int) string) (notes []string) {
	for i := range min(doubts, limit) {
		s.Unsure = append(s.Unsure, entry(i))
	}
	if doubts <= limit {
		return nil
	}
	const text = "unsure has %d of %d in all. The argument review sets how many, up to 200."
	return []string{fmt.Sprintf(text, limit, doubts)}
}

// An Audit says how right the worker's labels were, before the audit's own corrections.
type Audit struct {
	Of         int      `json:"of"` // The rows that the worker labelled.
	Checked    int      `json:"checked"`
	Agreed     int      `json:"agreed"`
	Accuracy   [2]int   `json:"accuracy"`   // The 95% range, in percent.
	Confusions []string `json:"confusions"` // The commonest first.
}

// A Saved stands in for the content of an answer that went to the disk.
type Saved struct {
	Path   string `json:"path"`
	Files  int    `json:"files,omitempty"` // In a folder.
	Bytes  int    `json:"bytes"`
	Lines  int    `json:"lines"`
	Begins string `json:"begins"`
}

// A Reference has what a later call needs to work on a table with labels.
type Reference struct {
	Columns     []string // The only ones to show, or nil.
	LabelColumn string   // If the table has several.
	Place       string   // Of the row that most needs checking, or "" if there is no such table.
	Guesses     int      // How many of the labels are the worker's.
}

// A Content is the text of a result, for the caller to read or to be saved.
// It may be large, so it is written on demand.
type Content struct {
	// With restore, Write puts the user's credentials back in place of their marks.
	Write   func(w io.Writer, restore bool)
	Outputs []textfile.Output // What save_to saves, or nil if there is nothing.

	AllowsGaps bool // It is of use even if some records were missed.
	IsLong     bool // It may be as long as the input.
	HasOwnRows bool // Below its first line it is mostly the user's rows, which the caller has not asked to see.

	// Advise, if not nil, returns a note on how to use the content. Unless file is nil, that has been saved.
	Advise func(file *Saved, hasMarks bool) string
}

// OneFile returns the content that is saved at path just as it is written.
func OneFile(path string, write func(w io.Writer, restore bool)) Content {
	output := textfile.Output{Path: path, Write: func(w io.Writer) { write(w, true) }}
	return Content{Write: write, Outputs: []textfile.Output{output}}
}

// ShellQuote returns a word as it must be typed in a command that a note proposes.
func ShellQuote(word string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./", r)
	}
	if !strings.ContainsFunc(word, isSpecial) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
