// Package agentserver is the relay's side of native agents. Start at [Listen].
//
// It listens for QUIC on the UDP twin of Salt's request port, and takes the TLS
// connections that the bridge finds on the TCP one. Once an agent has proved an
// accepted key, it is an [endpoint.Node] and may use the whole [endpoint.Site].
package agentserver

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
)

const (
	greetTimeout = 10 * time.Second // for a peer's first bytes, and for its Hello
	backlog      = 1024             // TCP connections that wait for Run
)

// Config says where to listen.
type Config struct {
	Interface string
	Port      int
	Log       *slog.Logger
}

// Server serves the agents of one relay.
type Server struct {
	log      *slog.Logger
	tls      *tls.Config // gets its certificate in Run
	listener *link.Listener
	site     endpoint.Site
	secrets  endpoint.Secrets
	waiting  atomic.Int64 // agents that are not accepted yet

	mu        sync.Mutex
	taken     chan net.Conn // closed once the server has stopped
	stopped   bool
	lifelines map[string]*session // by token
}

// Listen binds the UDP port. Agents are answered once [Server.Run] runs.
func Listen(config Config) (*Server, error) {
	s := &Server{log: config.Log, tls: agentwire.TLS(), taken: make(chan net.Conn, backlog), lifelines: map[string]*session{}}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	options := agentwire.LinkOptions()
	options.UDPOnly = true
	var err error
	if s.listener, err = link.Listen(net.JoinHostPort(config.Interface, strconv.Itoa(config.Port)), s.tls, options); err != nil {
		return nil, fmt.Errorf("listen for agents: %w", err)
	}
	return s, nil
}

// Addr is the UDP address that was bound.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close frees the port of a server that will not be run.
func (s *Server) Close() error {
	s.stopTaking()
	return s.listener.Close()
}

// Take hands over a TCP connection, of which nothing has been consumed. It does
// not wait, and the server closes the connection.
func (s *Server) Take(nc net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped || len(s.taken) == backlog {
		nc.Close()
		return
	}
	s.taken <- nc
}

func (s *Server) stopTaking() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.stopped = true
		close(s.taken)
	}
	for nc := range s.taken {
		nc.Close()
	}
}

// Run serves agents until ctx ends, and frees the port. Call it once.
func (s *Server) Run(ctx context.Context, site endpoint.Site, secrets endpoint.Secrets) error {
	certificate, err := agentwire.Certificate(secrets.PrivateKey)
	if err != nil {
		s.Close()
		return fmt.Errorf("use the site's key for agents: %w", err)
	}
	s.tls.Certificates, s.site, s.secrets = []tls.Certificate{certificate}, site, secrets

	var workers sync.WaitGroup
	defer workers.Wait()
	defer s.stopTaking()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make(chan struct{}, link.DefaultMaxConns)
	workers.Go(func() {
		for nc := range s.taken {
			select {
			case slots <- struct{}{}:
				workers.Go(func() { s.serveTCP(ctx, nc); <-slots })
			default:
				nc.Close()
			}
		}
	})
	return s.listener.Serve(ctx, s.serve)
}

// serveTCP tells a lifeline from TLS.
func (s *Server) serveTCP(ctx context.Context, nc net.Conn) {
	defer nc.Close()
	defer context.AfterFunc(ctx, func() { nc.Close() })()
	magic := make([]byte, len(agentwire.LifelineMagic))
	_ = nc.SetDeadline(time.Now().Add(greetTimeout)) // fails only if closed, as the read then will
	if _, err := io.ReadFull(nc, magic); err != nil {
		return
	}
	if string(magic) == agentwire.LifelineMagic {
		s.serveLifeline(nc)
		return
	}
	_ = nc.SetDeadline(time.Time{})
	conn, err := link.Server(ctx, replayed{nc, io.MultiReader(bytes.NewReader(magic), nc)}, s.tls, agentwire.LinkOptions())
	if err != nil {
		s.log.Debug("a TLS handshake failed", "from", nc.RemoteAddr(), "error", err)
		return
	}
	defer conn.Close()
	s.serve(ctx, conn)
}

// replayed is a connection with its first bytes put back.
type replayed struct {
	net.Conn
	reader io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.reader.Read(p) }

func (s *Server) serve(ctx context.Context, conn link.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &session{server: s, conn: conn, cancel: cancel, suspect: make(chan struct{}, 1)}
	defer a.dropLifeline()
	err := a.signIn(ctx)
	if err == nil {
		err = link.Serve(ctx, conn, a.dispatch)
	}
	s.log.Debug("an agent's connection ended", "node", a.id, "from", conn.RemoteAddr(), "reason", err)
}
