package cluster

import (
	"context"
	"crypto/x509"
	"fmt"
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

// Revoke shuts a relay out for good. Each master hangs up on it as it learns of that.
func (c *Cluster) Revoke(ctx context.Context, relay string) error {
	m, err := c.find(ctx, identity.RoleRelay, relay)
	if err != nil {
		return err
	}
	return c.strike(ctx, m)
}

// RemoveMaster takes a master, given by name or address, out of the cluster for good, unless
// the rest would have no quorum. It may be this one. If it is running, it stops with [ErrRemoved].
func (c *Cluster) RemoveMaster(ctx context.Context, master string) (name string, err error) {
	m, err := c.find(ctx, identity.RoleMaster, master)
	if err != nil {
		return "", err
	}
	// A master that has left the group cannot see the second step through, so another takes both.
	masters := c.Masters()
	if i := slices.IndexFunc(masters, func(o consensus.Member) bool { return o.Name != m.Name && o.Voter && o.Reachable }); i >= 0 && m.Name == c.id.Name {
		s, err := c.Group.Dial(ctx, masters[i].Name, removeStream)
		if err != nil {
			return "", err
		}
		return m.Name, s.Call(ctx, m.Name, nil)
	}
	if err := c.Group.Remove(ctx, m.Name); err != nil {
		return "", err
	}
	return m.Name, c.strike(ctx, m)
}

func (c *Cluster) serveRemove(ctx context.Context, _ *x509.Certificate, name string) (string, error) {
	return c.RemoveMaster(context.WithoutCancel(ctx), name)
}

func (c *Cluster) strike(ctx context.Context, m Member) error {
	_, err := c.members.remove.Submit(ctx, removal{Name: m.Name, Time: time.Now()})
	if err == nil {
		c.log.Info("a "+m.Role+" has been removed", "name", m.Name)
	}
	return err
}

// find gives the one member with a name, or with an address, whose port may be left out.
func (c *Cluster) find(ctx context.Context, role, word string) (Member, error) {
	if err := c.Group.Sync(ctx); err != nil {
		return Member{}, err
	}
	host, port, _ := splitAddress(word, Port)
	var all, names []string
	var found Member
	for _, m := range c.members.list(role) {
		all = append(all, m.Name)
		if m.Name == word || slices.Contains(m.Addresses, joinAddress(host, port)) {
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

// Warnings says what an operator should know about the masters. It needs no quorum.
func (c *Cluster) Warnings() (warnings []string) {
	var voters int
	for _, m := range c.Masters() {
		if m.Voter {
			voters++
		}
		switch {
		case !m.Reachable:
			warnings = append(warnings, fmt.Sprintf("%s (%s) cannot be reached: start it, or run `brine master remove %[1]s`", m.Name, m.Address))
		case !m.Voter:
			warnings = append(warnings, m.Name+" is catching up, and has no vote yet")
		}
	}
	if voters > 0 && voters%2 == 0 {
		warnings = append(warnings, fmt.Sprintf("%d masters survive no more failures than %d: add or remove one", voters, voters-1))
	}
	if err := c.Group.Check(); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}
