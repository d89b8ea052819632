package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/filters"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// expression compiles a node. One that is absent gives None.
func (s *scope) expression(node syntax.Node) expression {
	x := s.subject(node)
	if !s.guided {
		return x
	}
	return func(f *frame) any {
		if v := x(f); !py.IsUndefined(v) {
			return v
		}
		return Unknown
	}
}

// subject is expression for a place where an undefined value is of use.
func (s *scope) subject(node syntax.Node) expression {
	if !s.guided {
		return s.plainExpression(node)
	}
	x := s.guess(node)
	return func(f *frame) (v any) {
		if f.attempt(func() { v = x(f) }) != nil {
			v = Unknown
		}
		if isVague(v) {
			f.doubts++
		}
		return v
	}
}

// guess compiles a node so that what is unknown spreads through it.
func (s *scope) guess(node syntax.Node) expression {
	s.nodes++
	switch n := node.(type) {
	case *syntax.Attr:
		owner, selector := s.expression(n.X), py.NewSelector(n.Name)
		return func(f *frame) any { return f.member(owner(f), selector) }
	case *syntax.Item:
		owner, key := s.expression(n.X), s.expression(n.Key)
		return func(f *frame) any { return f.entry(owner(f), key(f), n.Pos) }
	case *syntax.Call:
		return s.guessCall(n)
	case *syntax.Filter:
		return s.guessFilter(n)
	case *syntax.Binary:
		return s.guessBinary(n)
	case *syntax.Unary:
		if n.Op == "not" {
			x := s.subject(n.X)
			return doubting(func(f *frame) any { v := x(f); return py.IsUndefined(v) || !py.Truthy(v) })
		}
	case *syntax.Compare:
		return doubting(s.compare(n))
	case *syntax.Slice:
		return doubting(s.slice(n))
	}
	return s.plainExpression(node)
}

// doubting makes x unknown if anything that it reads is.
func doubting(x expression) expression {
	return func(f *frame) any {
		before := f.doubts
		if v := x(f); f.doubts == before {
			return v
		}
		return Unknown
	}
}

func (f *frame) member(of any, selector *py.Selector) any {
	if isUnknown(of) {
		return Unknown
	}
	return f.found(of, selector.Through(f.Run, of))
}

// found makes unknown what is missing from a node's data.
func (f *frame) found(of, v any) any {
	if m, ok := of.(*value.Map); ok && py.IsUndefined(v) && f.isOpen(m) {
		return Unknown
	}
	return v
}

// entry is of[key]. An unknown key may be any of a dict's.
func (f *frame) entry(of, key any, pos syntax.Pos) any {
	f.at(pos)
	if m, ok := of.(*value.Map); ok && isVague(key) && !m.Has(key) && !f.isOpen(m) {
		_, v := m.At(f.env.Guide.Pick(f.Site(), m.Len()))
		return v
	}
	if isUnknown(of) {
		return Unknown
	}
	return f.found(of, f.Item(of, key))
}

// callable is Go code that takes the place of a function.
type callable func(args []any) any

func (c callable) Call(_ *py.Run, args []any, _ *value.Map) any { return c(args) }

// unknowable takes any arguments, which are thus still evaluated.
func unknowable([]any) any { return Unknown }

func (s *scope) guessCall(n *syntax.Call) expression {
	var callee expression
	if attr, ok := n.Fn.(*syntax.Attr); ok {
		owner, selector := s.expression(attr.X), py.NewSelector(attr.Name)
		callee = func(f *frame) any {
			of := owner(f)
			if _, isMap := of.(*value.Map); attr.Name == "get" && (isMap || isUnknown(of)) {
				return callable(func(args []any) any { return f.get(of, args, n.Pos) })
			}
			return f.found(of, f.method(of, selector))
		}
	} else {
		callee = s.expression(n.Fn)
	}
	args := s.arguments(n.Pos, n.Args)
	return func(f *frame) any {
		fn := callee(f)
		if _, isSalt := fn.(py.Function); isSalt {
			f.doubts++
		} else if _, ok := fn.(py.Callable); !ok {
			fn = callable(unknowable)
		}
		return args.apply(f, fn, len(f.Stack))
	}
}

func (f *frame) method(of any, selector *py.Selector) any {
	if isUnknown(of) {
		return Unknown
	}
	return selector.Get(f.Run, of)
}

// get is a dict's method of that name.
func (f *frame) get(of any, args []any, pos syntax.Pos) any {
	args = append(slices.Clone(args), nil, nil)
	key, fallback := args[0], args[1]
	m, _ := of.(*value.Map)
	switch v, ok := m.Lookup(f.Key(key)); {
	case ok:
		return v
	case f.isOpen(m):
		f.doubts++
		return Default(f.env.Guide, fallback)
	case isVague(key):
		if f.at(pos); fallback == nil || f.env.Guide.Pick(Site{f.file.Name, -int(pos)}, 2) == 0 {
			return f.entry(m, key, pos)
		}
	}
	return fallback
}

func (s *scope) guessFilter(n *syntax.Filter) expression {
	subject, args := s.subject(n.X), s.arguments(n.Pos, n.Args)
	find := filters.Filter
	if n.IsTest {
		find = filters.Test
	}
	fn, err := find(n.Name) // a node may have filters of its own
	return func(f *frame) any {
		switch v := subject(f); {
		case err == nil && !isUnknown(v):
			return args.applyTo(f, fn, v)
		case n.Name == "default" || n.Name == "d":
			return args.apply(f, callable(func(args []any) any { return f.get(Unknown, append([]any{""}, args...), n.Pos) }), len(f.Stack))
		}
		return args.apply(f, callable(unknowable), len(f.Stack))
	}
}

func (s *scope) guessBinary(n *syntax.Binary) expression {
	left, right := s.expression(n.Left), s.expression(n.Right)
	return func(f *frame) any {
		a := left(f)
		if isLogic := n.Op == "and" || n.Op == "or"; isLogic && !isUnknown(a) {
			if py.Truthy(a) == (n.Op == "or") {
				return a
			}
			return right(f)
		}
		b := right(f)
		f.at(n.Pos)
		_, isList := a.(*value.List)
		_, toList := b.(*value.List)
		switch {
		case n.Op == "or":
			return Default(f.env.Guide, b)
		case n.Op == "and", isUnknown(a) && n.Op != "+":
			return Unknown
		case isList && isUnknown(b):
			b = value.NewList(b)
		case toList && isUnknown(a):
			a = value.NewList(a)
		}
		return f.Arithmetic(n.Op, a, b)
	}
}
