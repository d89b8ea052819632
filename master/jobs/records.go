package jobs

import (
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/risk"
)

const (
	headers   consensus.Table[header]  = "jobs"          // by jid
	requests  consensus.Table[request] = "jobs.requests" // by jid
	targets   consensus.Table[target]  = "jobs.targets"  // by jid and id
	openIndex consensus.Table[string]  = "jobs.open"     // by jid: the revision's id
	totals    consensus.Table[total]   = "jobs.totals"

	// rowOverhead is about what a row costs beside its text.
	rowOverhead = 96
)

// header is the part of a job that changes with its targets.
type header struct {
	JID       string        `cbor:"1,keyasint"`
	Fun       string        `cbor:"2,keyasint"`
	Created   sitewire.Time `cbor:"3,keyasint"`
	Updated   sitewire.Time `cbor:"4,keyasint"`
	Expires   sitewire.Time `cbor:"5,keyasint,omitempty"`
	Queue     bool          `cbor:"6,keyasint,omitempty"`
	Cancelled bool          `cbor:"7,keyasint,omitempty"`
	Revision  string        `cbor:"8,keyasint,omitempty"`
	// Counts goes by the states that are shown, and Open by the real ones.
	Counts map[sitewire.State]int `cbor:"9,keyasint"`
	Open   int                    `cbor:"10,keyasint,omitempty"`
	Bytes  int64                  `cbor:"11,keyasint"`
	// Approval is set if the job has needed one of its own.
	Approval client.State `cbor:"12,keyasint,omitempty"`
	Model    string       `cbor:"13,keyasint,omitempty"` // the target that others' results are stored against
	Call     bool         `cbor:"30,keyasint,omitempty"` // of a function on the masters
}

// request is the part of a job that never changes.
type request struct {
	Target     string            `cbor:"1,keyasint"`
	TargetType string            `cbor:"2,keyasint"`
	Delimiter  string            `cbor:"3,keyasint,omitempty"`
	Args       stored            `cbor:"4,keyasint,omitzero"`
	Options    value.Packed      `cbor:"5,keyasint,omitempty"`
	User       string            `cbor:"6,keyasint,omitempty"`
	Origin     string            `cbor:"7,keyasint"`
	Revision   sitewire.Revision `cbor:"8,keyasint,omitzero"`
	Terms      sitewire.Terms    `cbor:"9,keyasint,omitzero"`
	Rating     risk.Rating       `cbor:"10,keyasint,omitzero"`
	Override   string            `cbor:"11,keyasint,omitempty"`
	Permit     string            `cbor:"12,keyasint,omitempty"`
	// A job that a relay has started is told from others by these.
	Relay string        `cbor:"13,keyasint,omitempty"`
	Began sitewire.Time `cbor:"14,keyasint,omitempty"`
}

func (r request) size() int64 {
	const fixedRows = 6 // with its header, both of which name the revision
	return r.Args.sizeIn((fixedRows+len(r.Rating.Findings))*rowOverhead + len(r.Target) + len(r.Options) + len(r.User) + len(r.Override))
}

func (r request) selector() client.Selector {
	return client.Selector{Target: r.Target, TargetType: r.TargetType, Delimiter: r.Delimiter}
}

// standing is where a target stands.
type standing struct {
	Site    string         `cbor:"1,keyasint"`
	Owner   string         `cbor:"2,keyasint,omitempty"`
	State   sitewire.State `cbor:"3,keyasint"`
	Updated sitewire.Time  `cbor:"4,keyasint"`
	Reason  string         `cbor:"5,keyasint,omitempty"`
	// Presumed shows an open target as unknown: it has been out of reach so long
	// that nobody should wait for it, but its owner may yet report.
	Presumed bool `cbor:"6,keyasint,omitempty"`
	// Releasing is set once the owner has been asked to give the target up.
	Releasing bool `cbor:"7,keyasint,omitempty"`
}

func (s standing) shown() sitewire.State {
	if s.Presumed {
		return sitewire.Unknown
	}
	return s.State
}

// target is one node's part in a job.
type target struct {
	standing
	Return  stored `cbor:"10,keyasint,omitzero"`
	Retcode int    `cbor:"11,keyasint,omitempty"`
	Success bool   `cbor:"12,keyasint,omitempty"`
	Out     string `cbor:"13,keyasint,omitempty"`
}

// in is the target in another state, with nothing left of why it was in the last.
func (t target) in(state sitewire.State, reason string) target {
	t.State, t.Reason, t.Presumed = state, reason, false
	return t
}

func (t target) size(id string) int64 {
	if t.State == "" {
		return 0
	}
	return t.Return.sizeIn(rowOverhead + len(id) + len(t.Site) + len(t.Owner) + len(t.Reason) + len(t.Out))
}

type total struct {
	Last    sitewire.Time `cbor:"1,keyasint"` // of the newest job that passed the gate
	Bytes   int64         `cbor:"2,keyasint"`
	Permits int           `cbor:"3,keyasint,omitempty"`
}
