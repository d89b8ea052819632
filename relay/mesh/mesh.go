// Package mesh is a relay's place among the others: it joins the cluster, finds
// a way up to a master, forwards for relays that have none, and gossips with
// its siblings. Start at [Open], give [Mesh.Connect] to the relay, and [Mesh.Run].
package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/forward"
	"github.com/brinemesh/brine/relay/gossip"
)

// Limits on a relay's peers.
const (
	MaxVia       = 8
	maxForwarded = 256
)

// Config describes a relay's links.
type Config struct {
	// Dir is a folder that the caller has locked.
	Dir string
	// Join is a token for the first start.
	Join string
	// Listen is the IP address for other relays; "" for every one. Advertise is the
	// one by which its siblings reach it, if that is another.
	Listen, Advertise       string
	ForwardPort, GossipPort uint16
	// Via lists relays to go through when no master answers, as HOST or HOST:PORT.
	Via []string
	// Bandwidth bounds the site's traffic each way, in bytes a second; 0 for no bound.
	Bandwidth int64
	// Link tunes the connections. With a Network of its own there is no gossip.
	Link link.Options
	Log  *slog.Logger
}

// Mesh is safe for concurrent use.
type Mesh struct {
	Identity *identity.Identity

	config    Config
	advertise netip.Addr
	listener  *link.Listener
	circle    *gossip.Circle // nil without gossip
	known     sitewire.Siblings

	current, better atomic.Pointer[way]
	rerouted        wake.Signal
}

// Open binds the ports and, at the first start, joins the cluster. Call Run or Close next.
func Open(ctx context.Context, config Config) (_ *Mesh, err error) {
	m := &Mesh{config: config}
	listen, err := m.readAddresses()
	if err != nil {
		return nil, err
	}
	if config.Bandwidth > 0 {
		m.config.Link.Throttle = &link.Throttle{}
		m.config.Link.Throttle.Set(config.Bandwidth)
	}
	options := link.Options{Network: config.Link.Network, MaxConns: maxForwarded}
	if m.listener, err = link.Listen(netip.AddrPortFrom(listen, config.ForwardPort).String(), nil, options); err != nil {
		return nil, fmt.Errorf("listen for other relays: %w", err)
	}
	m.Identity, err = identity.Join(ctx, config.Join, identity.JoinOptions{Dir: config.Dir, Role: identity.RoleRelay, Dial: m.dialToJoin, Log: config.Log})
	if err == nil && config.Link.Network == nil {
		err = m.openCircle(netip.AddrPortFrom(listen, config.GossipPort))
	}
	if err != nil {
		m.listener.Close()
		return nil, err
	}
	m.listener.Secure(m.Identity.ServerTLS(), m.Identity.Derive("stateless reset"))
	return m, nil
}

// readAddresses checks the config's addresses, and gives the one to listen on.
func (m *Mesh) readAddresses() (listen netip.Addr, err error) {
	c := &m.config
	if listen, err = netip.ParseAddr(cmp.Or(c.Listen, "0.0.0.0")); err != nil {
		return listen, fmt.Errorf("cannot listen on %.80q: give an IP address", c.Listen)
	}
	if c.Advertise == "" && listen.IsUnspecified() {
		c.Advertise = link.MachineAddresses(1)[0]
	}
	if m.advertise, err = netip.ParseAddr(cmp.Or(c.Advertise, c.Listen)); err != nil || m.advertise.IsUnspecified() {
		return listen, fmt.Errorf("cannot advertise %.80q: give the IP address by which the site's other relays reach this one", c.Advertise)
	}
	if len(c.Via) > MaxVia {
		return listen, fmt.Errorf("%d relays are named to go through, and the limit is %d", len(c.Via), MaxVia)
	}
	via := make([]string, len(c.Via))
	for i, text := range c.Via {
		host, port, err := net.SplitHostPort(text)
		if err != nil {
			host, port = strings.Trim(text, "[]"), strconv.Itoa(forward.Port)
		}
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/ ") {
			return listen, fmt.Errorf("cannot go through %.300q: give another relay's HOST or HOST:PORT", text)
		}
		via[i] = net.JoinHostPort(host, port)
	}
	c.Via = via
	return listen, nil
}

// ForwardAddress is where other relays reach this one.
func (m *Mesh) ForwardAddress() string {
	return netip.AddrPortFrom(m.advertise, netip.MustParseAddrPort(m.listener.Addr().String()).Port()).String()
}

// Close frees the ports of a mesh that is not going to run.
func (m *Mesh) Close() error {
	if m.circle == nil {
		return m.listener.Close()
	}
	return errors.Join(m.listener.Close(), m.circle.Close())
}

// Run serves other relays until ctx ends, and then frees the ports. blobs is
// the relay's copy of the state trees.
func (m *Mesh) Run(ctx context.Context, blobs tree.Fetch) error {
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){m.keepImproving, m.keepFresh, m.keepMeeting, m.keepTelling} {
		loops.Go(func() { loop(ctx) })
	}
	server := &forward.Server{Name: m.Identity.Name, Other: link.Mux{blobCall: m.share(blobs)}, Way: func() *forward.Way {
		if w := m.live(); w != nil {
			return w.Way
		}
		return nil
	}}
	err := m.listener.Serve(ctx, server.Serve)
	stop()
	loops.Wait()
	return errors.Join(err, m.Close())
}
