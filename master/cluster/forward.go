package cluster

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/link"
)

const forwardStream = "cluster.forward"

// forwarding begins a forwarded stream. The peer's bytes follow, untouched.
type forwarding struct {
	Name string `cbor:"1,keyasint"`
	Peer []byte `cbor:"2,keyasint"`
}

// HandleAtLeader is [Cluster.Handle] for a stream that only the leader serves. Any
// other master passes it on, and the handler still sees the peer that opened it.
// Its context is also one of [consensus.Group.WhileLeader], and the stream is closed when that ends.
func (c *Cluster) HandleAtLeader(role, name string, handler link.Handler) {
	c.leaders[name] = handler
	c.Handle(role, name, func(ctx context.Context, peer *x509.Certificate, s *link.Stream) error {
		if tenure := c.currentTenure(); tenure != nil {
			return serveDuring(ctx, tenure, handler, peer, s)
		}
		return c.forward(ctx, peer, s)
	})
}

func (c *Cluster) lead(tenure context.Context) {
	c.tenure.Store(&tenure)
	c.elected.Fire()
}

// currentTenure gives nil unless this master leads.
func (c *Cluster) currentTenure() context.Context {
	if tenure := c.tenure.Load(); tenure != nil && (*tenure).Err() == nil {
		return *tenure
	}
	return nil
}

func serveDuring(ctx, tenure context.Context, handler link.Handler, peer *x509.Certificate, s *link.Stream) error {
	both, cancel := context.WithCancel(tenure)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	defer context.AfterFunc(tenure, func() { s.Close() })()
	return handler(both, peer, s)
}

func (c *Cluster) forward(ctx context.Context, peer *x509.Certificate, s *link.Stream) error {
	up, err := c.Group.DialLeader(ctx, forwardStream)
	if err != nil {
		return err
	}
	defer up.Close()
	if err := up.Send(forwarding{Name: s.Name, Peer: peer.Raw}); err != nil {
		return err
	}
	// The leader may be silent for good, and its connection take seconds to notice.
	leader, _ := c.Group.Leader()
	ctx, cancel := context.WithCancel(ctx)
	var pumps sync.WaitGroup
	pumps.Go(func() {
		if c.awaitSuccessor(ctx, leader) {
			up.Close()
		}
	})
	pumps.Go(func() {
		_, _ = io.Copy(up, s) // either side learns of a failure from the close
		up.Close()
	})
	_, _ = io.Copy(s, up)
	s.Close()
	cancel()
	pumps.Wait()
	return nil
}

// awaitSuccessor reports whether another master took the lead before ctx ended.
func (c *Cluster) awaitSuccessor(ctx context.Context, leader string) bool {
	for {
		changed := c.Group.Changed()
		if now, _ := c.Group.Leader(); now != leader {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (c *Cluster) serveForwarded(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
	var f forwarding
	if err := s.Recv(&f); err != nil {
		return err
	}
	peer, err := x509.ParseCertificate(f.Peer)
	if err == nil {
		err = c.admit(ctx, peer)
	}
	if err != nil {
		return err
	}
	// The others hear of an election a moment before its winner has caught up.
	soon, cancel := context.WithTimeout(ctx, link.DefaultTimeout)
	defer cancel()
	var tenure context.Context
	if c.elected.Until(soon, func() bool { tenure = c.currentTenure(); return tenure != nil }) != nil {
		return fmt.Errorf("%w: %s has stopped leading; try again", consensus.ErrNoLeader, c.id.Name)
	}
	s.Name = f.Name
	return serveDuring(ctx, tenure, c.leaders.Dispatch, peer, s)
}
