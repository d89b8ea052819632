package blobs

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

// The pauses between repairs: at first and after one that failed, and otherwise.
const (
	retryPeriod  = 5 * time.Second
	repairPeriod = 5 * time.Minute
)

// Keep registers a function that names every blob that a feature still needs. It is
// called without any lock, so it may View the state. Call Keep before Run.
func (s *Store) Keep(list func(yield func(hash string))) { s.keepers = append(s.keepers, list) }

// Kept gives the hashes that the features name now, in order.
func (s *Store) Kept() []string {
	kept := map[string]bool{}
	for _, list := range s.keepers {
		list(func(hash string) {
			if isHash(hash) {
				kept[hash] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(kept))
}

// Run repairs the store now and then, until ctx ends.
func (s *Store) Run(ctx context.Context) error {
	defer s.end()
	for pause := retryPeriod; ; {
		if !wake.Sleep(ctx, pause) {
			return nil
		}
		lost, err := s.Repair(ctx)
		if pause = repairPeriod; err != nil {
			s.log.Debug("blobs were not repaired this time", "error", err)
			pause = retryPeriod
		} else if len(lost) > 0 {
			s.log.Warn("some blobs are on no master that can be reached", "count", len(lost), "first", lost[0])
		}
	}
}

// Repair removes the blobs whose grace is over and fetches those that are kept but
// missing here. It gives the hashes that no other master could supply.
func (s *Store) Repair(ctx context.Context) (lost []string, err error) {
	// A master that lags would take new blobs for unwanted.
	if err := s.group.Sync(ctx); err != nil {
		return nil, err
	}
	kept := s.Kept()
	present, err := s.sweep(kept)
	if err != nil {
		return nil, err
	}
	for _, hash := range kept {
		if present[hash] {
			continue
		}
		data, err := s.fetch(ctx, hash)
		if errors.Is(err, ErrNotFound) {
			lost = append(lost, hash)
			continue
		} else if err == nil {
			_, err = s.PutLocal(data)
		}
		if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

// sweep removes what is due, and gives the set of the kept blobs that are here.
func (s *Store) sweep(kept []string) (map[string]bool, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, entry := range entries {
		if hash := entry.Name(); isHash(hash) {
			_, present[hash] = slices.BinarySearch(kept, hash)
			s.age(hash, present[hash])
		}
	}
	return present, nil
}

func (s *Store) age(hash string, named bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch since, waiting := s.unnamed[hash]; {
	case named:
		delete(s.unnamed, hash)
	case !waiting:
		s.unnamed[hash] = time.Now()
	case time.Since(since) >= s.grace && os.Remove(filepath.Join(s.dir, hash)) == nil:
		delete(s.unnamed, hash)
	}
}
