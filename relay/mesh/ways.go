package mesh

import (
	"context"
	"crypto/tls"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/forward"
	"github.com/brinemesh/brine/relay/uplink"
)

const (
	// headStart is how long one way is tried before the next is tried beside it.
	headStart = 1500 * time.Millisecond
	// dialTimeout is how long the last way is tried.
	dialTimeout = 5 * time.Second
	// improveEvery is how often a relay looks for a better way than it has.
	improveEvery = 20 * time.Second
)

// way is a connection to a master, and where it stands in the order of ways.
type way struct {
	*forward.Way
	rank    int
	outward bool // it does not go through a sibling
}

// dialer tries one way.
type dialer func(context.Context) (*forward.Way, error)

// dialers lists the ways up, best first: the masters, the relays that were
// named, and then the siblings.
func (m *Mesh) dialers(masters []string, hop, end *tls.Config, direct link.Options) []dialer {
	list := []dialer{func(ctx context.Context) (*forward.Way, error) {
		conn, err := link.DialAny(ctx, masters, end, direct)
		if err != nil {
			return nil, err
		}
		return &forward.Way{Conn: conn, Path: []string{identity.Of(conn.Peer()).Name}}, nil
	}}
	through := func(addr string, options link.Options) {
		list = append(list, func(ctx context.Context) (*forward.Way, error) { return forward.Dial(ctx, addr, hop, end, options) })
	}
	// The proxy leads to the masters, and a sibling keeps to the site's rate itself.
	options := m.config.Link
	options.Proxy = nil
	for _, addr := range m.config.Via {
		through(addr, options)
	}
	options.Throttle = nil
	for _, sibling := range m.siblings() {
		through(sibling.Forward, options)
	}
	return list
}

func (m *Mesh) race(ctx context.Context, dialers []dialer) (*way, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+time.Duration(len(dialers)-1)*headStart)
	defer cancel()
	conn, err := link.Race(ctx, len(dialers), headStart, func(ctx context.Context, i int) (link.Conn, error) {
		found, err := dialers[i](ctx)
		if err != nil {
			return nil, err
		}
		return &way{Way: found, rank: i, outward: i <= len(m.config.Via)}, nil
	})
	w, _ := conn.(*way)
	return w, err
}

// dialToJoin reaches a master before the relay has a certificate. A forwarder
// need not be trusted, since end checks the master.
func (m *Mesh) dialToJoin(ctx context.Context, masters []string, end *tls.Config) (link.Conn, error) {
	w, err := m.race(ctx, m.dialers(masters, &tls.Config{InsecureSkipVerify: true}, end, m.config.Link))
	if err != nil {
		return nil, err
	}
	return w, nil
}

// memberDialers is dialers for a relay that has joined. The master that it used
// last is tried after the others.
func (m *Mesh) memberDialers(direct link.Options) []dialer {
	masters := m.Identity.Masters()
	if last := m.current.Load(); last != nil {
		i := slices.Index(masters, last.RemoteAddr().String()) + 1
		masters = slices.Concat(masters[i:], masters[:i])
	}
	return m.dialers(masters, m.Identity.ClientTLS(identity.RoleRelay), m.Identity.ClientTLS(identity.RoleMaster), direct)
}

// Connect finds the best way up that works. It suits [uplink.Config.Connect].
func (m *Mesh) Connect(ctx context.Context) (route uplink.Route, err error) {
	w := m.better.Swap(nil)
	if w == nil {
		if w, err = m.race(ctx, m.memberDialers(m.config.Link)); err != nil {
			return route, err
		}
	}
	m.current.Store(w)
	m.rerouted.Fire()
	return uplink.Route{Conn: w, Path: w.Path}, nil
}

// live gives the way in use, or nil.
func (m *Mesh) live() *way {
	w := m.current.Load()
	if w == nil {
		return nil
	}
	select {
	case <-w.Done():
		return nil
	default:
		return w
	}
}

// keepFresh learns of new masters and renews the certificate, over whichever way is in use.
func (m *Mesh) keepFresh(ctx context.Context) {
	for ctx.Err() == nil {
		rerouted := m.rerouted.Next()
		if w := m.live(); w != nil {
			m.config.Log.Debug("the masters' addresses are not being refreshed", "error", m.Identity.Refresh(ctx, w))
		}
		select {
		case <-rerouted:
		case <-time.After(askEvery):
		case <-ctx.Done():
		}
	}
}

// keepImproving moves the relay back to a better way once that works again.
func (m *Mesh) keepImproving(ctx context.Context) {
	for wake.Sleep(ctx, improveEvery) {
		w := m.live()
		if w == nil {
			continue
		}
		if better := m.betterThan(ctx, w); better != nil {
			m.config.Log.Info("moving to a better way up", "path", better.Path, "transport", better.Transport())
			m.offer(better)
			w.Close()
		}
	}
	m.offer(nil)
}

func (m *Mesh) offer(w *way) {
	if unused := m.better.Swap(w); unused != nil {
		unused.Close()
	}
}

func (m *Mesh) betterThan(ctx context.Context, w *way) *way {
	direct, count := m.config.Link, min(w.rank, 1+len(m.config.Via))
	if w.rank == 0 && w.Transport() == link.TCP && direct.AllowsQUIC() {
		direct.UDPOnly, count = true, 1
	}
	if count == 0 {
		return nil
	}
	better, _ := m.race(ctx, m.memberDialers(direct)[:count]) // most often there is none
	return better
}
