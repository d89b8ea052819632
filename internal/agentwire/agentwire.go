// Package agentwire is the conversation between a native agent and its relay.
//
// They meet on port 4506, over QUIC or TLS, and each proves the RSA key that
// Salt would know it by. The agent opens [SignInStream] first, and may do
// nothing else until its key is accepted. It then opens [JobStream], which makes
// it present, and makes calls as it needs them. The relay makes three calls of
// its own.
package agentwire

import (
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
)

// Version is the version of this conversation. Fields may be added within it.
const Version = 1

// Limits on a connection.
const (
	Timeout    = 15 * time.Second // of silence
	MaxMessage = 32 << 20
	MaxStreams = 64
	MaxSignIn  = 16 << 10 // one message on SignInStream
	MaxResult  = 16 << 20 // the packed return of one job
)

// LinkOptions are both sides' options.
func LinkOptions() link.Options {
	return link.Options{Timeout: Timeout, MaxMessage: MaxMessage, MaxStreams: MaxStreams}
}

// The streams that an agent opens.
const (
	// SignInStream carries a [Hello], then a [Welcome] for each state that the key
	// passes through. Any state but pending is the last.
	SignInStream = "agent/signin"
	// JobStream carries each endpoint.Job down, and a [Started] up.
	JobStream = "agent/jobs"
	// FileStream carries a [FileRequest], then a [File], then its bytes as messages.
	FileStream = "agent/file"
)

// The calls that an agent makes, each with its request and reply.
const (
	ReturnCall = "agent/return" // endpoint.Result, Reply
	EventCall  = "agent/event"  // Request, Reply
	PillarCall = "agent/pillar" // endpoint.PillarRequest, Reply
	MasterCall = "agent/master" // Request, Reply
	TreeCall   = "agent/tree"   // nothing, Tree
	ListCall   = "agent/list"   // FileRequest, Listing
	PingCall   = "agent/ping"   // nothing, nothing
)

// The calls that a relay makes.
const (
	RunningCall = "node/running" // nothing, Running
	RecoverCall = "node/recover" // a job id, an endpoint.Result or nil
	GrainsCall  = "node/grains"  // nothing, value.Packed
)

// Hello claims an id for the key in the agent's certificate.
type Hello struct {
	Version int            `cbor:"1,keyasint"`
	ID      string         `cbor:"2,keyasint"`
	Grains  endpoint.Shown `cbor:"4,keyasint,omitempty"`
}

// Welcome says where the agent's key stands.
type Welcome struct {
	Version int               `cbor:"1,keyasint"`
	State   endpoint.KeyState `cbor:"2,keyasint"`
	// PublicKey is the key in the relay's certificate, as the text that minions
	// keep and fingerprint. KeySignature is Salt's pub_sig of that text.
	PublicKey    string `cbor:"3,keyasint"`
	KeySignature string `cbor:"4,keyasint,omitempty"`
	// Lifeline is the token for this connection's lifeline, if it needs one.
	Lifeline []byte `cbor:"5,keyasint,omitempty"`
}

// A lifeline is a plain TCP connection to the same port, which carries
// LifelineMagic, a token, and nothing more. QUIC cannot tell that a process has
// died until it times out, but the kernel closes a dead process's sockets at
// once. A broken lifeline only makes each side check on the other.
const (
	// LifelineMagic begins as a TLS record does, so that it is routed like one,
	// but with a version that TLS never had.
	LifelineMagic = "\x16\x00"
	LifelineToken = 16 // bytes
)

// Started says that the agent has taken a job.
type Started struct {
	JID string `cbor:"1,keyasint"`
}

// Running is what an agent is at work on. The question can overtake a job,
// which travels on another stream, so the answer says how many have arrived.
type Running struct {
	JIDs []string `cbor:"1,keyasint,omitempty"`
	// Taken counts the jobs of this connection, before JIDs was drawn up.
	Taken uint64 `cbor:"2,keyasint,omitempty"`
}

// Request is an event's tag and data, or the command and load of one of Salt's requests.
type Request struct {
	Name string       `cbor:"1,keyasint"`
	Load value.Packed `cbor:"2,keyasint,omitempty"`
	// Bare asks that an event's data, a dict, be fired with only the node's id
	// added, as a beacon's is.
	Bare bool `cbor:"3,keyasint,omitempty"`
}

// Reply is the relay's last word on a call. A call that fails instead may
// succeed later.
type Reply struct {
	Value   value.Packed `cbor:"1,keyasint,omitempty"`
	Refusal string       `cbor:"2,keyasint,omitempty"`
}

// Tree describes the state tree that the agent is to read now.
type Tree struct {
	Envs    []string     `cbor:"1,keyasint,omitempty"`
	Options value.Packed `cbor:"2,keyasint,omitempty"`
}

// FileRequest names a file, or for a listing a prefix.
type FileRequest struct {
	Env      string `cbor:"1,keyasint"`
	Path     string `cbor:"2,keyasint,omitempty"`
	StatOnly bool   `cbor:"3,keyasint,omitempty"` // send no bytes
}

// File describes a file. Its Hash is empty if there is none.
type File struct {
	Size int64  `cbor:"1,keyasint,omitempty"`
	Mode uint32 `cbor:"2,keyasint,omitempty"`
	Hash string `cbor:"3,keyasint,omitempty"`
}

// Listing is an endpoint.Listing.
type Listing struct {
	Files     []string          `cbor:"1,keyasint,omitempty"`
	Dirs      []string          `cbor:"2,keyasint,omitempty"`
	EmptyDirs []string          `cbor:"3,keyasint,omitempty"`
	Links     map[string]string `cbor:"4,keyasint,omitempty"`
}
