// Package idle gives a daemon's spare memory back to the system between bursts
// of work. Left alone, Go would keep twice the heap that the last burst needed,
// and every page of the program that was ever run. Start at [Pace.Trim].
package idle

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

const interval = 2 * time.Second

// Pace tells work from rest, by the bytes that a process allocates.
type Pace struct {
	Quiet uint64 // an interval with fewer is rest
	Burst uint64 // fewer since the last trim are not worth another
	Room  uint64 // so many may pile up between collections while there is work
}

// The paces of Brine's daemons.
var (
	Server = Pace{Quiet: 4 << 20, Burst: 16 << 20, Room: 24 << 20}
	Agent  = Pace{Quiet: 64 << 10, Burst: 128 << 10}
)

// Trim releases memory after the start and whenever a burst of work has ended, until ctx does.
func (p Pace) Trim(ctx context.Context) {
	p.makeRoom(ctx)
	p.watch(ctx, func() uint64 { return read("/gc/heap/allocs:bytes") }, func() {
		debug.FreeOSMemory()
		// A collection reads much of the program, and so do the stacks that it shrank as they grow back.
		wake.Sleep(ctx, interval)
		releaseProgram()
	})
}

func (p Pace) watch(ctx context.Context, allocated func() uint64, trim func()) {
	var previous, trimmed uint64
	for wake.Sleep(ctx, interval) {
		total := allocated()
		if total-previous < p.Quiet && (trimmed == 0 || total-trimmed > p.Burst) {
			trim()
			trimmed = total
		}
		previous = total
	}
}

// read gives one of the runtime's metrics.
func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
