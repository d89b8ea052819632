package py

import (
	"iter"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// Generator makes its items one at a time, and only once.
type Generator struct{ next func() (any, bool) }

// NewGenerator returns a generator of what next gives, until that reports false.
func NewGenerator(next func() (any, bool)) *Generator { return &Generator{next} }

// Generate returns a generator of items that exist already.
func (r *Run) Generate(items []any) *Generator {
	c := Cursor{run: r, items: items}
	return NewGenerator(c.Next)
}

// Later returns a generator of the items of what start gives, which it calls
// only when the first is wanted.
func (r *Run) Later(start func() any) *Generator {
	var items Cursor
	return NewGenerator(func() (any, bool) {
		if items.run == nil {
			items = r.Iterate(start())
		}
		return items.Next()
	})
}

// Where returns a generator of the items that keep accepts.
func (r *Run) Where(items Cursor, keep func(any) bool) *Generator {
	return NewGenerator(func() (any, bool) {
		for {
			if item, ok := items.Next(); !ok || keep(item) {
				return item, ok
			}
		}
	})
}

// Cursor is a place in an iteration. As in Python, it sees changes to a list.
type Cursor struct {
	run       *Run
	list      *value.List
	items     []any
	generator *Generator
	index     int
}

// Iterate is Python's iter.
func (r *Run) Iterate(v any) Cursor {
	switch v := v.(type) {
	case *value.List:
		return Cursor{run: r, list: v}
	case *Generator:
		return Cursor{run: r, generator: v}
	}
	return Cursor{run: r, items: r.Items(v)}
}

// Next returns the next item, if there is one.
func (c *Cursor) Next() (any, bool) {
	c.run.Step(1)
	switch {
	case c.generator != nil:
		c.run.Enter()
		item, ok := c.generator.next()
		c.run.Leave()
		return item, ok
	case c.list != nil:
		c.items = c.list.Items
	}
	if c.index >= len(c.items) {
		return nil, false
	}
	c.index++
	return c.items[c.index-1], true
}

// Remaining counts the items to come, which makes a generator produce them.
func (c *Cursor) Remaining() int {
	if c.generator != nil {
		*c = Cursor{run: c.run, items: c.run.Items(c.generator)}
	} else if c.list != nil {
		c.items = c.list.Items
	}
	return max(0, len(c.items)-c.index)
}

// Each yields the items of v, and no more of a generator's than are wanted.
func (r *Run) Each(v any) iter.Seq[any] {
	return func(yield func(any) bool) {
		c := r.Iterate(v)
		for item, ok := c.Next(); ok && yield(item); {
			item, ok = c.Next()
		}
	}
}

// Items returns the items of any iterable. The caller must not change them.
func (r *Run) Items(v any) []any {
	items := r.items(v)
	r.Step(len(items) / 4)
	return items
}

func (r *Run) items(v any) (items []any) {
	switch v := v.(type) {
	case *value.List:
		return v.Items
	case value.Tuple:
		return v
	case *View:
		return v.items(r)
	case *value.Map:
		r.Grow(v.Len()/2, 0)
		return v.Keys()
	case *Set:
		return v.items(r)
	case *Generator:
		for item := range r.Each(v) {
			items = r.Append(items, item)
		}
	case string, Markup:
		s, _ := Text(v)
		for _, c := range s {
			items = r.Append(items, string(c))
		}
	case []byte:
		for _, c := range v {
			items = r.Append(items, int64(c))
		}
	case *Salt:
		return r.Strings(r.Functions.Names()).Items
	case *Undefined:
		v.use()
	default:
		panic(TypeError("'%s' object is not iterable", v))
	}
	return items
}

// Strings returns a new list of strings.
func (r *Run) Strings(texts []string) *value.List {
	r.Grow(len(texts)+1, len(texts))
	return value.From(texts).(*value.List)
}

// Iterable reports whether v can be looped over.
func Iterable(v any) bool {
	switch v := v.(type) {
	case *value.List, value.Tuple, *View, *value.Map, *Set, *Generator, string, Markup, []byte, *Salt:
		return true
	case *Undefined:
		v.use()
		return true
	}
	return false
}

// Len is Python's len.
func (r *Run) Len(v any) int {
	switch v := v.(type) {
	case string, Markup:
		s, _ := Text(v)
		r.Scan(len(s))
		return utf8.RuneCountInString(s)
	case []byte:
		return len(v)
	case *value.Map:
		return v.Len()
	case *Set:
		return v.members.Len()
	case *View:
		return v.size()
	case *value.List, value.Tuple, *Undefined, *Salt:
		return len(r.items(v))
	case interface{ Len() int }:
		return v.Len()
	case *Generator:
		panic(Errorf("a generator has no length; apply the list filter first"))
	}
	panic(TypeError("object of type '%s' has no len()", v))
}

// Truthy is Python's bool.
func Truthy(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case *Undefined:
		v.use()
		return false
	case Markup:
		return v != ""
	case *View:
		return v.size() > 0
	case *Set:
		return v.members.Len() > 0
	}
	return value.Truthy(v)
}

// Unpack returns the items of v, which must have n.
func (r *Run) Unpack(v any, n int) []any {
	items := r.Items(v)
	if len(items) > n {
		panic(Errorf("too many values to unpack (expected %d)", n))
	} else if len(items) < n {
		panic(Errorf("not enough values to unpack (expected %d, got %d)", n, len(items)))
	}
	return items
}
