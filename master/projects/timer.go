package projects

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/caller"
)

const (
	// syncsAtOnce bounds the syncs that timers and webhooks start.
	syncsAtOnce = 4
	retryPeriod = time.Second
	// idlePeriod is how long the timer sleeps with nothing due.
	idlePeriod = time.Hour
)

// timer starts the syncs of one term.
type timer struct {
	*Service
	// started has, by project, the start of its latest sync and the spec that it was for.
	started map[string]attempt
	running map[string]bool
	hooks   map[string]bool // asked for, and not yet started
	ended   chan string
	workers sync.WaitGroup
}

type attempt struct {
	at   time.Time
	spec string
}

// lead syncs each project at once, and then whenever it is due, changed or asked for by a webhook.
func (s *Service) lead(ctx context.Context) {
	t := &timer{Service: s, started: map[string]attempt{}, running: map[string]bool{}, hooks: map[string]bool{}, ended: make(chan string, syncsAtOnce)}
	defer t.workers.Wait()
	s.noteChange() // the leader before may have stopped between a publication and its revision
	t.workers.Go(func() { s.keepServing(ctx) })
	for {
		edited, revised := s.projects.Changed(), s.config.Revisions.Changed()
		select {
		case <-time.After(t.startDue(ctx)):
		case name := <-t.ended:
			delete(t.running, name)
		case <-s.hooked.C:
			for _, name := range s.hooked.Take() {
				t.hooks[name] = true
			}
		case <-edited:
		case <-revised:
		case <-ctx.Done():
			return
		}
	}
}

// keepServing does what a request's own [Service.Catch] left undone.
func (s *Service) keepServing(ctx context.Context) {
	for {
		changed, revised := s.changed.Next(), s.config.Revisions.Changed()
		var again <-chan time.Time
		if err := s.Catch(ctx); err != nil {
			s.config.Log.Debug("the revision is behind", "error", err)
			again = time.After(retryPeriod)
		}
		select {
		case <-changed:
		case <-revised:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

// startDue returns the time until it is needed again.
func (t *timer) startDue(ctx context.Context) time.Duration {
	all, err := t.all(ctx)
	if err != nil {
		return retryPeriod
	}
	t.dropStale(ctx, all)
	// Those that have waited longest come first.
	slices.SortStableFunc(all, func(a, b project) int { return t.started[a.name].at.Compare(t.started[b.name].at) })
	next := idlePeriod
	for _, p := range all {
		every, last := p.interval(), t.started[p.name]
		if p.remote == nil && !p.item.Enabled {
			delete(t.started, p.name)
			continue
		}
		wait := time.Until(last.at.Add(every))
		switch {
		case t.hooks[p.name], (every > 0 || p.remote != nil) && (last.at.IsZero() || last.spec != p.item.Hash), every > 0 && wait <= 0:
			t.start(ctx, p)
		case every > 0:
			next = min(next, wait)
		}
	}
	return next
}

func (p project) interval() time.Duration {
	if p.remote != nil {
		return p.remote.Interval
	}
	return intervalOf(p.item.Spec)
}

// start does nothing if the project must wait. The end of each sync wakes the timer.
func (t *timer) start(ctx context.Context, p project) {
	if t.running[p.name] || len(t.running) == syncsAtOnce {
		return
	}
	origin := "timer"
	if t.hooks[p.name] {
		origin = "webhook"
	}
	delete(t.hooks, p.name)
	t.running[p.name], t.started[p.name] = true, attempt{time.Now(), p.item.Hash}
	t.workers.Go(func() {
		known := t.row(p.name).Error
		if _, err := t.sync(caller.With(ctx, caller.Automation(origin, p.name)), p); err != nil && ctx.Err() == nil && known == "" {
			t.config.Log.Warn("a sync failed", "error", err)
		}
		t.ended <- p.name
	})
}

// dropStale forgets the projects that have been deleted, and the remotes that have left the config.
func (t *timer) dropStale(ctx context.Context, all []project) {
	exists := func(name string) bool {
		return slices.ContainsFunc(all, func(p project) bool { return p.name == name })
	}
	for name := range t.started {
		if !exists(name) {
			delete(t.started, name)
			delete(t.hooks, name)
		}
	}
	var stale []string
	t.config.Group.View(func(tx *consensus.Tx) {
		for name := range tx.Scan(string(rows), "", "") {
			if isRemote(name) && !exists(name) {
				stale = append(stale, name)
			}
		}
	})
	for _, name := range stale {
		if _, err := t.forgotten.Submit(ctx, update{Name: name}); err != nil {
			t.config.Log.Debug("a former remote was not forgotten this time", "remote", name, "error", err)
		}
	}
}
