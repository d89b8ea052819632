package bridge

import (
	"net/netip"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/wake"
)

// binder finds out which minion is behind each subscriber.
//
// A subscriber shows only its address and the length of its id. The proof is a
// probe: a harmless job with a random jid, sent down that one connection and
// sealed under one minion's own key. If that minion returns the jid, the
// connection is its own. Where only one minion fits, that is all there is to it.
//
// Where many fit, guessing would take time quadratic in their number. But a
// minion that cannot open a message signs in, and tries that message again with
// the key that it is then given. So every doubtful connection is probed at once
// under a shared key, which is lent to the minions that sign in meanwhile. Each
// answer claims a connection, and a probe under the claimant's own key both
// proves the claim and makes the minion trade the shared key back.
//
// Two rules keep jobs safe. Nothing but probes is sealed under the shared key;
// and it is never lent to a minion that jobs can be delivered to, so a job's one
// retry always gets the right key.
type binder struct {
	roster   *roster
	beat     time.Duration
	send     func(*subscriber, probe)
	courting sync.WaitGroup
	changed  chan struct{} // signals that there are changes

	mu          sync.Mutex
	subscribers map[*subscriber]struct{}
	searches    map[*subscriber]*search
	probes      map[string]probe       // by jid
	proofs      map[string]*subscriber // by the jid of the probe that bound each
	shared      *publishKey
	sharedSince time.Time
	progress    time.Time // when a probe was last answered
	changes     []change
}

// search is the state of an unbound connection.
type search struct {
	subscriber *subscriber
	guess      *minion // whose key the next probe is sealed under; nil for the shared key
	round      int     // counts changes of guess
	retries    int     // probes in a row that timed out
	sent       time.Time
	jids       []string
	wake       chan struct{} // asks for a probe now, or for the end of the search
}

type probe struct {
	jid    string
	search *search
	round  int
	guess  *minion
	key    *publishKey
	retry  bool
	riders []*minion // others that have answered it
}

// Waits, in heartbeats.
const (
	recentBeats    = 12  // a sign-in marks a minion as likely for this long
	sharedKeyBeats = 60  // the longest that a shared key is used for new probes
	maxRetryBeats  = 128 // retries begin one beat apart, and slow down to this
)

// maxProbes is how many of a connection's probes can still be answered.
const maxProbes = 8

func newBinder(roster *roster, beat time.Duration, send func(*subscriber, probe)) *binder {
	return &binder{
		roster: roster, beat: beat, send: send, changed: make(chan struct{}, 1),
		subscribers: map[*subscriber]struct{}{}, searches: map[*subscriber]*search{}, probes: map[string]probe{},
		proofs: map[string]*subscriber{},
	}
}

func (b *binder) add(c *subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-c.peer.Done(): // remove may have run already
		return
	default:
	}
	b.subscribers[c] = struct{}{}
	var guess *minion
	if likely := b.roster.at(c.addr, func(m *minion) bool { return b.likely(c, m) }); len(likely) == 1 && !likely[0].borrowed {
		guess = likely[0]
	}
	b.begin(c, guess)
}

// likely reports whether m, at the same address, can be expected to open a connection like c.
func (b *binder) likely(c *subscriber, m *minion) bool {
	return c.fits(m) && (!m.reachable() || time.Since(m.signedIn) < recentBeats*b.beat)
}

func (b *binder) remove(c *subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.subscribers, c)
	b.end(c)
	b.unbind(c)
}

func (b *binder) begin(c *subscriber, guess *minion) {
	s := &search{subscriber: c, guess: guess, wake: make(chan struct{}, 1)}
	c.search, c.former, b.searches[c] = s, nil, s
	b.courting.Go(func() { b.court(s) })
}

func (b *binder) end(c *subscriber) {
	s := c.search
	if s == nil {
		return
	}
	s.aim(nil)
	for _, jid := range s.jids {
		delete(b.probes, jid)
	}
	c.search = nil
	delete(b.searches, c)
	if len(b.searches) == 0 {
		b.shared = nil
	}
}

// aim changes the guess, and has a probe sent at once.
func (s *search) aim(guess *minion) {
	if s.claimed() {
		s.guess.claim = nil
	}
	s.guess = guess
	s.round++
	wake.Nudge(s.wake)
}

func (s *search) claimed() bool { return s.guess != nil && s.guess.claim == s.subscriber }

// court probes a connection until its search ends. A minion that is starting
// answers late and salt-call never does, so it does not give up.
func (b *binder) court(s *search) {
	for retry := false; ; {
		p, patience, ok := b.nextProbe(s, retry)
		if !ok {
			return
		}
		b.send(s.subscriber, p)
		retry = !b.await(s, patience)
	}
}

// await reports whether the search was woken in time. While other probes are
// being answered, silence more likely means a queue than a loss, so it waits longer.
func (b *binder) await(s *search, patience time.Duration) bool {
	for range 4 {
		select {
		case <-s.wake:
			return true
		case <-time.After(patience):
		}
		b.mu.Lock()
		crowded := len(b.searches) > 32 && time.Since(b.progress) < b.beat
		b.mu.Unlock()
		if !crowded {
			break
		}
	}
	return false
}

func (b *binder) nextProbe(s *search, retry bool) (p probe, patience time.Duration, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.subscriber.search != s {
		return p, 0, false
	}
	if retry {
		s.retries++
		b.reconsider(s)
	}
	select {
	case <-s.wake: // this probe is the one that it asks for
	default:
	}
	p = probe{jid: newInternalJID(), search: s, round: s.round, guess: s.guess, retry: s.retries > 0}
	if s.guess != nil {
		p.key = &s.guess.publish
	} else {
		if time.Since(b.sharedSince) > sharedKeyBeats*b.beat {
			b.shared = nil
		}
		p.key = b.sharedKey()
	}
	if len(s.jids) == maxProbes {
		delete(b.probes, s.jids[0])
		s.jids = s.jids[1:]
	}
	s.jids, s.sent, b.probes[p.jid] = append(s.jids, p.jid), time.Now(), p
	return p, b.beat * time.Duration(min(1<<min(s.retries, 10), maxRetryBeats)), true
}

func (b *binder) sharedKey() *publishKey {
	if b.shared == nil {
		b.shared, b.sharedSince = &publishKey{Key: *saltcrypt.NewKey()}, time.Now()
	}
	return b.shared
}

// reconsider picks a guess after a probe has timed out. A guess gets a second
// chance. A shared probe fails if its reader is bound to another connection, as
// after a reboot that left one half open; the sign-in that it caused says who.
func (b *binder) reconsider(s *search) {
	if s.guess != nil {
		if s.retries%2 == 0 {
			s.aim(nil)
		}
		return
	}
	suspects := b.roster.at(s.subscriber.addr, func(m *minion) bool {
		return m.reachable() && s.subscriber.fits(m) && m.signedIn.After(s.sent)
	})
	if len(suspects) > 0 {
		s.aim(suspects[0])
	}
}

// signedIn notes a sign-in, and returns the publish key to hand out.
func (b *binder) signedIn(m *minion, addr netip.Addr) *publishKey {
	b.mu.Lock()
	defer b.mu.Unlock()
	m.signedIn = time.Now()
	b.locate(m, addr)
	if m.reachable() {
		m.node.subscriber.peer.Ping(b.ttl()) // if its host has rebooted, this finds out
	}
	m.borrowed = !m.reachable() && m.claim == nil && b.needsShared(m)
	if !m.borrowed {
		return &m.publish
	}
	if m.node != nil {
		b.part(m.node)
	}
	for _, s := range b.searches {
		if s.guess == m {
			s.aim(nil)
		}
	}
	return b.sharedKey()
}

func (b *binder) locate(m *minion, addr netip.Addr) {
	if m.addr != addr {
		b.roster.move(m, addr)
		b.roster.changed.Store(true)
	}
}

// needsShared reports whether m may be signing in because of a probe that was
// not meant for it alone, and sees to it that a shared one is then on its way.
func (b *binder) needsShared(m *minion) (needs bool) {
	for c, s := range b.searches {
		// A load balancer may give each of a minion's connections another address.
		near := c.addr == m.addr || s.retries > 0 && s.guess == nil && time.Since(s.sent) < recentBeats*b.beat
		if !near || !c.fits(m) || s.guess == m || s.claimed() {
			continue
		}
		if s.guess != nil || time.Since(s.sent) > recentBeats*b.beat {
			s.aim(nil)
		}
		needs = true
	}
	return needs
}

// answered takes a minion's answer to a probe.
func (b *binder) answered(m *minion, result endpoint.Result) {
	demand, _ := result.Return.Unpack()
	b.mu.Lock()
	defer b.mu.Unlock()
	p, ok := b.probes[result.JID]
	if !ok || p.guess != nil && p.guess != m {
		b.board(m, result.JID)
		return
	}
	if p.guess == nil && !p.search.subscriber.fits(m) {
		return // a rider, whose carrier answers too
	}
	delete(b.probes, p.jid)
	if trusting := demand == false; m.trusting.Swap(trusting) != trusting {
		b.roster.changed.Store(true)
	}
	b.progress = time.Now()
	switch s := p.search; {
	case p.guess == m && p.round == s.round: // no probe under another key follows this one
		b.bind(s.subscriber, m)
		b.seatAll(s.subscriber, p)
	case s.guess != m || !s.claimed():
		s.aim(m)
		s.retries, m.claim = 0, s.subscriber
	}
}
