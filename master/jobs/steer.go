package jobs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	steerEvery  = time.Second
	steerGap    = 20 * time.Millisecond
	movesAtOnce = 10_000

	// A target is presumed unknown once its owner is this long overdue with it,
	// or its node has been away this long since it was sent the job.
	overdueAfter = time.Minute
	missingAfter = 10 * time.Minute
)

type moveKind uint8

const (
	claim    moveKind = iota + 1 // gives a target without an owner to a relay
	end                          // ends a target without an owner
	release                      // asks the owner to give up a queued target
	transfer                     // has another relay follow a target that was sent
	presume
	resume
)

// move is one step that the leader takes with a target.
type move struct {
	Kind   moveKind       `cbor:"1,keyasint"`
	JID    string         `cbor:"2,keyasint"`
	ID     string         `cbor:"3,keyasint"`
	From   string         `cbor:"4,keyasint,omitempty"` // the move is void unless this is still the owner
	To     string         `cbor:"5,keyasint,omitempty"`
	State  sitewire.State `cbor:"6,keyasint,omitempty"`
	Reason string         `cbor:"7,keyasint,omitempty"`
}

type moves struct {
	Moves []move        `cbor:"1,keyasint"`
	Time  sitewire.Time `cbor:"2,keyasint"`
}

// promptOwner picks the relay for a job that does not wait. One whose node is
// away goes to its site all the same, since only a relay can tell whether the
// node is about to attach. Neither an owner nor a reason means: look again soon.
func promptOwner(at fleet.Whereabouts) (owner, unreachable string) {
	switch {
	case at.Up():
		return at.Relays[0], ""
	case at.Device && slices.Contains(at.SiteRelays, at.Holder):
		return at.Holder, "" // it tries to connect, or says why it cannot
	case at.Device && len(at.SiteRelays) > 0:
		return "", "" // one of them is about to take the device over
	case at.Settling && (len(at.SiteRelays) != 1 || at.LastSeen == 0): // it may be with a relay that has yet to report
		return "", ""
	case len(at.SiteRelays) > 0:
		return at.SiteRelays[0], ""
	}
	return "", "no relay of site " + at.Site + " is connected"
}

// queueOwner picks the relay for a queued job. A site's only relay takes it in
// advance, and can then deliver it while cut off. Of several, none does: one
// that died would take it along.
func queueOwner(at fleet.Whereabouts, holder string) string {
	switch {
	case slices.Contains(at.Relays, holder):
		return holder
	case at.Up():
		return at.Relays[0]
	case len(at.SiteRelays) == 1 && !at.Shared:
		return at.SiteRelays[0]
	}
	return ""
}

// plan is one look at every open target, oldest job first.
type plan struct {
	now sitewire.Time
	// holders names, for a node with earlier queued jobs, the relay that has them
	// all, or "" if none has.
	holders map[string]string
	doubts  doubts
	// relays counts each site's relays, also those that this leader has not heard from.
	relays map[string]int
}

func (p *plan) next(job *openJob, id string, t standing, at fleet.Whereabouts) (m move) {
	if job.waiting { // it has no place in its nodes' queues yet
		if p.now > job.expires {
			m = move{Kind: end, State: sitewire.Expired, Reason: "nobody approved the job in time"}
		}
		return m
	}
	if t.Owner == "" {
		m = p.adopt(job, id, at)
	} else {
		m = p.follow(job, t, at)
	}
	if job.queue && !t.Presumed && m.Kind != end {
		owner := t.Owner
		if m.Kind == claim || m.Kind == transfer {
			owner = m.To
		} else if t.Releasing || m.Kind == release {
			owner = ""
		}
		if holder, held := p.holders[id]; held && holder != owner {
			owner = ""
		}
		p.holders[id] = owner
	}
	return m
}

func (p *plan) adopt(job *openJob, id string, at fleet.Whereabouts) move {
	switch {
	case at.Site == "":
		return move{Kind: end, State: sitewire.Cancelled, Reason: "the node's key is no longer accepted"}
	case p.doubts.cover(job.jid, at.Site):
		if p.now > job.expires {
			return move{Kind: end, State: sitewire.Unknown, Reason: doubtReason}
		}
	case p.now > job.expires:
		return move{Kind: end, State: sitewire.Expired}
	case job.queue:
		holder, held := p.holders[id]
		if at.Shared = at.Shared || p.relays[at.Site] > 1; held && at.Shared {
			break // a relay that died with the whole queue would keep it from its siblings
		}
		if owner := queueOwner(at, holder); owner != "" && (!held || holder == owner) {
			return move{Kind: claim, To: owner}
		}
	default:
		if owner, reason := promptOwner(at); owner != "" {
			return move{Kind: claim, To: owner}
		} else if reason != "" {
			return move{Kind: end, State: sitewire.Unreachable, Reason: reason}
		}
	}
	return move{}
}

func (p *plan) follow(job *openJob, t standing, at fleet.Whereabouts) move {
	queued := t.State == sitewire.Queued
	elsewhere := at.Up() && at.Site == t.Site && !slices.Contains(at.Relays, t.Owner)
	switch {
	case elsewhere && !queued:
		return move{Kind: transfer, To: at.Relays[0]}
	case elsewhere && !t.Releasing:
		return move{Kind: release}
	case t.Presumed && !queued && at.Up():
		return move{Kind: resume}
	case t.Presumed || at.Settling:
	case queued && p.now > job.expires.Add(overdueAfter) && !slices.Contains(at.SiteRelays, t.Owner):
		return move{Kind: presume, Reason: "relay " + t.Owner + " has not said whether it delivered the job"}
	case !queued && !at.Up() && p.now > max(at.LastSeen, t.Updated).Add(missingAfter):
		return move{Kind: presume, Reason: "the node has been out of reach since it was sent the job"}
	}
	return move{}
}

// restAfter is how long to leave so many open targets alone after a look at where
// each one's node is. Such looks then take a few hundredths of a core.
func restAfter(targets int) time.Duration {
	return min(time.Duration(targets)*50*time.Microsecond, 10*time.Second)
}

// plan gives the moves that are due, and how many targets it looked at.
func (s *Store) plan() (planned moves, looked int) {
	p := plan{now: s.Now(), holders: map[string]string{}, doubts: s.doubts(), relays: s.relaysOfQueues()}
	planned.Time = p.now
	s.open.mu.RLock()
	defer s.open.mu.RUnlock()
	for _, jid := range slices.Sorted(maps.Keys(s.open.jobs)) {
		job := s.open.jobs[jid]
		looked += len(job.targets)
		for id, t := range job.targets {
			if t.Owner == onMasters {
				continue
			}
			if m := p.next(job, id, t, s.config.Fleet.Presence.Find(id)); m.Kind != 0 {
				m.JID, m.ID, m.From = jid, id, t.Owner
				if planned.Moves = append(planned.Moves, m); len(planned.Moves) == movesAtOnce {
					return planned, looked
				}
			}
		}
	}
	return planned, looked
}

// relaysOfQueues counts the relays of each site, if any queued job is open.
func (s *Store) relaysOfQueues() map[string]int {
	counts := map[string]int{}
	if s.open.anyQueued() {
		s.config.Group.View(func(tx *consensus.Tx) {
			for _, l := range ledgers.Scan(tx, "", "") {
				counts[l.Site]++
			}
		})
	}
	return counts
}

func (s *Store) keepSteering(ctx context.Context) {
	for s.inherit(ctx) != nil {
		if !wake.Sleep(ctx, steerEvery) {
			return
		}
	}
	for {
		orphaned, moved, began := s.open.orphaned.Next(), s.config.Fleet.Presence.Changed.Next(), time.Now()
		planned, looked := s.plan()
		rest := max(steerGap, 4*time.Since(began)) // so that many open targets cannot take a whole core
		if len(planned.Moves) == 0 {
			rest = max(rest, restAfter(looked))
		} else if _, err := s.steer.Submit(ctx, planned); err != nil && ctx.Err() == nil {
			s.config.Log.Warn("cannot steer the open jobs", "error", err)
			rest = steerEvery
		}
		if !wake.Sleep(ctx, rest) {
			return
		}
		if len(planned.Moves) == 0 {
			select {
			case <-orphaned:
			case <-moved:
			case <-time.After(steerEvery):
			case <-ctx.Done():
			}
		}
	}
}

func (s *Store) applyMoves(tx *consensus.Tx, in moves) (struct{}, error) {
	e := s.edit(tx, in.Time)
	void := map[string]bool{} // nodes whose later moves counted on one that is void
	for _, m := range in.Moves {
		t, _ := targets.Get(tx, m.JID+m.ID)
		next, ok := e.moved(m, t, !void[m.ID])
		if !ok {
			void[m.ID] = true
			continue
		}
		e.set(e.job(m.JID), m.ID, t, next)
	}
	e.finish()
	return struct{}{}, nil
}

// moved issues a move's orders and gives the target after it, unless it is void.
func (e *edit) moved(m move, t target, sound bool) (target, bool) {
	to, attached := ledgers.Get(e.tx, m.To)
	if !sound || !t.State.Open() || t.Owner != m.From || m.To != "" && !attached {
		return t, false
	}
	if m.State == sitewire.Expired && e.now <= e.job(m.JID).Expires {
		return t, false // it was approved meanwhile
	}
	switch m.Kind {
	case claim:
		t.Owner, t.Site = m.To, to.Site
		e.order(m.To, sitewire.Deliver, m.JID, m.ID)
	case end:
		t = t.in(m.State, m.Reason)
	case release:
		t.Releasing = true
		e.order(t.Owner, sitewire.Release, m.JID, m.ID)
	case transfer:
		e.order(t.Owner, sitewire.Forget, m.JID, m.ID)
		e.order(m.To, sitewire.Follow, m.JID, m.ID)
		t.Owner = m.To
	case presume:
		t.Presumed, t.Reason = true, m.Reason
	case resume:
		t = t.in(t.State, "")
	}
	return t, true
}
