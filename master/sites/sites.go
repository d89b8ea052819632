// Package sites is the masters' side of the conversation with relays, which
// package sitewire describes. Any master answers a relay's calls and takes its
// reports; its session is passed on to the leader. Start at [Server.RelayStreams].
package sites

import (
	"context"
	"crypto/x509"
	"log/slog"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/leader"
	"github.com/brinemesh/brine/master/revision"
)

// passedStream carries a relay's session from a follower to the leader.
const passedStream = "site/passed"

// NodeService answers one of a node's requests, once its id has been proved.
type NodeService func(context.Context, sitewire.NodeRequest) (sitewire.Answer, error)

// Server holds its collaborators, and is safe for concurrent use.
type Server struct {
	Office    *leader.Office
	Fleet     *fleet.Fleet
	Jobs      *jobs.Store
	Revisions *revision.Store
	Groups    *groups.Store
	Control   *control.Store
	Pillar    func(context.Context, sitewire.PillarRequest) (sitewire.Answer, error)
	// Autosign says which state a new key is to get.
	Autosign func(context.Context, sitewire.SignIn) (endpoint.KeyState, error)
	// Devices gives a relay's charge of some devices or, with no ids, of all that it holds.
	Devices func(relay string, ids ...string) map[string]sitewire.Device
	// Grants gives what a relay may start by itself, if that is known, and a channel that is closed when it changes.
	Grants func(relay string) (*sitewire.Grants, <-chan struct{})
	// Services has Salt's other requests, by command.
	Services map[string]NodeService
	Log      *slog.Logger

	pace pace
}

// relay is who a session is with.
type relay struct {
	Name string `cbor:"1,keyasint"`
	Site string `cbor:"2,keyasint"`
}

func relayOf(peer *x509.Certificate) relay {
	member := identity.Of(peer)
	return relay{member.Name, member.Site}
}

// RelayStreams gives the handlers for enrolled relays.
func (s *Server) RelayStreams() link.Mux {
	return link.Mux{
		sitewire.SessionStream: s.takeSession,
		sitewire.ReportStream:  s.takeReports,
		sitewire.SignInCall:    link.Handle(s.signIn),
		sitewire.RevisionCall:  link.Handle(s.revision),
		sitewire.BlobCall:      link.Handle(s.blob),
		sitewire.PillarCall:    link.Handle(s.pillar),
		sitewire.SiblingsCall:  link.Handle(s.siblings),
		sitewire.NodeCall:      link.Handle(s.node),
	}
}

// MasterStreams gives the handlers for the other masters.
func (s *Server) MasterStreams() link.Mux {
	return link.Mux{passedStream: s.Office.Serve(func(ctx context.Context, stream *link.Stream) error {
		var r relay
		if err := stream.Recv(&r); err != nil {
			return err
		}
		return s.serveSession(ctx, r, stream)
	})}
}

func (s *Server) takeSession(ctx context.Context, peer *x509.Certificate, stream *link.Stream) error {
	if leading, release := s.Office.Hold(ctx); leading != nil {
		defer release()
		return s.serveSession(leading, relayOf(peer), stream)
	}
	upper, err := s.Office.Dial(ctx, passedStream)
	if err != nil {
		return err
	}
	defer upper.Close()
	if err := upper.Send(relayOf(peer)); err != nil {
		return err
	}
	link.Splice(stream, upper)
	return nil
}
