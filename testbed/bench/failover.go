//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/testbed/failover"
)

// compareFailover's peer is bare raft, since Salt elects no leader.
func compareFailover(ctx context.Context, s *settings) ([]row, error) {
	median := func(c failover.Cluster, err error) (figure, error) {
		if err != nil {
			return figure{}, err
		}
		defer c.Close()
		times, err := failover.Measure(ctx, c, 3*s.rounds) // election timeouts are random
		if err != nil {
			return figure{}, err
		}
		slices.Sort(times)
		return milliseconds(times[len(times)/2]), nil
	}
	bare, err := median(failover.BareRaft(s.inside))
	if err != nil {
		return nil, fmt.Errorf("under bare raft: %w", err)
	}
	brine, err := median(failover.Brine(ctx, s.bin, s.inside))
	r := grown("", bare, brine, 2)
	r.what = fmt.Sprintf("Leader killed to next job; bare raft %v", bare)
	return []row{r}, err
}
