package orchestration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

// Each step takes two seconds. What a template draws at random must not be drawn again.
const deploy = `
{% set drawn = salt['random.rand_int'](0, 1000000000) %}
one {{ drawn }}: {salt.function: [name: test.sleep, tgt: a, arg: [2]]}
two: {salt.function: [name: test.sleep, tgt: '*', arg: [2], batch: 1, onchanges: [one {{ drawn }}]]}
three: {salt.runner: [name: state.orchestrate, mods: inner]}
four: {salt.wait_for_event: [name: 'salt/job/*/ret/*', id_list: [b], timeout: 60]}
five: {test.succeed_with_changes: [listen: [four]]}
`

func call(w *sim.World, fun string, args ...any) client.RunnerResult {
	w.Helper()
	result, err := w.Leader().Client.CallRunner(w.Context(), client.RunnerRequest{Call: sim.Request(0, "", fun, args...).Call, Async: fun == "state.orchestrate"})
	w.Must(err)
	return result
}

func start(w *sim.World) string {
	relay := w.AddRelay("lab")
	w.AddNode("a", relay)
	w.AddNode("b", relay)
	w.Publish(map[string]string{"states/deploy.sls": deploy, "states/inner.sls": "in: {salt.function: [name: test.sleep, tgt: b, arg: [2]]}"})
	return call(w, "state.orchestrate", "deploy").JID
}

func outcome(w *sim.World, jid string) (result client.RunnerResult, text string) {
	w.Helper()
	w.Eventually("the orchestration ends", func() bool { return !w.Leader().Parts.Calls.IsOpen(jid) })
	result, err := w.Leader().Parts.Calls.Result(caller.With(w.Context(), caller.Caller{User: "root", Rights: access.All()}), jid)
	w.Must(err)
	data, err := value.Packed(result.PackedReturn).Unpack()
	w.Must(err)
	return result, value.Repr(data)
}

func TestNoStepIsLostOrDoubledAsLeadersDie(t *testing.T) {
	if testing.Short() {
		t.Skip("it restarts masters for seconds")
	}
	sim.Run(t, 3, func(w *sim.World) {
		jid, killed := start(w), 0
		for ; w.Leader().Parts.Calls.IsOpen(jid) && killed < 30; killed++ {
			time.Sleep(time.Second)
			leader := w.Leader()
			w.Must(leader.Kill())
			w.Leader()
			w.Must(leader.Start())
		}
		result, text := outcome(w, jid)
		a, b := len(w.Nodes["a"].Executions()), len(w.Nodes["b"].Executions())
		if result.Retcode != 0 || a != 2 || b != 2 || killed < 3 || strings.Count(text, "'__run_num__'") != 7 {
			t.Errorf("after %d kills, a ran %d jobs and b %d: %s", killed, a, b, text)
		}
	})
}

func TestSoftKillStopsTheStepsAndTheirBatch(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		jid := start(w)
		w.Eventually("the batch begins", func() bool { return len(w.Nodes["a"].Executions()) == 2 })
		call(w, "state.soft_kill", jid)
		result, text := outcome(w, jid)
		time.Sleep(10 * time.Second)
		if ran := len(w.Nodes["b"].Executions()); result.Retcode != 1 || ran != 0 || !strings.Contains(text, "root stopped the orchestration") {
			t.Errorf("b ran %d jobs: %s", ran, text)
		}
	})
}
