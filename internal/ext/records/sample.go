package records

// sample: drawing some records, and what they say of all.

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
)

// A reservoir keeps a fair sample of records that come one by one, without holding
// them all. The same seed and files give the same sample.
type reservoir struct {
	size   int // 0 keeps all.
	random *rand.Rand
}

func newReservoir(size int, seed uint64) reservoir {
	return reservoir{size, rand.New(rand.NewPCG(1+seed, 2))}
}

// Draw returns size of some records, each as likely as any other, in their order. With a size of 0 it returns all.
func Draw(all iter.Seq[Record], size int, seed uint64) (drawn []Record) {
	sample := newReservoir(size, seed)
	n := 0
	for r := range all {
		n++
		drawn = sample.offer(drawn, r, n)
	}
	slices.SortFunc(drawn, Compare)
	return drawn
}

// offer gives the nth record its chance to be among those kept.
func (s reservoir) offer(kept []Record, r Record, n int) []Record {
	if s.size == 0 || len(kept) < s.size {
		return append(kept, r)
	}
	if place := s.random.IntN(n); place < s.size {
		kept[place] = r
	}
	return kept
}

// Estimate returns the 95% range for how many of total records have something
// that count of a sample have. It is Wilson's interval, narrowed for a finite whole.
func Estimate(count, sample, total int) [2]int {
	least := count
	most := total - (sample - count)
	if sample == 0 || sample == total {
		return [2]int{least, most}
	}
	n := float64(sample) * float64(total-1) / float64(total-sample)
	low, high := Wilson(float64(count)/float64(sample), n)
	return [2]int{max(int(math.Floor(low*float64(total))), least), min(int(math.Ceil(high*float64(total))), most)}
}

// Z95 is how many standard errors to either side make a 95% range.
const Z95 = 1.96

// Wilson returns Wilson's 95% range for a share that was seen in a sample of n.
func Wilson(share, n float64) (low, high float64) {
	const z = Z95
	centre := share + z*z/(2*n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	return (centre - margin) / scale, (centre + margin) / scale
}
