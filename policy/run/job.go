package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
)

// job is what one of the state functions asks for.
type job struct {
	treeArgs
	load      func(*compile.Compiler) (*compile.High, error)
	highstate bool
	top       string // a top file in place of the usual one
	only      string // an ID to run, with what it needs, in place of everything
	bare      bool   // return the one state's result without its tag
}

// do compiles and runs a job. An error means that no state has run.
func (r *Runner) do(c *funcs.Call, j job) (results *value.Map, ok bool, err error) {
	unlock, err := r.lock(c, j.runArgs)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	compiler, err := r.prepare(c, j)
	if err != nil {
		return nil, false, err
	}
	extended := *r
	r, extended.States = &extended, r.statesOf(c)
	compiler.CanWatch = r.States.CanWatch
	plan, err := r.checkedPlan(j, compiler, c.Template().Has)
	if nothing, empty := errors.AsType[noStates](err); empty {
		entry := value.MapOf("result", false, "comment", string(nothing), "name", "No States", "changes", &value.Map{}, "__run_num__", 0)
		return value.MapOf("no_|-states_|-states_|-None", entry), false, nil
	}
	if err != nil {
		return nil, false, err
	}
	run := r.newRun(compiler)
	run.mock = j.Mock
	for _, left := range plan.Disabled {
		c.Logger().Warn("A state is left out, as the grain state_runs_disabled asks", "state", left.ID, "function", functionOf(left))
	}
	if err = run.takeAll(plan.Steps); err == nil && j.only == "" && !run.halted.Load() {
		err = run.listeners(plan)
	}
	if err != nil {
		// What has been changed so far must still be told.
		run.record(&compile.Chunk{Module: "no", ID: "run", Name: "run", Function: "None"}, "The remaining states were not run: "+err.Error())
	}
	results, ok = run.report()
	return results, ok, nil
}

func (j job) compiler(c *funcs.Call) (*compile.Compiler, error) {
	compiler, err := j.Compiler(c)
	if err != nil {
		return nil, err
	}
	opts := compiler.Call().Opts
	for option, v := range map[string]any{"state_events": j.StateEvents, "failhard": j.Failhard} {
		if v != nil {
			opts.Set(option, v)
		}
	}
	if j.top != "" {
		opts.Set("state_top", j.top)
	}
	return compiler, nil
}

// prepare returns a job's compiler, once the node has the extensions that it asks for.
func (r *Runner) prepare(c *funcs.Call, j job) (*compile.Compiler, error) {
	compiler, err := j.compiler(c)
	if err != nil || r.Extensions == nil {
		return compiler, err
	}
	kinds, envs := funcs.Words(j.SyncMods), []string{cmp.Or(compiler.Call().Opts.Text("saltenv"), "base")}
	if j.highstate && c.Opts.Get("autoload_dynamic_modules") != false {
		names, _ := compiler.Top() // loading reports its faults
		if kinds = []string{"all"}; len(names) > 0 {
			envs = nil
		}
		for _, name := range names {
			if !slices.Contains(envs, name.Env) {
				envs = append(envs, name.Env)
			}
		}
	}
	changed := false
	for _, kind := range kinds {
		synced, err := c.Invoke("saltutil.sync_"+kind, nil, value.MapOf("saltenv", envs, "refresh", false))
		if err != nil {
			return nil, err
		}
		changed = changed || holdsAny(synced)
	}
	if compiler.Call().Table = c.Table; !changed {
		return compiler, nil
	}
	if c.Grains, err = r.Grains(c); err != nil {
		return nil, err
	}
	c.Opts.Set("grains", c.Grains)
	if compiler, err = j.compiler(c); err == nil && !j.Force {
		err = compiler.RefreshPillar() // it may follow from the grains
	}
	return compiler, err
}

// holdsAny reports whether a list, or any list in a dict, has an item.
func holdsAny(v any) bool {
	lists, isDict := v.(*value.Map)
	for _, list := range lists.All() {
		if value.Truthy(list) {
			return true
		}
	}
	return !isDict && value.Truthy(v)
}

func (j job) plan(c *compile.Compiler) (*compile.Plan, error) {
	high, err := j.load(c)
	if err != nil {
		return nil, err
	}
	excluded, isList := value.Items(j.Exclude)
	if !isList {
		excluded, _ = value.Items(value.From(funcs.Words(j.Exclude)))
	}
	high.Exclude(excluded...)
	plan, err := high.Plan()
	if err != nil || j.only == "" {
		return plan, err
	}
	if plan.Steps, plan.Disabled = leadingTo(j.only, plan.Steps), nil; plan.Steps == nil {
		return nil, fmt.Errorf("no state in those SLS has the ID '%s'", j.only)
	}
	return plan, nil
}

// lockKey marks the context of a run that has the node's lock, so that a state
// can start a run of its own.
type lockKey struct{}

// lock takes the node's lock for c, which it changes.
func (r *Runner) lock(c *funcs.Call, a runArgs) (unlock func(), err error) {
	if r.Lock == nil || a.Concurrent || c.Ctx.Value(lockKey{}) != nil {
		return func() {}, nil
	}
	if a.Queue == nil {
		a.Queue = c.Opts.Get("state_queue")
	}
	queue, _ := a.Queue.(int64)
	if a.Queue == true {
		queue = math.MaxInt32
	}
	c.Ctx = context.WithValue(c.Ctx, lockKey{}, true)
	return r.Lock(c, int(min(queue, math.MaxInt32)))
}
