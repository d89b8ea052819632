package revision

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
)

// A revision that no job pins is kept for a while after it is replaced, for the
// nodes that are reading it: an hour, or a minute once many have followed it.
const (
	keepFor      = time.Hour
	keepAtLeast  = time.Minute
	keepUnpinned = 32
)

// openTimeout bounds the fetching of a manifest for the blob store's repair.
const openTimeout = time.Minute

// Keep registers a function that names the revisions which a feature still
// needs, such as those of open jobs. Call it before the group runs.
func (s *Store) Keep(list func(tx *consensus.Tx, yield func(id string))) {
	s.keepers = append(s.keepers, list)
}

func applyDrop(tx *consensus.Tx, ids []string) (struct{}, error) {
	current := In(tx).ID
	for _, id := range ids {
		if id != current {
			records.Delete(tx, id)
		}
	}
	return struct{}{}, nil
}

func (s *Store) collectRegularly(ctx context.Context) {
	for wake.Sleep(ctx, keepAtLeast) {
		if err := s.collect(ctx, time.Now()); err != nil {
			s.log.Debug("old revisions were not dropped this time", "error", err)
		}
	}
}

// collect drops the revisions that are due. The blob store then frees their blobs.
func (s *Store) collect(ctx context.Context, now time.Time) error {
	var due []string
	unpinned := slices.DeleteFunc(s.stored(), func(r record) bool { return r.Replaced.IsZero() })
	if len(unpinned) == 0 {
		return nil
	}
	pinned := map[string]bool{}
	s.group.View(func(tx *consensus.Tx) {
		for _, list := range s.keepers {
			list(tx, func(id string) { pinned[id] = true })
		}
	})
	unpinned = slices.DeleteFunc(unpinned, func(r record) bool { return pinned[r.Revision.ID] })
	slices.SortFunc(unpinned, func(a, b record) int { return b.Replaced.Compare(a.Replaced) })
	for newer, r := range unpinned {
		if age := now.Sub(r.Replaced); age > keepFor || age > keepAtLeast && newer >= keepUnpinned {
			due = append(due, r.Revision.ID)
		}
	}
	if len(due) == 0 {
		return nil
	}
	_, err := s.drop.Submit(ctx, due)
	return err
}

func (s *Store) stored() (all []record) {
	s.group.View(func(tx *consensus.Tx) {
		for _, r := range records.Scan(tx, "", "") {
			all = append(all, r)
		}
	})
	return all
}

func (s *Store) neededBlobs(yield func(hash string)) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	manifests := map[string]bool{}
	for _, r := range s.stored() {
		manifests[r.Revision.States] = true
		for _, source := range r.Revision.Sources {
			manifests[source.States], manifests[source.Pillar] = true, true
		}
	}
	if s.supplier != nil {
		s.supplier.Trees(func(hash string) { manifests[hash] = true })
	}
	for manifest := range manifests {
		yield(manifest)
		hashes, err := s.blobsOf(ctx, manifest)
		if err != nil {
			s.log.Warn("cannot tell which blobs a revision needs", "error", err)
		}
		for _, hash := range hashes {
			yield(hash)
		}
	}
}

func (s *Store) blobsOf(ctx context.Context, manifest string) ([]string, error) {
	if hashes, ok := s.packs.Get(manifest); ok {
		return hashes, nil
	}
	t, err := s.trees.Open(ctx, manifest)
	if err != nil {
		return nil, err
	}
	hashes := slices.Sorted(slices.Values(t.Blobs()))
	s.packs.Put(manifest, hashes, len(hashes)+1)
	return hashes, nil
}

// RelayBlob returns a blob of some revision's state tree, and refuses any other:
// pillar sources and results lie in the same store.
func (s *Store) RelayBlob(ctx context.Context, hash string) ([]byte, error) {
	if !s.inStates(ctx, s.Current(), hash) && !s.inAnyStates(ctx, hash) {
		// The relay may have heard of a revision before this master has.
		if err := s.group.Sync(ctx); err != nil {
			return nil, err
		}
		if !s.inAnyStates(ctx, hash) {
			return nil, fmt.Errorf("%w: blob %.12q is in no state tree that the masters keep", ErrUnknown, hash)
		}
	}
	return s.blobs.Get(ctx, hash)
}

func (s *Store) inAnyStates(ctx context.Context, hash string) bool {
	return slices.ContainsFunc(s.stored(), func(r record) bool { return s.inStates(ctx, r.Revision, hash) })
}

func (s *Store) inStates(ctx context.Context, r Revision, hash string) bool {
	hashes, _ := s.blobsOf(ctx, r.States) // a tree that cannot be opened vouches for nothing
	_, found := slices.BinarySearch(hashes, hash)
	return found
}
