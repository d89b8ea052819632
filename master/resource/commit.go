package resource

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

// batch is one request's changes.
type batch struct {
	By     audit.Actor `cbor:"1,keyasint"`
	Steps  []step      `cbor:"2,keyasint"`
	DryRun bool        `cbor:"3,keyasint,omitempty"`
}

type step struct {
	Ref  ref    `cbor:"1,keyasint"`
	Seen string `cbor:"2,keyasint,omitempty"` // the hash that the checks were made against
	Next row    `cbor:"3,keyasint,omitzero"`  // zero to delete it
}

// errDryRun undoes a batch that has passed every check.
var errDryRun = errors.New("a dry run changes nothing")

func (s *Store) applyBatch(tx *consensus.Tx, b batch) (changes []client.ResourceChange, _ error) {
	for _, st := range b.Steps {
		change, err := s.applyStep(tx, st, b.By)
		if err != nil {
			return nil, about(client.Ref(st.Ref), err)
		}
		changes = append(changes, change)
	}
	for _, st := range b.Steps {
		if err := checkRefs(tx, st); err != nil {
			return nil, about(client.Ref(st.Ref), err)
		}
	}
	if b.DryRun {
		return changes, errDryRun
	}
	return changes, nil
}

func (s *Store) applyStep(tx *consensus.Tx, st step, by audit.Actor) (client.ResourceChange, error) {
	old, _ := rows.Get(tx, st.Ref.key())
	next := st.Next
	change := client.ResourceChange{Ref: client.Ref(st.Ref), Action: actionOf(old, next), Off: next.Off}
	k, err := s.kind(st.Ref.Kind)
	switch {
	case err != nil:
		return change, err
	case old.Hash != st.Seen:
		return change, apierr.Conflict("it changed while the request was checked: try again")
	case change.Action == unchanged:
		return change, nil
	case old.Hash != next.Hash && next.Hash != "":
		next.Updated, next.UpdatedBy = by.Time, by.User
	case next.Hash != "":
		next.Updated, next.UpdatedBy = old.Updated, old.UpdatedBy
	}
	if err := put(tx, st.Ref, old, next); err != nil {
		return change, err
	}
	audit.Append(tx, by.Did(k.Name+"."+verbs[change.Action], st.Ref.Name, "hash", next.Hash, "spec", newSpec(old, next), "off", next.Off))
	s.config.Events.Append(tx, events.New(strings.Join([]string{"brine/resource", k.Name, st.Ref.Name, change.Action}, "/"), by.Time,
		"kind", k.Name, "name", st.Ref.Name, "user", by.User))
	tx.After(k.changed.Fire)
	return change, k.saved(tx, old, next, by)
}

var verbs = map[string]string{created: "create", changed: "change", deleted: "delete", enabled: "enable", disabled: "disable"}

// newSpec gives the next spec, if it differs.
func newSpec(old, next row) string {
	if old.Hash == next.Hash {
		return ""
	}
	return string(next.Spec)
}

func actionOf(old, next row) string {
	switch {
	case next.Hash == "":
		return deleted
	case old.Hash == "":
		return created
	case old.Hash != next.Hash:
		return changed
	case old.enabled() == next.enabled():
		return unchanged
	case next.enabled():
		return enabled
	}
	return disabled
}

// put replaces a row, and keeps the counts and the index of references right.
func put(tx *consensus.Tx, r ref, old, next row) error {
	count, _ := counts.Get(tx, r.Kind)
	for _, named := range old.Refs {
		users.Delete(tx, named.key()+r.key())
	}
	if next.Hash == "" {
		rows.Delete(tx, r.key())
		counts.Put(tx, r.Kind, count-1)
		return nil
	}
	if old.Hash == "" {
		if count >= MaxOfAKind {
			return apierr.Invalid("there are %d of that kind, which is the limit: delete some", count)
		}
		counts.Put(tx, r.Kind, count+1)
	}
	rows.Put(tx, r.key(), next)
	for _, named := range next.Refs {
		users.Put(tx, named.key()+r.key(), r)
	}
	return nil
}

// checkRefs refuses a step that leaves a reference to nothing.
func checkRefs(tx *consensus.Tx, st step) error {
	for _, named := range st.Next.Refs {
		if tx.Get(string(rows), named.key()) == nil {
			return apierr.Invalid("there is no %s '%.200s': create it first, or in the same file", named.Kind, named.Name)
		}
	}
	if st.Next.Hash == "" {
		for _, user := range users.Scan(tx, st.Ref.key(), "") {
			return apierr.Conflict("%s uses it: change or delete that first", user)
		}
	}
	return nil
}
