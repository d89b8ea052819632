package mesh

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/gossip"
)

const (
	askEvery  = 10 * time.Second
	tellEvery = 500 * time.Millisecond

	// siblingsFile lets a relay that starts without a way up find its siblings.
	siblingsFile    = "siblings.cbor"
	siblingsVersion = 1
)

type siblingsRecord struct {
	Version  int               `cbor:"1,keyasint"`
	Siblings sitewire.Siblings `cbor:"2,keyasint"`
}

func (m *Mesh) openCircle(listen netip.AddrPort) (err error) {
	// The masters can always say it again, so a file that cannot be read is passed over.
	var record siblingsRecord
	data, _ := os.ReadFile(filepath.Join(m.config.Dir, siblingsFile))
	if codec.Unmarshal(data, &record) == nil && record.Version == siblingsVersion && len(record.Siblings.Key) == 32 {
		m.known = record.Siblings
	} else {
		m.known.Key = m.Identity.Derive("gossip alone")
	}
	m.circle, err = gossip.Open(gossip.Config{Name: m.Identity.Name, Listen: listen, Advertise: m.advertise, Key: m.known.Key, Log: m.config.Log})
	return err
}

// siblings lists those that may forward for this relay, best first.
func (m *Mesh) siblings() []gossip.Standing {
	if m.circle == nil {
		return nil
	}
	list := m.circle.Siblings()
	return list[:min(len(list), MaxVia)]
}

// keepMeeting learns of siblings from the masters, and calls on those that are missing.
func (m *Mesh) keepMeeting(ctx context.Context) {
	for m.circle != nil && ctx.Err() == nil {
		rerouted := m.rerouted.Next()
		if w := m.live(); w != nil {
			if err := m.ask(ctx, w); err != nil {
				m.config.Log.Debug("cannot learn of siblings", "error", err)
			}
		}
		m.circle.Meet(ctx, m.known.Addresses)
		select {
		case <-rerouted:
		case <-time.After(askEvery):
		case <-ctx.Done():
		}
	}
}

func (m *Mesh) ask(ctx context.Context, master link.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, askEvery)
	defer cancel()
	var told sitewire.Siblings
	if err := link.Call(ctx, master, sitewire.SiblingsCall, m.circle.Address(), &told); err != nil || reflect.DeepEqual(told, m.known) {
		return err
	}
	if err := m.circle.Rekey(told.Key); err != nil {
		return err
	}
	m.known = told
	data, err := codec.Marshal(siblingsRecord{siblingsVersion, told})
	if err != nil {
		return err
	}
	return datadir.WriteFile(filepath.Join(m.config.Dir, siblingsFile), data, 0o600)
}

// keepTelling passes this relay's standing round, and shares the site's
// bandwidth among the relays whose ways lead out of it.
func (m *Mesh) keepTelling(ctx context.Context) {
	for m.circle != nil {
		standing := gossip.Standing{Forward: m.ForwardAddress()}
		if w := m.live(); w != nil {
			standing.Hops, standing.Outward = len(w.Path), w.outward
		}
		m.circle.Tell(standing)
		if throttle := m.config.Link.Throttle; throttle != nil {
			shares := int64(1)
			for _, s := range m.circle.Siblings() {
				if s.Outward {
					shares++
				}
			}
			throttle.Set(m.config.Bandwidth / shares)
		}
		if !wake.Sleep(ctx, tellEvery) {
			return
		}
	}
}
