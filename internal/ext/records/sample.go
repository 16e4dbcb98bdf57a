package records

// sample: drawing some records, and what they say of all.

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A reservoir keeps a fair sample of records that come one by one, without holding
// them all. Its seed is fixed, so the same files give the same sample.
type reservoir struct {
	size   int // 0 keeps all.
	random *rand.Rand
}

func newReservoir(size int) reservoir { return reservoir{size, rand.New(rand.NewPCG(1, 2))} }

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

// sort puts the records back in the files' order.
func (s reservoir) sort(kept []Record) {
	slices.SortFunc(kept, func(a, b Record) int { return int(cmp.Or(a.Source-b.Source, a.Start-b.Start)) })
}

// Estimate returns the 95% range for how many of total records have something
// that count of a sample have. It is Wilson's interval, narrowed for a finite whole.
func Estimate(count, sample, total int) [2]int {
	least := count
	most := total - (sample - count)
	if sample == 0 || sample == total {
		return [2]int{least, most}
	}
	const z = 1.96
	share := float64(count) / float64(sample)
	n := float64(sample) * float64(total-1) / float64(total-sample)
	centre := share + z*z/(2*n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	scale := float64(total) / (1 + z*z/n)
	low := int(math.Floor((centre - margin) * scale))
	high := int(math.Ceil((centre + margin) * scale))
	return [2]int{max(low, least), min(high, most)}
}
