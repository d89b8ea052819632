// Package clustertest runs real masters in a test's process, on loopback.
//
//	var stores [3]*jobs.Store
//	masters := clustertest.Start(t, 3, func(i int, c *cluster.Cluster) { stores[i] = jobs.New(c.Group) })
//	masters.Stop(masters.Leader())
package clustertest

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/cluster"
)

// patience bounds each wait. It is long, since the machine may be loaded.
const patience = 2 * time.Minute

// Setup wires features to master i, at each of its starts, before it runs.
type Setup func(i int, c *cluster.Cluster)

// Masters is a cluster whose masters are numbered from 0. The test's end stops them.
type Masters struct {
	t     testing.TB
	dir   string
	setup Setup

	mu   sync.Mutex
	runs map[int]*run
}

type run struct {
	cluster *cluster.Cluster
	stop    context.CancelFunc
	ended   chan struct{}
	err     error
}

// One starts a cluster of one master. setup may be nil.
func One(t testing.TB, setup func(*cluster.Cluster)) *cluster.Cluster {
	t.Helper()
	return Start(t, 1, func(_ int, c *cluster.Cluster) {
		if setup != nil {
			setup(c)
		}
	}).Master(0)
}

// Start starts a cluster, and returns once every master has a vote. setup may be nil.
func Start(t testing.TB, size int, setup Setup) *Masters {
	t.Helper()
	m := &Masters{t: t, dir: t.TempDir(), setup: setup, runs: map[int]*run{}}
	t.Cleanup(func() {
		for i := range m.runs {
			m.Stop(i)
		}
	})
	for i := range size {
		m.Join(i)
	}
	return m
}

// Dir is the data folder of master i.
func (m *Masters) Dir(i int) string { return filepath.Join(m.dir, fmt.Sprint("m", i)) }

// Master gives the latest run of master i.
func (m *Masters) Master(i int) *cluster.Cluster { return m.run(i).cluster }

func (m *Masters) run(i int) *run {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[i]
}

// Join starts master i for the first time, and waits until it is ready. The first founds the cluster.
func (m *Masters) Join(i int) *cluster.Cluster {
	m.t.Helper()
	var token string
	if m.run(0) != nil {
		token = m.Token(identity.RoleMaster, "")
	}
	m.start(i, token)
	return m.Await(i)
}

// Restart starts master i on its folder, at a new port, and does not wait for a quorum.
func (m *Masters) Restart(i int) *cluster.Cluster {
	m.t.Helper()
	if m.run(i) != nil {
		m.Stop(i)
	}
	return m.start(i, "")
}

// RestartInPlace is Restart at the same port, which another test may have taken meanwhile.
// Use it only where nothing that is running could tell of the new port.
func (m *Masters) RestartInPlace(i int) *cluster.Cluster {
	m.t.Helper()
	m.Stop(i)
	return m.startAt(i, "", m.Master(i).Addresses()[0])
}

func (m *Masters) start(i int, token string) *cluster.Cluster {
	m.t.Helper()
	return m.startAt(i, token, "127.0.0.1:0")
}

func (m *Masters) startAt(i int, token, address string) *cluster.Cluster {
	m.t.Helper()
	c, err := cluster.Open(m.t.Context(), cluster.Config{
		Dir: m.Dir(i), Listen: address, Join: token, Timeout: time.Second, Link: link.Options{Timeout: 20 * time.Second},
		Log: slog.New(slog.NewTextHandler(m.t.Output(), nil)).With("on", i),
	})
	if err != nil {
		m.t.Fatal(err)
	}
	if m.setup != nil {
		m.setup(i, c)
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &run{cluster: c, stop: stop, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = c.Run(ctx)
	}()
	m.mu.Lock()
	m.runs[i] = r
	m.mu.Unlock()
	m.await(i, c.Group.Ready())
	return c
}

// Await waits until master i is [cluster.Cluster.Ready].
func (m *Masters) Await(i int) *cluster.Cluster {
	m.t.Helper()
	m.await(i, m.Master(i).Ready())
	return m.Master(i)
}

func (m *Masters) await(i int, event <-chan struct{}) {
	m.t.Helper()
	select {
	case <-event:
	case <-m.run(i).ended:
		select {
		case <-event:
		default:
			m.t.Fatalf("master %d has stopped: %v", i, m.run(i).err)
		}
	case <-time.After(patience):
		m.t.Fatalf("master %d is not ready", i)
	}
}

// Stop stops master i, if it is running. A leader hands over first.
func (m *Masters) Stop(i int) {
	r := m.run(i)
	r.stop()
	<-r.ended
}

// Wait gives what Run returned on master i, once it has.
func (m *Masters) Wait(i int) error {
	r := m.run(i)
	<-r.ended
	return r.err
}

// Leader waits until a master leads, and gives its number.
func (m *Masters) Leader() (leader int) {
	m.t.Helper()
	m.Eventually("a master leads", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		for i, r := range m.runs {
			if leader = i; r.cluster.Group.IsLeader() {
				return true
			}
		}
		return false
	})
	return leader
}

// Eventually waits until something holds for which there is no event.
func (m *Masters) Eventually(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); <-time.After(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatal("gave up waiting until ", what)
		}
	}
}

// Token makes a join token.
func (m *Masters) Token(role, site string) string {
	m.t.Helper()
	token, _, err := m.Master(m.Leader()).CreateToken(m.t.Context(), role, site, 0)
	if err != nil {
		m.t.Fatal(err)
	}
	return token
}

// Relay enrols a relay, whose identity lies in a folder of its own.
func (m *Masters) Relay(site string) *identity.Identity {
	m.t.Helper()
	id, err := identity.Join(m.t.Context(), m.Token(identity.RoleRelay, site), identity.JoinOptions{Dir: m.t.TempDir(), Role: identity.RoleRelay})
	if err != nil {
		m.t.Fatal(err)
	}
	return id
}

// Connect connects a relay to master i, in memory.
func (m *Masters) Connect(i int, relay *identity.Identity) link.Conn {
	m.t.Helper()
	conn, err := m.Master(i).Connect(m.t.Context(), relay)
	if err != nil {
		m.t.Fatal(err)
	}
	return conn
}
