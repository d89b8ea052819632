package consensus

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/link"
)

// Member is a master of the group, as this one sees it.
type Member struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Leader  bool   `json:"leader"`
	// Voter is false while the master is still catching up after it joined.
	Voter bool `json:"voter"`
	// Reachable says whether this master has a connection to it.
	Reachable bool `json:"reachable"`
}

// Members lists the masters, by name. It needs no quorum, and is empty before Run.
func (g *Group) Members() []Member {
	var members []Member
	leader := g.leaderName()
	for _, server := range g.servers() {
		name := string(server.ID)
		reachable := name == g.name || g.peers.live(name) != nil
		members = append(members, Member{
			Name: name, Address: g.network.Address(name),
			Leader: name == leader && reachable, Voter: server.Suffrage == raft.Voter, Reachable: reachable,
		})
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// Link describes this master's connection to another, if it has one.
func (g *Group) Link(member string) (transport string, roundTrip time.Duration, ok bool) {
	conn := g.peers.live(member)
	if conn == nil {
		return "", 0, false
	}
	return conn.Transport(), conn.RTT(), true
}

// Progress gives raft's term, and the last entries that are committed and applied. All are zero before Run.
func (g *Group) Progress() (term, committed, applied uint64) {
	r := g.raft.Load()
	if r == nil {
		return 0, 0, 0
	}
	return r.CurrentTerm(), r.CommitIndex(), r.AppliedIndex()
}

func (g *Group) servers() []raft.Server {
	r := g.raft.Load()
	if r == nil {
		return nil
	}
	return r.GetConfiguration().Configuration().Servers
}

// The kinds of membership change.
const (
	changeAdd     = "add"
	changePromote = "promote"
	changeRemove  = "remove"
)

type memberChange struct {
	Kind string `cbor:"1,keyasint"`
	Name string `cbor:"2,keyasint"`
}

// Add makes a master a member that gets the log but has no vote, unless it is a member already.
func (g *Group) Add(ctx context.Context, name string) error {
	return g.change(ctx, memberChange{changeAdd, name})
}

// Promote gives a member a vote. It should have caught up first.
func (g *Group) Promote(ctx context.Context, name string) error {
	return g.change(ctx, memberChange{changePromote, name})
}

// Remove takes a master out of the group, if it is in, unless the rest would have no quorum.
func (g *Group) Remove(ctx context.Context, name string) error {
	return g.change(ctx, memberChange{changeRemove, name})
}

// change tries again when in doubt, since making a change twice does no harm.
func (g *Group) change(ctx context.Context, c memberChange) error {
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	var doubt string
	err := g.withLeader(ctx, func(leader link.Conn, _ uint64) (bool, error) {
		var v verdict
		if leader == nil {
			v = g.reconfigure(ctx, c)
		} else if err := link.Call(ctx, leader, changeStream, c, &v); err != nil {
			v = verdict{Doubt: err.Error()}
		}
		doubt = cmp.Or(v.Doubt, doubt)
		return v.Again || v.Doubt != "", v.refusal()
	})
	if doubt != "" && errors.Is(err, ErrNoLeader) {
		return g.uncertain(errors.New(doubt)).err
	}
	return err
}

func (g *Group) serveChange(ctx context.Context, _ *x509.Certificate, c memberChange) (verdict, error) {
	return g.reconfigure(ctx, c), nil
}

func (g *Group) reconfigure(ctx context.Context, c memberChange) verdict {
	// One at a time, so that each is checked against the members that it will change.
	g.changing.Lock()
	defer g.changing.Unlock()
	if !g.IsLeader() {
		return verdict{Again: true}
	}
	r, members := g.raft.Load(), g.Members()
	id, address := raft.ServerID(c.Name), raft.ServerAddress(c.Name)
	i := slices.IndexFunc(members, func(m Member) bool { return m.Name == c.Name })
	switch {
	case c.Kind == changeAdd:
		g.peers.ensure(c.Name)
		return judge(await(ctx, r.AddNonvoter(id, address, 0, g.patience())))
	case c.Kind == changePromote && i >= 0:
		return judge(await(ctx, r.AddVoter(id, address, 0, g.patience())))
	case c.Kind == changeRemove && i < 0:
		return verdict{}
	case c.Kind == changeRemove:
		if err := checkQuorum(slices.Delete(members, i, i+1)); err != nil {
			return verdict{Refusal: fmt.Sprintf("cannot remove %s: %v", c.Name, err)}
		}
		return judge(await(ctx, r.RemoveServer(id, 0, g.patience())))
	}
	return verdict{Refusal: fmt.Sprintf("cannot %s %s: it is not a member", c.Kind, c.Name)}
}

func checkQuorum(members []Member) error {
	voters, away := census(members)
	switch reachable := voters - len(away); {
	case voters == 0:
		return errors.New("it is the last master; join another first, or just stop it to end the cluster")
	case !isQuorum(reachable, voters):
		return fmt.Errorf("only %d of the other %d masters can be reached, which is no quorum; remove or start the absent ones first", reachable, voters)
	}
	return nil
}

// census counts the voters, and describes those that cannot be reached.
func census(members []Member) (voters int, away []string) {
	for _, m := range members {
		if m.Voter {
			voters++
			if !m.Reachable {
				away = append(away, fmt.Sprintf("%s (%s)", m.Name, m.Address))
			}
		}
	}
	return voters, away
}

func isQuorum(some, voters int) bool { return some > voters/2 }
