package impact

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// The maps of a node that templates read.
const (
	inGrains = iota
	inPillar
	inOpts
)

// input is a top-level key of one of those maps, or the whole of it.
type input struct {
	in    int
	key   string
	whole bool
}

func compareInputs(a, b input) int {
	return cmp.Or(cmp.Compare(a.in, b.in), cmp.Compare(a.key, b.key), cmp.Compare(value.Str(a.whole), value.Str(b.whole)))
}

// facts is a node's three maps.
type facts [3]*value.Map

func (f facts) lookup(i input) (any, bool) {
	if i.whole {
		return f[i.in], true
	}
	return f[i.in].Lookup(i.key)
}

type digest [sha256.Size]byte

// digest stands for an input's value. That of an absent one is zero.
func (f facts) digest(i input) digest {
	if v, ok := f.lookup(i); ok {
		return sha256.Sum256([]byte(value.Repr(v)))
	}
	return digest{}
}

// trace is what some work depended on.
type trace struct {
	// inputs has true for those that may have a say in the shape of the states.
	inputs map[input]bool
	// sources are the files that one render read.
	sources map[source][]byte
	// changed holds the changed files that it read, or that its states serve.
	changed map[string]bool
	// relisted is set if it listed files, and the list has changed.
	relisted bool
	// missing is the last file that it sought in vain.
	missing string
	// needsNode is set if it asked for a function that only a node has.
	needsNode bool
	// mutates is set if it changed its inputs, which later renders would see.
	mutates bool
}

func newTrace() *trace {
	return &trace{inputs: map[input]bool{}, changed: map[string]bool{}, sources: map[source][]byte{}}
}

// touched reports whether the work could end otherwise in the other tree.
func (t *trace) touched() bool { return len(t.changed) > 0 || t.relisted }

func (t *trace) add(other *trace) {
	for i, shaping := range other.inputs {
		t.inputs[i] = t.inputs[i] || shaping
	}
	maps.Copy(t.changed, other.changed)
	t.relisted, t.mutates = t.relisted || other.relisted, t.mutates || other.mutates
}

// personal reports whether the work could end otherwise for another node.
func (t *trace) personal() bool {
	for i := range t.inputs {
		if i.in != inOpts || i.whole || slices.Contains([]string{"id", "grains", "pillar"}, i.key) {
			return true
		}
	}
	return t.needsNode
}

// maxVariants bounds the results that are kept for one key. Beyond it, the work is as good as each node's own.
const maxVariants = 64

// memo keeps results by the values of the inputs that they were made from.
// The zero memo is ready for use.
type memo[K comparable, V any] struct{ byKey map[K]*variants[V] }

type variants[V any] struct {
	readings [][]input // each set of inputs that some result read
	results  map[variant]V
	latest   variant // may be replaced, once there are too many
}

type variant struct {
	reading int
	values  digest
}

func (m *memo[K, V]) get(key K, n *node) (result V, ok bool) {
	if v := m.byKey[key]; v != nil {
		for i, reading := range v.readings {
			if result, ok = v.results[variant{i, n.digestOf(reading)}]; ok {
				break
			}
		}
	}
	return result, ok
}

func (m *memo[K, V]) put(key K, n *node, inputs map[input]bool, result V) {
	if m.byKey == nil {
		m.byKey = map[K]*variants[V]{}
	}
	v := m.byKey[key]
	if v == nil {
		v = &variants[V]{results: map[variant]V{}}
		m.byKey[key] = v
	}
	reading := slices.SortedFunc(maps.Keys(inputs), compareInputs)
	i := slices.IndexFunc(v.readings, func(other []input) bool { return slices.Equal(reading, other) })
	if i < 0 && len(v.readings) == maxVariants {
		return
	} else if i < 0 {
		i, v.readings = len(v.readings), append(v.readings, reading)
	}
	if len(v.results) == maxVariants {
		delete(v.results, v.latest)
	}
	v.latest = variant{i, n.digestOf(reading)}
	v.results[v.latest] = result
}
