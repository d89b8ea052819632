package sitewire

import "time"

// Controls are the rules that a relay applies itself, also while it is cut off.
// Each list of nodes is sorted, and names those of the relay's site alone.
type Controls struct {
	// Version grows with each lock. The relay confirms it in its [Health].
	Version uint64 `cbor:"1,keyasint,omitempty"`
	// SecondPerson keeps red states from the nodes that run no job which may read them.
	SecondPerson bool      `cbor:"2,keyasint,omitempty"`
	Windows      []Windows `cbor:"3,keyasint,omitempty"`
	Locks        []Lock    `cbor:"4,keyasint,omitempty"`
}

// Windows are the times at which one group may be changed.
type Windows struct {
	Group string   `cbor:"1,keyasint"`
	Nodes []string `cbor:"2,keyasint"`
	Times []Window `cbor:"3,keyasint"`
}

// Window opens at each time of a cron line.
type Window struct {
	Name   string        `cbor:"1,keyasint"`
	Cron   string        `cbor:"2,keyasint"`
	Zone   string        `cbor:"3,keyasint,omitempty"`
	Length time.Duration `cbor:"4,keyasint"`
}

// Lock keeps changes off some nodes.
type Lock struct {
	Name    string   `cbor:"1,keyasint"`
	Nodes   []string `cbor:"2,keyasint"`
	Owner   string   `cbor:"3,keyasint"`
	Reason  string   `cbor:"4,keyasint"`
	Expires Time     `cbor:"5,keyasint,omitempty"`
}

// Terms are what the gate has found a job to be.
type Terms struct {
	// Holdable is set for a change that has no override: locks and windows apply to it.
	Holdable bool `cbor:"1,keyasint,omitempty"`
	// Red is set for a job that cannot be undone. It leaves only while a master is in reach.
	Red     bool `cbor:"2,keyasint,omitempty"`
	Preview bool `cbor:"3,keyasint,omitempty"`
}
