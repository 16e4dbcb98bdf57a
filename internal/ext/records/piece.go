package records

// From records to pieces.

import "strings"

// MinPiece is the size of a fragment, and so of the smallest piece of a long record.
const MinPiece = 200

// A Boundary is what lies just before a record or a fragment of one. The lower, the better a place to cut.
type Boundary uint8

// The boundaries.
const (
	BetweenRecords Boundary = iota
	BetweenMembers          // Before a paragraph of code that is indented least, such as a method.
	BetweenParagraphs
	BetweenLines
	InsideFence
	InsideLine
)

// A Piece is some records, by their ids.
type Piece []int32

// Packing says which records may share a piece.
type Packing struct {
	Records     int  // The most, or 0 for any number.
	Consecutive bool // Their ids must follow one another.
	MayShare    func(a, b Record) bool
}

// Size returns the bytes of a piece's records, with a line ending for each.
func (s *Set) Size(p Piece) (size int) {
	for _, id := range p {
		size += s.size(s.Records[id])
	}
	return size
}

func (s *Set) size(r Record) int {
	if view := s.views[r.Source]; view.HidesAny() {
		return len(strings.Join(view.ShownCells(s.Text(r)), ",")) + 1
	}
	return int(r.End-r.Start) + 1
}

// Cut splits off the first piece of p, with up to so many bytes but at least one record.
// It ends at the best boundary in reach.
func (s *Set) Cut(p Piece, bytes int, how Packing) (first, rest Piece) {
	end := 1
	size := 0
	for n := 1; n < len(p); n++ {
		size += s.size(s.Records[p[n-1]])
		if size > bytes && n > 1 {
			return p[:end], p[end:]
		}
		next := s.Records[p[n]]
		if n == how.Records || !how.MayShare(s.Records[p[n-1]], next) || how.Consecutive && p[n] != p[n-1]+1 {
			return p[:n], p[n:]
		}
		if next.Boundary <= s.Records[p[end]].Boundary {
			end = n
		}
	}
	if size+s.size(s.Records[p[len(p)-1]]) > bytes {
		return p[:end], p[end:]
	}
	return p, nil
}

// InOneFile reports whether two records are from the same file.
func (s *Set) InOneFile(a, b Record) bool { return s.Name(a) == s.Name(b) }

// InOneFileOrWhole reports whether two records are from the same file, or are whole files.
func (s *Set) InOneFileOrWhole(a, b Record) bool {
	return s.InOneFile(a, b) || s.options.Record == "file"
}

// IsSmallest reports whether a piece cannot usefully be made smaller.
func (s *Set) IsSmallest(p Piece) bool {
	return len(p) == 1 || s.options.Fragments && s.Size(p) <= MinPiece
}

// Halve splits a piece of two or more records at its best boundary, and as near its middle as can be.
func (s *Set) Halve(p Piece) (first, second Piece) {
	total := s.Size(p)
	best := 1
	nearest := total
	before := 0
	for n := 1; n < len(p); n++ {
		before += s.size(s.Records[p[n-1]])
		distance := max(2*before-total, total-2*before)
		boundary := s.Records[p[n]].Boundary
		bestBoundary := s.Records[p[best]].Boundary
		if boundary < bestBoundary || boundary == bestBoundary && distance < nearest {
			best = n
			nearest = distance
		}
	}
	return p[:best], p[best:]
}
