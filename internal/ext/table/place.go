package table

import (
	"hash/maphash"
	"path"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
)

// Naming rows. A row goes by its source where it can, since every version of its table has that.

// A sourceIndex tells how many rows have a source. A table may have millions, so it keeps only their hashes.
type sourceIndex struct {
	seed   maphash.Seed
	hashes []uint64 // In order.
}

func (s *Sheet) indexSources() sourceIndex {
	x := sourceIndex{seed: maphash.MakeSeed()}
	for i, c := range s.chosen {
		if c.source == none {
			continue
		}
		x.hashes = slices.Grow(x.hashes, strings.Count(s.Set.Sources[i].Text, "\n"))
		for row := range s.Set.Rows(i) {
			x.hashes = append(x.hashes, maphash.String(x.seed, s.source(row)))
		}
	}
	slices.Sort(x.hashes)
	return x
}

// count returns how many rows have a source.
func (x sourceIndex) count(source string) int {
	hash := maphash.String(x.seed, source)
	first, _ := slices.BinarySearch(x.hashes, hash)
	end, _ := slices.BinarySearch(x.hashes, hash+1)
	return end - first
}

// source returns a row's cell in the column source, or "".
func (s *Sheet) source(row records.Record) string {
	column := s.chosen[row.Source].source
	if column == none {
		return ""
	}
	if cell := s.Set.Value(row, column); cell != missing {
		return cell
	}
	return ""
}

// Place names a record, and no other. A row goes by its line if it has no source, or shares
// one, as after joining two tables. Where that is another row's source, it is spelled as in ./a.csv:2.
func (s *Sheet) Place(row records.Record) string {
	place := s.source(row)
	if place != "" && s.sources().count(place) == 1 {
		return place
	}
	place = s.Set.Place(row)
	for s.sources().count(place) > 0 {
		folder, rest := path.Split(place)
		place = folder + "./" + rest
	}
	return place
}

// findPlaces returns the rows that each of some places could mean. A row's line counts only if no row has that source.
func (s *Sheet) findPlaces(places []string) map[string][]records.Record {
	bySource := map[string][]records.Record{}
	byLine := map[string][]records.Record{}
	lines := map[string]bool{} // Looking at these first spares most rows the rest.
	for _, place := range places {
		lines[place[strings.LastIndexByte(place, ':')+1:]] = true
		bySource[place] = nil
		byLine[path.Clean(place)] = nil
	}
	add := func(rows map[string][]records.Record, place string, row records.Record) {
		if found, isWanted := rows[place]; isWanted {
			rows[place] = append(found, row)
		}
	}
	for row := range s.Set.All {
		add(bySource, s.source(row), row)
		if lines[strconv.Itoa(int(row.Line))] {
			add(byLine, path.Clean(s.Set.Place(row)), row)
		}
	}
	for place, found := range bySource {
		if found == nil {
			bySource[place] = byLine[path.Clean(place)]
		}
	}
	return bySource
}
