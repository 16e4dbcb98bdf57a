package mapper

import (
	"iter"
	"slices"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// What the kinds have in common that give one verdict to a whole piece.

// PieceVerdicts holds the verdicts of such a kind, which embeds it.
type PieceVerdicts struct {
	Spec     Spec
	Set      *records.Set
	Verdicts []Verdict // In the order of their arrival, until they are sorted.
}

// NewPieceVerdicts collects the records of some files, or returns every reason that it cannot.
func NewPieceVerdicts(spec Spec, files []textfile.File) (p PieceVerdicts, problems fault.List) {
	if spec.PieceSize < records.MinPiece {
		problems.Add("piece_size must be %d or more, except with labels or fields", records.MinPiece)
		return p, problems
	}
	p.Spec = spec
	parsed, problems := records.Parse(files, spec.Records)
	if problems == nil {
		p.Set, problems = parsed.Collect(nil)
	}
	return p, problems
}

// Map returns the map of a kind that embeds p. Two records may share a piece if they follow each other, and mayShare.
func (p *PieceVerdicts) Map(kind Kind, mayShare func(a, b records.Record) bool) *Map {
	return &Map{Kind: kind, Spec: p.Spec, Set: p.Set, Packing: records.Packing{MayShare: mayShare, Consecutive: true}}
}

// Resume takes over all the verdicts.
func (p *PieceVerdicts) Resume(earlier iter.Seq[Verdict]) int {
	p.Verdicts = slices.Collect(earlier)
	return len(p.Verdicts)
}

// Pending returns the records that no whole verdict covers.
func (p *PieceVerdicts) Pending() (ids records.Piece) {
	p.Sort()
	if len(p.Verdicts) == 0 {
		ids = make(records.Piece, 0, len(p.Set.Records))
	}
	next := int32(0)
	addUpTo := func(end int32) {
		for ; next < end; next++ {
			ids = append(ids, next)
		}
	}
	for _, v := range p.Verdicts {
		if !v.Partial {
			addUpTo(v.First)
			next = v.First + v.Count
		}
	}
	addUpTo(int32(len(p.Set.Records)))
	return ids
}

// Store adds a verdict.
func (p *PieceVerdicts) Store(v Verdict) { p.Verdicts = append(p.Verdicts, v) }

// Sort puts the verdicts in the files' order.
func (p *PieceVerdicts) Sort() {
	slices.SortFunc(p.Verdicts, func(a, b Verdict) int { return int(a.First - b.First) })
}

// Place names the lines of a verdict's records.
func (p *PieceVerdicts) Place(v Verdict) string {
	return p.Set.Range(p.Set.Records[v.First], p.Set.Records[v.First+v.Count-1])
}

// Result sorts the verdicts, and returns a result that names the records which have none.
func (p *PieceVerdicts) Result(e Ending) Result {
	r := Result{Outcome: e.Outcome}
	r.Missed = Ranges(p.Set, p.Pending())
	return r
}
