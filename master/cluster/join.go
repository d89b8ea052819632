package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	maxJoinRequest = 8 << 10
	settlePause    = 250 * time.Millisecond
)

// serveJoin is all that a peer without a certificate can reach.
func (c *Cluster) serveJoin(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
	s.SetLimit(maxJoinRequest)
	var request identity.JoinRequest
	if err := s.Recv(&request); err != nil {
		return err
	}
	s.SetLimit(link.DefaultMaxMessage)
	grant, err := c.grant(ctx, request)
	if err != nil {
		return err
	}
	if grant.Refusal != "" {
		c.log.Warn("refused a join", "from", s.RemoteAddr().String(), "reason", grant.Refusal)
	}
	return s.Send(grant)
}

func (c *Cluster) grant(ctx context.Context, request identity.JoinRequest) (identity.Grant, error) {
	m, err := c.candidate(request)
	if err != nil {
		return identity.Grant{Refusal: err.Error()}, nil
	}
	reason, err := c.members.redeem.Submit(ctx, redemption{Hash: hashSecret(request.Secret), Member: m})
	if err != nil || reason != "" {
		return identity.Grant{Refusal: reason}, err
	}
	cert, err := c.keys.ca.Issue(m.who(), m.Key)
	if err != nil {
		return identity.Grant{}, err
	}
	grant := identity.Grant{CA: c.id.CA.Raw, Cert: cert.Raw, Masters: c.masterAddresses(), Generation: c.id.Generation}
	if m.Role == identity.RoleMaster {
		if err := c.Group.Add(ctx, m.Name); err != nil {
			return identity.Grant{}, err
		}
		grant.Secrets = c.keys.encoded
	}
	c.log.Info("a "+m.Role+" has joined", "name", m.Name)
	return grant, nil
}

// candidate checks all of a request but its token.
func (c *Cluster) candidate(request identity.JoinRequest) (Member, error) {
	if !request.Proven() {
		return Member{}, errors.New("the join request is not signed by its key")
	}
	if err := identity.CheckRole(request.Role, request.Site); err != nil {
		return Member{}, err
	}
	who := identity.NewMember(request.Role, request.Site, request.Key)
	if who.Role != identity.RoleMaster {
		return newMember(who, request.Key, nil), nil
	}
	who.Generation = c.id.Generation
	addresses, err := parseAddresses(request.Addresses, Port)
	return newMember(who, request.Key, addresses), err
}

// settle makes this master a full member, however long that takes.
func (c *Cluster) settle(ctx context.Context) {
	for err := c.trySettle(ctx); err != nil; err = c.trySettle(ctx) {
		c.log.Debug("this master is not ready yet", "error", err)
		if !wake.Sleep(ctx, settlePause) {
			return
		}
	}
	close(c.ready)
}

func (c *Cluster) trySettle(ctx context.Context) error {
	if err := c.Group.Sync(ctx); err != nil {
		return err
	}
	if m, _ := c.members.get(c.id.Name); m.who() != c.id.Member || !slices.Equal(m.Addresses, c.addresses) {
		if _, err := c.members.enrol.Submit(ctx, newMember(c.id.Member, identity.KeyOf(c.id.Cert()), c.addresses)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.Masters(), func(m consensus.Member) bool { return m.Name == c.id.Name && m.Voter }) {
		return nil
	}
	// With a vote, this master counts toward the majority that holds each blob.
	if _, err := c.Blobs.Repair(ctx); err != nil {
		return err
	}
	if err := c.Group.Promote(ctx, c.id.Name); err != nil {
		return err
	}
	c.log.Info("this master has caught up, and has a vote")
	return c.Group.Sync(ctx)
}

// EnrolLocal gives the identity of a relay that runs in this process, and is kept in dir.
// It needs Run, and only the first time, a quorum.
func (c *Cluster) EnrolLocal(ctx context.Context, dir, site string) (*identity.Identity, error) {
	id, err := c.localIdentity(dir, site)
	if err != nil {
		return nil, err
	}
	select {
	case <-c.Group.Ready():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if m, known := c.members.get(id.Name); m.removed() {
		return nil, fmt.Errorf("the relay %s was revoked: delete %s to start a new one here", m.Name, dir)
	} else if !known {
		_, err = c.members.enrol.Submit(ctx, newMember(id.Member, identity.KeyOf(id.Cert()), nil))
	}
	return id, err
}

func (c *Cluster) localIdentity(dir, site string) (*identity.Identity, error) {
	if err := identity.CheckRole(identity.RoleRelay, site); err != nil {
		return nil, err
	}
	id, err := identity.Load(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if id, err = c.keys.ca.NewIdentity(identity.Member{Role: identity.RoleRelay, Site: site}); err != nil {
			return nil, err
		}
		return id, id.Save(dir)
	case err != nil:
		return nil, err
	case !id.CA.Equal(c.id.CA):
		return nil, fmt.Errorf("the relay in %s %w than the master in %s: delete its folder to start a new one", dir, identity.ErrForeign, c.Dir.Path)
	case id.Site != site:
		return nil, fmt.Errorf("the relay in %s serves the site %s, not %s", dir, id.Site, site)
	}
	return id, nil
}
