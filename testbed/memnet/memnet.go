// Package memnet is a TCP network in memory. It works under testing/synctest, so
// timeouts of minutes can be tested in no time and on any machine.
package memnet

import (
	"bytes"
	"context"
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

	mu        sync.Mutex
	listeners map[string]*listener
}

// New returns a network that carries data until ctx ends.
func New(ctx context.Context) *Network {
	return &Network{ctx: ctx, listeners: map[string]*listener{}}
}

// Listen listens on an IP address and port, in place of any earlier listener.
func (n *Network) Listen(addr string) net.Listener {
	l := &listener{addr: tcpAddr(addr), conns: make(chan net.Conn)}
	l.ctx, l.close = context.WithCancel(n.ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[addr] = l
	return l
}

func tcpAddr(addr string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr)) }

type listener struct {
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

// Host is a machine that makes connections. Several may share an address, as
// they do behind NAT.
type Host struct {
	network *Network
	addr    net.Addr
	cut     atomic.Bool
	healed  wake.Signal
}

// Host adds a host with an IPv4 address.
func (n *Network) Host(ip string) *Host { return &Host{network: n, addr: tcpAddr(ip + ":1024")} }

// Cut holds up all of the host's traffic, with no word to either end.
func (h *Host) Cut() { h.cut.Store(true) }

// Heal undoes [Host.Cut]. What was held up arrives.
func (h *Host) Heal() {
	h.cut.Store(false)
	h.healed.Fire()
}

func (h *Host) awaitLink(ctx context.Context) error {
	return h.healed.Until(ctx, func() bool { return !h.cut.Load() })
}

// Dial connects to a listener.
func (h *Host) Dial(ctx context.Context, addr string) (net.Conn, error) {
	if err := h.awaitLink(ctx); err != nil {
		return nil, err
	}
	h.network.mu.Lock()
	l := h.network.listeners[addr]
	h.network.mu.Unlock()
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	client, near := net.Pipe()
	server, far := net.Pipe()
	select {
	case l.conns <- conn{server, l.addr, h.addr}:
	case <-l.ctx.Done():
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	go h.carry(near, far)
	go h.carry(far, near)
	return conn{client, h.addr, l.addr}, nil
}

// carry moves data one way, and then passes on the hang-up.
func (h *Host) carry(from, to net.Conn) {
	ctx := h.network.ctx
	defer to.Close()
	defer context.AfterFunc(ctx, func() { from.Close(); to.Close() })()
	segments := make(chan []byte, window)
	go func() {
		defer close(segments)
		buffer := make([]byte, segment)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			segments <- bytes.Clone(buffer[:n])
		}
	}()
	for data := range segments {
		if h.awaitLink(ctx) == nil {
			_, _ = to.Write(data) // lost if the other end has closed
		}
	}
	_ = h.awaitLink(ctx)
}

type conn struct {
	net.Conn
	local, remote net.Addr
}

func (c conn) LocalAddr() net.Addr  { return c.local }
func (c conn) RemoteAddr() net.Addr { return c.remote }
