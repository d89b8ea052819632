package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
)

const (
	hintsFile    = "minions.cbor"
	hintsVersion = 1
)

// hints is what the bridge keeps on disk. Losing it costs each minion a sign-in
// or two, and puts off its sweep until after its next job.
type hints struct {
	Version int             `cbor:"1,keyasint"`
	Minions map[string]hint `cbor:"2,keyasint"`
}

type hint struct {
	Addr     []byte `cbor:"1,keyasint"`
	Trusting bool   `cbor:"2,keyasint,omitempty"`
	Sweep    int64  `cbor:"3,keyasint,omitempty"` // when one is due, in Unix seconds
	Proof    []byte `cbor:"4,keyasint,omitempty"` // of its publish key
}

func (s *server) loadHints() {
	if s.config.Dir == "" {
		return
	}
	path := filepath.Join(s.config.Dir, hintsFile)
	saved, err := readHints(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.config.Log.Warn("starting without the minions' last addresses", "file", path, "error", err)
	}
	for id, hint := range saved {
		if m := s.accepted(id); m != nil {
			addr, _ := netip.AddrFromSlice(hint.Addr)
			s.roster.move(m, addr)
			m.trusting.Store(hint.Trusting)
			m.publish.proof.Store(&hint.Proof)
			if hint.Sweep > 0 {
				m.litter.due, m.litter.more = time.Unix(hint.Sweep, 0), true
			}
		}
	}
}

func readHints(path string) (map[string]hint, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var saved hints
	if err := codec.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Version != hintsVersion {
		return nil, fmt.Errorf("unknown version %d", saved.Version)
	}
	return saved.Minions, nil
}

// saveHints writes the hints if they have changed.
func (s *server) saveHints() {
	minions := s.binder.newHints()
	if s.config.Dir == "" || minions == nil {
		return
	}
	if err := writeHints(s.config.Dir, minions); err != nil {
		s.complaints.warn("cannot save the minions' addresses", "error", err)
	}
}

func writeHints(dir string, minions map[string]hint) error {
	data, err := codec.Marshal(hints{Version: hintsVersion, Minions: minions})
	if err != nil {
		return err
	}
	if err := datadir.MkdirAll(dir); err != nil {
		return err
	}
	return datadir.WriteFile(filepath.Join(dir, hintsFile), data, 0o600)
}

// newHints returns the hints, or nil if they are as they last were.
func (b *binder) newHints() map[string]hint {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.roster.changed.Swap(false) {
		return nil
	}
	minions := map[string]hint{}
	for _, m := range b.roster.all() {
		h := hint{Addr: m.addr.AsSlice(), Trusting: m.trusting.Load(), Sweep: max(0, m.litter.next().Unix())}
		if proof := m.publish.proof.Load(); proof != nil {
			h.Proof = *proof
		}
		minions[m.id] = h
	}
	return minions
}
