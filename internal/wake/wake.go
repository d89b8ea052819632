// Package wake lets goroutines wait for changes without queueing them, so that
// a slow reader costs a bounded amount of memory and never blocks a writer.
package wake

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Signal wakes all who wait. The zero Signal is ready to use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that is closed at the next [Signal.Fire]. Take it
// before looking at the state that it guards.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Fire wakes the waiters.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Until waits for done to hold, trying it at first and after each Fire.
func (s *Signal) Until(ctx context.Context, done func() bool) error {
	for {
		next := s.Next()
		if done() {
			return nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Set collects the names of things that changed, for one reader.
type Set struct {
	C     chan struct{} // has a value when there is something to take
	mu    sync.Mutex
	names map[string]struct{}
}

// NewSet returns an empty set.
func NewSet() *Set { return &Set{C: make(chan struct{}, 1), names: map[string]struct{}{}} }

// Add notes changes and wakes the reader.
func (s *Set) Add(names ...string) {
	s.mu.Lock()
	for _, name := range names {
		s.names[name] = struct{}{}
	}
	s.mu.Unlock()
	select {
	case s.C <- struct{}{}:
	default:
	}
}

// Take empties the set and returns what it held, in order.
func (s *Set) Take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.Sorted(maps.Keys(s.names))
	s.names = map[string]struct{}{}
	return names
}

// Topics hands changes to the readers of each topic. The zero value is ready.
type Topics struct {
	mu      sync.Mutex
	readers map[string][]*Set
}

// Subscribe returns a set that collects a topic's changes until stop is called.
func (t *Topics) Subscribe(topic string) (changes *Set, stop func()) {
	changes = NewSet()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers == nil {
		t.readers = map[string][]*Set{}
	}
	t.readers[topic] = append(t.readers[topic], changes)
	return changes, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.readers[topic] = slices.DeleteFunc(t.readers[topic], func(s *Set) bool { return s == changes })
		if len(t.readers[topic]) == 0 {
			delete(t.readers, topic)
		}
	}
}

// Publish tells a topic's readers what changed.
func (t *Topics) Publish(topic string, names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, reader := range t.readers[topic] {
		reader.Add(names...)
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// Closed reports whether a channel on which nothing is sent has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Take waits for room in a channel whose capacity bounds some work, and fills
// it. The caller receives from the channel to give the place back.
func Take(ctx context.Context, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Nudge wakes the reader of a channel with room for one, unless it has yet to take the last nudge.
func Nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
