// Package keydir keeps a salt-master's pki_dir and one site of the fleet in step.
// Start at [Mirror.Adopt], and then [Mirror.Run].
//
// The site uses the key pair that lies there. Keys of nodes that are put there,
// moved or removed take effect as they would in Salt, and every change made
// through Brine is written there, so a salt-master can take over again.
package keydir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	lookEvery = time.Second
	// user is who changes made in the folder are recorded under.
	user          = "pki_dir"
	recordVersion = 1
)

// Mirror is one folder and its site.
type Mirror struct {
	Fleet *fleet.Fleet
	Site  string
	Dir   string
	// Record is a file of Brine's, which says how the folder was last left. It
	// tells a key that was deleted through Brine from one that is new there.
	Record string
	Log    *slog.Logger

	last  record
	files map[name]file
}

type record struct {
	Version int  `cbor:"1,keyasint"`
	Keys    keys `cbor:"2,keyasint"`
	// Passed are the files that were not taken, because another key has their id.
	Passed keys `cbor:"3,keyasint,omitempty"`
}

// Adopt gives the site the folder's key pair and keys. Call it before the site's relay starts.
func (m *Mirror) Adopt(ctx context.Context, pair endpoint.Secrets) error {
	stored, known, err := m.Fleet.StoredSecrets(m.Site)
	if err != nil {
		return err
	}
	if pair.Seed = stored.Seed; !pair.Equal(stored) {
		if known && pair.PublicKey != stored.PublicKey {
			m.Log.Warn("the master's key pair has been replaced; minions that have cached the old one will refuse it", "pki_dir", m.Dir)
		}
		if err := m.Fleet.SetSecrets(ctx, user, m.Site, pair); err != nil {
			return err
		}
	}
	if err := m.load(); err != nil {
		return err
	}
	return m.sync(ctx)
}

// CheckRecord refuses a [Mirror.Record] that cannot be read, and changes nothing.
func CheckRecord(path string) error { return (&Mirror{Record: path, Dir: "pki_dir"}).load() }

func (m *Mirror) load() error {
	data, err := os.ReadFile(m.Record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = codec.Unmarshal(data, &m.last)
	}
	if m.last.Version > recordVersion {
		return fmt.Errorf("%s is of version %d, and this release reads up to %d: upgrade Brine", m.Record, m.last.Version, recordVersion)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w; without it, the keys in %s are taken as they are", m.Record, err, m.Dir)
	}
	return nil
}

// Run follows both sides until ctx ends. Call it after Adopt.
func (m *Mirror) Run(ctx context.Context) error {
	var changed <-chan struct{}
	var stamps []time.Time
	for trouble := ""; wake.Sleep(ctx, lookEvery); {
		due := trouble != "" || !slices.Equal(stamps, m.stamps())
		select {
		case <-changed:
			due = true
		default:
		}
		if !due {
			continue
		}
		changed, stamps = m.Fleet.KeysChanged.Next(), m.stamps()
		if err := m.sync(ctx); err == nil {
			trouble = ""
		} else if err.Error() != trouble && ctx.Err() == nil {
			trouble = err.Error()
			m.Log.Warn("the keys in pki_dir are out of step", "error", err)
		}
	}
	return nil
}

// sync carries the folder's changes to the fleet, and then the fleet's to the folder.
func (m *Mirror) sync(ctx context.Context) error {
	found, err := m.read()
	if err != nil {
		return err
	}
	if err := m.takeIn(ctx, found); err != nil {
		return err
	}
	held, err := m.held(ctx)
	if err != nil {
		return err
	}
	if err := m.write(found, held); err != nil {
		return err
	}
	return m.save(found, held)
}

func (m *Mirror) save(found, held texts) error {
	next := record{Version: recordVersion, Keys: keys{}, Passed: keys{}}
	for n, pem := range held {
		next.Keys[n] = digestOf(pem)
	}
	for n, pem := range found {
		if sum := digestOf(pem); pem != "" && held[n] == "" && m.last.Keys[n] != sum {
			if next.Passed[n] = sum; m.last.Passed[n] != sum {
				m.Log.Warn("a key in pki_dir is passed over, since another holds its id", "file", filepath.Join(m.Dir, string(n)))
			}
		}
	}
	if maps.Equal(next.Keys, m.last.Keys) && maps.Equal(next.Passed, m.last.Passed) {
		return nil
	}
	data, err := codec.Marshal(next)
	if err == nil {
		err = datadir.WriteFile(m.Record, data, 0o600)
	}
	if err == nil {
		m.last = next
	}
	return err
}

func (m *Mirror) held(ctx context.Context) (texts, error) {
	all, err := m.Fleet.Keys(ctx)
	held := texts{}
	for _, k := range all.Nodes {
		if k.Site == m.Site && !strings.HasPrefix(k.ID, ".") { // Salt passes over hidden files
			held[nameOf(k.State, k.ID)] = k.PEM
		}
	}
	return held, err
}

func (m *Mirror) takeIn(ctx context.Context, found texts) error {
	held, err := m.held(ctx)
	if err != nil {
		return err
	}
	var added, removed []client.Key
	replaced := map[slot]bool{}
	for n, pem := range found {
		if sum := digestOf(pem); pem != "" && m.last.Keys[n] != sum && m.last.Passed[n] != sum && held[n] != pem {
			added, replaced[n.slot()] = append(added, m.key(n, pem)), true
		}
	}
	for n, pem := range held {
		// A folder that is gone, perhaps unmounted, revokes nobody.
		_, kept := found[n]
		if replaced[n.slot()] || !kept && m.last.Keys[n] == digestOf(pem) && m.exists(filepath.Dir(string(n))) {
			removed = append(removed, m.key(n, pem))
		}
	}
	slices.SortFunc(added, byPrecedence)
	if _, err := m.Fleet.ChangeKeys(ctx, user, client.KeysRequest{Action: "delete", Keys: removed}); err != nil {
		return err
	}
	_, err = m.Fleet.Import(ctx, added)
	return err
}

func (m *Mirror) key(n name, pem string) client.Key {
	return client.Key{ID: n.id(), State: n.state(), Site: m.Site, PEM: pem}
}
