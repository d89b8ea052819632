package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/suggest"
)

const removeStream = "cluster.remove"

// Masters lists the masters as this one sees them. It needs no quorum.
func (c *Cluster) Masters() []consensus.Member { return c.Group.Members() }

// Relays lists the relays that are enrolled, by name. It may be called in a view.
func (c *Cluster) Relays() []Member { return c.members.list(identity.RoleRelay) }

// OnRemove has fn called in the command that removes a master or revokes a relay,
// so it must be as deterministic as one. Call it before Run.
func (c *Cluster) OnRemove(fn func(tx *consensus.Tx, m Member)) {
	c.members.onRemove = append(c.members.onRemove, fn)
}

// Revoke shuts a relay out for good, in a user's name. Each master hangs up on it as it learns of that.
func (c *Cluster) Revoke(ctx context.Context, user, relay string) error {
	m, err := c.find(ctx, identity.RoleRelay, relay)
	if err != nil {
		return err
	}
	return c.strike(ctx, removal{Name: m.Name, By: user})
}

// RemoveMaster takes a master, given by name or address, out of the cluster for good, unless
// the rest would have no quorum. It may be this one. If it is running, it stops with [ErrRemoved].
func (c *Cluster) RemoveMaster(ctx context.Context, user, master string) (name string, err error) {
	m, err := c.find(ctx, identity.RoleMaster, master)
	if err != nil {
		return "", err
	}
	r, masters := removal{Name: m.Name, By: user}, c.Masters()
	other := slices.IndexFunc(masters, func(o consensus.Member) bool { return o.Name != m.Name && o.Voter && o.Reachable })
	if m.Name != c.id.Name || other < 0 {
		return m.Name, c.expel(ctx, r)
	}
	// Once out of the group, this master could not see the removal through.
	s, err := c.Group.Dial(ctx, masters[other].Name, removeStream)
	var refused string
	if err == nil {
		err = s.Call(ctx, r, &refused)
	}
	if refused != "" {
		err = refuse(consensus.ErrRefused, "%s", refused)
	}
	return m.Name, err
}

func (c *Cluster) serveRemove(ctx context.Context, _ *x509.Certificate, r removal) (refused string, err error) {
	if err = c.expel(context.WithoutCancel(ctx), r); errors.Is(err, consensus.ErrRefused) {
		return err.Error(), nil
	}
	return "", err
}

// expel takes away a master's vote, and then the trust that it needed for the quorum of that step.
func (c *Cluster) expel(ctx context.Context, r removal) error {
	if err := c.Group.Remove(ctx, r.Name); err != nil {
		return err
	}
	return c.strike(ctx, r)
}

func (c *Cluster) strike(ctx context.Context, r removal) error {
	r.Time = time.Now()
	_, err := c.members.remove.Submit(ctx, r)
	if err == nil {
		c.log.Info("a member has been removed", "name", r.Name, "user", r.By)
	}
	return err
}

// find gives the one member with a name, or with an address, whose port may be left out.
func (c *Cluster) find(ctx context.Context, role, word string) (Member, error) {
	if err := c.Group.Sync(ctx); err != nil {
		return Member{}, err
	}
	at := func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return word == address || word == host
	}
	var all, names []string
	var found Member
	for _, m := range c.members.list(role) {
		all = append(all, m.Name)
		if m.Name == word || slices.ContainsFunc(m.Addresses, at) {
			found, names = m, append(names, m.Name)
		}
	}
	switch {
	case len(names) == 1:
		return found, nil
	case len(names) > 1:
		return Member{}, refuse(ErrInvalid, "%s is the address of %s: give a name", word, strings.Join(names, " and of "))
	}
	return Member{}, refuse(ErrUnknown, "there is no %s %.80q: see `brine status`%s", role, word, suggest.Hint(word, all))
}
