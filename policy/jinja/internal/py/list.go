package py

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

func sequenceMethods() []*Builtin {
	return []*Builtin{
		Def("count(self, value)", func(c Call) any {
			var n int64
			for _, item := range c.All(0) {
				if c.Equal(item, c.Args[1]) {
					n++
				}
			}
			return n
		}),
		Def("index(self, value, start=None, stop=None)", func(c Call) any {
			items := c.All(0)
			from, to := sliceBounds(len(items), c.Args[2], c.Args[3], 1)
			return int64(from + mustFind(c, items[from:max(from, to)]))
		}),
	}
}

func mustFind(c Call, items []any) int {
	i := c.Find(items, c.Args[1])
	if i < 0 {
		panic(Errorf("%s(): %s is not in the list", c.Name(), Brief(c.Args[1])))
	}
	return i
}

func listMethods() []*Builtin {
	// change declares a method that replaces the items, and returns None.
	change := func(signature string, fn func(c Call, items []any) []any) *Builtin {
		return Def(signature, func(c Call) any {
			l := c.Args[0].(*value.List)
			l.Items = fn(c, l.Items)
			return nil
		})
	}
	return []*Builtin{
		change("append(self, object)", func(c Call, items []any) []any { return c.Append(items, c.Args[1]) }),
		change("extend(self, iterable)", func(c Call, items []any) []any { return c.Append(items, c.All(1)...) }),
		change("clear(self)", func(Call, []any) []any { return nil }),
		change("insert(self, index, object)", func(c Call, items []any) []any {
			i, _ := sliceBounds(len(items), int64(c.Int(1)), nil, 1)
			c.Grow(1, len(items)+1)
			c.Step((len(items) - i) / 16)
			return slices.Insert(items, i, c.Args[2])
		}),
		change("remove(self, value)", func(c Call, _ []any) []any {
			items := c.All(0)
			i := mustFind(c, items)
			return slices.Delete(items, i, i+1)
		}),
		change("reverse(self)", func(c Call, items []any) []any {
			slices.Reverse(c.All(0))
			return items
		}),
		change("sort(self, key=None, reverse=False)", func(c Call, items []any) []any {
			if c.Args[1] == nil {
				return c.Sorted(items, nil, c.Bool(2))
			}
			return c.Sorted(items, func(item any) any { return c.Invoke(c.Args[1], []any{item}, nil) }, c.Bool(2))
		}),
		Def("copy(self)", func(c Call) any { return c.List(slices.Clone(c.All(0))) }),
		Def("pop(self, index=-1)", func(c Call) any {
			l := c.Args[0].(*value.List)
			i, ok := position(int64(c.Int(1)), len(l.Items))
			if !ok {
				panic(Errorf("pop index out of range"))
			}
			item := l.Items[i]
			c.Step((len(l.Items) - i) / 16)
			l.Items = slices.Delete(l.Items, i, i+1)
			return item
		}),
	}
}
