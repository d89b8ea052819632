// Package run is Salt's state runner: it carries out a [compile.Plan] with the
// functions of a [state.Table], and offers that as state.apply and its kin.
//
// Fill in a [Runner] and add [Runner.Funcs] to a node's table. A run first checks
// every state, and changes nothing if one cannot be run. It then takes them in
// order: requisites decide whether a state's turn counts, guards whether it is
// needed, and its function what is to be done.
//
// The runner has no clock, disk or socket. It reaches those through the node:
// its Engine.Host, and its functions cmd.run_all, test.sleep and event.fire_master.
package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// MaxParallel is how many parallel states run at once, unless the option
// state_max_parallel says otherwise.
const MaxParallel = 256

// Runner runs states on nodes of one kind. Only States is required.
type Runner struct {
	States *state.Table
	// Extensions returns the states that a node has besides. Such a node needs
	// Grains, and the functions saltutil.sync_*.
	Extensions func(*funcs.Call) []*state.Func
	// Lock keeps a node to one run at a time. It waits if fewer than queue others
	// are waiting, and otherwise fails with a [*BusyError].
	Lock func(c *funcs.Call, queue int) (unlock func(), err error)
	// Hold is called before each state, with its ID. It may wait, and ends the run with false.
	Hold func(c *funcs.Call, id string) (proceed bool)
	// Grains gathers a node's grains anew, for reload_grains.
	Grains func(*funcs.Call) (*value.Map, error)
	// Journal makes the runner good for one run, which it can resume.
	Journal Journal
}

func (r *Runner) statesOf(c *funcs.Call) *state.Table {
	if r.Extensions == nil {
		return r.States
	}
	return r.States.With(r.Extensions(c))
}

// BusyError reports a node on which states are running already.
type BusyError struct {
	Holders []string // a sentence for each run
}

func (e *BusyError) Error() string { return strings.Join(e.Holders, "\n") }

// run is one pass over a plan. One goroutine drives it; parallel states write
// only to their own turn.
type run struct {
	*Runner
	compiler *compile.Compiler
	call     *funcs.Call
	preview  bool
	mock     bool
	total    int

	turns    []*turn // in the order of the report
	turnOf   map[*compile.Step]*turn
	parallel sync.WaitGroup
	seats    chan struct{}
	halted   atomic.Bool
}

// turn is a step and what became of it.
type turn struct {
	*compile.Step
	function *state.Func
	trial    *turn // its preview for a prereq, if it had one
	needs    []need
	number   int
	result                 // may be read once done is closed
	done     chan struct{} // closed when the state has ended
}

// need is a requisite, with the turn that it waits for.
type need struct {
	*turn
	kind compile.Kind
}

func (r *Runner) newRun(compiler *compile.Compiler) *run {
	c := compiler.Call()
	seats := MaxParallel
	if limit, _ := c.Opts.Get("state_max_parallel").(int64); limit > 0 {
		seats = int(limit)
	}
	return &run{
		Runner: r, compiler: compiler, call: c, preview: value.Truthy(c.Opts.Get("test")),
		turnOf: map[*compile.Step]*turn{}, seats: make(chan struct{}, seats),
	}
}

// takeAll gives each step its turn, until one halts the run. No state outlives it.
func (r *run) takeAll(steps []*compile.Step) error {
	defer r.parallel.Wait()
	r.total = len(steps)
	trials := map[*compile.Chunk]*turn{}
	for _, step := range steps {
		t := &turn{Step: step, function: r.lookUp(step.Chunk), trial: trials[step.Chunk]}
		if step.Preview {
			trials[step.Chunk] = t
		}
		for _, n := range step.Needs {
			t.needs = append(t.needs, need{r.turnOf[n.Step], n.Kind})
		}
		if err := r.take(t); err != nil || r.halted.Load() {
			return err
		}
	}
	return nil
}

// lookUp also finds a function that an earlier state has synced.
func (r *run) lookUp(c *compile.Chunk) *state.Func {
	if f := r.States.Lookup(functionOf(c)); f != nil {
		return f
	}
	return r.statesOf(r.call).Lookup(functionOf(c))
}

// take runs a turn, or starts it if it is parallel.
func (r *run) take(t *turn) error {
	parallel := value.Truthy(t.Low.Get("parallel")) && !t.Preview
	if !parallel {
		t.await()
	}
	if r.Hold != nil && !r.Hold(r.call, t.ID) {
		r.halted.Store(true)
	}
	if r.call.Ctx.Err() != nil || r.halted.Load() {
		return context.Cause(r.call.Ctx)
	}
	r.enter(t)
	if !parallel {
		r.finish(t, r.stateCall(t, r.call))
		return r.reload(t)
	}
	c := r.stateCall(t, r.call.As(r.call.Copy()))
	r.parallel.Go(func() {
		t.await()
		r.seats <- struct{}{}
		defer func() { <-r.seats }()
		r.finish(t, c)
	})
	if value.Truthy(t.Low.Get("reload_grains")) || value.Truthy(t.Low.Get("reload_pillar")) {
		<-t.done // later states are to see what it did
	}
	return r.reload(t)
}

// enter gives a turn its place in the run.
func (r *run) enter(t *turn) {
	t.done, t.number, r.turnOf[t.Step] = make(chan struct{}), len(r.turns), t
	if !t.Preview {
		r.turns = append(r.turns, t)
	}
}

func (t *turn) await() {
	for _, n := range t.needs {
		<-n.done
	}
}

func (r *run) stateCall(t *turn, from *funcs.Call) *state.Call {
	c := &state.Call{Call: from.Apart(), Chunk: t.Chunk, Turn: t.key(), Env: t.Env, RunAs: value.Text(t.Low.Get("runas")), Umask: value.Text(t.Low.Get("umask"))}
	c.Published, c.Rendering = nil, true // like templates, states see the pillar unmasked
	if env := value.Text(t.Low.Get("saltenv")); env != "" && !value.Truthy(c.Opts.Get("lock_saltenv")) {
		c.Env = env
	}
	c.Delegate = func(function string, args *value.Map, preview bool) (*value.Map, error) {
		return r.delegate(c, function, args, preview)
	}
	for _, n := range t.needs {
		if n.kind == compile.Require {
			c.Required = append(c.Required, n.Chunk)
		}
	}
	return c
}

// finish settles a turn whose needs have ended.
func (r *run) finish(t *turn, c *state.Call) {
	defer close(t.done)
	recalled := r.recall(t)
	if !recalled {
		started := now(c.Call)
		t.result = r.settle(t, c)
		t.started, t.took = started, now(c.Call).Sub(started)
		r.remember(t)
	}
	if t.Preview {
		return
	}
	failhard, own := t.Low.Lookup("failhard")
	if !own {
		failhard = c.Opts.Get("failhard")
	}
	if t.verdict == failed && value.Truthy(failhard) && !r.preview {
		r.halted.Store(true)
	}
	if !recalled {
		r.announce(t, c.Call)
	}
}

// settle does what a turn's requisites call for.
func (r *run) settle(t *turn, c *state.Call) result {
	if excused, ok := t.excuse(); ok {
		return excused
	}
	if r.halted.Load() {
		return notRun(failed, "State was not run because another failed hard")
	}
	if r.Journal != nil && r.call.Ctx.Err() != nil { // a journal may stop the run when it is asked for a turn
		return notRun(failed, "State was not run because the run was stopped")
	}
	if t.function == nil {
		return notRun(failed, fmt.Sprintf("State '%s' was not found in SLS '%s', even after the sync", functionOf(t.Chunk), t.SLS))
	}
	res := r.persist(t, t.function, c)
	c.Changed = t.changedWatches()
	if len(c.Changed) == 0 || t.Preview || t.function.Watch == nil || res.guarded || res.Changes.Len() > 0 {
		return res
	}
	return r.persist(t, t.function.Watch, c)
}

// reload gives later states the grains and pillar that t asks to have renewed.
func (r *run) reload(t *turn) error {
	grains, pillar := value.Truthy(t.Low.Get("reload_grains")), value.Truthy(t.Low.Get("reload_pillar"))
	if !grains && !pillar || t.Preview || t.skipped {
		return nil
	}
	if grains {
		fresh, err := r.Grains(r.call)
		if err != nil {
			return state.Failf("State '%s' could not reload the grains: %w", t.ID, err)
		}
		r.call.Grains = fresh
		r.call.Opts.Set("grains", fresh)
	}
	if pillar {
		if err := r.compiler.RefreshPillar(); err != nil {
			return state.Failf("State '%s' could not reload the pillar: %w", t.ID, err)
		}
	}
	return nil
}

// leadingTo returns, in order, the steps of an ID and all that they need.
func leadingTo(id string, steps []*compile.Step) (kept []*compile.Step) {
	needed := map[*compile.Step]bool{}
	for _, step := range slices.Backward(steps) {
		if step.ID == id || needed[step] {
			kept = append(kept, step)
			for _, n := range step.Needs {
				needed[n.Step] = true
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

func functionOf(c *compile.Chunk) string { return c.Module + "." + c.Function }
