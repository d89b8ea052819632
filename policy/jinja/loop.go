package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// loopCode is a compiled for statement.
type loopCode struct {
	pos             syntax.Pos
	home            *scope // set for a recursive loop, which is a function
	body, otherwise *scope
	hasElse         bool
	set             setter
	self            *variable
	keeps           func(f *frame, item any) bool // nil unless the loop has an if
}

func (s *scope) loop(n *syntax.For) statement {
	over, code := s.expression(n.Over), &loopCode{pos: n.Over.At(), hasElse: len(n.Else) > 0}
	if n.Recursive {
		s = s.closure()
		code.home = s
	}
	code.body, code.otherwise = s.nested(n.Body), s.nested(n.Else)
	code.body.inLoop = true
	code.self, code.set = code.body.declareImplicit("loop"), code.body.parameters(n.Target)
	if !code.self.implicit {
		s.fail(n.Pos, "a loop's target cannot be named loop")
	}
	if n.Test != nil {
		test := s.block()
		set := test.parameters(n.Target)
		test.later(func() {
			holds := test.condition(n.Test)
			code.keeps = func(f *frame, item any) bool {
				set(f, item)
				test.enter(f)
				return holds(f)
			}
		})
	}
	return func(f *frame) flow { return code.run(f, over(f), 0) }
}

func (c *loopCode) run(f *frame, over any, depth int) flow {
	l := &loop{code: c, frame: f, depth: depth, index: -1, previous: unset, current: unset, next: unset}
	if c.home != nil {
		f = f.inner(c.home)
	}
	if f.at(c.pos); f.env.Guide != nil {
		over = f.turns(over, c.hasElse)
	}
	l.items = f.Iterate(over)
	if c.keeps != nil {
		l.items = f.Iterate(f.Where(l.items, func(item any) bool { return c.keeps(f, item) }))
	}
	finished := false // as in Jinja, a turn that break or continue cuts short does not count
	for f.at(c.pos); l.advance(); f.at(c.pos) {
		f.slots[c.self.slot] = l
		c.set(f, l.current)
		how := c.body.run(f)
		if how == breaking {
			break
		}
		finished = finished || how == onward
	}
	if finished {
		return onward
	}
	return c.otherwise.run(f)
}

func (s *scope) jump(n *syntax.Jump) statement {
	if !s.inLoop {
		s.fail(n.Pos, "break and continue must be in a loop, with no macro or call block between")
	}
	if n.Break {
		return func(*frame) flow { return breaking }
	}
	return func(*frame) flow { return continuing }
}

// loop is the variable of that name.
type loop struct {
	code                    *loopCode
	frame                   *frame
	items                   py.Cursor
	index, depth            int
	previous, current, next any
	changed                 value.Tuple // the arguments of the last call of changed
}

// peek returns the next item, or unset.
func (l *loop) peek() any {
	if l.next == unset {
		if item, ok := l.items.Next(); ok {
			l.next = item
		}
	}
	return l.next
}

func (l *loop) advance() bool {
	if l.peek() == unset {
		return false
	}
	l.previous, l.current, l.next = l.current, l.next, unset
	l.index++
	return true
}

// Len is the number of turns in all.
func (l *loop) Len() int {
	if l.next != unset {
		return l.index + 2 + l.items.Remaining()
	}
	return l.index + 1 + l.items.Remaining()
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) Attr(r *py.Run, name string) (any, bool) {
	switch name {
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(l.Len() - l.index), true
	case "revindex0":
		return int64(l.Len() - l.index - 1), true
	case "length":
		return int64(l.Len()), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "first":
		return l.index == 0, true
	case "last":
		return l.peek() == unset, true
	case "previtem":
		return orUndefined(r, l.previous, "there is no previous item"), true
	case "nextitem":
		return orUndefined(r, l.peek(), "there is no next item"), true
	case "cycle":
		return py.Def("cycle(*items)", l.cycle), true
	case "changed":
		return py.Def("changed(*values)", l.hasChanged), true
	}
	return nil, false
}

func orUndefined(r *py.Run, v any, hint string) any {
	if v == unset {
		return r.Undefined(hint)
	}
	return v
}

func (l *loop) cycle(c py.Call) any {
	if len(c.Rest()) == 0 {
		panic(py.Errorf("loop.cycle() needs items to cycle through"))
	}
	return c.Rest()[l.index%len(c.Rest())]
}

func (l *loop) hasChanged(c py.Call) any {
	last := l.changed
	l.changed = slices.Concat(value.Tuple{nil}, c.Rest()) // never empty, unlike at first
	return !c.Equal(last, l.changed)
}

// Call runs a recursive loop over other items.
func (l *loop) Call(_ *py.Run, args []any, kwargs *value.Map) any {
	if l.code.home == nil || len(args) != 1 || kwargs != nil {
		panic(py.Errorf("loop() takes one argument, and needs a loop that is marked recursive"))
	}
	l.frame.descend()
	text := l.frame.captureValue(func() { l.code.run(l.frame, args[0], l.depth+1) })
	l.frame.ascend()
	return text
}
