package jmespath

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// function is one of JMESPath's own. Its signature has a word for each
// parameter: the types that it takes, joined by "|", where "numbers" and
// "strings" are arrays of those. A last word "..." repeats the one before.
type function struct {
	signature string
	run       func(r *py.Run, args []any) any
}

var functions = sync.OnceValue(func() map[string]function {
	return map[string]function{
		"abs":         {"number", func(_ *py.Run, a []any) any { return py.Signed(a[0], py.Float(a[0]) < 0) }},
		"ceil":        {"number", rounding(math.Ceil)},
		"floor":       {"number", rounding(math.Floor)},
		"sum":         {"numbers", sum},
		"avg":         {"numbers", average},
		"min":         {"numbers|strings", extreme(false)},
		"max":         {"numbers|strings", extreme(true)},
		"min_by":      {"array expression", extreme(false)},
		"max_by":      {"array expression", extreme(true)},
		"sort":        {"numbers|strings", sortItems},
		"sort_by":     {"array expression", sortItems},
		"length":      {"string|array|object", func(r *py.Run, a []any) any { return int64(r.Len(a[0])) }},
		"contains":    {"array|string any", func(r *py.Run, a []any) any { return r.Contains(a[0], a[1]) }},
		"starts_with": {"string string", func(r *py.Run, a []any) any { return strings.HasPrefix(r.Str(a[0]), r.Str(a[1])) }},
		"ends_with":   {"string string", func(r *py.Run, a []any) any { return strings.HasSuffix(r.Str(a[0]), r.Str(a[1])) }},
		"join":        {"string strings", func(r *py.Run, a []any) any { return r.Join(value.Strings(a[1]), r.Str(a[0])) }},
		"reverse":     {"array|string", func(r *py.Run, a []any) any { return r.Slice(a[0], nil, nil, int64(-1)) }},
		"keys":        {"object", func(r *py.Run, a []any) any { return r.List(r.Items(a[0])) }},
		"values":      {"object", func(r *py.Run, a []any) any { return r.List(r.Items(values(a[0]))) }},
		"type":        {"any", func(_ *py.Run, a []any) any { return typeOf(a[0]) }},
		"map":         {"expression array", mapItems},
		"merge":       {"object ...", merge},
		"not_null":    {"any ...", notNull},
		"to_array":    {"any", toArray},
		"to_string":   {"any", toString},
		"to_number":   {"any", toNumber},
	}
})

func invoke(r *py.Run, name string, args []any) any {
	fn, ok := functions()[name]
	if !ok {
		panic(py.Errorf("JMESPath has no function %s()", name))
	}
	signature, repeats := strings.CutSuffix(fn.signature, " ...")
	params := strings.Fields(signature)
	fits := len(args) == len(params) || repeats && len(args) > len(params)
	for i, arg := range args {
		fits = fits && hasType(r, arg, params[min(i, len(params)-1)])
	}
	if !fits {
		panic(py.Errorf("the JMESPath function %s() takes (%s)", name, strings.ReplaceAll(fn.signature, " ", ", ")))
	}
	return fn.run(r, args)
}

func hasType(r *py.Run, v any, types string) bool {
	kind := typeOf(v)
	return slices.ContainsFunc(strings.Split(types, "|"), func(want string) bool {
		if itemType, isArray := strings.CutSuffix(want, "s"); isArray {
			return kind == "array" && !slices.ContainsFunc(r.Items(v), func(item any) bool { return typeOf(item) != itemType })
		}
		return want == kind || want == "any" && kind != "expression"
	})
}

func rounding(direction func(float64) float64) func(*py.Run, []any) any {
	return func(_ *py.Run, a []any) any {
		n := a[0]
		if f, ok := n.(float64); ok {
			n, _ = py.ToInt(direction(f))
		}
		return n
	}
}

func sum(r *py.Run, a []any) any {
	var total any = int64(0)
	for _, item := range r.Items(a[0]) {
		total = r.Arithmetic("+", total, item)
	}
	return total
}

func average(r *py.Run, a []any) any {
	if r.Len(a[0]) == 0 {
		return nil
	}
	return r.Arithmetic("/", sum(r, a), int64(r.Len(a[0])))
}

// sorted orders the items of an array, by an expression if one follows it.
func sorted(r *py.Run, a []any, reverse bool) []any {
	return r.Sorted(r.Items(a[0]), func(item any) any {
		if len(a) > 1 {
			item = a[1].(query)(item)
		}
		if !ordered(item) {
			panic(py.Errorf("JMESPath can order by numbers and strings, but not by %s", typeOf(item)))
		}
		return item
	}, reverse)
}

func sortItems(r *py.Run, a []any) any { return value.NewList(sorted(r, a, false)...) }

func extreme(largest bool) func(*py.Run, []any) any {
	return func(r *py.Run, a []any) any { return notNull(r, sorted(r, a, largest)) }
}

func mapItems(r *py.Run, a []any) any {
	var results []any
	for _, item := range r.Items(a[1]) {
		results = r.Append(results, a[0].(query)(item))
	}
	return value.NewList(results...)
}

func merge(r *py.Run, a []any) any {
	merged := r.Dict(0)
	for _, m := range a {
		r.Update(merged, m)
	}
	return merged
}

func notNull(_ *py.Run, a []any) any {
	if i := slices.IndexFunc(a, func(v any) bool { return v != nil }); i >= 0 {
		return a[i]
	}
	return nil
}

func toArray(r *py.Run, a []any) any {
	if typeOf(a[0]) == "array" {
		return a[0]
	}
	return r.List(a)
}

func toString(r *py.Run, a []any) any {
	if typeOf(a[0]) == "string" {
		return a[0]
	}
	return r.Made(py.Must(pyjson.Dump(a[0], pyjson.Options{ItemSeparator: ",", KeySeparator: ":", EnsureASCII: true})))
}

func toNumber(_ *py.Run, a []any) any {
	if typeOf(a[0]) == "number" {
		return a[0]
	} else if typeOf(a[0]) != "string" {
		return nil
	}
	if n, ok := py.ToInt(a[0]); ok {
		return n
	} else if f, ok := py.ToFloat(a[0]); ok {
		return f
	}
	return nil
}
