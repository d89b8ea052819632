package sitewire

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// Grants are all that one relay may start by itself. No other relay's grants
// name any of the same nodes.
type Grants struct {
	// Version is new with each change. The relay confirms it in its [Health].
	Version uint64  `cbor:"1,keyasint,omitempty"`
	List    []Grant `cbor:"2,keyasint,omitempty"`
	// Since has the nodes that were another relay's until then. Earlier slots are not for them.
	Since map[string]Time `cbor:"3,keyasint,omitempty"`
}

// Grant is a job that has passed the gate in advance, and what starts it: Slots or Events.
type Grant struct {
	Work
	Nodes   []string      `cbor:"20,keyasint"` // sorted
	Terms   Terms         `cbor:"21,keyasint,omitzero"`
	Queue   time.Duration `cbor:"22,keyasint,omitempty"`
	Expires Time          `cbor:"23,keyasint"`
	Slots   *Slots        `cbor:"24,keyasint,omitempty"`
	Events  *Events       `cbor:"25,keyasint,omitempty"`
}

// Names reports whether a node is among the grant's.
func (g Grant) Names(id string) bool {
	_, found := slices.BinarySearch(g.Nodes, id)
	return found
}

// Work is what a schedule or a rule runs.
type Work struct {
	Kind     string       `cbor:"1,keyasint"`
	Name     string       `cbor:"2,keyasint"`
	Fun      string       `cbor:"3,keyasint"`
	Args     value.Packed `cbor:"4,keyasint,omitempty"`
	Revision Revision     `cbor:"5,keyasint"`
}

// User is the name that its jobs are recorded under.
func (w Work) User() string { return w.Kind + "/" + w.Name }

// MaxWorkArgs bounds the arguments of a [Work], in bytes, since each report repeats them.
const MaxWorkArgs = 16 << 10

// Slots are a schedule's times, as its spec has them.
type Slots struct {
	Every string `cbor:"1,keyasint,omitempty"`
	Cron  string `cbor:"2,keyasint,omitempty"`
	Zone  string `cbor:"3,keyasint,omitempty"`
	Splay string `cbor:"4,keyasint,omitempty"`
}

// Events are those that a rule reacts to.
type Events struct {
	Tag   string            `cbor:"1,keyasint"`
	Where map[string]string `cbor:"2,keyasint,omitempty"`
	// OnAll runs the job on all of the grant's nodes. Otherwise it runs on the sender, if that is one of them.
	OnAll bool `cbor:"3,keyasint,omitempty"`
	// Once is for each sender, and Limit for each sender and minute.
	Once  bool `cbor:"4,keyasint,omitempty"`
	Limit int  `cbor:"5,keyasint"`
	// Spent are the senders that the masters know to have had their one reaction, sorted.
	Spent []string `cbor:"6,keyasint,omitempty"`
}

// Run is a job that a relay has started under a grant. Each of the job's reports
// carries it, since any may be the first that the masters hear.
type Run struct {
	Work
	Began Time `cbor:"20,keyasint"`
	// The cause is a slot, or an event.
	Slot   Time   `cbor:"21,keyasint,omitempty"`
	Tag    string `cbor:"22,keyasint,omitempty"`
	Sender string `cbor:"23,keyasint,omitempty"`
}
