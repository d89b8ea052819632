package cluster

import (
	"crypto/ed25519"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/wake"
)

const memberTable consensus.Table[Member] = "cluster.members"

// RejoinCure ends the refusal of a master or a relay that is no longer a member.
const RejoinCure = "to bring it back, join with an empty folder and a new token"

// Member is a master or a relay that has been enrolled.
type Member struct {
	Name string            `cbor:"1,keyasint"`
	Role string            `cbor:"2,keyasint"`
	Key  ed25519.PublicKey `cbor:"3,keyasint"`
	// Site is a relay's.
	Site string `cbor:"4,keyasint,omitempty"`
	// Generation and Addresses are a master's.
	Generation string    `cbor:"5,keyasint,omitempty"`
	Addresses  []string  `cbor:"6,keyasint,omitempty"`
	Joined     time.Time `cbor:"7,keyasint"`
	// Removed is when it was removed or revoked, which is for good, and otherwise zero.
	Removed time.Time `cbor:"8,keyasint,omitzero"`
	// RemovedBy is the user who asked for that. It is empty after a recovery or a restore.
	RemovedBy string `cbor:"9,keyasint,omitempty"`
}

func newMember(who identity.Member, key ed25519.PublicKey, addresses []string) Member {
	return Member{
		Name: who.Name, Role: who.Role, Key: key, Site: who.Site, Generation: who.Generation,
		Addresses: addresses, Joined: time.Now(),
	}
}

func (m Member) who() identity.Member {
	return identity.Member{Name: m.Name, Role: m.Role, Site: m.Site, Generation: m.Generation}
}

func (m Member) removed() bool { return !m.Removed.IsZero() }

// refusal is what a member that has been removed is told.
func (m Member) refusal() error {
	verb := "removed"
	if m.Role == identity.RoleRelay {
		verb = "revoked"
	}
	return fmt.Errorf("the %s %s was %s on %s: %s", m.Role, m.Name, verb, m.Removed.UTC().Format(time.DateOnly), RejoinCure)
}

// registry is the table of members, with a copy in memory that needs no view of the state.
type registry struct {
	generation string
	changed    wake.Signal
	onRemove   []func(*consensus.Tx, Member)

	enrol  consensus.Command[Member, struct{}]
	remove consensus.Command[removal, struct{}]
	issue  consensus.Command[ticket, struct{}]
	redeem consensus.Command[redemption, string]

	mu      sync.Mutex
	members map[string]Member
	heard   map[string][]string // where masters said they are, which the table may not know yet
}

type removal struct {
	Name string    `cbor:"1,keyasint"`
	Time time.Time `cbor:"2,keyasint"`
	By   string    `cbor:"3,keyasint,omitempty"`
}

func newRegistry(g *consensus.Group, generation string) *registry {
	r := &registry{generation: generation, members: map[string]Member{}, heard: map[string][]string{}}
	r.enrol = consensus.Define(g, "cluster.enrol", r.applyEnrol)
	r.remove = consensus.Define(g, "cluster.remove", r.applyRemove)
	r.issue = consensus.Define(g, "cluster.issue", applyIssue)
	r.redeem = consensus.Define(g, "cluster.redeem", r.applyRedeem)
	g.OnLoad(r.load)
	return r
}

// load only adds, since no member ever leaves the table.
func (r *registry) load(tx *consensus.Tx) {
	for _, m := range memberTable.Scan(tx, "", "") {
		r.remember(m)
	}
}

func (r *registry) put(tx *consensus.Tx, m Member) {
	memberTable.Put(tx, m.Name, m)
	tx.After(func() { r.remember(m) })
}

func (r *registry) remember(m Member) {
	r.mu.Lock()
	r.members[m.Name] = m
	r.mu.Unlock()
	r.changed.Fire()
}

// applyEnrol adds a member or moves it. A master removes those of other generations.
func (r *registry) applyEnrol(tx *consensus.Tx, m Member) (none struct{}, err error) {
	now := m.Joined
	if old, known := memberTable.Get(tx, m.Name); known && old.removed() {
		return none, old.refusal()
	} else if known {
		m.Joined = old.Joined
	}
	r.put(tx, m)
	if m.Role == identity.RoleMaster {
		for _, other := range memberTable.Scan(tx, "", "") {
			if other.Role == m.Role && other.Generation != m.Generation {
				r.strike(tx, other, removal{Time: now})
			}
		}
	}
	return none, nil
}

func (r *registry) applyRemove(tx *consensus.Tx, in removal) (none struct{}, err error) {
	if m, known := memberTable.Get(tx, in.Name); known {
		r.strike(tx, m, in)
	}
	return none, nil
}

func (r *registry) strike(tx *consensus.Tx, m Member, how removal) {
	if m.removed() {
		return
	}
	m.Removed, m.RemovedBy = how.Time, how.By
	r.put(tx, m)
	for _, fn := range r.onRemove {
		fn(tx, m)
	}
}

func (r *registry) get(name string) (Member, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m, known := r.members[name]
	return m, known
}

// list gives the present members in a role, by name.
func (r *registry) list(role string) []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	members := slices.DeleteFunc(slices.Collect(maps.Values(r.members)), func(m Member) bool {
		return m.Role != role || m.removed() || (role == identity.RoleMaster && m.Generation != r.generation)
	})
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

func (r *registry) hear(name string, addresses []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard[name] = addresses
}

// locate gives a master's addresses, the freshest first.
func (r *registry) locate(name string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	addresses := slices.Clone(r.heard[name])
	for _, address := range r.members[name].Addresses {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
