package reactor

import (
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/reaction"
)

// A chain is the reactions that led to a job, each by way of an event of the one before.
const (
	maxChain   = 16
	maxRepeats = 3 // of one action in a chain
	chainsKept = 20_000
	maxLink    = 256 // bytes
)

// chains has the chain of each recent job that a reaction started. Every master keeps them.
type chains struct{ byJID *lru.Cache[string, []string] }

func newChains() chains { return chains{lru.New[string, []string](chainsKept)} }

func (c chains) note(jid string, chain []string) { c.byJID.Put(jid, chain, 1) }

// behind gives the chain of the job that an event is about, or that sent it.
func (c chains) behind(e reaction.Event) []string {
	jid := jobs.JIDOf(e.Tag)
	if sender, ok := value.Traverse(e.Data, "data:__pub_jid", ":"); ok && jid == "" {
		jid = value.Str(sender)
	}
	chain, _ := c.byJID.Get(jid)
	return chain
}

// lengthen adds an action to a chain, unless that makes a loop.
func lengthen(chain []string, action string) ([]string, error) {
	action = action[:min(len(action), maxLink)]
	repeats := 0
	for _, earlier := range chain {
		if earlier == action {
			repeats++
		}
	}
	switch {
	case repeats >= maxRepeats:
		return nil, fmt.Errorf("a loop: this reaction has led to itself %d times; make it pass over the events of its own jobs", repeats)
	case len(chain) >= maxChain:
		return nil, fmt.Errorf("a loop: %d reactions have led to each other", len(chain))
	}
	return append(slices.Clone(chain), action), nil
}

// rates counts reactions by the minute of their events, so that a backlog is no storm.
type rates struct {
	minutes *lru.Cache[rateKey, int]
}

type rateKey struct {
	rule, node string
	minute     int64
}

const ratesKept = 50_000

// take counts a reaction of a rule to a node's event, or to one of the masters'.
func (r *rates) take(rule, node string, limit int, at time.Time) error {
	if r.minutes == nil {
		r.minutes = lru.New[rateKey, int](ratesKept)
	}
	key := rateKey{rule, node, at.Unix() / 60}
	count, _ := r.minutes.Get(key)
	if count >= limit {
		return fmt.Errorf("a storm: it has reacted %d times to this sender within a minute; raise its limit, or brine_reactor_limit", count)
	}
	r.minutes.Put(key, count+1, 1)
	return nil
}
