// Package diff finds the lines in which two texts differ, and writes such changes as a unified diff.
package diff

import (
	"iter"
	"slices"
)

// An Edit replaces the old lines from Start up to End, counted from 0, with New.
type Edit struct {
	Start, End int
	New        []string
}

// Lost returns how many more lines the edit removes than it adds.
func (e Edit) Lost() int { return e.End - e.Start - len(e.New) }

// Touches reports whether the edit changes any of the lines from start up to end, or only adds lines next to one.
func (e Edit) Touches(start, end int) bool {
	if e.Start == e.End {
		return start <= e.Start && e.Start <= end
	}
	return e.Start < end && start < e.End
}

// maxSteps bounds the search for the shortest way from one text to the other, so that the work
// stays linear. Texts that differ in more lines are done in stages, each as far as a search has come.
const maxSteps = 256

// A point is how many of the old lines, and how many of the new ones, have been passed.
type point struct{ old, new int }

// Lines returns the edits that make newLines of oldLines, in order. Lines that stay lie between any two.
func Lines(oldLines, newLines []string) (edits []Edit) {
	if len(oldLines) > 0 && !haveCommonLine(oldLines, newLines) { // As in a translation. The search is slowest then.
		return []Edit{{0, len(oldLines), newLines}}
	}
	var at point
	for at.old < len(oldLines) || at.new < len(newLines) {
		base := at
		for _, step := range search(oldLines[base.old:], newLines[base.new:]) {
			from := point{base.old + step.from.old, base.new + step.from.new}
			to := point{base.old + step.to.old, base.new + step.to.new}
			if last := len(edits) - 1; last >= 0 && edits[last].End == from.old {
				edits[last].End = to.old
				edits[last].New = newLines[from.new-len(edits[last].New) : to.new]
			} else if from != to {
				edits = append(edits, Edit{from.old, to.old, newLines[from.new:to.new]})
			}
			at = point{base.old + step.reached.old, base.new + step.reached.new}
		}
	}
	return edits
}

// Apply returns the lines that some edits, in order, make of the old ones.
func Apply(oldLines []string, edits []Edit) (newLines []string) {
	copied := 0
	for _, e := range edits {
		newLines = append(newLines, oldLines[copied:e.Start]...)
		newLines = append(newLines, e.New...)
		copied = e.End
	}
	return append(newLines, oldLines[copied:]...)
}

// Pairs yields the index of each old line that has a counterpart, with the index of that.
// Those are the lines that stay, and the lines of an edit that adds as many as it removes.
func Pairs(oldLines, newLines []string) iter.Seq2[int, int] {
	return func(yield func(before, after int) bool) {
		var line, lost int
		end := Edit{Start: len(oldLines), End: len(oldLines)}
		for _, e := range append(Lines(oldLines, newLines), end) {
			for ; line < e.End; line++ {
				if (line < e.Start || e.Lost() == 0) && !yield(line, line-lost) {
					return
				}
			}
			lost += e.Lost()
		}
	}
}

func haveCommonLine(oldLines, newLines []string) bool {
	isOld := map[string]bool{}
	for _, line := range oldLines {
		isOld[line] = true
	}
	return slices.ContainsFunc(newLines, func(line string) bool { return isOld[line] })
}

// A step removes or adds one line, and then passes all the lines that stay.
type step struct {
	from, to, reached point
	previous          *step
}

// search is Myers's algorithm. It returns the shortest path to the end of both texts or,
// if that has over maxSteps steps, the path that has come furthest. The first step changes nothing.
func search(oldLines, newLines []string) []step {
	end := point{len(oldLines), len(newLines)}
	follow := func(s step) step {
		s.reached = s.to
		for s.reached.old < end.old && s.reached.new < end.new && oldLines[s.reached.old] == newLines[s.reached.new] {
			s.reached = point{s.reached.old + 1, s.reached.new + 1}
		}
		return s
	}
	// After n steps, front[i] is the furthest that a path has come which removes i lines, and adds the others.
	front := []step{follow(step{})}
	best := &front[0]
	for best.reached != end && len(front) <= maxSteps {
		next := make([]step, len(front)+1)
		for i := range next {
			next[i] = follow(extend(front, i))
			if next[i].isBetterThan(best, end) {
				best = &next[i]
			}
		}
		front = next
	}
	var path []step
	for s := best; s != nil; s = s.previous {
		path = append(path, *s)
	}
	slices.Reverse(path)
	return path
}

// extend returns the step that leads furthest from some paths to one which removes i lines.
func extend(front []step, i int) step {
	if i == len(front) || i > 0 && front[i-1].reached.old >= front[i].reached.old {
		from := front[i-1].reached
		return step{from: from, to: point{from.old + 1, from.new}, previous: &front[i-1]}
	}
	from := front[i].reached
	return step{from: from, to: point{from.old, from.new + 1}, previous: &front[i]}
}

// isBetterThan reports whether s is within the texts, and has come further than other.
// Of two that are equally far, the better has left as many lines of one text as of the other.
func (s *step) isBetterThan(other *step, end point) bool {
	if s.reached.old > end.old || s.reached.new > end.new {
		return false
	}
	imbalance := func(p point) int {
		difference := (end.old - p.old) - (end.new - p.new)
		return max(difference, -difference)
	}
	lead := s.reached.old + s.reached.new - other.reached.old - other.reached.new
	return lead > 0 || lead == 0 && imbalance(s.reached) < imbalance(other.reached)
}
