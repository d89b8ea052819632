// Package sitewire is the conversation between a relay and the masters.
//
// The relay opens every stream. On [SessionStream] it says [Hello], and then
// sends [Up] and receives [Down] messages; any master passes that stream on to
// the leader. Two numbered queues carry all that must not be lost: an [Order]
// stays with the masters until the relay has it on disk, and a [Report] stays in
// the relay's spool until a majority of masters has it. Each side skips numbers
// that it has seen, so both take effect once. The other streams are calls that
// any master answers.
package sitewire

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
)

// Version is the version of this conversation. Fields may be added within it.
const Version = 1

// SessionStream names the stream of [Hello], [Up] and [Down].
const SessionStream = "site/session"

// Time is a moment on the masters' clock, in microseconds since 1970. Zero is none.
type Time int64

// At converts a time.
func At(t time.Time) Time { return Time(t.UnixMicro()) }

// Add returns t + d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Std converts back, in UTC.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// JID is Salt's job id for a moment: its digits in UTC, to the microsecond.
func (t Time) JID() string {
	std := time.UnixMicro(int64(t)).UTC()
	return fmt.Sprintf("%s%06d", std.Format("20060102150405"), std.Nanosecond()/1000)
}

// Hello opens a session.
type Hello struct {
	Version  int      `cbor:"1,keyasint"`
	Position Position `cbor:"2,keyasint"`
	Keys     []byte   `cbor:"3,keyasint"` // the [KeysDigest] of the keys that the relay holds
	// Path names the relays that forward this connection, and then the master.
	Path      []string            `cbor:"4,keyasint,omitempty"`
	Transport string              `cbor:"5,keyasint,omitempty"`
	Nodes     map[string]Presence `cbor:"6,keyasint,omitempty"`
	Release   string              `cbor:"7,keyasint,omitempty"` // the relay's version
}

// Position is how far a spool has come in both queues. From it the masters can
// tell whether they or the spool have been put back to an earlier state.
type Position struct {
	Incarnation string `cbor:"1,keyasint"` // random; new with each spool
	Order       uint64 `cbor:"2,keyasint"` // the last order on disk
	Acked       uint64 `cbor:"3,keyasint"` // every report up to here was acknowledged
	Report      uint64 `cbor:"4,keyasint"` // the last report on disk
}

// Welcome answers Hello.
type Welcome struct {
	Version int              `cbor:"1,keyasint"`
	Now     Time             `cbor:"2,keyasint"`
	Secrets endpoint.Secrets `cbor:"3,keyasint"`
	// Reset ends the session: the spool and the masters disagree about the past.
	// The relay drops its open jobs and comes back as a new incarnation.
	Reset bool `cbor:"4,keyasint,omitempty"`
}

// Presence says whether a node is attached, and when it last was.
type Presence struct {
	Up       bool `cbor:"1,keyasint,omitempty"`
	LastSeen Time `cbor:"2,keyasint,omitempty"`
	// Trouble says why a device that the relay holds is not up.
	Trouble string `cbor:"3,keyasint,omitempty"`
}

// Up is the relay's news, sent at each change and every [Heartbeat].
type Up struct {
	// Echo, if set, asks for the time; it comes back unchanged in a Down.
	Echo   int64               `cbor:"1,keyasint,omitempty"`
	Nodes  map[string]Presence `cbor:"2,keyasint,omitempty"` // what changed
	Health Health              `cbor:"3,keyasint"`
}

// Heartbeat is the longest that a live relay stays silent.
const Heartbeat = 2 * time.Second

// Health is how a relay is doing.
type Health struct {
	RoundTrip  time.Duration `cbor:"1,keyasint,omitempty"`
	Backlog    int           `cbor:"2,keyasint,omitempty"`
	SpoolBytes int64         `cbor:"3,keyasint,omitempty"`
	Shed       int64         `cbor:"4,keyasint,omitempty"`
	Trouble    string        `cbor:"5,keyasint,omitempty"` // why it takes no new jobs
	Holding    string        `cbor:"6,keyasint,omitempty"` // the revision whose files and pillar it has
	SpoolLimit int64         `cbor:"7,keyasint,omitempty"`
	SinceShed  time.Duration `cbor:"8,keyasint,omitempty"`  // zero if it has shed nothing since it started
	ClockSkew  time.Duration `cbor:"9,keyasint,omitempty"`  // its wall clock less the masters' time
	BadPillars BadPillars    `cbor:"10,keyasint,omitzero"`  // in the revision that it holds
	Controls   uint64        `cbor:"11,keyasint,omitempty"` // the version of the [Controls] on its disk
	Grants     uint64        `cbor:"12,keyasint,omitempty"` // and that of the [Grants]
}

// BadPillars tells of the pillars that failed to render when a relay fetched them.
type BadPillars struct {
	Count int    `cbor:"1,keyasint,omitempty"` // of nodes
	Node  string `cbor:"2,keyasint,omitempty"` // the first of them
}

// Down is the leader's news.
type Down struct {
	Echo int64 `cbor:"1,keyasint,omitempty"`
	Now  Time  `cbor:"2,keyasint,omitempty"`

	Keys     *Keys     `cbor:"3,keyasint,omitempty"`
	Revision *Revision `cbor:"4,keyasint,omitempty"`
	// Introduce names attached nodes whose grains the masters lack.
	Introduce []string `cbor:"5,keyasint,omitempty"`

	Orders []Order `cbor:"6,keyasint,omitempty"`
	// CaughtUp is set once in a session, when all orders from before it have been
	// sent. Until then the relay hands nothing over: a cancellation may follow.
	CaughtUp bool `cbor:"7,keyasint,omitempty"`

	// Devices is applied after Keys. A session's first message names all that the relay holds.
	Devices *Devices `cbor:"8,keyasint,omitempty"`
	// Controls is applied before Orders, and is in a session's first message.
	Controls *Controls `cbor:"9,keyasint,omitempty"`
	Grants   *Grants   `cbor:"10,keyasint,omitempty"`
}

// Empty reports whether a message has no news but, perhaps, the time.
func (d Down) Empty() bool {
	return d.Keys == nil && d.Devices == nil && d.Revision == nil && d.Controls == nil && d.Grants == nil && len(d.Orders)+len(d.Introduce) == 0 && !d.CaughtUp
}

// Keys changes the site's accepted keys.
type Keys struct {
	Replace bool              `cbor:"1,keyasint,omitempty"` // drop every key that Set lacks
	Set     map[string]string `cbor:"2,keyasint,omitempty"` // an empty key drops the id
}

// KeysDigest sums up a set of keys, so that an equal set need not be sent.
func KeysDigest(keys map[string]string) []byte {
	sum := sha256.New()
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		sum.Write([]byte(id + "\x00" + keys[id] + "\x00"))
	}
	return sum.Sum(nil)
}

// Revision is what a relay may know of one.
type Revision struct {
	ID     string `cbor:"1,keyasint,omitempty"`
	States string `cbor:"2,keyasint,omitempty"` // the hash of the state tree's manifest
	Pillar string `cbor:"3,keyasint,omitempty"` // changes whenever rendered pillar may have
	// Live is set when the revision mirrors folders that can change at any time.
	Live bool `cbor:"4,keyasint,omitempty"`
}
