package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// Each report of progress is a write on every master.
func TestALargeQuickJobReportsOnlyItsResults(t *testing.T) {
	const nodes = 200
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		for i := range nodes {
			w.AddNode(fmt.Sprint("db", i), relay).Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
				return time.Duration(i) * 20 * time.Millisecond, endpoint.Result{Success: true}
			}
		}
		if seen := statesSeen(w, "db*"); seen[client.Succeeded] != nodes || seen[client.Sent] > 0 {
			w.Errorf("the watch saw %v", seen)
		}
	})
}

// statesSeen counts the states that a ping's targets are seen in.
func statesSeen(w *sim.World, target string) map[client.State]int {
	seen := map[client.State]int{}
	for target, err := range w.Leader().Client.WatchJob(w.Context(), w.Submit(target, "test.ping"), time.Second) {
		w.Must(err)
		seen[target.State]++
	}
	return seen
}

// A target becomes running only if its relay asks the node, which a busy site can do without.
func TestResultsThatQueueUpAreWaitedForWithoutAsking(t *testing.T) {
	const nodes = 20
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		for i := range nodes {
			w.AddNode(fmt.Sprint("db", i), relay).Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
				return time.Duration(i) * time.Second, endpoint.Result{Success: true}
			}
		}
		if seen := statesSeen(w, "db*"); seen[client.Succeeded] != nodes || seen[client.Running] > 0 {
			w.Errorf("the watch saw %v", seen)
		}
	})
}
