package filters

import (
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func selectFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("map(value, *args, **kwargs)", lazily(mapping)),
		py.Def("select(value, *args, **kwargs)", lazily(selecting(true, false))),
		py.Def("reject(value, *args, **kwargs)", lazily(selecting(false, false))),
		py.Def("selectattr(value, *args, **kwargs)", lazily(selecting(true, true))),
		py.Def("rejectattr(value, *args, **kwargs)", lazily(selecting(false, true))),
		py.Def("attr(obj, name)", func(c py.Call) any {
			if v, ok := py.NewSelector(c.Text(1)).Attr(c.Run, c.Args[0]); ok {
				return v
			}
			return c.Missing(c.Args[0], c.Args[1])
		}),
		py.Def("method_call(obj, f_name, *args, **kwargs)", func(c py.Call) any {
			if method, ok := py.NewSelector(c.Text(1)).Attr(c.Run, c.Args[0]); ok {
				return c.Invoke(method, c.Rest(), c.Keywords())
			}
			return nil
		}),
	}
}

// getter returns a function that follows a path such as "a.0.b" in an item. A
// step that leads nowhere gives fallback, unless that is None.
func getter(r *py.Run, attribute, fallback any) func(any) any {
	var steps []any
	if dotted, ok := py.Text(attribute); ok {
		for step := range strings.SplitSeq(dotted, ".") {
			steps = r.Append(steps, py.DigitsOrText(step))
		}
	} else if attribute != nil {
		steps = []any{attribute}
	}
	return func(item any) any {
		r.Step(len(steps))
		for _, step := range steps {
			if item = r.Item(item, step); fallback != nil && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// stage makes a generator from the items and the other arguments of a filter.
type stage func(r *py.Run, items py.Cursor, args []any, kwargs *value.Map) *py.Generator

// lazily does nothing until an item is wanted, and takes a false value for an empty one.
func lazily(start stage) func(py.Call) any {
	return func(c py.Call) any {
		r, over, args, kwargs := c.Run, c.Args[0], c.Rest(), c.Keywords()
		return r.Later(func() any {
			if !py.Truthy(over) {
				return value.Tuple{}
			}
			return start(r, r.Iterate(over), args, kwargs)
		})
	}
}

// applying returns a function that applies the filter or test that args name.
func applying(r *py.Run, find func(string) (*py.Builtin, error), args []any, kwargs *value.Map) func(any) any {
	fn := py.Must(find(r.Str(args[0])))
	return func(item any) any {
		base := len(r.Stack)
		r.Stack = append(append(r.Stack, item), args[1:]...)
		result := fn.Call(r, r.Stack[base:], kwargs)
		r.Stack = r.Stack[:base]
		return result
	}
}

func mapping(r *py.Run, items py.Cursor, args []any, kwargs *value.Map) *py.Generator {
	var change func(any) any
	switch {
	case len(args) > 0:
		change = applying(r, r.Filter, args, kwargs)
	case kwargs.Has("attribute") && (kwargs.Len() == 1 || kwargs.Len() == 2 && kwargs.Has("default")):
		change = getter(r, kwargs.Get("attribute"), kwargs.Get("default"))
	default:
		panic(py.Errorf("map() needs the name of a filter, or else attribute and perhaps default"))
	}
	return py.NewGenerator(func() (any, bool) {
		item, ok := items.Next()
		if ok {
			item = change(item)
		}
		return item, ok
	})
}

func selecting(want, byAttribute bool) stage {
	return func(r *py.Run, items py.Cursor, args []any, kwargs *value.Map) *py.Generator {
		var attribute any
		if byAttribute && len(args) == 0 {
			panic(py.Errorf("selectattr() and rejectattr() need the name of an attribute"))
		} else if byAttribute {
			attribute, args = args[0], args[1:]
		}
		part, test := getter(r, attribute, nil), func(v any) any { return v }
		if len(args) > 0 {
			test = applying(r, r.Test, args, kwargs)
		}
		return r.Where(items, func(item any) bool { return py.Truthy(test(part(item))) == want })
	}
}
