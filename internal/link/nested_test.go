package link_test

import (
	"context"
	"crypto/x509"
	"net"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/testbed/must"
)

// stalling holds every write, once it is told to, until the connection is closed.
type stalling struct {
	net.Conn
	stalled atomic.Bool
	held    chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
}

func (s *stalling) Write(p []byte) (int, error) {
	if !s.stalled.Load() {
		return s.Conn.Write(p)
	}
	s.held <- struct{}{}
	<-s.ctx.Done()
	return 0, net.ErrClosed
}

func (s *stalling) Close() error {
	s.cancel()
	return s.Conn.Close()
}

func TestANestedConnectionClosesWhileTheLinkBelowIsStalled(t *testing.T) {
	master, relay := members()
	ctx, options := t.Context(), link.Options{Timeout: patient}
	near, far := net.Pipe()
	wire := &stalling{Conn: near, held: make(chan struct{}, 1)}
	wire.ctx, wire.cancel = context.WithCancel(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = link.Mux{"nest": func(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
			return basics().Serve(ctx, must.Get(link.Server(ctx, s, master.ServerTLS(), options)))
		}}.Serve(ctx, must.Get(link.Server(ctx, far, master.ServerTLS(), options)))
	}()
	outer := must.Get(link.Client(ctx, wire, relay.ClientTLS(identity.RoleMaster), options))
	defer func() { outer.Close(); <-served }()
	inner := must.Get(link.Client(ctx, must.Get(outer.Open(ctx, "nest")), relay.ClientTLS(identity.RoleMaster), options))
	wantEcho(t, inner, noise(100<<10))

	wire.stalled.Store(true)
	go func() { _, _ = inner.Open(ctx, "echo") }()
	<-wire.held
	if inner.Close(); wire.ctx.Err() != nil {
		t.Error("it closed only when the link below was given up")
	}
}
