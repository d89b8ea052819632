package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// A target becomes running only if its relay asks the node, which a busy site can do without.
func TestResultsThatQueueUpAreWaitedForWithoutAsking(t *testing.T) {
	const nodes = 20
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		for i := range nodes {
			w.AddNode(fmt.Sprint("db", i), relay).Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
				return time.Duration(i) * time.Second, endpoint.Result{Success: true}
			}
		}
		seen := map[client.State]int{}
		for target, err := range w.Leader().Client.WatchJob(w.Context(), w.Submit("db*", "test.ping"), time.Second) {
			w.Must(err)
			seen[target.State]++
		}
		if seen[client.Succeeded] != nodes || seen[client.Running] > 0 {
			w.Errorf("the watch saw %v", seen)
		}
	})
}
