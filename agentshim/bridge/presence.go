package bridge

import (
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

// Waits, in heartbeats.
const (
	awayBeats = 3  // pings missed before a minion is detached
	deadBeats = 12 // pings missed before either end hangs up
	restBeats = 2  // before a connection that lost its minion is probed again
)

// change is news of a node for the site.
type change struct {
	node     *node
	attached bool
}

// reachable reports whether jobs can be delivered to m.
func (m *minion) reachable() bool { return m.node != nil && m.node.attached.Load() }

// hasRoom reports whether m is connected, or fewer than limit are. A minion that
// has just signed in counts as connected.
func (b *binder) hasRoom(m *minion, limit int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	connected := func(m *minion) bool { return m.reachable() || time.Since(m.signedIn) < recentBeats*b.beat }
	return connected(m) || len(b.roster.where(connected)) < limit
}

// ttl is how long a minion is told to wait for our next ping. Without it, one
// whose link is cut stays deaf until TCP gives up, minutes later.
func (b *binder) ttl() time.Duration { return max(deadBeats*b.beat, time.Minute) }

// bind makes c the way to reach m. An earlier connection rests, so that cloned
// hosts do not both run each job.
func (b *binder) bind(c *subscriber, m *minion) {
	b.end(c)
	b.replace(m)
	n := newNode(c, m)
	c.node, m.node = n, n
	m.signedIn, m.borrowed = time.Time{}, false
	b.locate(m, c.addr)
	c.peer.Vouch()
	b.setAttached(n, true)
}

// replace parts m from its connection, if it has one, to make way for another.
func (b *binder) replace(m *minion) {
	if old := m.node; old != nil {
		old.attached.Store(false) // the site replaces it without a moment's absence
		b.part(old)
	}
}

// unbind parts a connection from its minions, if it has any, and lets it rest.
func (b *binder) unbind(c *subscriber) {
	if n := c.node; n != nil {
		for _, each := range append(c.riders, n) {
			b.drop(each)
		}
		delete(b.proofs, c.proof)
		c.node, c.carriage = nil, carriage{}
		c.former, c.rested = n.minion, time.Now()
	}
}

func (b *binder) drop(n *node) {
	b.setAttached(n, false)
	close(n.unbound)
	n.minion.node = nil
}

// release unbinds a node whose key is no longer accepted. Its connection stays
// open: a probe will soon make the minion sign in and show as pending.
func (b *binder) release(m *minion) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.node != nil {
		b.part(m.node)
	}
}

func (b *binder) setAttached(n *node, attached bool) {
	if n.attached.Swap(attached) != attached {
		b.changes = append(b.changes, change{n, attached})
		wake.Nudge(b.changed)
	}
}

// checkPulses pings every subscriber and acts on the answers so far. It counts
// pings, not seconds, so that a pause of this process makes nobody absent. It
// returns the attached nodes.
func (b *binder) checkPulses() (attached []*node) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.subscribers {
		missed := c.peer.Unanswered()
		switch {
		case missed >= deadBeats:
			c.peer.Close()
			continue
		case c.node != nil:
			for _, n := range append(c.riders, c.node) {
				if b.setAttached(n, missed < awayBeats); missed < awayBeats {
					attached = append(attached, n)
				}
			}
		case c.search == nil && missed == 0 && c.former.node == nil && time.Since(c.rested) > restBeats*b.beat:
			b.begin(c, nil)
		}
		c.peer.Ping(b.ttl())
	}
	return attached
}

// watch keeps the site's view of presence true until the bridge stops.
func (s *server) watch() {
	ticker := time.NewTicker(s.config.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.binder.changed:
			s.announce()
		case <-ticker.C:
			s.forgetRevoked()
			for _, n := range s.binder.checkPulses() {
				n.sweepIfDue()
			}
			s.errands.expire()
			s.saveHints()
		}
	}
}

// announce tells the site of changes, in order. It holds no lock meanwhile, so
// the site is free to call back.
func (s *server) announce() {
	s.binder.mu.Lock()
	changes := s.binder.changes
	s.binder.changes = nil
	s.binder.mu.Unlock()
	for _, c := range changes {
		if c.attached {
			s.site.Attach(c.node.minion.id, c.node)
		} else {
			s.site.Detach(c.node.minion.id, c.node)
		}
	}
}

func (s *server) forgetRevoked() {
	for _, m := range s.roster.all() {
		if pem, ok := s.site.Key(m.id); !ok || pem != m.pem {
			s.roster.remove(m)
			s.binder.release(m)
		}
	}
}
