package cluster

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

// renewalPeriod is how often certificates are looked at.
const renewalPeriod = time.Hour

// serveRefresh keeps a relay told of the masters' addresses, and renews its certificate.
func (c *Cluster) serveRefresh(ctx context.Context, peer *x509.Certificate, s *link.Stream) error {
	return c.watchGrants(ctx, peer, func(grant identity.Grant) error { return s.Send(grant) })
}

// keepFresh does the same for this master.
func (c *Cluster) keepFresh(ctx context.Context) {
	select {
	case <-c.ready: // until then, a founder is known by having no addresses
	case <-ctx.Done():
		return
	}
	take := func(grant identity.Grant) error {
		if err := c.id.Take(grant); err != nil {
			c.log.Warn("this master's identity was not brought up to date", "error", err)
		}
		return nil
	}
	if err := c.watchGrants(ctx, c.id.Cert(), take); err != nil {
		c.log.Error("this master's certificate cannot be renewed", "error", err)
	}
}

// watchGrants gives a member a grant now, and another whenever there is news, until ctx ends.
func (c *Cluster) watchGrants(ctx context.Context, cert *x509.Certificate, give func(identity.Grant) error) (err error) {
	ticker := time.NewTicker(renewalPeriod)
	defer ticker.Stop()
	var told []string
	for {
		changed := c.members.changed.Next()
		grant := identity.Grant{Masters: c.masterAddresses(), Generation: c.id.Generation}
		if identity.Due(cert) {
			if cert, err = c.keys.ca.Issue(identity.Of(cert), identity.KeyOf(cert)); err != nil {
				return err
			}
			grant.Cert = cert.Raw
		}
		if grant.Cert != nil || !slices.Equal(grant.Masters, told) {
			if err := give(grant); err != nil {
				return err
			}
			told = grant.Masters
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}
