package py

import "github.com/brinemesh/brine/internal/value"

func dictMethods() []*Builtin {
	view := func(name string) *Builtin {
		kind := "dict_" + name
		return Def(name+"(self)", func(c Call) any { return &View{Kind: kind, dict: c.Map(0)} })
	}
	return []*Builtin{
		Def("get(self, key, default=None)", func(c Call) any {
			if v, ok := c.Map(0).Lookup(c.Key(c.Args[1])); ok {
				return v
			}
			return c.Args[2]
		}),
		view("keys"), view("values"), view("items"),
		Def("move_to_end(self, key, last=True)", moveToEnd),
		Def("update(self, *args, **kwargs)", func(c Call) any {
			c.Fill(c.Map(0))
			return nil
		}),
		Def("setdefault(self, key, default=None)", func(c Call) any {
			if v, ok := c.Map(0).Lookup(c.Key(c.Args[1])); ok {
				return v
			}
			c.Put(c.Map(0), c.Args[1], c.Args[2])
			return c.Args[2]
		}),
		Def("pop(self, key, default=?)", func(c Call) any {
			if v, ok := c.remove(c.Map(0), c.Args[1]); ok {
				return v
			} else if !c.Given(2) {
				panic(Errorf("pop(): there is no key %s", Brief(c.Args[1])))
			}
			return c.Args[2]
		}),
		Def("popitem(self, last=True)", func(c Call) any {
			m, i := c.Map(0), 0
			if m.Len() == 0 {
				panic(Errorf("popitem(): the dict is empty"))
			} else if c.Bool(1) {
				i = m.Len() - 1
			}
			key, v := m.At(i)
			c.remove(m, key)
			return value.Tuple{key, v}
		}),
		Def("copy(self)", func(c Call) any {
			c.Grow(2*c.Map(0).Len()+2, 0)
			return c.Map(0).Clone()
		}),
		Def("clear(self)", func(c Call) any {
			c.Map(0).Clear()
			return nil
		}),
		Def("fromkeys(self, iterable, value=None)", func(c Call) any {
			m := c.Dict(0)
			for _, key := range c.All(1) {
				c.Put(m, key, c.Args[2])
			}
			return m
		}),
	}
}

func moveToEnd(c Call) any {
	m, key := c.Map(0), c.Args[1]
	v, ok := c.remove(m, key)
	if !ok {
		panic(Errorf("move_to_end(): there is no key %s", Brief(key)))
	}
	var following *value.Map
	if !c.Bool(2) {
		following = m.Clone()
		m.Clear()
	}
	c.Put(m, key, v)
	c.Update(m, following)
	return nil
}

func (r *Run) remove(m *value.Map, key any) (any, bool) {
	v, ok := m.Delete(r.Key(key))
	if ok {
		r.Step(m.Len() / 4)
	}
	return v, ok
}

// Pairs returns a dict's items as new tuples.
func (r *Run) Pairs(m *value.Map) []any {
	r.Grow(2*m.Len(), 0)
	pairs, flat := make([]any, m.Len()), make(value.Tuple, 2*m.Len())
	for i := range pairs {
		flat[2*i], flat[2*i+1] = m.At(i)
		pairs[i] = flat[2*i : 2*i+2 : 2*i+2]
	}
	return pairs
}

// Update is m.update(from), for a dict or for pairs.
func (r *Run) Update(m *value.Map, from any) {
	if other, ok := from.(*value.Map); ok {
		r.Step(other.Len())
		for key, v := range other.All() {
			r.Put(m, key, v)
		}
		return
	}
	for _, item := range r.Items(from) {
		pair := r.Unpack(item, 2)
		r.Put(m, pair[0], pair[1])
	}
}

// Fill updates m from *args and **kwargs as dict() reads them, and returns it.
func (c Call) Fill(m *value.Map) *value.Map {
	if len(c.Rest()) > 1 {
		panic(Errorf("%s() takes at most 1 positional argument, but %d were given", c.Name(), len(c.Rest())))
	}
	for _, from := range c.Rest() {
		c.Update(m, from)
	}
	c.Update(m, c.Keywords())
	return m
}
