package filters

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/jmespath"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func dictFilters() []*py.Builtin {
	encode := func(c py.Call, v any) any {
		return c.Rebuild(v, func(leaf any) any {
			if s, ok := py.Text(leaf); ok {
				return c.Encode(s, "utf-8", "strict")
			}
			return leaf
		})
	}
	return []*py.Builtin{
		py.Def("items(value)", func(c py.Call) any {
			if py.IsUndefined(c.Args[0]) {
				return c.Generate(nil)
			}
			return c.Generate(c.Pairs(c.Map(0)))
		}),
		py.Def("dictsort(value, case_sensitive=False, by='key', reverse=False)", dictSort),
		py.Def("traverse(data, key, default=None, delimiter=':')", traverse),
		py.Def("json_query(data, expr)", func(c py.Call) any { return jmespath.Search(c.Run, c.Text(1), c.Args[0]) }),
		py.Def("compare_dicts(old=None, new=None)", compareDicts),
		py.Def("to_entries(data)", toEntries),
		py.Def("from_entries(entries)", fromEntries),
		py.Def("json_decode_dict|json_encode_dict(data)", func(c py.Call) any { return encode(c, c.Map(0)) }),
		py.Def("json_decode_list|json_encode_list(data)", func(c py.Call) any { return encode(c, value.Tuple(c.All(0))) }),
		changeAtPath("set", func(c py.Call, _ any) any { return c.Args[2] }),
		changeAtPath("update", viaMethod("update", func(c py.Call) any { return newDict(c) })),
		changeAtPath("append", viaMethod("append", func(c py.Call) any { return c.List(nil) })),
		changeAtPath("extend", viaMethod("extend", func(c py.Call) any { return c.List(nil) })),
	}
}

func dictSort(c py.Call) any {
	part := slices.Index([]string{"key", "value"}, c.Text(2))
	if part < 0 {
		panic(py.Errorf("dictsort() can sort only by 'key' or by 'value'"))
	}
	key := folding(c, func(pair any) any { return pair.(value.Tuple)[part] }, c.Bool(1))
	return value.NewList(c.Sorted(c.Pairs(c.Map(0)), key, c.Bool(3))...)
}

func traverse(c py.Call) any {
	at := c.Args[0]
	if u, ok := at.(*py.Undefined); ok {
		panic(u.Error())
	}
	if keys, ok := py.Text(c.Args[1]); ok {
		if v, ok := value.Traverse(at, keys, delimiter(c, 3)); ok {
			return v
		}
		return c.Args[2]
	}
	steps := c.Args[1:2]
	if py.BigInt(c.Args[1]) == nil {
		steps = c.All(1)
	}
	for _, step := range steps {
		next, ok := c.Subscript(at, step)
		if name := c.Str(step); !ok || isList(at) {
			next, ok = value.Traverse(at, name, name+"\x00") // a delimiter that cannot occur
		}
		if !ok {
			return c.Args[2]
		}
		at = next
	}
	return at
}

func delimiter(c py.Call, i int) string {
	if c.Text(i) == "" {
		panic(py.Errorf("%s() needs a delimiter that is not empty", c.Name()))
	}
	return c.Text(i)
}

func compareDicts(c py.Call) any {
	changes := c.Dict(0)
	if !c.Bool(0) && !c.Bool(1) {
		return changes
	}
	before, after := c.Map(0), c.Map(1)
	for key, now := range after.All() {
		if was, ok := before.Lookup(key); !ok {
			c.Put(changes, key, value.MapOf("old", "", "new", now))
		} else if !c.Equal(was, now) {
			c.Put(changes, key, value.MapOf("old", was, "new", now))
		}
	}
	for key, was := range before.All() {
		if !after.Has(key) {
			c.Put(changes, key, value.MapOf("new", "", "old", was))
		}
	}
	return changes
}

func toEntries(c py.Call) any {
	var entries []any
	add := func(key, v any) {
		c.Grow(4, 0)
		entries = c.Append(entries, value.MapOf("key", key, "value", v))
	}
	if isList(c.Args[0]) {
		for i, item := range c.All(0) {
			add(i, item)
		}
	} else {
		for key, v := range c.Map(0).All() {
			add(key, v)
		}
	}
	return value.NewList(entries...)
}

func fromEntries(c py.Call) any {
	result := c.Dict(0)
	for _, item := range c.All(0) {
		entry, fields := c.Dict(2), c.Dict(2)
		c.Update(entry, item)
		for name, v := range entry.All() {
			fields.Set(strings.ToLower(c.Str(name)), v)
		}
		if key := fields.Get("key"); py.Truthy(key) {
			c.Put(result, key, fields.Get("value"))
		} else if name := fields.Get("name"); py.Truthy(name) {
			c.Put(result, name, fields.Get("value"))
		}
	}
	return result
}

func newDict(c py.Call) *value.Map {
	m := c.Dict(0)
	m.Ordered = c.Bool(4)
	return m
}

// changeAtPath declares a filter that replaces the value at a path, and makes
// the dicts on the way there.
func changeAtPath(verb string, change func(c py.Call, old any) any) *py.Builtin {
	return py.Def(verb+"_dict_key_value(in_dict, keys, value, delimiter=':', ordered_dict=False)", func(c py.Call) any {
		at, keys := c.Map(0), strings.Split(c.Text(1), delimiter(c, 3))
		last := keys[len(keys)-1]
		for _, key := range keys[:len(keys)-1] {
			if at.Map(key) == nil {
				c.Put(at, key, newDict(c))
			}
			at = at.Map(key)
		}
		c.Put(at, last, change(c, at.Get(last)))
		return c.Args[0]
	})
}

// viaMethod passes the filter's value to a method of what is there, or of a new value.
func viaMethod(name string, fresh func(py.Call) any) func(py.Call, any) any {
	return func(c py.Call, target any) any {
		if target == nil {
			target = fresh(c)
		}
		method, ok := py.NewSelector(name).Attr(c.Run, target)
		if !ok {
			panic(py.TypeError("the last key holds a %s, which cannot "+name, target))
		}
		c.Invoke(method, c.Args[2:3], nil)
		return target
	}
}
