package bridge

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// The devices of a deltaproxy have ids and session keys of their own, but take
// their jobs from its connection, sealed under its publish key. Both must say so:
// the device by answering the probe that binds the connection, whose jid only the
// proxy could read, and the proxy by listing the device in its config.

// maxRiders is how many devices may share one connection.
const maxRiders = 4096

// carriage is the riders of a bound connection.
type carriage struct {
	proof   string    // the jid of the probe that bound it
	waiting []*minion // for the proxy's list
	listed  []string
	known   bool // the list has come
	riders  []*node
}

// board takes the answer of a minion for which a probe was not sealed.
func (b *binder) board(m *minion, jid string) {
	if c := b.proofs[jid]; c != nil {
		b.seat(c, m)
	} else if p, ok := b.probes[jid]; ok && len(p.riders) < maxRiders {
		p.riders = append(p.riders, m)
		b.probes[jid] = p
	}
}

// seatAll takes the riders of the probe that has just bound c, and any that answer later.
func (b *binder) seatAll(c *subscriber, p probe) {
	c.proof, b.proofs[p.jid] = p.jid, c
	for _, m := range p.riders {
		b.seat(c, m)
	}
}

// seat makes c the way to reach m too, if c's minion lists it.
func (b *binder) seat(c *subscriber, m *minion) {
	switch carrier := c.node; {
	case m.node != nil && m.node.subscriber == c, len(c.waiting)+len(c.riders) == maxRiders:
	case !c.known:
		if c.waiting = append(c.waiting, m); len(c.waiting) == 1 {
			b.courting.Go(func() { b.fetchList(carrier) })
		}
	case slices.Contains(c.listed, m.id):
		b.replace(m)
		m.node = newNode(c, m)
		m.node.carrier = carrier.minion
		c.riders = append(c.riders, m.node)
		b.setAttached(m.node, true)
	}
}

// fetchList asks a minion for its devices until it answers, and seats those that wait.
func (b *binder) fetchList(carrier *node) {
	c := carrier.subscriber
	answer, err := carrier.ask(c.server.ctx, "config.get", "proxy:ids")
	for ; err != nil; answer, err = carrier.ask(c.server.ctx, "config.get", "proxy:ids") {
		select {
		case <-carrier.unbound:
			return
		case <-time.After(b.beat):
		}
	}
	ids, _ := answer.Unpack()
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.node != carrier {
		return
	}
	waiting := c.waiting
	c.waiting, c.listed, c.known = nil, value.Strings(ids), true
	for _, m := range waiting {
		b.seat(c, m)
	}
}

// part unbinds one node. The riders of a connection go with its own minion.
func (b *binder) part(n *node) {
	c := n.subscriber
	if c.node == n {
		b.unbind(c)
		return
	}
	c.riders = slices.DeleteFunc(c.riders, func(rider *node) bool { return rider == n })
	b.drop(n)
}
