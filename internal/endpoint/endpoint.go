// Package endpoint is the seam between a relay and its nodes. The relay sees
// every node, be it a stock minion or a native agent, as a [Node], and offers
// all of them one [Site]. A host (the bridge, the agent server) stands between:
// it proves who is speaking, and only then calls the Site with that id.
package endpoint

import (
	"bytes"
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/value"
)

// Node is a connected node whose identity has been proved.
type Node interface {
	// Deliver hands a job over without waiting for the network. An error means
	// that no byte of it left, so it may be offered again; nil means that it
	// must never be.
	Deliver(job *Job) error
	// Running asks the node which jobs it is running now. The answer takes
	// account of every job that was delivered before.
	Running(ctx context.Context) (jids []string, err error)
	// Recover asks for the result of a job that ended unreported. It returns
	// nil if the node has none.
	Recover(ctx context.Context, jid string) (*Result, error)
	// Grains asks the node for its grains.
	Grains(ctx context.Context) (value.Packed, error)
	// Close drops the node's connection, because its key is no longer accepted.
	Close()
}

// Outspoken is a node that says when it has taken a job, and offers each result until
// that is accepted. While its connection stands, it need seldom be asked what it runs.
type Outspoken interface {
	Node
	Outspoken()
}

// Site is what a relay does for nodes. It is safe for concurrent use.
type Site interface {
	// SignIn presents a public key (PKIX PEM) for an id. It never fails: while
	// nobody can decide, the key is pending.
	SignIn(ctx context.Context, id, key string, shown Shown) KeyState
	// Key returns the accepted key of id, from memory. Hosts check it on every
	// request.
	Key(id string) (key string, ok bool)

	// Attach makes node the way to reach id, in place of any earlier one.
	Attach(id string, node Node)
	// Detach marks id as away, unless another node has taken its place.
	Detach(id string, node Node)

	// Started reports that a delivered job has begun.
	Started(id, jid string)
	// Return stores a result on disk; only then may the node be acknowledged.
	// It takes repeats. A result with no JID is a run that the node began itself.
	Return(ctx context.Context, id string, result Result) error
	// Event stores an event on disk, or sheds it if the spool is filling.
	Event(ctx context.Context, id, tag string, data value.Packed) error

	// Files returns the state tree that id is to read now.
	Files(ctx context.Context, id string) (Files, error)
	// Pillar renders id's pillar. A failed render is no error here: it comes
	// back as a pillar that holds "_errors".
	Pillar(ctx context.Context, id string, request PillarRequest) (value.Packed, error)
	// Call passes one of Salt's other requests (_mine, _mine_get, minion_pub and
	// so on) to the masters, and returns the reply in Salt's shape.
	Call(ctx context.Context, id, command string, load value.Packed) (value.Packed, error)
}

// ErrRefused marks a [Site] error that asking again will not cure. After any
// other error a host withholds its reply, so that the node asks again.
var ErrRefused = errors.New("refused")

// KeyState is where a node's key stands.
type KeyState string

// The states of a key. A key is denied when another key holds its id.
const (
	Pending  KeyState = "pending"
	Accepted KeyState = "accepted"
	Rejected KeyState = "rejected"
	Denied   KeyState = "denied"
)

// Secrets are what a site's relays share, so that nodes see them as one master.
type Secrets struct {
	PrivateKey   string `cbor:"1,keyasint"`           // RSA, PEM
	PublicKey    string `cbor:"2,keyasint"`           // the exact PEM text that minions have cached
	Seed         []byte `cbor:"3,keyasint"`           // each node's keys derive from it
	KeySignature string `cbor:"4,keyasint,omitempty"` // Salt's pub_sig, where minions verify the master's key
	// KeySignature224 is the same for minions whose signing_algorithm is SHA-224.
	KeySignature224 string `cbor:"5,keyasint,omitempty"`
}

// Equal reports whether two sets of secrets are the same.
func (s Secrets) Equal(other Secrets) bool {
	return s.PrivateKey == other.PrivateKey && s.PublicKey == other.PublicKey &&
		bytes.Equal(s.Seed, other.Seed) && s.KeySignature == other.KeySignature && s.KeySignature224 == other.KeySignature224
}

// PillarRequest is a node's request for its pillar.
type PillarRequest struct {
	Grains    value.Packed `cbor:"1,keyasint,omitempty"`
	SaltEnv   string       `cbor:"2,keyasint,omitempty"`
	PillarEnv string       `cbor:"3,keyasint,omitempty"`
	Override  value.Packed `cbor:"4,keyasint,omitempty"`
	Extra     value.Packed `cbor:"5,keyasint,omitempty"` // Salt's extra_minion_data
}
