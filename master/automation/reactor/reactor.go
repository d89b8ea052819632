// Package reactor reacts to events, by Salt's reactor config and by event-rules.
// Start at [Open].
//
// The leader reads the log from a cursor. One raft entry starts the reactions to a
// run of events, in their order, and moves the cursor past them: so each reaction
// starts once, whichever masters are lost, and a flood makes the entries larger
// and not more. When the gate has no room the reactor falls behind, and drops nothing.
package reactor

import (
	"log/slog"
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
)

const progress consensus.Table[position] = "reactor"

type position struct {
	Cursor uint64 `cbor:"1,keyasint"`
	Lost   uint64 `cbor:"2,keyasint,omitempty"` // events that passed retention unread
}

// Config holds a reactor's collaborators.
type Config struct {
	Doer      *deeds.Doer
	Events    *events.Log
	Fleet     *fleet.Fleet
	Resources *resource.Store
	Revisions *revision.Store
	Pillars   *pillars.Service
	Groups    *groups.Store
	Log       *slog.Logger
}

// Reactor is safe for concurrent use.
type Reactor struct {
	// Rules are the event-rules. Those with a site are left to its relays.
	Rules resource.Kind[client.EventRuleSpec]

	config Config
	group  *consensus.Group
	react  consensus.Command[batch, struct{}]
	chains chains

	mu       sync.Mutex
	rules    []rule
	outdated <-chan struct{} // closed once rules is
	checked  checked
}

// Open defines the kind event-rule, the reactor's command, and the leader's work.
func Open(config Config) *Reactor {
	r := &Reactor{config: config, group: config.Doer.Group, chains: newChains()}
	r.defineRules()
	r.react = consensus.Define(r.group, "reactor.react", r.applyBatch)
	r.group.WhileLeader(r.keepReacting)
	return r
}

// batch is the reactions to the events up to a cursor.
type batch struct {
	To    position `cbor:"1,keyasint"`
	Steps []step   `cbor:"2,keyasint,omitempty"`
}

// step is one deed for one event.
type step struct {
	Deed  deeds.Deed `cbor:"1,keyasint"`
	Chain []string   `cbor:"2,keyasint,omitempty"` // the actions that led to it, and then its own
	Once  bool       `cbor:"3,keyasint,omitempty"`
}

func (r *Reactor) applyBatch(tx *consensus.Tx, b batch) (none struct{}, _ error) {
	at, _ := progress.Get(tx, "")
	for _, s := range b.Steps {
		if s.Deed.Entry.Cursor <= at.Cursor {
			continue
		}
		if s.Once && reacted(tx, s.Deed) {
			s.Deed = s.Deed.Skipped(onlyOnce)
		}
		jid := r.config.Doer.Commit(tx, s.Deed)
		if jid == "" {
			continue
		}
		if s.Once {
			MarkReacted(tx, s.Deed.Source.Name, s.Deed.Entry.Node)
		}
		tx.After(func() { r.chains.note(jid, s.Chain) })
	}
	if b.To.Cursor >= at.Cursor {
		progress.Put(tx, "", b.To)
	}
	return none, nil
}

func (r *Reactor) position() (at position, known bool) {
	r.group.View(func(tx *consensus.Tx) { at, known = progress.Get(tx, "") })
	return at, known
}
