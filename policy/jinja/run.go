package jinja

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/filters"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// run is the state of one render, its imports included.
type run struct {
	*py.Run
	env *Env

	out      []byte
	spans    []span
	captured Output // the latest capture, so that its text can be traced

	place place   // what is being evaluated
	calls []place // the imports and macro calls in progress

	templates map[string]*template
	// latest holds tpldir and its kin for the file that was loaded last.
	latest *environment

	doubts int // counts the unknown values that a guided render has met
}

func newRun(ctx context.Context, env *Env) *run {
	r := &run{Run: py.NewRun(ctx, env.Limits), env: env}
	r.Host, r.Functions, r.Lenient = env.Host, env.Functions, env.AllowUndefined
	r.Filter, r.Test = filters.Filter, filters.Test
	return r
}

// catch turns what the evaluator raised into an error. It takes a bug's panic
// too, because no template may stop a master.
func (r *run) catch(err *error) {
	var failure *Error
	switch raised := recover().(type) {
	case nil:
		return
	case *py.Error:
		failure = r.explain(raised)
	case error:
		failure = r.place.blame(fmt.Errorf("internal error, please report it: %w", raised))
	default:
		panic(raised)
	}
	for _, call := range slices.Backward(r.calls) {
		if len(failure.Via) == shownCalls {
			break
		}
		if at, _ := call.resolve(); at != failure.Position && !slices.Contains(failure.Via, at) {
			failure.Via = append(failure.Via, at)
		}
	}
	*err = failure
}

// explain traces a fault in a document, such as import_yaml loads, to the
// template that wrote the document.
func (r *run) explain(raised *py.Error) *Error {
	switch {
	case raised.Text == "":
		return r.place.blame(raised.Err)
	case raised.Text != r.captured.Text:
		return r.place.blame(fmt.Errorf("%w, at line %d, column %d of the text", raised.Err, raised.Line, raised.Column))
	}
	r.calls = append(r.calls, r.place)
	return r.captured.Blame(r.captured.Offset(raised.Line, raised.Column), raised.Err)
}

// descend notes that the current place is calling into other code, until ascend.
func (r *run) descend() {
	r.Enter()
	r.calls = append(r.calls, r.place)
}

func (r *run) ascend() {
	r.Leave()
	last := len(r.calls) - 1
	r.place, r.calls = r.calls[last], r.calls[:last]
}

// template is a program together with the file that it came from.
type template struct {
	*program
	file   *File
	module *module // made by the first import without context
}

func (r *run) compile(file *File) *template {
	p, err := r.env.Cache.program(source{file.Text, r.env.Syntax, r.env.Guide != nil})
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		if r.place.file != file { // an import led here
			r.calls = append(r.calls, r.place)
		}
		r.place = place{file, int(fault.Pos)}
		panic(&py.Error{Err: fault})
	}

	r.Alloc(len(file.Text) + p.nodes*bytesPerNode)
	return &template{program: p, file: file}
}

// environment is what Jinja calls the context of one template: the variables
// that it sets at its top level, in front of those that it was given.
type environment struct {
	outer    *environment
	vars     value.Map
	imported map[any]bool // names that are not passed on to importers

	blocks  map[string][]block // the most derived first
	extends *template
}

// resolve returns the value of a name that no scope has set, or else unset.
func (r *run) resolve(e *environment, name any) any {
	for ; e != nil; e = e.outer {
		if v, ok := e.vars.Lookup(name); ok {
			return v
		}
	}
	if v, ok := r.env.Globals.Lookup(name); ok {
		return v
	}
	if name == "salt" && r.Functions != nil {
		return &py.Salt{}
	}
	if global := filters.Global(name.(string)); global != nil {
		return global
	}
	return unset
}

// frame is one call of a function: a template's top level, a macro or a block.
type frame struct {
	*run
	file    *File
	context *environment
	slots   []any
	outer   *frame // where a macro was defined
}

func (r *run) newFrame(s *scope, file *File, context *environment) *frame {
	r.Step(1 + s.function.slots/8)
	return &frame{run: r, file: file, context: context, slots: make([]any, s.function.slots)}
}

// inner returns a frame for a function that was defined in f.
func (f *frame) inner(s *scope) *frame {
	inner := f.newFrame(s, f.file, f.context)
	inner.outer = f
	return inner
}

// at notes what is being evaluated, for an error to name.
func (f *frame) at(pos syntax.Pos) { f.place = place{f.file, int(pos)} }
