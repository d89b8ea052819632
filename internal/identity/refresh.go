package identity

import (
	"context"

	"github.com/brinemesh/brine/internal/link"
)

// RefreshStream is where a master sends a relay a [Grant] without secrets, at once and whenever there is news.
const RefreshStream = "cluster.refresh"

// TunnelStream carries another peer's whole connection, TLS and all, through a relay.
const TunnelStream = "cluster.tunnel"

// Refresh keeps the masters' addresses and the certificate up to date, until ctx or
// the connection ends. A relay runs it beside each connection to a master.
func (id *Identity) Refresh(ctx context.Context, master link.Conn) error {
	s, err := master.Open(ctx, RefreshStream)
	if err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, func() { s.Close() })()
	for {
		var grant Grant
		if err := s.Recv(&grant); err != nil {
			return err
		}
		if err := id.Take(grant); err != nil {
			return err
		}
	}
}

// Take records the news in a grant.
func (id *Identity) Take(grant Grant) error {
	return id.update(func(r *record) {
		if grant.Cert != nil {
			r.Cert = grant.Cert
		}
		if len(grant.Masters) > 0 {
			r.Masters = grant.Masters
		}
		r.Generation = max(r.Generation, grant.Generation)
	})
}
