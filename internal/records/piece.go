package records

// From records to pieces.

import (
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/fence"
)

// MinPiece is the size of a fragment, and so of the smallest piece of a long record.
const MinPiece = 200

// A Seam is what lies just before a record or a fragment of one. The lower, the better a place to cut.
type Seam uint8

// The seams.
const (
	BetweenRecords Seam = iota
	BetweenLines
	InsideFence
	InsideLine
)

// fragments returns the records, with each long one in parts. Parts do not depend
// on the size of a piece, so a result for some of them holds at any size.
func (s *Set) fragments() (all []Record) {
	for _, r := range s.Records {
		text := s.Text(r)
		table := s.Sources[r.Source].Table
		if len(text) <= MinPiece || table != nil && table.hidden != nil { // Only a whole row shows its columns.
			all = append(all, r)
			continue
		}
		open := ""
		for line := range linesOf(text, r) {
			switch {
			case open != "":
				line.Seam = InsideFence
			case line.Start > r.Start:
				line.Seam = BetweenLines
			}
			open = fence.After(open, s.Text(line))
			for line.Start < line.End {
				part := line
				part.End = line.Start + int32(wordEnd(s.Text(line)))
				if strings.TrimSpace(s.Text(part)) != "" {
					all = append(all, part)
					line.Seam = InsideLine
				}
				line.Start = part.End
			}
		}
	}
	return all
}

// wordEnd returns a place within MinPiece bytes, after a space if one is near.
func wordEnd(text string) int {
	if len(text) <= MinPiece {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:MinPiece], ' '); i > MinPiece/2 {
		return i + 1
	}
	end := MinPiece
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// A Piece is some records, by their ids, in order.
type Piece []int32

// Packing says which records may share a piece.
type Packing struct {
	Bytes    int
	Records  int  // The most, or 0 for any number.
	Unbroken bool // Their ids must follow one another.
}

// Size is that of a piece's records, with a line ending for each.
func (s *Set) Size(p Piece) (size int) {
	for _, id := range p {
		size += s.size(s.Records[id])
	}
	return size
}

func (s *Set) size(r Record) int {
	if table := s.Sources[r.Source].Table; table != nil && table.hidden != nil {
		return len(strings.Join(table.shownCells(s.Text(r)), ",")) + 1
	}
	return int(r.End-r.Start) + 1
}

// Cut splits off the first piece of p, which has at least one record. It ends at the best seam in reach.
func (s *Set) Cut(p Piece, how Packing) (first, rest Piece) {
	end := 1
	size := 0
	for n := 1; n < len(p); n++ {
		size += s.size(s.Records[p[n-1]])
		if size > how.Bytes && n > 1 {
			return p[:end], p[end:]
		}
		next := s.Records[p[n]]
		if n == how.Records || !s.mayShare(s.Records[p[n-1]], next) || how.Unbroken && p[n] != p[n-1]+1 {
			return p[:n], p[n:]
		}
		if next.Seam <= s.Records[p[end]].Seam {
			end = n
		}
	}
	if size+s.size(s.Records[p[len(p)-1]]) > how.Bytes {
		return p[:end], p[end:]
	}
	return p, nil
}

// mayShare reports whether two records are of one file, or are both whole files.
func (s *Set) mayShare(a, b Record) bool {
	if s.options.Prose {
		return a.Source == b.Source
	}
	return s.Name(a) == s.Name(b) || s.options.Record == "file"
}

// Halve splits a piece of two or more records at its best seam, and as near its middle as can be.
func (s *Set) Halve(p Piece) (first, second Piece) {
	total := s.Size(p)
	best := 1
	nearest := total
	before := 0
	for n := 1; n < len(p); n++ {
		before += s.size(s.Records[p[n-1]])
		distance := max(2*before-total, total-2*before)
		seam := s.Records[p[n]].Seam
		bestSeam := s.Records[p[best]].Seam
		if seam < bestSeam || seam == bestSeam && distance < nearest {
			best = n
			nearest = distance
		}
	}
	return p[:best], p[best:]
}
