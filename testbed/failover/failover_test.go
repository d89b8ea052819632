//go:build linux

package failover_test

import (
	"testing"

	"github.com/brinemesh/brine/testbed/failover"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

func TestBothOutliveTheirLeaders(t *testing.T) {
	if testing.Short() {
		t.Skip("starts real processes")
	}
	bin := need.Binaries(t)
	if !need.OwnNetwork(t) {
		return
	}
	dir := string(stock.NewRoot(t))
	for name, start := range map[string]func() (failover.Cluster, error){
		"bare raft": func() (failover.Cluster, error) { return failover.BareRaft(dir) },
		"Brine":     func() (failover.Cluster, error) { return failover.Brine(t.Context(), bin, dir) },
	} {
		c, err := start()
		if err != nil {
			t.Fatal(err)
		}
		times, err := failover.Measure(t.Context(), c, 3)
		if c.Close(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		t.Log(name, times)
	}
}
