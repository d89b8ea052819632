//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

const (
	reactorMinions = 20
	// unanswered is how many events of one minion may await their reactions.
	unanswered = 16
	// dropAfter is how long a reaction may take before it counts as dropped.
	dropAfter = 40 * time.Second

	reaction = `answer:
  local.bench.react:
    - tgt: {{ data.id }}
    - arg: [{{ data.data.n }}]
`
)

// reactions pairs the events that minions fire with the jobs that come back.
type reactions struct {
	serial, answered, dropped atomic.Int64
	awaited                   sync.Map // a channel for each serial
}

func (r *reactions) arrive(_ context.Context, call simminion.Call) (any, error) {
	if arrived, first := r.awaited.LoadAndDelete(call.Arg(0, "n")); first {
		close(arrived.(chan struct{}))
	}
	return true, nil
}

// cause fires an event, and waits until the job that reacts to it begins.
func (r *reactions) cause(ctx context.Context, minion *simminion.Minion) error {
	n, arrived := r.serial.Add(1), make(chan struct{})
	r.awaited.Store(n, arrived)
	if _, err := minion.Fire(ctx, "bench/react", value.MapOf("n", n)); err != nil {
		return err
	}
	select {
	case <-arrived:
		r.answered.Add(1)
	case <-time.After(dropAfter):
		r.dropped.Add(1)
	}
	return ctx.Err()
}

// flood keeps the reactor busy for a while, and gives the time that each reaction took of that.
func (r *reactions) flood(ctx context.Context, fleet simminion.Fleet, length time.Duration) (time.Duration, error) {
	var senders errgroup.Group
	begun, before := time.Now(), r.answered.Load()
	for i := range unanswered * len(fleet) {
		senders.Go(func() (err error) {
			for err == nil && time.Since(begun) < length {
				err = r.cause(ctx, fleet[i%len(fleet)])
			}
			return err
		})
	}
	err := senders.Wait()
	return time.Since(begun) / time.Duration(max(r.answered.Load()-before, 1)), err
}

// compareReactor has the reactor answer each event with a job for its sender: first one at a time, and then in a flood.
func compareReactor(ctx context.Context, s *settings) ([]row, error) {
	file := s.inside + "/react.sls"
	if err := os.WriteFile(file, []byte(reaction), 0o600); err != nil {
		return nil, err
	}
	s.options = []any{"reactor", value.NewList(value.MapOf("bench/react", []string{file}))}
	type figures struct {
		latency, each time.Duration
		dropped       int64
	}
	salt, brine, err := withMaster(ctx, s, reactorMinions, func(ctx context.Context, m *master) (f figures, err error) {
		r := &reactions{}
		for _, minion := range m.fleet {
			minion.Functions = map[string]simminion.Function{"bench.react": r.arrive}
		}
		if err := m.connect(ctx); err != nil {
			return f, err
		}
		var spent []time.Duration
		for range 1 + 10*s.rounds {
			time.Sleep(50 * time.Millisecond) // so that the last job's result is out of the way
			begun := time.Now()
			if err := r.cause(ctx, m.fleet[0]); err != nil {
				return f, err
			}
			spent = append(spent, time.Since(begun))
		}
		slices.Sort(spent)
		f.latency = spent[len(spent)/2]
		f.each, err = r.flood(ctx, m.fleet, time.Duration(2*s.rounds)*time.Second)
		f.dropped = r.dropped.Load()
		return f, err
	})
	dropped := row{what: "Reactions dropped", salt: fmt.Sprint(salt.dropped), brine: fmt.Sprint(brine.dropped)}
	if brine.dropped > 0 && err == nil {
		err = fmt.Errorf("%d of Brine's reactions never came", brine.dropped)
	}
	return []row{
		compared("From an event to its reaction on a minion", milliseconds(salt.latency), milliseconds(brine.latency), 10),
		compared("Time per reaction, sustained", milliseconds(salt.each), milliseconds(brine.each), 20),
		dropped,
	}, err
}
