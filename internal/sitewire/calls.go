package sitewire

import (
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// The calls, each with its request and reply.
const (
	SignInCall   = "site/signin"   // SignIn, endpoint.KeyState
	RevisionCall = "site/revision" // nothing, Revision: rescans live folders first
	BlobCall     = "site/blob"     // a hash, its bytes
	PillarCall   = "site/pillar"   // PillarRequest, Answer
	NodeCall     = "site/node"     // NodeRequest, Answer
	SiblingsCall = "site/siblings" // the relay's gossip address, Siblings
)

// Siblings is what a relay needs in order to find the others of its site.
type Siblings struct {
	Key       []byte   `cbor:"1,keyasint"` // encrypts their gossip
	Addresses []string `cbor:"2,keyasint,omitempty"`
}

// SignIn presents a key that the relay does not hold as accepted.
type SignIn struct {
	ID     string         `cbor:"1,keyasint"`
	Key    string         `cbor:"2,keyasint"`
	Grains endpoint.Shown `cbor:"4,keyasint,omitempty"`
}

// PillarRequest asks for a node's pillar. Without grains it uses the node's last ones.
type PillarRequest struct {
	ID       string                 `cbor:"1,keyasint"`
	Request  endpoint.PillarRequest `cbor:"2,keyasint"`
	Revision string                 `cbor:"3,keyasint,omitempty"` // empty for the newest
}

// NodeRequest is one of Salt's other requests.
type NodeRequest struct {
	ID      string       `cbor:"1,keyasint"`
	Command string       `cbor:"2,keyasint"`
	Load    value.Packed `cbor:"3,keyasint,omitempty"`
}

// Answer is the masters' last word on a node's request. A call that fails
// instead may succeed later.
type Answer struct {
	Value   value.Packed `cbor:"1,keyasint,omitempty"`
	Broken  bool         `cbor:"2,keyasint,omitempty"` // Value is a pillar that failed to render
	Refusal string       `cbor:"3,keyasint,omitempty"`
}
