// Package blobs keeps large, immutable data on every master, beside the raft log.
//
// A feature calls [Store.Put], which returns once a majority has the data on disk,
// and then commits the hash through raft. It names the hashes that it still needs
// through [Store.Keep]. In the background each master fetches the named blobs that it
// lacks, and removes those that nobody has named for a while. Callers compress.
package blobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/link"
)

// MaxSize is the size of the largest blob.
const MaxSize = 256 << 20

// ErrNotFound is wrapped by Get's error when no master that can be reached has the blob.
var ErrNotFound = errors.New("no master has a good copy")

// Group is what the store needs of a [consensus.Group].
type Group interface {
	Name() string
	Members() []consensus.Member
	Dial(ctx context.Context, member, stream string) (*link.Stream, error)
	Sync(ctx context.Context) error
	Ready() <-chan struct{}
}

// Config describes one master's store.
type Config struct {
	Dir   string
	Group Group
	// Grace is how long a blob may go unnamed before it is removed. The default is an hour.
	Grace time.Duration
	Log   *slog.Logger
}

// Store is one master's blobs, each in a file named by its SHA-256 in hex.
type Store struct {
	dir     string
	group   Group
	grace   time.Duration
	log     *slog.Logger
	keepers []func(yield func(hash string))

	// Copies to the slower masters outlive Put, but not Run.
	life   context.Context
	end    context.CancelFunc
	copies chan struct{}

	mu sync.Mutex
	// unnamed says since when each blob has been unwanted. It is not kept on disk,
	// so that no step of the clock can cut the grace short.
	unnamed map[string]time.Time
}

// Open opens the store in config.Dir, creating it if need be.
func Open(config Config) (*Store, error) {
	if err := datadir.MkdirAll(config.Dir); err != nil {
		return nil, err
	}
	datadir.RemovePartial(config.Dir)
	s := &Store{
		dir: config.Dir, group: config.Group, grace: cmp.Or(config.Grace, time.Hour), log: cmp.Or(config.Log, slog.Default()),
		copies: make(chan struct{}, maxCopies), unnamed: map[string]time.Time{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Hash gives the name that data has as a blob.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func isHash(name string) bool {
	return len(name) == 2*sha256.Size && strings.Trim(name, "0123456789abcdef") == ""
}

// Put stores data, and returns once a majority of the masters have synced it.
// The caller must not change data afterwards.
func (s *Store) Put(ctx context.Context, data []byte) (hash string, err error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("%d bytes are too many to store in one piece: the limit is %d", len(data), MaxSize)
	}
	select {
	case <-s.group.Ready():
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if hash, err = s.PutLocal(data); err != nil {
		return "", err
	}
	return hash, s.replicate(ctx, hash, data)
}

// PutLocal stores data on this master alone.
func (s *Store) PutLocal(data []byte) (hash string, err error) {
	hash = Hash(data)
	if s.renew(hash) {
		return hash, nil
	}
	if err := datadir.WriteFile(filepath.Join(s.dir, hash), data, 0o600); err != nil {
		return "", fmt.Errorf("store a blob on %s: %w", s.group.Name(), err)
	}
	return hash, nil
}

// renew starts a blob's grace anew, and reports whether a good copy is safely here.
func (s *Store) renew(hash string) bool {
	s.mu.Lock()
	delete(s.unnamed, hash)
	s.mu.Unlock()
	_, err := s.read(hash)
	return err == nil && datadir.SyncDir(s.dir) == nil // its writer may have yet to do that
}

// Get gives a blob, checked against its hash. One that is missing or damaged here is fetched from another master.
func (s *Store) Get(ctx context.Context, hash string) ([]byte, error) {
	data, err := s.read(hash)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = s.fetch(ctx, hash); err != nil {
		return nil, err
	}
	if _, err := s.PutLocal(data); err != nil {
		s.log.Warn("a fetched blob was not kept", "error", err)
	}
	return data, nil
}

// read gives the local copy. A damaged one counts as missing.
func (s *Store) read(hash string) ([]byte, error) {
	if !isHash(hash) {
		return nil, fmt.Errorf("%.80q is not the hash of a blob", hash)
	}
	data, err := os.ReadFile(filepath.Join(s.dir, hash))
	if err == nil && Hash(data) != hash {
		err = errors.New("its content does not match its hash")
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			s.log.Warn("a blob is damaged", "hash", hash, "error", err)
		}
		return nil, fs.ErrNotExist
	}
	return data, nil
}
