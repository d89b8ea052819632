package jinja

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

type expression func(*frame) any

func (s *scope) plainExpression(node syntax.Node) expression {
	s.nodes++
	switch n := node.(type) {
	case *syntax.Const:
		return func(*frame) any { return n.Value }
	case *syntax.Name:
		return s.variable(n)
	case *syntax.List:
		items := s.items(n.Items)
		return func(f *frame) any { return value.NewList(items(f)...) }
	case *syntax.Tuple:
		items := s.items(n.Items)
		return func(f *frame) any { return value.Tuple(items(f)) }
	case *syntax.Dict:
		return s.dict(n)
	case *syntax.Unary:
		return s.unary(n)
	case *syntax.Binary:
		return s.binary(n)
	case *syntax.Concat:
		return s.concat(n)
	case *syntax.Compare:
		return s.compare(n)
	case *syntax.Cond:
		return s.conditional(n)
	case *syntax.Attr:
		return s.attribute(n, (*py.Selector).Get)
	case *syntax.Item:
		return s.item(n)
	case *syntax.Slice:
		return s.slice(n)
	case *syntax.Call:
		return s.call(n)
	case *syntax.Filter:
		return s.filter(n)
	case *syntax.Macro:
		return s.macro(n)
	case *syntax.Captured:
		return func(f *frame) any { return f.SafeIfEscaping(f.captured.Text) }
	}
	return func(*frame) any { return nil }
}

func (s *scope) variable(n *syntax.Name) expression {
	if s.find(n.Name) == nil && n.Name == "self" {
		return func(f *frame) any { return &templateRef{f} }
	} else if s.find(n.Name) == nil && n.Name == "show_full_context" {
		return func(f *frame) any { return f.showFullContext() }
	}
	v := s.read(n.Name)
	return func(f *frame) any {
		if content := s.get(f, v); content != unset {
			return content
		}
		return &py.Undefined{Strict: !f.Lenient, Name: v.name}
	}
}

// truth compiles a node whose value counts only as true or false.
func (s *scope) truth(node syntax.Node) func(*frame) bool {
	x, pos := s.expression(node), node.At()
	return func(f *frame) bool {
		v := x(f)
		f.at(pos)
		return py.Truthy(v)
	}
}

func (s *scope) items(nodes []syntax.Node) func(*frame) []any {
	items := each(nodes, s.expression)
	return func(f *frame) []any {
		f.Grow(len(items)+1, len(items))
		values := make([]any, len(items))
		for i, item := range items {
			values[i] = item(f)
		}
		return values
	}
}

func (s *scope) dict(n *syntax.Dict) expression {
	items := each(n.Items, s.expression)
	return func(f *frame) any {
		m := f.Dict(len(items) / 2)
		for i := 0; i < len(items); i += 2 {
			key, v := items[i](f), items[i+1](f)
			f.at(n.Items[i].At())
			f.Put(m, key, v)
		}
		return m
	}
}

func (s *scope) unary(n *syntax.Unary) expression {
	if n.Op == "not" {
		holds := s.truth(n.X)
		return func(f *frame) any { return !holds(f) }
	}
	x := s.expression(n.X)
	return func(f *frame) any {
		v := x(f)
		f.at(n.Pos)
		return py.Signed(v, n.Op == "-")
	}
}

func (s *scope) binary(n *syntax.Binary) expression {
	left, right := s.expression(n.Left), s.expression(n.Right)
	if n.Op == "and" || n.Op == "or" {
		decisive, pos := n.Op == "or", n.Left.At()
		return func(f *frame) any {
			v := left(f)
			if f.at(pos); py.Truthy(v) == decisive {
				return v
			}
			return right(f)
		}
	}
	return func(f *frame) any {
		a, b := left(f), right(f)
		f.at(n.Pos)
		return f.Arithmetic(n.Op, a, b)
	}
}

func (s *scope) concat(n *syntax.Concat) expression {
	parts := each(n.Parts, s.expression)
	return func(f *frame) any {
		if f.Autoescape {
			return f.JoinMarkup(each(parts, func(part expression) any { return part(f) }), "")
		}
		texts := make([]string, 0, 8)
		for i, part := range parts {
			v := part(f)
			f.at(n.Parts[i].At())
			texts = append(texts, f.Str(v))
		}
		return f.Join(texts, "")
	}
}

func (s *scope) compare(n *syntax.Compare) expression {
	operands, tests := each(n.Operands, s.expression), each(n.Ops, py.Comparison)
	return func(f *frame) any {
		left := operands[0](f)
		for i, holds := range tests {
			right := operands[i+1](f)
			if f.at(n.Pos); !holds(f.Run, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

func (s *scope) conditional(n *syntax.Cond) expression {
	s.branches++
	holds, then, otherwise := s.condition(n.Test), s.expression(n.Then), s.expression(n.Else)
	s.branches--
	if n.Else == nil { // never strict, so that it prints as nothing
		otherwise = func(*frame) any { return &py.Undefined{Hint: "the inline if is false, and has no else"} }
		if s.guided {
			otherwise = func(*frame) any { return "" }
		}
	}
	return func(f *frame) any {
		if holds(f) {
			return then(f)
		}
		return otherwise(f)
	}
}

// owner compiles the x of x.name or x[key], which must be defined.
func (s *scope) owner(node syntax.Node) expression {
	var x expression
	if attr, ok := node.(*syntax.Attr); ok {
		s.nodes++
		x = s.attribute(attr, (*py.Selector).Through)
	} else {
		x = s.expression(node)
	}
	pos := node.At()
	return func(f *frame) any {
		v := x(f)
		if u, ok := v.(*py.Undefined); ok {
			f.at(pos)
			panic(u.Error())
		}
		return v
	}
}

func (s *scope) attribute(n *syntax.Attr, get func(*py.Selector, *py.Run, any) any) expression {
	owner, selector := s.owner(n.X), py.NewSelector(n.Name)
	return func(f *frame) any {
		of := owner(f)
		f.at(n.Pos)
		return get(selector, f.Run, of)
	}
}

func (s *scope) item(n *syntax.Item) expression {
	owner, index := s.owner(n.X), s.expression(n.Key)
	return func(f *frame) any {
		of, key := owner(f), index(f)
		f.at(n.Pos)
		return f.Item(of, key)
	}
}

func (s *scope) slice(n *syntax.Slice) expression {
	owner, start, stop, step := s.owner(n.X), s.expression(n.Start), s.expression(n.Stop), s.expression(n.Step)
	return func(f *frame) any {
		of, from, to, by := owner(f), start(f), stop(f), step(f)
		f.at(n.Pos)
		return f.Slice(of, from, to, by)
	}
}
