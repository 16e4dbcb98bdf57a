package main

// A table and its key, for the command review.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
)

// A sheet is a CSV, read just as the server reads it.
type sheet struct {
	name, text, header string
	columns            []string
	rows               []string
	cells              [][]string
}

func loadSheet(path string) (sheet, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return sheet{}, err
	}
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return sheet{}, fmt.Errorf("%s is not UTF-8 text: save it as CSV UTF-8", path)
	}
	return parseSheet(filepath.Base(path), string(data))
}

func parseSheet(name, text string) (sheet, error) {
	s := sheet{name: name, text: strings.TrimPrefix(text, bom)}
	var set *records.Set
	parsed, problems := records.Parse([]textfile.File{{Name: name, Text: s.text}}, records.Options{Limit: 1_000_000})
	if problems == nil {
		set, problems = parsed.Collect(nil)
	}
	if problems != nil {
		return s, errors.New(strings.Join(problems, "; "))
	}
	table := set.Sources[0].Table
	if table == nil || len(table.Columns) < 2 || len(set.Records) == 0 {
		return s, fmt.Errorf("%s must be a .csv or .tsv with a header, an id in its first column, and some rows", name)
	}
	s.header = set.View(0).Header()
	s.columns = table.Columns
	for _, r := range set.Records {
		row := set.Text(r)
		s.rows = append(s.rows, row)
		s.cells = append(s.cells, append(table.Cells(row), make([]string, len(s.columns))...)) // A short row has empty cells.
	}
	return s, nil
}

// answersFor returns the right label for each row of data, and all the labels.
// A key has the rows' ids in its first column, and their labels in its last.
func (key sheet) answersFor(data sheet) (answers, labels []string, err error) {
	byID := map[string]string{}
	var all label.Set
	for _, cells := range key.cells {
		id := strings.ToLower(strings.TrimSpace(cells[0]))
		answer := all.Add(strings.TrimSpace(cells[len(key.columns)-1]))
		if answer == "" || byID[id] != "" {
			return nil, nil, fmt.Errorf("%s must give the id %q one label, on one row", key.name, cells[0])
		}
		byID[id] = answer
	}
	for _, cells := range data.cells {
		answer := byID[strings.ToLower(strings.TrimSpace(cells[0]))]
		if answer == "" {
			return nil, nil, fmt.Errorf("%s has no row for the id %q of %s: add one", key.name, cells[0], data.name)
		}
		answers = append(answers, answer)
	}
	return answers, slices.Sorted(slices.Values(all.Names())), nil
}

// findLabel returns the label that a model means by its reply, or "".
func findLabel(labels []string, reply string) string {
	if i := label.NewSet(labels...).Read(reply); i >= 0 {
		return labels[i]
	}
	return ""
}
