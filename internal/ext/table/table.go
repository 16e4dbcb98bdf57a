// Package table owns the tables that maps save. It knows which of their columns are
// a map's own, writes them, and answers questions about them. It asks no worker.
//
// A saved table has the user's cells, any fields, then label and confidence, and
// source. A name that was taken has a suffix, as in label_2. docs/maps.md has the format.
package table

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"path"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// The meanings of a confidence.
const (
	NoConfidence = -1
	Sure         = 80  // A label under it is doubtful.
	Decided      = 100 // The label is the caller's. A worker's has 99 at most.
)

// none stands for a column that a table does not have.
const none = -1

// A Row is a record, and what was made of it.
type Row struct {
	records.Record
	Label      string // Or "" for none.
	Confidence int
	Fields     []string // Or nil for none.
}

// Doubtful reports whether the row's label needs checking.
func (r Row) Doubtful() bool {
	return r.Label != "" && r.Confidence != NoConfidence && r.Confidence < Sure
}

// ownColumns are the columns that maps have added to one table, apart from fields.
type ownColumns struct {
	sources []int // The last of them names the rows.
	labels  []int // Each has its confidence in the next column.
	chosen  int   // The one of labels that the call is about, or none.

	objection string // The cell that kept a column with a fitting name from being one.
}

func (o ownColumns) has(column int) bool {
	return slices.Contains(o.sources, column) || slices.Contains(o.labels, column) || slices.Contains(o.labels, column-1)
}

func (o ownColumns) source() int { return lastOf(o.sources) }

func lastOf(columns []int) int {
	if len(columns) == 0 {
		return none
	}
	return columns[len(columns)-1]
}

// An Input is the files of a call, of which some may be saved tables.
type Input struct {
	set     *records.Set
	revises bool
	own     []ownColumns // By source.

	// A source that several rows have, as after joining two tables, names none of them.
	seed   maphash.Seed
	shared map[uint64]bool
}

// Inspect finds the columns that maps have added, and hides them unless showOwn is set.
// A call that revises works on those columns again. Any other adds its own.
func Inspect(set *records.Set, revises, showOwn bool) *Input {
	in := &Input{set: set, revises: revises, seed: maphash.MakeSeed(), shared: map[uint64]bool{}}
	var hashes []uint64
	for i, source := range set.Sources {
		own := in.findOwnColumns(i)
		in.own = append(in.own, own)
		if own.sources == nil {
			continue
		}
		for row := range set.Rows(i) {
			hashes = append(hashes, maphash.String(in.seed, in.set.Value(row, own.source())))
		}
		for column := range source.Table.Columns {
			if own.has(column) && !showOwn {
				source.Table.Hide(column)
			}
		}
	}
	slices.Sort(hashes)
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			in.shared[hashes[i]] = true
		}
	}
	return in
}

// findOwnColumns goes by the cells as well as the names, since a user's columns may be called anything.
func (in *Input) findOwnColumns(i int) ownColumns {
	own := ownColumns{chosen: none}
	t := in.set.Sources[i].Table
	if t == nil {
		return own
	}
	var example string // Of a source.
	for column, name := range t.Columns {
		if !hasBaseName(name, "source") {
			continue
		}
		first, objection := in.checkColumn(i, column, isPlace)
		own.objection = cmp.Or(objection, own.objection)
		if first != "" && objection == "" {
			own.sources = append(own.sources, column)
			example = first
		}
	}
	// Release 2.0.0 put the labels of a second step after the source. Only a file's name tells that from "db1:5432".
	end := own.source()
	if path.Ext(example) != "" {
		end = len(t.Columns)
	}
	for column := 1; column+1 < end; column++ {
		if !hasBaseName(t.Columns[column], "label") || !hasBaseName(t.Columns[column+1], "confidence") {
			continue
		}
		_, objection := in.checkColumn(i, column+1, isConfidence)
		own.objection = cmp.Or(objection, own.objection)
		if objection == "" {
			own.labels = append(own.labels, column)
		}
	}
	own.chosen = lastOf(own.labels)
	return own
}

// checkColumn returns the first filled cell of a column, and describes the first that fails a test, if any does.
func (in *Input) checkColumn(source, column int, test func(string) bool) (first, objection string) {
	for row := range in.set.Rows(source) {
		cell := in.set.Value(row, column)
		if cell != "" && !test(cell) {
			name := in.set.Sources[source].Table.Columns[column]
			return first, fmt.Sprintf("%s at %s is “%s”", name, in.set.Place(row), fault.Excerpt(cell, 20))
		}
		if first == "" {
			first = cell
		}
	}
	return first, ""
}

// hasBaseName reports whether a column is called name, with or without a suffix such as _2.
func hasBaseName(column, name string) bool {
	column = records.Key(column)
	return column == name || strings.TrimRight(column, "0123456789") == name+"_"
}

// isPlace reports whether text is like a.csv:12.
func isPlace(text string) bool {
	colon := strings.LastIndexByte(text, ':')
	line, err := strconv.ParseUint(text[colon+1:], 10, 32)
	return colon > 0 && err == nil && line > 0
}

// isConfidence allows NA, which is how R saves an empty cell.
func isConfidence(text string) bool { return parseConfidence(text) != NoConfidence || text == "NA" }

// parseConfidence reads a whole percentage, which a spreadsheet or pandas may have saved as 90.0.
func parseConfidence(text string) int {
	whole, fraction, _ := strings.Cut(text, ".")
	percent, err := strconv.Atoi(whole)
	if err != nil || strings.Trim(fraction, "0") != "" || percent < 0 || percent > Decided {
		return NoConfidence
	}
	return percent
}

// Place names a record. A row that is being revised goes by its source, which every version of its table has.
func (in *Input) Place(row records.Record) string {
	if column := in.own[row.Source].source(); in.revises && column != none {
		source := in.set.Value(row, column)
		if source != "" && !in.shared[maphash.String(in.seed, source)] {
			return source
		}
	}
	return in.set.Place(row)
}

// Earlier returns a record with the label that the call is revising, if it has one.
func (in *Input) Earlier(record records.Record) Row {
	row := Row{Record: record, Confidence: NoConfidence}
	if column := in.own[record.Source].chosen; in.revises && column != none {
		row.Label = in.set.Value(record, column)
		row.Confidence = parseConfidence(in.set.Value(record, column+1))
	}
	return row
}

// whyNotSaved says which file is no saved table, or has no labels.
// It returns "" if some files have text, and all of those will do.
func (in *Input) whyNotSaved(needsLabels bool) string {
	hasText := false
	for i, own := range in.own {
		source := in.set.Sources[i]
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

// ChooseLabels settles which label column of each table a call revises. That is the one called name,
// or else the one that holds the most of the labels. If none does it is the last, unless mustBeSure is set.
func (in *Input) ChooseLabels(name string, labels []string, mustBeSure bool) (problems fault.List) {
	for i := range in.own {
		own := &in.own[i]
		if own.labels == nil || !in.revises {
			if name != "" && in.set.Sources[i].Text != "" {
				return fault.List{"label_column is for examples, or for correcting, counting or picking from a saved table"}
			}
			continue
		}
		t := in.set.Sources[i].Table
		var names []string
		for _, column := range own.labels {
			names = append(names, t.Columns[column])
		}
		meant := in.holdingMost(i, labels)
		if name != "" {
			meant = slices.IndexFunc(names, func(other string) bool { return records.Key(other) == records.Key(name) })
		}
		if meant == none && (name != "" || mustBeSure) {
			const text = "label_column must say which labels of “%s” are meant: %s"
			problems.Add(text, in.set.Sources[i].Name, strings.Join(names, " or "))
			return problems
		}
		if meant != none {
			own.chosen = own.labels[meant]
		}
	}
	return nil
}

// HideLabels hides the labels that the call revises, even if they were asked for. They would sway whoever judges a row.
func (in *Input) HideLabels() {
	for i, own := range in.own {
		if in.revises && own.chosen != none {
			in.set.Sources[i].Table.Hide(own.chosen)
			in.set.Sources[i].Table.Hide(own.chosen + 1)
		}
	}
}

// holdingMost returns which of a source's label columns holds more of some labels than any other, or none.
func (in *Input) holdingMost(source int, labels []string) int {
	columns := in.own[source].labels
	if len(columns) == 1 {
		return 0
	}
	held := make([]int, len(columns))
	for n, column := range columns {
		values := labelSet{}
		in.addValues(values, source, column)
		for _, label := range labels {
			if values.find(label) != "" {
				held[n]++
			}
		}
	}
	best := slices.Index(held, slices.Max(held))
	if slices.Contains(held[best+1:], held[best]) {
		return none
	}
	return best
}

// A labelSet has the first spelling of each label, by its records.Key.
type labelSet map[string]string

func newLabelSet(labels []string) labelSet {
	all := labelSet{}
	for _, label := range labels {
		all.add(label)
	}
	return all
}

func (s labelSet) find(label string) string { return s[records.Key(label)] }

// add returns the set's spelling of a label.
func (s labelSet) add(label string) string {
	key := records.Key(label)
	if s[key] == "" && key != "" {
		s[key] = label
	}
	return s[key]
}

func (in *Input) addValues(values labelSet, source, column int) {
	for row := range in.set.Rows(source) {
		values.add(in.set.Value(row, column))
	}
}
