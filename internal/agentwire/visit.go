package agentwire

import "github.com/brinemesh/brine/internal/endpoint"

// On a host with no agent, a relay starts one over SSH for a single job. That
// agent prints VisitReady on a line, and then has the link on its standard input
// and output. It does not sign in, since the relay knows whom it has dialled.
const (
	VisitCommand = "ssh-session" // the agent's only argument
	VisitReady   = "brine-ssh ready"
	VisitCall    = "node/visit" // Visit, endpoint.Result
)

// Visit is the one job of such an agent.
type Visit struct {
	ID      string        `cbor:"1,keyasint"`
	Options string        `cbor:"2,keyasint,omitempty"` // a minion's, in YAML
	Job     *endpoint.Job `cbor:"3,keyasint"`
}
