package run_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/policy/run"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
)

// The transcripts in testbed/conform compare the runner with Salt. These tests
// are for what Salt cannot show.

type nameArgs struct {
	Name string `arg:"name" help:"Anything."`
}

// apply runs an SLS on a node whose state own.act calls act, and outlines the result.
func apply(ctx context.Context, t *testing.T, sls string, act func(), options ...any) string {
	t.Helper()
	own := state.Define("own.act", "Act.", func(*state.Call, nameArgs) (state.Plan, error) {
		return state.Plan{Apply: func() (state.Report, error) { act(); return state.Report{}, nil }}, nil
	})
	runner := &run.Runner{States: state.NewTable(basic.All(), []*state.Func{own})}
	node := &funcs.Node{
		Opts: value.MapOf(options...), Table: funcs.NewTable(builtin.All(), runner.Funcs()),
		Files: funcstest.Files{"base": funcstest.Folder(map[string]string{"site.sls": sls})},
	}
	result, err := node.Copy().Run(ctx, funcs.Job{Function: "state.apply", Args: []any{"site"}})
	results, ran := result.Value.(*value.Map)
	if err != nil || !ran {
		return fmt.Sprint("refused: ", value.Str(result.Value), err)
	}
	var lines []string
	for tag := range results.All() {
		r := results.Map(tag.(string))
		lines = append(lines, strings.TrimSpace(r.Text("__id__")+" "+value.Str(r.Get("result"))+" "+r.Text("comment")))
	}
	return strings.Join(lines, "; ")
}

func TestNothingActsInAPreviewOrBesideAnUnsupportedState(t *testing.T) {
	act := func() { t.Error("a state acted") }
	if got := apply(t.Context(), t, "a: own.act\nb: {own.act: [prereq: [a], parallel: true]}", act, "test", true); got != "b None; a None" {
		t.Errorf("the preview gave %s", got)
	}
	for last, want := range map[string]string{
		"own.atc":                                      "did you mean 'own.act'?",
		"{own.act: [colour: red]}":                     "does not support the argument 'colour'",
		"{own.act: [retry: 3]}":                        "in 'retry'",
		"{own.act: [umask: 999]}":                      "in 'umask'",
		"{own.act: [unless: ls /]}":                    "this node runs no commands",
		"{own.act: [name: '__slot__:salt:no.such()']}": "'no.such' of a slot",
	} {
		if got := apply(t.Context(), t, "a: own.act\nb: "+last, act); !strings.HasPrefix(got, "refused") || !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", last, got, want)
		}
	}
}

func TestAPanicFailsOnlyItsState(t *testing.T) {
	got := apply(t.Context(), t, "a: own.act\nb: test.nop", func() { panic("boom") })
	if got != "a False a fault in Brine stopped own.act: boom; b True Success!" {
		t.Errorf("got %s", got)
	}
}

func TestAnEndedRunTellsWhatItHadDone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := apply(ctx, t, "a: own.act\nb: own.act", cancel)
	if got != "a True; run False The remaining states were not run: context canceled" {
		t.Errorf("got %s", got)
	}
}

func TestParallelStatesKeepToTheirLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Int32
		begun := time.Now()
		apply(t.Context(), t, "a: {own.act: [names: [a, b, c, d, e], parallel: true]}", func() { time.Sleep(time.Second); ran.Add(1) }, "state_max_parallel", 2)
		if took := time.Since(begun); ran.Load() != 5 || took != 3*time.Second {
			t.Errorf("%d states took %v of simulated time", ran.Load(), took)
		}
	})
}
