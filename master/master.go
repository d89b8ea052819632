// Package master is one master of a cluster. It wires the packages below it
// together: start at [Open], and then [Master.Run].
package master

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/api"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/keyring"
	"github.com/brinemesh/brine/master/mine"
	"github.com/brinemesh/brine/master/owncert"
	"github.com/brinemesh/brine/master/saltapi"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// APIPort is where masters serve HTTPS unless they are told otherwise.
const APIPort = 4510

// MaxConnections is how many HTTPS connections a master holds at once. More wait.
const MaxConnections = 4096

// Config describes a master.
type Config struct {
	Cluster cluster.Config
	// Release is the program's version.
	Release string
	// Salt is the config whose folders and options this master gives the cluster. It may be nil.
	Salt *saltconf.Master
	// HTTPS is the address of the API; "" for none.
	HTTPS string
	// Certificate, if set, is what HTTPS is served with, in place of one from the cluster's authority.
	Certificate owncert.Files
	// Monitor is an address for metrics and probes, in plain HTTP and without a token; "" for none.
	Monitor string
	// Socket is the path of the API's Unix socket; "" for none.
	Socket string
	// Commands are the functions that brine_template_commands lets pillar call on this machine.
	Commands []*funcs.Func
	// HostStates are the states that it lets orchestrations run there.
	HostStates func() *state.Table
	// Wall is the clock that jobs are timed by; time.Now unless set.
	Wall func() time.Time
	Log  *slog.Logger
}

// Master is an open master, with the parts that its process may use.
type Master struct {
	api.Config
	// HTTPS is the address that was bound, or nil.
	HTTPS net.Addr
	API   *api.Server

	mine                           *mine.Store
	keyring                        *keyring.Store
	network, socket, monitor, rest net.Listener
	saltAPI                        *saltapi.Server
	tls                            *tls.Config
}

// Open locks the master's folder, binds its ports, and at the first start
// founds or joins a cluster. Call Run or Close next.
func Open(ctx context.Context, config Config) (_ *Master, err error) {
	m := &Master{}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	config.Cluster.Log = config.Log
	if m.Cluster, err = cluster.Open(ctx, config.Cluster); err != nil {
		return nil, err
	}
	if err := m.checkAccess(config); err != nil {
		return nil, err
	}
	if config.HTTPS != "" {
		if m.network, err = net.Listen("tcp", config.HTTPS); err != nil {
			return nil, fmt.Errorf("serve the API: %w", err)
		}
		m.HTTPS = m.network.Addr()
	}
	if config.Monitor != "" {
		if m.monitor, err = monitor.Listen(config.Monitor); err != nil {
			return nil, err
		}
	}
	if config.Socket != "" {
		if m.socket, err = listenSocket(config.Socket, config.socketMode()); err != nil {
			return nil, err
		}
	}
	if err := m.wire(config); err != nil {
		return nil, err
	}
	if err := m.openSaltAPI(config); err != nil {
		return nil, err
	}
	return m, nil
}

// Close releases a master that is not going to run.
func (m *Master) Close() {
	for _, l := range []net.Listener{m.network, m.socket, m.monitor, m.rest} {
		if l != nil {
			l.Close()
		}
	}
	if m.Cluster != nil {
		m.Cluster.Close()
	}
}

// Run serves until ctx ends or the master cannot go on, and then releases it.
func (m *Master) Run(ctx context.Context) error {
	defer m.Plugins.Pool.Retire()
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return m.Cluster.Run(running) })
	group.Go(func() error { return m.Revisions.Run(running) })
	group.Go(func() error { return m.keyring.Run(running) })
	group.Go(func() error { return m.API.Run(running) })
	// Callers wait in the listeners' queues until the state can be read.
	select {
	case <-m.Cluster.Group.Ready():
	case <-running.Done():
	}
	if m.monitor != nil {
		group.Go(func() error { return monitor.Serve(running, m.monitor, monitor.Handler(m.Status), m.Log) })
	}
	if m.socket != nil {
		group.Go(func() error { return m.API.ServeSocket(running, m.socket) })
	}
	if m.rest != nil {
		group.Go(func() error { return m.saltAPI.Serve(running, m.rest) })
	}
	if m.network != nil {
		group.Go(func() error {
			return m.API.ServeNetwork(running, tls.NewListener(netutil.LimitListener(m.network, MaxConnections), m.tls))
		})
	}
	return group.Wait()
}
