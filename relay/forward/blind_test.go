package forward

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

// tapped keeps all that passes a connection.
type tapped struct {
	net.Conn
	mu   sync.Mutex
	seen []byte
}

func (c *tapped) keep(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, p...)
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.keep(p[:n])
	return n, err
}

func (c *tapped) Write(p []byte) (int, error) {
	c.keep(p)
	return c.Conn.Write(p)
}

func TestAForwarderCarriesOnlyCiphertext(t *testing.T) {
	ca, err := identity.NewCA()
	member := func(m identity.Member) *identity.Identity {
		id, failed := ca.NewIdentity(m)
		if err := errors.Join(err, failed); err != nil {
			t.Fatal(err)
		}
		return id
	}
	master := member(identity.Member{Role: identity.RoleMaster})
	near, far := member(identity.Member{Role: identity.RoleRelay, Site: "near"}), member(identity.Member{Role: identity.RoleRelay, Site: "far"})
	up, atMaster := link.Pipe(near.Cert(), master.Cert())
	outer, atForwarder := link.Pipe(far.Cert(), near.Cert())

	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	var tap tapped
	serving.Go(func() {
		(&Server{Name: near.Name, Way: func() *Way { return &Way{up, []string{master.Name}} }}).Serve(ctx, atForwarder)
	})
	serving.Go(func() {
		_ = link.Serve(ctx, atMaster, func(ctx context.Context, _ *x509.Certificate, s *link.Stream) error {
			tap.Conn = s
			inner, err := link.Server(ctx, &tap, master.ServerTLS(), link.Options{})
			if err != nil {
				return err
			}
			return link.Serve(ctx, inner, link.Handle(func(_ context.Context, peer *x509.Certificate, text string) (string, error) {
				return text + " for " + identity.Of(peer).Site, nil
			}))
		}) // it ends with ctx
	})
	defer serving.Wait()
	defer stop()

	way, err := tunnel(ctx, outer, far.ClientTLS(identity.RoleMaster), link.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer way.Close()
	var reply string
	if err := link.Call(ctx, way, "pillar", "a password", &reply); err != nil || !strings.HasSuffix(reply, "password for far") {
		t.Fatalf("got %q, %v", reply, err)
	}
	tap.mu.Lock()
	defer tap.mu.Unlock()
	if len(tap.seen) == 0 || bytes.Contains(tap.seen, []byte("password")) || bytes.Contains(tap.seen, []byte("pillar")) {
		t.Errorf("the forwarder carried %q", tap.seen)
	}
}
