//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

// cost is some work's wall time, and the CPU time of all masters, of all relays and of the simulation.
type cost struct{ wall, masters, relays, nodes time.Duration }

// measure gives the cost of some work. A server that it starts counts too; it must end none.
func (c *cluster) measure(work func() error) (cost, error) {
	masters, relays, nodes := c.running().cpu(), c.relays.cpu(), c.cpu()
	wall, err := timed(work)
	return cost{wall, c.running().cpu() - masters, c.relays.cpu() - relays, c.cpu() - nodes}, err
}

// rest gives the cost of doing nothing for a while.
func (c *cluster) rest(ctx context.Context, d time.Duration) cost {
	spent, _ := c.measure(func() error { wake.Sleep(ctx, d); return nil })
	return spent
}

func (c cost) servers() time.Duration { return c.masters + c.relays }

func (c cost) plus(d cost) cost {
	return cost{c.wall + d.wall, c.masters + d.masters, c.relays + d.relays, c.nodes + d.nodes}
}

func (c cost) times(factor float64) cost {
	scale := func(d time.Duration) time.Duration { return time.Duration(float64(d) * factor) }
	return cost{scale(c.wall), scale(c.masters), scale(c.relays), scale(c.nodes)}
}

func (c cost) per(count int) cost { return c.times(1 / float64(count)) }

func (c cost) String() string {
	return fmt.Sprintf("masters %v, relay %v, simulation %v", short(c.masters), short(c.relays), short(c.nodes))
}
