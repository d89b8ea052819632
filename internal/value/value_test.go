package value_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestMapKeepsOrderAtAnySize(t *testing.T) {
	for _, steps := range oracle.Examples(rapid.SliceOfN(rapid.IntRange(-30, 30), 0, 200), 200) {
		m, model := &value.Map{}, []any{}
		for _, step := range steps {
			key := any(int64(max(step, -step)))
			if step%2 == 0 {
				key = value.Str(key)
			}
			i := slices.Index(model, key)
			if step < 0 {
				if _, found := m.Delete(key); found != (i >= 0) {
					t.Fatalf("%v: Delete(%v) found = %v", steps, key, found)
				}
				model = slices.DeleteFunc(model, func(k any) bool { return k == key })
			} else if m.Set(key, key); i < 0 {
				model = append(model, key)
			}
			m = m.Clone()
		}
		if !slices.Equal(m.Keys(), model) {
			t.Fatalf("%v: keys are %v, want %v", steps, m.Keys(), model)
		}
		for _, key := range model {
			if got, _ := m.Lookup(key); got != key {
				t.Fatalf("%v: %v holds %v", steps, key, got)
			}
		}
	}
}

func TestEqualKeysAreOneKey(t *testing.T) {
	m := value.MapOf(1, "a", 1.0, "b", true, "c", "1", "d", []byte("1"), "e", value.Tuple{"x"}, "f", value.Tuple{"x"}, "g")
	if got, want := value.Repr(m), "{1: 'c', '1': 'd', b'1': 'e', ('x',): 'g'}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCopyKeepsSharingAndOwnsItsData(t *testing.T) {
	shared := value.NewList("a")
	original := value.MapOf("x", shared, "y", shared)
	original.Set("self", original)
	copied := value.Copy(original).(*value.Map)
	copied.Get("x").(*value.List).Items[0] = "b"
	const want = "{'x': ['a'], 'y': ['a'], 'self': {...}} {'x': ['b'], 'y': ['b'], 'self': {...}}"
	if got := value.Repr(original) + " " + value.Repr(copied); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDataInsideItselfEnds(t *testing.T) {
	a, b := value.NewList(), value.NewList()
	a.Items, b.Items = []any{a, a}, []any{b, b}
	if _, ordered := value.Compare(a, b); value.Equal(a, b) || ordered {
		t.Error("endless lists were compared to the end")
	}
}

func TestTraverse(t *testing.T) {
	data := value.MapOf("ports", value.MapOf(80, "http", true, "on"), "users", []any{"root", value.MapOf("name", "ann")})
	for path, want := range map[string]any{
		"ports:80": "http", "ports:yes": "on", "users:0": "root", "users:-1:name": "ann", "users:name": "ann",
		"users:2": nil, "users:0:x": nil, "none": nil,
	} {
		if got, found := value.Traverse(data, path, ":"); got != want || found != (want != nil) {
			t.Errorf("%s: got %v, %v; want %v", path, got, found, want)
		}
	}
}

func TestTextAndTruthMatchPython(t *testing.T) {
	data := oracle.Examples(oracle.Data(2, oracle.Scalar()), 1000)
	data = append(data, math.Inf(-1), []byte("'\xff\n"), value.Tuple{"a"}, value.Tuple{})
	ours := func(v any) (any, error) { return []any{value.Str(v), value.Truthy(v), value.TypeName(v)}, nil }
	oracle.Compare(t, ours, "[str(x), bool(x), type(x).__name__]", data)
}

func TestComparisonsMatchPython(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(1), 70)
	values := []any{
		nil, true, false, int64(1), 1.0, 1.5, int64(1<<53 + 1), float64(1 << 53), huge, math.Ldexp(1, 70), math.Inf(1),
		"", "a", "é", []byte("a"), value.Tuple{int64(1)}, value.From([]any{1}), value.From([]any{1.0, "a"}), value.From([]any{1, 2}),
		value.MapOf("a", 1, "b", 2), value.MapOf("b", 2.0, "a", true),
	}
	var pairs []value.Tuple
	for _, a := range values {
		for _, b := range values {
			pairs = append(pairs, value.Tuple{a, b})
		}
	}
	oracle.Compare(t, func(p value.Tuple) (any, error) { return value.Equal(p[0], p[1]), nil }, "x[0] == x[1]", pairs)
	oracle.Compare(t, func(p value.Tuple) (any, error) { return value.MapOf(p[0], 1).Has(p[1]), nil }, "x[1] in {x[0]: 1}",
		slices.DeleteFunc(slices.Clone(pairs), func(p value.Tuple) bool { return strings.ContainsAny(value.Repr(p), "[{") }))
	for i, want := range oracle.Ask(t, "x[0] < x[1]", pairs) {
		order, ok := value.Compare(pairs[i][0], pairs[i][1])
		if ok != (want.Error == "") || ok && value.Repr(order < 0) != want.Repr {
			t.Errorf("Compare%s = %d, %v; Python says %v", value.Repr(pairs[i]), order, ok, want)
		}
	}
}
