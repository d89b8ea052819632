package consensus

import (
	"context"
	"crypto/x509"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/link"
)

const (
	raftStream    = "consensus.raft"
	proposeStream = "consensus.propose"
	changeStream  = "consensus.change"
	rpcTimeout    = 30 * time.Second
)

// Streams gives the handlers that the other masters need. They do not check who calls.
func (g *Group) Streams() link.Mux {
	return link.Mux{
		raftStream:    g.streams.serve,
		proposeStream: link.Handle(g.serveProposal),
		changeStream:  link.Handle(g.serveChange),
	}
}

// transport is raft's own, over link streams. A master's raft address is its name.
type transport struct {
	*raft.NetworkTransport
	group *Group
}

func newTransport(g *Group, logger hclog.Logger) transport {
	return transport{group: g, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: g.streams, Logger: logger, Timeout: rpcTimeout, MaxPool: 2,
		MaxRPCsInFlight: 1, MsgpackUseNewTimeFormat: true,
	})}
}

// AppendEntries waits for a master that is away. Were it to fail, raft would back
// off, and leave that master behind for up to ten seconds after its return.
func (t transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, args *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	g := t.group
	for g.peers.live(string(id)) == nil && g.leadsIn(args.Term) && g.life.Err() == nil &&
		slices.ContainsFunc(g.servers(), func(s raft.Server) bool { return s.ID == id }) {
		select {
		case <-g.changed.Next():
		case <-time.After(tick):
		case <-g.life.Done():
		}
	}
	return t.NetworkTransport.AppendEntries(id, target, args, resp)
}

// streamLayer shows link streams to raft as a listener and a dialler.
type streamLayer struct {
	group    *Group
	incoming chan net.Conn
	ctx      context.Context
	cancel   context.CancelFunc
}

func newStreamLayer(g *Group) *streamLayer {
	l := &streamLayer{group: g, incoming: make(chan net.Conn)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *streamLayer) serve(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
	for incoming := l.incoming; ; incoming = nil {
		select {
		case incoming <- s:
		case <-ctx.Done():
			return nil
		case <-l.group.life.Done():
			return nil
		}
	}
}

func (l *streamLayer) Accept() (net.Conn, error) {
	select {
	case s := <-l.incoming:
		return s, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *streamLayer) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	s, err := l.group.Dial(ctx, string(address), raftStream)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (l *streamLayer) Addr() net.Addr { return nameAddr(l.group.name) }

func (l *streamLayer) Close() error {
	l.cancel()
	return nil
}

type nameAddr string

func (nameAddr) Network() string  { return "link" }
func (a nameAddr) String() string { return string(a) }
