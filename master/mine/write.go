package mine

import (
	"bytes"
	"context"
	"maps"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
)

// change is the one command that writes the mine.
type change struct {
	ID     string           `cbor:"1,keyasint"`
	Delete []string         `cbor:"2,keyasint,omitempty"`
	Set    map[string]entry `cbor:"3,keyasint,omitempty"`
}

// Put stores a node's values, by function. With replace, its others go.
func (s *Store) Put(ctx context.Context, id string, values *value.Map, replace bool) error {
	given := make(map[string]entry, values.Len())
	for key, v := range values.All() {
		function := value.Str(key)
		if len(function) > MaxName {
			return refusef("the name of the mine function %.40q is longer than %d bytes", function, MaxName)
		}
		var err error
		if given[function], err = entryOf(v); err != nil {
			return refusef("the value of the mine function %s: %v", function, err)
		}
	}
	return s.edit(ctx, id, func(shared map[string]entry) {
		if replace {
			clear(shared)
		}
		maps.Copy(shared, given)
	})
}

// Delete removes one of a node's values, if it is there.
func (s *Store) Delete(ctx context.Context, id, function string) error {
	return s.edit(ctx, id, func(shared map[string]entry) { delete(shared, function) })
}

// Flush removes all of a node's values.
func (s *Store) Flush(ctx context.Context, id string) error { return s.Put(ctx, id, nil, true) }

// edit commits the difference that fn makes to a node's entries, if there is any.
func (s *Store) edit(ctx context.Context, id string, fn func(shared map[string]entry)) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	var old map[string]entry
	s.config.Group.View(func(tx *consensus.Tx) { old = entriesOf(tx, id) })
	next := maps.Clone(old)
	fn(next)
	if err := checkBounds(id, next); err != nil {
		return err
	}
	c := change{ID: id, Set: next}
	for function, was := range old {
		if now, kept := next[function]; !kept {
			c.Delete = append(c.Delete, function)
		} else if bytes.Equal(now.Value.Data, was.Value.Data) && bytes.Equal(now.ACL, was.ACL) {
			delete(c.Set, function)
		}
	}
	if len(c.Set)+len(c.Delete) == 0 {
		return nil
	}
	_, err := s.change.Submit(ctx, c)
	return err
}

// apply checks again, since the key or the entries may have changed meanwhile.
func (s *Store) apply(tx *consensus.Tx, c change) (none struct{}, _ error) {
	if !s.config.Accepted(tx, c.ID) {
		return none, refusef("the key of %s is not accepted", c.ID)
	}
	next := entriesOf(tx, c.ID)
	for _, function := range c.Delete {
		delete(next, function)
	}
	maps.Copy(next, c.Set)
	if err := checkBounds(c.ID, next); err != nil {
		return none, err
	}
	for _, function := range c.Delete {
		entries.Delete(tx, keyOf(c.ID, function))
	}
	for function, e := range c.Set {
		entries.Put(tx, keyOf(c.ID, function), e)
	}
	return none, nil
}

func checkBounds(id string, shared map[string]entry) error {
	const cure = "share less, or drop some with mine.delete"
	if len(shared) > MaxFunctions {
		return refusef("%s would have more than %d mine functions; %s", id, MaxFunctions, cure)
	}
	size := 0
	for _, e := range shared {
		size += e.Size
	}
	if size > MaxNodeBytes {
		return refusef("%s would have %d bytes in the mine, and the limit is %d MiB; %s", id, size, MaxNodeBytes>>20, cure)
	}
	return nil
}
