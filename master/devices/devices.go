// Package devices is the masters' side of switches and routers: which there are,
// which relay holds each, their pinned host keys, and the history of their
// configurations. To the rest of the masters a device is a node like any other.
// A host with no agent is held in the same way, with a sealed login.
//
// Call [Open] before the group runs, and serve [Store.RelayStreams] to relays.
package devices

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	rows     consensus.Table[row]                   = "devices"
	memories consensus.Table[sitewire.DeviceMemory] = "devices.memory" // sealed

	rowFormat = 1
)

// row is a device. Its site and its holder are in the fleet.
type row struct {
	Format int             `cbor:"1,keyasint"`
	Device sitewire.Device `cbor:"2,keyasint"`
	// Saved is the Seq of the last configuration taken in this term.
	Saved uint64 `cbor:"3,keyasint,omitempty"`
}

// Config holds a store's collaborators.
type Config struct {
	Group  *consensus.Group
	Sealer fleet.Sealer
	Fleet  *fleet.Fleet
	Events *events.Log
	// Home is the site of this master's own relay, if it has one. It counts as a site before that relay has started.
	Home string
	Log  *slog.Logger
}

// Store is safe for concurrent use.
type Store struct {
	Config
	add    consensus.Command[addition, []client.DeviceChange]
	remove consensus.Command[removal, []client.DeviceChange]
	assign consensus.Command[[]handover, struct{}]
	learn  consensus.Command[news, struct{}]
}

// Open defines the commands of devices, and the leader's duty to keep each with a relay.
func Open(config Config) *Store {
	s := &Store{Config: config}
	s.add = consensus.Define(s.Group, "devices.add", s.applyAddition)
	s.remove = consensus.Define(s.Group, "devices.remove", s.applyRemoval)
	s.assign = consensus.Define(s.Group, "devices.assign", s.applyHandovers)
	s.learn = consensus.Define(s.Group, "devices.news", s.applyNews)
	s.Group.WhileLeader(s.keepAssigned)
	return s
}

// List describes every device. Only the leader knows which are up.
func (s *Store) List() []client.Device {
	list := []client.Device{}
	s.Group.View(func(tx *consensus.Tx) {
		for id, r := range rows.Scan(tx, "", "") {
			list = append(list, client.Device{ID: id, HostKey: r.Device.Pins.Keys[""]})
		}
	})
	for i := range list {
		d, at := &list[i], s.Fleet.Presence.Find(list[i].ID)
		d.Site, d.Relay, d.Up, d.Problem, d.LastSeen = at.Site, at.Holder, at.Up(), at.Trouble, at.LastSeen.Std()
		if grains, err := s.Fleet.Grains(d.ID); err == nil {
			d.Driver = grains.Text("os")
		}
		switch {
		case d.Up:
		case !slices.Contains(at.SiteRelays, at.Holder):
			d.Problem = "no connected relay holds it"
		case d.Problem == "":
			d.Problem = "connecting"
		}
	}
	return list
}

// Held gives a relay's charge of each of ids, which is zero for one that it does
// not hold. With no ids it gives all that the relay holds.
func (s *Store) Held(relay string, ids ...string) map[string]sitewire.Device {
	if len(ids) == 0 {
		for id, place := range s.Fleet.Devices() {
			if place.Holder == relay {
				ids = append(ids, id)
			}
		}
	}
	held := map[string]sitewire.Device{}
	s.Group.View(func(tx *consensus.Tx) {
		for _, id := range ids {
			if r, known := rows.Get(tx, id); known && fleet.HolderIn(tx, id) == relay {
				held[id] = r.Device
			} else if fleet.HostKeyIn(tx, id) == "" {
				held[id] = sitewire.Device{}
			}
		}
	})
	return held
}

// known refuses an id that is no device's.
func (s *Store) known(id string) error {
	places := s.Fleet.Devices()
	if _, ok := places[id]; ok {
		return nil
	}
	return apierr.NotFound("there is no device %.80q%s", id, suggest.Or(id, slices.Sorted(maps.Keys(places)), "`brine device list` shows them"))
}
