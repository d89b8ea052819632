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

// Lookup finds a function, or returns nil.
func (t *Table) Lookup(name string) *Func { return t.byName[name] }

// Names lists the functions in order.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.byName)) }

// CanWatch reports whether a module reacts to the states that it watches.
func (t *Table) CanWatch(module string) bool { return t.watchers[module] }

type selectArgs struct {
	Patterns []any `arg:"args,rest" help:"Modules, functions or globs; all unless given."`
}

// Funcs returns the execution functions that describe the table.
func (t *Table) Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("sys.list_state_functions", "List the state functions that the node has.", func(_ *funcs.Call, a selectArgs) (any, error) {
			return funcs.Select(t.Names(), a.Patterns), nil
		}),
		funcs.Define("sys.list_state_modules", "List the state modules that the node has.", func(_ *funcs.Call, a selectArgs) (any, error) {
			return funcs.Modules(funcs.Select(t.Names(), a.Patterns)), nil
		}),
		funcs.Define("sys.state_doc", "Return the documentation of state functions.", func(_ *funcs.Call, a selectArgs) (any, error) {
			docs := &value.Map{}
			for _, name := range funcs.Select(t.Names(), a.Patterns) {
				docs.Set(name, funcs.Help(name, t.byName[name].Doc, t.byName[name].Params()))
			}
			return docs, nil
		}),
	}
}
