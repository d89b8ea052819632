// Package presence fires Salt's presence events, where the option presence_events asks for them.
package presence

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/revision"
)

// announced has the nodes of the last event, so that a new leader reports only real changes.
const announced consensus.Table[[]string] = "presence.announced"

// Config holds the collaborators.
type Config struct {
	Group     *consensus.Group
	Events    *events.Log
	Fleet     *fleet.Fleet
	Revisions *revision.Store
	Log       *slog.Logger
}

type roll struct {
	Present []string      `cbor:"1,keyasint"` // in order
	Time    sitewire.Time `cbor:"2,keyasint"`
}

// Open adds the leader's work to a group that has yet to run.
func Open(c Config) {
	announce := consensus.Define(c.Group, "presence.announce", c.apply)
	c.Group.WhileLeader(func(ctx context.Context) {
		for ctx.Err() == nil {
			revised := c.Revisions.Changed()
			settings, err := c.Revisions.Settings(ctx, c.Revisions.Current())
			if err != nil || !settings.PresenceEvents {
				select {
				case <-revised:
				case <-ctx.Done():
				}
			} else if wake.Sleep(ctx, max(settings.LoopInterval, time.Second)) {
				if _, err := announce.Submit(ctx, c.callRoll()); err != nil && ctx.Err() == nil {
					c.Log.Warn("cannot fire the presence events", "error", err)
				}
			}
		}
	})
}

// callRoll leaves a node as it was announced while its relay may be on its way back.
func (c Config) callRoll() roll {
	var before []string
	c.Group.View(func(tx *consensus.Tx) { before, _ = announced.Get(tx, "") })
	r := roll{Time: sitewire.At(time.Now())}
	for _, id := range c.Fleet.IDs() {
		if at := c.Fleet.Presence.Find(id); at.Up() || at.Settling && has(before, id) {
			r.Present = append(r.Present, id)
		}
	}
	return r
}

func (c Config) apply(tx *consensus.Tx, r roll) (none struct{}, _ error) {
	if before, _ := announced.Get(tx, ""); !slices.Equal(before, r.Present) {
		announced.Put(tx, "", r.Present)
		c.Events.Append(tx, events.New("salt/presence/change", r.Time, "new", without(r.Present, before), "lost", without(before, r.Present)))
	}
	c.Events.Append(tx, events.New("salt/presence/present", r.Time, "present", r.Present))
	return none, nil
}

func has(sorted []string, id string) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

func without(ids, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return has(sorted, id) })
}
