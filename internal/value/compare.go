package value

import (
	"bytes"
	"cmp"
	"slices"
)

// Compare orders a and b as Python's < does. It reports false where Python
// raises a TypeError, as for a string and a number, and for NaN.
func Compare(a, b any) (int, bool) { return compare(a, b, 0) }

func compare(a, b any, depth int) (int, bool) {
	switch a := a.(type) {
	case string:
		other, ok := b.(string)
		return cmp.Compare(a, other), ok
	case int64:
		if other, ok := b.(int64); ok {
			return cmp.Compare(a, other), true
		}
	case []byte:
		other, ok := b.([]byte)
		return bytes.Compare(a, other), ok
	case *List:
		if other, ok := b.(*List); ok {
			return compareItems(a.Items, other.Items, depth)
		}
	case Tuple:
		if other, ok := b.(Tuple); ok {
			return compareItems(a, other, depth)
		}
	}
	if x, y := exact(a), exact(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
}

func compareItems(a, b []any, depth int) (int, bool) {
	if depth > MaxDepth {
		return 0, false
	}
	for i := range min(len(a), len(b)) {
		if !Equal(a[i], b[i]) {
			return compare(a[i], b[i], depth+1)
		}
	}
	return cmp.Compare(len(a), len(b)), true
}

// SortedKeys returns the keys in Python's order. If some have none, it returns
// them as [Map.Keys] does, and false.
func (m *Map) SortedKeys() ([]any, bool) {
	keys, ordered := m.Keys(), true
	slices.SortFunc(keys, func(a, b any) int {
		order, ok := Compare(a, b)
		ordered = ordered && ok
		return order
	})
	if !ordered {
		return m.Keys(), false
	}
	return keys, true
}
