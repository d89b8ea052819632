package resource

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/specs"
	"github.com/brinemesh/brine/policy/access"
)

// Def declares a kind whose spec is an S. All but Name and About are optional.
type Def[S any] struct {
	Name, About string
	// Read and Write are the rights that callers need: access.Read and access.Configure unless set.
	Read, Write access.Right
	// Switch is for a kind that runs things.
	Switch bool
	// Check refuses a spec for what its tags cannot say. It runs on the leader before
	// the commit, with the caller in ctx and secrets in the clear.
	Check func(ctx context.Context, name string, spec S) error
	// Guard refuses the caller any change to a resource that exists, its deletion included.
	Guard func(ctx context.Context, old Item[S]) error
	// Uses names what a resource with a switch runs, beyond what its ref tags name.
	// The name "*" stands for all of a kind.
	Uses func(ctx context.Context, spec S) ([]client.Ref, error)
	// Saved runs in the raft entry of each change, on every master, under the rules of
	// [consensus.Define]. An error undoes the whole request.
	Saved func(tx *consensus.Tx, change Change[S]) error
	// After runs on the leader once a request has changed any of the kind, before its caller is answered.
	After func(ctx context.Context) error
	// Foreign lists those of the kind that live elsewhere, with ManagedBy set. They are shown, and cannot be changed.
	Foreign func(ctx context.Context) ([]client.Resource, error)
}

// Item is a stored resource. Its Spec has [client.HiddenSecret] for each secret; see [Kind.Unsealed].
type Item[S any] struct {
	Name      string
	Spec      S
	Hash      string
	Enabled   bool // false for a kind without a switch
	UpdatedBy string

	row row
}

// Change is a resource before and after. Old is nil if it is new, and New if it is deleted.
type Change[S any] struct {
	Name     string
	Old, New *Item[S]
	By       audit.Actor
}

// kind is a [Def] without its type.
type kind struct {
	client.Kind
	read    access.Right
	changed wake.Signal

	// canonical rewrites a spec as its type writes it.
	canonical func(spec []byte) ([]byte, error)
	check     func(ctx context.Context, name string, spec []byte) error
	guard     func(ctx context.Context, old row) error
	uses      func(ctx context.Context, r row) ([]client.Ref, error)
	saved     func(tx *consensus.Tx, old, next row, by audit.Actor) error
	after     func(ctx context.Context) error
	foreign   func(ctx context.Context) ([]client.Resource, error)
}

// Kind reads the resources of one kind, with no check of rights.
type Kind[S any] struct {
	store *Store
	kind  *kind
}

// Define adds a kind to a store whose group has yet to run.
func Define[S any](s *Store, def Def[S]) Kind[S] {
	k := &kind{
		Kind: client.Kind{
			Name: def.Name, About: def.About, Switch: def.Switch,
			Fields: specs.Fields(reflect.TypeFor[S]()), Write: string(cmp.Or(def.Write, access.Configure)),
		},
		read: cmp.Or(def.Read, access.Read), canonical: rewrite[S],
		check: def.check, guard: def.guard, uses: def.uses, saved: def.saved, after: def.after, foreign: def.foreign,
	}
	s.kinds[def.Name] = k
	return Kind[S]{s, k}
}

func rewrite[S any](text []byte) ([]byte, error) {
	var spec S
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	return json.Marshal(spec)
}

// decode reads a spec that [rewrite] wrote.
func decode[S any](text []byte) (spec S) {
	if err := json.Unmarshal(text, &spec); err != nil {
		panic(fmt.Errorf("a stored %T cannot be read: %w", spec, err))
	}
	return spec
}

func itemOf[S any](r row) *Item[S] {
	if r.Hash == "" {
		return nil
	}
	return &Item[S]{Name: r.Name, Spec: decode[S](r.Spec), Hash: r.Hash, Enabled: r.enabled(), UpdatedBy: r.UpdatedBy, row: r}
}

func (d Def[S]) check(ctx context.Context, name string, spec []byte) error {
	if d.Check == nil {
		return nil
	}
	return d.Check(ctx, name, decode[S](spec))
}

func (d Def[S]) guard(ctx context.Context, old row) error {
	if d.Guard == nil {
		return nil
	}
	return d.Guard(ctx, *itemOf[S](old))
}

func (d Def[S]) uses(ctx context.Context, r row) ([]client.Ref, error) {
	if d.Uses == nil {
		return nil, nil
	}
	return d.Uses(ctx, decode[S](r.Spec))
}

func (d Def[S]) saved(tx *consensus.Tx, old, next row, by audit.Actor) error {
	if d.Saved == nil {
		return nil
	}
	return d.Saved(tx, Change[S]{Name: cmp.Or(next.Name, old.Name), Old: itemOf[S](old), New: itemOf[S](next), By: by})
}

func (d Def[S]) after(ctx context.Context) error {
	if d.After == nil {
		return nil
	}
	return d.After(ctx)
}

func (d Def[S]) foreign(ctx context.Context) ([]client.Resource, error) {
	if d.Foreign == nil {
		return nil, nil
	}
	return d.Foreign(ctx)
}

// Get gives a resource, within a command or a view.
func (k Kind[S]) Get(tx *consensus.Tx, name string) (Item[S], bool) {
	if r, found := rows.Get(tx, ref{k.kind.Name, name}.key()); found {
		return *itemOf[S](r), true
	}
	return Item[S]{}, false
}

// All yields the resources by name, within a command or a view.
func (k Kind[S]) All(tx *consensus.Tx) iter.Seq[Item[S]] {
	return func(yield func(Item[S]) bool) {
		for _, r := range rows.Scan(tx, k.kind.Name+"\x00", "") {
			if !yield(*itemOf[S](r)) {
				return
			}
		}
	}
}

// Find is Get in a view of its own.
func (k Kind[S]) Find(name string) (item Item[S], found bool) {
	k.store.config.Group.View(func(tx *consensus.Tx) { item, found = k.Get(tx, name) })
	return item, found
}

// List is All in a view of its own.
func (k Kind[S]) List() (items []Item[S]) {
	k.store.config.Group.View(func(tx *consensus.Tx) {
		for item := range k.All(tx) {
			items = append(items, item)
		}
	})
	return items
}

// Changed gives a channel that is closed at the next change to any of the kind. Take it before reading.
func (k Kind[S]) Changed() <-chan struct{} { return k.kind.changed.Next() }

// Unsealed gives an item's spec with its secrets.
func (k Kind[S]) Unsealed(item Item[S]) (spec S, err error) {
	text, err := k.store.unseal(item.row)
	if err != nil {
		return spec, err
	}
	return decode[S](text), nil
}

// Length reads a duration of a spec that the store has checked. An absent one is 0.
func Length(d client.Duration) time.Duration {
	length, _ := duration.Parse(string(d))
	return length
}
