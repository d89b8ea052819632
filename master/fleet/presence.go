package fleet

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

// settleTime is how long a site's relays are given to come back, after they or
// the leader were lost, before the site counts as out of reach.
const settleTime = 10 * time.Second

// Presence is which relays are connected and which nodes are attached to them.
// It lives in the leader's memory: each new leader hears it afresh.
type Presence struct {
	// Changed fires when a relay or a node has come or gone.
	Changed wake.Signal
	// Linked fires when a relay has come.
	Linked wake.Signal

	fleet *Fleet

	mu    sync.RWMutex
	since time.Time           // when this master began to lead; zero between terms
	sites map[string][]*Visit // each relay's latest, by name
}

// RelayState is what the leader knows of a relay.
type RelayState struct {
	Name, Site  string
	Up          bool
	Path        []string
	Transport   string
	Release     string
	Health      sitewire.Health
	Trend       Trend
	LastContact time.Time
}

// Visit is one session of one relay.
type Visit struct {
	presence *Presence
	state    RelayState
	nodes    map[string]sitewire.Presence
	evict    func()
	left     time.Time
	told     string // the revision that it should hold
	peak     int    // its largest backlog since Trend.Rising
}

// Reset forgets everything, when this master begins to lead.
func (p *Presence) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.since, p.sites = time.Now(), map[string][]*Visit{}
}

// Lapse ends a term. Until the next Reset, nobody counts as away for good: the
// work of a new term may ask before that has been called.
func (p *Presence) Lapse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.since = time.Time{}
}

// Arrive notes a relay's new session. evict is called if a later one replaces it.
func (p *Presence) Arrive(name, site string, hello sitewire.Hello, evict func()) *Visit {
	v := &Visit{
		presence: p, evict: evict, nodes: map[string]sitewire.Presence{},
		state: RelayState{Name: name, Site: site, Up: true, Path: hello.Path, Transport: hello.Transport, Release: hello.Release},
	}
	defer p.Changed.Fire()
	defer p.Linked.Fire()
	p.mu.Lock()
	defer p.mu.Unlock()
	v.note(hello.Nodes)
	visits := p.sites[site]
	i, known := slices.BinarySearchFunc(visits, name, func(v *Visit, name string) int { return strings.Compare(v.state.Name, name) })
	if known {
		visits[i].evict()
		visits[i] = v
	} else {
		p.sites[site] = slices.Insert(visits, i, v)
	}
	return v
}

// Update takes the relay's news.
func (v *Visit) Update(up sitewire.Up) {
	p := v.presence
	p.mu.Lock()
	v.note(up.Nodes)
	news := len(up.Nodes) > 0 || up.Health.Holding != v.state.Health.Holding
	v.state.Health = up.Health
	v.follow()
	p.mu.Unlock()
	if news {
		p.Changed.Fire()
	}
}

func (v *Visit) note(nodes map[string]sitewire.Presence) {
	v.state.LastContact = time.Now()
	for id, seen := range nodes {
		if v.presence.fleet.SiteOf(id) == v.state.Site {
			v.nodes[id] = seen
		} else {
			delete(v.nodes, id)
		}
	}
}

// Leave notes the end of the session.
func (v *Visit) Leave() {
	v.presence.mu.Lock()
	v.state.Up, v.left = false, time.Now()
	v.presence.mu.Unlock()
	v.presence.Changed.Fire()
}

// Forget drops a relay that is no longer enrolled, and ends its session.
func (p *Presence) Forget(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for site, visits := range p.sites {
		if i := slices.IndexFunc(visits, func(v *Visit) bool { return v.state.Name == name }); i >= 0 {
			visits[i].evict()
			p.sites[site] = slices.Delete(visits, i, i+1)
		}
	}
}

// Relays lists the relays that this leader has heard from, by site and name.
func (p *Presence) Relays() (relays []RelayState) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, site := range slices.Sorted(maps.Keys(p.sites)) {
		for _, v := range p.sites[site] {
			relays = append(relays, v.state)
		}
	}
	return relays
}

// Whereabouts is how a node can be reached.
type Whereabouts struct {
	Site   string   // empty if its key is not accepted
	Relays []string // the connected relays that it is attached to
	// SiteRelays are the connected relays of its site.
	SiteRelays []string
	// Shared is set if the leader has heard from several relays of its site.
	Shared bool
	// Settling is set while a relay of its site may be on its way back.
	Settling bool
	// LastSeen is when it was last known to be attached; zero if this leader has not heard.
	LastSeen sitewire.Time
	// LastRelay is the first of Relays, or else the one that saw it last.
	LastRelay string

	// Device is set for a switch or router. Holder is then the one relay that
	// serves it, if any, and Trouble is that relay's word on why it is not up.
	Device          bool
	Holder, Trouble string
}

// Up reports whether a job could reach the node now.
func (w Whereabouts) Up() bool { return len(w.Relays) > 0 }

// Find says where a node is.
func (p *Presence) Find(id string) Whereabouts {
	m, _ := p.fleet.member(id)
	at := Whereabouts{Site: m.site, Device: m.device, Holder: m.holder}
	p.mu.RLock()
	defer p.mu.RUnlock()
	at.Settling, at.Shared = p.since.IsZero() || time.Since(p.since) < settleTime, len(p.sites[at.Site]) > 1
	for _, v := range p.sites[at.Site] {
		seen := v.nodes[id]
		if v.state.Name == at.Holder {
			at.Trouble = seen.Trouble
		} else if at.Device {
			seen.Up = false // it has yet to hear that it lost the device
		}
		if seen.Up {
			seen.LastSeen = sitewire.At(v.state.LastContact)
		}
		if seen.LastSeen > at.LastSeen {
			at.LastSeen, at.LastRelay = seen.LastSeen, v.state.Name
		}
		if !v.state.Up {
			at.Settling = at.Settling || time.Since(v.left) < settleTime
			continue
		}
		if at.SiteRelays = append(at.SiteRelays, v.state.Name); seen.Up {
			at.Relays = append(at.Relays, v.state.Name)
		}
	}
	if at.Up() {
		at.LastRelay = at.Relays[0]
	}
	return at
}
