// Package agentless makes hosts that have only an SSH server nodes of a site. For
// each job it logs in, copies the agent over unless that is there, and runs it for
// that job alone. Between jobs nothing runs on a host, and no connection is open.
//
// Start at [New] and [Hosts.Run].
package agentless

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
)

// loginsAtOnce bounds the hosts that are being logged in to or sent the agent.
const loginsAtOnce = 64

var (
	errStopping = errors.New("the relay was stopped")
	errDropped  = errors.New("the host was removed, or given to another relay")
)

// Store is what is kept of one host.
type Store interface {
	// Login asks the masters how to get in.
	Login(ctx context.Context) (sitewire.HostLogin, error)
	// Pinned gives the key that is pinned for an address, where "" is the host's own.
	Pinned(address string) string
	// Pin pins a key unless one is, and gives the one that holds.
	Pin(ctx context.Context, address, key string) (string, error)
}

// Config holds the collaborators.
type Config struct {
	Site endpoint.Site
	// Report attaches a host, which counts as up while trouble is empty.
	Report func(id string, node endpoint.Node, trouble string)
	Log    *slog.Logger
}

// Hosts is safe for concurrent use.
type Hosts struct {
	Config
	programs programs
	logins   chan struct{}
	life     context.Context
	stop     context.CancelCauseFunc
	workers  sync.WaitGroup

	mu    sync.Mutex // also guards each host's jobs
	hosts map[string]*host
}

// New returns a holder of no hosts.
func New(config Config) *Hosts {
	all := &Hosts{Config: config, logins: make(chan struct{}, loginsAtOnce), hosts: map[string]*host{}}
	all.life, all.stop = context.WithCancelCause(context.Background())
	return all
}

// Run returns once ctx has ended, and with it every job.
func (all *Hosts) Run(ctx context.Context) {
	<-ctx.Done()
	all.mu.Lock()
	all.stop(errStopping)
	all.mu.Unlock()
	all.workers.Wait()
}

// Take begins to serve a host.
func (all *Hosts) Take(id string, store Store) {
	h := &host{Hosts: all, id: id, store: store, turns: make(chan struct{}, jobsAtOnce)}
	h.ctx, h.end = context.WithCancelCause(all.life)
	all.mu.Lock()
	all.hosts[id] = h
	all.mu.Unlock()
	h.report("no job has tried it yet")
}

// Drop ends a host's jobs. It ignores an id that is no host's.
func (all *Hosts) Drop(id string) {
	all.mu.Lock()
	h := all.hosts[id]
	delete(all.hosts, id)
	all.mu.Unlock()
	if h != nil {
		h.Close()
	}
}
