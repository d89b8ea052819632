// Package grouptest runs raft groups in one process, on a network that a test can cut.
// Start at [New].
package grouptest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

// Options describes a group.
type Options struct {
	Size int
	// Config gives Timeout and SnapshotEvery.
	Config consensus.Config
	// Setup defines a node's commands, at each of its starts.
	Setup func(*Node)
}

// Node is one run of one master.
type Node struct {
	*consensus.Group
	// Dir is the node's folder, which outlives the run.
	Dir string
	// Streams is what the node serves. Setup may add to it.
	Streams link.Mux

	name   string
	id     *identity.Identity
	wired  context.Context // ends when the node leaves the network
	unplug context.CancelFunc
	stop   context.CancelFunc
	ended  chan struct{}
	err    error
}

// Wait gives what Run returned, once it has.
func (n *Node) Wait() error {
	<-n.ended
	return n.err
}

// Fleet is a group of masters named m0, m1 and so on.
type Fleet struct {
	t       testing.TB
	options Options
	dir     string
	ca      *identity.CA
	network *network

	mu    sync.Mutex
	nodes map[int]*Node
}

// New founds a group on m0 and adds the others. The test's end stops them.
func New(t testing.TB, options Options) *Fleet {
	ca, err := identity.NewCA()
	if err != nil {
		t.Fatal(err)
	}
	f := &Fleet{
		t: t, options: options, dir: t.TempDir(), ca: ca, nodes: map[int]*Node{},
		network: &network{options: link.Options{Timeout: 2 * time.Second}, up: map[string]*Node{}, isolated: map[string]bool{}},
	}
	t.Cleanup(func() {
		for i := range f.nodes {
			f.Kill(i)
		}
	})
	f.StartAlone(0)
	for i := 1; i < options.Size; i++ {
		f.Join(i)
	}
	f.Leader()
	return f
}

// Name is the name of master i.
func Name(i int) string { return fmt.Sprint("m", i) }

// Node gives the latest run of master i.
func (f *Fleet) Node(i int) *Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes[i]
}

// Dir is the folder of master i.
func (f *Fleet) Dir(i int) string { return filepath.Join(f.dir, Name(i)) }

// Start runs master i on its folder.
func (f *Fleet) Start(i int) *Node { return f.start(i, false) }

// StartAlone runs master i as the only member of its group.
func (f *Fleet) StartAlone(i int) *Node { return f.start(i, true) }

// Join starts master i, and makes it a voter once it has caught up.
func (f *Fleet) Join(i int) *Node {
	leader, n := f.Node(f.Leader()), f.Start(i)
	f.Insist(func(ctx context.Context) error { return leader.Add(ctx, n.name) })
	f.Insist(n.Sync)
	f.Insist(func(ctx context.Context) error { return n.Promote(ctx, n.name) })
	f.Insist(n.Sync)
	return n
}

func (f *Fleet) start(i int, alone bool) *Node {
	n := &Node{name: Name(i), Dir: f.Dir(i), ended: make(chan struct{})}
	n.wired, n.unplug = context.WithCancel(context.Background())
	config := f.options.Config
	config.Dir, config.Name, config.Network = n.Dir, n.name, port{f.network, n}
	config.Log = slog.New(slog.NewTextHandler(f.t.Output(), nil)).With("on", n.name)
	var err error
	if n.id, err = f.ca.NewIdentity(identity.Member{Name: n.name, Role: identity.RoleMaster}); err == nil {
		n.Group, err = consensus.Open(config)
	}
	if err == nil && alone {
		err = n.StandAlone()
	}
	if err != nil {
		f.t.Fatal(err)
	}
	n.Streams = n.Group.Streams()
	if f.options.Setup != nil {
		f.options.Setup(n)
	}
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	go func() {
		defer close(n.ended)
		n.err = n.Run(ctx)
	}()
	select {
	case <-n.Ready():
	case <-n.ended:
		f.t.Fatal(n.err)
	}
	f.network.set(n.name, n)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes[i] = n
	return n
}

// Stop ends master i in good order.
func (f *Fleet) Stop(i int) {
	n := f.Node(i)
	n.stop()
	<-n.ended
	n.unplug()
	f.network.set(n.name, nil)
}

// Kill takes master i off the network before it stops, so that it hands nothing over.
func (f *Fleet) Kill(i int) {
	f.Node(i).unplug()
	f.Stop(i)
}

// Crash is Kill, and also loses what the master had not written to its state file.
func (f *Fleet) Crash(i int) {
	n, path := f.Node(i), filepath.Join(f.Dir(i), "state.db")
	n.unplug()
	var state []byte
	var err error
	n.View(func(*consensus.Tx) { state, err = os.ReadFile(path) })
	f.Stop(i)
	if err = errors.Join(err, os.WriteFile(path, state, 0o600)); err != nil {
		f.t.Error(err)
	}
}

// Isolate parts the given masters from the rest, in silence. With none, it heals the network.
func (f *Fleet) Isolate(masters ...int) {
	var names []string
	for _, i := range masters {
		names = append(names, Name(i))
	}
	f.network.isolate(names)
}

// Leader waits until a master leads a quorum, and gives its number.
func (f *Fleet) Leader() (leader int) {
	f.t.Helper()
	f.Insist(func(ctx context.Context) error {
		for leader = 0; f.Node(leader) != nil; leader++ {
			if n := f.Node(leader); n.IsLeader() && n.Sync(ctx) == nil && n.IsLeader() {
				return nil
			}
		}
		return consensus.ErrNoLeader
	})
	return leader
}

// Insist repeats try until it works, since a loaded machine can cost a group its leader at any time.
func (f *Fleet) Insist(try func(context.Context) error) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		select {
		case <-ctx.Done():
			f.t.Fatal(err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
