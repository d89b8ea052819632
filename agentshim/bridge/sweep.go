package bridge

import (
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// Nothing in Salt removes the copies of results that a minion keeps, so the
// bridge has it sweep them, daily for as long as any may be left.
const (
	copyAge    = "+1d" // in file.find's notation
	sweepAfter = 25 * time.Hour
	// recoveryTime is left between a reconnect and a sweep, to fetch old copies in.
	recoveryTime = 5 * time.Minute
)

// litter tracks when a minion's copies are to be swept.
type litter struct {
	mu   sync.Mutex
	due  time.Time // zero if there are none
	more bool      // some will be too young by then
}

// add notes a new copy, and reports whether that set the time of a sweep.
func (l *litter) add() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.more = !l.due.IsZero(); !l.more {
		l.due = time.Now().Add(sweepAfter)
	}
	return !l.more
}

// take reports whether a sweep is due, and if so counts it as done.
func (l *litter) take() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due.IsZero() || time.Now().Before(l.due) {
		return false
	}
	l.due = time.Time{}
	if l.more {
		l.due, l.more = time.Now().Add(sweepAfter), false
	}
	return true
}

func (l *litter) next() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.due
}

func (n *node) sweepIfDue() {
	if time.Since(n.since) >= recoveryTime && n.minion.litter.take() {
		n.subscriber.server.roster.changed.Store(true)
		n.sweep()
	}
}

// sweep removes the folders of old jobs. If it fails, the next sweep makes up for it.
func (n *node) sweep() {
	_ = n.start(func(result endpoint.Result) {
		answer, _ := result.Return.Unpack()
		if dir, _ := answer.(string); dir != "" && result.Success {
			_ = n.start(func(endpoint.Result) {}, "file.find", value.MapOf("__kwarg__", true, "path", dir+"/jobs",
				"type", "d", "regex", "[0-9a-f]{30,}$", "mindepth", 2, "maxdepth", 2, "mtime", copyAge, "delete", "d"))
		}
	}, "config.get", "cachedir")
}
