// Package resource keeps all configuration beyond Salt's files, in one shape: a
// kind, a name and a spec.
//
// A feature calls [Define] for its kind before the group runs, and reads through
// the [Kind] that it gets. The store checks specs against their tags (see
// [client.Field]), seals secrets, keeps references whole, and audits each change.
//
// A kind that runs things has a switch. It is on only while an admin has approved
// it: a change by anyone else, to it or to what it uses, turns it off.
package resource

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

// Limits on resources. Sizes are in bytes.
const (
	MaxName    = 128
	MaxSpec    = 1 << 20
	MaxOfAKind = 10_000
	// MaxAtOnce and MaxBytesAtOnce bound one request.
	MaxAtOnce      = 1000
	MaxBytesAtOnce = 6 << 20
)

const (
	rows   consensus.Table[row] = "resources"        // by kind and name
	counts consensus.Table[int] = "resources.counts" // by kind
	// users has a key for each reference: the resource that is named, and then the one that names it.
	users consensus.Table[ref] = "resources.users"
)

type ref struct {
	Kind string `cbor:"1,keyasint"`
	Name string `cbor:"2,keyasint"`
}

func (r ref) key() string    { return r.Kind + "\x00" + r.Name + "\x00" }
func (r ref) String() string { return client.Ref(r).String() }

type row struct {
	ref
	Spec    []byte            `cbor:"3,keyasint"` // JSON, with client.HiddenSecret for each secret
	Secrets map[string][]byte `cbor:"4,keyasint,omitempty"`
	Refs    []ref             `cbor:"5,keyasint,omitempty"`
	Hash    string            `cbor:"6,keyasint"`
	// Approved is Hash while the switch is on.
	Approved  string        `cbor:"7,keyasint,omitempty"`
	Off       string        `cbor:"8,keyasint,omitempty"`
	Updated   sitewire.Time `cbor:"9,keyasint"`
	UpdatedBy string        `cbor:"10,keyasint"`
}

func (r row) enabled() bool { return r.Hash != "" && r.Approved == r.Hash }

// Sealer keeps secrets under the cluster's key.
type Sealer interface {
	Seal(purpose string, secret []byte) []byte
	Unseal(purpose string, sealed []byte) ([]byte, error)
}

// Config holds a store's collaborators.
type Config struct {
	Group  *consensus.Group
	Sealer Sealer
	Audit  *audit.Log
	Events *events.Log
}

// Store is safe for concurrent use. Its methods act for the caller that the
// context carries, and those that change anything are for the leader.
type Store struct {
	config  Config
	kinds   map[string]*kind
	commit  consensus.Command[batch, []client.ResourceChange]
	writing sync.Mutex // from the checks of a change to its commit
}

// Open defines the store's command.
func Open(config Config) *Store {
	s := &Store{config: config, kinds: map[string]*kind{}}
	s.commit = consensus.Define(config.Group, "resources.commit", s.applyBatch)
	config.Group.OnLoad(func(*consensus.Tx) {
		for _, k := range s.kinds {
			k.changed.Fire()
		}
	})
	return s
}

// Kinds describes the kinds, by name.
func (s *Store) Kinds() (kinds []client.Kind) {
	for _, name := range slices.Sorted(maps.Keys(s.kinds)) {
		kinds = append(kinds, s.kinds[name].Kind)
	}
	return kinds
}

func (s *Store) kind(name string) (*kind, error) {
	if k := s.kinds[name]; k != nil {
		return k, nil
	}
	names := slices.Sorted(maps.Keys(s.kinds))
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = "; there are " + strings.Join(names, ", ")
	}
	return nil, apierr.Invalid("%.40q is not a kind of resource%s", name, hint)
}

func (s *Store) row(r ref) (found row) {
	s.config.Group.View(func(tx *consensus.Tx) { found, _ = rows.Get(tx, r.key()) })
	return found
}

// List gives the resources of a kind, by name.
func (s *Store) List(ctx context.Context, kindName string) ([]client.Resource, error) {
	k, err := s.readable(ctx, kindName)
	if err != nil {
		return nil, err
	}
	foreign, err := k.foreign(ctx)
	if err != nil {
		return nil, err
	}
	list := []client.Resource{}
	s.config.Group.View(func(tx *consensus.Tx) {
		for _, r := range rows.Scan(tx, k.Name+"\x00", "") {
			list = append(list, k.shown(r))
		}
	})
	list = append(list, foreign...)
	slices.SortStableFunc(list, func(a, b client.Resource) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Get gives one resource.
func (s *Store) Get(ctx context.Context, name client.Ref) (client.Resource, error) {
	k, err := s.readable(ctx, name.Kind)
	if err != nil {
		return client.Resource{}, err
	}
	if r := s.row(ref(name)); r.Hash != "" {
		return k.shown(r), nil
	}
	list, err := s.List(ctx, name.Kind)
	if err != nil {
		return client.Resource{}, err
	}
	names := make([]string, len(list))
	for i, r := range list {
		if names[i] = r.Name; r.Name == name.Name {
			return r, nil
		}
	}
	return client.Resource{}, apierr.NotFound("there is no %s '%.200s'%s", k.Name, name.Name, suggest.Or(name.Name, names, "`brine get "+k.Name+"` lists them"))
}

func (s *Store) readable(ctx context.Context, kindName string) (*kind, error) {
	k, err := s.kind(kindName)
	if err != nil {
		return nil, err
	}
	if err := caller.Of(ctx).Need(k.read, "read a "+k.Name); err != nil {
		return nil, s.config.Audit.Refuse(ctx, err, k.Name+".read", "")
	}
	return k, nil
}

func (k *kind) shown(r row) client.Resource {
	shown := client.Resource{Kind: r.Kind, Name: r.Name, Spec: json.RawMessage(r.Spec), Hash: r.Hash, Updated: r.Updated.Std(), UpdatedBy: r.UpdatedBy}
	if k.Switch {
		shown.Enabled, shown.Off = new(r.enabled()), r.Off
	}
	return shown
}
