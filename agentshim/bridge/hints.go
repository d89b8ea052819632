package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/fxamacker/cbor/v2"
)

const (
	hintsFile    = "minions.cbor"
	hintsVersion = 1
)

// hints is what the bridge keeps on disk. It only improves the first guess at
// who a connection belongs to, so losing it costs a sign-in and nothing else.
type hints struct {
	Version int             `cbor:"1,keyasint"`
	Minions map[string]hint `cbor:"2,keyasint"`
}

type hint struct {
	Addr     []byte `cbor:"1,keyasint"`
	Trusting bool   `cbor:"2,keyasint,omitempty"`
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
			m.addr, _ = netip.AddrFromSlice(hint.Addr)
			m.trusting.Store(hint.Trusting)
		}
	}
}

func readHints(path string) (map[string]hint, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var saved hints
	if err := cbor.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	if saved.Version != hintsVersion {
		return nil, fmt.Errorf("unknown version %d", saved.Version)
	}
	return saved.Minions, nil
}

// saveHints writes the hints if any connection has been bound since last time.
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
	data, err := cbor.Marshal(hints{Version: hintsVersion, Minions: minions})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, hintsFile)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// newHints returns the hints, or nil if they are as they last were.
func (b *binder) newHints() map[string]hint {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.hintsChanged {
		return nil
	}
	b.hintsChanged = false
	minions := map[string]hint{}
	for _, m := range b.roster.all() {
		minions[m.id] = hint{Addr: m.addr.AsSlice(), Trusting: m.trusting.Load()}
	}
	return minions
}
