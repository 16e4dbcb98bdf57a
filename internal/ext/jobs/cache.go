package jobs

import (
	"container/list"
	"sync"
	"time"
)

const (
	keepFor  = time.Hour
	maxKept  = 256 << 20 // Bytes in one cache.
	overhead = 512       // About the bytes that an item takes beside its text.
)

// A Cache keeps each value for an hour from its last use. When it is full, it drops the least recently used.
type Cache[T any] struct {
	mu    sync.Mutex
	items map[string]*cacheItem[T]
	order list.List // The items' names, least recently used first.
	bytes int
}

type cacheItem[T any] struct {
	value   T
	bytes   int
	place   *list.Element // In order.
	expires *time.Timer
}

// Put keeps a value that has so many bytes, in place of any other of that name.
func (c *Cache[T]) Put(name string, value T, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(name)
	if c.items == nil {
		c.items = map[string]*cacheItem[T]{}
	}
	expires := time.AfterFunc(keepFor, func() { c.Delete(name) })
	c.items[name] = &cacheItem[T]{value, bytes + overhead, c.order.PushBack(name), expires}
	c.bytes += bytes + overhead
	for c.bytes > maxKept && len(c.items) > 1 {
		c.drop(c.order.Front().Value.(string))
	}
}

// Get returns the zero value for a name that is not there.
func (c *Cache[T]) Get(name string) (value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	item := c.items[name]
	if item == nil {
		return value
	}
	c.order.MoveToBack(item.place)
	item.expires.Reset(keepFor)
	return item.value
}

// Delete drops a value.
func (c *Cache[T]) Delete(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(name)
}

// drop removes an item, if it is there. The caller holds c.mu.
func (c *Cache[T]) drop(name string) {
	if item := c.items[name]; item != nil {
		item.expires.Stop()
		c.bytes -= item.bytes
		c.order.Remove(item.place)
		delete(c.items, name)
	}
}
