// Package filters holds the filters, tests and global functions of Jinja, and
// those that Salt adds. Where both have one of a name, Salt's wins. [Filter],
// [Test] and [Global] find one by name.
package filters

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

type tables struct{ filters, tests, globals py.Table }

var all = sync.OnceValue(func() tables {
	return tables{
		filters: py.NewTable(
			textFilters(), wordFilters(), htmlFilters(), numberFilters(), sequenceFilters(), selectFilters(),
			setFilters(), iteratorFilters(), dictFilters(), serializeFilters(), regexFilters(), digestFilters(),
			randomFilters(), networkFilters(), hostFilters()),
		tests:   py.NewTable(tests()),
		globals: py.NewTable(globals()),
	}
})

// Filter finds a filter.
func Filter(name string) (*py.Builtin, error) { return find(all().filters, "filter", name) }

// Test finds a test.
func Test(name string) (*py.Builtin, error) { return find(all().tests, "test", name) }

// Global finds a global function, or returns nil.
func Global(name string) *py.Builtin { return all().globals[name] }

func find(table py.Table, kind, name string) (*py.Builtin, error) {
	if b := table[name]; b != nil {
		return b, nil
	}
	return nil, &unknownError{table, kind, name}
}

type unknownError struct {
	table      py.Table
	kind, name string
}

func (e *unknownError) Error() string {
	return fmt.Sprintf("there is no %s named %s%s", e.kind, py.Brief(e.name), suggest.Hint(e.name, slices.Sorted(maps.Keys(e.table))))
}

// refused declares a name that Salt has and Brine does not.
func refused(name, cure string) *py.Builtin {
	return py.Def(name+"(*args, **kwargs)", func(py.Call) any {
		panic(py.Errorf("%s is not supported; %s", name, cure))
	})
}

// isList reports whether v is a list, which a tuple is not.
func isList(v any) bool { return is[*value.List](v) }

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// convert returns a list of what fn makes of each item.
func convert(r *py.Run, items []any, fn func(any) any) *value.List {
	list := r.List(make([]any, len(items)))
	for i, item := range items {
		list.Items[i] = fn(item)
	}
	return list
}

// keep returns a list of the items that fn accepts.
func keep(r *py.Run, items []any, fn func(any) bool) *value.List {
	return r.List(slices.DeleteFunc(slices.Clone(items), func(item any) bool { return !fn(item) }))
}

// text returns v, which must be a string.
func text(c py.Call, v any) string {
	s, ok := py.Text(v)
	if !ok {
		panic(py.TypeError(c.Name()+"() needs a string, not %s", v))
	}
	c.Scan(len(s))
	return s
}
