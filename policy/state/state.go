// Package state is how a state function, such as file.managed, is declared.
//
// A function made with [Define] only looks: it compares the node with its
// arguments and returns a [Plan]. A preview reports the plan, and a real run
// applies it, so no function ever asks whether this is test=True. Gather
// functions with [NewTable]; package run runs them.
package state

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Report is what a state tells of itself.
type Report struct {
	Comment  string
	Changes  *value.Map
	Warnings []string
	// Name, if set, is reported in place of the argument name.
	Name any
	// Pending lets a Probe, or a plan without Apply, say that there is work to do, although it lists no changes.
	Pending bool
	// Current makes a preview's result True, although it lists changes or has work to do.
	Current bool
	// Cosmetic changes trigger neither watch nor onchanges. It is Salt's skip_req.
	Cosmetic bool
	// JID is the job that a step of an orchestration started.
	JID string
	// Parts are reported after the state, as states of their own. It is Salt's sub_state_run.
	Parts []Part
}

// Part is what another state function did for a state, as [Call.Delegate] returns it.
type Part struct {
	Function string
	Result   *value.Map
}

// Plan is what a state would do.
type Plan struct {
	// Report is what a preview shows and, if Apply is nil, a real run too.
	Report
	// Apply makes the changes, and is nil if there are none to make. Its report
	// counts even beside an error, which becomes the comment.
	Apply func() (Report, error)
	// Probe, if set, gives a preview its report, for a state whose author
	// supplies a dry run. It must change nothing.
	Probe func() (Report, error)
}

// Settled is the plan of a state that has nothing to do.
func Settled(format string, args ...any) Plan {
	return Plan{Report: Report{Comment: fmt.Sprintf(format, args...)}}
}

// Idle is the function of a state that acts only through its watch handler.
func Idle[A any](*Call, A) (Plan, error) { return Plan{}, nil }

// Failf is an error that reads as a state's comment: a sentence.
func Failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// Func is one state function. Make one with [Define].
type Func struct {
	Name, Doc string
	// Watch is Salt's mod_watch: what runs, with the same arguments, when a state
	// that this one watches or listens to has changed. It may be nil.
	Watch *Func

	params func() []funcs.Param
	bind   func(args *value.Map) (func(*Call) (Plan, error), error)
}

// Checker is implemented by arguments of which only some values are supported.
// Check is called before the run begins, when a slot still counts as left out.
type Checker interface{ Check() error }

// Define declares a state function whose arguments are the fields of struct A,
// tagged as for [funcs.Define]. plan must change nothing.
//
//go:noinline
func Define[A any](name, doc string, plan func(*Call, A) (Plan, error)) *Func {
	return define(name, doc, (*A)(nil), func(c *Call, bound any) (Plan, error) { return plan(c, *bound.(*A)) })
}

// define is apart from Define to keep programs small, as in package funcs.
func define(name, doc string, pointer any, plan func(c *Call, bound any) (Plan, error)) *Func {
	f, arguments := &Func{Name: name, Doc: doc}, reflect.TypeOf(pointer).Elem()
	f.params = sync.OnceValue(func() []funcs.Param { return funcs.ParamsOf(arguments) })
	f.bind = func(args *value.Map) (func(*Call) (Plan, error), error) {
		bound := reflect.New(arguments).Interface()
		err := funcs.Bind(bound, f.params(), nil, args)
		if checker, ok := bound.(Checker); ok && err == nil {
			err = checker.Check()
		}
		return func(c *Call) (Plan, error) { return plan(c, bound) }, err
	}
	return f
}

// OnWatch sets f.Watch, and returns f.
func (f *Func) OnWatch(handler *Func) *Func {
	f.Watch = handler
	return f
}

// Alias returns the same function under another name.
func (f *Func) Alias(name string) *Func {
	alias := *f
	alias.Name, alias.Doc = name, "Another name for "+f.Name+"."
	return &alias
}

// Params lists the arguments. The caller must not change them.
func (f *Func) Params() []funcs.Param { return f.params() }

// Declares reports whether f names an argument as its own.
func (f *Func) Declares(name string) bool {
	return slices.ContainsFunc(f.params(), func(p funcs.Param) bool { return p.Name == name && p.Kind != funcs.Kwargs })
}

// TakesAny reports whether f accepts arguments that it does not declare.
func (f *Func) TakesAny() bool {
	return slices.ContainsFunc(f.params(), func(p funcs.Param) bool { return p.Kind == funcs.Kwargs })
}

// Check reports arguments that do not fit f.
func (f *Func) Check(args *value.Map) error {
	_, err := f.bind(args)
	return err
}

// Plan finds out what f would do.
func (f *Func) Plan(c *Call, args *value.Map) (Plan, error) {
	plan, err := f.bind(args)
	if err != nil {
		return Plan{}, err
	}
	return plan(c)
}
