// Package releases finds out which version each master, relay and agent runs, and
// whether they keep the order of an upgrade: masters, then relays, then agents.
// Start at [Census.Take].
package releases

import (
	"context"
	"crypto/x509"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	versionCall = "releases/version"
	askTimeout  = 3 * time.Second
)

// Census is safe for concurrent use.
type Census struct {
	// Own is this master's version.
	Own     string
	Cluster *cluster.Cluster
	Fleet   *fleet.Fleet
}

// MasterStreams gives the handlers for the other masters.
func (c Census) MasterStreams() link.Mux {
	return link.Mux{versionCall: link.Handle(func(context.Context, *x509.Certificate, any) (string, error) { return c.Own, nil })}
}

// Take lists every version. It is for the leader, which alone hears from all relays.
func (c Census) Take(ctx context.Context) client.Releases {
	r := client.Releases{Masters: c.masters(ctx), Relays: c.relays(), Nodes: []client.Installation{}}
	for _, id := range c.Fleet.IDs() {
		grains, _ := c.Fleet.Grains(id) // without them, it is no agent as far as is known
		at := c.Fleet.Presence.Find(id)
		r.Nodes = append(r.Nodes, client.Installation{Name: id, Site: at.Site, Up: at.Up(), Version: grains.Text(endpoint.ReleaseGrain)})
	}
	r.Warnings = Warnings(r)
	return r
}

func (c Census) masters(ctx context.Context) []client.Installation {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	members := c.Cluster.Masters()
	masters := make([]client.Installation, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		m := &masters[i]
		if m.Name = member.Name; m.Name == c.Cluster.Name() {
			m.Up, m.Version = true, c.Own
		} else if member.Reachable {
			asking.Go(func() {
				stream, err := c.Cluster.Group.Dial(ctx, m.Name, versionCall)
				m.Up = err == nil && stream.Call(ctx, nil, &m.Version) == nil
			})
		}
	}
	asking.Wait()
	return masters
}

func (c Census) relays() []client.Installation {
	heard := map[string]fleet.RelayState{}
	for _, state := range c.Fleet.Presence.Relays() {
		heard[state.Name] = state
	}
	relays := []client.Installation{}
	for _, member := range c.Cluster.Relays() {
		state := heard[member.Name]
		relays = append(relays, client.Installation{Name: member.Name, Site: member.Site, Up: state.Up, Version: state.Release})
	}
	return relays
}
