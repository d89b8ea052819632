package sim

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
)

// Master is one of a world's masters.
type Master struct {
	Process
	// Parts is its latest run.
	Parts *master.Master
	// Client calls it as root does, on its socket. Values come packed.
	Client *client.Client
	// Salt, if set, is its config from the next start.
	Salt *saltconf.Master
	// Timeout, if set, is its election timeout from the next start.
	Timeout time.Duration
}

// AddMaster starts a master, which founds the cluster or joins it. Any setup is
// done before its first start.
func (w *World) AddMaster(setup ...func(*Master)) *Master {
	w.Helper()
	m := &Master{Process: Process{world: w, IP: fmt.Sprintf("10.0.0.%d", len(w.Masters)+1), Dir: w.TempDir()}}
	for _, prepare := range setup {
		prepare(m)
	}
	token := ""
	if len(w.Masters) > 0 {
		token = w.token(identity.RoleMaster, "")
	}
	var err error
	m.Client, err = client.New(client.Config{URL: "unix:api.sock", Msgpack: true, Dial: m.Dial})
	w.Must(err)
	w.Masters = append(w.Masters, m)
	w.Must(m.start(token))
	<-m.Parts.Cluster.Ready()
	return m
}

func (m *Master) socket() string { return m.IP + ":1" }

// Dial connects to the master's socket, whatever address it is given.
func (m *Master) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return m.world.Net.Host(m.IP).Dial(ctx, m.socket())
}

// Start starts a master that was killed.
func (m *Master) Start() error { return m.start("") }

func (m *Master) start(token string) error {
	w := m.world
	m.plugIn()
	parts, err := master.Open(w.ctx, master.Config{
		Cluster: cluster.Config{Dir: m.Dir, Listen: m.IP, Join: token, Timeout: m.Timeout, Link: link.Options{Network: m.host}},
		Salt:    m.Salt, Release: m.Release, Wall: m.wall, Log: w.log.With("master", m.IP),
	})
	if err != nil {
		return err
	}
	socket, _ := m.host.Listen(m.socket()) // it cannot fail
	m.Parts = parts
	m.launch(func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return parts.Run(ctx) })
		select {
		case <-parts.Cluster.Group.Ready():
			group.Go(func() error { _ = parts.API.ServeSocket(ctx, socket); return nil }) // Kill closes the socket first
		case <-ctx.Done():
		}
		return group.Wait()
	})
	return nil
}

// Leader waits until a running master leads, and returns it.
func (w *World) Leader() *Master {
	w.Helper()
	i := -1
	w.Eventually("a master leads", func() bool {
		i = slices.IndexFunc(w.Masters, func(m *Master) bool { return m.Running() && m.Parts.Cluster.Group.IsLeader() })
		return i >= 0
	})
	return w.Masters[i]
}

// Follower returns a running master that does not lead.
func (w *World) Follower() *Master {
	w.Helper()
	leader := w.Leader()
	return w.Masters[slices.IndexFunc(w.Masters, func(m *Master) bool { return m.Running() && m != leader })]
}

func (w *World) token(role, site string) string {
	w.Helper()
	token, err := w.Leader().Client.CreateToken(w.ctx, client.TokenRequest{Role: role, Site: site})
	w.Must(err)
	return token.Token
}
