package daemon

import (
	"context"
	"runtime/metrics"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

const (
	trimInterval = 2 * time.Second
	quietBytes   = 4 << 20 // allocated in an interval that counts as quiet
	burstBytes   = 16 << 20
)

// trimHeap calls trim whenever a burst of work has ended, until ctx does. A
// daemon's work comes in bursts, and between them Go would keep twice the memory
// that the last one needed.
func trimHeap(ctx context.Context, allocated func() uint64, trim func()) {
	var previous, trimmed uint64
	for wake.Sleep(ctx, trimInterval) {
		total := allocated()
		if total-previous < quietBytes && total-trimmed > burstBytes {
			trim()
			trimmed = total
		}
		previous = total
	}
}

// allocatedBytes counts all that the process has ever allocated.
func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
