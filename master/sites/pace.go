package sites

import (
	"maps"
	"sync"
	"time"
)

const (
	// Reports wait this long for each other relay that has sent some within busyFor, up to maxPause.
	pausePerRelay = time.Millisecond
	maxPause      = 50 * time.Millisecond
	busyFor       = time.Second
)

// pace has the reports of many relays share raft's syncs. On a fast disk each would
// otherwise get a sync of its own, which costs every master more than applying it.
type pace struct {
	mu    sync.Mutex
	heard map[string]time.Time // by relay
	next  time.Time            // when those that wait now go together
}

// pause says how long a relay's reports are to wait. A relay that is alone never waits.
func (p *pace) pause(relay string, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heard == nil {
		p.heard = map[string]time.Time{}
	}
	if p.heard[relay] = now; !now.Before(p.next) {
		maps.DeleteFunc(p.heard, func(_ string, at time.Time) bool { return now.Sub(at) > busyFor })
		p.next = now.Add(min(maxPause, time.Duration(len(p.heard)-1)*pausePerRelay))
	}
	return p.next.Sub(now)
}
