// Package zmtp serves ZeroMQ's wire protocol, ZMTP 3, to peers that nobody has
// vouched for. A silent, slow, oversized or malformed peer costs only its own
// connection. Start at [Server.Serve]. Peers with Salt's `transport: tcp` are told
// apart by their first byte, and served under the same limits; see [Peer.Plain].
//
// zmq4 conducts the handshake. Its sockets are not used, because one peer can
// stall or crash them, and neither is its frame reader, which allocates
// whatever length a header claims.
package zmtp

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zeromq/zmq4"
)

// The socket types that a [Server] can play.
const (
	Pub    = zmq4.Pub
	Router = zmq4.Router
)

// Limits bound what peers can make a server hold.
type Limits struct {
	Message   int           // bytes in one message from a peer
	Queue     int           // bytes waiting for one peer, beyond the first message
	Buffered  int64         // bytes in large incoming and all outgoing messages, over all peers
	Peers     int           // connections; further ones are refused
	Strangers int           // connections not yet vouched for; the oldest gives way
	Handshake time.Duration // from connecting to the end of the handshake
	Stall     time.Duration // for each piece of a message to move, once it has begun
}

// Handler receives what one peer sends.
type Handler interface {
	// Message is called for each message, a few at a time at most.
	Message(frames [][]byte)
	// Closed is called once, when nothing more will be read.
	Closed()
}

// Server serves one listener. Set its fields before calling Serve.
type Server struct {
	Type   zmq4.SocketType
	Limits Limits
	// Open is called when a peer has finished its handshake.
	Open func(*Peer) Handler
	// Foreign, if set, is offered each connection that begins as neither
	// protocol does, with the first byte still unread. If it returns nil it has taken
	// the connection, which no longer counts against the limits.
	Foreign func(first byte, conn net.Conn) error
	// Fault, if set, is told why a misbehaving peer was dropped.
	Fault func(from net.Addr, err error)

	tasks    sync.WaitGroup
	buffered atomic.Int64

	mu        sync.Mutex
	peers     map[*Peer]struct{}
	strangers list.List // of *Peer, oldest first
}

// Serve accepts peers until ctx ends or the listener is closed. It then closes
// them all and waits for their handlers.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.peers = map[*Peer]struct{}{}
	defer s.tasks.Wait()
	defer s.closeAll()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(conn)
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // most likely out of descriptors
			s.fault(listener.Addr(), fmt.Errorf("accept: %w", err))
			if !s.evictAbove(0) {
				time.Sleep(50 * time.Millisecond)
			}
		}
	}
}

func (s *Server) admit(conn net.Conn) {
	p := &Peer{server: s, conn: conn, done: make(chan struct{}), busy: make(chan struct{}, maxHandlers)}
	s.mu.Lock()
	s.peers[p] = struct{}{}
	p.stranger = s.strangers.PushBack(p)
	full := len(s.peers) > s.Limits.Peers
	s.mu.Unlock()
	if full {
		s.evictAbove(0) // the newcomer itself, if all others are vouched for
	}
	s.evictAbove(s.Limits.Strangers)
	s.tasks.Go(p.begin)
}

// evictAbove drops the oldest stranger if there are more than limit.
func (s *Server) evictAbove(limit int) bool {
	s.mu.Lock()
	oldest, count := s.strangers.Front(), s.strangers.Len()
	s.mu.Unlock()
	if count <= limit {
		return false
	}
	oldest.Value.(*Peer).fail(errors.New("too many connections"))
	return true
}

func (s *Server) forget(p *Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.peers, p)
	s.strangers.Remove(p.stranger)
}

func (s *Server) closeAll() {
	s.mu.Lock()
	peers := s.peers
	s.peers = nil
	s.mu.Unlock()
	for p := range peers {
		p.Close()
	}
}

// reserve takes n bytes from the budget that all peers share.
func (s *Server) reserve(n int) bool {
	if s.buffered.Add(int64(n)) > s.Limits.Buffered {
		s.release(n)
		return false
	}
	return true
}

func (s *Server) release(n int) { s.buffered.Add(-int64(n)) }

func (s *Server) fault(from net.Addr, err error) {
	if s.Fault != nil {
		s.Fault(from, err)
	}
}
