package py

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// Set is a Python set. Python orders one by hash, which is random for strings;
// here members keep the order in which they came, except for plain integers.
type Set struct{ members value.Map }

// NewSet returns a set of items.
func (r *Run) NewSet(items []any) *Set { return new(Set).Add(r, items) }

// Add puts items into the set, and returns it.
func (s *Set) Add(r *Run, items []any) *Set {
	for _, item := range items {
		r.Put(&s.members, item, nil)
	}
	return s
}

// Keep returns a set of the members that are in other, or else of those that are not.
func (s *Set) Keep(r *Run, other *Set, present bool) *Set {
	return r.NewSet(slices.DeleteFunc(r.Items(s), func(item any) bool { return other.members.Has(item) != present }))
}

// Either returns a set of what is in just one of the two.
func (s *Set) Either(r *Run, other *Set) *Set {
	return s.Keep(r, other, false).Add(r, r.Items(other.Keep(r, s, false)))
}

func (s *Set) within(r *Run, other *Set) bool { return s.Keep(r, other, false).members.Len() == 0 }

func (s *Set) items(r *Run) []any {
	items := r.Items(&s.members)
	if slices.ContainsFunc(items, func(item any) bool { _, ok := item.(int64); return !ok }) {
		return items
	}
	return r.Sorted(items, nil, false)
}

// asSet returns a set, or a dict's keys or items as one, and otherwise nil.
func (r *Run) asSet(v any) *Set {
	if view, ok := v.(*View); ok && view.setLike() {
		return r.NewSet(r.Items(view))
	}
	s, _ := v.(*Set)
	return s
}

func setMethods() []*Builtin {
	self := func(c Call) *Set { return c.Args[0].(*Set) }
	other := func(c Call) *Set { return c.NewSet(c.All(1)) }
	change := func(signature string, fn func(Call, *Set)) *Builtin {
		return Def(signature, func(c Call) any {
			fn(c, self(c))
			return nil
		})
	}
	defs := []*Builtin{
		Def("copy(self)", func(c Call) any { return c.NewSet(c.All(0)) }),
		Def("issubset(self, other)", func(c Call) any { return self(c).within(c.Run, other(c)) }),
		Def("issuperset(self, other)", func(c Call) any { return other(c).within(c.Run, self(c)) }),
		Def("isdisjoint(self, other)", func(c Call) any { return !Truthy(self(c).Keep(c.Run, other(c), true)) }),
		Def("pop(self)", func(c Call) any {
			if !c.Bool(0) {
				panic(Errorf("pop from an empty set"))
			}
			first := c.All(0)[0]
			c.remove(&self(c).members, first)
			return first
		}),
		change("add(self, element)", func(c Call, s *Set) { s.Add(c.Run, c.Args[1:2]) }),
		change("clear(self)", func(_ Call, s *Set) { s.members.Clear() }),
		change("discard(self, element)", func(c Call, s *Set) { c.remove(&s.members, c.Args[1]) }),
		change("remove(self, element)", func(c Call, s *Set) {
			if _, ok := c.remove(&s.members, c.Args[1]); !ok {
				panic(Errorf("remove(): %s is not in the set", Brief(c.Args[1])))
			}
		}),
	}
	for names, op := range map[[2]string]func(r *Run, a, b *Set) *Set{
		{"union", "update"}:                                     func(r *Run, a, b *Set) *Set { return a.Add(r, r.Items(b)) },
		{"intersection", "intersection_update"}:                 func(r *Run, a, b *Set) *Set { return a.Keep(r, b, true) },
		{"difference", "difference_update"}:                     func(r *Run, a, b *Set) *Set { return a.Keep(r, b, false) },
		{"symmetric_difference", "symmetric_difference_update"}: func(r *Run, a, b *Set) *Set { return a.Either(r, b) },
	} {
		fold := func(c Call) *Set {
			result := c.NewSet(c.All(0))
			for _, next := range c.Rest() {
				result = op(c.Run, result, c.NewSet(c.Items(next)))
			}
			return result
		}
		defs = append(defs,
			Def(names[0]+"(self, *others)", func(c Call) any { return fold(c) }),
			change(names[1]+"(self, *others)", func(c Call, s *Set) { *s = *fold(c) }))
	}
	return defs
}
