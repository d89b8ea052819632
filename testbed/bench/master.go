//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
	"github.com/brinemesh/brine/testbed/usage"
)

const (
	maxMinions = 50_000
	// atOnce is how many minions connect or ask together: enough to keep a
	// server busy, and too few to make Salt's queue time them out.
	atOnce   = 16
	patience = 3 * time.Minute
)

// master is a running salt-master of either side, and the minions whose keys it has accepted.
type master struct {
	side
	usage.Group
	daemon *stock.Daemon
	fleet  simminion.Fleet
	scout  *simminion.Minion // finds out when the master is up
}

// withMaster measures something of a master whose minions have not yet connected.
func withMaster[T any](ctx context.Context, s *settings, minions int, measure func(context.Context, *master) (T, error)) (salt, brine T, err error) {
	return inTurn(s, func(side side) (T, error) { return onSide(ctx, s, side, minions, measure) })
}

// onSide is [withMaster] for Salt or Brine alone.
func onSide[T any](ctx context.Context, s *settings, side side, minions int, measure func(context.Context, *master) (T, error)) (result T, err error) {
	identity, err := simminion.NewIdentity(saltcrypt.DefaultBits)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &master{side: side, fleet: newFleet("web", minions, identity, s.nat), scout: newFleet("scout", 1, identity, true)[0]}
	if err := errors.Join(m.configure(s.options...), m.Accept(m.scout), m.Accept(m.fleet...)); err != nil {
		return result, err
	}
	defer m.stop()
	if err = m.start(ctx); err == nil {
		result, err = measure(ctx, m)
	}
	if err != nil && m.daemon != nil {
		err = fmt.Errorf("%w\nsalt-master printed:\n%.2000s", err, m.daemon.Output())
	}
	return result, err
}

// newFleet makes minions that each have an address of their own, unless behind NAT.
func newFleet(prefix string, count int, identity *simminion.Identity, nat bool) simminion.Fleet {
	fleet := simminion.NewFleet(count, simminion.Config{
		ID: prefix, Identity: identity, ReturnAddr: stock.ReturnAddr, PublishAddr: stock.PublishAddr, Timeout: time.Minute,
	})
	for i, m := range fleet {
		m.Grains.Update(simminion.HostGrains(m.ID, i))
		if !nat {
			dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i>>8), byte(i))}}
			m.Dial = func(ctx context.Context, addr string) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", addr) }
		}
	}
	return fleet
}

func (m *master) start(ctx context.Context) error {
	daemon, err := m.Start(m.tool("salt-master"))
	if err != nil {
		return err
	}
	m.daemon, m.Group = daemon, usage.Group(daemon.PID())
	defer m.Settle(ctx)
	return retry(ctx, func() error { return m.scout.SignIn(ctx) })
}

func (m *master) stop() {
	if m.daemon != nil {
		m.daemon.Kill()
	}
}

// retry repeats a task until it succeeds, or patience runs out.
func retry(ctx context.Context, task func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := task(); err == nil || !wake.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

// each runs a task for every minion, a few at a time.
func (m *master) each(task func(*simminion.Minion) error) error {
	var tasks errgroup.Group
	tasks.SetLimit(atOnce)
	for _, minion := range m.fleet {
		tasks.Go(func() error { return task(minion) })
	}
	return tasks.Wait()
}

// connect runs the minions until ctx ends, and returns once all of them take jobs.
func (m *master) connect(ctx context.Context) error {
	err := m.each(func(minion *simminion.Minion) error {
		go func() { _ = minion.Run(ctx) }() // one that is turned away never starts
		return retry(ctx, func() error {
			if !minion.Started() {
				return fmt.Errorf("%s did not start", minion.ID)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return retry(ctx, func() error { _, err := m.pingAll(ctx); return err })
}

// pingAll pings the fleet, and returns the CPU time of the salt command.
func (m *master) pingAll(ctx context.Context) (time.Duration, error) {
	// With its default timeout, Salt would also pay for asking who is still running the job.
	answers, state, err := m.JSON(ctx, m.tool("salt"), "--static", "--timeout=120", "web*", "test.ping")
	if err != nil {
		return 0, err
	}
	for _, minion := range m.fleet {
		if answer := answers.Get(minion.ID); answer != true {
			return 0, fmt.Errorf("%s answered %.200s", minion.ID, value.Repr(answer))
		}
	}
	return state.UserTime() + state.SystemTime(), nil
}
