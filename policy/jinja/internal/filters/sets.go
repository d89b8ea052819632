package filters

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// Salt's set filters give a list, in order, for lists and dicts, and a set for
// what Python could hash: strings, tuples and generators.
func setFilters() []*py.Builtin {
	operation := func(name string, items func(c py.Call) []any) *py.Builtin {
		return py.Def(name+"(lst1, lst2)", func(c py.Call) any {
			if scalarLike(c.Args[0]) && scalarLike(c.Args[1]) {
				c.Args[0], c.Args[1] = c.NewSet(c.All(0)), c.NewSet(c.All(1))
				return c.NewSet(items(c))
			}
			return unique(c.Run, items(c))
		})
	}
	return []*py.Builtin{
		py.Def("unique(values)", func(c py.Call) any {
			if scalarLike(c.Args[0]) {
				return c.NewSet(c.All(0))
			}
			return unique(c.Run, c.All(0))
		}),
		operation("union", both),
		operation("intersect", func(c py.Call) []any { return within(c, 0, 1, true) }),
		operation("difference", func(c py.Call) []any { return within(c, 0, 1, false) }),
		operation("symmetric_difference", func(c py.Call) []any {
			shared := membership(c.Run, value.NewList(within(c, 0, 1, true)...))
			return keep(c.Run, both(c), func(item any) bool { return !shared(item) }).Items
		}),
		py.Def("compare_lists(old=None, new=None)", func(c py.Call) any {
			changes := c.Dict(2)
			for i, name := range []string{"new", "old"} {
				if only := within(c, 1-i, i, false); len(only) > 0 {
					c.Put(changes, name, value.NewList(only...))
				}
			}
			return changes
		}),
	}
}

// scalarLike reports whether v is of a type that Python can hash.
func scalarLike(v any) bool {
	switch py.TypeName(v) {
	case "list", "dict", "set", "dict_keys", "dict_items":
		return false
	}
	return true
}

func both(c py.Call) []any {
	if is[*py.Set](c.Args[0]) && is[*py.Set](c.Args[1]) {
		return slices.Concat(c.All(0), c.All(1))
	}
	return c.Items(c.Arithmetic("+", c.Args[0], c.Args[1]))
}

// within returns the items of argument i that are in argument j, or that are not.
func within(c py.Call, i, j int, want bool) []any {
	has := membership(c.Run, c.Args[j])
	return keep(c.Run, c.All(i), func(item any) bool { return has(item) == want }).Items
}

// bag holds any values, and finds the hashable ones quickly.
type bag struct {
	run      *py.Run
	hashable value.Map
	others   []any
}

func (b *bag) has(v any) bool {
	if b.run.Hashable(v) {
		return b.hashable.Has(b.run.Key(v))
	}
	return b.run.Find(b.others, v) >= 0
}

func (b *bag) add(v any) {
	if b.run.Hashable(v) {
		b.run.Put(&b.hashable, v, nil)
	} else {
		b.others = b.run.Append(b.others, v)
	}
}

// membership returns Python's "in" for a container, without its cost on a list.
func membership(r *py.Run, container any) func(any) bool {
	items, ok := value.Items(container)
	if !ok {
		return func(v any) bool { return r.Contains(container, v) }
	}
	members := bag{run: r}
	for _, item := range items {
		members.add(item)
	}
	return members.has
}

func unique(r *py.Run, items []any) *value.List {
	seen := bag{run: r}
	return keep(r, items, func(item any) bool {
		fresh := !seen.has(item)
		if fresh {
			seen.add(item)
		}
		return fresh
	})
}
