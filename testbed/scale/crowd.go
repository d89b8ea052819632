//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/testbed/usage"
)

// perHost keeps a host within 20,000 descriptors: a minion has three while it signs in.
const perHost = 4000

// Node describes a simulated node to the host that runs it.
type Node struct {
	ID    string
	Seat  int    // decides its host and its address
	Relay string // an address
	Kind  Kind
	Pause time.Duration // a minion's, before it connects again
}

// Kind is what a node simulates.
type Kind int

// The kinds of nodes.
const (
	Minion Kind = iota
	Agent
	LeanAgent
)

// crowd is the simulated nodes, which run in other processes: the hosts.
type crowd struct {
	dir           string
	agentKey      string // public
	nice, perHost int
	hosts         map[int]*hostProcess
	up            map[string]Node
	named         uint32
}

type hostProcess struct {
	*rpc.Client
	process *exec.Cmd
}

// newCrowd makes the one key pair of all the agents. It is short, which saves
// the simulation much and the servers next to nothing.
func newCrowd(dir string, nice int) (*crowd, error) {
	_, public, err := siteclient.MakeKey(&saltconf.Minion{Paths: saltconf.Paths{PKIDir: dir}, KeySize: saltcrypt.MinBits})
	return &crowd{dir: dir, nice: nice, agentKey: public, perHost: perHost, hosts: map[int]*hostProcess{}, up: map[string]Node{}}, err
}

// newID gives an id that no node has had. In their order, those of the sites are mixed, as in real fleets.
func (c *crowd) newID() string {
	c.named++
	return fmt.Sprintf("web%08x", bits.Reverse32(c.named))
}

// enter starts nodes, and returns once each has fetched its pillar and said so.
func (c *crowd) enter(ctx context.Context, nodes ...Node) error {
	for _, n := range nodes {
		c.up[n.ID] = n
	}
	return c.tell(ctx, "Enter", Order{Nodes: nodes})
}

// leave stops nodes.
func (c *crowd) leave(ctx context.Context, nodes ...Node) error {
	for _, n := range nodes {
		delete(c.up, n.ID)
	}
	return c.tell(ctx, "Leave", Order{Nodes: nodes})
}

// tell has each host carry out its share of an order.
func (c *crowd) tell(ctx context.Context, method string, order Order) error {
	shares := map[*hostProcess][]Node{}
	for _, n := range order.Nodes {
		h, err := c.host(n.Seat / c.perHost)
		if err != nil {
			return err
		}
		shares[h] = append(shares[h], n)
	}
	group, ctx := errgroup.WithContext(ctx)
	for h, nodes := range shares {
		share := order
		share.Nodes = nodes
		group.Go(func() error {
			select {
			case call := <-h.Go("Host."+method, share, new(bool), nil).Done:
				return call.Error
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	return group.Wait()
}

// host gives a host, which it starts if need be.
func (c *crowd) host(i int) (*hostProcess, error) {
	if h := c.hosts[i]; h != nil {
		return h, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "host"), os.NewFile(uintptr(pair[1]), "crowd")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	argv := yielding(c.nice, self)
	process := exec.Command(argv[0], argv[1:]...)
	process.Env, process.Stdin, process.Stderr = append(os.Environ(), hostVariable+"="+c.dir), theirs, os.Stderr
	if err := process.Start(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c.hosts[i] = &hostProcess{rpc.NewClient(conn), process}
	return c.hosts[i], nil
}

// cpu is the time that the simulation has spent.
func (c *crowd) cpu() (total time.Duration) {
	for _, h := range c.hosts {
		total += usage.Process(h.process.Process.Pid)
	}
	return total
}

func (c *crowd) disperse() {
	for _, h := range c.hosts {
		_ = errors.Join(h.Close(), h.process.Process.Kill(), h.process.Wait()) // reports the signal
	}
}
