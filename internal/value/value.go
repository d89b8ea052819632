// Package value is Salt's data model: what Python holds after it reads YAML,
// JSON or msgpack, with the order of keys kept.
//
// A value is an any that holds one of nil, bool, int64, *big.Int (only outside
// the range of int64), float64, string, []byte, [*List], [Tuple], [*Map] or
// [Ext]. Lists and maps are shared and mutable, as in Python; [Copy] one before
// changing what someone else owns. Use [From] to convert plain Go data.
package value

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
)

// MaxDepth is the deepest nesting that is read, written, copied or compared.
const MaxDepth = 200

// ErrTooDeep reports data that is nested beyond [MaxDepth] or contains itself.
var ErrTooDeep = fmt.Errorf("data is nested more than %d levels deep, or contains itself", MaxDepth)

// List is a Python list.
type List struct{ Items []any }

// NewList returns a list that owns items.
func NewList(items ...any) *List { return &List{Items: items} }

// Tuple is a Python tuple.
type Tuple []any

// Ext is a msgpack extension value. Salt sends dates as code 78.
type Ext struct {
	Code int8
	Data string
}

// From converts Go's other integers, slices and string-keyed maps (in key
// order) to values, and returns anything else as it is.
func From(v any) any {
	switch v := v.(type) {
	case int:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return Int(new(big.Int).SetUint64(v))
	case []string:
		return listFrom(v)
	case []any:
		return listFrom(v)
	case map[string]any:
		return mapFrom(v)
	case map[string]string:
		return mapFrom(v)
	}
	return v
}

func listFrom[T any](items []T) *List {
	l := &List{Items: make([]any, len(items))}
	for i, item := range items {
		l.Items[i] = From(item)
	}
	return l
}

func mapFrom[T any](from map[string]T) *Map {
	m := NewMap(len(from))
	for _, key := range slices.Sorted(maps.Keys(from)) {
		m.Set(key, From(from[key]))
	}
	return m
}

// Int returns n as an int64 where it fits.
func Int(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// Float gives a number or a bool as Python's float(v) does, and whether v is one.
func Float(v any) (float64, bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// Truthy is Python's bool(v).
func Truthy(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case []byte:
		return len(v) > 0
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Map:
		return v.Len() > 0
	}
	return true
}

// TypeName is the name of v's type in Python.
func TypeName(v any) string {
	switch v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case []byte:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Map:
		return "dict"
	}
	return "object"
}

// Copy is Python's deepcopy: a list or map that occurs twice in v, or inside
// itself, is copied once.
func Copy(v any) any {
	switch v.(type) {
	case *List, *Map, Tuple:
		return copier{}.copy(v)
	}
	return v
}

type copier map[any]any

func (seen copier) copy(v any) any {
	switch v := v.(type) {
	case *List:
		if done, ok := seen[v]; ok {
			return done
		}
		l := &List{}
		seen[v] = l
		l.Items = seen.copyAll(v.Items)
		return l
	case Tuple:
		return Tuple(seen.copyAll(v))
	case *Map:
		if done, ok := seen[v]; ok {
			return done
		}
		m := v.Clone()
		seen[v] = m
		for i := range m.entries {
			m.entries[i].value = seen.copy(m.entries[i].value)
		}
		return m
	}
	return v
}

func (seen copier) copyAll(items []any) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = seen.copy(item)
	}
	return out
}
