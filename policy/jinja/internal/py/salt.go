package py

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

const saltType = "salt"

// Salt is the variable salt, or with a Module the start of salt.module.function.
type Salt struct{ Module string }

// TypeName implements [Object].
func (*Salt) TypeName() string { return saltType }

// Attr implements [Object].
func (s *Salt) Attr(r *Run, name string) (any, bool) {
	switch {
	case s.Module != "":
		if f, ok := s.function(r, name); ok {
			return f, true
		}
		return r.Missing(s, s.Module+"."+name), true
	case name == "get":
		return Def("get(key, default=None)", func(c Call) any {
			if f, ok := s.function(r, c.Text(0)); ok {
				return f
			}
			return c.Args[1]
		}), true
	case name == "keys":
		return Def("keys()", func(c Call) any { return c.List(c.Items(s)) }), true
	}
	return &Salt{name}, r.hasModule(name)
}

// hasModule reports whether any function's name starts with module and a dot.
func (r *Run) hasModule(module string) bool {
	if r.functionNames == nil {
		r.functionNames = r.Functions.Names()
	}
	i, _ := slices.BinarySearch(r.functionNames, module+".")
	return i < len(r.functionNames) && strings.HasPrefix(r.functionNames[i], module+".")
}

func (s *Salt) function(r *Run, name string) (any, bool) {
	if s.Module != "" {
		name = s.Module + "." + name
	}
	return Function(name), r.Functions.Has(name)
}

// Function is a salt function, by name.
type Function string

// Call implements [Callable].
func (f Function) Call(r *Run, args []any, kwargs *value.Map) any {
	const stepsPerCall = 16
	if r.Step(stepsPerCall); r.Functions == nil || !r.Functions.Has(string(f)) {
		panic(r.Missing(&Salt{}, string(f)).Error())
	}
	p := plainer{run: r}
	args = slices.Clone(args)
	p.items(args, 0)
	p.plain(kwargs, 0)
	result, err := r.Functions.Call(string(f), args, kwargs)
	for _, u := range p.undefined {
		if u.read || err != nil {
			u.use()
		}
	}
	if err != nil {
		panic(Errorf("salt['%s']: %w", string(f), err))
	}
	result = value.From(result)
	if s, ok := result.(string); ok {
		r.Alloc(len(s))
	}
	return result
}

// plainer turns the evaluator's own types into plain data. It changes lists and
// dicts in place, because functions such as defaults.merge rely on their
// identity. Undefined values pass, so that one may be a default that goes unused.
type plainer struct {
	run       *Run
	undefined []*Undefined
}

func (p *plainer) items(items []any, depth int) {
	for i, item := range items {
		if v, changed := p.plain(item, depth); changed {
			items[i] = v
		}
	}
}

func (p *plainer) plain(v any, depth int) (any, bool) {
	switch x := v.(type) {
	case Markup:
		return string(x), true
	case *Undefined:
		p.undefined = append(p.undefined, x)
	case *View, *Set, *Generator:
		list := p.run.List(slices.Clone(p.run.Items(v)))
		p.items(list.Items, p.run.descend(depth))
		return list, true
	case *value.List, value.Tuple:
		p.items(p.run.Items(v), p.run.descend(depth))
	case *value.Map:
		p.run.Step(x.Len() / 4)
		depth = p.run.descend(depth)
		for key, item := range x.All() {
			if v, changed := p.plain(item, depth); changed {
				x.Set(key, v)
			}
		}
	}
	return v, false
}

// FindUndefined returns a strict undefined value that is in v at any depth, or nil.
func (r *Run) FindUndefined(v any) *Undefined { return r.findUndefined(v, 0) }

func (r *Run) findUndefined(v any, depth int) *Undefined {
	switch v := v.(type) {
	case *Undefined:
		if v.Strict {
			return v
		}
	case *value.Map:
		for _, item := range v.All() {
			if u := r.findUndefined(item, r.descend(depth)); u != nil {
				return u
			}
		}
	default:
		items, _ := value.Items(v)
		for _, item := range items {
			if u := r.findUndefined(item, r.descend(depth)); u != nil {
				return u
			}
		}
	}
	return nil
}

// Rebuild copies lists and dicts at every depth, with tuples as lists, and
// converts each key and every other value with leaf.
func (r *Run) Rebuild(v any, leaf func(any) any) any { return r.rebuild(v, leaf, 0) }

func (r *Run) rebuild(v any, leaf func(any) any, depth int) any {
	if m, ok := v.(*value.Map); ok {
		copied := r.Dict(m.Len())
		for key, item := range m.All() {
			r.Put(copied, leaf(key), r.rebuild(item, leaf, r.descend(depth)))
		}
		return copied
	}
	items, ok := value.Items(v)
	if !ok {
		return leaf(v)
	}
	copied := r.List(slices.Clone(items))
	for i, item := range items {
		copied.Items[i] = r.rebuild(item, leaf, r.descend(depth))
	}
	return copied
}
