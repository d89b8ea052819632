package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/waves"
)

const (
	retryAfter = time.Second
	// askAgain is how often a rollout that is held tries the gate.
	askAgain = 5 * time.Second
	// longestLife is that of a permit.
	longestLife = 30 * 24 * time.Hour
)

// keepDriving gives each open rollout a driver.
func (s *Store) keepDriving(ctx context.Context) {
	s.term.Store(new(time.Now()))
	var drivers sync.WaitGroup
	defer drivers.Wait()
	var driven sync.Map
	for ctx.Err() == nil {
		begun := s.begun.Next()
		s.config.Group.View(func(tx *consensus.Tx) {
			for id, h := range headers.Scan(tx, "", "") {
				if h.Ended != 0 {
					driven.Delete(id)
				} else if _, has := driven.LoadOrStore(id, true); !has {
					drivers.Go(func() { s.drive(ctx, id) })
				}
			}
		})
		select {
		case <-begun:
		case <-ctx.Done():
		}
	}
}

// drive takes a rollout to its end. After any error it starts afresh from the record.
func (s *Store) drive(ctx context.Context, id string) {
	for {
		err := s.newDriver(id).run(ctx)
		switch {
		case err == nil || ctx.Err() != nil:
			return
		case !errors.Is(err, errStale):
			s.config.Log.Warn("a rollout cannot go on yet", "rollout", id, "error", err)
			wake.Sleep(ctx, retryAfter)
		}
	}
}

// driver is one rollout in the leader's memory. One goroutine runs it.
type driver struct {
	*Store
	order
	header header
	plan   waves.Plan
	course waves.Course
	nodes  []*node // in the order of their turns
	byID   map[string]*node

	alarm    time.Time // when to look again, though nothing has happened
	heldTill time.Time
	outcomes chan outcome
	watchers sync.WaitGroup
}

func (s *Store) newDriver(id string) *driver {
	d := &driver{Store: s, byID: map[string]*node{}, outcomes: make(chan outcome, 1024)}
	s.config.Group.View(func(tx *consensus.Tx) {
		d.header, _ = headers.Get(tx, id)
		d.order, _ = orders.Get(tx, id)
		for _, n := range nodes.Scan(tx, id, "") {
			d.nodes, d.byID[n.ID] = append(d.nodes, &n), &n
		}
	})
	d.plan, _ = planOf(d.Plan) // checked at the start
	d.course = d.order.course()
	late := map[bool]int{true: 1} // so that a canary is a node that is there
	slices.SortStableFunc(d.nodes, func(a, b *node) int { return cmp.Compare(late[a.Away], late[b.Away]) })
	return d
}

func (d *driver) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(caller.With(ctx, d.Caller))
	defer d.watchers.Wait()
	defer stop()
	changes, unsubscribe := d.changed.Subscribe(d.header.ID)
	defer unsubscribe()
	d.watchOpenJobs(ctx)
	for {
		changes.Take()
		decided := d.config.Jobs.Decided.Next()
		if d.reread(); d.header.Ended != 0 || d.header.ID == "" {
			return nil
		}
		if err := d.advance(ctx); err != nil {
			return err
		}
		alarm := time.NewTimer(d.alarm.Sub(d.now()))
		var err error
		select {
		case o := <-d.outcomes:
			err = d.settle(ctx, o)
		case <-decided:
			d.heldTill = time.Time{}
		case <-changes.C:
		case <-alarm.C:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if alarm.Stop(); err != nil {
			return err
		}
	}
}

func (d *driver) now() time.Time { return d.config.Jobs.Now().Std() }

func (d *driver) reread() {
	d.config.Group.View(func(tx *consensus.Tx) { d.header, _ = headers.Get(tx, d.header.ID) })
}

// soon reports whether a short wait has yet to end. One that seems long was timed by a clock that has been set back since.
func soon(t, now time.Time) bool { return t.After(now) && t.Sub(now) < time.Minute }

func (d *driver) wakeAt(t time.Time) {
	if !t.IsZero() && t.Before(d.alarm) {
		d.alarm = t
	}
}

// commit notes changes that start no job.
func (d *driver) commit(ctx context.Context, in noting) error {
	in.ID, in.Time = d.header.ID, d.config.Jobs.Now()
	if _, err := d.note.Submit(ctx, in); err != nil {
		return err
	}
	for _, n := range in.Nodes {
		*d.byID[n.ID] = n
	}
	d.reread()
	return nil
}

// advance starts whatever is due: later stages first, and then a wave.
func (d *driver) advance(ctx context.Context) error {
	now, last := d.now(), d.header.Created.Std().Add(longestLife)
	d.alarm = now.Add(time.Hour)
	if err := d.carryOn(ctx, now); err != nil || d.header.stopped() {
		return err
	}
	var turns []waves.Node
	for _, n := range d.nodes {
		if n.Wave != 0 || n.State == client.Waiting {
			turns = append(turns, waves.Node{ID: n.ID, Site: n.Site, State: stateOf(n.State), Wave: n.Wave, Ended: n.Ended.Std()})
		}
	}
	next := d.plan.Next(turns, now)
	if next.Halt == "" && now.After(last) {
		next.Halt = "it has been open for 30 days"
	}
	if d.wakeAt(next.Again); next.Halt != "" {
		return d.commit(ctx, noting{Halt: next.Halt})
	}
	if d.header.State == client.Paused || next.Start == nil {
		return nil
	}
	if slices.ContainsFunc(next.Start, d.expected) {
		d.wakeAt(now.Add(lookAgain))
		return nil
	}
	var wave []node
	for _, id := range next.Start {
		n := *d.byID[id]
		n.State, n.Wave, n.Place = client.Running, d.header.Waves+1, waves.Place{Stage: waves.StageRun, Since: now}
		wave = append(wave, n)
	}
	return d.send(ctx, d.Main, noting{Nodes: wave, Wave: d.header.Waves + 1})
}

// expected reports whether a node has only just gone, as when its relay restarts, and is worth waiting for.
func (d *driver) expected(id string) bool {
	return !d.byID[id].Away && d.returning(id, seconds(d.Plan.TimeoutSeconds, usualTimeout))
}

func stateOf(state client.State) waves.State {
	switch state {
	case client.Waiting:
		return waves.Waiting
	case client.Running:
		return waves.Running
	case client.Succeeded:
		return waves.Succeeded
	}
	return waves.Failed
}

// carryOn sends the nodes that are between jobs their next.
func (d *driver) carryOn(ctx context.Context, now time.Time) error {
	due := map[[2]string][]node{} // by stage and family
	var changed []node
	for _, n := range d.nodes {
		switch polls := !n.Place.Due.IsZero() || n.Place.Stage == waves.StageReturn; {
		case n.State != client.Running || n.Job != "":
		case d.header.State == client.Aborted:
			changed = append(changed, n.end(client.Aborted, "", d.config.Jobs.Now()))
		case soon(n.Place.Due, now):
			d.wakeAt(n.Place.Due)
		case polls && !d.config.Fleet.Presence.Find(n.ID).Up(): // a job would only clutter the history
			changed = append(changed, d.after(*n, waves.Outcome{Missing: "it is not connected", Unsent: true}))
		default:
			key := [2]string{n.Place.Stage, n.Family}
			due[key] = append(due[key], *n)
		}
	}
	if changed != nil {
		if err := d.commit(ctx, noting{Nodes: changed}); err != nil {
			return err
		}
	}
	for key, some := range due {
		if err := d.send(ctx, d.course.Call(key[0], key[1]), noting{Nodes: some}); err != nil {
			return err
		}
	}
	return nil
}
