package sitewire

import "github.com/brinemesh/brine/internal/endpoint"

// Order tells a relay what to do about some targets of one job.
type Order struct {
	Seq    uint64   `cbor:"1,keyasint"`
	Action Action   `cbor:"2,keyasint"`
	JID    string   `cbor:"3,keyasint"`
	IDs    []string `cbor:"4,keyasint"`
	Share  *Share   `cbor:"5,keyasint,omitempty"` // for Deliver and Follow
}

// Action is the kind of an order.
type Action uint8

// The actions.
const (
	// Deliver makes the relay the targets' owner: it alone may hand the job over.
	Deliver Action = iota + 1
	// Cancel ends the targets that have not been sent the job.
	Cancel
	// Release gives up the targets that have not been sent the job, because their
	// nodes have turned up at another relay.
	Release
	// Follow takes on targets that another relay sent the job to.
	Follow
	// Forget drops targets that have ended elsewhere, or that another relay follows.
	Forget
)

// Share is a job as a relay needs it.
type Share struct {
	Job      endpoint.Job `cbor:"1,keyasint"`
	Expires  Time         `cbor:"2,keyasint"`
	Queue    bool         `cbor:"3,keyasint,omitempty"` // wait for nodes that are away
	Revision Revision     `cbor:"4,keyasint"`
	Terms    Terms        `cbor:"5,keyasint,omitzero"`
	Run      *Run         `cbor:"6,keyasint,omitempty"` // set if the relay has started the job itself
}

// State is where a target stands.
type State string

// The states of a target.
const (
	Queued      State = "queued"
	Sent        State = "sent"
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Unreachable State = "unreachable"
	Expired     State = "expired"
	Cancelled   State = "cancelled"
	Unknown     State = "unknown"

	// Released occurs only in a report: the target is queued, and has no owner.
	Released State = "released"
)

// Open reports whether a target has yet to end.
func (s State) Open() bool { return s == Queued || s == Sent || s == Running }

// Returned reports whether a target has a result.
func (s State) Returned() bool { return s == Succeeded || s == Failed }
