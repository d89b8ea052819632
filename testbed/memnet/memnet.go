// Package memnet is a TCP network in memory. It works under testing/synctest, so
// timeouts of minutes can be tested in no time and on any machine.
package memnet

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/brinemesh/brine/internal/wake"
)

// A connection holds this many writes in each direction, of up to segment bytes.
const (
	window  = 32
	segment = 4 << 10
)

// Network connects hosts to listeners.
type Network struct {
	ctx context.Context

	healed wake.Signal

	mu        sync.Mutex
	listeners map[string]*listener
	blocked   map[[2]string]bool // from one IP address to another
}

// New returns a network that carries data until ctx ends.
func New(ctx context.Context) *Network {
	return &Network{ctx: ctx, listeners: map[string]*listener{}, blocked: map[[2]string]bool{}}
}

// Listen listens on an IP address and port, in place of any earlier listener.
func (n *Network) Listen(addr string) net.Listener {
	return n.Host(netip.MustParseAddrPort(addr).Addr().String()).listen(addr)
}

// Block holds up, or lets through again, all that one IP address sends to another.
func (n *Network) Block(from, to string, blocked bool) {
	n.mu.Lock()
	n.blocked[[2]string{from, to}] = blocked
	n.mu.Unlock()
	n.healed.Fire()
}

// awaitPath returns once data can go from one host to another.
func (n *Network) awaitPath(ctx context.Context, from, to *Host) error {
	return n.healed.Until(ctx, func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return !from.cut.Load() && !to.cut.Load() && !n.blocked[[2]string{from.ip, to.ip}]
	})
}

func tcpAddr(addr string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr)) }

type listener struct {
	host  *Host
	ctx   context.Context
	close context.CancelFunc
	addr  net.Addr
	conns chan net.Conn
}

func (l *listener) Addr() net.Addr { return l.addr }
func (l *listener) Close() error   { l.close(); return nil }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Host is a machine, or one run of a process on it. Several may share an
// address, as they do behind NAT.
type Host struct {
	// Sent, if set before the first connection, is called after each write has left.
	Sent func()

	network *Network
	ip      string
	cut     atomic.Bool
	life    context.Context
	kill    context.CancelFunc
}

// Host adds a host with an IPv4 address.
func (n *Network) Host(ip string) *Host {
	h := &Host{network: n, ip: ip}
	h.life, h.kill = context.WithCancel(n.ctx)
	return h
}

// Cut holds up all of the host's traffic, with no word to either end.
func (h *Host) Cut() { h.cut.Store(true) }

// Heal undoes [Host.Cut]. What was held up arrives.
func (h *Host) Heal() {
	h.cut.Store(false)
	h.network.healed.Fire()
}

// Kill ends the host's connections and listeners for good. What it has sent
// still arrives, and then the hang-up.
func (h *Host) Kill() { h.kill() }

// Listen listens on the host's address and a port.
func (h *Host) Listen(addr string) (net.Listener, error) { return h.listen(addr), nil }

func (h *Host) listen(addr string) *listener {
	l := &listener{host: h, addr: tcpAddr(addr), conns: make(chan net.Conn)}
	l.ctx, l.close = context.WithCancel(h.life)
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.network.listeners[addr] = l
	return l
}

func (n *Network) listenerAt(addr string) *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.listeners[addr]
}

// Dial connects to a listener.
func (h *Host) Dial(ctx context.Context, addr string) (net.Conn, error) {
	n, far := h.network, h
	if l := n.listenerAt(addr); l != nil {
		far = l.host
	}
	if err := errors.Join(n.awaitPath(ctx, h, far), n.awaitPath(ctx, far, h), h.life.Err()); err != nil {
		return nil, err
	}
	l := n.listenerAt(addr)
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	client, outward := net.Pipe()
	server, inward := net.Pipe()
	own := tcpAddr(h.ip + ":1024")
	select {
	case l.conns <- conn{server, l.addr, own}:
	case <-l.ctx.Done():
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	go h.carry(outward, inward, l.host)
	go l.host.carry(inward, outward, h)
	return conn{client, own, l.addr}, nil
}

// carry moves what the host sends to its peer, and then passes on the hang-up.
func (h *Host) carry(from, to net.Conn, peer *Host) {
	n := h.network
	defer to.Close()
	defer context.AfterFunc(n.ctx, func() { to.Close() })()
	defer context.AfterFunc(h.life, func() { from.Close() })()
	segments := make(chan []byte, window)
	go func() {
		defer close(segments)
		buffer := make([]byte, segment)
		for size, err := from.Read(buffer); err == nil && h.life.Err() == nil; size, err = from.Read(buffer) {
			if segments <- bytes.Clone(buffer[:size]); h.Sent != nil {
				h.Sent()
			}
		}
		from.Close()
	}()
	for data := range segments {
		if n.awaitPath(n.ctx, h, peer) == nil {
			_, _ = to.Write(data) // lost if the other end has closed
		}
	}
	_ = n.awaitPath(n.ctx, h, peer)
}

type conn struct {
	net.Conn
	local, remote net.Addr
}

func (c conn) LocalAddr() net.Addr  { return c.local }
func (c conn) RemoteAddr() net.Addr { return c.remote }
