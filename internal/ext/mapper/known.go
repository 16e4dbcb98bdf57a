package mapper

// known: labels that the caller has decided.

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/fault"
)

// cutKnown splits an entry such as "a.csv:30: billing". A name or a label may have colons of its own.
func (j *judge) cutKnown(entry string) (place, label string) {
	parts := strings.Split(entry, ":")
	for i := 1; i < len(parts)-1; i++ {
		if _, err := strconv.Atoi(strings.TrimSpace(parts[i])); err != nil {
			continue
		}
		place = strings.TrimSpace(strings.Join(parts[:i+1], ":"))
		label = strings.TrimSpace(strings.Join(parts[i+1:], ":"))
		if j.labelIndex[normalize(label)] > 0 {
			break
		}
	}
	return place, label
}

// knownPlaces returns the places that known names, or nil without it.
func (j *judge) knownPlaces() map[string]bool {
	if j.spec.Known == nil {
		return nil
	}
	places := map[string]bool{}
	for _, entry := range j.spec.Known {
		place, _ := j.cutKnown(entry)
		places[place] = true
	}
	return places
}

// loadKnown finds the record and the label of each entry of known.
func (j *judge) loadKnown() (problems fault.List) {
	if j.spec.Known == nil {
		return nil
	}
	lacksLabels := func(s records.Source) bool { return s.Text != "" && j.earlierLabelColumn(s.Table) < 0 }
	j.correcting = j.spec.Records.Where == nil && !slices.ContainsFunc(j.set.Sources, lacksLabels)
	if j.correcting {
		problems = j.loadTableLabels()
	}

	labels := map[string]uint8{} // By place.
	for _, entry := range j.spec.Known {
		place, name := j.cutKnown(entry)
		label := j.labelIndex[normalize(name)]
		switch {
		case label == 0:
			const text = "known: %s must be a place and a label, as in “a.csv:30: %s”; the labels are %s"
			problems.Add(text, fault.Quote(entry), j.spec.Labels[0], fault.JoinFirst(j.spec.Labels, 30))
		case labels[place] > 0 && labels[place] != label:
			problems.Add("known gives %s two labels: keep one", place)
		default:
			labels[place] = label
		}
	}

	j.known = map[int32]uint8{}
	unmatched := maps.Clone(labels)
	for id, r := range j.set.Records {
		for _, place := range []string{j.set.Place(r), j.set.Origin(r)} {
			if labels[place] > 0 {
				j.known[int32(id)] = labels[place]
				delete(unmatched, place)
			}
		}
	}
	for _, place := range slices.Sorted(maps.Keys(unmatched)) {
		const text = "known: no record starts at %s; copy its place from unsure, or from its row's source"
		problems.Add(text, fault.Quote(place))
	}
	return problems
}

// loadTableLabels takes each row's verdict from its own cells. Labels that
// the call does not list are added, since an earlier step may have given them.
func (j *judge) loadTableLabels() fault.List {
	var column int
	for id, r := range j.set.Records {
		table := j.set.Sources[r.Source].Table
		if id == 0 || r.Source != j.set.Records[id-1].Source {
			column = j.earlierLabelColumn(table)
		}
		name := strings.TrimSpace(table.Cell(j.set.Text(r), column))
		if normalize(name) == "" {
			continue
		}
		if j.labelIndex[normalize(name)] == 0 {
			if len(j.spec.Labels) == math.MaxUint8 {
				return fault.List{"known: the table has too many different labels; give where, to label some rows again"}
			}
			j.spec.Labels = append(slices.Clip(j.spec.Labels), name)
			j.labelIndex[normalize(name)] = uint8(len(j.spec.Labels))
		}
		v := verdict{first: int32(id), count: 1, probability: unknown, label: j.labelIndex[normalize(name)]}
		if percent, err := strconv.Atoi(table.Cell(j.set.Text(r), column+1)); err == nil && percent >= 0 {
			v.probability = float32(percent) / 100
		}
		j.verdicts[id] = v
	}
	return nil
}
