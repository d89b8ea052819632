//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simagent"
	"github.com/brinemesh/brine/testbed/simminion"
)

// hostVariable names the scratch folder, in a process that is to be a host.
const hostVariable = "BRINE_SCALE_HOST"

// atOnce is how many of a host's nodes start together.
const atOnce = 32

// Order is what a host is asked to do with some nodes.
type Order struct {
	Nodes   []Node
	Edition int    // of the pillar
	Tag     string // of an event
}

// Host runs simulated nodes, as its parent process tells it.
type Host struct {
	dir      string
	identity *simminion.Identity
	lean     *simagent.Lean
	guests   sync.Map // by id
}

// simulated is an agent or a minion.
type simulated interface {
	Run(context.Context)
	Started() bool
	Pillar(context.Context) (*value.Map, error)
	Fire(ctx context.Context, tag string, data any) error
}

type guest struct {
	simulated
	stop func()
}

// serveIfHost returns only if this process is no host.
func serveIfHost() {
	dir := os.Getenv(hostVariable)
	if dir == "" {
		return
	}
	identity, errMinions := simminion.NewIdentity(saltcrypt.MinBits)
	key, errKey := os.ReadFile(filepath.Join(dir, siteclient.PrivateKeyFile))
	lean, errLean := simagent.NewLean(string(key), atOnce)
	if err := errors.Join(errMinions, errKey, errLean, rpc.Register(&Host{dir: dir, identity: identity, lean: lean})); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
	rpc.ServeConn(os.Stdin)
	os.Exit(0)
}

// Enter starts nodes, and waits until they have said so.
func (h *Host) Enter(order Order, _ *bool) error {
	return each(order.Nodes, func(ctx context.Context, n Node) error {
		node, err := h.simulate(n)
		if err != nil {
			return err
		}
		life, end := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { node.Run(life) })
		h.guests.Store(n.ID, guest{node, func() { end(); running.Wait() }})
		return retry(ctx, func() error {
			if !node.Started() {
				return errors.New("it did not start")
			}
			return nil
		})
	})
}

// Leave stops nodes.
func (h *Host) Leave(order Order, _ *bool) error {
	for _, n := range order.Nodes {
		if g, ok := h.guests.LoadAndDelete(n.ID); ok {
			g.(guest).stop()
		}
	}
	return nil
}

// Chatter has each node check its pillar, and then fire an event.
func (h *Host) Chatter(order Order, _ *bool) error {
	return each(order.Nodes, func(ctx context.Context, n Node) error {
		g, _ := h.guests.Load(n.ID)
		pillar, err := g.(guest).Pillar(ctx)
		if err != nil {
			return err
		}
		if pillar.Get("owner") != n.ID || pillar.Get("edition") != int64(order.Edition) {
			return fmt.Errorf("its pillar of edition %d is %.200s", order.Edition, value.Repr(pillar))
		}
		return g.(guest).Fire(ctx, order.Tag, n.ID)
	})
}

func each(nodes []Node, task func(context.Context, Node) error) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(atOnce)
	for _, n := range nodes {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if err := task(ctx, n); err != nil {
				return fmt.Errorf("%s: %w", n.ID, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (h *Host) simulate(n Node) (simulated, error) {
	if n.Kind == LeanAgent {
		return h.lean.New(n.ID, n.Relay+":4506"), nil
	}
	grains := simminion.HostGrains(n.ID, n.Seat)
	if n.Kind == Agent {
		// The agents of a relay share a pki_dir, where they keep their site's key.
		conf := &saltconf.Minion{ID: n.ID, Master: []string{n.Relay + ":4506"}, AcceptanceWaitTime: n.Pause}
		conf.PKIDir = filepath.Join(h.dir, "agents-"+n.Relay)
		if err := os.MkdirAll(conf.PKIDir, 0o700); err != nil {
			return nil, err
		}
		err := os.Symlink(filepath.Join(h.dir, siteclient.PrivateKeyFile), filepath.Join(conf.PKIDir, siteclient.PrivateKeyFile))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		return simagent.New(conf, grains)
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, byte(1+n.Seat>>16), byte(n.Seat>>8), byte(n.Seat))}}
	return minion{simminion.New(simminion.Config{
		ID: n.ID, Identity: h.identity, ReturnAddr: n.Relay + ":4506", PublishAddr: n.Relay + ":4505", Grains: grains,
		Functions:         map[string]simminion.Function{noiseFunction: func(context.Context, simminion.Call) (any, error) { return noiseOf(n.ID), nil }},
		SignInOnReconnect: true, Pause: n.Pause, Timeout: time.Minute,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", addr) },
	})}, nil
}

// minion gives a simulated minion an agent's methods.
type minion struct{ *simminion.Minion }

func (m minion) Run(ctx context.Context) { _ = m.Minion.Run(ctx) } // one that is turned away is missed

func (m minion) Pillar(ctx context.Context) (*value.Map, error) {
	return m.Minion.Pillar(ctx, m.Grains)
}

func (m minion) Fire(ctx context.Context, tag string, data any) error {
	_, err := m.Minion.Fire(ctx, tag, data)
	return err
}
