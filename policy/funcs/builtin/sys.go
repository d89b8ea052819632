package builtin

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type selectArgs struct {
	Patterns []any `arg:"args,rest" help:"Modules, functions or globs; all unless given."`
}

func sysFuncs() []*funcs.Func {
	describe := func(name, doc string, about func(*funcs.Func) any) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a selectArgs) (any, error) {
			all := &value.Map{}
			for _, name := range a.selected(c) {
				f, _ := c.Table.Lookup(name)
				all.Set(name, about(f))
			}
			return all, nil
		})
	}
	return []*funcs.Func{
		describe("sys.doc", "Return the documentation of functions.", func(f *funcs.Func) any { return f.Help() }),
		describe("sys.argspec", "Return the parameters of functions.", func(f *funcs.Func) any { return funcs.Argspec(f.Params()) }),
		funcs.Define("sys.list_functions", "List the functions that the node has.", func(c *funcs.Call, a selectArgs) (any, error) {
			return a.selected(c), nil
		}),
		funcs.Define("sys.list_modules", "List the modules that the node has.", func(c *funcs.Call, a selectArgs) (any, error) {
			return funcs.Modules(a.selected(c)), nil
		}),
	}
}

func (a selectArgs) selected(c *funcs.Call) []string {
	return funcs.Select(c.Table.Names(), a.Patterns)
}
