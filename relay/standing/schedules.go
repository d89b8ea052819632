package standing

import (
	"slices"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/timing"
	"github.com/brinemesh/brine/policy/timing/zoned"
	"github.com/brinemesh/brine/relay/dispatch"
	"github.com/brinemesh/brine/relay/spool"
)

const positionTable = spool.Table[position]("grants.positions") // by the schedule's name

// position is the last slot that a schedule has dealt with, among which slots.
type position struct {
	Last  sitewire.Time  `cbor:"1,keyasint"`
	Slots sitewire.Slots `cbor:"2,keyasint"`
}

type schedule struct {
	position
	grant *sitewire.Grant
	plan  timing.Plan
}

// reschedule follows the grants. A schedule that is new, or has other times, counts its slots from now.
func (r *Runner) reschedule(change *spool.Change) {
	before := r.schedules
	r.schedules = map[string]*schedule{}
	for i, g := range r.grants.List {
		if g.Slots == nil {
			continue
		}
		plan, err := zoned.Plan(g.Slots.Every, g.Slots.Cron, g.Slots.Zone, g.Slots.Splay)
		if err != nil {
			r.config.Log.Warn("this relay cannot read a schedule: upgrade it", "schedule", g.Name, "error", err)
			continue
		}
		s := &schedule{position{r.config.Clock.Now(), *g.Slots}, &r.grants.List[i], plan}
		if old := before[g.Name]; old != nil && old.Slots == s.Slots {
			s.Last = old.Last
		}
		r.schedules[g.Name] = s
		positionTable.Put(change, g.Name, s.position)
	}
	for name := range before {
		if r.schedules[name] == nil {
			positionTable.Delete(change, name)
		}
	}
}

func (r *Runner) startDue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.config.Clock.Now()
	for name, s := range r.schedules {
		due := s.plan.Due(name, s.Last.Std(), now.Std())
		if sitewire.At(due.Last) == s.Last {
			continue
		}
		if now > s.grant.Expires {
			due.Slots, due.Missed = nil, due.Missed+len(due.Slots)
		}
		if s.Last = sitewire.At(due.Last); due.Missed > 0 {
			r.config.Log.Warn("a schedule has missed slots: the relay was down, or its grant has expired", "schedule", name, "slots", due.Missed, "expires", s.grant.Expires.Std())
		}
		var jobs []dispatch.Own
		for _, slot := range due.Slots {
			job := dispatch.Own{Grant: s.grant, Run: sitewire.Run{Slot: sitewire.At(slot)}}
			job.IDs = slices.DeleteFunc(slices.Clone(s.grant.Nodes), func(id string) bool { return job.Run.Slot < r.grants.Since[id] })
			jobs = append(jobs, job)
		}
		r.config.Dispatcher.Start(jobs, func(change *spool.Change) { positionTable.Put(change, name, s.position) })
	}
}
