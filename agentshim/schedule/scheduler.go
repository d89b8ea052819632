// Package schedule is a minion's scheduler, and the functions that manage it.
//
// A [Scheduler] has no clock and runs nothing: its owner calls [Scheduler.Due]
// about once a second, and runs what that returns. Jobs come from [Book].
package schedule

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/timing"
)

// lateness is how far behind a run at a set time may be, as after a sleep or a
// step of the clock.
const lateness = time.Minute

// Book holds the jobs.
var Book = standing.Book{Option: "schedule", File: "_schedule.conf"}

// Scheduler remembers when jobs are due. The zero Scheduler is ready for use.
type Scheduler struct {
	mu      sync.Mutex
	slots   map[string]*slot
	running map[string]int
}

type slot struct {
	timing.Job
	plan   timing.Plan
	source any // what it was made from
	fault  error
	due    time.Time
	wanted bool // at once, whatever its times
}

// Run is a job whose time has come.
type Run struct {
	timing.Job
	// Done must be called when it has ended.
	Done func()
}

func whensOf(n *funcs.Node) *value.Map {
	whens := n.Grains.Map("whens").Clone()
	whens.Update(n.Pillar.Map("whens"))
	return whens
}

// Check reports the jobs in a node's config that could never run.
func Check(n *funcs.Node) (err error) {
	for key, entry := range n.Opts.Map(Book.Option).All() {
		if options, _ := entry.(*value.Map); options.Has("when") && timing.IsJob(value.Str(key)) {
			options = options.Clone()
			options.Set("when", "12:00") // it may be named in the pillar, which comes later
			entry = options
		}
		if _, _, fault := timing.Parse(value.Str(key), entry, nil); fault != nil && timing.IsJob(value.Str(key)) {
			err = errors.Join(err, fmt.Errorf("job '%v': %w", key, fault))
		}
	}
	return err
}

// Due returns the jobs to start now. It logs a faulty one when it first meets it.
func (s *Scheduler) Due(n *funcs.Node, entries *value.Map, now time.Time) (runs []Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.slots
	s.slots = map[string]*slot{}
	for key, entry := range entries.All() {
		name := value.Str(key)
		if !timing.IsJob(name) {
			continue
		}
		entry, enabled := timing.Complete(entries, entry)
		slot := renew(old[name], n, name, entry, now)
		if s.slots[name] = slot; slot.take(now, enabled) && s.running[name] < slot.plan.AtOnce {
			runs = append(runs, s.begin(name, slot.Job))
		}
	}
	return runs
}

// renew keeps a slot whose entry has not changed.
func renew(old *slot, n *funcs.Node, name string, entry any, now time.Time) *slot {
	whens := whensOf(n)
	if old != nil && value.Equal(old.source, value.Tuple{entry, whens}) {
		return old
	}
	s := &slot{source: value.Tuple{entry, whens}}
	if s.Job, s.plan, s.fault = timing.Parse(name, entry, whens); s.fault != nil {
		n.Logger().Error("a scheduled job cannot run", "job", name, "error", s.fault)
		return s
	}
	if s.due = s.next(now); s.plan.OnStart {
		s.due = now
	}
	return s
}

// next is when the job is to run after now, or zero.
func (s *slot) next(now time.Time) time.Time {
	due := s.plan.Next(now)
	if due.IsZero() {
		return due
	}
	return due.Add(s.plan.Splay(rand.Uint64()))
}

// take reports whether the job is to run now, and moves on to its next time.
func (s *slot) take(now time.Time, enabled bool) bool {
	run := s.wanted
	if s.wanted = false; !s.due.IsZero() && !now.Before(s.due) {
		run = run || enabled && s.plan.Allows(now) && (s.plan.Every > 0 || now.Sub(s.due) <= lateness)
		s.due = s.next(now)
	}
	return run && s.fault == nil
}

func (s *Scheduler) begin(name string, job timing.Job) Run {
	if s.running == nil {
		s.running = map[string]int{}
	}
	s.running[name]++
	return Run{job, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.running[name]--; s.running[name] == 0 {
			delete(s.running, name)
		}
	}}
}

// with calls use with a job's slot, if Due has met the job.
func (s *Scheduler) with(name string, use func(*slot)) (known bool, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := s.slots[name]
	if slot == nil {
		return false, nil
	}
	use(slot)
	return true, slot.fault
}
