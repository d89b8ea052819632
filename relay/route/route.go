// Package route finds a relay's way up to a master.
package route

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/relay/uplink"
)

const (
	dialTimeout  = 5 * time.Second
	refreshRetry = 10 * time.Second
)

// Finder dials the masters that an identity knows of.
type Finder struct {
	Identity *identity.Identity
	Link     link.Options
	Log      *slog.Logger

	last string // the address of the master that was used last
}

// Connect reaches a master, trying the one that it used last after the others.
func (f *Finder) Connect(ctx context.Context) (uplink.Route, error) {
	addresses := slices.Clone(f.Identity.Masters())
	if i := slices.Index(addresses, f.last); i >= 0 {
		addresses = slices.Concat(addresses[i+1:], addresses[:i+1])
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := link.DialAny(ctx, addresses, f.Identity.ClientTLS(identity.RoleMaster), f.Link)
	if err != nil {
		return uplink.Route{}, err
	}
	f.last = conn.RemoteAddr().String()
	go f.keepFresh(conn)
	return uplink.Route{Conn: conn, Path: []string{identity.Of(conn.Peer()).Name}}, nil
}

// keepFresh learns of new masters and renews the certificate while conn lasts.
func (f *Finder) keepFresh(conn link.Conn) {
	for {
		err := f.Identity.Refresh(context.Background(), conn)
		f.Log.Debug("the masters' addresses are not being refreshed", "error", err)
		select {
		case <-time.After(refreshRetry):
		case <-conn.Done():
			return
		}
	}
}
