// Package scheduler runs Salt's master schedule, and the schedule resources.
// Start at [Open].
//
// Each schedule has a position in raft: the last slot that it has dealt with. The
// entry that starts a slot's job moves that on, so a slot starts once, across
// restarts and changes of leader. Package timing says which slots are due.
package scheduler

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/timing"
)

const (
	// lookEvery is how soon a step of the clock is noticed.
	lookEvery  = 10 * time.Second
	retryAfter = time.Second
)

const positions consensus.Table[position] = "scheduler" // by name

type position struct {
	Last sitewire.Time `cbor:"1,keyasint"`
	// Timing is the trigger that Last was reached under. Under another, the schedule begins anew.
	Timing string   `cbor:"2,keyasint"`
	Calls  []string `cbor:"3,keyasint,omitempty"` // the ids of those that may still run
}

// Config holds a scheduler's collaborators.
type Config struct {
	Doer      *deeds.Doer
	Resources *resource.Store
	Revisions *revision.Store
	Log       *slog.Logger
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	// Schedules are the resources. Those with a site are left to its relays.
	Schedules resource.Kind[client.ScheduleSpec]

	config Config
	group  *consensus.Group
	turn   consensus.Command[turn, struct{}]
	prune  consensus.Command[[]string, struct{}]
}

// Open defines the kind schedule, the scheduler's commands, and the leader's work.
func Open(config Config) *Scheduler {
	s := &Scheduler{config: config, group: config.Doer.Group}
	s.defineSchedules()
	s.turn = consensus.Define(s.group, "scheduler.turn", s.applyTurn)
	s.prune = consensus.Define(s.group, "scheduler.prune", func(tx *consensus.Tx, names []string) (none struct{}, _ error) {
		for _, name := range names {
			positions.Delete(tx, name)
		}
		return none, nil
	})
	s.group.WhileLeader(s.keepScheduling)
	return s
}

// turn moves one schedule on.
type turn struct {
	Name  string        `cbor:"1,keyasint"`
	Hash  string        `cbor:"2,keyasint,omitempty"` // a resource's
	From  sitewire.Time `cbor:"3,keyasint"`
	To    position      `cbor:"4,keyasint"`
	Deeds []deeds.Deed  `cbor:"5,keyasint,omitempty"`
}

func (s *Scheduler) applyTurn(tx *consensus.Tx, t turn) (none struct{}, _ error) {
	at, _ := positions.Get(tx, t.Name)
	if item, _ := s.Schedules.Get(tx, t.Name); at.Last != t.From || t.Hash != item.Hash || t.Hash != "" && !item.Enabled {
		return none, nil // it has changed since
	}
	for _, d := range t.Deeds {
		if jid := s.config.Doer.Commit(tx, d); d.Call != nil {
			t.To.Calls = append(t.To.Calls, jid)
		}
	}
	positions.Put(tx, t.Name, t.To)
	return none, nil
}

func (s *Scheduler) keepScheduling(ctx context.Context) {
	_, _ = s.config.Revisions.Refresh(ctx) // so that a restart's new config holds; the store logs a failure
	logged := map[string]string{}
	for ctx.Err() == nil {
		changed, revised := s.Schedules.Changed(), s.config.Revisions.Changed()
		all, err := s.entries(ctx)
		for _, e := range all {
			if e.problem != nil && logged[e.name] != e.problem.Error() {
				logged[e.name] = e.problem.Error()
				s.config.Log.Warn("a schedule cannot run", "error", e.problem)
			}
		}
		all = slices.DeleteFunc(all, func(e entry) bool { return !e.runs() })
		if err == nil {
			err = s.forgetOthers(ctx, all)
		}
		for current := true; current; {
			var wake <-chan time.Time
			if err != nil {
				wake = time.After(retryAfter)
			} else if len(all) > 0 {
				wake = time.After(s.runDue(ctx, all))
			}
			select {
			case <-wake:
				current = err == nil
			case <-changed:
				current = false
			case <-revised:
				current = false
			case <-ctx.Done():
				return
			}
		}
	}
}

// forgetOthers drops the positions of the config's entries that are gone or off.
func (s *Scheduler) forgetOthers(ctx context.Context, running []entry) (err error) {
	var gone []string
	s.group.View(func(tx *consensus.Tx) {
		for name := range positions.Scan(tx, configPrefix, "") {
			if !slices.ContainsFunc(running, func(e entry) bool { return e.name == name }) {
				gone = append(gone, name)
			}
		}
	})
	if len(gone) > 0 {
		_, err = s.prune.Submit(ctx, gone)
	}
	return err
}

// runDue starts what is due, and says how long there is until more is.
func (s *Scheduler) runDue(ctx context.Context, all []entry) time.Duration {
	next := s.now().Add(lookEvery)
	for _, e := range all {
		wake, err := s.take(ctx, e)
		if err != nil && ctx.Err() == nil {
			s.config.Log.Warn("a schedule waits", "schedule", e.name, "error", err)
			wake = s.now().Add(retryAfter)
		}
		if !wake.IsZero() && wake.Before(next) {
			next = wake
		}
	}
	return min(next.Sub(s.now()), lookEvery) // the clock may have been set back meanwhile
}

// now is in the master's own zone, as the times in Salt's config are.
func (s *Scheduler) now() time.Time { return s.config.Doer.Jobs.Now().Std().Local() }

func (s *Scheduler) due(e entry) (at position, due timing.Turn) {
	s.group.View(func(tx *consensus.Tx) { at, _ = positions.Get(tx, e.name) })
	var last time.Time
	if at.Timing == e.trigger {
		last = at.Last.Std()
	}
	return at, e.plan.Due(e.name, last, s.now())
}

// take deals with one schedule's slots so far, and says when its next is.
func (s *Scheduler) take(ctx context.Context, e entry) (time.Time, error) {
	at, due := s.due(e)
	t := turn{Name: e.name, Hash: e.hash, From: at.Last, To: position{Last: sitewire.At(due.Last), Timing: e.trigger}}
	if t.To.Last == at.Last && at.Timing == e.trigger {
		return due.Wake, nil
	}
	t.To.Calls = slices.DeleteFunc(at.Calls, func(jid string) bool { return !s.config.Doer.Calls.IsOpen(jid) })
	d := deeds.Deed{Source: deeds.Source{Kind: client.KindSchedule, Name: e.name}, Entry: deeds.Entry{Time: s.config.Doer.Jobs.Now()}}
	if due.Missed > 0 {
		t.Deeds = append(t.Deeds, d.Refused(fmt.Sprintf("%d slots passed while no master led, or the clock stepped over them", due.Missed)))
	}
	ctx = caller.With(ctx, caller.Automation(client.KindSchedule, strings.TrimPrefix(e.name, configPrefix)))
	for i, slot := range due.Slots {
		if d.Entry.Slot = sitewire.At(slot); e.plan.AtOnce > 0 && len(t.To.Calls)+i >= e.plan.AtOnce {
			t.Deeds = append(t.Deeds, d.Skipped("an earlier run has yet to end"))
			continue
		}
		ready, err := s.config.Doer.Prepare(ctx, d, e.action, e.queue)
		if err != nil {
			return due.Wake, err
		}
		t.Deeds = append(t.Deeds, ready)
	}
	_, err := s.turn.Submit(ctx, t)
	return due.Wake, err
}
