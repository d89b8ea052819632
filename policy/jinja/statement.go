package jinja

import "github.com/brinemesh/brine/policy/jinja/internal/syntax"

// flow tells the enclosing loop how a statement ended.
type flow uint8

const (
	onward flow = iota
	breaking
	continuing
)

type statement func(*frame) flow

// nodesPerStep is how much of a statement counts as one step.
const nodesPerStep = 8

func (s *scope) statements(nodes []syntax.Node) statement {
	before := s.nodes
	body := each(nodes, s.statement)
	steps := len(body) + (s.nodes-before)/nodesPerStep
	return func(f *frame) flow {
		f.Step(steps)
		for _, run := range body {
			if how := run(f); how != onward {
				return how
			}
		}
		return onward
	}
}

// always makes a statement of code that never leaves a loop.
func always(run func(*frame)) statement {
	return func(f *frame) flow {
		run(f)
		return onward
	}
}

func (s *scope) plainStatement(node syntax.Node) statement {
	s.nodes++
	switch n := node.(type) {
	case *syntax.Text:
		return s.output(func(f *frame) flow {
			f.write(n.Text, n.Pos, literalSpan)
			return onward
		})
	case *syntax.Print:
		return s.output(s.print(n))
	case *syntax.If:
		return s.branch(n)
	case *syntax.For:
		return s.loop(n)
	case *syntax.Jump:
		return s.jump(n)
	case *syntax.Set:
		x, set := s.subject(n.Value), s.target(n.Target)
		return always(func(f *frame) { set(f, x(f)) })
	case *syntax.Do:
		x := s.expression(n.X)
		return always(func(f *frame) { x(f) })
	case *syntax.Capture:
		return s.capture(n)
	case *syntax.With:
		return s.with(n)
	case *syntax.Autoescape:
		return s.autoescape(n)
	case *syntax.Macro:
		define, set := s.macro(n), s.name(n.Name, false)
		return always(func(f *frame) { set(f, define(f)) })
	case *syntax.Block:
		return s.output(s.namedBlock(n))
	case *syntax.Extends:
		return s.extend(n)
	case *syntax.Include:
		return s.include(n)
	}
	return s.importing(node.(*syntax.Import))
}

// output skips a statement once the template has a parent that writes for it.
func (s *scope) output(write statement) statement {
	if !s.mutedByExtends || !s.extends {
		return write
	}
	return always(func(f *frame) {
		if f.context.extends == nil {
			write(f)
		}
	})
}

func (s *scope) print(n *syntax.Print) statement {
	x, pos := s.expression(n.X), n.X.At()
	encoded := isJSON(n.X)
	return func(f *frame) flow {
		v := x(f)
		if f.at(pos); f.Autoescape && !n.Raw {
			v = f.Escape(v)
		}
		f.print(v, n.Pos, encoded)
		return onward
	}
}

// isJSON reports whether an expression ends in tojson which, unlike json, gives a plain string.
func isJSON(x syntax.Node) bool {
	filter, ok := x.(*syntax.Filter)
	return ok && !filter.IsTest && (filter.Name == "tojson" || (filter.Name == "indent" || filter.Name == "trim") && isJSON(filter.X))
}

func (s *scope) branch(n *syntax.If) statement {
	tests, bodies := make([]func(*frame) bool, len(n.Tests)), make([]statement, len(n.Tests))
	s.branches++
	for i := range tests {
		tests[i], bodies[i] = s.condition(n.Tests[i]), s.statements(n.Bodies[i])
	}
	otherwise := s.statements(n.Else)
	s.branches--
	return func(f *frame) flow {
		for i, holds := range tests {
			if holds(f) {
				return bodies[i](f)
			}
		}
		return otherwise(f)
	}
}

func (s *scope) capture(n *syntax.Capture) statement {
	inner, then := s.nested(n.Body), s.statement(n.Then)
	inner.mutedByExtends = false
	return func(f *frame) (how flow) {
		if f.capture(func() { how = inner.run(f) }); how != onward {
			return how
		}
		return then(f)
	}
}

func (s *scope) with(n *syntax.With) statement {
	inner := s.nested(n.Body)
	values, setters := each(n.Values, s.expression), each(n.Targets, inner.parameters)
	return func(f *frame) flow {
		for i, set := range setters {
			set(f, values[i](f))
		}
		return inner.run(f)
	}
}

func (s *scope) autoescape(n *syntax.Autoescape) statement {
	wanted, inner := s.truth(n.On), s.nested(n.Body)
	return func(f *frame) flow {
		defer f.escaping(f.escaping(wanted(f)))
		return inner.run(f)
	}
}

// escaping turns autoescape on or off, and returns how it was.
func (r *run) escaping(on bool) (was bool) {
	was, r.Autoescape = r.Autoescape, on
	return was
}
