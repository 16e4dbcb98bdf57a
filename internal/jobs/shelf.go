package jobs

import (
	"slices"
	"sync"
	"time"
)

const (
	keepFor = time.Hour
	maxKept = 256 << 20 // Bytes on one shelf.
)

// A shelf keeps things for an hour, and drops the oldest first when it is full.
type shelf[T any] struct {
	mu    sync.Mutex
	items []*shelved[T] // Oldest first.
	bytes int
}

type shelved[T any] struct {
	name    string
	value   T
	bytes   int
	expires *time.Timer
}

func (s *shelf[T]) put(name string, value T, bytes int) {
	s.remove(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	expires := time.AfterFunc(keepFor, func() { s.remove(name) })
	s.items = append(s.items, &shelved[T]{name, value, bytes, expires})
	s.bytes += bytes
	for s.bytes > maxKept && len(s.items) > 1 {
		s.drop(0)
	}
}

// get returns the zero value for a name that is not there.
func (s *shelf[T]) get(name string) (value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(name); i >= 0 {
		return s.items[i].value
	}
	return value
}

func (s *shelf[T]) remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(name); i >= 0 {
		s.drop(i)
	}
}

func (s *shelf[T]) index(name string) int {
	return slices.IndexFunc(s.items, func(item *shelved[T]) bool { return item.name == name })
}

func (s *shelf[T]) drop(i int) {
	s.items[i].expires.Stop()
	s.bytes -= s.items[i].bytes
	s.items = slices.Delete(s.items, i, i+1)
}
