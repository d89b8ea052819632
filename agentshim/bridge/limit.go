package bridge

import (
	"log/slog"
	"runtime"
	"sync"
	"time"
)

// turns rations the RSA work that anyone can ask for, sign-ins and probes, to
// half the processors, so that a flood of it cannot starve returns.
type turns struct {
	all       chan struct{}
	strangers chan struct{} // lets one stranger at a time into the queue for all
}

func newTurns() turns {
	return turns{all: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), strangers: make(chan struct{}, 1)}
}

// take runs work when its turn comes, unless the peer is gone by then.
func (t turns) take(known bool, gone <-chan struct{}, work func()) {
	if known {
		hold(t.all, gone, work)
	} else {
		hold(t.strangers, gone, func() { hold(t.all, gone, work) })
	}
}

func hold(tokens chan struct{}, gone <-chan struct{}, work func()) {
	select {
	case tokens <- struct{}{}:
		defer func() { <-tokens }()
		work()
	case <-gone:
	}
}

// complaintsPerMinute bounds the log lines of each kind that peers can cause.
const complaintsPerMinute = 20

// complaints logs what peers do wrong, without letting them fill the log.
type complaints struct {
	log *slog.Logger

	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (c *complaints) warn(message string, args ...any) {
	c.mu.Lock()
	if time.Since(c.since) > time.Minute {
		c.since, c.counts = time.Now(), map[string]int{}
	}
	c.counts[message]++
	count := c.counts[message]
	c.mu.Unlock()
	if count == complaintsPerMinute {
		args = append(args, "note", "no more of these are logged for a minute")
	}
	if count <= complaintsPerMinute {
		c.log.Warn(message, args...)
	}
}
