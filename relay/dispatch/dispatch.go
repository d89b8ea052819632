// Package dispatch hands a relay's jobs to its nodes, each at most once, and
// follows them to their end. Start at [Load] and [Dispatcher.Apply].
//
// A target is recorded as sent, on disk, before its job leaves. After a crash
// it is therefore never sent again: the node is asked what became of it, and if
// the node cannot say, the target ends as unknown.
package dispatch

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/clock"
	"github.com/brinemesh/brine/relay/roster"
	"github.com/brinemesh/brine/relay/spool"
)

const (
	// The open targets are looked at every tick, which grows with their number.
	tick          = 250 * time.Millisecond
	tickPerTarget = 2 * time.Millisecond // a generous time for taking one result
	slowestTick   = time.Second
	// bootHold is how long a starting relay waits to hear of cancellations before
	// it acts as a site on its own.
	bootHold = 10 * time.Second
)

const (
	shareTable  = spool.Table[sitewire.Share]("shares")  // by jid
	targetTable = spool.Table[sitewire.State]("targets") // by jid and id: queued or sent
	jidLength   = 20
)

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	spool  *spool.Spool
	roster *roster.Roster
	clock  *clock.Clock
	log    *slog.Logger
	work   chan struct{}

	mu        sync.Mutex
	order     uint64 // the last order applied
	holdUntil time.Time
	catching  bool // a session has begun, and its older orders have yet to arrive
	shares    map[string]*share
	nodes     map[string]*node // those with open targets
	leaving   []departure
	controls  controls
	lastOwn   sitewire.Time // the id of the last job that the relay has started
	heard     time.Time
}

// share is this relay's part of a job.
type share struct {
	sitewire.Share
	open     int
	returned time.Time // when the last result came
}

type node struct {
	id      string
	targets []*target // by jid

	checking bool
	checked  time.Time // when the last check began
}

type target struct {
	*share
	node     *node
	state    sitewire.State
	reported sitewire.State
	// boarding is set from the decision to send until the hand-over. The disk
	// says sent, but nothing has left.
	boarding bool
	sentAt   time.Time
	missing  time.Time // since when the node has not been running it
}

func (t *target) key() string { return t.Job.JID + t.node.id }

// left reports whether the job may have reached the node.
func (t *target) left() bool { return t.state != sitewire.Queued && t.state.Open() && !t.boarding }

// Load reads the open targets from the spool.
func Load(s *spool.Spool, r *roster.Roster, c *clock.Clock, log *slog.Logger) (*Dispatcher, error) {
	position, err := s.Position()
	if err != nil {
		return nil, err
	}
	d := &Dispatcher{
		spool: s, roster: r, clock: c, log: log, work: make(chan struct{}, 1),
		order: position.Order, holdUntil: time.Now().Add(bootHold),
		shares: map[string]*share{}, nodes: map[string]*node{},
	}
	last, _ := controlsTable.Get(s, "site")
	d.controls = controlsOf(last)
	shareTable.Scan(s, "", func(jid string, stored sitewire.Share) bool {
		d.shares[jid] = &share{Share: stored}
		return true
	})
	targetTable.Scan(s, "", func(key string, state sitewire.State) bool {
		if sh := d.shares[key[:jidLength]]; sh != nil {
			d.add(sh, key[jidLength:], state)
		}
		return true
	})
	return d, nil
}

// Run hands jobs over and keeps time until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { d.handOver(ctx) })
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		d.update(func(s *step) {
			ticker.Reset(min(tickFor(len(d.nodes)), slowestTick))
			for _, n := range d.nodes {
				s.advance(n)
				s.reportProgress(n)
				if check := s.dueCheck(n); check != nil {
					group.Go(func() { check.run(ctx, d) })
				}
			}
		})
	}
}

func tickFor(targets int) time.Duration { return tick + time.Duration(max(0, targets-1))*tickPerTarget }

// Arrived sends a node that has attached what is waiting for it.
func (d *Dispatcher) Arrived(id string) {
	d.update(func(s *step) {
		if n := d.nodes[id]; n != nil {
			s.advance(n)
		}
	})
}

// Pinned returns the revision that id's jobs bind it to, if any. A state run
// keeps its revision to the end, whatever is sent after it. Otherwise the
// newest job decides, for a minute.
func (d *Dispatcher) Pinned(id string) (revision sitewire.Revision, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.nodes[id]
	if n == nil {
		return revision, false
	}
	// A job that was approved late has an older id than those that left before it.
	for _, t := range slices.SortedStableFunc(slices.Values(n.targets), func(a, b *target) int { return a.sentAt.Compare(b.sentAt) }) {
		switch {
		case !t.left() || !t.missing.IsZero():
		case strings.HasPrefix(t.Job.Fun, "state.") || strings.Contains(t.Job.Fun, ",state."):
			return t.Revision, true
		case time.Since(t.sentAt) < time.Minute:
			revision, ok = t.Revision, true
		}
	}
	return revision, ok
}

func (n *node) search(jid string) (int, bool) {
	return slices.BinarySearchFunc(n.targets, jid, func(t *target, jid string) int { return strings.Compare(t.Job.JID, jid) })
}

func (d *Dispatcher) find(id, jid string) *target {
	if n := d.nodes[id]; n != nil {
		if i, ok := n.search(jid); ok {
			return n.targets[i]
		}
	}
	return nil
}

func (d *Dispatcher) add(sh *share, id string, state sitewire.State) *target {
	n := d.nodes[id]
	if n == nil {
		n = &node{id: id}
		d.nodes[id] = n
	}
	t := &target{share: sh, node: n, state: state, reported: sitewire.Queued}
	i, _ := n.search(sh.Job.JID)
	n.targets = slices.Insert(n.targets, i, t)
	sh.open++
	return t
}
