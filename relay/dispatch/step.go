package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/hold"
	"github.com/brinemesh/brine/relay/spool"
)

// abandonAfter is how long a job is followed on a node that stays away.
const abandonAfter = 7 * 24 * time.Hour

// step is one move of the dispatcher, made under its lock and committed whole.
type step struct {
	*Dispatcher
	change   spool.Change
	now      sitewire.Time
	boarding []*target
	holds    *hold.Holds // at now, once they have been needed
}

// departure is the targets that may leave once their change is on disk.
type departure struct {
	receipt spool.Receipt
	targets []*target
}

// update makes a step. The receipt is nil if the step changed nothing.
func (d *Dispatcher) update(move func(*step)) spool.Receipt {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &step{Dispatcher: d, now: d.clock.Now()}
	if move(s); s.change.Empty() {
		return nil
	}
	receipt := d.spool.Commit(&s.change)
	if len(s.boarding) > 0 {
		d.leaving = append(d.leaving, departure{receipt, s.boarding})
		wake.Nudge(d.work)
	}
	return receipt
}

func (s *step) held() bool { return s.catching || time.Now().Before(s.holdUntil) || !s.clock.Trusted() }

// advance moves each of a node's targets as far as it can go now.
func (s *step) advance(n *node) {
	if s.held() {
		return
	}
	at := s.roster.Find(n.id)
	// Queued jobs go one at a time. One that was approved late may be older than the one that runs.
	busy := slices.ContainsFunc(n.targets, func(t *target) bool { return t.Queue && t.state != sitewire.Queued })
	for _, t := range slices.Clone(n.targets) {
		switch {
		case t.state != sitewire.Queued:
			if at.Node == nil && s.now > max(at.LastSeen, t.Expires).Add(abandonAfter) {
				s.end(t, sitewire.Unknown, "the node has been away for a week")
			}
		case s.now > t.Expires:
			s.end(t, sitewire.Expired, s.obstacle(t))
		case at.Node == nil && !t.Queue && !at.Expected:
			s.end(t, sitewire.Unreachable, "")
		case !t.Queue && s.heldBy(t) != "":
			s.end(t, sitewire.Cancelled, s.heldBy(t))
		case at.Node != nil && (!t.Queue || !busy && at.Up()) && s.obstacle(t) == "":
			t.boarding = true
			s.set(t, sitewire.Sent)
			s.boarding = append(s.boarding, t)
		}
		busy = busy || t.Queue && t.state.Open()
	}
}

func (s *step) set(t *target, state sitewire.State) {
	t.state = state
	targetTable.Put(&s.change, t.key(), state)
}

// reportProgress tells the masters of targets that are sent or running. It
// waits a little, the longer the more are open, and then while results keep coming.
// A quick job so costs the masters one report for a target, and not three.
func (s *step) reportProgress(n *node) {
	for _, t := range n.targets {
		wait := min(lull, tickFor(t.open))
		if t.left() && t.state != t.reported && time.Since(t.sentAt) >= wait && !t.inQueue(wait) {
			t.reported = t.state
			s.change.Report(sitewire.Report{Node: n.id, Time: s.now, JID: t.Job.JID, State: t.state, Run: t.Run})
		}
	}
}

// end reports a target's last state and drops it.
func (s *step) end(t *target, state sitewire.State, reason string) {
	s.change.Report(sitewire.Report{Node: t.node.id, Time: s.now, JID: t.Job.JID, State: state, Reason: reason, Run: t.Run})
	s.drop(t)
}

func (s *step) drop(t *target) {
	t.state, t.boarding = "", false
	targetTable.Delete(&s.change, t.key())
	n := t.node
	if n.targets = slices.DeleteFunc(n.targets, func(other *target) bool { return other == t }); len(n.targets) == 0 {
		delete(s.nodes, n.id)
	}
	if t.open--; t.open == 0 {
		delete(s.shares, t.Job.JID)
		shareTable.Delete(&s.change, t.Job.JID)
	}
}

// handOver delivers boarding targets in order, each after its sync.
func (d *Dispatcher) handOver(ctx context.Context) {
	for {
		select {
		case <-d.work:
		case <-ctx.Done():
			return
		}
		d.mu.Lock()
		leaving := d.leaving
		d.leaving = nil
		d.mu.Unlock()
		for _, next := range leaving {
			if next.receipt.Wait(ctx) != nil {
				return
			}
			for _, t := range next.targets {
				d.deliver(t)
			}
		}
	}
}

func (d *Dispatcher) deliver(t *target) {
	at, cleared := d.roster.Find(t.node.id), false
	d.update(func(s *step) {
		if !t.boarding {
			return // cancelled meanwhile
		}
		t.boarding, t.sentAt = false, time.Now()
		// The sync may have been slow, so look again.
		if cleared = at.Node != nil && s.now <= t.Expires && !s.held() && s.obstacle(t) == ""; !cleared {
			s.set(t, sitewire.Queued)
		}
	})
	if !cleared {
		return
	}
	if err := at.Node.Deliver(&t.Job); err != nil {
		d.log.Debug("a job could not be handed over", "jid", t.Job.JID, "node", t.node.id, "error", err)
		d.update(func(s *step) {
			if t.state.Open() {
				s.set(t, sitewire.Queued)
			}
		})
	}
}
