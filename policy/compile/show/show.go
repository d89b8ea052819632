// Package show holds the state functions that compile and run nothing:
// state.show_sls and its kin. [All] lists them.
package show

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
)

// Salt's exit statuses.
const (
	compilerError = 1
	stateFailure  = 2
	pillarFailure = 5
)

type topArgs struct {
	Queue any `arg:"queue,keyword" help:"Makes no difference: showing never waits for a run."`
	compile.Options
}

type slsArgs struct {
	Mods any `arg:"mods,required" help:"Names or globs of SLS: a list, or text with commas."`
	topArgs
}

type idArgs struct {
	IDs any `arg:"ids,required" help:"IDs to look for: a list, or text with commas."`
	slsArgs
}

// All returns every function of this package.
func All() []*funcs.Func {
	return []*funcs.Func{
		define("state.show_top", "Return the SLS that the top files give the node.", showTop),
		define("state.show_highstate", "Return the states of the highstate as they are declared.", showHighstate),
		define("state.show_lowstate", "Return the states of the highstate in the order in which they run.", showLowstate),
		define("state.show_states", "List the SLS that have states in the highstate.", showStates),
		define("state.show_state_usage", "Tell which SLS the top files give the node, and which not.", showUsage),
		define("state.show_sls", "Return the states of some SLS as they are declared.", showSLS),
		define("state.show_low_sls", "Return the states of some SLS in order, without extend, exclude, use and the _in requisites.", showLowSLS),
		define("state.sls_exists", "Tell whether some SLS exist and compile.", func(c *compile.Compiler, a slsArgs) (any, error) {
			_, err := showSLS(c, a)
			return err == nil, nil
		}),
		define("state.id_exists", "Tell whether some SLS declare every one of some IDs.", idExists),
	}
}

type arguments interface {
	Compiler(*funcs.Call) (*compile.Compiler, error)
}

// define declares a function that, as in Salt, returns the list of problems in
// place of its result.
func define[A arguments](name, doc string, show func(*compile.Compiler, A) (any, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		compiler, err := a.Compiler(c)
		if err != nil {
			if errors.As(err, new(*compile.PillarError)) {
				c.SetRetcode(pillarFailure)
			}
			return nil, err
		}
		result, err := show(compiler, a)
		if problems := compile.ProblemsIn(err); problems != nil {
			c.SetRetcode(compilerError)
			return problems.Messages(), nil
		}
		return result, err
	})
}

func showTop(c *compile.Compiler, _ topArgs) (any, error) {
	names, err := c.Top()
	for _, p := range compile.ProblemsIn(err) {
		if p.Listed {
			*p = compile.Problem{Message: p.Message} // Salt's words alone, without the place
		}
	}
	byEnv := &value.Map{}
	for _, name := range names {
		listed, _ := value.Items(byEnv.Get(name.Env))
		byEnv.Set(name.Env, value.NewList(append(listed, name.SLS)...))
	}
	return byEnv, err
}

func loadHighstate(c *compile.Compiler) (*compile.High, error) {
	names, err := c.Top()
	if err != nil {
		return nil, err
	}
	return c.Load(names)
}

func planHighstate(c *compile.Compiler) (*compile.Plan, error) {
	high, err := loadHighstate(c)
	if err != nil {
		return nil, err
	}
	return high.Plan()
}

func showHighstate(c *compile.Compiler, _ topArgs) (any, error) {
	high, err := loadHighstate(c)
	if err != nil {
		return nil, err
	}
	// Salt judges the data as it would a run, and finds fault with these.
	data := high.Value()
	if data.Len() == 0 || data.Has("__exclude__") {
		c.Call().SetRetcode(stateFailure)
	}
	return data, nil
}

func showLowstate(c *compile.Compiler, _ topArgs) (any, error) {
	plan, err := planHighstate(c)
	if err != nil {
		return nil, err
	}
	return plan.Low(), nil
}

func showStates(c *compile.Compiler, _ topArgs) (any, error) {
	plan, err := planHighstate(c)
	if err != nil {
		return nil, err
	}
	names := &value.Map{}
	for _, step := range plan.Steps {
		names.Set(step.SLS, true)
	}
	return names.Keys(), nil
}

func showUsage(c *compile.Compiler, _ topArgs) (any, error) {
	given, err := c.Top()
	if err != nil {
		return nil, err
	}
	envs, err := c.Envs()
	if err != nil {
		return nil, err
	}
	usage := &value.Map{}
	for _, env := range slices.Concat([]string{"base"}, envs) {
		all, err := c.States(env)
		if err != nil {
			return nil, err
		}
		var used, unused []string
		for _, sls := range all {
			if slices.Contains(given, compile.Name{Env: env, SLS: sls}) {
				used = append(used, sls)
			} else {
				unused = append(unused, sls)
			}
		}
		usage.Set(env, value.MapOf("used", used, "unused", unused, "count_all", len(all), "count_used", len(used), "count_unused", len(unused)))
	}
	return usage, nil
}

// load also reports faults of shape along with those of loading, as Salt does.
func (a slsArgs) load(c *compile.Compiler) (*compile.High, error) {
	if opts := c.Call().Opts; opts.Get("saltenv") == nil {
		opts.Set("saltenv", "base")
	}
	high, err := c.Load(c.Select(funcs.Words(a.Mods)...))
	if problems := slices.Concat(compile.ProblemsIn(err), compile.ProblemsIn(high.Verify())); len(problems) > 0 {
		return nil, problems
	}
	return high, nil
}

func showSLS(c *compile.Compiler, a slsArgs) (any, error) {
	high, err := a.load(c)
	if err != nil {
		return nil, err
	}
	return high.Value(), nil
}

func showLowSLS(c *compile.Compiler, a slsArgs) (any, error) {
	high, err := a.load(c)
	if err != nil {
		return nil, err
	}
	plan, err := high.PlanAsDeclared()
	if err != nil {
		return nil, err
	}
	return plan.Low(), nil
}

func idExists(c *compile.Compiler, a idArgs) (any, error) {
	high, err := a.load(c)
	if err != nil {
		return nil, err
	}
	declared := high.Value()
	return !slices.ContainsFunc(funcs.Words(a.IDs), func(id string) bool { return !declared.Has(id) }), nil
}
