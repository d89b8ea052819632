// Package keyring shares the GPG keys of the master that runs from a Salt config
// with the other masters, so that any of them can decrypt pillar. The keys lie
// in raft, sealed with the cluster's key.
//
// Call [New] before the group runs, run [Store.Run], and take keys from [Store.Keys].
package keyring

import (
	"bytes"
	"context"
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
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/policy/gpg"
)

// SharePeriod is how soon a change to the folder reaches the other masters.
const SharePeriod = 2 * time.Second

const (
	purpose = "gpg keyring"
	// sealedKeys holds, under "", what [gpg.Keyring.Export] gave.
	sealedKeys consensus.Table[[]byte] = "gpg-keyring"
)

// Store is the cluster's GPG keys, as one master sees them. It is safe for concurrent use.
type Store struct {
	cluster *cluster.Cluster
	dir     string
	log     *slog.Logger
	put     consensus.Command[[]byte, struct{}]

	own, shared memo
}

// New adds the keys to a cluster that has yet to run. dir is this master's
// gpg_keydir, or "" if it has none.
func New(c *cluster.Cluster, dir string, log *slog.Logger) *Store {
	put := consensus.Define(c.Group, "keyring/put", func(tx *consensus.Tx, sealed []byte) (none struct{}, _ error) {
		sealedKeys.Put(tx, "", sealed)
		return none, nil
	})
	return &Store{cluster: c, dir: dir, log: log, put: put}
}

// Keys gives the keys that this master's folder holds now or, if it has no such
// folder, those last shared.
func (s *Store) Keys() (*gpg.Keyring, error) {
	if keys, err := s.fromFolder(); !errors.Is(err, fs.ErrNotExist) {
		return keys, err
	}
	return s.fromRaft()
}

func (s *Store) fromFolder() (*gpg.Keyring, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, fmt.Errorf("gpg_keydir: %w", err)
	}
	agentKeys, _ := os.ReadDir(filepath.Join(s.dir, "private-keys-v1.d")) // older folders lack it
	var stamp strings.Builder
	for _, entry := range append(entries, agentKeys...) {
		if info, err := entry.Info(); err == nil {
			fmt.Fprintln(&stamp, info.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return s.own.get(stamp.String(), func() (*gpg.Keyring, error) { return gpg.ReadKeyring(os.DirFS(s.dir)) })
}

func (s *Store) fromRaft() (*gpg.Keyring, error) {
	var sealed []byte
	if s.cluster.Group.View(func(tx *consensus.Tx) { sealed, _ = sealedKeys.Get(tx, "") }); sealed == nil {
		return nil, errors.New("the cluster has no GPG keys; put them in the gpg_keydir of the master that has a Salt config")
	}
	return s.shared.get(string(sealed), func() (*gpg.Keyring, error) {
		exported, err := s.cluster.Unseal(purpose, sealed)
		if err != nil {
			return nil, err
		}
		return gpg.Import(exported)
	})
}

// Run shares the folder's keys whenever they change, until ctx ends. A folder
// that is missing or unreadable changes nothing; an empty one withdraws them.
func (s *Store) Run(ctx context.Context) error {
	if s.dir == "" {
		return nil
	}
	select {
	case <-s.cluster.Ready():
	case <-ctx.Done():
	}
	var done *gpg.Keyring
	for ctx.Err() == nil {
		if keys, err := s.fromFolder(); err == nil && keys != done {
			if err := s.share(ctx, keys); err == nil {
				done = keys
			} else if ctx.Err() == nil {
				s.log.Warn("cannot share the GPG keys with the other masters yet", "error", err)
			}
		}
		wake.Sleep(ctx, SharePeriod)
	}
	return nil
}

func (s *Store) share(ctx context.Context, keys *gpg.Keyring) error {
	if old, err := s.fromRaft(); err == nil && bytes.Equal(old.Export(), keys.Export()) {
		return nil
	}
	_, err := s.put.Submit(ctx, s.cluster.Seal(purpose, keys.Export()))
	return err
}

// memo keeps a keyring, and so the secrets that it has opened, while its source is unchanged.
type memo struct {
	mu    sync.Mutex
	stamp string
	keys  *gpg.Keyring
}

func (m *memo) get(stamp string, load func() (*gpg.Keyring, error)) (_ *gpg.Keyring, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.keys == nil || m.stamp != stamp {
		m.stamp = stamp
		m.keys, err = load()
	}
	return m.keys, err
}
