package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// macroCode is a compiled macro. Its parameters have the first slots of its frame.
type macroCode struct {
	name                    string
	scope                   *scope
	params                  []any
	defaults                []expression
	caller, varargs, kwargs *variable
}

// macro compiles an expression whose value is the macro.
func (s *scope) macro(n *syntax.Macro) expression {
	inner := s.closure()
	code := &macroCode{name: n.Name, scope: inner}
	for _, p := range n.Params {
		code.params = append(code.params, inner.declare(p.Name, parameter).name)
	}
	special := func(name string) *variable {
		if v := inner.byName[name]; v != nil {
			return v
		}
		return inner.declareImplicit(name)
	}
	code.caller, code.varargs, code.kwargs = special("caller"), special("varargs"), special("kwargs")
	inner.later(func() {
		code.defaults = each(n.Params, inner.defaultOf)
		inner.compileBody(n.Body)
	})
	return func(f *frame) any {
		f.Grow(len(f.slots)+1, 0) // the macro keeps its frame alive
		return &macro{code, f, f.Autoescape}
	}
}

func (s *scope) defaultOf(param syntax.Keyword) expression {
	if param.Value != nil {
		return s.expression(param.Value)
	}
	hint := "the parameter '" + param.Name + "' was not given"
	return func(f *frame) any { return f.Undefined(hint) }
}

// wanted reports whether the body uses an implicit variable.
func (v *variable) wanted() bool { return v.implicit && v.used }

// macro is a macro as a value.
type macro struct {
	*macroCode
	home       *frame
	autoescape bool
}

func (*macro) TypeName() string { return "Macro" }

func (m *macro) Repr() string { return "<Macro '" + m.name + "'>" }

func (m *macro) Attr(_ *py.Run, name string) (any, bool) {
	switch name {
	case "name":
		return m.name, true
	case "arguments":
		return value.Tuple(slices.Clone(m.params)), true
	case "catch_varargs":
		return m.varargs.wanted(), true
	case "catch_kwargs":
		return m.kwargs.wanted(), true
	case "caller":
		return m.caller.used, true
	}
	return nil, false
}

func (m *macro) Call(_ *py.Run, args []any, kwargs *value.Map) any {
	f := m.home.inner(m.scope)
	m.bind(f, args, kwargs)
	f.descend()
	text := f.captureValue(func() {
		defer f.escaping(f.escaping(m.autoescape))
		m.scope.enter(f)
		for i, fallback := range m.defaults {
			if f.slots[i] == unset {
				f.slots[i] = fallback(f)
			}
		}
		m.scope.body(f)
	})
	f.ascend()
	return text
}

func (m *macro) bind(f *frame, args []any, kwargs *value.Map) {
	for i := range f.slots {
		f.slots[i] = unset
	}
	given := copy(f.slots[:len(m.params)], args)
	if m.varargs.wanted() {
		f.slots[m.varargs.slot] = value.Tuple(f.Append(nil, args[given:]...))
	} else if given < len(args) {
		panic(py.Errorf("macro '%s' takes at most %d arguments, but %d were given", m.name, given, len(args)))
	}
	var extra *value.Map
	if m.kwargs.wanted() {
		extra = f.Dict(0)
		f.slots[m.kwargs.slot] = extra
	}
	for name, v := range kwargs.All() {
		switch i := slices.Index(m.params, name); {
		case i >= given:
			f.slots[i] = v
		case name == "caller" && m.caller.wanted():
			f.slots[m.caller.slot] = v
		case extra != nil:
			f.Put(extra, name, v)
		default:
			panic(py.Errorf("macro '%s' takes no keyword argument '%s'", m.name, name))
		}
	}
}
