//go:build linux

// Package failover times how long a cluster is without a leader that takes
// writes: Brine's, and as its peer, one of bare hashicorp/raft at the same timeouts.
package failover

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

const (
	size = 3
	// patience bounds each wait.
	patience = time.Minute
)

// Cluster is three members, of which one leads.
type Cluster interface {
	// Leader gives the leader's number, and fails unless all three are well.
	Leader(ctx context.Context) (int, error)
	// Kill ends a member without warning.
	Kill(member int)
	// Write makes one attempt to commit something without that member.
	Write(ctx context.Context, without int) error
	// Start starts a member again.
	Start(member int) error
	Close()
}

// Measure kills the leader so many times, and gives each time from then to the next write.
func Measure(ctx context.Context, c Cluster, rounds int) ([]time.Duration, error) {
	var times []time.Duration
	for range rounds {
		var leader int
		err := retry(ctx, func(ctx context.Context) (err error) {
			leader, err = c.Leader(ctx)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("wait for a leader: %w", err)
		}
		killed := time.Now()
		c.Kill(leader)
		if err := retry(ctx, func(ctx context.Context) error { return c.Write(ctx, leader) }); err != nil {
			return nil, fmt.Errorf("write without the leader: %w", err)
		}
		times = append(times, time.Since(killed))
		if err := c.Start(leader); err != nil {
			return nil, err
		}
	}
	return times, nil
}

func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := try(ctx); err == nil || !wake.Sleep(ctx, 2*time.Millisecond) {
			return err
		}
	}
}
