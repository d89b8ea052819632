package jinja

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// program is a compiled template: a tree of closures. It never changes, so
// renders can share it.
type program struct {
	top    *scope
	blocks map[string]*blockCode
	nodes  int
}

// compiler is what the scopes of one template share while it is compiled.
type compiler struct {
	*program
	waiting []func() // scopes that are yet to be compiled
	extends bool     // whether an extends tag has been seen
	guided  bool     // whether the program is for a [Guide]
	err     error
}

func compile(tree []syntax.Node, guided bool) (*program, error) {
	c := &compiler{program: &program{blocks: map[string]*blockCode{}}, guided: guided}
	c.top = &scope{compiler: c, function: &function{}, topLevel: true, mutedByExtends: true}
	c.top.later(func() { c.top.compileBody(tree) })
	for i := 0; i < len(c.waiting); i++ {
		c.waiting[i]()
	}
	c.waiting = nil
	return c.program, c.err
}

// fail notes an error. Compiling goes on, but its result is not used.
func (c *compiler) fail(at syntax.Pos, format string, args ...any) {
	if c.err == nil {
		c.err = &syntax.Error{Pos: at, Message: fmt.Sprintf(format, args...)}
	}
}

// function is code that gets a frame of its own, with slots for all its scopes.
type function struct{ slots, depth int }

// scope is a body whose assignments do not outlive it. Its variables follow
// Jinja's rules: each has a slot, which is filled when the scope is entered.
type scope struct {
	*compiler
	parent   *scope
	function *function
	byName   map[string]*variable
	own      []*variable
	body     statement

	topLevel       bool
	inLoop         bool
	mutedByExtends bool
	branches       int // conditions around the code that is being compiled
}

type variable struct {
	name        any // a string, boxed once
	slot, depth int
	start       startsAs
	shadows     *variable
	assigned    bool
	// An implicit variable, such as loop or kwargs, exists only if it is used.
	implicit, used bool
}

// startsAs tells what a slot holds when its scope is entered.
type startsAs uint8

const (
	parameter startsAs = iota // what the caller put there
	nothing
	contextValue
	outerValue
)

// unset fills the slot of a variable that has no value.
var unset any = &struct{ _ byte }{}

// block returns a scope that runs in the same frame as s.
func (s *scope) block() *scope {
	return &scope{compiler: s.compiler, parent: s, function: s.function, inLoop: s.inLoop, mutedByExtends: s.mutedByExtends}
}

// closure returns a scope that runs in a frame of its own, and sees s.
func (s *scope) closure() *scope {
	return &scope{compiler: s.compiler, parent: s, function: &function{depth: s.function.depth + 1}}
}

// later puts off compiling s until all variables of the scopes around it are known.
func (s *scope) later(compile func()) { s.waiting = append(s.waiting, compile) }

func (s *scope) compileBody(body []syntax.Node) { s.body = s.statements(body) }

// nested returns a block with the given body.
func (s *scope) nested(body []syntax.Node) *scope {
	inner := s.block()
	inner.later(func() { inner.compileBody(body) })
	return inner
}

func (s *scope) declare(name string, start startsAs) *variable {
	if s.byName == nil {
		s.byName = map[string]*variable{}
	}
	v := &variable{name: name, slot: s.function.slots, depth: s.function.depth, start: start, assigned: start == parameter}
	s.function.slots++
	s.byName[name], s.own = v, append(s.own, v)
	return v
}

func (s *scope) declareImplicit(name string) *variable {
	v := s.declare(name, parameter)
	v.implicit = true
	return v
}

func (s *scope) find(name string) *variable {
	for ; s != nil; s = s.parent {
		if v := s.byName[name]; v != nil {
			return v
		}
	}
	return nil
}

// read returns the variable that a name refers to.
func (s *scope) read(name string) *variable {
	v := s.find(name)
	if v == nil {
		v = s.declare(name, contextValue)
	}
	for outer := s; outer != nil && v.implicit; outer = outer.parent { // to Jinja, an inner loop's loop is the outer's too
		if namesake := outer.byName[name]; namesake != nil {
			namesake.used = true
		}
	}
	v.used = true
	return v
}

// written returns the variable that an assignment to a name changes.
func (s *scope) written(name string) *variable {
	v := s.find(name)
	switch {
	case s.byName[name] != nil:
		v.implicit = v.implicit && v.used
	case v != nil:
		outer := v
		v = s.declare(name, outerValue)
		v.shadows = outer
	case s.branches > 0:
		v = s.declare(name, contextValue)
	default:
		v = s.declare(name, nothing)
	}
	v.assigned = true
	return v
}

// get returns the content of v's slot, given a frame of s.
func (s *scope) get(f *frame, v *variable) any {
	for range s.function.depth - v.depth {
		f = f.outer
	}
	return f.slots[v.slot]
}

// enter gives the variables of s their first values.
func (s *scope) enter(f *frame) {
	f.Step(len(s.own) / 4)
	for _, v := range s.own {
		switch v.start {
		case nothing:
			f.slots[v.slot] = unset
		case contextValue:
			f.slots[v.slot] = f.resolve(f.context, v.name)
		case outerValue:
			f.slots[v.slot] = s.get(f, v.shadows)
		}
	}
}

func (s *scope) run(f *frame) flow {
	s.enter(f)
	return s.body(f)
}

// snapshot returns everything that is visible in s, for another template to see.
func (s *scope) snapshot(f *frame) *environment {
	seen := &environment{outer: f.context.outer, vars: *f.context.vars.Clone()}
	var chain []*scope
	for outer := s; outer != nil && !outer.topLevel; outer = outer.parent {
		chain = append(chain, outer)
	}
	for _, outer := range slices.Backward(chain) {
		f.Step(len(outer.own) / 4)
		for _, v := range outer.own {
			if content := s.get(f, v); v.assigned && content != unset && (v.used || !v.implicit) {
				seen.vars.Set(v.name, content)
			}
		}
	}
	f.Step(seen.vars.Len() / 4)
	return seen
}

// setter assigns to a target.
type setter func(*frame, any)

// name compiles an assignment to one name. At the top level, that also exports it.
func (s *scope) name(name string, imported bool) setter {
	v := s.written(name)
	if !s.topLevel {
		return func(f *frame, content any) { f.slots[v.slot] = content }
	}
	return func(f *frame, content any) {
		f.slots[v.slot] = content
		f.context.set(v.name, content, imported)
	}
}

func (e *environment) set(name, content any, imported bool) {
	e.vars.Set(name, content)
	if imported && e.imported == nil {
		e.imported = map[any]bool{}
	}
	if e.imported != nil {
		e.imported[name] = imported
	}
}

// target compiles an assignment to a name, a namespace's attribute or a tuple.
func (s *scope) target(node syntax.Node) setter {
	s.nodes++
	switch n := node.(type) {
	case *syntax.Attr:
		owner, name := s.expression(n.X), any(n.Name)
		return func(f *frame, content any) {
			of := owner(f)
			ns, ok := of.(*py.Namespace)
			if f.at(n.Pos); !ok {
				panic(py.TypeError("set can assign only the attributes of a namespace(), not of a %s", of))
			}
			f.Put(ns.Attrs, name, content)
		}
	case *syntax.Tuple:
		setters := each(n.Items, s.target)
		return func(f *frame, content any) {
			f.at(n.Pos)
			for i, item := range f.unpack(content, len(setters)) {
				setters[i](f, item)
			}
		}
	}
	return s.name(node.(*syntax.Name).Name, false)
}

// parameters is target for names that get their values before s is entered.
func (s *scope) parameters(node syntax.Node) setter {
	first := len(s.own)
	set := s.target(node)
	for _, v := range s.own[first:] {
		v.start = parameter
	}
	return set
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
