package devices

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	maxPins = 32  // of one device: its own, and its jump hosts' over time
	maxWord = 300 // bytes of an address, a user or a cause
)

// news is a relay's, with its memory and configurations sealed.
type news struct {
	Relay string              `cbor:"1,keyasint"`
	News  sitewire.DeviceNews `cbor:"2,keyasint"`
}

// RelayStreams gives the handlers for enrolled relays.
func (s *Store) RelayStreams() link.Mux {
	return link.Mux{
		sitewire.DeviceNewsCall:   link.Handle(s.takeNews),
		sitewire.DeviceMemoryCall: link.Handle(s.recall),
		sitewire.DeviceConfigCall: link.Handle(s.serveConfig),
		sitewire.DeviceLoginCall:  link.Handle(s.serveLogin),
	}
}

func purpose(what, id string) string { return what + " of device " + id }

func (s *Store) takeNews(ctx context.Context, peer *x509.Certificate, in sitewire.DeviceNews) (none struct{}, _ error) {
	if err := checkNews(in); err != nil {
		return none, err
	}
	in.Memory.Data = s.Sealer.Seal(purpose("memory", in.ID), in.Memory.Data)
	for i := range in.Configs {
		c := &in.Configs[i]
		c.Text.Data, c.Time = s.Sealer.Seal(purpose("configuration", in.ID), c.Text.Data), min(c.Time, sitewire.At(time.Now()))
	}
	return s.learn.Submit(ctx, news{identity.Of(peer).Name, in})
}

func checkNews(in sitewire.DeviceNews) error {
	sound := len(in.Memory.Data) <= sitewire.MaxDeviceMemory && len(in.Configs) <= sitewire.ConfigsAtOnce
	for _, c := range in.Configs {
		sound = sound && len(c.Text.Data) <= sitewire.MaxDeviceConfig && max(len(c.Cause), len(c.JID), len(c.User)) <= maxWord
	}
	for address, key := range in.Pins.Keys {
		sound = sound && len(address) <= maxWord && len(key) <= maxKeyText
	}
	if !sound {
		return fmt.Errorf("the news of %.80q is over a limit", in.ID)
	}
	return nil
}

func errNotHeld(relay, id string) error {
	return fmt.Errorf("relay %s does not hold a device %.80q", relay, id)
}

func (s *Store) applyNews(tx *consensus.Tx, in news) (none struct{}, _ error) {
	id := in.News.ID
	r, known := rows.Get(tx, id)
	if !known || fleet.HolderIn(tx, id) != in.Relay || r.Device.Term != in.News.Term {
		return none, errNotHeld(in.Relay, id)
	}
	if old, _ := memories.Get(tx, id); in.News.Memory.Seq > old.Seq {
		memories.Put(tx, id, in.News.Memory)
	}
	for _, c := range in.News.Configs {
		if c.Seq > r.Saved {
			r.Saved = c.Seq
			s.addVersion(tx, id, c)
		}
	}
	r.pin(in.News.Pins)
	rows.Put(tx, id, r)
	return none, nil
}

// pin adds the keys that a relay met. It never replaces one.
func (r *row) pin(met sitewire.Pins) {
	pins := &r.Device.Pins
	if met.Round != pins.Round {
		return
	}
	if pins.Keys == nil {
		pins.Keys = map[string]string{}
	}
	for _, address := range slices.Sorted(maps.Keys(met.Keys)) {
		if pins.Keys[address] == "" && len(pins.Keys) < maxPins {
			pins.Keys[address] = met.Keys[address]
		}
	}
}

// asHolder reads the newest state for the relay that holds a device.
func (s *Store) asHolder(ctx context.Context, peer *x509.Certificate, id string, read func(*consensus.Tx) error) error {
	err := s.Group.Sync(ctx)
	if err == nil {
		s.Group.View(func(tx *consensus.Tx) {
			if relay := identity.Of(peer).Name; fleet.HolderIn(tx, id) == relay {
				err = read(tx)
			} else {
				err = errNotHeld(relay, id)
			}
		})
	}
	return err
}

func (s *Store) recall(ctx context.Context, peer *x509.Certificate, query sitewire.DeviceQuery) (memory sitewire.DeviceMemory, err error) {
	err = s.asHolder(ctx, peer, query.ID, func(tx *consensus.Tx) (err error) {
		var known bool
		if memory, known = memories.Get(tx, query.ID); known {
			memory.Data, err = s.Sealer.Unseal(purpose("memory", query.ID), memory.Data)
		}
		return err
	})
	return memory, err
}

func (s *Store) serveConfig(ctx context.Context, peer *x509.Certificate, query sitewire.DeviceQuery) (text sitewire.Body, err error) {
	err = s.asHolder(ctx, peer, query.ID, func(tx *consensus.Tx) (err error) {
		text, err = s.config(tx, query.ID, query.Version)
		return err
	})
	return text, err
}
