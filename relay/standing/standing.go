// Package standing runs a site's schedules and rules, under the grants that the
// masters have issued in advance. It does so alike whether or not they can be reached.
// Start at [Load].
//
// The change of the spool that starts a job also moves its schedule on, or holds
// its event, so neither is lost or doubled by a crash.
package standing

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/spool"
)

const tick = 250 * time.Millisecond

const grantTable = spool.Table[sitewire.Grants]("grants")

// Config holds a runner's collaborators.
type Config struct {
	Spool      *spool.Spool
	Clock      *clock.Clock
	Dispatcher *dispatch.Dispatcher
	Log        *slog.Logger
}

// Runner is safe for concurrent use.
type Runner struct {
	config  Config
	granted wake.Signal

	mu        sync.Mutex
	grants    sitewire.Grants
	schedules map[string]*schedule // by name
	rules
}

// Load reads what the spool remembers.
func Load(config Config) *Runner {
	r := &Runner{config: config, schedules: map[string]*schedule{}, rules: loadRules(config.Spool)}
	r.grants, _ = grantTable.Get(config.Spool, "relay")
	positionTable.Scan(config.Spool, "", func(name string, at position) bool {
		r.schedules[name] = &schedule{position: at}
		return true
	})
	r.reschedule(&spool.Change{})
	return r
}

// SetGrants replaces the grants. Jobs that wait under one which is gone are cancelled.
func (r *Runner) SetGrants(next sitewire.Grants) spool.Receipt {
	defer r.granted.Fire()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.grants = next
	r.config.Dispatcher.Withdraw(func(w sitewire.Work) bool {
		g := r.find(w.Kind, w.Name)
		return g != nil && g.Fun == w.Fun && bytes.Equal(g.Args, w.Args)
	})
	jobs, marks := r.reconsider()
	return r.config.Dispatcher.Start(jobs, func(change *spool.Change) {
		grantTable.Put(change, "relay", next)
		r.reschedule(change)
		r.updateMarks(change, marks)
	})
}

func (r *Runner) find(kind, name string) *sitewire.Grant {
	if i := slices.IndexFunc(r.grants.List, func(g sitewire.Grant) bool { return g.Kind == kind && g.Name == name }); i >= 0 {
		return &r.grants.List[i]
	}
	return nil
}

// Run keeps the schedules until ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	scheduled := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.schedules) > 0
	}
	for r.granted.Until(ctx, scheduled) == nil && wake.Sleep(ctx, tick) {
		if !r.config.Dispatcher.Holding() {
			r.startDue()
		}
	}
	return ctx.Err()
}
