package table

import (
	"hash/maphash"
	"maps"
	"slices"

	"thinking-agent-mcp/internal/ext/records"
)

// Naming rows. A row goes by its source where it can, since every version of its table has that.

// A sourceIndex tells how many rows have a source. A table may have millions, so it keeps only their hashes.
type sourceIndex struct {
	seed   maphash.Seed
	hashes []uint64 // In order.
}

func (s *Sheet) indexSources() sourceIndex {
	x := sourceIndex{seed: maphash.MakeSeed(), hashes: make([]uint64, 0, len(s.Set.Records))}
	for i, c := range s.chosen {
		if c.source == none {
			continue
		}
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
	if column := s.chosen[row.Source].source; column != none {
		return s.Set.Value(row, column)
	}
	return ""
}

// Place names a record. A source that several rows have, as after joining two tables, names none of them.
func (s *Sheet) Place(row records.Record) string {
	if source := s.source(row); source != "" && s.sources().count(source) == 1 {
		return source
	}
	return s.Set.Place(row)
}

// findPlaces returns the rows that each of some places could mean. A row's line counts only if no row has that source.
func (s *Sheet) findPlaces(places map[string]string) map[string][]records.Record {
	bySource := map[string][]records.Record{}
	byLine := map[string][]records.Record{}
	for row := range s.Set.All {
		if line := s.Set.Place(row); places[line] != "" {
			byLine[line] = append(byLine[line], row)
		}
		if source := s.source(row); places[source] != "" {
			bySource[source] = append(bySource[source], row)
		}
	}
	maps.Copy(byLine, bySource)
	return byLine
}
