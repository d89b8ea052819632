package py

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

func (r *Run) descend(depth int) int {
	if r.Step(1); depth >= value.MaxDepth {
		panic(&Error{Err: value.ErrTooDeep})
	}
	return depth + 1
}

// simplest drops what does not count in a comparison.
func simplest(v any) any {
	switch v := v.(type) {
	case Markup:
		return string(v)
	case *View:
		if v.Kind == "tuple" {
			return value.Tuple(v.Items)
		}
	case *Undefined:
		v.use()
	}
	return v
}

// Equal is Python's ==.
func (r *Run) Equal(a, b any) bool { return r.equal(a, b, 0) }

func (r *Run) equal(a, b any, depth int) bool {
	a, b = simplest(a), simplest(b)
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		r.Scan(min(len(x), len(y)))
		return ok && x == y
	case *value.List:
		y, ok := b.(*value.List)
		return ok && (x == y || r.equalItems(x.Items, y.Items, depth))
	case value.Tuple:
		y, ok := b.(value.Tuple)
		return ok && r.equalItems(x, y, depth)
	case *value.Map:
		y, ok := b.(*value.Map)
		return ok && (x == y || r.equalMaps(x, y, depth))
	case *Set, *View:
		if s, t := r.asSet(a), r.asSet(b); s != nil && t != nil {
			return s.members.Len() == t.members.Len() && s.within(r, t)
		}
		p, isRange := Sequence(a)
		q, _ := b.(*View)
		return isRange && q != nil && q.Kind == "range" && r.equalItems(p, q.Items, depth)
	case *Undefined:
		return IsUndefined(b)
	case []byte:
		r.Scan(len(x))
	}
	return value.Equal(a, b)
}

func (r *Run) equalItems(a, b []any, depth int) bool {
	return slices.EqualFunc(a, b, func(x, y any) bool { return r.equal(x, y, r.descend(depth)) })
}

func (r *Run) equalMaps(a, b *value.Map, depth int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, x := range a.All() {
		if y, ok := b.Lookup(key); !ok || !r.equal(x, y, r.descend(depth)) {
			return false
		}
	}
	return true
}

// Compare orders two values. It reports false if neither comes first and yet
// they differ, as NaN and some sets do.
func (r *Run) Compare(a, b any) (int, bool) { return r.compare(a, b, 0) }

func (r *Run) compare(a, b any, depth int) (int, bool) {
	a, b = simplest(a), simplest(b)
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			r.Scan(min(len(x), len(y)))
			return cmp.Compare(x, y), true
		}
	case bool, int64, float64, *big.Int:
		if number(b) != nil {
			return value.Compare(a, b)
		}
	case []byte:
		if y, ok := b.([]byte); ok {
			r.Scan(len(x))
			return bytes.Compare(x, y), true
		}
	case *value.List, value.Tuple:
		if q, ok := value.Items(b); ok && TypeName(a) == TypeName(b) {
			p, _ := value.Items(a)
			return r.compareItems(p, q, depth)
		}
	case *Set, *View:
		if s, t := r.asSet(a), r.asSet(b); s != nil && t != nil {
			return cmp.Compare(s.members.Len(), t.members.Len()), s.within(r, t) || t.within(r, s)
		}
	}
	panic(TypeError("cannot order '%s' and '%s'", a, b))
}

func (r *Run) compareItems(a, b []any, depth int) (int, bool) {
	for i := range min(len(a), len(b)) {
		if inner := r.descend(depth); !r.equal(a[i], b[i], inner) {
			return r.compare(a[i], b[i], inner)
		}
	}
	return cmp.Compare(len(a), len(b)), true
}

// Comparison returns the function for one of == != < <= > >= in and "not in".
func Comparison(op string) func(r *Run, a, b any) bool {
	switch op {
	case "==":
		return (*Run).Equal
	case "!=":
		return func(r *Run, a, b any) bool { return !r.Equal(a, b) }
	case "in", "not in":
		want := op == "in"
		return func(r *Run, a, b any) bool { return r.Contains(b, a) == want }
	}
	holds := [3]bool{op[0] == '<', len(op) == 2, op[0] == '>'}
	return func(r *Run, a, b any) bool {
		order, ok := r.Compare(a, b)
		return ok && holds[order+1]
	}
}

// Contains is Python's "item in container".
func (r *Run) Contains(container, item any) bool {
	switch c := container.(type) {
	case *value.Map:
		return c.Has(r.Key(item))
	case *Set:
		return c.members.Has(r.Key(item))
	case *View:
		if c.Kind == "dict_keys" {
			return c.dict.Has(r.Key(item))
		}
	case *Salt:
		return r.Functions.Has(r.Str(item))
	case string, Markup:
		s, _ := Text(c)
		part, ok := Text(item)
		if !ok {
			panic(TypeError("'in <string>' requires a string on its left, not %s", item))
		}
		r.Scan(len(s))
		return strings.Contains(s, part)
	case []byte:
		if part, ok := item.([]byte); ok {
			r.Scan(len(c))
			return bytes.Contains(c, part)
		}
	case *Generator:
		for x := range r.Each(c) {
			if r.Equal(x, item) {
				return true
			}
		}
		return false
	}
	return r.Find(r.items(container), item) >= 0
}

// Find returns the index of the first of items that equals item, or -1.
func (r *Run) Find(items []any, item any) int {
	r.Step(len(items) / 16)
	return slices.IndexFunc(items, func(x any) bool { return r.Equal(x, item) })
}

// Key returns v as the key of a dict or the member of a set.
func (r *Run) Key(v any) any {
	key, ok := r.hashable(v, 0)
	if !ok {
		panic(TypeError("unhashable type: '%s'", v))
	}
	return key
}

// Hashable reports whether v could be the key of a dict.
func (r *Run) Hashable(v any) bool {
	_, ok := r.hashable(v, 0)
	return ok
}

func (r *Run) hashable(v any, depth int) (any, bool) {
	v = simplest(v)
	switch x := v.(type) {
	case string:
		r.Scan(len(x))
	case []byte:
		r.Step(len(x))
	case *value.List, *value.Map, *Set:
		return nil, false
	case *View:
		return v, !x.setLike()
	case value.Tuple:
		r.Grow(len(x), 0)
		key := make(value.Tuple, len(x))
		for i, item := range x {
			var ok bool
			if key[i], ok = r.hashable(item, r.descend(depth)); !ok {
				return nil, false
			}
		}
		return key, true
	}
	return v, true
}

// Sorted is Python's sorted; key may be nil.
func (r *Run) Sorted(items []any, key func(any) any, reverse bool) []any {
	r.Grow(2*len(items), len(items))
	pairs := make([][2]any, len(items))
	for i, item := range items {
		if pairs[i] = [2]any{item, item}; key != nil {
			pairs[i][0] = key(item)
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]any) int {
		if r.Step(1); reverse {
			a, b = b, a
		}
		order, _ := r.Compare(a[0], b[0])
		return order
	})
	sorted := make([]any, len(items))
	for i := range pairs {
		sorted[i] = pairs[i][1]
	}
	return sorted
}
