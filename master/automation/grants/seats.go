package grants

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/fleet"
)

// clockSlack is by how much a relay's clock may be ahead of the leader's.
const clockSlack = 2 * time.Second

const seats consensus.Table[seat] = "grants.seats" // by node

// seat is the one relay that may start jobs on a node. It changes only when that
// relay has confirmed grants which lack the node, or has been revoked.
type seat struct {
	Relay string        `cbor:"1,keyasint"`
	Since sitewire.Time `cbor:"2,keyasint,omitempty"` // if it was another's before
}

func applySeats(tx *consensus.Tx, taken map[string]seat) (none struct{}, _ error) {
	for _, id := range slices.Sorted(maps.Keys(taken)) {
		if fleet.SiteIn(tx, id) != "" {
			seats.Put(tx, id, taken[id])
		}
	}
	return none, nil
}

// places is where each granted node has its seat. One that is on its way to another relay has none.
type places struct {
	seats map[string]seat
	// stranded counts the nodes that have turned up elsewhere, by the relay that is away with their seats.
	stranded map[string]int
}

// place seats the nodes of each site's grants. relays gives each relay's site.
func (s *Issuer) place(ctx context.Context, bySite map[string][]sitewire.Grant, relays map[string]string) (places, error) {
	p, taken, released := places{map[string]seat{}, map[string]int{}}, map[string]seat{}, s.released()
	var recorded map[string]seat
	s.group.View(func(tx *consensus.Tx) { recorded = maps.Collect(seats.Scan(tx, "", "")) })
	for _, id := range nodesOf(bySite) {
		old, at := recorded[id], s.config.Fleet.Presence.Find(id)
		candidates := slices.Concat(at.Relays, at.SiteRelays)
		strayed := at.Up() && !slices.Contains(at.Relays, old.Relay)
		switch vacant := relays[old.Relay] != at.Site; {
		case vacant && len(candidates) > 0, strayed && released(old.Relay, id):
			next := seat{Relay: candidates[0]}
			if old.Relay != "" {
				next.Since = s.config.Doer.Jobs.Now().Add(clockSlack)
			}
			p.seats[id], taken[id] = next, next
		case vacant, strayed && slices.Contains(at.SiteRelays, old.Relay):
		default:
			if p.seats[id] = old; strayed && !at.Settling {
				p.stranded[old.Relay]++
			}
		}
	}
	if len(taken) == 0 {
		return p, nil
	}
	_, err := s.seat.Submit(ctx, taken)
	return p, err
}

func nodesOf(bySite map[string][]sitewire.Grant) (ids []string) {
	for _, grants := range bySite {
		for _, g := range grants {
			ids = append(ids, g.Nodes...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// released tells whether a relay is known to have grants on disk that lack a node.
func (s *Issuer) released() func(relay, id string) bool {
	confirmed := map[string]*sitewire.Grants{}
	for _, relay := range s.config.Fleet.Presence.Relays() {
		if issued, _ := s.For(relay.Name); issued != nil && issued.Version == relay.Health.Grants {
			confirmed[relay.Name] = issued
		}
	}
	return func(relay, id string) bool {
		return confirmed[relay] != nil && !slices.ContainsFunc(confirmed[relay].List, func(g sitewire.Grant) bool { return g.Names(id) })
	}
}

// share gives one relay's part of its site's grants.
func (p places) share(relay string, all []sitewire.Grant) *sitewire.Grants {
	own := &sitewire.Grants{Since: map[string]sitewire.Time{}}
	for _, g := range all {
		g.Nodes = slices.DeleteFunc(slices.Clone(g.Nodes), func(id string) bool { return p.seats[id].Relay != relay })
		for _, id := range g.Nodes {
			if since := p.seats[id].Since; since != 0 {
				own.Since[id] = since
			}
		}
		own.List = append(own.List, g)
	}
	return own
}

func (p places) warnings() (warnings []string) {
	for _, relay := range slices.Sorted(maps.Keys(p.stranded)) {
		warnings = append(warnings, fmt.Sprintf("relay %s is away, and no other may run the site's schedules and rules for %d of its nodes: bring it back, or run `brine relay revoke %[1]s`",
			relay, p.stranded[relay]))
	}
	return warnings
}
