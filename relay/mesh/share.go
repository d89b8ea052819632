package mesh

import (
	"context"
	"crypto/x509"
	"errors"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/tree"
)

// blobCall asks a sibling for a blob of a state tree, by its hash.
const blobCall = "relay/blob"

// FromSibling gets a blob from the sibling that fetches for the site, so that it
// crosses the site's link once. It gives nil if that is this relay, or fails.
//
// That sibling is the one with the lowest address. Requests only ever go to a
// lower one, so they cannot circle while the relays disagree about who is alive.
func (m *Mesh) FromSibling(ctx context.Context, hash string) (blob []byte) {
	keeper := m.ForwardAddress()
	for _, s := range m.siblings() {
		keeper = min(keeper, s.Forward)
	}
	if keeper == m.ForwardAddress() {
		return nil
	}
	dialling, cancel := context.WithTimeout(ctx, headStart)
	defer cancel()
	conn, err := link.Dial(dialling, keeper, m.Identity.ClientTLS(identity.RoleRelay), link.Options{})
	if err == nil {
		defer conn.Close()
		err = link.Call(ctx, conn, blobCall, hash, &blob)
	}
	if err != nil || tree.HashOf(blob) != hash {
		m.config.Log.Debug("a sibling did not supply a file", "sibling", keeper, "error", err)
		return nil
	}
	return blob
}

func (m *Mesh) share(blobs tree.Fetch) link.Handler {
	return link.Handle(func(ctx context.Context, peer *x509.Certificate, hash string) ([]byte, error) {
		if identity.Of(peer).Site != m.Identity.Site {
			return nil, errors.New("files are shared within a site only")
		}
		return blobs(ctx, hash)
	})
}
