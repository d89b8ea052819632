package consensus

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

// WhileLeader has fn run in each term that this master leads, once it has applied all
// that earlier leaders committed. ctx ends with the term, and fn must then return.
// A command submitted under ctx takes effect in that term or not at all. Call it before Run.
func (g *Group) WhileLeader(fn func(ctx context.Context)) { g.duties = append(g.duties, fn) }

// IsLeader reports whether this master leads, and has applied all that earlier leaders committed.
func (g *Group) IsLeader() bool { return g.leadsIn(g.leading.Load()) }

// Changed gives a channel that is closed at the next change of leader, or of the masters that can be reached.
func (g *Group) Changed() <-chan struct{} { return g.changed.Next() }

// Leader gives the leader's name and address, or empty strings if none is known.
func (g *Group) Leader() (name, address string) {
	if name = g.leaderName(); name == "" {
		return "", ""
	}
	return name, g.network.Address(name)
}

func (g *Group) leaderName() string {
	r := g.raft.Load()
	if r == nil {
		return ""
	}
	_, id := r.LeaderWithID()
	return string(id)
}

func (g *Group) leadsIn(term uint64) bool {
	r := g.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

// tenureKey finds, in a WhileLeader context, its tenure.
type tenureKey struct{ group *Group }

func (g *Group) lead(ctx context.Context) {
	var term uint64
	elected := func() bool {
		term = g.raft.Load().CurrentTerm()
		return g.leadsIn(term)
	}
	for ctx.Err() == nil && g.changed.Until(ctx, elected) == nil {
		g.serveTerm(ctx, term)
	}
}

func (g *Group) serveTerm(ctx context.Context, term uint64) {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, tenureKey{g}, term))
	var work sync.WaitGroup
	work.Go(func() {
		// The empty entry is the barrier. It also tells every master that the earlier terms are over.
		for g.Sync(ctx) != nil {
			if !wake.Sleep(ctx, tick) {
				return
			}
		}
		g.leading.Store(term)
		g.changed.Fire()
		for _, duty := range g.duties {
			work.Go(func() { duty(ctx) })
		}
	})
	_ = g.changed.Until(ctx, func() bool { return !g.leadsIn(term) }) // or the group stops
	cancel()
	work.Wait()
}

// handOver makes another voter the leader, which is far quicker than an election after a timeout.
func (g *Group) handOver() {
	members := g.Members()
	i := slices.IndexFunc(members, func(m Member) bool { return m.Voter && m.Reachable && m.Name != g.name })
	if i < 0 || !g.IsLeader() {
		return
	}
	ctx, cancel := context.WithTimeout(g.life, 2*g.timeout)
	defer cancel()
	heir := members[i].Name
	if err := await(ctx, g.raft.Load().LeadershipTransferToServer(raft.ServerID(heir), raft.ServerAddress(heir))); err != nil {
		g.log.Debug("leadership was not handed over", "to", heir, "error", err)
	}
}

// DialLeader opens a stream to the leader, which may be this master. It waits
// briefly for an election, and then fails with ErrNoLeader.
func (g *Group) DialLeader(ctx context.Context, stream string) (*link.Stream, error) {
	var s *link.Stream
	err := g.withLeader(ctx, func(conn link.Conn, _ uint64) (again bool, err error) {
		if conn == nil {
			if !g.IsLeader() {
				return true, nil
			}
			s, err = g.Dial(ctx, g.name, stream)
		} else {
			s, err = conn.Open(ctx, stream)
		}
		return err != nil, nil
	})
	return s, err
}

// withLeader calls try with the connection to the leader (nil if that is this master)
// and the term, until it no longer asks for another go or the wait for a leader is over.
func (g *Group) withLeader(ctx context.Context, try func(conn link.Conn, term uint64) (again bool, err error)) error {
	var deadline time.Time
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		changed := g.changed.Next()
		if conn, term, ok := g.findLeader(); ok {
			if again, err := try(conn, term); !again {
				return err
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(g.patience())
		}
		if time.Now().After(deadline) || g.hopeless() {
			return fmt.Errorf("%w: %s", ErrNoLeader, g.diagnose())
		}
		select {
		case <-changed:
		case <-time.After(g.timeout / 10):
		case <-ctx.Done():
		case <-g.life.Done():
			return fmt.Errorf("%w: %w", ErrNoLeader, errStopped)
		}
	}
}

func (g *Group) findLeader() (conn link.Conn, term uint64, ok bool) {
	name := g.leaderName()
	if name == "" {
		return nil, 0, false
	}
	if name != g.name {
		conn = g.peers.live(name)
	}
	return conn, g.raft.Load().CurrentTerm(), name == g.name || conn != nil
}

// hopeless reports whether quorum has been lost for so long that nobody should be kept waiting.
func (g *Group) hopeless() bool {
	if g.raft.Load() == nil || g.leaderName() != "" || time.Since(*g.lastLed.Load()) < g.patience() {
		return false
	}
	voters, away := census(g.Members())
	return voters > 0 && !isQuorum(voters-len(away), voters)
}

// diagnose says why there is no leader, and what to do about it.
func (g *Group) diagnose() string {
	voters, away := census(g.Members())
	switch {
	case voters == 0:
		return "this master is still joining; try again shortly"
	case isQuorum(voters-len(away), voters):
		return "the masters are electing one; try again shortly"
	}
	return fmt.Sprintf("quorum is lost, since %d of %d masters cannot be reached: %s. Start them again, or if they are gone for good, "+
		"stop this one and run `brine master recover --data DIR`", len(away), voters, strings.Join(away, ", "))
}
