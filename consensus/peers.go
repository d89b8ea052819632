package consensus

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

const dialTimeout = 5 * time.Second

// peers holds one connection to each master.
type peers struct {
	network Network
	changed *wake.Signal
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	dialers sync.WaitGroup

	mu       sync.Mutex
	attempts map[string]*attempt // the latest for each master
}

// attempt is one dial. Its other fields are set before done is closed.
type attempt struct {
	done chan struct{}
	conn link.Conn
	err  error
}

func (a *attempt) live() bool {
	return wake.Closed(a.done) && a.err == nil && !wake.Closed(a.conn.Done())
}

func newPeers(network Network, changed *wake.Signal, log *slog.Logger) *peers {
	p := &peers{network: network, changed: changed, log: log, attempts: map[string]*attempt{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// live gives the connection to a master if there is one now, and otherwise nil.
func (p *peers) live(name string) link.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.attempts[name]; a != nil && a.live() {
		return a.conn
	}
	return nil
}

// get gives the connection to a master, dialling if need be.
func (p *peers) get(ctx context.Context, name string) (link.Conn, error) {
	a := p.ensure(name)
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ensure starts a dial, unless one is under way or its connection still stands.
func (p *peers) ensure(name string) *attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.attempts[name]
	if last != nil && (!wake.Closed(last.done) || last.live()) {
		return last
	}
	a := &attempt{done: make(chan struct{})}
	if p.ctx.Err() != nil {
		a.err = errStopped
		close(a.done)
		return a
	}
	p.attempts[name] = a
	p.dialers.Go(func() { p.dial(name, a, last != nil && last.err != nil) })
	return a
}

func (p *peers) dial(name string, a *attempt, failedBefore bool) {
	ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
	defer cancel()
	conn, err := p.network.Dial(ctx, name)
	if a.conn = conn; err != nil {
		a.err = fmt.Errorf("cannot reach %s: %w", name, err)
	}
	close(a.done)
	switch {
	case err == nil:
		p.changed.Fire()
		if failedBefore {
			p.log.Info("a master can be reached", "master", name)
		}
	case !failedBefore && p.ctx.Err() == nil:
		p.log.Warn("a master cannot be reached", "master", name, "error", err)
	}
}

// retain hangs up on every master but the named.
func (p *peers) retain(names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, a := range p.attempts {
		if wake.Closed(a.done) && !slices.Contains(names, name) {
			if a.err == nil {
				a.conn.Close()
			}
			delete(p.attempts, name)
		}
	}
}

func (p *peers) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.dialers.Wait()
	p.retain(nil)
}

// keepConnected holds a connection to every other member, so that an election never waits for a handshake.
func (g *Group) keepConnected(ctx context.Context) {
	var before []string
	every(ctx, tick, func() {
		names := []string{g.name}
		for _, server := range g.servers() {
			if name := string(server.ID); name != g.name {
				names = append(names, name)
				g.peers.ensure(name)
			}
		}
		if leader := g.leaderName(); leader != "" && !slices.Contains(names, leader) {
			names = append(names, leader) // a joiner hears from it before it knows the members
			g.peers.ensure(leader)
		}
		g.peers.retain(append(before, names...)) // a tick late, to let a last reply through
		before = names
	})
}

// Dial opens a stream to a master, on the connection that the group keeps to it.
func (g *Group) Dial(ctx context.Context, member, stream string) (*link.Stream, error) {
	conn, err := g.peers.get(ctx, member)
	if err != nil {
		return nil, err
	}
	return conn.Open(ctx, stream)
}
