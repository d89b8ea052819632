package cluster

import (
	"context"
	"crypto/x509"
	"errors"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

const helloStream = "cluster.hello"

// hello is a master's first word to another. It is how one that has moved is found
// again, even when there can be no quorum until it is.
type hello struct {
	Addresses []string `cbor:"1,keyasint"`
}

// welcome answers it. A refusal is for good.
type welcome struct {
	Refusal string `cbor:"1,keyasint,omitempty"`
}

// network is the cluster as a [consensus.Network].
type network struct{ *Cluster }

func (n network) Address(name string) string {
	addresses := n.addresses
	if name != n.id.Name {
		addresses = n.members.locate(name)
	}
	if len(addresses) == 0 {
		return ""
	}
	return addresses[0]
}

func (n network) Dial(ctx context.Context, name string) (link.Conn, error) {
	if name == n.id.Name {
		return n.Connect(ctx, n.id)
	}
	conn, err := link.DialAny(ctx, n.members.locate(name), n.id.MasterTLS(name), n.link)
	if err != nil {
		return nil, err
	}
	var w welcome
	if err = link.Call(ctx, conn, helloStream, hello{Addresses: n.addresses}, &w); err == nil && w.Refusal != "" {
		err = errors.New(w.Refusal)
		n.end(refusal{ErrRemoved, err}) // MasterTLS has made sure that the peer is of no older generation
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *Cluster) serveHello(_ context.Context, peer *x509.Certificate, h hello) (welcome, error) {
	addresses, err := parseAddresses(h.Addresses, Port)
	if err == nil {
		c.members.hear(identity.Of(peer).Name, addresses)
	}
	return welcome{}, err
}

// masterAddresses lists where the masters are, this one first.
func (c *Cluster) masterAddresses() []string {
	addresses := append([]string{}, c.addresses...)
	for _, m := range c.members.list(identity.RoleMaster) {
		if m.Name != c.id.Name {
			addresses = append(addresses, m.Addresses...)
		}
	}
	return addresses
}
