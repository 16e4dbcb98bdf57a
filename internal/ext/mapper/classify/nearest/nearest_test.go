package nearest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/classify/nearest"
	"thinking-agent-mcp/internal/rig"
)

func none(int) bool { return false }

func TestWhichTextsAreNearest(t *testing.T) {
	texts := []string{"my card is lost", "my parcel is late", "my card is late", "包裹还没有送到", "我的卡丢了", "", "the PARCEL came late"}
	x := nearest.New(texts)
	rig.Equal(t, x.Find("Late parcel", 3, none), []int{1, 6, 2})
	rig.Equal(t, x.Find("my card is lost", 2, none), []int{0, 2})
	rig.Equal(t, x.Find("my card is lost", 1, func(i int) bool { return i == 0 }), []int{2})
	rig.Equal(t, x.Find("我的包裹还没到", 1, none), []int{3})
	rig.Equal(t, x.Find("查包裹", 5, none), []int{3})
	rig.Equal(t, x.Find("qqq", 5, none), nil)
}

func TestARareWordCountsForMoreThanACommonOne(t *testing.T) {
	x := nearest.New([]string{"please help with this", "please help with that", "please help with those", "refund"})
	rig.Equal(t, x.Find("please refund", 1, none), []int{3})
}

// sentences have 55 characters or so. As in real text, a few words are in most of them.
func sentences(n int, seed uint64) (all []string) {
	letters := rand.New(rand.NewPCG(1, 1))
	words := make([]string, 3000)
	for i := range words {
		for range 2 + letters.IntN(6) {
			words[i] += string("eeettaaooiinnsshrdlcumwfgypbvk"[letters.IntN(30)])
		}
	}
	zipf := rand.NewZipf(rand.New(rand.NewPCG(seed, 2)), 1.1, 2, uint64(len(words)-1))
	for range n {
		text := ""
		for len(text) < 55 {
			text += words[zipf.Uint64()] + " "
		}
		all = append(all, text)
	}
	return all
}

func BenchmarkIndexOf10000Examples(b *testing.B) {
	texts := sentences(10_000, 1)
	b.ReportAllocs()
	for b.Loop() {
		nearest.New(texts)
	}
}

func BenchmarkFindAmongExamples(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			x := nearest.New(sentences(n, 1))
			queries := sentences(1000, 2)
			for i := 0; b.Loop(); i++ {
				x.Find(queries[i%len(queries)], 8, none)
			}
		})
	}
}
