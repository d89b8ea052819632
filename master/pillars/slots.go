package pillars

import (
	"context"
	"sync"

	"github.com/brinemesh/brine/internal/wake"
)

// How many renders may be in progress. Both are generous, since a render that
// waits for a command costs little, and should keep no other waiting.
const (
	MaxRenders        = 256
	MaxRendersPerNode = 8
)

// slots bounds the renders in progress, so that one node cannot take them all.
type slots struct {
	all   chan struct{}
	freed wake.Signal // a node is below its limit again

	mu     sync.Mutex
	byNode map[string]int
}

func newSlots() *slots {
	return &slots{all: make(chan struct{}, MaxRenders), byNode: map[string]int{}}
}

func (s *slots) take(ctx context.Context, id string) (release func(), err error) {
	if err := s.freed.Until(ctx, func() bool { return s.enter(id) }); err != nil {
		return nil, err
	}
	select {
	case s.all <- struct{}{}:
		return func() { <-s.all; s.leave(id) }, nil
	case <-ctx.Done():
		s.leave(id)
		return nil, ctx.Err()
	}
}

func (s *slots) enter(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNode[id] == MaxRendersPerNode {
		return false
	}
	s.byNode[id]++
	return true
}

func (s *slots) leave(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNode[id] == MaxRendersPerNode {
		s.freed.Fire()
	}
	if s.byNode[id]--; s.byNode[id] == 0 {
		delete(s.byNode, id)
	}
}
