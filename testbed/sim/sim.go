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
	"github.com/brinemesh/brine/testbed/memdevice"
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
	// Lab has the routers that the relays' one driver reaches.
	Lab memdevice.Lab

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
	defer excuseRaft()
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
