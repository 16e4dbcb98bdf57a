package jobs

import (
	"slices"
	"sync"
	"time"
)

const (
	keepFor = time.Hour
	maxKept = 256 << 20 // Bytes on one cache.
)

// A cache keeps values for an hour, and drops the oldest first when it is full.
type cache[T any] struct {
	mu    sync.Mutex
	items []*cacheItem[T] // Oldest first.
	bytes int
}

type cacheItem[T any] struct {
	name    string
	value   T
	bytes   int
	expires *time.Timer
}

func (c *cache[T]) put(name string, value T, bytes int) {
	c.remove(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	expires := time.AfterFunc(keepFor, func() { c.remove(name) })
	c.items = append(c.items, &cacheItem[T]{name, value, bytes, expires})
	c.bytes += bytes
	for c.bytes > maxKept && len(c.items) > 1 {
		c.drop(0)
	}
}

// get returns the zero value for a name that is not there.
func (c *cache[T]) get(name string) (value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := c.index(name); i >= 0 {
		return c.items[i].value
	}
	return value
}

func (c *cache[T]) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := c.index(name); i >= 0 {
		c.drop(i)
	}
}

func (c *cache[T]) index(name string) int {
	return slices.IndexFunc(c.items, func(item *cacheItem[T]) bool { return item.name == name })
}

func (c *cache[T]) drop(i int) {
	c.items[i].expires.Stop()
	c.bytes -= c.items[i].bytes
	c.items = slices.Delete(c.items, i, i+1)
}
