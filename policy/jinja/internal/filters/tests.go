package filters

import (
	"math/big"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func tests() []*py.Builtin {
	test := func(name string, holds func(any) bool) *py.Builtin {
		return py.Def(name+"(value)", func(c py.Call) any { return holds(c.Args[0]) })
	}
	comparison := func(names, op string) *py.Builtin {
		holds := py.Comparison(op)
		return py.Def(op+"|"+names+"(value, other)", func(c py.Call) any { return holds(c.Run, c.Args[0], c.Args[1]) })
	}
	leaves := func(c py.Call, divisor any, rest int64) bool {
		return c.Equal(c.Arithmetic("%", c.Args[0], divisor), rest)
	}
	known := func(c py.Call, find func(string) (*py.Builtin, error)) bool {
		name, _ := c.Key(c.Args[0]).(string)
		_, err := find(name)
		return err == nil
	}
	return []*py.Builtin{
		test("defined", func(v any) bool { return !py.IsUndefined(v) }),
		test("undefined", py.IsUndefined),
		test("none", func(v any) bool { return v == nil }),
		test("true", func(v any) bool { return v == true }),
		test("false", func(v any) bool { return v == false }),
		test("boolean", is[bool]),
		test("integer", func(v any) bool { return is[int64](v) || is[*big.Int](v) }),
		test("float", is[float64]),
		test("number", py.IsNumber),
		test("string", func(v any) bool { return is[string](v) || is[py.Markup](v) }),
		test("escaped", is[py.Markup]),
		test("mapping", is[*value.Map]),
		test("list", isList),
		test("iterable", py.Iterable),
		test("sequence", isSequence),
		test("callable", func(v any) bool { return is[py.Callable](v) || py.IsUndefined(v) }),
		py.Def("lower(value)", func(c py.Call) any { return py.IsLower(c.String(0)) }),
		py.Def("upper(value)", func(c py.Call) any { return py.IsUpper(c.String(0)) }),
		py.Def("odd(value)", func(c py.Call) any { return leaves(c, int64(2), 1) }),
		py.Def("even(value)", func(c py.Call) any { return leaves(c, int64(2), 0) }),
		py.Def("divisibleby(value, num)", func(c py.Call) any { return leaves(c, c.Args[1], 0) }),
		py.Def("filter(value)", func(c py.Call) any { return known(c, c.Filter) }),
		py.Def("test(value)", func(c py.Call) any { return known(c, c.Test) }),
		py.Def("in(value, seq)", func(c py.Call) any { return c.Contains(c.Args[1], c.Args[0]) }),
		py.Def("sameas(value, other)", same),
		py.Def("match(txt, rgx, ignorecase=False, multiline=False)", func(c py.Call) any { return groups((*pyre.Regexp).Match)(c) != nil }),
		comparison("equalto|eq", "=="), comparison("ne", "!="),
		comparison("lessthan|lt", "<"), comparison("le", "<="),
		comparison("greaterthan|gt", ">"), comparison("ge", ">="),
	}
}

// isSequence reports whether v has a length and items by key, as a dict does too.
func isSequence(v any) bool {
	if u, ok := v.(*py.Undefined); ok {
		return !u.Strict
	}
	_, indexed := py.Sequence(v)
	_, isText := py.Text(v)
	return indexed || isText || is[*value.Map](v) || is[[]byte](v)
}

// same is Python's "is". Values that cannot change are the same if they are equal.
func same(c py.Call) any {
	a, b := c.Args[0], c.Args[1]
	switch a.(type) {
	case value.Tuple, []byte, *big.Int:
		return py.TypeName(a) == py.TypeName(b) && c.Equal(a, b)
	}
	return a == b
}
