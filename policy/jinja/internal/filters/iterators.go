package filters

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func iteratorFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("batch(value, linecount, fill_with=None)", batch),
		py.Def("slice(value, slices, fill_with=None)", slice),
		defined("zip(first, *args, **kwargs)", func(c py.Call) any { return zip(c, "strict") }),
		defined("zip_longest(first, *args, **kwargs)", func(c py.Call) any { return zip(c, "fillvalue") }),
		defined("compress(data, selectors)", func(c py.Call) any {
			selectors := c.Iterate(c.Args[1])
			return c.Where(c.Iterate(c.Args[0]), func(any) bool {
				selector, _ := selectors.Next()
				return py.Truthy(selector)
			})
		}),
		defined("product(first, *args, **kwargs)", product),
		defined("permutations(iterable, r=None)", choices(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) })),
		defined("combinations(iterable, r)", choices(func(chosen []int, next int) bool { return next > chosen[len(chosen)-1] })),
		defined("combinations_with_replacement(iterable, r)", choices(func(chosen []int, next int) bool { return next >= chosen[len(chosen)-1] })),
	}
}

// defined declares a filter whose result is undefined if any part of its subject is.
func defined(signature string, fn func(py.Call) any) *py.Builtin {
	return py.Def(signature, func(c py.Call) any {
		if u := c.FindUndefined(c.Args[0]); u != nil {
			return u
		}
		return fn(c)
	})
}

// onlyKeyword returns the one keyword argument that may follow *args, or fallback.
func onlyKeyword(c py.Call, name string, fallback any) any {
	for key, v := range c.Keywords().All() {
		if key != name {
			panic(py.Errorf("%s() got an unexpected keyword argument '%s'", c.Name(), key))
		}
		fallback = v
	}
	return fallback
}

func batch(c py.Call) any {
	items, size := c.All(0), c.Int(1)
	if size < 1 {
		panic(py.Errorf("batch() needs a count of at least 1"))
	}
	var rows []any
	for row := range slices.Chunk(items, size) {
		row = c.Append(nil, row...)
		for c.Args[2] != nil && len(row) < size {
			row = c.Append(row, c.Args[2])
		}
		rows = c.Append(rows, value.NewList(row...))
	}
	return c.Generate(rows)
}

func slice(c py.Call) any {
	items, count := c.All(0), c.Int(1)
	if count == 0 {
		panic(py.Errorf("slice() needs at least one slice"))
	}
	size, longer := len(items)/count, len(items)%count
	var columns []any
	for i := range count {
		from := i*size + min(i, longer)
		column := c.Append(nil, items[from:from+size]...)
		if i < longer {
			column = c.Append(column, items[from+size])
		} else if c.Args[2] != nil {
			column = c.Append(column, c.Args[2])
		}
		columns = c.Append(columns, value.NewList(column...))
	}
	return c.Generate(columns)
}

// pools returns the items of the subject and of each of *args.
func pools(c py.Call) [][]any {
	all := [][]any{c.All(0)}
	for _, v := range c.Rest() {
		all = append(all, c.Items(v))
	}
	return all
}

func zip(c py.Call, keyword string) any {
	columns, option := pools(c), onlyKeyword(c, keyword, nil)
	byLength := func(a, b []any) int { return len(a) - len(b) }
	count, longest := len(slices.MinFunc(columns, byLength)), len(slices.MaxFunc(columns, byLength))
	if keyword == "fillvalue" {
		count = longest
	} else if count != longest && py.Truthy(option) {
		panic(py.Errorf("zip() is strict, and its arguments differ in length"))
	}
	var rows []any
	for i := range count {
		row := make(value.Tuple, len(columns))
		for j, column := range columns {
			if row[j] = option; i < len(column) {
				row[j] = column[i]
			}
		}
		c.Grow(len(row), 0)
		rows = c.Append(rows, row)
	}
	return c.Generate(rows)
}

// follows tells whether an index may come after those that have been chosen.
type follows func(chosen []int, next int) bool

func product(c py.Call) any {
	times, ok := py.Index(onlyKeyword(c, "repeat", int64(1)))
	if !ok || times < 0 {
		panic(py.Errorf("product() needs a count as 'repeat'"))
	}
	from := pools(c)
	return arrangements(c.Run, from, py.Times(len(from), times), func([]int, int) bool { return true })
}

func choices(allowed follows) func(py.Call) any {
	return func(c py.Call) any {
		items := c.All(0)
		size := len(items)
		if c.Args[1] != nil {
			size = c.Int(1)
		}
		if size < 0 {
			panic(py.Errorf("%s() needs a count as 'r'", c.Name()))
		}
		return arrangements(c.Run, [][]any{items}, size, allowed)
	}
}

// arrangements gives each tuple of a size that takes its items from the pools in turn.
func arrangements(r *py.Run, from [][]any, size int, allowed follows) any {
	var rows []any
	var extend func(chosen []int, row value.Tuple)
	extend = func(chosen []int, row value.Tuple) {
		if len(row) == size {
			rows = r.Append(rows, value.Tuple(r.Append(nil, row...)))
			return
		}
		r.Enter()
		for i, item := range from[len(row)%len(from)] {
			if r.Step(1); len(chosen) == 0 || allowed(chosen, i) {
				extend(append(chosen, i), append(row, item))
			}
		}
		r.Leave()
	}
	extend(nil, nil)
	return r.Generate(rows)
}
