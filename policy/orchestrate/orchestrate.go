// Package orchestrate holds the states of Salt's module "salt", of which an
// orchestration is made. Start at [States]. They act only through a [Master].
package orchestrate

import (
	"context"
	"iter"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// Master does what steps ask. Each deed names its step, by its turn.
// A step's deeds come in the same order whenever the step is run, so a master
// that keeps a journal can give a resumed step those that it had begun.
type Master interface {
	// Run runs a job to its end. A target that picks nobody gives no returns.
	Run(ctx context.Context, step string, job Job) ([]Return, error)
	// Call runs runner or wheel functions, all at once.
	Call(ctx context.Context, step string, calls ...Call) ([]Return, error)
	// Events yields the data of the events whose tags match a glob, until the time is up.
	Events(ctx context.Context, step, glob string, timeout time.Duration) iter.Seq2[*value.Map, error]
}

// Job is a function to run on nodes.
type Job struct {
	Target, TargetType string
	Fun                string
	Args               []any
	Options            *value.Map // Salt's ret, ret_config and ret_kwargs
	Subset             int
	Timeout            time.Duration // for a silent node; zero for the usual one

	Batch     string
	BatchWait float64
	Failhard  bool
}

// Call is a function to run on the master.
type Call struct {
	Wheel bool
	Fun   string
	Args  []any
}

// Return is what a node, or a call, gave.
type Return struct {
	ID, JID string
	Missing bool
	Retcode int
	Value   any
}

type steps struct{ master Master }

// States returns the states, which act through master.
func States(master Master) []*state.Func {
	s := steps{master}
	return []*state.Func{
		state.Define("salt.state", "Apply states on nodes.", s.state),
		state.Define("salt.function", "Run a function on nodes.", s.function),
		state.Define("salt.runner", "Call a runner.", s.runner),
		state.Define("salt.wheel", "Call a wheel function.", s.wheel),
		state.Define("salt.parallel_runners", "Call several runners at once.", s.parallelRunners),
		state.Define("salt.wait_for_event", "Wait for an event from each of some nodes.", s.waitForEvent),
	}
}

// deed is the plan of a step that only says what it would do when previewed.
func deed(preview string, do func() (state.Report, error)) (state.Plan, error) {
	return state.Plan{Report: state.Report{Comment: preview}, Apply: do}, nil
}

// seconds converts a step's argument, which may be absurd.
func seconds(n float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	if !(n > 0) {
		return 0
	}
	return duration.Seconds(min(n, year))
}
