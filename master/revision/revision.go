// Package revision decides which state trees, pillar sources and Salt options
// the cluster serves.
//
// A [Revision] is immutable, and merges ordered sources: what was published, the
// folders of the one master that runs from a Salt config, and around those what a
// [Supplier] keeps. Its trees lie in the blob store, so any master serves it, also
// while that one is down.
//
// Call [New] and [Store.Keep] before the group runs. Serve
// [Store.Streams] to the other masters, and run [Store.Run]. Call [Store.Refresh]
// before each job, and for each request of a node that no job pins.
package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/wake"
)

// The names of the store's own sources, first to last in precedence.
const (
	Published = "published"
	Folders   = "folders"
)

// Revision is one version of all that nodes are served.
type Revision struct {
	ID      string   `cbor:"1,keyasint"`
	States  string   `cbor:"2,keyasint,omitempty"` // the sources' state trees, merged
	Sources []Source `cbor:"3,keyasint,omitempty"`
}

// Source is one part of a revision: two trees, by their hashes.
type Source struct {
	Name   string `cbor:"1,keyasint"`
	States string `cbor:"2,keyasint,omitempty"`
	// Pillar has an environment for each pillarenv. That of Folders has one for
	// each folder instead, and the master's config, sealed, as its options.
	Pillar string `cbor:"3,keyasint,omitempty"`
	// Master names the one that rescans the source, if any still does.
	Master string `cbor:"4,keyasint,omitempty"`
	// Ahead puts a supplied source before the folders, not after them.
	Ahead bool `cbor:"5,keyasint,omitempty"`
	// Joins keeps its [tree.AnyEnv] to the environments that some source names.
	Joins bool `cbor:"6,keyasint,omitempty"`
}

// emptyID names the revision that a cluster begins with.
const emptyID = "empty"

// ErrUnknown is wrapped by the error for a revision that is not kept.
var ErrUnknown = errors.New("no such revision")

// Source returns the source of that name, which is empty if r lacks it.
func (r Revision) Source(name string) Source {
	if i := slices.IndexFunc(r.Sources, func(s Source) bool { return s.Name == name }); i >= 0 {
		return r.Sources[i]
	}
	return Source{Name: name}
}

// ForRelay is what a relay may know of r. The empty revision counts as live,
// since the first scan may be under way.
func (r Revision) ForRelay() sitewire.Revision {
	return sitewire.Revision{
		ID: r.ID, States: r.States, Pillar: r.pillarDigest(),
		Live: r.ID == emptyID || r.Source(Folders).Master != "",
	}
}

func (r Revision) pillarDigest() string {
	var hashes []byte
	for _, source := range r.Sources {
		if source.Name == Published || source.Name == Folders {
			hashes = fmt.Appendf(hashes, "%s/", source.Pillar)
		} else if source.Pillar != "" {
			hashes = fmt.Appendf(hashes, "%q %s/", source.Name, source.Pillar)
		}
	}
	return tree.HashOf(hashes)
}

// Config describes one master's store.
type Config struct {
	Group  *consensus.Group
	Blobs  *blobs.Store
	Sealer Sealer
	// Conf is nil unless this master runs from a Salt config, whose folders it then serves.
	Conf *saltconf.Master
	// PillarFolders are shell patterns for the folders that Conf's pillar is made from.
	PillarFolders []string
	Log           *slog.Logger
}

// Store is the cluster's revisions, as one master sees them. It is safe for concurrent use.
type Store struct {
	group  *consensus.Group
	blobs  *blobs.Store
	sealer Sealer
	conf   *saltconf.Master
	log    *slog.Logger

	trees    *tree.Cache
	settings *lru.Cache[string, *saltconf.Master] // by pillar digest
	packs    *lru.Cache[string, []string]         // the blobs of a tree, in order

	advance consensus.Command[advance, bool]
	drop    consensus.Command[[]string, struct{}]

	keepers  []func(*consensus.Tx, func(id string)) // set before Run
	supplier Supplier                               // likewise; it may be nil

	folders  *folders // nil without a config
	rescans  chan chan error
	caughtUp bool // with the log; Run alone uses it

	changed  wake.Signal
	mu       sync.Mutex
	current  Revision
	warnings []string // of the latest scan
}

const (
	cachedSettings = 4
	cachedPacks    = 100_000 // hashes
)

// New adds revisions to a group that has yet to run.
func New(config Config) (*Store, error) {
	s := &Store{
		group: config.Group, blobs: config.Blobs, sealer: config.Sealer, conf: config.Conf, log: cmp.Or(config.Log, slog.Default()),
		trees:    tree.NewCache(config.Blobs.Get),
		settings: lru.New[string, *saltconf.Master](cachedSettings),
		packs:    lru.New[string, []string](cachedPacks),
		rescans:  make(chan chan error),
		current:  Revision{ID: emptyID},
	}
	if config.Conf != nil {
		var err error
		if s.folders, err = s.newFolders(config.PillarFolders); err != nil {
			return nil, err
		}
	}
	s.advance = consensus.Define(s.group, "revision/advance", s.applyAdvance)
	s.drop = consensus.Define(s.group, "revision/drop", applyDrop)
	s.group.OnLoad(func(tx *consensus.Tx) { s.setCurrent(In(tx)) })
	s.group.WhileLeader(s.collectRegularly)
	s.blobs.Keep(s.neededBlobs)
	return s, nil
}

// record is a stored revision.
type record struct {
	Revision Revision  `cbor:"1,keyasint"`
	Replaced time.Time `cbor:"2,keyasint,omitzero"` // zero while it is current
}

const (
	records consensus.Table[record] = "revisions"
	head    consensus.Table[string] = "revision-head" // under "", the current one's id
)

// In returns the revision that is current in tx. A command that pins a job takes
// it from here, and so misses no publication through another master.
func In(tx *consensus.Tx) Revision {
	id, ok := head.Get(tx, "")
	if !ok {
		return Revision{ID: emptyID}
	}
	found, _ := records.Get(tx, id)
	return found.Revision
}

// Current returns the newest revision that this master knows. It scans nothing.
func (s *Store) Current() Revision {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

func (s *Store) setCurrent(r Revision) {
	s.mu.Lock()
	s.current = r
	s.mu.Unlock()
	s.changed.Fire()
}

// Changed returns a channel that is closed when the current revision next changes.
// Take it before calling [Store.Current].
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

// Get finds a revision by its id; "" gives the current one.
func (s *Store) Get(ctx context.Context, id string) (Revision, error) {
	switch current := s.Current(); id {
	case "", current.ID:
		return current, nil
	case emptyID:
		return Revision{ID: emptyID}, nil
	}
	if r, ok := s.find(id); ok {
		return r, nil
	}
	if err := s.group.Sync(ctx); err != nil {
		return Revision{}, err
	}
	if r, ok := s.find(id); ok {
		return r, nil
	}
	return Revision{}, fmt.Errorf("%w: %.16q was replaced, and no open job keeps it", ErrUnknown, id)
}

func (s *Store) find(id string) (Revision, bool) {
	var found record
	var ok bool
	s.group.View(func(tx *consensus.Tx) { found, ok = records.Get(tx, id) })
	return found.Revision, ok
}

// States opens a revision's state tree.
func (s *Store) States(ctx context.Context, r Revision) (*tree.Tree, error) {
	return s.trees.Open(ctx, r.States)
}

func (s *Store) put(ctx context.Context, blob []byte) error {
	_, err := s.blobs.Put(ctx, blob)
	return err
}
