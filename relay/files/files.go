// Package files is a relay's copy of the state trees.
//
// A [Store] fetches each blob from the masters once, however many nodes want
// it, and keeps it in a folder of bounded size. [Store.Hold] fetches a tree
// ahead of need, so that a site which is cut off still serves it.
package files

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/tree"
)

// MaxHeldFile is the size of the largest file that [Store.Hold] fetches. Larger
// ones cross the link when a node first asks for them.
const MaxHeldFile = 1 << 20

const (
	parallelFetches = 8 // for one Hold, and for all reading ahead
	readAheadPacks  = 4 // of one file
	readAheadTime   = 10 * time.Minute
)

// Store serves state trees. It is safe for concurrent use.
type Store struct {
	fetch    tree.Fetch
	trees    *tree.Cache
	disk     *disk // nil if nothing is kept
	fetching keylock.Set

	lifetime context.Context // of reading ahead
	stop     context.CancelFunc
	mu       sync.Mutex
	ahead    map[string]bool // the blobs that are being read ahead
	readers  sync.WaitGroup
}

// New returns a store that keeps up to maxBytes in dir, and takes over what an
// earlier one left there. With dir "" it keeps nothing on disk. Close it after use.
func New(dir string, maxBytes int64, fetch tree.Fetch) (*Store, error) {
	s := &Store{fetch: fetch, ahead: map[string]bool{}}
	if dir == "" {
		s.trees = tree.NewCache(fetch)
	} else {
		var err error
		if s.disk, err = openDisk(dir, maxBytes); err != nil {
			return nil, fmt.Errorf("open the relay's copy of the state trees: %w", err)
		}
		s.trees = tree.NewCache(s.Blob)
	}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Close stops reading ahead, and waits for that to end.
func (s *Store) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.readers.Wait()
}

// Open returns the tree whose manifest has that hash; "" is the empty tree.
func (s *Store) Open(ctx context.Context, manifest string) (endpoint.Files, error) {
	t, err := s.trees.Open(ctx, manifest)
	switch {
	case err != nil:
		return nil, err
	case s.disk == nil:
		return t, nil
	}
	return aheadTree{t, s}, nil
}

// Tree is Open for a reader of small files, which needs nothing read ahead.
func (s *Store) Tree(ctx context.Context, manifest string) (*tree.Tree, error) {
	return s.trees.Open(ctx, manifest)
}

// Hold puts a tree on disk, all but its large files, and keeps it there until
// another has been held in its place. Call it again after a restart: it needs
// no link if the tree is intact, and mends it if not. After a failure, the next
// call resumes.
func (s *Store) Hold(ctx context.Context, manifest string) error {
	t, err := s.trees.Open(ctx, manifest)
	if err != nil || s.disk == nil {
		return err
	}
	unlock, err := s.fetching.Lock(ctx, "hold")
	if err != nil {
		return err
	}
	defer unlock()
	wanted := t.Packs(MaxHeldFile)
	if manifest != "" {
		wanted = append(wanted, manifest)
	}
	s.disk.want(wanted)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFetches)
	for _, hash := range wanted {
		group.Go(func() error {
			if s.disk.verified(hash) {
				return nil
			}
			_, err := s.load(ctx, hash)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("hold tree %.12s: %w", manifest, err)
	}
	return s.disk.hold(wanted)
}

// load returns a blob from the disk, or else from the masters. If only keeping
// it failed, it returns both the blob and the error.
func (s *Store) load(ctx context.Context, hash string) ([]byte, error) {
	unlock, err := s.fetching.Lock(ctx, hash)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if blob, ok := s.disk.read(hash); ok {
		return blob, nil
	}
	blob, err := s.fetch(ctx, hash)
	if err != nil {
		return nil, err
	}
	if tree.HashOf(blob) != hash {
		return nil, fmt.Errorf("blob %.12s from the masters is %w", hash, tree.ErrDamaged)
	}
	return blob, s.disk.write(hash, blob)
}

// Blob returns a blob from the disk, or else fetches it. A full disk does not stop it.
func (s *Store) Blob(ctx context.Context, hash string) ([]byte, error) {
	if !tree.ValidHash(hash) {
		return nil, fmt.Errorf("%.80q is not a hash", hash)
	}
	if s.disk == nil {
		return s.fetch(ctx, hash)
	}
	blob, err := s.load(ctx, hash)
	if blob != nil {
		return blob, nil
	}
	return nil, err
}

// aheadTree fetches a large file's next packs while a node reads this one, so
// that the link's round trip is paid once per file.
type aheadTree struct {
	*tree.Tree
	store *Store
}

func (t aheadTree) Read(ctx context.Context, env, path string, offset int64, limit int) ([]byte, error) {
	for _, hash := range t.Ahead(env, path, offset, readAheadPacks) {
		t.store.readAhead(hash)
	}
	return t.Tree.Read(ctx, env, path, offset, limit)
}

func (s *Store) readAhead(hash string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ahead[hash] || len(s.ahead) >= parallelFetches || s.lifetime.Err() != nil || !s.disk.worthFetching(hash) {
		return
	}
	s.ahead[hash] = true
	s.readers.Go(func() {
		ctx, cancel := context.WithTimeout(s.lifetime, readAheadTime)
		defer cancel()
		_, _ = s.load(ctx, hash) // the node's own read tries again, and reports
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ahead, hash)
	})
}
