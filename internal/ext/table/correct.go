package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// known: the caller's corrections, each given as "place: label".

const maxEntry = 4096 // Bytes.

// A correction is the right label for one row.
type correction struct {
	label   string
	isNamed bool // An entry names the row itself, and not one that is equal to it.
}

// Correct returns the table with the corrections in known. Each goes to its row, and to those that are equal to it.
func (t *Table) Correct(known []string) (*Table, fault.List) {
	if known == nil {
		return t, nil
	}
	corrected := *t
	var problems fault.List
	corrected.corrections, problems = t.findNamed(known)
	if problems != nil {
		return nil, problems
	}
	equal := corrected.findEqual()
	maps.Copy(corrected.corrections, equal)
	if len(equal) > 0 {
		note := fmt.Sprintf("Corrected too, as they are equal to a row in known: %d rows.", len(equal))
		corrected.Notes = append(slices.Clip(t.Notes), note)
	}
	return &corrected, nil
}

// findNamed returns the correction for each row that an entry names.
func (t *Table) findNamed(known []string) (named map[records.Record]correction, problems fault.List) {
	labels := label.NewSet(t.labels.Names()...)
	for r := range t.sheet.Set.All { // The label of a row that was not picked will do too.
		labels.Add(t.sheet.Read(r).Label)
	}
	byPlace, problems := parseKnown(known, labels)
	if problems != nil {
		return nil, problems
	}
	named = map[records.Record]correction{}
	places := slices.Sorted(maps.Keys(byPlace))
	rows := t.sheet.findPlaces(places)
	for _, place := range places {
		found := rows[place]
		switch {
		case found == nil:
			const text = "known: no record starts at %s; give the row's source, or its place as a call on this table lists it"
			problems.Add(text, fault.Quote(place))
		case len(found) > 1:
			const text = "known: %d rows have the source %s; name one by its line in the table, such as %s"
			problems.Add(text, len(found), place, t.sheet.Place(found[0]))
		case named[found[0]].isNamed && named[found[0]].label != byPlace[place]:
			problems.Add("known gives %s two labels: keep one", t.sheet.Place(found[0]))
		default:
			named[found[0]] = correction{label: byPlace[place], isNamed: true}
		}
	}
	return named, problems
}

// parseKnown returns the label for each place.
func parseKnown(entries []string, labels *label.Set) (byPlace map[string]string, problems fault.List) {
	byPlace = map[string]string{}
	choices := fault.JoinFirst(slices.Sorted(slices.Values(labels.Names())), 30)
	for _, entry := range entries {
		place, name := cutEntry(entry, labels)
		switch {
		case len(entry) > maxEntry:
			problems.Add("known: an entry is over the limit of %d bytes; give a place and a label in each", maxEntry)
		case name == "":
			const text = "known: %s must be a place and a label, as in “a.csv:30: bug”; " +
				"the labels are %s, and a new one must be in labels"
			problems.Add(text, fault.Quote(entry), choices)
		case byPlace[place] != "" && byPlace[place] != name:
			problems.Add("known gives %s two labels: keep one", place)
		default:
			byPlace[place] = name
		}
	}
	return byPlace, problems
}

// cutEntry splits an entry where a place ends and one of labels begins. Either may have colons of its own.
func cutEntry(entry string, labels *label.Set) (place, name string) {
	if len(entry) > maxEntry {
		return "", ""
	}
	for i := range len(entry) {
		if entry[i] != ':' {
			continue
		}
		place = strings.TrimSpace(entry[:i])
		if isPlace(place) && labels.Has(entry[i+1:]) {
			return place, labels.Find(entry[i+1:])
		}
	}
	return "", ""
}

// A likeness is the same for rows that a map took for equal. Those look the same, and got the same
// verdict. The second matters where a call shows fewer columns than the worker saw.
type likeness struct {
	text, label string
	confidence  int
}

func (t *Table) likenessOf(row Row) likeness {
	return likeness{t.sheet.Set.Shown(row.Record), cmp.Or(t.labels.Find(row.Label), row.Label), row.Confidence}
}

// findEqual returns a correction for each row that has none, and is equal to one that has.
func (t *Table) findEqual() map[records.Record]correction {
	byLikeness := map[likeness]string{}
	confidences := map[int]bool{} // Looking at these first spares most rows the rest.
	for row := range t.corrected {
		before := t.sheet.Read(row.Record)
		like := t.likenessOf(before)
		if label.IsBlank(strings.Join(t.sheet.Set.ShownCells(row.Record), "")) {
			continue // Rows that show nothing are not alike in anything.
		}
		byLikeness[like] = cmp.Or(byLikeness[like], row.Label)
		confidences[before.Confidence] = true
	}
	equal := map[records.Record]correction{}
	for r := range t.sheet.Set.All {
		before := t.sheet.Read(r)
		if !confidences[before.Confidence] || t.corrections[r].isNamed {
			continue
		}
		if name := byLikeness[t.likenessOf(before)]; name != "" {
			equal[r] = correction{label: name}
		}
	}
	return equal
}

// corrected yields the rows that have a correction, in the files' order.
func (t *Table) corrected(yield func(Row) bool) {
	for _, r := range slices.SortedFunc(maps.Keys(t.corrections), records.Compare) {
		if !yield(t.row(r)) {
			return
		}
	}
}
