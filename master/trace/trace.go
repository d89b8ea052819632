// Package trace follows the way from a master to a node, and finds where it
// breaks. Masters and relays are shown as their links last measured them, and
// the node by a real test.ping.
package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/status"
)

const (
	defaultPatience = 10 * time.Second
	maxPatience     = time.Minute
	// silence is how long a relay whose link has yet to time out may go unheard.
	silence = 2 * sitewire.Heartbeat
)

// Tracer holds its collaborators, and is safe for concurrent use.
type Tracer struct {
	*status.Reporter
	Gate *gate.Gate
}

// Trace follows the way to a node, beginning at the master that the caller asked.
func (t Tracer) Trace(ctx context.Context, asked string, request client.TraceRequest) (client.Trace, error) {
	id, me := request.Node, t.Cluster.Name()
	if request.TimeoutSeconds < 0 || request.TimeoutSeconds > maxPatience.Seconds() {
		return client.Trace{}, apierr.Invalid("a trace waits up to %g seconds, not %g", maxPatience.Seconds(), request.TimeoutSeconds)
	}
	w := &way{Trace: client.Trace{Node: id, Site: t.Fleet.SiteOf(id)}}
	if !t.Cluster.Group.IsLeader() {
		w.add(client.Hop{Role: "master", Name: me})
		w.add(client.Hop{Role: "leader", Problem: cmp.Or(t.Cluster.Group.Check(), consensus.ErrNoLeader).Error()})
		w.add(client.Hop{Role: "node", Name: id})
		return w.Trace, nil
	}
	if w.Site == "" {
		return client.Trace{}, t.noSuchNode(id)
	}
	// The ping comes first, so that the hops show what was learnt while it waited.
	node, err := t.ping(ctx, w, cmp.Or(duration.Seconds(request.TimeoutSeconds), defaultPatience))
	if err != nil {
		return client.Trace{}, err
	}
	now, err := t.Status(ctx)
	if err != nil {
		return client.Trace{}, err
	}
	leader := client.Hop{Role: "leader", Name: me}
	if asked != me {
		w.add(client.Hop{Role: "master", Name: asked})
		leader, _ = t.overLink(leader, asked, asked)
	}
	w.add(leader)
	t.addRelays(w, now.Sites)
	w.add(node)
	return w.Trace, nil
}

func (t Tracer) noSuchNode(id string) error {
	if state := t.Fleet.KeyState(id); state != "" {
		return apierr.NotFound("the key of %s is %s, so nothing is sent to it: see `salt-key -f %[1]s`", id, state)
	}
	return apierr.NotFound("%.80q is not an accepted node%s", id, suggest.Or(id, t.Fleet.IDs(), "`brine node list` shows them"))
}

// ping gives the node's own hop.
func (t Tracer) ping(ctx context.Context, w *way, patience time.Duration) (client.Hop, error) {
	hop, at := client.Hop{Role: "node", Name: w.Node}, t.Fleet.Presence.Find(w.Node)
	if hop.LastHeard = at.LastSeen.Std(); !at.Up() {
		hop.Problem = "it is not connected to a relay of site " + w.Site + ": check that it runs, and which master it names"
		if at.Device {
			hop.Problem = "its relay has no session with it: " + cmp.Or(at.Trouble, "`brine device list` says why")
		}
		return hop, nil
	}
	began := time.Now()
	job, err := t.Gate.Submit(ctx, client.JobRequest{Selector: client.Selector{Target: w.Node, TargetType: "list"}, Call: client.Call{Function: "test.ping"}})
	if err != nil {
		return hop, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last client.Target
	err = t.Jobs.Watch(waiting, job.JID, 0, func(line client.JobProgress) error {
		for _, last = range line.Targets {
			w.Reached = last.State.Returned()
		}
		return nil
	})
	switch w.JID = job.JID; {
	case w.Reached:
		hop.Transport, hop.From, hop.RoundTripMS = job.Function, t.Cluster.Name(), status.Milliseconds(time.Since(began))
	case err == nil:
		hop.Problem = fmt.Sprintf("its ping ended as %s: %s", last.State, cmp.Or(last.Reason, "it has left its relay"))
	case ctx.Err() == nil && waiting.Err() != nil:
		hop.Problem = fmt.Sprintf("it has not answered in %v, and its ping is %s: check its load and its log", patience, last.State)
	default:
		return hop, err
	}
	return hop, nil
}

// overLink fills in a hop from this master's link to a peer, and reports whether there is one.
func (t Tracer) overLink(hop client.Hop, peer, from string) (client.Hop, bool) {
	transport, roundTrip, ok := t.Cluster.Group.Link(peer)
	hop.Transport, hop.RoundTripMS, hop.From = transport, status.Milliseconds(roundTrip), from
	return hop, ok
}

// addRelays adds the hops from the leader to the node's relay.
func (t Tracer) addRelays(w *way, sites []client.Site) {
	all, own := map[string]client.Relay{}, []client.Relay{}
	for _, site := range sites {
		for _, relay := range site.Relays {
			if all[relay.Name] = relay; site.Name == w.Site {
				own = append(own, relay)
			}
		}
	}
	if len(own) == 0 {
		w.add(client.Hop{Role: "relay", Problem: "site " + w.Site + " has no relay: join one, or move the node"})
		return
	}
	relay, known := all[t.Fleet.Presence.Find(w.Node).LastRelay]
	if !known {
		relay = slices.MaxFunc(own, func(a, b client.Relay) int { return a.LastContact.Compare(b.LastContact) })
	}
	for i, name := range slices.Backward(relay.Path) {
		if i < len(relay.Path)-1 {
			// Whatever its own session does, a forwarder works while the relay is heard through it.
			forwarder := all[name]
			forwarder.Name = name
			w.add(relayHop("forwarder", forwarder, w.Reached || heard(relay)))
		} else if hop, linked := t.overLink(client.Hop{Role: "master", Name: name}, name, t.Cluster.Name()); linked && name != t.Cluster.Name() {
			w.add(hop) // a master that is down breaks nothing, since a relay can use any
		}
	}
	w.add(relayHop("relay", relay, w.Reached))
}

func heard(r client.Relay) bool {
	return r.Up && time.Since(r.LastContact) < silence+time.Duration(r.RoundTripMS*float64(time.Millisecond))
}

func relayHop(role string, r client.Relay, proved bool) client.Hop {
	hop := client.Hop{Role: role, Name: r.Name, Transport: r.Transport, RoundTripMS: r.RoundTripMS, LastHeard: r.LastContact}
	if len(r.Path) > 0 {
		hop.From = r.Path[len(r.Path)-1]
	}
	switch {
	case proved:
	case !heard(r):
		hop.Problem = "it is out of reach: run `brine doctor --relay DIR` on its machine"
	case role == "relay":
		hop.Problem = r.Problem
	}
	return hop
}

// way is a trace in the making.
type way struct {
	client.Trace
	broken bool
}

// add adds the next hop. The first with a problem is the broken one.
func (w *way) add(hop client.Hop) {
	switch {
	case w.broken:
		hop = client.Hop{Role: hop.Role, Name: hop.Name, State: client.HopUnknown}
	case hop.Problem != "":
		hop, w.broken = client.Hop{Role: hop.Role, Name: hop.Name, State: client.HopBroken, Problem: hop.Problem, LastHeard: hop.LastHeard}, true
	default:
		hop.State, hop.LastHeard = client.HopOK, time.Time{}
	}
	w.Hops = append(w.Hops, hop)
}
