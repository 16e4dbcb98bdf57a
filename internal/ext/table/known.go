package table

// known: the labels that the caller has decided, each given as "place: label".

import (
	"maps"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

const maxEntry = 4096 // Bytes.

// parseKnown returns the label for each place.
func parseKnown(entries []string, labels labelSet) (byPlace map[string]string, problems fault.List) {
	byPlace = map[string]string{}
	choices := fault.JoinFirst(slices.Sorted(maps.Values(labels)), 30)
	for _, entry := range entries {
		if len(entry) > maxEntry {
			problems.Add("known: an entry is over the limit of %d bytes; give a place and a label in each", maxEntry)
			continue
		}
		place, label := cutEntry(entry, labels)
		switch {
		case label == "":
			const text = "known: %s must be a place and a label, as in “a.csv:30: bug”; " +
				"the labels are %s, and a new one must be in labels"
			problems.Add(text, fault.Quote(entry), choices)
		case byPlace[place] != "" && byPlace[place] != label:
			problems.Add("known gives %s two labels: keep one", place)
		default:
			byPlace[place] = label
		}
	}
	return byPlace, problems
}

// cutEntry splits an entry where a place ends and a label begins. Either may have colons of its own.
func cutEntry(entry string, labels labelSet) (place, label string) {
	for i := range len(entry) {
		if entry[i] != ':' {
			continue
		}
		place = strings.TrimSpace(entry[:i])
		if isPlace(place) && labels.find(entry[i+1:]) != "" {
			return place, labels.find(entry[i+1:])
		}
	}
	return "", ""
}

// findPlaces finds the one record at each place. A row's own line counts only if no row has that source.
func (in *Input) findPlaces(byPlace map[string]string) (known map[records.Record]string, problems fault.List) {
	if len(byPlace) == 0 {
		return nil, nil
	}
	bySource := map[string][]records.Record{}
	byLine := map[string][]records.Record{}
	for r := range in.set.All {
		if line := in.set.Place(r); byPlace[line] != "" {
			byLine[line] = append(byLine[line], r)
		}
		column := in.own[r.Source].source()
		if column == none {
			continue
		}
		if source := in.set.Value(r, column); byPlace[source] != "" {
			bySource[source] = append(bySource[source], r)
		}
	}

	known = map[records.Record]string{}
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		found := bySource[place]
		if found == nil {
			found = byLine[place]
		}
		switch {
		case found == nil:
			const text = "known: no record starts at %s; copy its place from unsure, or from its row's source"
			problems.Add(text, fault.Quote(place))
		case len(found) > 1:
			const text = "known: %d rows have the source %s; name one by its line in the table, such as %s"
			problems.Add(text, len(found), place, in.set.Place(found[0]))
		case known[found[0]] != "" && known[found[0]] != byPlace[place]:
			problems.Add("known gives %s two labels: keep one", in.Place(found[0]))
		default:
			known[found[0]] = byPlace[place]
		}
	}
	return known, problems
}
