// Package fleet is who the masters know: each node's key, site and grains, each
// site's secrets, and, on the leader alone, who is [Presence] present.
package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

// Sealer encrypts what must not lie in raft in the clear.
type Sealer interface {
	Seal(purpose string, plain []byte) []byte
	Unseal(purpose string, sealed []byte) ([]byte, error)
}

// Fleet is safe for concurrent use.
type Fleet struct {
	// Rekeyed has a topic for each site, which names the ids whose accepted key
	// changed. The empty name stands for the site's secrets.
	Rekeyed wake.Topics
	// KeysChanged fires when any key has, whatever its state.
	KeysChanged wake.Signal
	Presence    *Presence
	// Tickets may be set before the group runs.
	Tickets Tickets

	group    *consensus.Group
	sealer   Sealer
	events   *events.Log
	onRemove []func(tx *consensus.Tx, id string)
	founding keylock.Set
	decoded  *lru.Cache[digest, *value.Map]

	signIn     consensus.Command[signIn, endpoint.KeyState]
	changeKeys consensus.Command[keyChange, []client.Key]
	importKeys consensus.Command[keyChange, int]
	move       consensus.Command[move, struct{}]
	putGrains  consensus.Command[newGrains, struct{}]
	putAddress consensus.Command[relayAddress, struct{}]
	putSite    consensus.Command[newSite, struct{}]

	mu   sync.RWMutex
	roll roll
}

// Open defines the fleet's commands.
func Open(group *consensus.Group, sealer Sealer, log *events.Log) *Fleet {
	f := &Fleet{group: group, sealer: sealer, events: log, decoded: lru.New[digest, *value.Map](decodedGrainBytes)}
	f.Presence = &Presence{fleet: f}
	f.signIn = consensus.Define(group, "fleet.signin", f.applySignIn)
	f.changeKeys = consensus.Define(group, "fleet.keys", f.applyKeyChange)
	f.importKeys = consensus.Define(group, "fleet.import", f.applyImport)
	f.move = consensus.Define(group, "fleet.move", f.applyMove)
	f.putGrains = consensus.Define(group, "fleet.grains", f.applyGrains)
	f.putSite = consensus.Define(group, "fleet.site", f.applySite)
	f.putAddress = consensus.Define(group, "fleet.address", applyAddress)
	group.OnLoad(f.load)
	return f
}

// OnRemove has fn run, in the same raft entry, when a node's key stops being
// accepted. Call it before the group runs.
func (f *Fleet) OnRemove(fn func(tx *consensus.Tx, id string)) { f.onRemove = append(f.onRemove, fn) }

func (f *Fleet) load(tx *consensus.Tx) {
	loaded := newRoll()
	for id, n := range nodes.Scan(tx, "", "") {
		if n.State == endpoint.Accepted {
			loaded.add(id, n.member())
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.roll = loaded
}

// remember brings the memory in line with a row that has changed.
func (f *Fleet) remember(id string, n node) {
	if n.State != endpoint.Accepted {
		n = node{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.roll.set(id, n.member())
}

func (f *Fleet) member(id string) (member, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	m, ok := f.roll.members[id]
	return m, ok
}

// SiteOf gives the site of an accepted node, and "" for any other id.
func (f *Fleet) SiteOf(id string) string {
	m, _ := f.member(id)
	return m.site
}

// Belongs reports whether a node is accepted in a site. A follower catches up
// before it says no, since relays hear of new keys from the leader.
func (f *Fleet) Belongs(ctx context.Context, id, site string) bool {
	return f.SiteOf(id) == site || !f.group.IsLeader() && f.group.Sync(ctx) == nil && f.SiteOf(id) == site
}

// IDs lists the accepted nodes, in order. The caller must not change the list.
func (f *Fleet) IDs() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.roll.ids()
}

// SiteIDs lists the accepted nodes of a site, in order.
func (f *Fleet) SiteIDs(site string) []string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Sorted(maps.Keys(f.roll.sites[site]))
}

// Nodes lists the accepted nodes with their presence, which only the leader knows.
func (f *Fleet) Nodes(context.Context) ([]client.Node, error) {
	list := []client.Node{}
	for _, id := range f.IDs() {
		list = append(list, f.node(id))
	}
	return list, nil
}

func (f *Fleet) node(id string) client.Node {
	at := f.Presence.Find(id)
	n := client.Node{ID: id, Site: at.Site, Up: at.Up(), LastSeen: at.LastSeen.Std()}
	if n.Up {
		n.Relay = at.Relays[0]
	}
	return n
}
