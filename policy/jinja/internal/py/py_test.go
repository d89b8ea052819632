package py

import (
	"context"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

// try returns what fn gives or raises.
func try(fn func(*Run) any) (result any, err error) {
	defer func() {
		if raised := recover(); raised != nil {
			err = raised.(*Error).Err
		}
	}()
	return fn(NewRun(context.Background(), Limits{})), nil
}

// combinations returns every way to take one value from each pool.
func combinations(pools ...[]any) [][]any {
	rows := [][]any{nil}
	for _, pool := range pools {
		var longer [][]any
		for _, row := range rows {
			for _, v := range pool {
				longer = append(longer, append(slices.Clone(row), value.From(v)))
			}
		}
		rows = longer
	}
	return rows
}

func compare(t *testing.T, python string, inputs [][]any, ours func(r *Run, x []any) any) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs Python")
	}
	oracle.Compare(t, func(x []any) (any, error) { return try(func(r *Run) any { return ours(r, x) }) }, python, inputs)
}

var numbers = []any{0, 1, -3, 7, true, 1 << 31, math.MaxInt64, math.MinInt64, new(big.Int).Lsh(big.NewInt(1), 70), 0.0, -0.5, 2.675, 25.0, 1e300}

func TestArithmetic(t *testing.T) {
	inputs := combinations(numbers, []any{"+", "-", "*", "/", "//", "%"}, numbers)
	inputs = append(inputs, combinations(numbers, []any{"**"}, []any{0, 2, 3, -1})...)
	compare(t, `eval(f"({x[0]}) {x[1]} ({x[2]})")`, inputs, func(r *Run, x []any) any { return r.Arithmetic(x[1].(string), x[0], x[2]) })
}

func TestRound(t *testing.T) {
	compare(t, "round(*x)", combinations(numbers, []any{-1, 0, 2, 20}), func(r *Run, x []any) any { return r.Round(x[0], int(x[1].(int64))) })
}

func TestSlice(t *testing.T) {
	bounds := []any{nil, -9, -2, -1, 0, 1, 3, 9}
	inputs := combinations([]any{"", "abcd", "aéc", []any{1, 2, 3}, value.Tuple{"a"}, []byte("ab")}, bounds, bounds, bounds)
	compare(t, "x[0][x[1]:x[2]:x[3]]", inputs, func(r *Run, x []any) any { return r.Slice(x[0], x[1], x[2], x[3]) })
}

func TestParseInt(t *testing.T) {
	texts := []any{"", " 12 ", "-1_0", "1__0", "_1", "+-1", "010", "00", "0x_fF", "0b2", "0o7", "z", "1.0", "99999999999999999999"}
	compare(t, "int(*x)", combinations(texts, []any{0, 1, 2, 10, 16, 36}), func(_ *Run, x []any) any {
		n, ok := ParseInt(x[0].(string), int(x[1].(int64)))
		if !ok {
			panic(Errorf("not an integer"))
		}
		return n
	})
}

func TestStringMethods(t *testing.T) {
	var names []any
	for _, name := range slices.Sorted(maps.Keys(methods().text)) {
		if name != "translate" && name != "format_map" && name != "splitlines" { // which take other types than Python's do
			names = append(names, name)
		}
	}
	subjects := []any{"", " a b\tÉ-a\n", "Ab", "-12", "a,,b"}
	arguments := []any{value.Tuple{}, []any{"a"}, []any{7}, []any{",", 1}, []any{"a", "-"}, []any{8, "*"}, []any{"a", 1, -1}}
	compare(t, "getattr(x[0], x[1])(*x[2])", combinations(subjects, names, arguments), func(r *Run, x []any) any {
		return r.Invoke(NewSelector(x[1].(string)).Get(r, x[0]), r.Items(x[2]), nil)
	})
}

func TestBinding(t *testing.T) {
	fn := Def("f(a, b=2, *args, **kwargs)", func(c Call) any { return value.Tuple{c.Args[0], c.Args[1], c.Args[2], c.Keywords().Clone()} })
	plain := Def("g(a)", func(c Call) any { return c.Text(0) })
	for _, c := range []struct {
		fn     *Builtin
		args   []any
		kwargs *value.Map
		want   string
	}{
		{fn, []any{"x"}, nil, "('x', 2, (), {})"},
		{fn, []any{"x", "y", "z"}, value.MapOf("k", 1), "('x', 'y', ('z',), {'k': 1})"},
		{fn, nil, value.MapOf("b", nil, "a", 1), "(1, None, (), {})"},
		{fn, nil, nil, "f() is missing the argument 'a'"},
		{plain, []any{"x", "y"}, nil, "g() takes only (a), but got 2 arguments"},
		{plain, []any{"x"}, value.MapOf("a", 1), "g() got multiple values for argument 'a'"},
		{plain, []any{"x"}, value.MapOf("z", 1), "g() got an unexpected keyword argument 'z'"},
		{plain, []any{nil}, nil, "g() needs a string as 'a', not NoneType"},
		{plain, []any{&Undefined{Name: "v"}}, nil, "'v' is undefined"},
	} {
		result, err := try(func(r *Run) any { return c.fn.Call(r, c.args, c.kwargs) })
		got := value.Repr(result)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
