package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Table holds state functions by name. It never changes.
type Table struct {
	byName   map[string]*Func
	watchers map[string]bool // by module
}

// NewTable gathers groups of functions. Of two with one name, the later wins.
func NewTable(groups ...[]*Func) *Table {
	t := &Table{byName: map[string]*Func{}, watchers: map[string]bool{}}
	for _, f := range slices.Concat(groups...) {
		t.byName[f.Name] = f
		if module, _, _ := strings.Cut(f.Name, "."); f.Watch != nil {
			t.watchers[module] = true
		}
	}
	return t
}

// With returns a table that also has more, which win.
func (t *Table) With(more []*Func) *Table {
	if len(more) == 0 {
		return t
	}
	return NewTable(slices.Collect(maps.Values(t.byName)), more)
}

// Lookup finds a function, or returns nil.
func (t *Table) Lookup(name string) *Func { return t.byName[name] }

// Names lists the functions in order.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.byName)) }

// CanWatch reports whether a module reacts to the states that it watches.
func (t *Table) CanWatch(module string) bool { return t.watchers[module] }

type selectArgs struct {
	Patterns []any `arg:"args,rest" help:"Modules, functions or globs; all unless given."`
}

// Funcs returns the execution functions that describe a node's table.
func Funcs(tableOf func(*funcs.Call) *Table) []*funcs.Func {
	describe := func(name, doc string, about func(*Func) any) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a selectArgs) (any, error) {
			t, all := tableOf(c), &value.Map{}
			for _, name := range funcs.Select(t.Names(), a.Patterns) {
				all.Set(name, about(t.byName[name]))
			}
			return all, nil
		})
	}
	return []*funcs.Func{
		describe("sys.state_doc", "Return the documentation of state functions.", func(f *Func) any { return funcs.Help(f.Name, f.Doc, f.Params()) }),
		describe("sys.state_argspec", "Return the parameters of state functions.", func(f *Func) any { return funcs.Argspec(f.Params()) }),
		funcs.Define("sys.list_state_functions", "List the state functions that the node has.", func(c *funcs.Call, a selectArgs) (any, error) {
			return funcs.Select(tableOf(c).Names(), a.Patterns), nil
		}),
		funcs.Define("sys.list_state_modules", "List the state modules that the node has.", func(c *funcs.Call, a selectArgs) (any, error) {
			return funcs.Modules(funcs.Select(tableOf(c).Names(), a.Patterns)), nil
		}),
	}
}
