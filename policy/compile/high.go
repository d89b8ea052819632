package compile

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// High is Salt's high data: the states of some SLS, as they were declared.
type High struct {
	// Files are the SLS that were loaded, each before those that it includes.
	Files []*File

	compiler *Compiler
	states   []*state
	byID     map[string]*state
	extends  []*state
	excludes []any
	byArg    map[Ref][]*state // see [High.named]
}

// state is what stands under one ID, in an SLS or in its extend.
type state struct {
	id       string
	sls, env string
	decls    []*decl
	extra    *value.Map // other keys that start with two underscores
	includer *includer
	seq      int // the index in High.states
	at       place
}

// includer is a link in the chain of SLS through which a state was included.
type includer struct {
	sls  string
	next *includer
}

// decl is one state module under an ID.
type decl struct {
	module string
	args   []arg
	// malformed is set if what follows the module is no list, and body is that.
	malformed bool
	body      any
	at        place
}

// arg is an item of a declaration: a function's name, or a map of arguments.
// Rendered data is shared, so only the lists of requisites are ever changed, and
// [decl.add] copies those.
type arg struct {
	item any
	// The item is number index of the list at list, or came from no list if -1.
	list  *place
	index int
}

func (a arg) place() place {
	if a.index < 0 {
		return *a.list
	}
	return a.list.child(a.index)
}

// first returns the key by which Salt knows an argument, and its value.
func (a arg) first() (key string, v any) {
	m, _ := a.item.(*value.Map)
	if m.Len() == 0 {
		return "", nil
	}
	k, v := m.At(0)
	return value.Str(k), v
}

// only is first for an argument that has just one key.
func (a arg) only() (key string, v any, ok bool) {
	m, _ := a.item.(*value.Map)
	key, v = a.first()
	return key, v, m.Len() == 1
}

func (d *decl) add(a arg) {
	if key, v := a.first(); isRequisite(key) {
		if list, ok := v.(*value.List); ok {
			own := a.item.(*value.Map).Clone()
			own.Set(key, value.NewList(slices.Clip(list.Items)...))
			a.item = own
		}
	}
	d.args = append(d.args, a)
}

// index finds the first argument with a key, or returns -1.
func (d *decl) index(key string) int {
	return slices.IndexFunc(d.args, func(a arg) bool {
		own, _ := a.first()
		return own == key
	})
}

func (s *state) decl(module string) *decl {
	for _, d := range s.decls {
		if d.module == module {
			return d
		}
	}
	return nil
}

func (i *includer) names() *value.List {
	names := &value.List{}
	for ; i != nil; i = i.next {
		names.Items = append(names.Items, i.sls)
	}
	return names
}

// Len is the number of IDs.
func (h *High) Len() int { return len(h.states) }

// Exclude leaves SLS or IDs out of the plan. Each item is as in an SLS's exclude.
func (h *High) Exclude(items ...any) { h.excludes = append(h.excludes, items...) }

// Value returns what state.show_sls shows. It shares data with h.
func (h *High) Value() *value.Map {
	high := value.NewMap(len(h.states))
	for _, s := range h.states {
		high.Set(s.id, s.value())
	}
	if h.extends != nil {
		extends := &value.List{}
		for _, s := range h.extends {
			extends.Items = append(extends.Items, value.MapOf(s.id, s.value()))
		}
		high.Set("__extend__", extends)
	}
	if h.excludes != nil {
		high.Set("__exclude__", value.NewList(h.excludes...))
	}
	return high
}

func (s *state) value() *value.Map {
	body := s.extra.Clone()
	for _, d := range s.decls {
		items := make([]any, len(d.args))
		for i, a := range d.args {
			items[i] = a.item
		}
		if body.Set(d.module, value.NewList(items...)); d.malformed {
			body.Set(d.module, d.body)
		}
	}
	body.Set("__sls__", s.sls)
	body.Set("__env__", s.env)
	if s.includer != nil {
		body.Set("__sls_included_from__", s.includer.names())
	}
	return body
}
