package fleet

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
)

// devicePrefix begins what a device has in place of a key. No node can present
// such a key, so a device's id is taken, and relays serve it like any other.
const devicePrefix = "device "

func (n node) isDevice() bool { return strings.HasPrefix(n.Key.PEM, devicePrefix) }

// PutDevice makes id a device of a site, held by a relay or by none. The caller
// has checked that no host has that id. The site's relays are told even if nothing changed.
func (f *Fleet) PutDevice(tx *consensus.Tx, id, site, holder string) {
	old, _ := nodes.Get(tx, id)
	next := old
	if !old.isDevice() {
		next.Key.PEM = devicePrefix + strconv.FormatUint(tx.Index(), 10)
	}
	next.State, next.Key.Site, next.Holder = endpoint.Accepted, site, holder
	f.put(tx, id, old, next)
	tx.After(func() {
		f.Rekeyed.Publish(site, id)
		f.Presence.Changed.Fire()
	})
}

// DropDevice undoes PutDevice.
func (f *Fleet) DropDevice(tx *consensus.Tx, id string) {
	if old, _ := nodes.Get(tx, id); old.isDevice() {
		f.put(tx, id, old, node{Denied: old.Denied})
	}
}

// HolderIn gives the relay that holds a device, or "".
func HolderIn(tx *consensus.Tx, id string) string {
	n, _ := nodes.Get(tx, id)
	return n.Holder
}

// HostKeyIn says where the key of a host with that id stands, and gives "" if there is none.
func HostKeyIn(tx *consensus.Tx, id string) endpoint.KeyState {
	if n, _ := nodes.Get(tx, id); !n.isDevice() {
		return n.State
	}
	return ""
}

// Placement is where a device belongs.
type Placement struct{ Site, Holder string }

// Devices gives the place of each device.
func (f *Fleet) Devices() map[string]Placement {
	f.mu.RLock()
	defer f.mu.RUnlock()
	places := map[string]Placement{}
	for id := range f.roll.devices {
		m := f.roll.members[id]
		places[id] = Placement{m.site, m.holder}
	}
	return places
}
