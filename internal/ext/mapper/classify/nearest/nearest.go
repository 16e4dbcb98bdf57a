// Package nearest finds the texts that are most like another. It needs no model, and no spaces between words.
//
// Nearness is the cosine of TF-IDF vectors over runs of characters: two texts are near if they share
// runs, above all runs that few others have. A run has three letters or, where a character is a
// syllable, as in Chinese, one or two characters.
package nearest

import (
	"math"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/textfile"
)

// BytesPerByte is about how much memory an Index takes for each byte of its texts.
const BytesPerByte = 12

// A run is up to three characters of 21 bits each.
type run uint64

// A posting says how much one run weighs in one text.
type posting struct {
	text   int32
	weight float32
}

// An Index holds some texts. It is safe for concurrent use.
type Index struct {
	size     int
	postings map[run][]posting
}

// New returns an index of texts, which it knows by their places.
func New(texts []string) *Index {
	x := &Index{size: len(texts), postings: map[run][]posting{}}
	for i, text := range texts {
		eachRun(text, func(t run, weight float32) {
			x.postings[t] = append(x.postings[t], posting{int32(i), weight})
		})
	}

	// Sums of floats depend on their order, and the same texts must give the same index.
	all := make([]run, 0, len(x.postings))
	for t := range x.postings {
		all = append(all, t)
	}
	slices.Sort(all)
	squares := make([]float64, len(texts))
	for _, t := range all {
		list := x.postings[t]
		rarity := x.rarity(list)
		for i := range list {
			list[i].weight *= rarity
			squares[list[i].text] += float64(list[i].weight * list[i].weight)
		}
	}
	for _, list := range x.postings {
		for i := range list {
			list[i].weight /= float32(math.Sqrt(squares[list[i].text]))
		}
	}
	return x
}

// rarity is the inverse document frequency of the run that has these postings.
func (x *Index) rarity(list []posting) float32 {
	return float32(1 + math.Log(float64(1+x.size)/float64(1+len(list))))
}

// eachRun calls f for each different run of text, in a fixed order. Repeats add less and less to its weight.
func eachRun(text string, f func(t run, weight float32)) {
	all := runsOf(text)
	slices.Sort(all)
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n] == all[0] {
			n++
		}
		f(all[0], float32(1+math.Log(float64(n))))
		all = all[n:]
	}
}

// runsOf returns the runs of a text, as they come.
func runsOf(text string) (all []run) {
	var letters run                                       // The last three characters, with a space for each syllable.
	var syllable run                                      // The last character, if that is one.
	for _, r := range " " + strings.ToLower(text) + " " { // The spaces mark the ends of the first and last words.
		previous := syllable
		syllable = 0
		if textfile.IsSyllable(r) {
			syllable = run(r)
			all = append(all, syllable)
			r = ' '
		}
		if previous != 0 && syllable != 0 {
			all = append(all, previous<<21|syllable)
		}
		letters = (letters<<21 | run(r)) & (1<<63 - 1)
		if letters >= 1<<42 && previous == 0 {
			all = append(all, letters)
		}
	}
	return all
}

// Find returns up to n texts, the nearest to text first. It leaves out those that
// have no run in common with it, and those for which skip returns true.
func (x *Index) Find(text string, n int, skip func(i int) bool) (found []int) {
	scores := make([]float32, x.size)
	eachRun(text, func(t run, weight float32) {
		list := x.postings[t]
		weight *= x.rarity(list)
		for _, p := range list {
			scores[p.text] += weight * p.weight
		}
	})
	var toBeat float32
	for i, score := range scores {
		if score <= toBeat || skip(i) {
			continue
		}
		place := len(found)
		for place > 0 && scores[found[place-1]] < score {
			place--
		}
		found = slices.Insert(found, place, i)
		if len(found) >= n {
			found = found[:n]
			toBeat = scores[found[n-1]]
		}
	}
	return found
}
