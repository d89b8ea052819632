package fleet

import (
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/events"
)

// welcomed holds the nodes that were accepted as they signed in, until they have started.
const welcomed consensus.Table[bool] = "welcomed"

func authEvent(id string, k key, state endpoint.KeyState, at sitewire.Time) events.Event {
	act := map[endpoint.KeyState]string{endpoint.Accepted: "accept", endpoint.Pending: "pend", endpoint.Rejected: "reject", endpoint.Denied: "denied"}[state]
	return events.New("salt/auth", at, "result", state == endpoint.Accepted || state == endpoint.Pending, "act", act, "id", id, "pub", k.PEM, "site", k.Site)
}

// Started gives the event salt/auth for an accepted node that says it has started,
// unless its sign-in has had one. Relays sign known nodes in alone, and anybody
// who has a public key can try that, so the start is what proves a sign-in.
func Started(tx *consensus.Tx, id string, at sitewire.Time) []events.Event {
	if _, told := welcomed.Get(tx, id); told {
		welcomed.Delete(tx, id)
		return nil
	}
	n, _ := nodes.Get(tx, id)
	if n.isDevice() {
		return nil
	}
	return []events.Event{authEvent(id, n.Key, n.State, at)}
}
