// Package mine keeps the values that nodes share with each other: Salt's mine.
//
// The values lie in raft, so every master gives the same answers, and are written
// only when they change. Call [New] before the group runs, and [Forget] in the
// command that removes a node's key. [Store.Answer] serves the nodes' requests.
package mine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// Limits on what one node shares, and on one answer. Bytes are those of msgpack.
const (
	MaxFunctions   = 1024
	MaxName        = 256
	MaxNodeBytes   = 4 << 20
	MaxAnswerBytes = 48 << 20
)

// Fleet resolves targets for one request.
type Fleet interface {
	// Settings gives mine_get and nodegroups.
	Settings() *saltconf.Master
	// Select lists the accepted nodes that match, and those of which it cannot tell.
	Select(ctx context.Context, m *target.Matcher) (matched, undecided []string, err error)
	// Matches reports whether id is an accepted node that is known to match.
	Matches(ctx context.Context, m *target.Matcher, id string) (bool, error)
}

// Config holds a store's collaborators.
type Config struct {
	Group *consensus.Group
	// Accepted reports whether a node's key is accepted in tx.
	Accepted func(tx *consensus.Tx, id string) bool
	Fleet    func(context.Context) (Fleet, error)
	Log      *slog.Logger
}

// Store is the mine, as one master sees it. It is safe for concurrent use.
type Store struct {
	config Config
	change consensus.Command[change, struct{}]
}

// New adds the mine to a group that has yet to run.
func New(config Config) *Store {
	config.Log = cmp.Or(config.Log, slog.Default())
	s := &Store{config: config}
	s.change = consensus.Define(config.Group, "mine/change", s.apply)
	return s
}

// RefusedError reports a request that asking again will not cure.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// entries holds each shared value, under [keyOf] its node and function.
const entries consensus.Table[entry] = "mine"

func keyOf(id, function string) string { return id + "\x00" + function }

type entry struct {
	Value sitewire.Body `cbor:"1,keyasint"`
	// ACL is the map that the node wrapped the value in, if any, less the value.
	ACL  value.Packed `cbor:"2,keyasint,omitempty"`
	Size int          `cbor:"3,keyasint"` // of both, uncompressed
}

// The keys of the map in which a node wraps a value that has an ACL.
const (
	aclMark = "__saltmine_acl__"
	aclData = "__data__"
)

func entryOf(v any) (e entry, err error) {
	if wrapper, _ := v.(*value.Map); wrapper.Has(aclMark) {
		wrapper = wrapper.Clone()
		v, _ = wrapper.Delete(aclData)
		if e.ACL, err = value.Pack(wrapper); err != nil {
			return entry{}, err
		}
	}
	packed, err := value.Pack(v)
	e.Value, e.Size = sitewire.BodyOf(packed), len(packed)+len(e.ACL)
	return e, err
}

// asSent undoes entryOf.
func (e entry) asSent() (any, error) {
	packed, err := e.Value.Value()
	if err != nil || e.ACL == nil {
		return packed, err
	}
	acl, err := e.ACL.Map()
	wrapper := value.MapOf(aclData, packed)
	wrapper.Update(acl)
	return wrapper, err
}

// entriesOf returns all that a node shares, by function.
func entriesOf(tx *consensus.Tx, id string) map[string]entry {
	prefix, all := keyOf(id, ""), map[string]entry{}
	for key, e := range entries.Scan(tx, prefix, "") {
		all[key[len(prefix):]] = e
	}
	return all
}

// Forget drops all that a node shares.
func Forget(tx *consensus.Tx, id string) {
	for function := range entriesOf(tx, id) {
		entries.Delete(tx, keyOf(id, function))
	}
}

// catchUp waits until this master has every write that another has acknowledged.
func (s *Store) catchUp(ctx context.Context) error {
	if s.config.Group.IsLeader() {
		return nil
	}
	return s.config.Group.Sync(ctx)
}
