package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	// guestStay is how long a peer that is not a member may stay: enough to join, or to hear why not.
	guestStay = 20 * time.Second
	// farewell lets a master that asked for its own removal hear the answer.
	farewell = time.Second
)

// Handle serves a stream to the members in a role. Call it before Run.
func (c *Cluster) Handle(role, name string, handler link.Handler) {
	if _, taken := c.streams[role][name]; taken {
		panic(fmt.Sprintf("cluster: stream %q is handled twice", name))
	}
	c.streams[role][name] = handler
}

// HandleAll is [Cluster.Handle] for each of a feature's streams.
func (c *Cluster) HandleAll(role string, streams link.Mux) {
	for name, handler := range streams {
		c.Handle(role, name, handler)
	}
}

func (c *Cluster) route() {
	c.Handle("", identity.JoinStream, c.serveJoin)
	c.Handle(identity.RoleRelay, identity.RefreshStream, c.serveRefresh)
	c.Handle(identity.RoleRelay, identity.TunnelStream, c.serveTunnel)
	c.HandleAll(identity.RoleMaster, c.Group.Streams())
	c.HandleAll(identity.RoleMaster, c.Blobs.Streams())
	c.Handle(identity.RoleMaster, helloStream, link.Handle(c.serveHello))
	c.Handle(identity.RoleMaster, removeStream, link.Handle(c.serveRemove))
}

// Connect gives a relay in this process a connection to this master, with the
// same streams and checks as one from afar. It waits for Run.
func (c *Cluster) Connect(ctx context.Context, relay *identity.Identity) (link.Conn, error) {
	if err := identity.Verify(c.id.CA, relay.Cert()); err != nil {
		return nil, err
	}
	near, far := link.Pipe(relay.Cert(), c.id.Cert())
	select {
	case c.pipes <- far:
		return near, nil
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), near.Close())
	case <-c.life.Done():
		return nil, errors.Join(errors.New("the master has stopped"), near.Close())
	}
}

func (c *Cluster) servePipes(ctx context.Context) {
	var served sync.WaitGroup
	defer served.Wait()
	for {
		select {
		case conn := <-c.pipes:
			served.Go(func() { c.serve(ctx, conn) })
		case <-ctx.Done():
			return
		}
	}
}

// serveTunnel serves a peer whose connection a relay forwards, with the same checks as any other.
func (c *Cluster) serveTunnel(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
	conn, err := link.Server(ctx, s, c.id.ServerTLS(), c.link)
	if err == nil {
		defer conn.Close()
		c.serve(ctx, conn)
	}
	return nil // the stream carries TLS, so no error can be sent on it
}

// serve serves one connection, for as long as its peer is a member.
func (c *Cluster) serve(ctx context.Context, conn link.Conn) {
	peer := identity.Of(conn.Peer())
	if err := c.admit(ctx, conn.Peer()); err != nil || conn.Peer() == nil {
		c.serveGuest(ctx, conn, err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		removed := func() bool { m, _ := c.members.get(peer.Name); return m.removed() }
		if c.members.changed.Until(ctx, removed) == nil && peer.Role == identity.RoleMaster {
			wake.Sleep(ctx, farewell)
		}
	})
	err := c.streams[peer.Role].Serve(ctx, conn)
	c.log.Debug("a peer has gone", "name", peer.Name, "cause", err)
	cancel()
	watcher.Wait()
}

// serveGuest lets a stranger join, and answers a peer that was refused with the reason.
func (c *Cluster) serveGuest(ctx context.Context, conn link.Conn, refused error) {
	ctx, cancel := context.WithTimeout(ctx, guestStay)
	defer cancel()
	streams := c.streams[""]
	if refused == nil {
		_ = streams.Serve(ctx, conn) // a guest's going is no news
		return
	}
	c.log.Debug("refused a peer", "from", conn.RemoteAddr().String(), "reason", refused)
	_ = link.Serve(ctx, conn, func(_ context.Context, _ *x509.Certificate, s *link.Stream) error {
		if s.Name == helloStream {
			return s.Send(welcome{Refusal: refused.Error()})
		}
		return refused
	})
}

// admit says why the holder of a certificate from the cluster's CA may not be served.
func (c *Cluster) admit(ctx context.Context, cert *x509.Certificate) error {
	peer := identity.Of(cert)
	m, known := c.members.get(peer.Name)
	if peer.Role == identity.RoleRelay && !known {
		if err := c.Group.Sync(ctx); err != nil { // it may have joined through another master just now
			return err
		}
		m, known = c.members.get(peer.Name)
	}
	switch {
	case peer.Role == identity.RoleMaster && peer.Generation != c.id.Generation:
		return fmt.Errorf("the cluster was recovered or restored without %s: %s", peer.Name, RejoinCure)
	case m.removed():
		return m.refusal()
	case peer.Role == identity.RoleRelay && (!known || !m.Key.Equal(identity.KeyOf(cert))):
		return fmt.Errorf("the relay %s is not enrolled, as after a restore from an older backup: start it with --join and a new token", peer.Name)
	}
	return nil
}
