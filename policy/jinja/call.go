package jinja

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/filters"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// arguments are the compiled arguments of a call, a filter or a test.
type arguments struct {
	pos            syntax.Pos
	positional     []expression
	names          []any
	keywords       []expression
	star, starStar expression
}

func (s *scope) arguments(pos syntax.Pos, n syntax.Args) *arguments {
	a := &arguments{pos: pos, positional: each(n.Positional, s.expression)}
	for _, k := range n.Keywords {
		a.names, a.keywords = append(a.names, k.Name), append(a.keywords, s.expression(k.Value))
	}
	if n.Star != nil {
		a.star = s.expression(n.Star)
	}
	if n.StarStar != nil {
		a.starStar = s.expression(n.StarStar)
	}
	return a
}

// apply calls fn. The arguments go on the stack, after any that lie above base.
func (a *arguments) apply(f *frame, fn any, base int) any {
	for _, x := range a.positional {
		v := x(f) // which may move the stack
		f.Stack = append(f.Stack, v)
	}
	if a.star != nil {
		v := a.star(f)
		f.at(a.pos)
		items := f.Items(v)
		f.Stack = f.Append(f.Stack, items...)
	}
	kwargs := a.named(f)
	f.at(a.pos)
	result := f.Invoke(fn, f.Stack[base:], kwargs)
	f.Stack = f.Stack[:base]
	return result
}

// applyTo calls a method or a filter, whose first argument is subject.
func (a *arguments) applyTo(f *frame, fn *py.Builtin, subject any) any {
	f.Stack = append(f.Stack, subject)
	return a.apply(f, fn, len(f.Stack)-1)
}

func (a *arguments) named(f *frame) *value.Map {
	if a.keywords == nil && a.starStar == nil {
		return nil
	}
	kwargs := f.Dict(len(a.keywords))
	add := func(name, v any) {
		if _, ok := name.(string); !ok || kwargs.Has(name) {
			f.at(a.pos)
			panic(py.Errorf("the keyword %s is repeated, or is not a string", py.Brief(name)))
		}
		f.Put(kwargs, name, v)
	}
	for i, x := range a.keywords {
		add(a.names[i], x(f))
	}
	if a.starStar != nil {
		v := a.starStar(f)
		more, ok := v.(*value.Map)
		if f.at(a.pos); !ok {
			panic(py.TypeError("** needs a dict, not %s", v))
		}
		for name, v := range more.All() {
			add(name, v)
		}
	}
	return kwargs
}

func (s *scope) call(n *syntax.Call) expression {
	attr, ok := n.Fn.(*syntax.Attr)
	if !ok {
		fn, args := s.expression(n.Fn), s.arguments(n.Pos, n.Args)
		return func(f *frame) any { return args.apply(f, fn(f), len(f.Stack)) }
	}
	owner, selector, args := s.owner(attr.X), py.NewSelector(attr.Name), s.arguments(n.Pos, n.Args)
	return func(f *frame) any {
		of := owner(f)
		if method := selector.Method(of); method != nil {
			return args.applyTo(f, method, of)
		}
		f.at(attr.Pos)
		return args.apply(f, selector.Get(f.Run, of), len(f.Stack))
	}
}

func (s *scope) filter(n *syntax.Filter) expression {
	subject, args := s.expression(n.X), s.arguments(n.Pos, n.Args)
	find := filters.Filter
	if n.IsTest {
		find = filters.Test
	}
	fn, err := find(n.Name)
	if err == nil {
		return func(f *frame) any { return args.applyTo(f, fn, subject(f)) }
	}
	if s.branches == 0 { // under a condition, Jinja lets it pass until it is reached
		s.fail(n.Pos, "%v", err)
	}
	return func(f *frame) any {
		f.at(n.Pos)
		panic(&py.Error{Err: err})
	}
}
