package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// Finding the columns that maps have added to a table. The user's may be called anything, so the cells count too.

// none stands for a column that a table does not have.
const none = -1

// missing is how R saves an empty cell.
const missing = "NA"

// ownColumns are the columns that maps have added to one table, apart from fields.
type ownColumns struct {
	sources []int // The last of them names the rows.
	labels  []int // Each has its confidence in the next column.

	objection string // The cell that kept a column with a fitting name from being one.
}

// all returns every one of the columns.
func (o ownColumns) all() []int {
	all := slices.Clone(o.sources)
	for _, column := range o.labels {
		all = append(all, column, column+1)
	}
	return all
}

func lastOf(columns []int) int {
	if len(columns) == 0 {
		return none
	}
	return columns[len(columns)-1]
}

// An Input is the files of a call, of which some may be saved tables.
type Input struct {
	files *records.Files
	own   []ownColumns // By source.
}

// Inspect finds the columns that maps have added to some files.
func Inspect(files *records.Files) *Input {
	in := &Input{files: files}
	for i := range files.Sources {
		in.own = append(in.own, findOwnColumns(files, i))
	}
	return in
}

// Owns reports whether a map has added a column of this name to any of the files.
func (in *Input) Owns(name string) bool {
	for i, own := range in.own {
		for _, column := range own.all() {
			if csv.Key(in.files.Sources[i].Table.Columns[column]) == csv.Key(name) {
				return true
			}
		}
	}
	return false
}

func findOwnColumns(files *records.Files, i int) (own ownColumns) {
	t := files.Sources[i].Table
	if t == nil {
		return own
	}
	for column := 1; column < len(t.Columns); column++ { // A map puts its columns after the user's.
		if !hasBaseName(t.Columns[column], "source") {
			continue
		}
		isFilled, objection := checkColumn(files, i, column, isPlace)
		own.objection = cmp.Or(objection, own.objection)
		if isFilled && objection == "" {
			own.sources = append(own.sources, column)
		}
	}
	source := lastOf(own.sources)
	for column := 1; source != none && column+1 < len(t.Columns); column++ {
		if !hasBaseName(t.Columns[column], "label") || !hasBaseName(t.Columns[column+1], "confidence") {
			continue
		}
		// Release 2.0.0 put the labels of a second step after the source. In doubt, they are the user's.
		if column > source && !namesLinesOfFiles(files, i, source) {
			continue
		}
		_, objection := checkColumn(files, i, column+1, isConfidence)
		own.objection = cmp.Or(objection, own.objection)
		if objection == "" {
			own.labels = append(own.labels, column)
		}
	}
	return own
}

// checkColumn reports whether a column has a filled cell, and describes the first that fails a test, if any does.
func checkColumn(files *records.Files, i, column int, test func(string) bool) (isFilled bool, objection string) {
	for row := range files.Rows(i) {
		cell := files.Value(row, column)
		if cell == "" || cell == missing {
			continue
		}
		if !test(cell) {
			name := files.Sources[i].Table.Columns[column]
			return true, fmt.Sprintf("%s at %s is “%s”", name, files.Place(row), fault.Excerpt(cell, 20))
		}
		isFilled = true
	}
	return isFilled, ""
}

// namesLinesOfFiles tells a column of places from one of hosts and ports, such as db.example.com:5432.
// A map's has the first line of some file, or one line of a file after another.
func namesLinesOfFiles(files *records.Files, i, column int) bool {
	previous := ""
	for row := range files.Rows(i) {
		place := files.Value(row, column)
		name := strings.TrimRight(place, "0123456789")
		if place == name+"1" || place != previous && name == strings.TrimRight(previous, "0123456789") {
			return true
		}
		previous = place
	}
	return false
}

// hasBaseName reports whether a column is called name, with or without a suffix such as _2.
func hasBaseName(column, name string) bool {
	column = csv.Key(column)
	return column == name || strings.TrimRight(column, "0123456789") == name+"_"
}

// isPlace reports whether text is like a.csv:12, and not plainly an address with a port.
func isPlace(text string) bool {
	colon := strings.LastIndexByte(text, ':')
	line, err := strconv.ParseUint(text[colon+1:], 10, 32)
	if colon <= 0 || err != nil || line == 0 {
		return false
	}
	name := text[:colon]
	isIP := strings.Trim(name, "0123456789.") == "" && strings.Count(name, ".") == 3
	return !isIP && !strings.Contains(name, "://")
}

func isConfidence(text string) bool { return parseConfidence(text) != NoConfidence }

// parseConfidence reads a whole percentage, which a spreadsheet or pandas may have saved as 90.0.
func parseConfidence(text string) int {
	whole, fraction, _ := strings.Cut(text, ".")
	percent, err := strconv.Atoi(whole)
	if err != nil || strings.Trim(fraction, "0") != "" || percent < 0 || percent > Decided {
		return NoConfidence
	}
	return percent
}

// whyNotSaved says which file is no saved table, or has no labels.
// It returns "" if some files have text, and all of those will do.
func (in *Input) whyNotSaved(needsLabels bool) string {
	hasText := false
	for i, own := range in.own {
		source := in.files.Sources[i]
		if source.Text == "" {
			continue
		}
		hasText = true
		if own.sources == nil || needsLabels && own.labels == nil {
			why := cmp.Or(own.objection, "it needs the columns label, confidence and source, in that order")
			return fmt.Sprintf("“%s” is no table that a map saved with labels (%s)", source.Name, why)
		}
	}
	if !hasText {
		return "the files are empty, and so are no tables that a map saved"
	}
	return ""
}
