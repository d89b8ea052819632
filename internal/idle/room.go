package idle

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// usualPercent is Go's default for GOGC.
const usualPercent = 100

// makeRoom spaces out garbage collections during a burst. Each one scans the
// stack of every connection, so with a small heap they would take a fifth of
// the CPU. An operator's own GOGC is left alone.
func (p Pace) makeRoom(ctx context.Context) {
	if p.Room == 0 || os.Getenv("GOGC") != "" {
		return
	}
	last := time.Now()
	afterEachCollection(ctx, func() {
		scanned := read("/gc/heap/live:bytes") + read("/gc/scan/stack:bytes") + read("/gc/scan/globals:bytes")
		debug.SetGCPercent(p.percent(scanned, time.Since(last)))
		last = time.Now()
	})
}

// percent is the GOGC after a collection that found so many bytes in use, so long after the one before.
func (p Pace) percent(inUse uint64, gap time.Duration) int {
	if gap > interval {
		return usualPercent
	}
	const smallestHeap = 4 << 20 // the runtime scales this floor by GOGC too
	return max(usualPercent, int(100*p.Room/max(inUse, smallestHeap)))
}

// afterEachCollection calls f after each garbage collection, until ctx ends.
func afterEachCollection(ctx context.Context, f func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		if ctx.Err() == nil {
			f()
			afterEachCollection(ctx, f)
		}
	}, struct{}{})
}
