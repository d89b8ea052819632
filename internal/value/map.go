package value

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
)

// indexAbove is the size up to which a scan beats a hash table.
const indexAbove = 16

// Map is a Python dict: it keeps insertion order, and 1, 1.0 and True are one
// key. The zero Map is empty, and so is a nil one for reading. Concurrent
// reads are safe.
type Map struct {
	// Ordered marks an OrderedDict, as the yaml renderer makes. It differs from
	// a dict only in that its keys are never sorted when it is written as YAML.
	// Copies keep the mark; packing drops it, as in Salt.
	Ordered bool

	entries []entry
	index   map[any]int
	watch   func(key any)
}

// Whole is the key that [Map.Watch] reports for a use of more than one key.
type Whole struct{}

// Watch has see called with each text key that is looked up or set, and with [Whole]
// when m is counted, listed or copied. Copies are not watched.
func (m *Map) Watch(see func(key any)) { m.watch = see }

type entry struct{ key, value any }

// NewMap returns an empty map with room for size keys.
func NewMap(size int) *Map { return &Map{entries: make([]entry, 0, size)} }

// MapOf builds a map from keys and values in turn, converting each with [From].
func MapOf(pairs ...any) *Map {
	m := NewMap(len(pairs) / 2)
	for i := 0; i < len(pairs); i += 2 {
		m.Set(From(pairs[i]), From(pairs[i+1]))
	}
	return m
}

// reprKey stands in for keys that Go cannot compare by content.
type reprKey string

func hashKey(key any) any {
	switch k := key.(type) {
	case bool:
		if k {
			return int64(1)
		}
		return int64(0)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<63 {
			return int64(k)
		}
		if k == math.Trunc(k) && !math.IsInf(k, 0) {
			whole, _ := big.NewFloat(k).Int(nil)
			return hashKey(Int(whole))
		}
	case []byte, Tuple, *big.Int:
		return reprKey(Repr(k))
	}
	return key
}

func (m *Map) find(key any) int {
	if m == nil {
		return -1
	}
	if s, ok := key.(string); ok {
		return m.findString(s)
	}
	if m.watch != nil {
		m.watch(Whole{})
	}
	key = hashKey(key)
	if m.index == nil {
		return slices.IndexFunc(m.entries, func(e entry) bool { return hashKey(e.key) == key })
	}
	if i, ok := m.index[key]; ok {
		return i
	}
	return -1
}

func (m *Map) findString(key string) int {
	if m == nil {
		return -1
	}
	if m.watch != nil {
		m.watch(key)
	}
	if m.index != nil {
		if i, ok := m.index[key]; ok {
			return i
		}
		return -1
	}
	for i := range m.entries {
		if s, ok := m.entries[i].key.(string); ok && s == key {
			return i
		}
	}
	return -1
}

// Len is the number of keys.
func (m *Map) Len() int {
	if m == nil {
		return 0
	}
	if m.watch != nil {
		m.watch(Whole{})
	}
	return len(m.entries)
}

// Lookup returns the value of key and whether there is one.
func (m *Map) Lookup(key any) (any, bool) {
	if i := m.find(key); i >= 0 {
		return m.entries[i].value, true
	}
	return nil, false
}

// Has reports whether key is present.
func (m *Map) Has(key any) bool { return m.find(key) >= 0 }

// Get returns the value of a text key, or nil.
func (m *Map) Get(key string) any {
	if i := m.findString(key); i >= 0 {
		return m.entries[i].value
	}
	return nil
}

// Text returns the value of key if it is a string, or "".
func (m *Map) Text(key string) string {
	s, _ := m.Get(key).(string)
	return s
}

// Map returns the value of key if it is a map, or nil.
func (m *Map) Map(key string) *Map {
	inner, _ := m.Get(key).(*Map)
	return inner
}

// Set stores a value. A key that is present keeps its place.
func (m *Map) Set(key, value any) {
	if i := m.find(key); i >= 0 {
		m.entries[i].value = value
		return
	}
	m.entries = append(m.entries, entry{key, value})
	switch {
	case m.index != nil:
		m.index[hashKey(key)] = len(m.entries) - 1
	case len(m.entries) > indexAbove:
		m.index = make(map[any]int, cap(m.entries))
		m.reindex(0)
	}
}

func (m *Map) reindex(from int) {
	for i := from; i < len(m.entries); i++ {
		m.index[hashKey(m.entries[i].key)] = i
	}
}

// Delete removes key and returns the value that it had, if any.
func (m *Map) Delete(key any) (any, bool) {
	i := m.find(key)
	if i < 0 {
		return nil, false
	}
	old := m.entries[i].value
	m.entries = slices.Delete(m.entries, i, i+1)
	if m.index != nil {
		delete(m.index, hashKey(key))
		m.reindex(i)
	}
	return old, true
}

// Clear removes every key.
func (m *Map) Clear() {
	if m.Len() > 0 {
		m.entries, m.index = nil, nil
	}
}

// At returns the i-th key and its value.
func (m *Map) At(i int) (key, value any) { return m.entries[i].key, m.entries[i].value }

// All yields keys and values in order. To delete while looping, use [Map.Keys].
func (m *Map) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i := 0; i < m.Len(); i++ {
			if !yield(m.At(i)) {
				return
			}
		}
	}
}

// Keys returns a new slice of the keys, in order.
func (m *Map) Keys() []any {
	keys := make([]any, m.Len())
	for i := range keys {
		keys[i] = m.entries[i].key
	}
	return keys
}

// Names returns the [Str] of each key, in order.
func (m *Map) Names() []string { return StrEach(m.Keys()) }

// Update sets every key of other in m.
func (m *Map) Update(other *Map) {
	for key, value := range other.All() {
		m.Set(key, value)
	}
}

// Clone returns a shallow copy, which is never nil.
func (m *Map) Clone() *Map {
	if m == nil {
		return &Map{}
	}
	return &Map{Ordered: m.Ordered, entries: slices.Clone(m.entries[:m.Len()]), index: maps.Clone(m.index)}
}
