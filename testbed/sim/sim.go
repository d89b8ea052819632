// Package sim runs a whole cluster in one process, in simulated time: real
// masters and relays with their real stores, on a network in memory. The nodes
// are simulated, at the seam that package endpoint describes. Start at [Run].
package sim

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/testbed/memnet"
)

// patience is how long, in simulated time, anything that must happen may take.
const patience = 2 * time.Minute

// World is one cluster and its nodes.
type World struct {
	*testing.T
	Net     *memnet.Network
	Masters []*Master
	Relays  []*Relay
	Nodes   map[string]*Node

	// ctx outlasts the processes, so that they can stop in good order.
	ctx   context.Context
	log   *slog.Logger
	work  sync.WaitGroup
	sites map[string]bool
}

// siteKeys spares each site the making of an RSA key.
var siteKeys = sync.OnceValues(func() (secrets endpoint.Secrets, err error) {
	secrets.PrivateKey, secrets.PublicKey, err = saltcrypt.Generate(saltcrypt.MinBits)
	return secrets, err
})

// Run runs a test in a world with that many masters, and nothing else yet. With
// BRINE_SIM_LOG set, every process logs to the test. One process can hold one
// world at a time, and no real links before it.
func Run(t *testing.T, masters int, test func(*World)) {
	t.Helper()
	// What a process shares must be made outside any bubble.
	if _, err := squeeze.Expand(squeeze.Compress(nil), 0); err != nil {
		t.Fatal(err)
	}
	// yamux pools timers, which belong to one bubble. Two collections empty a pool.
	defer runtime.GC()
	defer runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(context.Background())
		w := &World{T: t, Net: memnet.New(ctx), Nodes: map[string]*Node{}, ctx: ctx, log: slog.New(slog.DiscardHandler), sites: map[string]bool{}}
		if os.Getenv("BRINE_SIM_LOG") != "" {
			w.log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug}))
		}
		defer func() {
			for _, p := range slices.Backward(w.processes()) {
				if err := p.Kill(); err != nil {
					t.Errorf("%s had stopped: %v", p.IP, err)
				}
			}
			end()
			w.work.Wait()
			time.Sleep(patience) // timers of the libraries run out
		}()
		for range masters {
			w.AddMaster()
		}
		test(w)
	})
}

// Must ends the test if there is an error.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Eventually lets time pass until something holds.
func (w *World) Eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("after %v, still waiting until %s", patience, what)
		}
	}
}

// process is a master or a relay, through all its runs.
type process struct {
	world *World
	// IP is its address, and Dir its data folder.
	IP, Dir string

	host  *memnet.Host
	stop  context.CancelFunc // nil while it is not running
	ended chan error
}

// Running reports whether the process has been started and not killed.
func (p *process) Running() bool { return p.stop != nil }

func (p *process) launch(run func(context.Context) error) {
	ctx, stop := context.WithCancel(p.world.ctx)
	ended := make(chan error, 1)
	p.stop, p.ended = stop, ended
	go func() { ended <- run(ctx) }()
}

// Kill ends the process with no word to its peers, and returns what it ended with.
func (p *process) Kill() error {
	if p.stop == nil {
		return nil
	}
	p.host.Kill()
	p.stop()
	p.stop = nil
	return <-p.ended
}

// Cut silently drops all of the process's traffic with other processes.
func (p *process) Cut() { p.block(true) }

// Heal undoes Cut.
func (p *process) Heal() { p.block(false) }

func (p *process) block(blocked bool) {
	for _, other := range p.world.processes() {
		if other != p {
			p.world.Net.Block(p.IP, other.IP, blocked)
			p.world.Net.Block(other.IP, p.IP, blocked)
		}
	}
}

func (w *World) processes() (all []*process) {
	for _, m := range w.Masters {
		all = append(all, &m.process)
	}
	for _, r := range w.Relays {
		all = append(all, &r.process)
	}
	return all
}
