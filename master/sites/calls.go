package sites

import (
	"context"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
)

// grainsTimeout is how long a pillar request waits for its grains to be stored.
// Without a quorum they cannot be, but the pillar can still be rendered.
const grainsTimeout = 2 * time.Second

func (s *Server) signIn(ctx context.Context, peer *x509.Certificate, request sitewire.SignIn) (endpoint.KeyState, error) {
	wanted, err := s.Autosign(ctx, request)
	if err != nil {
		return "", err
	}
	state, err := s.Fleet.SignIn(ctx, relayOf(peer).Site, request, wanted)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a key was not recorded", "site", relayOf(peer).Site, "error", err)
	}
	return state, err
}

func (s *Server) revision(ctx context.Context, _ *x509.Certificate, _ any) (sitewire.Revision, error) {
	current, _ := s.Revisions.Refresh(ctx) // the last good one, and the store logs why
	return current.ForRelay(), nil
}

func (s *Server) blob(ctx context.Context, _ *x509.Certificate, hash string) ([]byte, error) {
	return s.Revisions.RelayBlob(ctx, hash)
}

// vouches checks that a relay may speak for a node. The answer is no refusal,
// since a master without a quorum may not have heard that the key was accepted.
func (s *Server) vouches(ctx context.Context, peer *x509.Certificate, id string) error {
	if site := relayOf(peer).Site; !s.Fleet.Belongs(ctx, id, site) {
		return fmt.Errorf("%.80q is not an accepted node of site %s", id, site)
	}
	return nil
}

func (s *Server) pillar(ctx context.Context, peer *x509.Certificate, request sitewire.PillarRequest) (sitewire.Answer, error) {
	if err := s.vouches(ctx, peer, request.ID); err != nil {
		return sitewire.Answer{}, err
	}
	var err error
	if request.Request.Grains, err = withID(request.Request.Grains, request.ID); err != nil {
		return sitewire.Answer{Refusal: "grains: " + err.Error()}, nil
	}
	if len(request.Request.Grains) > 0 {
		storing, cancel := context.WithTimeout(ctx, grainsTimeout)
		defer cancel()
		if err := s.Fleet.SetGrains(storing, request.ID, request.Request.Grains); err != nil {
			s.Log.Warn("a node's grains were not stored", "node", request.ID, "error", err)
		}
	}
	return s.Pillar(ctx, request)
}

// withID makes the id grain the proved id, as Salt does, since pillar trees
// choose secrets by it.
func withID(packed value.Packed, id string) (value.Packed, error) {
	grains, err := packed.Map()
	if err != nil || len(packed) == 0 || grains.Get("id") == id {
		return packed, err
	}
	grains.Set("id", id)
	return value.Pack(grains)
}

func (s *Server) node(ctx context.Context, peer *x509.Certificate, request sitewire.NodeRequest) (sitewire.Answer, error) {
	if err := s.vouches(ctx, peer, request.ID); err != nil {
		return sitewire.Answer{}, err
	}
	service := s.Services[request.Command]
	if service == nil {
		return sitewire.Answer{Refusal: fmt.Sprintf("the request %.40q is not supported by Brine", request.Command)}, nil
	}
	return service(ctx, request)
}

func (s *Server) siblings(ctx context.Context, peer *x509.Certificate, address string) (sitewire.Siblings, error) {
	r := relayOf(peer)
	return s.Fleet.Siblings(ctx, r.Site, r.Name, address)
}
