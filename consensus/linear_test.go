package consensus_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/internal/grouptest"
)

const (
	register consensus.Table[int64] = "register"
	// A read is a swap for nothing. An uncertain swap has no known result.
	nothing, uncertain int64 = 0, -1
)

// swapModel is one register. Every value written is new, so a command that ran
// twice, or ran though its error said that it never would, shows in a later result.
var swapModel = porcupine.Model{
	Init: func() any { return nothing },
	Step: func(state, written, seen any) (bool, any) {
		if written == nothing {
			return seen == state, state
		}
		return seen == state || seen == uncertain, written
	},
}

// history is a group with a register, and the record of what its clients saw.
type history struct {
	*grouptest.Fleet
	t         *testing.T
	swaps     sync.Map // each node's command
	clock     atomic.Int64
	completed atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

func newHistory(t *testing.T, size int) *history {
	h := &history{t: t}
	h.Fleet = grouptest.New(t, grouptest.Options{Size: size, Config: consensus.Config{SnapshotEvery: 4}, Setup: func(n *grouptest.Node) {
		h.swaps.Store(n, consensus.Define(n.Group, "swap", func(tx *consensus.Tx, value int64) (int64, error) {
			old, _ := register.Get(tx, "")
			register.Put(tx, "", value)
			return old, nil
		}))
	}})
	return h
}

func (h *history) record(call, written, seen int64) {
	op := porcupine.Operation{Call: call, Input: written, Output: seen, Return: math.MaxInt64}
	if seen != uncertain {
		op.Return = h.clock.Add(1)
		h.completed.Add(1)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, op)
}

func (h *history) swap(ctx context.Context, n *grouptest.Node) error {
	command, _ := h.swaps.Load(n)
	call := h.clock.Add(1)
	old, err := command.(consensus.Command[int64, int64]).Submit(ctx, call)
	switch {
	case err == nil:
		h.record(call, call, old)
	case errors.Is(err, consensus.ErrUncertain):
		h.record(call, call, uncertain)
	case !errors.Is(err, consensus.ErrNoLeader) && ctx.Err() == nil:
		h.t.Errorf("an error of no known kind: %v", err)
	}
	return err
}

func (h *history) read(n *grouptest.Node, sync func() error) error {
	call := h.clock.Add(1)
	if err := sync(); err != nil {
		return err
	}
	n.View(func(tx *consensus.Tx) {
		value, _ := register.Get(tx, "")
		h.record(call, nothing, value)
	})
	return nil
}

// work uses one master, whatever becomes of it, until ctx ends.
func (h *history) work(ctx context.Context, master int, random *rand.Rand) {
	for ctx.Err() == nil {
		n := h.Node(master)
		var err error
		if random.IntN(2) == 0 {
			err = h.swap(ctx, n)
		} else {
			err = h.read(n, func() error { return n.Sync(ctx) })
		}
		if err != nil {
			<-time.After(10 * time.Millisecond) // a master that has stopped fails at once
		}
	}
}

// progress waits until the clients have got on.
func (h *history) progress() {
	goal := h.completed.Load() + 80
	h.Insist(func(context.Context) error {
		if h.completed.Load() < goal {
			return errors.New("the clients make no progress")
		}
		return nil
	})
}

func (h *history) check() porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(swapModel, h.operations, time.Minute)
}

// upset brings about one fault in a minority that includes the leader, and then mends it.
func (h *history) upset(kind, size int, random *rand.Rand) {
	victims := []int{h.Leader()}
	if size > 3 {
		victims = append(victims, (victims[0]+1+random.IntN(size-1))%size)
	}
	end := []func(int){nil, h.Kill, h.Crash, h.Stop}[kind]
	if end == nil {
		h.Isolate(victims...)
		h.progress()
		h.Isolate()
		return
	}
	for _, i := range victims {
		end(i)
	}
	h.progress()
	for _, i := range victims {
		h.Start(i)
	}
}

func TestTheStoreIsLinearizable(t *testing.T) {
	for seed, size := range []int{3, 5} {
		t.Run(fmt.Sprint(size, " masters"), func(t *testing.T) {
			t.Parallel()
			rounds := 2
			if testing.Short() {
				rounds = 1
			}
			h, random := newHistory(t, size), rand.New(rand.NewPCG(uint64(seed), 0))
			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for i := range size + 1 {
				clients.Go(func() { h.work(ctx, i%size, rand.New(rand.NewPCG(uint64(seed), uint64(1+i)))) })
			}
			for range rounds {
				for _, kind := range random.Perm(4) {
					h.upset(kind, size, random)
					h.progress()
				}
			}
			stop()
			clients.Wait()
			t.Logf("%d operations, %d of them uncertain", len(h.operations), len(h.operations)-int(h.completed.Load()))
			if result := h.check(); result != porcupine.Ok {
				t.Errorf("the history is %s", result)
			}
		})
	}
}

// The planted fault is a read without Sync.
func TestTheCheckerCatchesAStaleRead(t *testing.T) {
	t.Parallel()
	h := newHistory(t, 3)
	h.Isolate(2)
	h.Insist(func(ctx context.Context) error { return h.swap(ctx, h.Node(0)) })
	_ = h.read(h.Node(2), func() error { return nil })
	if result := h.check(); result != porcupine.Illegal {
		t.Errorf("the history is %s", result)
	}
}
