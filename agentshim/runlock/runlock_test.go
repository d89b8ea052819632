package runlock_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/brinemesh/brine/agentshim/runlock"
)

func run(pid int) runlock.Run { return runlock.Run{Function: "state.apply", JID: "1", PID: pid} }

func hold(t *testing.T, dir string) func() {
	t.Helper()
	release, err := runlock.Take(t.Context(), dir, run(100), 0)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestASecondRunIsToldOfTheFirst(t *testing.T) {
	dir := t.TempDir()
	release := hold(t, dir)
	for _, queue := range []int{0, 1} {
		_, err := runlock.Take(t.Context(), dir, run(2), queue)
		if busy, ok := errors.AsType[*runlock.BusyError](err); !ok || !slices.Equal(busy.Ahead, []runlock.Run{run(100)}) {
			t.Errorf("queue %d: got %v", queue, err)
		}
	}
	release()
	hold(t, dir)()
}

func TestQueuedRunsGoInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		release := hold(t, dir)
		order := make(chan int, 12)
		var waiting sync.WaitGroup
		for pid := range cap(order) {
			waiting.Go(func() {
				done, err := runlock.Take(t.Context(), dir, run(pid), 100)
				if err != nil {
					t.Error(err)
					return
				}
				order <- pid
				done()
			})
			synctest.Wait()
		}
		if len(order) > 0 {
			t.Error("a run began beside the first")
		}
		release()
		waiting.Wait()
		for want := range len(order) {
			if got := <-order; got != want {
				t.Errorf("turn %d went to run %d", want, got)
			}
		}
	})
}

func TestARunThatGivesUpLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		defer hold(t, dir)()
		ctx, cancel := context.WithCancel(t.Context())
		go func() { synctest.Wait(); cancel() }()
		if _, err := runlock.Take(ctx, dir, run(2), 5); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if runs, err := runlock.List(t.Context(), dir); err != nil || len(runs) != 1 {
			t.Errorf("the runs are %v, %v", runs, err)
		}
	})
}

func TestTheTicketOfAKilledProcessIsDropped(t *testing.T) {
	dir := t.TempDir()
	stale := filepath.Join(dir, "v1 0 7 1 state.apply")
	if err := os.WriteFile(stale, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	hold(t, dir)()
	if _, err := os.Stat(stale); err == nil {
		t.Error("the ticket is still there")
	}
}
