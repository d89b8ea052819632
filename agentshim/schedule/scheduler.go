// Package schedule is a minion's scheduler, and the functions that manage it.
//
// A [Scheduler] has no clock and runs nothing: its owner calls [Scheduler.Due]
// about once a second, and runs what that returns. Jobs come from [Book].
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	// maxRunning bounds the runs of one job that are under way.
	maxRunning = 64
	// lateness is how far behind a run at a set time may be, as after a sleep or a
	// step of the clock.
	lateness = time.Minute
)

// Book holds the jobs.
var Book = standing.Book{Option: "schedule", File: "_schedule.conf"}

// Scheduler remembers when jobs are due. The zero Scheduler is ready for use.
type Scheduler struct {
	mu      sync.Mutex
	slots   map[string]*slot
	running map[string]int
}

type slot struct {
	Job
	rules
	source any // what it was made from
	fault  error
	due    time.Time
	wanted bool // at once, whatever its times
}

// Run is a job whose time has come.
type Run struct {
	Job
	// Done must be called when it has ended.
	Done func()
}

// isJob tells jobs from settings for all, and from a minion's own entries such as __mine_interval.
func isJob(name string) bool {
	return !isSetting(name) && !strings.HasPrefix(name, "__")
}

func isSetting(name string) bool {
	return name == "enabled" || name == "splay" || name == "skip_during_range"
}

func whensOf(n *funcs.Node) *value.Map {
	whens := n.Grains.Map("whens").Clone()
	whens.Update(n.Pillar.Map("whens"))
	return whens
}

// Check reports the jobs in a node's config that could never run.
func Check(n *funcs.Node) (err error) {
	for key, entry := range n.Opts.Map(Book.Option).All() {
		if options, _ := entry.(*value.Map); options.Has("when") && isJob(value.Str(key)) {
			options = options.Clone()
			options.Set("when", "12:00") // it may be named in the pillar, which comes later
			entry = options
		}
		if _, _, fault := parse(value.Str(key), entry, nil); fault != nil && isJob(value.Str(key)) {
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
		if !isJob(name) {
			continue
		}
		enabled := entries.Get("enabled") != false
		if options, ok := entry.(*value.Map); ok {
			shared := value.MapOf("splay", entries.Get("splay"), "skip_during_range", entries.Get("skip_during_range"))
			shared.Update(options)
			own, _ := shared.Delete("enabled") // switching a job off and on must not make it a new one
			entry, enabled = shared, enabled && (own == nil || value.Truthy(own))
		}
		slot := renew(old[name], n, name, entry, now)
		if s.slots[name] = slot; slot.take(now, enabled) && s.running[name] < slot.atOnce {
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
	if s.Job, s.rules, s.fault = parse(name, entry, whens); s.fault != nil {
		n.Logger().Error("a scheduled job cannot run", "job", name, "error", s.fault)
		return s
	}
	if s.due = s.next(now); value.Truthy(s.RunOnStart) || s.RunOnStart == nil && s.every > 0 {
		s.due = now
	}
	return s
}

// take reports whether the job is to run now, and moves on to its next time.
func (s *slot) take(now time.Time, enabled bool) bool {
	run := s.wanted
	if s.wanted = false; !s.due.IsZero() && !now.Before(s.due) {
		run = run || enabled && s.allow(now) && (s.every > 0 || now.Sub(s.due) <= lateness)
		s.due = s.next(now)
	}
	return run && s.fault == nil
}

func (s *Scheduler) begin(name string, job Job) Run {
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
