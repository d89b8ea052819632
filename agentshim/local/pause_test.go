//go:build unix

package local

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func TestARunWaitsWherePausedAndEndsWhereKilled(t *testing.T) {
	const jid = "20300101000000000001"
	synctest.Test(t, func(t *testing.T) {
		node := &funcs.Node{ID: "web1", Table: Table(), Grains: &value.Map{}, Pillar: &value.Map{}, Opts: value.MapOf("cachedir", t.TempDir())}
		call := func(line string) any {
			t.Helper()
			result, err := funcstest.Run(t, node.Copy(), line)
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			return result.Value
		}
		if _, err := funcstest.Run(t, node, "state.pause "+jid); err == nil {
			t.Error("a run that does not exist was paused")
		}
		// The run queues behind this, and so can be given its orders before it begins.
		release, err := runlock.Take(t.Context(), ticketsOf(node.NewCall(t.Context())), runlock.Run{Function: "test", JID: "0", PID: 1}, 0)
		if err != nil {
			t.Fatal(err)
		}
		ended := make(chan any, 1)
		go func() {
			states := value.MapOf("a", "test.nop", "b", "test.nop", "c", "test.nop", "d", "test.nop")
			result, _ := node.Copy().Run(t.Context(), funcs.Job{Function: "state.high", Args: []any{states}, Kwargs: value.MapOf("queue", true), Published: value.MapOf("jid", jid)})
			ended <- result.Value
		}()
		synctest.Wait()
		call("state.pause " + jid + " b")
		call("state.pause " + jid + " c duration=30")
		call("state.soft_kill " + jid + " d")
		release()
		time.Sleep(time.Minute)
		if pauses := value.Repr(call("state.get_pauses")); len(ended) > 0 || pauses != "{'"+jid+"': {'b': {}, 'c': {'duration': 30}, 'd': {'kill': True}}}" {
			t.Fatalf("%d runs have ended, and the pauses are %s", len(ended), pauses)
		}
		resumed := time.Now()
		call("state.resume " + jid + " b")
		results, _ := (<-ended).(*value.Map)
		if took := time.Since(resumed); results.Len() != 3 || results.Has("test_|-d_|-d_|-nop") || took < 30*time.Second {
			t.Errorf("after %v, got %s", took, value.Repr(results))
		}
	})
}
