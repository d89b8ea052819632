// Package forward lets one relay carry another's connection to the masters.
//
// A forwarder splices the peer's stream to a tunnel in its own way up, which may
// be forwarded in turn. The peer and the master speak TLS through it, so the
// forwarder learns nothing and can choose no other destination. It refuses a
// peer that its own way leads through, and so no loop can form.
package forward

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

const (
	// Port is where relays listen for each other, on UDP and TCP.
	Port = 4509
	// MaxHops is how many relays may stand between one and its master.
	MaxHops = 4

	streamName = "relay/forward"
	// A peer without a certificate can only join, so few are let in, and not for long.
	maxGuests = 8
	guestStay = 30 * time.Second
)

// Way is a connection to a master.
type Way struct {
	link.Conn
	Path []string // the relays that forward it, and then the master
}

// Dial reaches a master through the relay at addr. hop is the TLS for that
// relay, and end that for the master.
func Dial(ctx context.Context, addr string, hop, end *tls.Config, options link.Options) (*Way, error) {
	outer, err := link.Dial(ctx, addr, hop, options)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { outer.Close() })
	way, err := tunnel(ctx, outer, end, link.Options{Timeout: options.Timeout})
	if stop(); err != nil {
		outer.Close()
		return nil, fmt.Errorf("through %s: %w", addr, err)
	}
	go func() {
		<-way.Done()
		outer.Close()
	}()
	return way, nil
}

func tunnel(ctx context.Context, outer link.Conn, end *tls.Config, options link.Options) (*Way, error) {
	stream, err := outer.Open(ctx, streamName)
	if err != nil {
		return nil, err
	}
	var way Way
	if err := stream.Recv(&way.Path); err != nil {
		return nil, err
	}
	inner, err := link.Client(ctx, stream, end, options)
	way.Conn = carried{inner, outer.Transport()}
	return &way, err
}

// carried is a forwarded connection, whose transport is that of its first hop.
type carried struct {
	link.Conn
	transport string
}

func (c carried) Transport() string { return c.transport }

// Server forwards for the peers that reach it.
type Server struct {
	Name string
	// Way gives this relay's own way up, or nil while it has none.
	Way func() *Way
	// Other serves the port's other streams. A peer may have no certificate.
	Other link.Mux

	guests atomic.Int32
}

// Serve serves one peer.
func (s *Server) Serve(ctx context.Context, conn link.Conn) {
	if conn.Peer() == nil {
		defer s.guests.Add(-1)
		if s.guests.Add(1) > maxGuests {
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, guestStay)
		defer cancel()
	}
	var used atomic.Bool
	_ = link.Serve(ctx, conn, func(ctx context.Context, peer *x509.Certificate, stream *link.Stream) error {
		if stream.Name != streamName {
			return s.Other.Dispatch(ctx, peer, stream)
		}
		if used.Swap(true) {
			return fmt.Errorf("%s forwards one stream for each connection", s.Name)
		}
		return s.forward(ctx, identity.Of(peer).Name, stream)
	}) // a peer's going is no news
}

func (s *Server) forward(ctx context.Context, peer string, stream *link.Stream) error {
	way := s.Way()
	if way == nil {
		return fmt.Errorf("%s has no way to a master itself", s.Name)
	}
	path := append([]string{s.Name}, way.Path...)
	switch {
	case slices.Contains(path, peer):
		return fmt.Errorf("that would be a forwarding loop: %s > %s", peer, strings.Join(path, " > "))
	case len(way.Path) > MaxHops:
		return fmt.Errorf("that would take more than %d relays: %s", MaxHops, strings.Join(path, " > "))
	}
	upper, err := way.Open(ctx, identity.TunnelStream)
	if err != nil {
		return err
	}
	defer upper.Close()
	if err := stream.Send(path); err != nil {
		return err
	}
	link.Splice(stream, upper)
	return nil
}
