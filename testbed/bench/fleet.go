//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/testbed/simminion"
)

// comparePing times the salt command, from its start to its exit.
func comparePing(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := withMaster(ctx, s, 1, func(ctx context.Context, m *master) (time.Duration, error) {
		if err := m.connect(ctx); err != nil {
			return 0, err
		}
		return m.timePing(ctx, 10*s.rounds)
	})
	return []row{compared("salt ID test.ping, to a simulated minion", milliseconds(salt), milliseconds(brine), 25)}, err
}

// timePing is the median time of pinging the first minion.
func (m *master) timePing(ctx context.Context, count int) (time.Duration, error) {
	id := m.fleet[0].ID
	return medianTime(count, func() error {
		out, err := m.Command(ctx, m.tool("salt"), id, "test.ping").CombinedOutput()
		if err != nil || string(out) != id+":\n    True\n" {
			return fmt.Errorf("salt printed %q (%v)", out, err) //nolint:errorlint // err may be nil
		}
		return nil
	})
}

func compareFleet(ctx context.Context, s *settings) ([]row, error) {
	type figures struct {
		idle, connected int64
		perReturn       time.Duration
	}
	salt, brine, err := withMaster(ctx, s, s.minions, func(ctx context.Context, m *master) (f figures, err error) {
		f.idle = m.RestingMemory(ctx)
		if err := m.connect(ctx); err != nil {
			return f, err
		}
		f.connected = m.RestingMemory(ctx)
		var commands time.Duration
		server, err := m.Cost(ctx, func() error {
			for range s.rounds {
				spent, err := m.pingAll(ctx)
				if commands += spent; err != nil {
					return err
				}
			}
			return nil
		})
		f.perReturn = (server + commands) / time.Duration(s.rounds*s.minions)
		return f, err
	})
	return []row{
		compared(fmt.Sprintf("Server and CLI CPU per return, %d minions", s.minions), milliseconds(salt.perReturn), milliseconds(brine.perReturn), 40),
		compared("Server memory, idle", mebibytes(salt.idle), mebibytes(brine.idle), 6),
		compared(fmt.Sprintf("Server memory, %d minions connected", s.minions), mebibytes(salt.connected), mebibytes(brine.connected), 6),
	}, err
}

// compareSignIn has every minion sign in to a master that has never met it, and
// again after the master has restarted. The second time it also asks the master
// to prove its key, which is one more RSA operation.
func compareSignIn(ctx context.Context, s *settings) ([]row, error) {
	type figures struct{ first, again time.Duration }
	salt, brine, err := withMaster(ctx, s, s.minions, func(ctx context.Context, m *master) (f figures, err error) {
		storm := func() error { return m.each(func(minion *simminion.Minion) error { return minion.SignIn(ctx) }) }
		if f.first, err = m.Cost(ctx, storm); err != nil {
			return f, err
		}
		m.daemon.Stop()
		if err := m.start(ctx); err != nil {
			return f, err
		}
		f.again, err = m.Cost(ctx, storm)
		return f, err
	})
	each := func(total time.Duration) figure { return milliseconds(total / time.Duration(s.minions)) }
	return []row{
		compared("Server CPU per sign-in, a minion's first", each(salt.first), each(brine.first), 1),
		compared("Server CPU per sign-in, after a restart", each(salt.again), each(brine.again), 1.5),
	}, err
}
