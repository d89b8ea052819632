// Package status reports on the health of a cluster. Start at [Reporter.Status].
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/revision"
)

// nearlyFull is the percentage of its limit at which job history gets a warning.
const nearlyFull = 90

// Reporter holds its collaborators, and is safe for concurrent use.
type Reporter struct {
	Cluster   *cluster.Cluster
	Fleet     *fleet.Fleet
	Jobs      *jobs.Store
	Revisions *revision.Store
	Retention func(context.Context) (jobs.Retention, error)
	// Warnings give those of other features.
	Warnings []func(context.Context) []string
}

// Status gives what this master knows. Only the leader knows who is present.
func (r *Reporter) Status(ctx context.Context) (client.Status, error) {
	status := client.Status{
		Masters: []client.Master{}, Sites: r.sites(), PendingKeys: r.Fleet.PendingKeys(),
		Revision: r.Revisions.Current().ID, JobBytes: r.Jobs.Bytes(),
		Warnings: slices.Concat(r.Cluster.Warnings(), r.Revisions.Warnings()),
	}
	for _, m := range r.Cluster.Masters() {
		status.Masters = append(status.Masters, client.Master{Name: m.Name, Address: m.Address, Leader: m.Leader, Up: m.Reachable})
	}
	for _, more := range r.Warnings {
		status.Warnings = append(status.Warnings, more(ctx)...)
	}
	keep, err := r.Retention(ctx)
	if status.MaxJobBytes = keep.Bytes; err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	} else if HistoryNearlyFull(status) {
		status.Warnings = append(status.Warnings, "job history is near its limit, so jobs may go before their age is up: raise brine_job_bytes to keep them")
	}
	for _, site := range status.Sites {
		for _, relay := range site.Relays {
			if relay.Problem != "" {
				status.Warnings = append(status.Warnings, fmt.Sprintf("%s takes no new jobs: %s", relay.Name, relay.Problem))
			}
		}
	}
	return status, nil
}

// HistoryNearlyFull reports whether jobs may soon go before their age is up.
func HistoryNearlyFull(s client.Status) bool {
	return s.MaxJobBytes > 0 && s.JobBytes > s.MaxJobBytes/100*nearlyFull
}

// Milliseconds is a round trip as the API gives it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (r *Reporter) sites() []client.Site {
	sites := map[string]*client.Site{}
	site := func(name string) *client.Site {
		if sites[name] == nil {
			sites[name] = &client.Site{Name: name, Relays: []client.Relay{}}
		}
		return sites[name]
	}
	leads, heard, recorded := r.Cluster.Group.IsLeader(), map[string]fleet.RelayState{}, r.Jobs.Relays()
	if leads {
		for _, state := range r.Fleet.Presence.Relays() {
			heard[state.Name] = state
		}
	}
	for _, member := range r.Cluster.Relays() {
		s, relay := site(member.Site), relayOf(heard[member.Name])
		relay.Name, relay.LastContact = member.Name, cmp.Or(relay.LastContact, recorded[member.Name])
		s.Relays, s.Up = append(s.Relays, relay), s.Up || relay.Up
	}
	for _, id := range r.Fleet.IDs() {
		if at := r.Fleet.Presence.Find(id); at.Site != "" {
			if site(at.Site).Nodes++; leads && at.Up() {
				site(at.Site).NodesUp++
			}
		}
	}
	list := []client.Site{}
	for _, name := range slices.Sorted(maps.Keys(sites)) {
		list = append(list, *sites[name])
	}
	return list
}

func relayOf(state fleet.RelayState) client.Relay {
	h := state.Health
	return client.Relay{
		Up: state.Up, Path: state.Path, Transport: state.Transport, RoundTripMS: Milliseconds(h.RoundTrip),
		Backlog: h.Backlog, SpoolBytes: h.SpoolBytes, Shed: h.Shed, Problem: h.Trouble, Revision: h.Holding,
		BadPillars: h.BadPillars.Count, BadPillarNode: h.BadPillars.Node,
		LastContact: state.LastContact.UTC().Truncate(time.Millisecond),
	}
}
