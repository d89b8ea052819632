// Package keylock is a mutex per key, whose waiters can give up.
//
// It suits filling a cache: lock the key, look again, and only then do the
// work. Unlike with singleflight, the work runs under its caller's context, and
// one caller's cancellation is never another's error.
package keylock

import (
	"context"
	"sync"
)

// Set holds the locks. The zero Set is ready for use.
type Set struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

// Lock waits until key is free or ctx ends.
func (s *Set) Lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		released, mine := s.try(key)
		if mine {
			return func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.held, key)
				close(released)
			}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *Set) try(key string) (released chan struct{}, mine bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if released, taken := s.held[key]; taken {
		return released, false
	}
	if s.held == nil {
		s.held = map[string]chan struct{}{}
	}
	s.held[key] = make(chan struct{})
	return s.held[key], true
}
