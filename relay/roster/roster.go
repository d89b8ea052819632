// Package roster is who belongs to a relay's site and who is there: the
// accepted keys, kept on disk so that a site that is cut off still signs its
// nodes in, and each node's presence.
package roster

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/spool"
)

// A node that is on its way in is waited for, rather than called unreachable.
const (
	afterSignIn  = 12 * time.Second // a pending minion asks again every ten seconds
	afterRestart = 45 * time.Second
)

const (
	keyTable  = spool.Table[string]("keys")
	seenTable = spool.Table[sitewire.Presence]("seen")
)

// Roster is safe for concurrent use.
type Roster struct {
	// Moved collects the ids whose presence changed.
	Moved *wake.Set
	// Rekeyed fires when the accepted keys have changed.
	Rekeyed wake.Signal

	spool *spool.Spool
	clock *clock.Clock

	mu       sync.RWMutex
	members  map[string]*member
	expected map[string]time.Time
	unsaved  map[string]struct{}
	// newUntil is when a key that has never been seen here stops being expected:
	// a relay that takes over from a salt-master inherits its minions.
	newUntil time.Time
}

type member struct {
	key      string
	node     endpoint.Node
	since    time.Time // when node attached
	lastSeen sitewire.Time
	device   bool
	trouble  string // why node, a device, is not up
}

func (m *member) up() bool { return m.node != nil && m.trouble == "" }

// Load reads the roster from the spool. Nodes that were attached when the relay
// stopped were last seen at stopped.
func Load(s *spool.Spool, c *clock.Clock, stopped sitewire.Time) *Roster {
	r := &Roster{
		Moved: wake.NewSet(), spool: s, clock: c,
		members: map[string]*member{}, expected: map[string]time.Time{}, unsaved: map[string]struct{}{},
	}
	until := time.Now().Add(afterRestart)
	keyTable.Scan(s, "", func(id, key string) bool {
		r.members[id] = &member{key: key}
		r.expected[id] = until
		return true
	})
	if len(r.members) == 0 {
		r.newUntil = until
	}
	seenTable.Scan(s, "", func(id string, seen sitewire.Presence) bool {
		if m := r.members[id]; m != nil && seen.Up {
			m.lastSeen = max(stopped, seen.LastSeen)
			r.unsaved[id] = struct{}{}
		} else if m != nil {
			m.lastSeen = seen.LastSeen
			delete(r.expected, id)
		}
		return true
	})
	return r
}

// Key returns id's accepted key.
func (r *Roster) Key(id string) (string, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if m := r.members[id]; m != nil {
		return m.key, true
	}
	return "", false
}

// Accepted lists the ids that have a key, in order.
func (r *Roster) Accepted() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.members))
}

// Digest sums up the keys.
func (r *Roster) Digest() []byte {
	r.mu.RLock()
	defer r.mu.RUnlock()
	keys := make(map[string]string, len(r.members))
	for id, m := range r.members {
		keys[id] = m.key
	}
	return sitewire.KeysDigest(keys)
}

// Rekey applies the masters' changes, closes the nodes whose keys have gone or
// been replaced, and returns their ids.
func (r *Roster) Rekey(keys sitewire.Keys) (dropped []string) {
	change := &spool.Change{}
	var closing []endpoint.Node
	r.mu.Lock()
	check := maps.Keys(keys.Set)
	if keys.Replace {
		check = slices.Values(slices.Collect(maps.Keys(r.members)))
	}
	for id := range check {
		if m := r.members[id]; m != nil && m.key != keys.Set[id] {
			if dropped = append(dropped, id); m.node != nil {
				closing = append(closing, m.node)
			}
			delete(r.members, id)
			keyTable.Delete(change, id)
			seenTable.Delete(change, id)
		}
	}
	for id, key := range keys.Set {
		if key != "" && r.members[id] == nil {
			r.members[id] = &member{key: key}
			keyTable.Put(change, id, key)
			if keys.Replace && r.newUntil.After(r.expected[id]) {
				r.expected[id] = r.newUntil
			}
		}
	}
	r.spool.Commit(change)
	r.mu.Unlock()
	for _, node := range closing {
		node.Close()
	}
	r.Moved.Add(dropped...)
	r.Rekeyed.Fire()
	return dropped
}

// Expect notes that id has just asked to sign in.
func (r *Roster) Expect(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	until := time.Now().Add(afterSignIn)
	if m := r.members[id]; (m == nil || m.node == nil) && until.After(r.expected[id]) {
		r.expected[id] = until
	}
}

// Recall marks every attached host as away, and about to sign in again. Jobs
// then wait for it, where they would be lost on a connection that is closing.
func (r *Roster) Recall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, m := range r.members {
		if m.node != nil && !m.device {
			r.move(id, m, nil, "")
			r.expected[id] = time.Now().Add(afterRestart)
		}
	}
}

// Count gives the number of accepted nodes, and of those that are attached.
func (r *Roster) Count() (accepted, attached int) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, m := range r.members {
		if m.up() {
			attached++
		}
	}
	return len(r.members), attached
}

// Attach makes node the way to reach id, and reports whether id has a key.
func (r *Roster) Attach(id string, node endpoint.Node) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.members[id]
	if m != nil {
		r.move(id, m, node, "")
	}
	return m != nil
}

// Detach marks id as away, unless another node has taken its place.
func (r *Roster) Detach(id string, node endpoint.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.members[id]; m != nil && m.node == node {
		r.move(id, m, nil, "")
	}
}

// Hold is Attach for a device, which takes jobs whether or not it can be reached.
// It counts as up while trouble is empty.
func (r *Roster) Hold(id string, node endpoint.Node, trouble string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.members[id]; m != nil && (m.node != node || m.trouble != trouble) {
		m.device = true
		r.move(id, m, node, trouble)
	}
}

func (r *Roster) move(id string, m *member, node endpoint.Node, trouble string) {
	if m.node != node {
		m.since = time.Now()
	}
	wasUp := m.up()
	if m.node, m.trouble = node, trouble; wasUp || m.up() {
		m.lastSeen = r.clock.Now()
	}
	delete(r.expected, id)
	r.unsaved[id] = struct{}{}
	r.Moved.Add(id)
}

// Whereabouts is how a node can be reached.
type Whereabouts struct {
	Node     endpoint.Node // nil while it is away
	Since    time.Time     // when it attached
	Expected bool          // it is away, but likely to attach in a moment
	LastSeen sitewire.Time
	Trouble  string // why Node, a device, is not up
}

// Up reports whether the node is attached and, if it is a device, answers.
func (w Whereabouts) Up() bool { return w.Node != nil && w.Trouble == "" }

// Find says where id is.
func (r *Roster) Find(id string) Whereabouts {
	r.mu.RLock()
	defer r.mu.RUnlock()
	m := r.members[id]
	if m == nil {
		return Whereabouts{Expected: time.Now().Before(r.expected[id])}
	}
	return Whereabouts{Node: m.node, Since: m.since, LastSeen: m.lastSeen, Trouble: m.trouble, Expected: m.node == nil && time.Now().Before(r.expected[id])}
}

// Presence reports on the given nodes.
func (r *Roster) Presence(ids []string) map[string]sitewire.Presence {
	out := make(map[string]sitewire.Presence, len(ids))
	for _, id := range ids {
		at := r.Find(id)
		out[id] = sitewire.Presence{Up: at.Up(), LastSeen: at.LastSeen, Trouble: at.Trouble}
	}
	return out
}

// Save adds the presence that has changed to c, and forgets old expectations.
func (r *Roster) Save(c *spool.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.expected, func(_ string, until time.Time) bool { return now.After(until) })
	for id := range r.unsaved {
		if _, waiting := r.expected[id]; waiting {
			continue
		}
		if m := r.members[id]; m != nil {
			seenTable.Put(c, id, sitewire.Presence{Up: m.up(), LastSeen: m.lastSeen})
		}
		delete(r.unsaved, id)
	}
}
