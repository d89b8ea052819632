package run

import (
	"errors"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// Salt's exit statuses.
const (
	compilerError = 1
	stateFailure  = 2
	pillarFailure = 5
)

type runArgs struct {
	compile.Options
	Queue       any  `arg:"queue,keyword" help:"Wait for a run that is under way: True, or how many may wait. The option state_queue unless given."`
	Concurrent  bool `arg:"concurrent,keyword" help:"Run beside a run that is under way."`
	StateEvents any  `arg:"state_events,keyword" help:"Fire an event as each state ends."`
	Mock        bool `arg:"mock,keyword" help:"Follow the requisites and guards, but call no state function."`
	Terse       any  `arg:"terse,keyword" help:"For the outputter: results to show on one line."`
}

type treeArgs struct {
	runArgs
	Exclude   any `arg:"exclude,keyword" help:"SLS to leave out, with commas between; or a list of {sls: name} and {id: name}."`
	SyncMods  any `arg:"sync_mods,keyword" help:"Kinds of extension to sync first, or all. A highstate syncs all."`
	Whitelist any `arg:"whitelist,keyword" help:"Of a highstate, apply only these SLS."`
	Failhard  any `arg:"failhard,keyword" help:"Stop at the first state that fails."`
}

type applyArgs struct {
	Mods any `arg:"mods" help:"Names or globs of SLS: a list, or text with commas. The highstate unless given."`
	treeArgs
}

type slsArgs struct {
	Mods any `arg:"mods,required" help:"Names or globs of SLS: a list, or text with commas."`
	treeArgs
}

type idArgs struct {
	ID string `arg:"id_,required" help:"ID of the state."`
	slsArgs
}

type topArgs struct {
	File string `arg:"topfn,required" help:"Top file to use, as a path in the state tree."`
	treeArgs
}

type highArgs struct {
	Data *value.Map `arg:"data,required" help:"States, as an SLS renders them."`
	treeArgs
}

type singleArgs struct {
	Function string `arg:"fun,required" help:"State function, such as file.managed."`
	Name     string `arg:"name,required" help:"The state's name."`
	runArgs
	Arguments *value.Map `arg:"kwargs,kwargs" help:"The state's other arguments."`
}

type lowArgs struct {
	Data *value.Map `arg:"data,required" help:"One state, with the keys state, fun and name."`
	runArgs
}

type templateArgs struct {
	Template string `arg:"tem,required" help:"The SLS: its absolute path, or for template_str its text."`
	treeArgs
}

// Funcs returns state.apply and its kin, and the functions that describe States.
func (r *Runner) Funcs() []*funcs.Func {
	apply := func(a applyArgs) job {
		if value.Truthy(a.Mods) {
			return job{treeArgs: a.treeArgs, load: loadSLS(a.Mods)}
		}
		return job{treeArgs: a.treeArgs, load: a.loadHighstate, highstate: true}
	}
	return append(state.Funcs(r.statesOf),
		define(r, "state.apply", "Apply some SLS or, with none named, the highstate.", apply),
		define(r, "state.test", "Preview what state.apply would do.", func(a applyArgs) job {
			a.Test = true
			return apply(a)
		}),
		define(r, "state.highstate", "Apply the SLS that the top files give the node.", func(a treeArgs) job {
			return job{treeArgs: a, load: a.loadHighstate, highstate: true}
		}),
		define(r, "state.sls", "Apply some SLS.", func(a slsArgs) job {
			return job{treeArgs: a.treeArgs, load: loadSLS(a.Mods)}
		}),
		define(r, "state.sls_id", "Apply one ID of some SLS, and the states that it needs.", func(a idArgs) job {
			return job{treeArgs: a.treeArgs, load: loadSLS(a.Mods), only: a.ID}
		}),
		define(r, "state.top", "Apply the highstate of another top file.", func(a topArgs) job {
			return job{treeArgs: a.treeArgs, load: a.loadHighstate, highstate: true, top: a.File}
		}),
		define(r, "state.high", "Apply states that are given as data.", func(a highArgs) job {
			return job{treeArgs: a.treeArgs, load: func(c *compile.Compiler) (*compile.High, error) { return c.LoadData("", a.Data) }}
		}),
		define(r, "state.single", "Apply one state function.", func(a singleArgs) job {
			if f := r.States.Lookup(a.Function); a.Force && (f == nil || f.Declares("force")) {
				a.Arguments.Set("force", true) // it is meant for the state as much as for the pillar
			}
			return job{treeArgs: treeArgs{runArgs: a.runArgs}, load: a.load}
		}),
		define(r, "state.low", "Apply one state that is given as low data.", func(a lowArgs) job {
			return job{treeArgs: treeArgs{runArgs: a.runArgs}, load: a.load, bare: true}
		}).WithOut(""),
		define(r, "state.template", "Apply an SLS file that is on the node.", func(a templateArgs) job {
			return job{treeArgs: a.treeArgs, load: a.loadFile}
		}),
		define(r, "state.template_str", "Apply an SLS that is given as text.", func(a templateArgs) job {
			return job{treeArgs: a.treeArgs, load: a.loadText}
		}),
	)
}

func define[A any](r *Runner, name, doc string, describe func(A) job) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		j := describe(a)
		results, ok, err := r.do(c.Apart(), j)
		if err != nil {
			return explain(c, err)
		}
		if !ok {
			c.SetRetcode(stateFailure)
		}
		if j.bare && results.Len() == 1 {
			_, only := results.At(0)
			return only, nil
		}
		return results, nil
	}).WithOut("highstate")
}

// explain returns, as Salt does, a list of messages in place of results.
func explain(c *funcs.Call, err error) (any, error) {
	if broken, ok := errors.AsType[*compile.PillarError](err); ok {
		c.SetRetcode(pillarFailure)
		return append([]string{"Pillar failed to render with the following messages:"}, broken.Messages...), nil
	}
	c.SetRetcode(compilerError)
	if problems := compile.ProblemsIn(err); problems != nil {
		return problems.Messages(), nil
	}
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return busy.Holders, nil
	}
	return nil, err
}
