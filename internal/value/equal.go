package value

import (
	"bytes"
	"math"
	"math/big"
	"slices"
)

// Equal is Python's a == b. Data nested beyond [MaxDepth] is unequal.
func Equal(a, b any) bool { return equal(a, b, 0) }

func equal(a, b any, depth int) bool {
	if depth > MaxDepth {
		return false
	}
	same := func(x, y any) bool { return equal(x, y, depth+1) }
	switch a := a.(type) {
	case string:
		return a == b
	case bool, int64, float64, *big.Int:
		return equalNumbers(a, b)
	case []byte:
		other, ok := b.([]byte)
		return ok && bytes.Equal(a, other)
	case *List:
		other, ok := b.(*List)
		return ok && (a == other || slices.EqualFunc(a.Items, other.Items, same))
	case Tuple:
		other, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, other, same)
	case *Map:
		other, ok := b.(*Map)
		return ok && (a == other || equalMaps(a, other, same))
	}
	return a == b
}

func equalMaps(a, b *Map, same func(x, y any) bool) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, x := range a.All() {
		if y, ok := b.Lookup(key); !ok || !same(x, y) {
			return false
		}
	}
	return true
}

func equalNumbers(a, b any) bool {
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			return x == y
		}
	}
	x, y := exact(a), exact(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

// exact returns a number without rounding, and nil for NaN and other types.
func exact(v any) *big.Float {
	switch v := v.(type) {
	case bool:
		return exact(hashKey(v))
	case int64:
		return new(big.Float).SetInt64(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	case float64:
		if !math.IsNaN(v) {
			return big.NewFloat(v)
		}
	}
	return nil
}
