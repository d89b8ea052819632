// Package lru is a cache with a bound on the total cost of its entries.
package lru

import (
	"container/list"
	"sync"
)

// Cache drops its least recently used entries to stay within a capacity. It is
// safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	free    int
	recent  list.List // of *entry, newest first
	entries map[K]*list.Element
}

type entry[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

// New returns a cache whose entries' costs add up to at most capacity.
func New[K comparable, V any](capacity int) *Cache[K, V] {
	return &Cache[K, V]{free: capacity, entries: map[K]*list.Element{}}
}

// Get returns the value of key and whether there is one.
func (c *Cache[K, V]) Get(key K) (v V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return v, false
	}
	c.recent.MoveToFront(e)
	return e.Value.(*entry[K, V]).value, true
}

// Put stores a value, in place of any that key had.
func (c *Cache[K, V]) Put(key K, v V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries[key]; ok {
		c.drop(old)
	}
	c.entries[key] = c.recent.PushFront(&entry[K, V]{key, v, cost})
	c.free -= cost
	for c.free < 0 {
		c.drop(c.recent.Back())
	}
}

// Delete removes key, if it is there.
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.entries[key]; ok {
		c.drop(e)
	}
}

func (c *Cache[K, V]) drop(e *list.Element) {
	old := c.recent.Remove(e).(*entry[K, V])
	delete(c.entries, old.key)
	c.free += old.cost
}
