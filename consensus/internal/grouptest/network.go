package grouptest

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

// network joins the nodes in memory, with the TLS and heartbeats of a real link.
type network struct {
	options link.Options
	healed  wake.Signal

	mu       sync.Mutex
	up       map[string]*Node
	isolated map[string]bool
}

func (n *network) set(name string, node *Node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.up[name] = node
}

func (n *network) isolate(names []string) {
	n.mu.Lock()
	clear(n.isolated)
	for _, name := range names {
		n.isolated[name] = true
	}
	n.mu.Unlock()
	n.healed.Fire()
}

// route gives the node that runs under the name to, if any, and whether from can reach it.
func (n *network) route(from, to string) (*Node, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.up[to], n.isolated[from] == n.isolated[to]
}

// port is one node's view of the network.
type port struct {
	*network
	node *Node
}

func (port) Address(name string) string { return name + ".test" }

func (p port) Dial(ctx context.Context, name string) (link.Conn, error) {
	peer, open := p.route(p.node.name, name)
	if peer == nil || !open || p.node.wired.Err() != nil {
		return nil, fmt.Errorf("no route to %s", name)
	}
	near, far := net.Pipe()
	go func() {
		if conn, err := link.Server(peer.wired, p.wire(far, peer, p.node), peer.id.ServerTLS(), p.options); err == nil {
			_ = peer.Streams.Serve(peer.wired, conn) // ends with the connection
		}
	}()
	return link.Client(ctx, p.wire(near, p.node, peer), p.node.id.ClientTLS(identity.RoleMaster), p.options)
}

// wire is one end of a connection. A partition holds back its writes, and tells nobody.
type wire struct {
	net.Conn
	network  *network
	from, to string
	open     context.Context
	close    context.CancelFunc
}

func (n *network) wire(conn net.Conn, from, to *Node) *wire {
	w := &wire{Conn: conn, network: n, from: from.name, to: to.name}
	w.open, w.close = context.WithCancel(from.wired)
	context.AfterFunc(w.open, func() { conn.Close() })
	return w
}

func (w *wire) Write(p []byte) (int, error) {
	if w.network.healed.Until(w.open, func() bool { _, open := w.network.route(w.from, w.to); return open }) != nil {
		return 0, net.ErrClosed
	}
	return w.Conn.Write(p)
}

func (w *wire) Close() error {
	w.close()
	return nil
}
