package consensus

import (
	"context"
	"sync"

	"github.com/brinemesh/brine/internal/wake"
)

// The log is cut in segments. The last few are kept for masters that lag a little,
// so it holds about 24 MiB or 50,000 entries at most, whichever is less.
const (
	segmentBytes   = 2 << 20
	segmentEntries = 4096
	segmentsKept   = 11
)

// compactor decides when to take a snapshot, and how much of the log to keep.
type compactor struct {
	maxEntries int
	due        chan struct{}

	mu             sync.Mutex
	entries, bytes int
	starts         []uint64 // the first index of each segment kept, and of the open one
}

// note counts an entry that raft has passed to the state machine.
func (c *compactor) note(index uint64, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == 0 {
		c.starts = append(c.starts[max(0, len(c.starts)-segmentsKept):], index)
	}
	c.entries++
	if c.bytes += size; c.bytes >= segmentBytes || c.entries >= c.maxEntries {
		// An entry of many megabytes counts as that many segments.
		for range min(c.bytes/segmentBytes-1, segmentsKept) {
			c.starts = append(c.starts[max(0, len(c.starts)-segmentsKept):], index)
		}
		c.entries, c.bytes = 0, 0
		wake.Nudge(c.due)
	}
}

func (c *compactor) keepFrom() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.starts[0]
}

func (g *Group) compact(ctx context.Context) {
	r := g.raft.Load()
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.compactor.due:
		}
		config, last := r.ReloadableConfig(), r.LastIndex()
		config.TrailingLogs = last + 1 - min(g.compactor.keepFrom(), last)
		err := r.ReloadConfig(config)
		if err == nil {
			err = await(ctx, r.Snapshot())
		}
		if err != nil && ctx.Err() == nil {
			g.log.Warn("the log was not compacted this time", "error", err)
		}
	}
}
