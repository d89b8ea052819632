// Package doctor finds what is amiss in a cluster, and names the cause and the
// cure. [Doctor.Examine] gathers [Facts], and [Diagnose] judges them. A root
// cause hides what follows from it: without a quorum nothing is said of sites,
// and of a site that is out of reach nothing about its relays or nodes.
package doctor

import (
	"context"
	"crypto/x509"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/status"
)

const (
	vitalsCall    = "doctor/vitals"
	vitalsTimeout = 3 * time.Second
)

// Facts are all that a diagnosis goes by.
type Facts struct {
	Now     time.Time
	Status  client.Status
	Masters []client.Finding  // what the cluster says of its own members
	Vitals  map[string]Vitals // of each master that answered
	// Leads is set if these facts are the leader's. No other master knows who is present.
	Leads  bool
	Relays map[string]fleet.RelayState
	Nodes  []client.Node
	Keys   client.Keys
}

// Vitals are what only a master itself knows.
type Vitals struct {
	Dir       string   `cbor:"1,keyasint"`
	FreeBytes *uint64  `cbor:"2,keyasint,omitempty"` // nil if the disk does not say
	Sources   []string `cbor:"3,keyasint,omitempty"` // what keeps edits from being served
}

// Doctor is safe for concurrent use.
type Doctor struct{ *status.Reporter }

// MasterStreams gives the handlers for the other masters.
func (d Doctor) MasterStreams() link.Mux {
	return link.Mux{vitalsCall: link.Handle(func(context.Context, *x509.Certificate, any) (Vitals, error) { return d.vitals(), nil })}
}

// Examine lists what is amiss, worst first. It needs no quorum.
func (d Doctor) Examine(ctx context.Context) (_ []client.Finding, err error) {
	facts := Facts{Vitals: d.allVitals(ctx), Masters: d.Cluster.Findings(), Leads: d.Cluster.Group.IsLeader(), Relays: map[string]fleet.RelayState{}}
	if facts.Status, err = d.Status(ctx); err != nil {
		return nil, err
	}
	if facts.Nodes, err = d.Fleet.Nodes(ctx); err != nil {
		return nil, err
	}
	if facts.Keys, err = d.Fleet.Keys(ctx); err != nil {
		return nil, err
	}
	for _, relay := range d.Fleet.Presence.Relays() {
		facts.Relays[relay.Name] = relay
	}
	facts.Now = time.Now()
	return Diagnose(facts), nil
}

func (d Doctor) vitals() Vitals {
	v := Vitals{Dir: d.Cluster.Dir.Path, Sources: d.Revisions.Warnings()}
	if free, ok := datadir.Free(v.Dir); ok {
		v.FreeBytes = &free
	}
	return v
}

// allVitals asks every master at once, and leaves out those that do not answer.
func (d Doctor) allVitals(ctx context.Context) map[string]Vitals {
	ctx, cancel := context.WithTimeout(ctx, vitalsTimeout)
	defer cancel()
	all := map[string]Vitals{d.Cluster.Name(): d.vitals()}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range d.Cluster.Masters() {
		if !m.Reachable || m.Name == d.Cluster.Name() {
			continue
		}
		asking.Go(func() {
			var v Vitals
			if stream, err := d.Cluster.Group.Dial(ctx, m.Name, vitalsCall); err == nil && stream.Call(ctx, nil, &v) == nil {
				mu.Lock()
				defer mu.Unlock()
				all[m.Name] = v
			}
		})
	}
	asking.Wait()
	return all
}
