package memdevice

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
)

// Store is a record.Store. The zero Store is ready.
type Store struct {
	pins sync.Map

	mu      sync.Mutex
	data    []byte
	history []sitewire.SavedConfig
}

// Causes lists the cause of each version in the history.
func (s *Store) Causes() (causes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.history {
		causes = append(causes, string(c.Cause))
	}
	return causes
}

// Load implements record.Store.
func (s *Store) Load(context.Context) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.data, nil
}

// Save implements record.Store.
func (s *Store) Save(_ context.Context, data []byte, config *sitewire.SavedConfig) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.data = data; config != nil {
		s.history = append(s.history, *config)
	}
	return nil
}

// Config implements record.Store.
func (s *Store) Config(_ context.Context, version int) (sitewire.Body, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if version < 1 || version > len(s.history) {
		return sitewire.Body{}, errors.New("no such version")
	}
	return s.history[version-1].Text, nil
}

// Pinned implements record.Store.
func (s *Store) Pinned(address string) string {
	key, _ := s.pins.Load(address)
	text, _ := key.(string)
	return text
}

// Pin implements record.Store.
func (s *Store) Pin(_ context.Context, address, key string) (string, error) {
	s.pins.LoadOrStore(address, key)
	return s.Pinned(address), nil
}

// Room implements record.Store.
func (*Store) Room() error { return nil }

// Share implements record.Store.
func (*Store) Share(context.Context) {}

// Now implements record.Store.
func (*Store) Now() (sitewire.Time, bool) { return sitewire.At(time.Now()), true }

// Sure implements record.Store.
func (*Store) Sure() bool { return true }
