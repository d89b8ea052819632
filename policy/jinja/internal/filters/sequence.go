package filters

import (
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func sequenceFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("d|default(value, default_value='', boolean=False)", func(c py.Call) any {
			if py.IsUndefined(c.Args[0]) || c.Bool(2) && !c.Bool(0) {
				return c.Args[1]
			}
			return c.Args[0]
		}),
		py.Def("count|length(obj)", func(c py.Call) any { return int64(c.Len(c.Args[0])) }),
		py.Def("list(value)", func(c py.Call) any { return c.List(slices.Clone(c.All(0))) }),
		py.Def("sequence(data)", func(c py.Call) any {
			if v := c.Args[0]; isList(v) || is[*value.Map](v) || is[*py.Set](v) || py.TypeName(v) == "tuple" {
				return v
			}
			return c.List([]any{c.Args[0]})
		}),
		py.Def("first(seq)", func(c py.Call) any {
			items := c.Iterate(c.Args[0])
			if item, ok := items.Next(); ok {
				return item
			}
			return c.Undefined("there is no first item; the sequence is empty")
		}),
		py.Def("last(seq)", last),
		py.Def("reverse(value)", reverse),
		py.Def("join(value, d='', attribute=None)", join),
		py.Def("sort(value, reverse=False, case_sensitive=False, attribute=None)", sortItems),
		py.Def("sorted_ignorecase(to_sort)", func(c py.Call) any {
			return value.NewList(c.Sorted(c.All(0), func(item any) any { return strings.ToLower(text(c, item)) }, false)...)
		}),
		py.Def("groupby(value, attribute, default=None, case_sensitive=False)", groupBy),
		py.Def("min(obj)", extreme("<")),
		py.Def("max(obj)", extreme(">")),
		py.Def("sum(iterable, attribute=None, start=0)", func(c py.Call) any { return sum(c, getter(c.Run, c.Args[1], nil), c.Args[2]) }),
		py.Def("avg(lst)", average),
		py.Def("flatten(data, levels=None, preserve_nulls=False)", func(c py.Call) any {
			levels := math.MaxInt
			if c.Args[1] != nil {
				levels = c.Int(1)
			}
			return value.NewList(flatten(c, nil, c.Args[0], levels)...)
		}),
		py.Def("is_list(value)", func(c py.Call) any { return isList(c.Args[0]) }),
		py.Def("is_iter(thing)", func(c py.Call) any { return isCollection(c.Args[0]) }),
		py.Def("exactly_n_true(iterable, amount=1)", func(c py.Call) any { return countTrue(c) == max(c.Int(1), 0) }),
		py.Def("exactly_one_true(iterable)", func(c py.Call) any { return countTrue(c) == 1 }),
		py.Def("substring_in_list(string_to_search_for, list_to_search)", func(c py.Call) any {
			return slices.ContainsFunc(c.All(1), func(item any) bool { return c.Contains(item, c.Args[0]) })
		}),
	}
}

func last(c py.Call) any {
	if v := c.Args[0]; is[*py.Generator](v) || is[*py.Set](v) {
		panic(py.Errorf("a %s has no last item; apply the list filter first", py.TypeName(v)))
	}
	items, ok := py.Sequence(c.Args[0])
	if !ok {
		items = c.All(0)
	}
	if len(items) == 0 {
		return c.Undefined("there is no last item; the sequence is empty")
	} else if is[py.Markup](c.Args[0]) {
		return c.Item(c.Args[0], int64(-1))
	}
	return items[len(items)-1]
}

func reverse(c py.Call) any {
	v := c.Args[0]
	if _, ok := py.Text(v); ok {
		return c.Slice(v, nil, nil, int64(-1))
	}
	list := c.List(slices.Clone(c.All(0)))
	if slices.Reverse(list.Items); is[*py.Generator](v) || is[*py.Set](v) {
		return list
	}
	return c.Generate(list.Items)
}

func join(c py.Call) any {
	items := c.All(0)
	if c.Args[2] != nil {
		items = convert(c.Run, items, getter(c.Run, c.Args[2], nil)).Items
	}
	if c.Autoescape {
		return c.JoinMarkup(items, c.Args[1])
	}
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = c.Str(item)
	}
	return c.Join(parts, c.String(1))
}

// folding returns key with its strings in lower case, unless case is to count.
func folding(c py.Call, key func(any) any, caseSensitive bool) func(any) any {
	if caseSensitive {
		return key
	}
	return func(item any) any {
		v := key(item)
		if s, ok := py.Text(v); ok {
			return c.Made(strings.ToLower(s))
		}
		return v
	}
}

func sortItems(c py.Call) any {
	attributes := []any{c.Args[3]}
	if names, ok := py.Text(c.Args[3]); ok {
		attributes = c.Strings(strings.Split(names, ",")).Items
	}
	var keys []func(any) any
	for _, attribute := range attributes {
		keys = append(keys, folding(c, getter(c.Run, attribute, nil), c.Bool(2)))
	}
	return value.NewList(c.Sorted(c.All(0), func(item any) any {
		c.Grow(len(keys), 0)
		key := make(value.Tuple, len(keys))
		for i := range keys {
			key[i] = keys[i](item)
		}
		return key
	}, c.Bool(1))...)
}

func groupBy(c py.Call) any {
	label := getter(c.Run, c.Args[1], c.Args[2])
	key := folding(c, label, c.Bool(3))
	var groups []any
	var members *value.List
	for _, item := range c.Sorted(c.All(0), key, false) {
		if members == nil || !c.Equal(key(members.Items[0]), key(item)) {
			members = c.List(nil)
			groups = c.Append(groups, &py.View{Kind: "tuple", Items: []any{label(item), members}, Fields: []string{"grouper", "list"}})
		}
		members.Items = c.Append(members.Items, item)
	}
	return value.NewList(groups...)
}

func extreme(op string) func(py.Call) any {
	beats := py.Comparison(op)
	return func(c py.Call) any {
		items := c.All(0)
		if len(items) == 0 {
			panic(py.Errorf("%s() needs a sequence that is not empty", c.Name()))
		}
		best := items[0]
		for _, item := range items[1:] {
			if beats(c.Run, item, best) {
				best = item
			}
		}
		return best
	}
}

func sum(c py.Call, part func(any) any, total any) any {
	if _, ok := py.Text(total); ok {
		panic(py.Errorf("sum() cannot add up strings; use join"))
	}
	for _, item := range c.All(0) {
		total = c.Arithmetic("+", total, part(item))
	}
	return total
}

func average(c py.Call) any {
	if !scalarLike(c.Args[0]) {
		return c.Arithmetic("/", sum(c, getter(c.Run, nil, nil), int64(0)), int64(c.Len(c.Args[0])))
	}
	f, ok := py.ToFloat(c.Args[0])
	if !ok {
		panic(c.Wrong(0, "a list or a number"))
	}
	return f
}

func isCollection(v any) bool {
	_, isText := py.Text(v)
	return !isText && py.Iterable(v)
}

func flatten(c py.Call, flat []any, nested any, levels int) []any {
	c.Enter()
	for item := range c.Each(nested) {
		switch {
		case !c.Bool(2) && (item == nil || c.Equal(item, "None") || c.Equal(item, "null")):
		case levels > 0 && isCollection(item):
			flat = flatten(c, flat, item, levels-1)
		default:
			flat = c.Append(flat, item)
		}
	}
	c.Leave()
	return flat
}

func countTrue(c py.Call) int { return len(keep(c.Run, c.All(0), py.Truthy).Items) }
