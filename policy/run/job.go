package run

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
)

// job is what one of the state functions asks for.
type job struct {
	treeArgs
	load func(*compile.Compiler) (*compile.High, error)
	only string // an ID to run, with what it needs, in place of everything
	bare bool   // return the one state's result without its tag
}

// do compiles and runs a job. An error means that no state has run.
func (r *Runner) do(c *funcs.Call, j job) (results *value.Map, ok bool, err error) {
	unlock, err := r.lock(c, j.runArgs)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	compiler, err := j.Compiler(c)
	if err != nil {
		return nil, false, err
	}
	compiler.CanWatch = r.States.CanWatch
	for option, v := range map[string]any{"state_events": j.StateEvents, "failhard": j.Failhard} {
		if v != nil {
			compiler.Call().Opts.Set(option, v)
		}
	}
	plan, err := j.plan(compiler)
	if nothing, empty := errors.AsType[noStates](err); empty {
		entry := value.MapOf("result", false, "comment", string(nothing), "name", "No States", "changes", &value.Map{}, "__run_num__", 0)
		return value.MapOf("no_|-states_|-states_|-None", entry), false, nil
	}
	if err == nil {
		err = r.Check(c.Table, plan.Steps)
	}
	if err != nil {
		return nil, false, err
	}
	run := r.newRun(compiler)
	run.mock = j.Mock
	run.disabled(plan.Disabled)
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
